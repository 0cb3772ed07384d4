//! A view answers together with the batches and files that were appended since it was stored.

use datafusion::prelude::{CsvReadOptions, SessionConfig, SessionContext};
use eggplan::Options;
use eggplan_datafusion::Eggplan;
use eggplan_tpc::Sessions;

use crate::fixture::{execute, reads, sessions_with, text};

const MORE_SALES: &str = "
    INSERT INTO sales
    SELECT id + 1000, store + 3, product, day, sold, units, price, weight
    FROM sales WHERE id % 97 = 0";
const MORE_STORES: &str = "INSERT INTO stores VALUES (6, 'Lima', 1), (7, NULL, NULL)";
const JOINED: &str = "FROM stores JOIN sales ON store = stores.id";

async fn preferring() -> Sessions {
    sessions_with(Eggplan::builder().options(Options::new().prefer_views(true))).await
}

#[tokio::test]
async fn each_kind_of_view_takes_appended_batches() {
    for sql in [
        "SELECT id, price, weight FROM sales WHERE units > 7",
        "SELECT count(*) AS n, sum(price) AS price, min(sold) AS first FROM sales",
        "SELECT product, count(units) AS n, sum(units) AS units, max(day) AS last FROM sales GROUP BY 1",
        "SELECT store, sum(price / 3) AS third, max(weight) AS weight FROM sales GROUP BY 1",
        "SELECT product, avg(units) AS mean, count(DISTINCT store) AS kinds FROM sales GROUP BY 1",
        "SELECT store, sum(weight) AS weight FROM sales GROUP BY 1 HAVING count(*) > 2",
        "SELECT DISTINCT store, product FROM sales",
        &format!("SELECT sales.id, upper(city) AS city {JOINED} WHERE units > 7"),
        &format!(
            "SELECT city, count(*) AS n, sum(price) AS price, min(day) AS day {JOINED} GROUP BY 1"
        ),
        "SELECT s.id, count(units) AS n FROM stores s LEFT JOIN sales ON store = s.id GROUP BY 1",
    ] {
        let sessions = preferring().await;
        sessions.materialize("mv", sql).await.unwrap();
        for write in [MORE_SALES, MORE_STORES, MORE_SALES] {
            execute(&sessions, write).await;
            assert!(reads(&sessions, sql, "mv").await, "{sql} after {write}");
        }
        execute(&sessions, "DELETE FROM sales WHERE id = 1000").await;
        assert!(!reads(&sessions, sql, "mv").await, "{sql}");
    }
}

#[tokio::test]
async fn so_does_a_view_of_awkward_types() {
    for sql in [
        "SELECT * FROM odd WHERE even",
        "SELECT coded, zoned, count(*) AS n, max(huge) AS huge, sum(tiny) AS tiny FROM odd GROUP BY 1, 2",
        "SELECT single, sum(wide) AS wide, min(long_text) AS first, max(millis) AS last FROM odd GROUP BY 1",
        "SELECT single, count(*) AS n FROM odd GROUP BY 1",
        "SELECT pair, count(*) AS n FROM odd GROUP BY 1",
        "SELECT named_struct('c', coded, 'x', nullif(signed, -1)) AS held, count(*) AS n FROM odd GROUP BY 1",
        "SELECT bytes, even, sum(signed) AS signed FROM odd GROUP BY 1, 2",
    ] {
        let sessions = preferring().await;
        sessions.materialize("mv", sql).await.unwrap();
        for tiny in [100, 0, 250] {
            execute(&sessions, &format!("INSERT INTO odd SELECT * FROM odd WHERE tiny = {tiny}"))
                .await;
            assert!(reads(&sessions, sql, "mv").await, "{sql}");
        }
    }
}

#[tokio::test]
async fn cost_prefers_a_summary_and_a_few_rows_to_the_table() {
    let sessions = sessions_with(Eggplan::builder()).await;
    sessions.eggplan.analyze("sales").await.unwrap();
    let totals = "SELECT store, product, sum(units) AS units FROM sales GROUP BY 1, 2";
    sessions.materialize("mv", totals).await.unwrap();
    execute(&sessions, MORE_SALES).await;
    assert!(reads(&sessions, "SELECT store, sum(units) FROM sales GROUP BY 1", "mv").await);
}

#[tokio::test]
async fn a_view_takes_new_files_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    let write = |day: u32, file: &str, rows: &str| {
        let path = folder.path().join(format!("day={day}"));
        std::fs::create_dir_all(&path).unwrap();
        std::fs::write(path.join(file), format!("k,n\n{rows}")).unwrap();
    };
    write(1, "a.csv", "1,10\n2,20\n");
    let runtime = datafusion::execution::runtime_env::RuntimeEnvBuilder::new();
    let runtime = runtime.with_object_list_cache_limit(0).build_arc().unwrap();
    let [stock, optimized] =
        [(); 2].map(|()| SessionContext::new_with_config_rt(SessionConfig::new(), runtime.clone()));
    let day = vec![("day".into(), datafusion::arrow::datatypes::DataType::Int32)];
    for context in [&stock, &optimized] {
        let options = CsvReadOptions::new().table_partition_cols(day.clone());
        context.register_csv("t", folder.path().to_str().unwrap(), options).await.unwrap();
    }
    let builder = Eggplan::builder().strict(true).options(Options::new().prefer_views(true));
    let eggplan = builder.install(&optimized);
    let totals = "SELECT day, k, count(*) AS c, sum(n) AS n FROM t GROUP BY 1, 2";
    text(&optimized, &format!("CREATE TABLE mv AS {totals}")).await;
    eggplan.add_view("mv", optimized.sql(totals).await.unwrap()).await.unwrap();
    let is_used = async || {
        let mut is_used = true;
        for sql in [
            "SELECT k, count(*), sum(n) FROM t GROUP BY k ORDER BY k",
            "SELECT sum(n) FROM t WHERE day = 2",
        ] {
            assert_eq!(text(&optimized, sql).await, text(&stock, sql).await, "{sql}");
            is_used &= text(&optimized, &format!("EXPLAIN {sql}")).await.contains("TableScan: mv ");
        }
        is_used
    };
    write(1, "b.csv", "1,5\n,7\n");
    assert!(is_used().await);
    write(2, "a.csv", "3,1\n");
    assert!(is_used().await);
    std::fs::remove_file(folder.path().join("day=1/b.csv")).unwrap();
    assert!(is_used().await, "the view never had that file");
    std::fs::remove_file(folder.path().join("day=1/a.csv")).unwrap();
    assert!(!is_used().await);
}
