//! Materialized views: what matches, how it is controlled, and that rewrites give the right rows.

mod cases;
mod control;
mod pairs;
mod redefined;

use eggplan::ir::{MemoryCatalog, Op, Query};
use eggplan::{Optimizer, Options};

/// The tables, and the given statements.
fn catalog(ddl: &str) -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    for ddl in [include_str!("schema.sql"), ddl] {
        eggplan::sql::load_schema(ddl, &mut catalog)
            .unwrap_or_else(|error| panic!("{ddl}: {error}"));
    }
    catalog
}

fn bind(optimizer: &Optimizer, sql: &str) -> Query {
    eggplan::sql::bind(sql, optimizer.catalog()).unwrap_or_else(|error| panic!("{sql}: {error}"))
}

fn preferring() -> Options {
    Options::new().prefer_views(true)
}

/// The name of the table in each scan, sorted.
fn tables(query: &Query) -> Vec<String> {
    let names = query.root.walk().filter_map(|rel| match rel.op() {
        Op::Scan(scan) => Some(scan.table.name.to_string()),
        _ => None,
    });
    itertools::sorted(names).collect()
}
