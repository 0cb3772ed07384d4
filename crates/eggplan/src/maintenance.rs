//! Keeping materialized views fresh.
//!
//! An engine records what is written to each table in another table, and names that in the view's
//! [`changes`](crate::ir::MaterializedView::changes). The view then still answers queries, together
//! with those changes, and [`Optimizer::plan_maintenance`](crate::Optimizer::plan_maintenance) says
//! how to bring its stored rows up to date.
//!
//! ```
//! use eggplan::ir::{Catalog, MaterializedView, MemoryCatalog, MemoryStatistics, TableChanges};
//! use eggplan::maintenance::Maintenance;
//! use eggplan::{Optimizer, Options, sql};
//!
//! let mut catalog = MemoryCatalog::new();
//! let ddl = "CREATE TABLE sales (store int); CREATE TABLE written (store int, weight int)";
//! sql::load_schema(ddl, &mut catalog)?;
//! let counts = sql::bind("SELECT store, count(*) FROM sales GROUP BY store", &catalog)?;
//! let written = catalog.table(&"written".into()).ok_or("no such table")?;
//! let mut statistics = MemoryStatistics::new();
//! statistics.set_rows("sales", 1_000_000.0);
//! statistics.set_rows("written", 100.0);
//!
//! let mut optimizer = Optimizer::builder(catalog).statistics(statistics).build()?;
//! let changes = TableChanges::weighted("sales", written);
//! optimizer.add_view(MaterializedView::new("counts", counts).with_changes([changes]))?;
//!
//! assert_eq!(optimizer.plan_sql("SELECT count(*) FROM sales")?.views(), ["counts".into()]);
//! let maintenance = optimizer.plan_maintenance("counts", &Options::new())?;
//! assert!(matches!(maintenance, Maintenance::Apply(_)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::Plan;
pub use crate::views::change::{RebuildReason, auxiliary_view, check, lookup_columns};

/// How to bring a view's stored rows up to date.
#[derive(Clone, Debug)]
pub enum Maintenance {
    /// None of its tables has changes.
    Fresh,
    /// The plan gives the view's columns, and then a weight. For each row whose weight is -1, delete
    /// one stored row that is identical to it. Then insert those whose weight is 1.
    ///
    /// The plan may read the stored rows, so run it to its end before writing any.
    Apply(Plan),
    /// Replace the stored rows with those of the plan.
    Rebuild(Plan, RebuildReason),
}
