//! Nothing that was declared outlives the rows that it describes, whoever changes them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::prelude::{CsvReadOptions, SessionConfig, SessionContext};
use eggplan::Options;
use eggplan::ir::Direction;
use eggplan_datafusion::{Builder, Eggplan};

use crate::fixture::text;

const TOTAL: &str = "SELECT sum(n) AS total FROM t";
const LEAST: &str = "SELECT n FROM t ORDER BY n LIMIT 1";
const ORDERED: &str = "SELECT id FROM t ORDER BY id";
const ROWS: &str = "CREATE TABLE t (id BIGINT, n BIGINT) AS VALUES (2, 30), (3, 20)";

/// A stock session and one with eggplan, which share the table `t`.
struct Shared {
    stock: SessionContext,
    optimized: SessionContext,
}

impl Shared {
    /// Declares a view, an index copy and an order for the stock session's `t`.
    async fn new(stock: SessionContext, builder: Builder) -> Self {
        let optimized =
            SessionContext::new_with_config_rt(stock.copied_config(), stock.runtime_env());
        optimized.register_table("t", stock.table_provider("t").await.unwrap()).unwrap();
        let options = Options::new().prefer_views(true);
        let eggplan = builder.strict(true).options(options).install(&optimized);
        text(&optimized, &format!("CREATE TABLE mv AS {TOTAL}")).await;
        text(&optimized, "CREATE TABLE by_n AS SELECT * FROM t ORDER BY n").await;
        eggplan.set_statistics("t", crate::fixture::rows(1e6)).await.unwrap();
        eggplan.add_view("mv", optimized.sql(TOTAL).await.unwrap()).await.unwrap();
        eggplan.add_index("t", &[("n", Direction::ASC)], "by_n").await.unwrap();
        eggplan.set_order("t", &[("id", Direction::ASC)]).await.unwrap();
        Self { stock, optimized }
    }

    /// Checks the rows, and says whether the view, the index copy and the order are in use.
    async fn in_use(&self) -> [bool; 3] {
        let mut plans = Vec::new();
        for sql in [ORDERED, LEAST, TOTAL] {
            assert_eq!(text(&self.optimized, sql).await, text(&self.stock, sql).await, "{sql}");
            plans.push(text(&self.optimized, &format!("EXPLAIN {sql}")).await);
        }
        let reads = |at: usize, table| plans[at].contains(&format!("TableScan: {table} "));
        [reads(2, "mv"), reads(1, "by_n"), !plans[0].contains("SortExec")]
    }
}

fn session(listing_cache_bytes: usize) -> SessionContext {
    let runtime = RuntimeEnvBuilder::new().with_object_list_cache_limit(listing_cache_bytes);
    let config = SessionConfig::new().with_target_partitions(2);
    SessionContext::new_with_config_rt(config, runtime.build_arc().unwrap())
}

#[tokio::test]
async fn a_write_by_another_session_ends_their_use_but_for_a_view_that_takes_it() {
    for (write, appends) in [
        ("INSERT INTO t VALUES (1, 10)", true),
        ("INSERT INTO t SELECT * FROM t", true),
        ("UPDATE t SET id = 9, n = 1 WHERE id = 2", false),
        ("DELETE FROM t WHERE id = 3", false),
    ] {
        let stock = session(0);
        text(&stock, ROWS).await;
        let shared = Shared::new(stock, Eggplan::builder()).await;
        assert_eq!(shared.in_use().await, [true; 3]);
        text(&shared.stock, write).await;
        assert_eq!(shared.in_use().await, [appends, false, false], "{write}");
    }
}

#[tokio::test]
async fn so_does_a_write_to_the_view_or_the_copy() {
    for (table, expected) in [("mv", [false, true, true]), ("by_n", [true, false, true])] {
        let stock = session(0);
        text(&stock, ROWS).await;
        let shared = Shared::new(stock, Eggplan::builder()).await;
        let provider = shared.optimized.table_provider(table).await.unwrap();
        shared.stock.register_table(table, provider).unwrap();
        text(&shared.stock, &format!("DELETE FROM {table}")).await;
        assert_eq!(shared.in_use().await, expected, "{table}");
    }
}

#[tokio::test]
async fn so_does_a_file_that_is_added_or_overwritten() {
    for (cache, file) in [(0, "b.csv"), (0, "a.csv"), (1 << 20, "b.csv"), (1 << 20, "a.csv")] {
        let (folder, stock) = (tempfile::tempdir().unwrap(), session(cache));
        let first = folder.path().join("a.csv");
        std::fs::write(&first, "id,n\n2,30\n3,20\n").unwrap();
        // A file system's clock may be too coarse to tell two writes in one test apart.
        let opened = std::fs::File::options().write(true).open(first).unwrap();
        opened.set_modified(std::time::UNIX_EPOCH).unwrap();
        let path = folder.path().to_str().unwrap();
        stock.register_csv("t", path, CsvReadOptions::new()).await.unwrap();
        let shared = Shared::new(stock, Eggplan::builder()).await;
        std::fs::write(folder.path().join("notes.txt"), "").unwrap();
        assert_eq!(shared.in_use().await, [true; 3]);
        std::fs::write(folder.path().join(file), "id,n\n9,10\n1,11\n").unwrap();
        assert_eq!(shared.in_use().await, [file == "b.csv", false, false], "{cache} {file}");
    }
}

/// A table whose scan shows neither files nor batches.
#[derive(Debug)]
struct Remote(Arc<dyn TableProvider>);

#[async_trait]
impl TableProvider for Remote {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let scan = self.0.scan(session, projection, filters, limit).await?;
        Ok(Arc::new(CoalescePartitionsExec::new(scan)))
    }
}

async fn with_remote_table() -> SessionContext {
    let stock = session(0);
    text(&stock, &ROWS.replace(" t ", " behind ")).await;
    let remote = Remote(stock.table_provider("behind").await.unwrap());
    stock.register_table("t", Arc::new(remote)).unwrap();
    stock
}

#[tokio::test]
async fn any_other_table_needs_a_version_from_the_embedder() {
    let shared = Shared::new(with_remote_table().await, Eggplan::builder()).await;
    assert_eq!(shared.in_use().await, [false; 3]);

    static COMMITS: AtomicU64 = AtomicU64::new(0);
    let builder = Eggplan::builder().table_versions(|table| {
        table.downcast_ref::<Remote>().map(|_| COMMITS.load(Ordering::Relaxed))
    });
    let shared = Shared::new(with_remote_table().await, builder).await;
    assert_eq!(shared.in_use().await, [true, true, false]);
    text(&shared.stock, "INSERT INTO behind VALUES (1, 10)").await;
    COMMITS.fetch_add(1, Ordering::Relaxed);
    assert_eq!(shared.in_use().await, [false; 3]);
}
