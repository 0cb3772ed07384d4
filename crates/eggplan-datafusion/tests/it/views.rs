//! Materialized views.

use eggplan::Options;
use eggplan_datafusion::Eggplan;
use eggplan_tpc::Sessions;

use crate::fixture::{execute, reads, sessions_with};

const TOTALS: &str = "
    SELECT store, day, count(*) AS sales, sum(units) AS units, count(price) AS priced,
           sum(price) AS price, sum(price / 3) AS third, max(weight) AS weight
    FROM sales GROUP BY store, day";
const BY_STORE: &str = "SELECT store, count(*), sum(units) FROM sales GROUP BY store";

async fn with_view(definition: &str) -> Sessions {
    let options = Options::new().prefer_views(true);
    let sessions = sessions_with(Eggplan::builder().options(options)).await;
    sessions.materialize("mv", definition).await.unwrap();
    sessions
}

#[tokio::test]
async fn a_summary_rolls_up_with_the_same_types() {
    let sessions = with_view(TOTALS).await;
    for sql in [
        BY_STORE,
        "SELECT store, day, count(*), avg(price) FROM sales GROUP BY store, day",
        "SELECT avg(price), sum(price / 3), max(weight), sum(store) FROM sales",
        "SELECT count(*), avg(price) FROM sales WHERE day > DATE '2030-01-01'",
        "SELECT city, sum(price) FROM sales JOIN stores ON store = stores.id GROUP BY city",
        "SELECT extract(month FROM day), count(DISTINCT store) FROM sales GROUP BY 1",
        "SELECT store, day, sum(units), grouping(day) FROM sales GROUP BY ROLLUP (store, day)",
        "SELECT id FROM stores WHERE id * 1000 < (SELECT sum(units) FROM sales)",
        "SELECT store, rank() OVER (ORDER BY sum(units)) FROM sales GROUP BY store",
    ] {
        assert!(reads(&sessions, sql, "mv").await, "{sql}");
    }
    for sql in ["SELECT sum(price / 4) FROM sales", "SELECT sum(units) FROM sales WHERE id > 5"] {
        assert!(!reads(&sessions, sql, "mv").await, "{sql}");
    }
}

#[tokio::test]
async fn days_roll_up_to_months() {
    let days = "SELECT date_trunc('day', sold) AS day, sum(units) AS units FROM sales GROUP BY 1";
    let sql = "SELECT date_trunc('month', sold), sum(units) FROM sales GROUP BY 1";
    assert!(reads(&with_view(days).await, sql, "mv").await);
}

#[tokio::test]
async fn a_filtered_join_serves_a_narrower_query() {
    let from = "FROM sales JOIN stores ON store = stores.id WHERE upper(city) = 'LIMA' AND units";
    let sessions = with_view(&format!("SELECT sales.id, units, city {from} > 3")).await;
    assert!(reads(&sessions, &format!("SELECT sales.id, city {from} > 7"), "mv").await);
}

#[tokio::test]
async fn a_view_is_not_used_after_a_delete_an_update_or_a_drop() {
    for change in [
        "EXPLAIN DELETE FROM sales WHERE id = 6",
        "UPDATE sales SET units = 1 WHERE id = 7",
        "CREATE OR REPLACE TABLE sales AS SELECT * FROM sales WHERE id < 9",
    ] {
        let sessions = with_view(TOTALS).await;
        execute(&sessions, "EXPLAIN INSERT INTO sales SELECT * FROM sales").await;
        assert!(reads(&sessions, BY_STORE, "mv").await);
        execute(&sessions, change).await;
        assert!(!reads(&sessions, BY_STORE, "mv").await, "{change}");
    }
    for change in
        ["DROP TABLE mv", "DELETE FROM mv WHERE store = 1", "INSERT INTO mv SELECT * FROM mv"]
    {
        let sessions = with_view(TOTALS).await;
        sessions.optimized.sql(change).await.unwrap().collect().await.unwrap();
        assert!(!reads(&sessions, BY_STORE, "mv").await, "{change}");
    }
    let sessions = with_view(TOTALS).await;
    assert!(sessions.eggplan.drop_view("mv").await.unwrap());
    assert!(!reads(&sessions, BY_STORE, "mv").await);
}

#[tokio::test]
async fn a_definition_that_cannot_be_trusted_is_refused() {
    let sessions = with_view("SELECT id FROM sales").await;
    for (definition, cause) in [
        ("SELECT id FROM sales WHERE sold < now()", "now()"),
        ("SELECT id FROM sales WHERE random() < 0.5", "random()"),
        ("SELECT id, store FROM sales", "it has 1 columns, but the query gives 2"),
        ("SELECT store FROM sales", "its column id is Int64, but the query gives Int32"),
        ("SELECT id FROM mv", "a table that it reads"),
        ("VALUES (1), (2)", "Values"),
    ] {
        let definition = sessions.optimized.sql(definition).await.unwrap();
        let error = sessions.eggplan.add_view("mv", definition).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
