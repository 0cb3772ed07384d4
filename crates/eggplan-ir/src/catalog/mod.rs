//! What the optimizer is told about tables and views. All of it is trusted as fact.

mod index;
mod memory;
mod pinned;
mod table;
mod view;

use std::sync::Arc;

pub use index::{Index, IndexKey, IndexOrigin};
pub use memory::MemoryCatalog;
pub use pinned::{Pin, Sample};
pub use table::{
    Column, ForeignKey, Key, Partition, PartitionBound, Partitioning, Table, TableName,
};
pub use view::{MaterializedView, TableChanges, View};

use crate::Functions;

/// Looks up what a query names. Names are compared exactly: folding case is the binder's job.
///
/// ```
/// use std::sync::Arc;
///
/// use eggplan_ir::build::QueryBuilder;
/// use eggplan_ir::{Catalog, Column, DataType, Table, TableName};
///
/// /// Every name that ends in `_log` is a table of lines.
/// struct Logs;
///
/// impl Catalog for Logs {
///     fn table(&self, name: &TableName) -> Option<Arc<Table>> {
///         let line = Column::new("line", DataType::Text);
///         name.name.ends_with("_log").then(|| Arc::new(Table::new(name.clone(), [line])))
///     }
/// }
///
/// let query = QueryBuilder::new(&Logs).scan("access_log")?.build()?;
/// assert_eq!(query.outputs[0].name, "line");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Catalog: Send + Sync {
    /// The table of this name. Without a schema, the catalog applies its own search path.
    ///
    /// The stored rows of a materialized view are a table too.
    fn table(&self, name: &TableName) -> Option<Arc<Table>>;

    /// The plain view of this name.
    fn view(&self, _name: &TableName) -> Option<Arc<View>> {
        None
    }

    /// Every table's and view's name, to suggest the nearest in an error.
    fn names(&self) -> Vec<TableName> {
        Vec::new()
    }

    /// The materialized views, each after any that it reads. Asked once, not for each query.
    fn materialized_views(&self) -> Vec<Arc<MaterializedView>> {
        Vec::new()
    }

    /// The functions that queries may call.
    fn functions(&self) -> &Functions {
        Functions::builtin()
    }
}

impl<T: Catalog + ?Sized> Catalog for Arc<T> {
    fn table(&self, name: &TableName) -> Option<Arc<Table>> {
        T::table(self, name)
    }

    fn view(&self, name: &TableName) -> Option<Arc<View>> {
        T::view(self, name)
    }

    fn names(&self) -> Vec<TableName> {
        T::names(self)
    }

    fn materialized_views(&self) -> Vec<Arc<MaterializedView>> {
        T::materialized_views(self)
    }

    fn functions(&self) -> &Functions {
        T::functions(self)
    }
}
