//! Reads a query log, and says what would make it faster: rewrites that eggplan can do today, and
//! the indexes and materialized views that are worth their storage and what they cost its writes.
//!
//! ```
//! use eggplan::Optimizer;
//! use eggplan::ir::{MemoryCatalog, MemoryStatistics};
//! use eggplan_advise::{Advisor, QueryLog};
//!
//! let mut catalog = MemoryCatalog::new();
//! eggplan::sql::load_schema("CREATE TABLE sales (id int, price int, note text)", &mut catalog)?;
//! let mut statistics = MemoryStatistics::new();
//! statistics.set_rows("sales", 1e7);
//! let optimizer = Optimizer::builder(catalog).statistics(statistics).build()?;
//!
//! let mut log = QueryLog::new();
//! log.add("SELECT * FROM sales WHERE id = 7", 500);
//! log.add("SELECT * FROM sales WHERE id = 8", 300);
//! let advice = Advisor::new(&optimizer).budget(1 << 30).advise(&log)?;
//! assert_eq!(advice.proposals[0].ddl, "CREATE INDEX sales_id ON sales (id)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
mod advisor;
mod candidates;
mod design;
mod log;
mod report;
mod select;
mod upkeep;
mod workload;

pub use advice::{Advice, Gain, Kind, Logged, Proposal, Refresh, Rewrite, Skipped, Upkeep};
pub use advisor::Advisor;
pub use log::{LogError, QueryLog};
