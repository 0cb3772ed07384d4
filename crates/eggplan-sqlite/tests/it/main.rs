//! Tests on real SQLite databases.

mod catalog;
mod changes;
mod dialect;
mod loose_data;
mod random_writes;
mod refresh;
mod statistics;
mod stock;
mod tpch;
mod translation;
mod writes;

use eggplan::analysis::same_rows;
use eggplan::sql::Dialect;
use eggplan::{Engine, Optimizer, Options, Plan};
use eggplan_sqlite::rusqlite::Connection;
use eggplan_sqlite::{Database, Error, Settings};

/// A database in memory that enforces no foreign keys, as SQLite's own shell does not.
fn database(setup: &str) -> Database {
    let connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(&format!("PRAGMA foreign_keys = OFF; {setup}")).unwrap();
    Database::new(connection, Settings::new()).unwrap()
}

/// Plans a query, preferring views, and asserts that it gives what SQLite gives for it as written.
#[track_caller]
fn check(database: &mut Database, sql: &str) -> Plan {
    let query = database.bind(sql).unwrap_or_else(|error| panic!("{sql}: {error}")).query;
    let builder = Optimizer::builder(database.catalog()).engine(Engine::sqlite());
    let optimizer = builder.statistics(database.statistics(&query).unwrap()).build().unwrap();
    let plan = optimizer.plan_with(&query, &Options::new().prefer_views(true)).unwrap();
    let planned = plan.to_sql(Dialect::Sqlite).unwrap_or_else(|error| panic!("{sql}: {error}"));
    let [expected, actual] = [sql, &planned].map(|sql| database.store().rows(sql).unwrap());
    assert!(
        same_rows(expected.clone(), actual.clone()),
        "{sql}\n{planned}\n{expected:?}\n{actual:?}"
    );
    plan
}

/// The SQL that `eggplan rewrite --prefer-views` prints.
#[track_caller]
fn rewritten(database: &mut Database, sql: &str) -> String {
    let (statement, options) = (database.bind(sql).unwrap(), Options::new().prefer_views(true));
    let rewritten = database.rewrite(sql, &statement, &options, |catalog, statistics| {
        let builder = Optimizer::builder(catalog).statistics(statistics).engine(Engine::sqlite());
        builder.build().map_err(Error::from)
    });
    rewritten.unwrap_or_else(|error| panic!("{sql}: {error}"))
}
