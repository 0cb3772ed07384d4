//! Runs eggplan's plans on two workers of `datafusion-distributed`. One of them reads a view.

mod shop;
mod workers;

use datafusion::error::Result;
use datafusion_distributed::display_plan_ascii;
use eggplan_datafusion::Eggplan;

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    shop::write(folder.path()).await?;
    let workers = workers::Workers::start(2)?;
    let context = workers.session()?;
    shop::register(&context, folder.path()).await?;

    let eggplan = Eggplan::install(&context);
    eggplan.add_view("daily_sales", context.sql(shop::DAILY_SALES).await?).await?;

    for sql in [shop::BY_REGION, shop::BY_CATEGORY] {
        let query = context.sql(sql).await?;
        let plan = query.clone().create_physical_plan().await?;
        println!("{sql}\n\n{}", display_plan_ascii(plan.as_ref(), false));
        query.show().await?;
    }
    Ok(())
}
