//! Small tables with NULLs, duplicates and awkward types, in two sessions.

use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::prelude::{DataFrame, SessionConfig, SessionContext};
use eggplan::ir::TableStatistics;
use eggplan_datafusion::{Builder, Eggplan};
use eggplan_tpc::{Sessions, compare};

pub(crate) async fn sessions() -> Sessions {
    sessions_with(Eggplan::builder()).await
}

pub(crate) async fn sessions_with(eggplan: Builder) -> Sessions {
    let sessions = Sessions::new(SessionConfig::new().with_target_partitions(2), eggplan);
    for statement in statements(include_str!("tables.sql")) {
        execute(&sessions, statement).await;
    }
    sessions
}

pub(crate) fn statements(script: &str) -> impl Iterator<Item = &str> {
    script.split(';').map(str::trim).filter(|statement| !statement.is_empty())
}

/// Runs a statement in both sessions.
pub(crate) async fn execute(sessions: &Sessions, sql: &str) {
    for context in [&sessions.stock, &sessions.optimized] {
        text(context, sql).await;
    }
}

pub(crate) async fn text(context: &SessionContext, sql: &str) -> String {
    table(context.sql(sql).await.unwrap()).await
}

pub(crate) async fn table(query: DataFrame) -> String {
    pretty_format_batches(&query.collect().await.unwrap()).unwrap().to_string()
}

/// Checks the rows of `sql`, and gives its `EXPLAIN` with eggplan.
pub(crate) async fn checked_plan(sessions: &Sessions, sql: &str) -> String {
    let plan = text(&sessions.optimized, &format!("EXPLAIN {sql}")).await;
    if let Err(error) = compare(sessions, sql).await {
        panic!("{sql}\n{error}\n{plan}");
    }
    plan
}

/// Checks the rows of `sql`, and says whether eggplan read `table` for them.
pub(crate) async fn reads(sessions: &Sessions, sql: &str, table: &str) -> bool {
    checked_plan(sessions, sql).await.contains(&format!("TableScan: {table} "))
}

pub(crate) fn rows(rows: f64) -> TableStatistics {
    let mut statistics = TableStatistics::default();
    statistics.rows = Some(rows);
    statistics
}
