//! TPC-H and TPC-DS on DataFusion, with and without eggplan.
//!
//! Timings made with this are not TPC results, and cannot be compared with them.

mod compare;
pub mod tpcds;
pub mod tpch;

use std::sync::Arc;

use datafusion::arrow::record_batch::RecordBatchReader;
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use eggplan_datafusion::{Builder, Eggplan};

pub use compare::compare;

/// The most that one query may hold. Stock DataFusion would take over 24 GB for one of TPC-DS.
const QUERY_MEMORY: usize = 8 << 30;

/// A name and its SQL.
pub type Query = (String, String);

/// Two sessions over the same tables in memory.
pub struct Sessions {
    /// DataFusion as it comes.
    pub stock: SessionContext,
    /// DataFusion with eggplan, in strict mode.
    pub optimized: SessionContext,
    /// The eggplan in `optimized`.
    pub eggplan: Eggplan,
    tables: Vec<&'static str>,
}

impl Sessions {
    /// Two sessions without tables.
    pub fn new(config: SessionConfig, eggplan: Builder) -> Self {
        let [stock, optimized] = [config.clone(), config].map(|config| {
            let runtime = RuntimeEnvBuilder::new().with_memory_limit(QUERY_MEMORY, 1.0);
            SessionContext::new_with_config_rt(config, runtime.build_arc().expect("a runtime"))
        });
        let eggplan = eggplan.strict(true).install(&optimized);
        Self { stock, optimized, eggplan, tables: Vec::new() }
    }

    /// Has eggplan measure every table.
    pub async fn analyze(&self) -> Result<()> {
        Ok(self.eggplan.analyze_together(self.tables.clone()).await?)
    }

    /// Stores the result of `sql` where only the session with eggplan sees it, as a view.
    pub async fn materialize(&self, name: &str, sql: &str) -> Result<()> {
        self.optimized.sql(&format!("CREATE TABLE {name} AS {sql}")).await?;
        self.eggplan.analyze(name).await?;
        Ok(self.eggplan.add_view(name, self.optimized.sql(sql).await?).await?)
    }

    async fn load(
        &mut self,
        name: &'static str,
        key: &[&str],
        rows: impl RecordBatchReader,
    ) -> Result<()> {
        let schema = rows.schema();
        let mut partitions = vec![Vec::new(); self.stock.copied_config().target_partitions()];
        for (batch, partition) in rows.zip((0..partitions.len()).cycle()) {
            partitions[partition].push(batch?);
        }
        let table = Arc::new(MemTable::try_new(schema, partitions)?);
        self.stock.register_table(name, table.clone())?;
        self.optimized.register_table(name, table)?;
        self.tables.push(name);
        Ok(self.eggplan.add_key(name, key).await?)
    }
}
