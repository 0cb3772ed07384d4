//! Statistics from data whose true figures are known.

use eggplan::ir::{Catalog, TableStatistics, Value};
use eggplan_sqlite::Effort;

use crate::database;

fn analyze(key: &str, suffix: &str, rows: u32, effort: Effort) -> TableStatistics {
    let database = database(&format!(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, skewed INT, day DATE, empty TEXT) {suffix};
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
         INSERT INTO t SELECT {key}, iif(i % 2, 0, i % 1000 + 1),
             iif(i % 10, date('2024-01-01', (i % 7) || ' days'), NULL), NULL FROM n WHERE {rows} > 0"
    ));
    database.store().analyze(&database.catalog().table(&"t".into()).unwrap(), effort).unwrap()
}

#[track_caller]
fn assert_near(actual: Option<f64>, expected: f64, tolerance: f64) {
    assert!((actual.unwrap() / expected - 1.0).abs() <= tolerance, "{actual:?} for {expected}");
}

#[test]
fn a_full_reading_is_exact_or_close() {
    let TableStatistics { rows, columns, .. } = analyze("i", "", 60_000, Effort::Full);
    let [id, skewed, day, empty] = ["id", "skewed", "day", "empty"].map(|name| &columns[name]);
    assert_eq!((rows, day.nulls, empty.nulls), (Some(60_000.0), Some(6_000.0), Some(60_000.0)));
    assert_eq!(
        (day.distinct, skewed.distinct, empty.distinct),
        (Some(7.0), Some(501.0), Some(0.0))
    );
    assert_eq!((&id.min, &id.max), (&Some(1.into()), &Some(60_000.into())));
    assert!(matches!(day.max, Some(Value::Date(last)) if last.to_string() == "2024-01-07"));
    assert_eq!((day.most_common.len(), day.histogram.len(), id.most_common.len()), (7, 0, 0));
    assert_eq!(skewed.most_common[0].0, 0.into());
    assert_near(Some(skewed.most_common[0].1), 30_000.0, 0.02);
    assert_near(id.distinct, 60_000.0, 0.02);
    assert_near(id.histogram[50].as_f64(), 30_000.0, 0.02);
}

#[test]
fn a_sample_is_close_however_the_rows_are_stored() {
    for (key, suffix) in [("i", ""), ("i * 4", ""), ("i * i - 99999", ""), ("i", "WITHOUT ROWID")] {
        let TableStatistics { rows, columns, .. } = analyze(key, suffix, 30_000, Effort::Sample);
        assert_near(rows, 30_000.0, 0.1);
        assert_near(columns["id"].distinct, 30_000.0, 0.1);
        assert_near(columns["day"].nulls, 3_000.0, 0.3);
        assert_near(Some(columns["skewed"].most_common[0].1), 15_000.0, 0.15);
        assert_eq!(columns["day"].distinct, Some(7.0));
    }
}

#[test]
fn a_sample_sees_that_neighbours_share_a_value() {
    let database = database(
        "CREATE TABLE line (purchase INT);
         WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 59999)
         INSERT INTO line SELECT i / 4 FROM n",
    );
    let table = database.catalog().table(&"line".into()).unwrap();
    let sampled = database.store().analyze(&table, Effort::Sample).unwrap();
    assert_near(sampled.columns["purchase"].distinct, 15_000.0, 0.3);
}

#[test]
fn an_empty_table_has_no_values() {
    let TableStatistics { rows, columns, .. } = analyze("i", "", 0, Effort::Sample);
    assert_eq!((rows, columns["id"].distinct, &columns["id"].min), (Some(0.0), Some(0.0), &None));
}
