//! The plans as SQL, on SQLite, where equal values are often not identical.

use eggplan::ir::{Catalog, MaterializedView, MemoryCatalog, TableChanges};
use eggplan::maintenance::check;
use eggplan::sql::{Binder, Dialect, SchemaReader};
use eggplan::{Engine, Optimizer, Options};
use fastrand::Rng;
use itertools::Itertools;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

/// A declared type, and values of which some are equal.
const KEYS: [(&str, &[&str]); 5] = [
    ("INTEGER", &["1", "2", "9007199254740993", "NULL"]),
    ("TEXT COLLATE NOCASE", &["'a'", "'A'", "'b'", "NULL"]),
    ("", &["1", "1.0", "'1'", "x'31'", "NULL"]),
    ("REAL", &["0.0", "0.1", "0.30000000000000004", "NULL"]),
    ("NUMERIC", &["1", "0.5", "'n/a'", "NULL"]),
];

/// A column named `key` may show any of a group's equal values.
const VIEWS: [&str; 10] = [
    "SELECT k, x FROM a WHERE x > 0",
    "SELECT a.k, b.k AS other, b.x FROM a JOIN b ON a.k = b.k",
    "SELECT a.k, b.k AS other, b.x FROM a LEFT JOIN b ON a.k = b.k",
    "SELECT a.k, b.x FROM a FULL JOIN b ON a.x < b.x",
    "SELECT k, x FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE a.k = b.k) UNION ALL SELECT k, x FROM b",
    "SELECT DISTINCT k AS key FROM a",
    "SELECT k AS key, count(*) AS n, count(x) AS c, sum(x) AS s, avg(x) AS m FROM a GROUP BY k",
    "SELECT min(k) AS key, x FROM a GROUP BY x",
    "SELECT a.k AS key, count(b.x) AS n, max(b.x) AS m FROM a LEFT JOIN b ON a.k = b.k GROUP BY a.k",
    "SELECT x, count(DISTINCT k) AS n FROM a GROUP BY x HAVING sum(x) > 0",
];

fn rows(db: &Connection, sql: &str) -> Vec<Vec<Value>> {
    let mut statement = db.prepare(sql).unwrap_or_else(|error| panic!("{error}\n{sql}"));
    let width = statement.column_count();
    let all = statement.query_map([], |row| (0..width).map(|at| row.get(at)).collect());
    all.unwrap().map(Result::unwrap).collect()
}

/// The rows, with one spelling for the equal values of a leading `key`.
fn bag(db: &Connection, sql: &str, has_key: bool) -> Vec<String> {
    let spelled = |(at, value): (usize, Value)| match value {
        Value::Text(text) if has_key && at == 0 => format!("'{}'", text.to_lowercase()),
        Value::Real(1.0) if has_key && at == 0 => format!("{:?}", Value::Integer(1)),
        other => format!("{other:?}"),
    };
    let all =
        rows(db, sql).into_iter().map(|row| row.into_iter().enumerate().map(spelled).join(" "));
    all.sorted().collect()
}

fn write(db: &Connection, values: &[&str], dice: &mut Rng) {
    for _ in 0..6 {
        let (table, k) = (["a", "b"][dice.usize(..2)], values[dice.usize(..values.len())]);
        let x = ["0", "1", "2", "NULL"][dice.usize(..4)];
        let sql = match dice.u32(..5) {
            0 => format!("DELETE FROM {table} WHERE rowid % 3 = {x}"),
            1 => format!("UPDATE {table} SET k = {k} WHERE x IS {x}"),
            _ => format!("INSERT INTO {table} VALUES ({k}, {x})"),
        };
        db.execute(&sql, []).unwrap();
    }
    let (k, huge) = (values[0], i64::MAX);
    let mistake = format!("INSERT INTO a VALUES ({k}, {huge}); DELETE FROM a WHERE x = {huge}");
    db.execute_batch(&mistake).unwrap();
}

/// Two tables, with triggers that fill their logs.
fn open(key: &str) -> (Connection, MemoryCatalog) {
    let (db, mut catalog) = (Connection::open_in_memory().unwrap(), MemoryCatalog::new());
    for t in ["a", "b"] {
        let ddl = format!(
            "CREATE TABLE {t} (k {key}, x INTEGER); CREATE INDEX {t}_k ON {t} (k);
             CREATE TABLE {t}_log (k {key}, x INTEGER, weight INTEGER);"
        );
        SchemaReader::new().reading(Dialect::Sqlite).load(&ddl, &mut catalog).unwrap();
        let [new, old] = [("new", 1), ("old", -1)].map(|(row, weight)| {
            format!("INSERT INTO {t}_log VALUES ({row}.k, {row}.x, {weight});")
        });
        db.execute_batch(&format!(
            "{ddl} CREATE TRIGGER {t}_i AFTER INSERT ON {t} BEGIN {new} END;
             CREATE TRIGGER {t}_d AFTER DELETE ON {t} BEGIN {old} END;
             CREATE TRIGGER {t}_u AFTER UPDATE ON {t} BEGIN {old} {new} END"
        ))
        .unwrap();
    }
    (db, catalog)
}

fn apply(db: &Connection, view: &MaterializedView, mut change: Vec<Vec<Value>>) {
    let columns = view.table.columns.iter().enumerate();
    let is_it =
        columns.map(|(at, it)| format!("quote({}) = quote(?{})", it.name, at + 1)).join(" AND ");
    let holes = view.table.columns.iter().map(|_| "?").join(", ");
    change.sort_by_key(|row| row.last() == Some(&Value::Integer(1)));
    for mut row in change {
        let sql = match row.pop() {
            Some(Value::Integer(1)) => format!("INSERT INTO v VALUES ({holes})"),
            _ => format!("DELETE FROM v WHERE rowid = (SELECT rowid FROM v WHERE {is_it})"),
        };
        assert_eq!(db.execute(&sql, params_from_iter(&row)).unwrap(), 1, "{row:?}");
    }
}

#[test]
fn the_very_values_are_kept_and_deleted() {
    let mut dice = Rng::with_seed(1);
    for ((key, values), sql) in KEYS.into_iter().cartesian_product(VIEWS) {
        println!("{key}: {sql}");
        let ((db, catalog), has_key) = (open(key), sql.contains("AS key"));
        let query = Binder::new(&catalog).reading(Dialect::Sqlite).bind(sql).unwrap();
        let changes = ["a", "b"].map(|table| {
            TableChanges::weighted(table, catalog.table(&super::log_name(&table.into())).unwrap())
        });
        let view = MaterializedView::new("v", query.clone()).with_changes(changes);
        check(&view).unwrap();
        let declared = view.table.columns.iter().map(|it| match it.data_type.is_text() {
            true => format!("{} {key}", it.name),
            false => it.name.to_string(),
        });
        let ddl = format!("CREATE TABLE v ({}); INSERT INTO v {sql}", declared.format(", "));
        db.execute_batch(&ddl).unwrap();

        let mut optimizer =
            Optimizer::builder(catalog).engine(Engine::of(Dialect::Sqlite)).build().unwrap();
        optimizer.add_view(view.clone()).unwrap();
        let answer = optimizer.plan_with(&query, &Options::new().force_view("v")).unwrap();
        let change = optimizer.plan_view_change("v", &Options::new()).unwrap();
        let [answer, change] = [answer, change].map(|plan| plan.to_sql(Dialect::Sqlite).unwrap());
        for _ in 0..8 {
            write(&db, values, &mut dice);
            let expected = bag(&db, sql, has_key);
            assert_eq!(bag(&db, &answer, has_key), expected, "{answer}");
            apply(&db, &view, rows(&db, &change));
            assert_eq!(bag(&db, "SELECT * FROM v", has_key), expected, "{change}");
            if has_key {
                let gone = "SELECT quote(key) FROM v EXCEPT SELECT quote(k) FROM a";
                assert!(rows(&db, gone).is_empty(), "{change}");
            }
            db.execute_batch("DELETE FROM a_log; DELETE FROM b_log").unwrap();
        }
    }
}
