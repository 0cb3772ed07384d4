//! Seeded queries that join many tables in one shape.

use std::error::Error;

use eggplan::ir::{MemoryCatalog, MemoryStatistics};
use eggplan::sql::load_schema;
use eggplan::{Engine, Optimizer};
use fastrand::Rng;
use itertools::Itertools;

/// Which tables have a condition between them.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Each with the one before.
    Chain,
    /// Each with the first.
    Star,
    /// Each with a random earlier one.
    Tree,
    /// Each with every other.
    Clique,
}

/// An optimizer and a query. Each link is a foreign key, and a third of the tables have a filter.
pub fn join_graph(
    shape: Shape,
    tables: usize,
    engine: Engine,
    seed: u64,
) -> Result<(Optimizer, String), Box<dyn Error>> {
    let mut random = Rng::with_seed(seed);
    let mut sizes: Vec<f64> =
        (0..tables).map(|_| 10f64.powf(1.0 + 5.0 * random.f64()).round()).collect();
    if matches!(shape, Shape::Star) {
        sizes[0] = 1e7;
    }
    let mut links = Vec::new();
    for table in 1..tables {
        let partners = match shape {
            Shape::Chain => table - 1..table,
            Shape::Star => 0..1,
            Shape::Tree => Some(random.usize(..table)).map_or(0..0, |other| other..other + 1),
            Shape::Clique => 0..table,
        };
        let child_first = |other: usize| {
            if sizes[other] > sizes[table] { (other, table) } else { (table, other) }
        };
        links.extend(partners.map(child_first));
    }

    let (mut catalog, mut statistics) = (MemoryCatalog::new(), MemoryStatistics::new());
    let mut conditions = Vec::new();
    for (table, &rows) in sizes.iter().enumerate() {
        let name = format!("t{table}");
        let (mut columns, mut indexes) = (String::new(), String::new());
        statistics.set_rows(name.as_str(), rows);
        for &(_, parent) in links.iter().filter(|(child, _)| *child == table) {
            columns += &format!(", k{parent} INT NOT NULL");
            if random.bool() {
                indexes += &format!("CREATE INDEX {name}_k{parent} ON {name} (k{parent});");
            }
            statistics.column_mut(name.as_str(), format!("k{parent}")).distinct =
                Some(sizes[parent]);
            conditions.push(format!("{name}.k{parent} = t{parent}.id"));
        }
        if random.u8(..3) == 0 {
            statistics.column_mut(name.as_str(), "kind").distinct = Some(random.u8(2..20).into());
            conditions.push(format!("{name}.kind = 1"));
        }
        let ddl = format!("CREATE TABLE {name} (id INT PRIMARY KEY, kind INT{columns}); {indexes}");
        load_schema(&ddl, &mut catalog)?;
    }
    let mut from = (0..tables).map(|table| format!("t{table}")).collect_vec();
    random.shuffle(&mut from);
    let sql =
        format!("SELECT count(*) FROM {} WHERE {}", from.join(", "), conditions.join(" AND "));
    Ok((Optimizer::builder(catalog).statistics(statistics).engine(engine).build()?, sql))
}
