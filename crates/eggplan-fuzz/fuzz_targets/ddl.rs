//! From DDL to a catalog, and then to plans that lean on what it declares.

#![no_main]

use eggplan::Optimizer;
use eggplan::ir::MemoryCatalog;
use eggplan::sql::{Dialect, SchemaReader};
use eggplan_fuzz::{DIALECTS, exercise, mutate};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_target!(|ddl: &str| {
    for dialect in DIALECTS {
        let mut catalog = MemoryCatalog::new();
        if let Err(refusal) = SchemaReader::new().reading(dialect).load(ddl, &mut catalog) {
            drop(refusal.to_string());
            continue;
        }
        let tables = catalog.tables();
        let optimizer = Optimizer::builder(catalog).build().unwrap();
        for table in tables {
            table.validate().unwrap();
            let Some(column) = table.columns.first() else { continue };
            let (table, column) = (&table.name, &column.name);
            let sql = format!("SELECT max({column}) FROM {table} WHERE {column} > '1'");
            exercise(&optimizer, Dialect::Postgres, &sql);
        }
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let examples =
        concat!(include_str!("../seeds/ddl/schema.sql"), include_str!("../seeds/ddl/changes.sql"));
    mutate(data, size, max_size, seed, examples)
});
