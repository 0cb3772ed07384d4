//! Tests on a real server. Each starts its own, and is skipped if PostgreSQL is not installed.

mod applications;
mod catalog;
mod connect;
mod dump;
mod meaning;
mod migrations;
mod random;
mod views;
mod writes;

use eggplan::analysis::same_rows;
use eggplan::sql::Dialect;
use eggplan_postgres::Database;

/// Asserts that the plan gives the query's rows, and returns the views that it reads.
#[track_caller]
fn check(database: &mut Database, sql: &str) -> Vec<String> {
    let plan = database.plan(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
    let planned = plan.to_sql(Dialect::Postgres).unwrap();
    let actual = database.rows(&planned).unwrap_or_else(|error| panic!("{planned}: {error}"));
    assert!(same_rows(database.rows(sql).unwrap(), actual), "{sql}\n{planned}");
    plan.views().iter().map(ToString::to_string).collect()
}
