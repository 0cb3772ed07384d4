//! Statistics, keys, orders and indexes change the plan, and never the rows.

use std::sync::Arc;

use eggplan::ir::Direction;

use crate::fixture::{checked_plan, execute, reads, rows, sessions, text};

#[tokio::test]
async fn statistics_choose_the_build_side() {
    let sessions = sessions().await;
    let sql = "SELECT sales.id, city FROM sales JOIN stores ON store = stores.id";
    assert!(checked_plan(&sessions, sql).await.contains("on=[(id@0, store@1)]"));
    sessions.eggplan.set_statistics("stores", rows(1e8)).await.unwrap();
    assert!(checked_plan(&sessions, sql).await.contains("on=[(store@1, id@0)]"));
}

#[tokio::test]
async fn a_foreign_key_removes_a_join_until_its_table_is_replaced() {
    let sessions = sessions().await;
    let sql = "SELECT sum(units) FROM sales JOIN stores ON store = stores.id";
    assert!(reads(&sessions, sql, "stores").await);
    sessions.eggplan.add_foreign_key("sales", &["store"], "stores", &["id"]).await.unwrap();
    assert!(reads(&sessions, sql, "stores").await);
    sessions.eggplan.add_key("stores", &["id"]).await.unwrap();
    assert!(!reads(&sessions, sql, "stores").await);
    let fewer = "CREATE OR REPLACE TABLE stores (id INT PRIMARY KEY) AS VALUES (1)";
    execute(&sessions, fewer).await;
    assert!(reads(&sessions, sql, "stores").await);
}

#[tokio::test]
async fn a_key_that_datafusion_does_not_enforce_is_not_trusted() {
    let sessions = sessions().await;
    let twins =
        "CREATE TABLE twins (id INT PRIMARY KEY, n INT, UNIQUE (n)) AS VALUES (1, 5), (1, 5)";
    execute(&sessions, twins).await;
    for sql in [
        "SELECT a.n, b.n FROM twins a JOIN twins b ON a.id = b.id",
        "SELECT a.id FROM twins a JOIN twins b ON a.n = b.n",
        "SELECT n FROM twins WHERE id = 1 ORDER BY n LIMIT 1",
        "SELECT id, count(*) FROM twins GROUP BY id",
        "SELECT id FROM sales WHERE store IN (SELECT id FROM twins)",
    ] {
        checked_plan(&sessions, sql).await;
    }
}

#[tokio::test]
async fn a_declared_order_saves_the_sort_until_a_write() {
    let sessions = sessions().await;
    let (sql, explain) =
        ("SELECT id FROM sales ORDER BY id", "EXPLAIN SELECT id FROM sales ORDER BY id");
    assert!(text(&sessions.optimized, explain).await.contains("SortExec"));
    sessions.eggplan.set_order("sales", &[("id", Direction::ASC)]).await.unwrap();
    assert!(!checked_plan(&sessions, sql).await.contains("SortExec"));
    execute(&sessions, "INSERT INTO sales SELECT * FROM sales WHERE id = 5").await;
    assert!(checked_plan(&sessions, sql).await.contains("SortExec"));
}

#[tokio::test]
async fn an_index_answers_min_until_a_write() {
    let sessions = sessions().await;
    execute(&sessions, "CREATE TABLE by_price AS SELECT * FROM sales ORDER BY price").await;
    let keys = [("price", Direction::ASC)];
    sessions.eggplan.add_index("sales", &keys, "by_price").await.unwrap();
    let sql = "SELECT min(price) FROM sales";
    let plan = checked_plan(&sessions, sql).await;
    assert!(plan.contains("TableScan: by_price") && !plan.contains("SortExec"), "{plan}");
    assert!(
        reads(
            &sessions,
            "SELECT id FROM sales WHERE price = CAST(1.48 AS DECIMAL(9, 2))",
            "by_price"
        )
        .await
    );
    execute(&sessions, "DELETE FROM sales WHERE price < 0").await;
    assert!(!reads(&sessions, sql, "by_price").await);
}

#[tokio::test]
async fn exact_statistics_still_answer_a_count() {
    let sessions = sessions().await;
    let plan = checked_plan(&sessions, "SELECT count(*) FROM sales").await;
    assert!(plan.contains("PlaceholderRowExec"), "{plan}");
}

#[tokio::test]
async fn a_dropped_table_is_freed() {
    let sessions = sessions().await;
    sessions.eggplan.analyze("sales").await.unwrap();
    let table = Arc::downgrade(&sessions.optimized.table_provider("sales").await.unwrap());
    execute(&sessions, "DROP TABLE sales").await;
    assert_eq!(table.strong_count(), 0);
}

#[tokio::test]
async fn a_declaration_that_does_not_fit_names_the_cause() {
    let sessions = sessions().await;
    execute(&sessions, "CREATE VIEW plain AS SELECT id FROM stores").await;
    let (eggplan, by_id) = (&sessions.eggplan, [("id", Direction::ASC)]);
    for (result, cause) in [
        (eggplan.analyze("nowhere").await, "nowhere"),
        (eggplan.add_key("sales", &["ID"]).await, "the table sales has no column ID"),
        (eggplan.add_key("sales", &[]).await, "no columns"),
        (eggplan.add_key("plain", &["id"]).await, "plain view"),
        (eggplan.add_foreign_key("sales", &["id"], "products", &["id"]).await, "not a key"),
        (eggplan.add_foreign_key("sales", &["id"], "stores", &[]).await, "cannot refer to 0"),
        (eggplan.add_index("sales", &by_id, "stores").await, "other columns"),
    ] {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
