//! Tests of reading SQL. Those that compare with PostgreSQL are in `eggplan-postgres`.

mod carried;
mod errors;
mod limits;
mod print;
mod schema;
mod sqlite_reading;

use eggplan_ir::MemoryCatalog;
use eggplan_sql::load_schema;

/// The catalog of `ddl`, which must load without a warning.
#[track_caller]
fn catalog(ddl: &str) -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    assert_eq!(load_schema(ddl, &mut catalog).unwrap(), []);
    catalog
}

/// The lines of a file that are not blank or comments.
fn queries(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with("--"))
}
