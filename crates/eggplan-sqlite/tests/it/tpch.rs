//! The 22 TPC-H queries give, as planned, the rows that SQLite gives for them as written.

use eggplan::analysis::same_rows;
use eggplan::ir::Value;
use eggplan::sql::Dialect;
use eggplan_benches::tpch;
use eggplan_sqlite::{Database, Settings};

/// Asserts the rows and their order, and returns the queries that read a view.
fn check_all(database: &mut Database, expected: &[Vec<Vec<Value>>], stage: &str) -> Vec<usize> {
    let mut served = Vec::new();
    for (number, expected) in (1..).zip(expected) {
        let plan = database.plan(&tpch::query(number)).unwrap_or_else(|e| panic!("{number}: {e}"));
        let sql = plan.to_sql(Dialect::Sqlite).unwrap();
        let actual = database.store().rows(&sql).unwrap();
        assert_eq!(actual.len(), expected.len(), "query {number} with {stage}:\n{sql}");
        for (actual, expected) in actual.iter().zip(expected) {
            let is_same = same_rows(vec![actual.clone()], vec![expected.clone()]);
            assert!(is_same, "query {number} with {stage}: {actual:?} for {expected:?}\n{sql}");
        }
        served.extend((!plan.views().is_empty()).then_some(number));
    }
    served
}

#[test]
fn every_query_gives_the_right_rows() {
    let settings = Settings::new().reading(Dialect::Postgres);
    let mut database = Database::new(tpch::generate(0.01), settings).unwrap();
    database.connection().execute_batch(&format!("SAVEPOINT keys; {}", tpch::INDEXES)).unwrap();
    let expected: Vec<_> = (1..=22)
        .map(|number| database.store().rows(&tpch::sqlite_query(number)).unwrap())
        .collect();
    for (number, rows) in (1..).zip(&expected) {
        assert!(rows.iter().flatten().any(|value| !value.is_null()), "query {number} has no rows");
    }
    check_all(&mut database, &expected, "indexes");

    database.connection().execute_batch("ROLLBACK TO keys; RELEASE keys").unwrap();
    check_all(&mut database, &expected, "primary keys only");

    assert_eq!(database.declare(tpch::VIEWS).unwrap(), []);
    database.refresh(drop).unwrap();
    let served = check_all(&mut database, &expected, "views");
    assert!([1, 5, 6, 12, 15, 18].iter().all(|number| served.contains(number)), "{served:?}");
}
