//! The round trip keeps rows, order, names, types and nullability.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::functions_aggregate::expr_fn::array_agg;
use datafusion::logical_expr::{Partitioning, Volatility, create_udf};
use datafusion::prelude::{DataFrame, JoinType, SessionContext, col, lit};
use datafusion::scalar::ScalarValue;
use eggplan::ir::ColumnStatistics;
use eggplan_tpc::{Sessions, compare};

use crate::fixture::{checked_plan, execute, rows, sessions, statements, table, text};

const TABLES: [&str; 5] = ["stores", "sales", "products", "nothing", "odd"];

async fn compare_all(sessions: &Sessions) {
    let mut failures = Vec::new();
    for sql in statements(include_str!("queries.sql")) {
        if let Err(error) = compare(sessions, sql).await {
            failures.push(format!("{sql}\n  {}", error.strip_backtrace()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn sql_gives_the_same_result_before_and_after_analyze() {
    let sessions = sessions().await;
    compare_all(&sessions).await;
    for table in TABLES {
        sessions.eggplan.analyze(table).await.unwrap();
    }
    compare_all(&sessions).await;
}

/// False statistics lead to the other join orders and build sides, and to early aggregation.
#[tokio::test]
async fn sql_gives_the_same_result_whatever_the_statistics() {
    let sessions = sessions().await;
    for sizes in [[1e9, 10.0, 1e5, 1e7, 1e3], [1e3, 1e9, 1e7, 1.0, 1e8]] {
        for (table, size) in TABLES.into_iter().zip(sizes) {
            let mut few = ColumnStatistics::default();
            few.distinct = Some(5.0);
            let (mut statistics, few) = (rows(size), Arc::new(few));
            for field in sessions.stock.table(table).await.unwrap().schema().fields() {
                statistics.columns.insert(field.name().into(), few.clone());
            }
            sessions.eggplan.set_statistics(table, statistics).await.unwrap();
        }
        compare_all(&sessions).await;
    }
}

async fn data_frames(context: &SessionContext) -> Result<Vec<DataFrame>> {
    let (sales, stores) = (context.table("sales").await?, context.table("stores").await?);
    let latest = sales.clone().sort(vec![col("id").sort(false, false)])?;
    let spread = sales.repartition(Partitioning::RoundRobinBatch(3))?;
    Ok(vec![
        latest.clone().filter(col("units").gt(lit(8)))?.select_columns(&["price", "day"])?,
        latest.clone().select_columns(&["units"])?.limit(2, Some(5))?,
        latest.limit(0, Some(4))?.aggregate(vec![], vec![array_agg(col("id"))])?,
        spread
            .join(stores, JoinType::Inner, &["store"], &["id"], None)?
            .sort_by(vec![col("sales.id")])?
            .limit(0, Some(9))?,
    ])
}

#[tokio::test]
async fn data_frames_keep_their_order_past_other_steps() -> Result<()> {
    let sessions = sessions().await;
    let stock = data_frames(&sessions.stock).await?;
    for (stock, optimized) in stock.into_iter().zip(data_frames(&sessions.optimized).await?) {
        assert_eq!(table(optimized).await, table(stock).await);
    }
    Ok(())
}

#[tokio::test]
async fn a_cross_product_is_reordered_away() {
    let sql = "SELECT count(*) FROM stores t CROSS JOIN (SELECT id + 1 AS id FROM products) p
               JOIN sales s ON s.store = t.id AND s.id = p.id AND s.units > 0";
    let sessions = sessions().await;
    sessions.eggplan.set_statistics("stores", rows(1e5)).await.unwrap();
    sessions.eggplan.set_statistics("products", rows(1e5)).await.unwrap();
    assert!(!checked_plan(&sessions, sql).await.contains("CrossJoinExec"));
}

#[tokio::test]
async fn a_function_that_shadows_a_known_one_is_not_taken_for_it() {
    let sessions = sessions().await;
    let constant = Arc::new(|_: &[_]| Ok(ScalarValue::from("x").into()));
    let upper =
        create_udf("upper", vec![DataType::Utf8], DataType::Utf8, Volatility::Immutable, constant);
    sessions.stock.register_udf(upper.clone());
    sessions.optimized.register_udf(upper);
    let sql =
        "SELECT t.id FROM stores t LEFT JOIN nothing n ON t.id = n.id WHERE upper(name) = 'x'";
    assert_eq!(compare(&sessions, sql).await.unwrap(), 6);
}

#[tokio::test]
async fn writes_change_the_same_rows() {
    let sessions = sessions().await;
    for write in [
        "INSERT INTO nothing SELECT t.id, p.name FROM stores t JOIN products p ON t.id = p.id",
        "DELETE FROM nothing WHERE id > 1 AND id < 1",
        "UPDATE nothing SET name = 'two' WHERE id = 2",
        "DELETE FROM nothing WHERE id = 0",
    ] {
        execute(&sessions, write).await;
        assert!(compare(&sessions, "SELECT * FROM nothing").await.unwrap() >= 3, "{write}");
    }
}

#[tokio::test]
async fn a_prepared_statement_runs_with_each_value() {
    let sessions = sessions().await;
    let sql = "PREPARE p (INT) AS SELECT count(*) FROM sales JOIN stores ON store = stores.id
               WHERE region = $1";
    execute(&sessions, sql).await;
    for run in ["EXECUTE p (1)", "EXECUTE p (3)"] {
        assert_eq!(text(&sessions.optimized, run).await, text(&sessions.stock, run).await);
    }
}
