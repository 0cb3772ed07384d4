//! What eggplan did is visible, and so is what it could not do.

use datafusion::prelude::SessionContext;
use eggplan::Options;
use eggplan_datafusion::Eggplan;

use crate::fixture::{sessions, text};

const JOIN: &str = "SELECT count(*) FROM sales JOIN stores ON store = stores.id";

/// No plan can read an index that is not there.
fn impossible() -> Options {
    Options::new().force_index("missing")
}

#[tokio::test]
async fn explain_has_a_row_for_eggplan() {
    let sessions = sessions().await;
    for explain in ["EXPLAIN", "EXPLAIN VERBOSE", "EXPLAIN ANALYZE", "EXPLAIN FORMAT tree"] {
        let plan = text(&sessions.optimized, &format!("{explain} {JOIN}")).await;
        assert!(plan.contains("| eggplan ") && plan.contains("HashJoinExec"), "{plan}");
        assert!(!plan.contains("fell back"), "{plan}");
    }
}

#[tokio::test]
async fn a_fallback_runs_and_says_why() {
    let sessions = sessions().await;
    Eggplan::builder().options(impossible()).install(&sessions.optimized);
    assert_eq!(text(&sessions.optimized, JOIN).await, text(&sessions.stock, JOIN).await);
    let plan = text(&sessions.optimized, &format!("EXPLAIN {JOIN}")).await;
    assert!(
        plan.contains("fell back to DataFusion's own plan") && plan.contains("missing"),
        "{plan}"
    );
    assert_eq!(plan.matches("| eggplan ").count(), 1, "the first installation is replaced");
}

#[tokio::test]
async fn strict_mode_makes_a_fallback_an_error() {
    let sessions = sessions().await;
    Eggplan::builder().options(impossible()).strict(true).install(&sessions.optimized);
    let error = sessions.optimized.sql(JOIN).await.unwrap().collect().await.unwrap_err();
    assert!(error.to_string().contains("missing"), "{error}");
}

#[tokio::test]
async fn a_query_that_datafusion_cannot_run_gets_its_own_error() {
    let sessions = sessions().await;
    let sql = "SELECT id IN (SELECT store FROM sales WHERE units > t.region) FROM stores t";
    let error = async |context: &SessionContext| {
        context.sql(sql).await.unwrap().collect().await.unwrap_err().strip_backtrace()
    };
    assert_eq!(error(&sessions.optimized).await, error(&sessions.stock).await);
}
