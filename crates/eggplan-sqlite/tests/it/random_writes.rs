//! Random views over randomly declared tables agree with recomputing, after random writes of every kind.
//!
//! `EGGPLAN_SEED` and `EGGPLAN_QUERIES` say which files to try, and how many.

use eggplan::analysis::same_rows;
use eggplan_sqlite::{Action, Database};
use fastrand::Rng;
use itertools::Itertools;

use crate::{check, database, rewritten};

/// The identity of `t`: its first column, and what follows its last.
const IDENTITIES: &[(&str, &str)] = &[
    ("id INTEGER PRIMARY KEY", ")"),
    ("id INTEGER PRIMARY KEY AUTOINCREMENT", ")"),
    ("id INTEGER PRIMARY KEY ON CONFLICT REPLACE", ")"),
    ("id INT", ")"),
    ("id INT PRIMARY KEY", ")"),
    ("id INT NOT NULL DEFAULT 3", ", PRIMARY KEY (id)) WITHOUT ROWID"),
    ("id INT", ", PRIMARY KEY (s COLLATE NOCASE DESC, id)) WITHOUT ROWID"),
];
const CODES: &[&str] = &[
    "u INT",
    "u INT UNIQUE",
    "u INT UNIQUE ON CONFLICT REPLACE",
    "u INT NOT NULL ON CONFLICT REPLACE DEFAULT 5 UNIQUE ON CONFLICT REPLACE",
];
const INDEXES: &[&str] = &[
    "UNIQUE INDEX $ ON t (s COLLATE NOCASE)",
    "UNIQUE INDEX $ ON t (upper(s) DESC /* ) */, k)",
    "UNIQUE INDEX $ ON t (u) WHERE n > '4' -- numeric",
    "UNIQUE INDEX $ ON t (lower(\"s\")) WHERE t.n >= '3'",
    "UNIQUE INDEX $ ON t (u, k)",
    "UNIQUE INDEX $ ON t (twice)",
    "UNIQUE INDEX $ ON t (id + 0, s)",
    "INDEX $ ON t (k, n)",
];
const TRIGGERS: &[&str] = &[
    "AFTER INSERT ON t BEGIN UPDATE t SET n = n + 1 WHERE u IS NEW.u AND s = NEW.s; END",
    "BEFORE INSERT ON t BEGIN DELETE FROM t WHERE u = NEW.u; END",
    "BEFORE INSERT ON t WHEN NEW.n = 2 BEGIN SELECT raise(IGNORE); END",
    "AFTER INSERT ON t WHEN NEW.n > 5 BEGIN SELECT raise(IGNORE); END",
    "AFTER UPDATE ON t WHEN NEW.n = 3 BEGIN SELECT raise(FAIL, 'no'); END",
    "BEFORE UPDATE OF u ON t BEGIN UPDATE t SET k = 1 WHERE id = OLD.id; END",
    "AFTER DELETE ON t BEGIN UPDATE p SET g = g + 1 WHERE id = OLD.k; END",
];
const WRITES: &[&str] = &[
    "INSERT {or} INTO t VALUES ({id}, {u}, {s}, {k}, {n}, {x})",
    "INSERT {or} INTO t VALUES ({id}, {u}, {s}, {k}, {n}, {x})",
    "INSERT {or} INTO t (u, s, k, n) VALUES ({u}, {s}, {k}, {n})",
    "INSERT {or} INTO t SELECT id + 1, u + 300, s || 'x', k, n, x FROM t WHERE id BETWEEN {id} AND 9",
    "INSERT INTO t VALUES ({id}, {u}, {s}, {k}, {n}, {x}) ON CONFLICT DO UPDATE SET n = {n}, id = {id}",
    "UPDATE {or} t SET n = {n}, x = {x} WHERE id = {id}",
    "UPDATE {or} t SET u = {u} WHERE id = {id}",
    "UPDATE {or} t SET s = {s}, k = {k} WHERE id = {id}",
    "UPDATE {or} t SET id = {id} WHERE id = {id}",
    "UPDATE {or} t SET oid = {id} WHERE id = {id}",
    "UPDATE {or} t SET u = u + 2, id = id + 2 WHERE id < 9",
    "DELETE FROM t WHERE id = {id}",
    "DELETE FROM t WHERE id > 590 + {n}",
    "DELETE FROM t WHERE n = (SELECT max(n) FROM t) AND id < 40",
    "INSERT {or} INTO p VALUES ({k}, {n})",
    "UPDATE {or} p SET id = {k} WHERE id = {k}",
    "UPDATE p SET g = {n} WHERE id = {k}",
    "DELETE FROM p WHERE id = {k}",
    "PRAGMA recursive_triggers = {flag}",
    "PRAGMA foreign_keys = {flag}",
];
const RARE_WRITES: &[&str] = &[
    "DELETE FROM t",
    "UPDATE t SET n = 'n/a' WHERE id = {id}",
    "UPDATE t SET n = 1.5 WHERE id = {id}",
    "INSERT {or} INTO t VALUES (next_id(), {u}, {s}, {k}, {n}, {x})",
    "INSERT {or} INTO t VALUES (-1, {u}, {s}, {k}, {n}, {x})",
    "VACUUM",
    "ANALYZE",
    "DROP INDEX i0",
    "CREATE {index}",
    "CREATE TRIGGER $ {trigger}",
];
const SOURCES: &[&str] = &[
    "t",
    "t JOIN p ON p.id = k",
    "t LEFT JOIN p ON p.id = k",
    "p LEFT JOIN t ON p.id = k",
    "(SELECT k, n, s, x FROM t UNION ALL SELECT id, g, 'p', 0.5 FROM p)",
    "(SELECT a.k, b.n, a.s, a.x FROM t AS a JOIN t AS b ON a.u = b.id)",
];
const FILTERS: &[&str] = &["", "", "WHERE n > 3", "WHERE k < 9 OR n IS NULL"];
const AGGREGATES: &[&str] = &[
    "count(*)",
    "count(n)",
    "sum(n)",
    "avg(n)",
    "min(n)",
    "max(s)",
    "count(DISTINCT n)",
    "sum(x)",
];

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

/// Fills in each `{name}`, and each `$` with a new name.
fn fill(rng: &mut Rng, template: &str) -> String {
    let mut parts = template.split(['{', '}']).map(String::from).collect_vec();
    for part in parts.iter_mut().skip(1).step_by(2) {
        let number = 2 * rng.u8(1..8) - u8::from(rng.bool());
        *part = match &**part {
            "or" => pick(rng, &["", "OR REPLACE", "OR REPLACE", "OR IGNORE", "OR FAIL"]).into(),
            "flag" => pick(rng, &["ON", "OFF"]).into(),
            "index" => pick(rng, INDEXES).into(),
            "trigger" => pick(rng, TRIGGERS).into(),
            _ if rng.u8(..12) == 0 => "NULL".into(),
            "s" => format!("'{}{number}'", pick(rng, &["s", "S"])),
            "x" => format!("{number}.1"),
            "n" => (number / 2).to_string(),
            _ => number.to_string(),
        };
    }
    parts.concat().replace('$', &format!("x{}", rng.u32(..)))
}

fn schema(rng: &mut Rng) -> String {
    let ((id, end), code) = (pick(rng, IDENTITIES), pick(rng, CODES));
    let action = pick(rng, &["CASCADE", "SET NULL"]);
    let mut script = format!(
        "CREATE TABLE p (id INTEGER PRIMARY KEY, g INT);
         CREATE TABLE t ({id}, {code}, s TEXT, k INT REFERENCES p ON DELETE {action} ON UPDATE {action},
             n INT, x REAL, twice INT AS (u * 2 + k * 10000) {}{end};
         WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 300)
         INSERT INTO t SELECT 2 * i, 2 * i, 's' || (2 * i), 1 + i % 30, nullif(i % 7, 0), i / 10.0 FROM r;
         INSERT INTO p SELECT DISTINCT k, k % 3 FROM t;\n",
        pick(rng, &["VIRTUAL", "STORED"]),
    );
    for at in 0..rng.u8(..3) {
        script += &format!("CREATE {}\n;", pick(rng, INDEXES).replace('$', &format!("i{at}")));
    }
    for _ in 0..rng.u8(..3) {
        script += &fill(rng, "CREATE TRIGGER $ {trigger};\n");
    }
    script
}

fn view(rng: &mut Rng) -> String {
    let (source, filter) = (pick(rng, SOURCES), pick(rng, FILTERS));
    let calls = format!("{} AS a, {} AS b", pick(rng, AGGREGATES), pick(rng, AGGREGATES));
    match rng.u8(..7) {
        0 => format!("SELECT k, n AS a FROM {source} {filter}"),
        1 => format!("SELECT DISTINCT k, n AS a FROM {source} {filter}"),
        2 => format!("SELECT {calls} FROM {source} {filter}"),
        3 => format!("SELECT k, {calls} FROM {source} {filter} GROUP BY k HAVING count(*) > 9"),
        _ => format!("SELECT k, {calls} FROM {source} {filter} GROUP BY k"),
    }
}

#[derive(Debug, Default)]
struct Tally {
    maintained: usize,
    answered: usize,
}

/// Prints all that it does, which a failed test shows.
fn try_file(seed: u64, tally: &mut Tally) {
    let rng = &mut Rng::with_seed(seed);
    let (script, all) = (schema(rng), "SELECT id, u, s, k, n FROM t".to_owned());
    let mut queries = vec![all, view(rng), view(rng)];
    let views = queries
        .iter()
        .enumerate()
        .map(|(at, it)| format!("CREATE MATERIALIZED VIEW v{at} AS {it};"));
    let upper = "SELECT count(a) AS n, max(a) AS top FROM v1";
    let views = format!("{}\nCREATE MATERIALIZED VIEW v3 AS {upper};", { views }.join("\n"));
    queries.push(upper.into());
    println!("-- seed {seed}\n{script}\n{views}");
    let mut file = database(&script);
    let ids = std::sync::Mutex::new(rng.fork());
    let next_id = move |_: &mut rusqlite::functions::Context| Ok(ids.lock().unwrap().i64(1..14));
    file.connection().create_scalar_function("next_id", 0, Default::default(), next_id).unwrap();
    file.declare(&views).unwrap();
    file.refresh(drop).unwrap();
    let lasting = queries.iter().map(|sql| rewritten(&mut file, sql)).collect_vec();
    for _ in 0..5 {
        write(rng, &file);
        for (sql, lasting) in queries.iter().zip(&lasting) {
            tally.answered += usize::from(!check(&mut file, sql).views().is_empty());
            assert_same(&file, sql, lasting);
        }
        if rng.bool() {
            let report = |it: eggplan_sqlite::Refreshed| {
                println!("-- refresh {}: {}", it.view, it.action);
                assert!(!it.action.to_string().contains("failed"));
                tally.maintained += usize::from(matches!(it.action, Action::Maintained { .. }));
            };
            file.refresh(report).unwrap();
            for (at, sql) in queries.iter().enumerate() {
                assert_same(&file, sql, &format!("SELECT * FROM v{at}"));
            }
        }
    }
}

fn write(rng: &mut Rng, file: &Database) {
    let mut writes = (0..rng.u8(1..9)).map(|_| pick(rng, WRITES)).collect_vec();
    if rng.u8(..5) == 0 {
        writes.insert(rng.usize(..writes.len()), pick(rng, RARE_WRITES));
    }
    if rng.u8(..5) == 0 {
        writes.insert(rng.usize(..writes.len()), "BEGIN");
        writes.push(pick(rng, &["ROLLBACK", "COMMIT"]));
    }
    for template in writes {
        let sql = fill(rng, template);
        println!("{sql}\n;");
        if let Err(error) = file.connection().execute_batch(&sql) {
            assert!(!error.to_string().contains("eggplan"), "{error}");
        }
    }
}

#[track_caller]
fn assert_same(file: &Database, expected: &str, actual: &str) {
    let [wanted, given] = [expected, actual].map(|sql| file.store().rows(sql).expect(sql));
    assert!(
        same_rows(wanted.clone(), given.clone()),
        "{expected}\n{actual}\n{wanted:?}\n{given:?}"
    );
}

#[test]
fn views_agree_with_recomputing() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let (first, files) = (setting("EGGPLAN_SEED", 0), setting("EGGPLAN_QUERIES", 6));
    let mut tally = Tally::default();
    (first..first + files).for_each(|seed| try_file(seed, &mut tally));
    println!("{tally:?}");
    let files = files as usize;
    assert!(files < 6 || (tally.maintained > files && tally.answered > 8 * files), "{tally:?}");
}
