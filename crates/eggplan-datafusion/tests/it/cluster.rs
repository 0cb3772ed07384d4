//! eggplan's plans run on two workers of `datafusion-distributed`.

#[path = "../../examples/cluster/shop.rs"]
mod shop;
#[path = "../../examples/cluster/workers.rs"]
mod workers;

use datafusion::error::Result;
use datafusion::prelude::SessionContext;
use datafusion_distributed::display_plan_ascii;
use eggplan_datafusion::Eggplan;

use crate::fixture::text;

#[tokio::test(flavor = "multi_thread")]
async fn two_workers_give_the_rows_of_one_machine() -> Result<()> {
    let folder = tempfile::tempdir()?;
    shop::write(folder.path()).await?;
    let workers = workers::Workers::start(2)?;
    let (alone, cluster) = (SessionContext::new(), workers.session()?);
    shop::register(&alone, folder.path()).await?;
    shop::register(&cluster, folder.path()).await?;
    let eggplan = Eggplan::builder().strict(true).install(&cluster);
    eggplan.add_view("daily_sales", cluster.sql(shop::DAILY_SALES).await?).await?;

    for (sql, reads_view) in [(shop::BY_REGION, true), (shop::BY_CATEGORY, false)] {
        let plan = cluster.sql(sql).await?.create_physical_plan().await?;
        let plan = display_plan_ascii(plan.as_ref(), false);
        assert!(plan.contains("DistributedExec") && plan.contains("tasks=2"), "{plan}");
        assert_eq!(plan.contains("daily_sales.csv"), reads_view, "{plan}");
        assert_eq!(text(&cluster, sql).await, text(&alone, sql).await);
    }
    Ok(())
}
