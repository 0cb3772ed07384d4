//! What the tests share.

use eggplan::ir::{MemoryCatalog, Value};
use eggplan::sql::load_schema;

pub(crate) const SCHEMA: &str = "
    CREATE TABLE customers (id int PRIMARY KEY, name text, region int CHECK (region > 0));
    CREATE TABLE orders (
        id int PRIMARY KEY, customer int REFERENCES customers, total int, placed date
    );
    CREATE INDEX orders_total ON orders (total);
    CREATE INDEX orders_customer ON orders (customer, total DESC);
";

pub(crate) fn catalog(ddl: &str) -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    load_schema(ddl, &mut catalog).unwrap();
    catalog
}

/// Rows as `1 a; 2 NULL`.
pub(crate) fn spelled(rows: &[Vec<Value>]) -> String {
    let row = |row: &Vec<Value>| Vec::from_iter(row.iter().map(Value::to_string)).join(" ");
    Vec::from_iter(rows.iter().map(row)).join("; ")
}
