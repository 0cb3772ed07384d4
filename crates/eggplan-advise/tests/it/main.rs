//! Tests of the advisor.

mod advice;
mod logs;
mod writes;

use eggplan::ir::{MemoryCatalog, MemoryStatistics};
use eggplan::sql::Dialect;
use eggplan::{Engine, Optimizer};
use eggplan_advise::{Advice, Advisor, QueryLog};

const SCHEMA: &str = "
    CREATE TABLE stores (id int PRIMARY KEY, city text UNIQUE);
    CREATE TABLE sales (
        id int PRIMARY KEY, store int NOT NULL REFERENCES stores, day int, price int, note text
    );";

fn optimizer(ddl: &str) -> Optimizer {
    optimizer_for(Dialect::Postgres, ddl)
}

fn optimizer_for(target: Dialect, ddl: &str) -> Optimizer {
    let (mut catalog, mut statistics) = (MemoryCatalog::new(), MemoryStatistics::new());
    let warnings = eggplan::sql::load_schema(&format!("{SCHEMA} {ddl}"), &mut catalog).unwrap();
    assert!(warnings.is_empty());
    statistics.set_rows("stores", 100.0);
    statistics.set_rows("sales", 1e7);
    for (column, distinct) in [("store", 100.0), ("day", 300.0), ("price", 1e5), ("note", 1e6)] {
        statistics.column_mut("sales", column).distinct = Some(distinct);
    }
    Optimizer::builder(catalog).statistics(statistics).engine(Engine::of(target)).build().unwrap()
}

fn log(text: &str) -> QueryLog {
    let mut log = QueryLog::new();
    log.read(text.as_bytes()).unwrap();
    log
}

fn advise(ddl: &str, text: &str) -> Advice {
    Advisor::new(&optimizer(ddl)).advise(&log(text)).unwrap()
}
