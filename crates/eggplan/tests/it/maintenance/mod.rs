//! Views with pending changes: that maintaining and answering agree with recomputing, and are quick.

mod plans;
mod random;
mod sqlite;

use std::sync::Arc;

use eggplan::ir::{
    Catalog, Column, DataType, Direction, Index, MaterializedView, MemoryCatalog, Table,
    TableChanges, TableName, Value,
};
use eggplan::maintenance::lookup_columns;
use eggplan::sql::{bind, load_schema};

type Rows = Vec<Vec<Value>>;

fn catalog(ddl: &str) -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    load_schema(ddl, &mut catalog).unwrap();
    catalog
}

fn view(name: &str, sql: &str, catalog: &dyn Catalog) -> MaterializedView {
    MaterializedView::new(name, bind(sql, catalog).unwrap_or_else(|error| panic!("{sql}: {error}")))
}

fn log_name(table: &TableName) -> TableName {
    format!("{table}_log").as_str().into()
}

/// The table's columns, and a weight.
fn log_of(table: &Table) -> Arc<Table> {
    let columns = table.columns.iter().map(|it| Column::new(it.name.clone(), it.data_type.clone()));
    let weight = Column::new("weight", DataType::Int64).not_null();
    Arc::new(Table::new(log_name(&table.name), columns.chain([weight])))
}

fn weighted(table: &Table) -> TableChanges {
    TableChanges::weighted(table.name.clone(), log_of(table))
}

/// The view with a log for each of its tables.
fn stale(view: MaterializedView) -> MaterializedView {
    let changes: Vec<_> = view.query.tables().iter().map(|table| weighted(table)).collect();
    view.with_changes(changes)
}

fn add_index(view: &mut MaterializedView) {
    let keys = lookup_columns(view).into_iter();
    let keys = keys.map(|at| (view.table.expr(at).unwrap(), Direction::ASC)).collect::<Vec<_>>();
    let index = (!keys.is_empty()).then(|| Index::new(format!("{}_key", view.table.name), keys));
    Arc::make_mut(&mut view.table).indexes.extend(index.map(Into::into));
}
