//! Normalization, decorrelation and inlining keep the rows of each query in `tests/rewrites`:
//! SQLite runs the query as written, and a sample of all the plans in the memo.

use std::collections::BTreeSet;

use eggplan::ir::{MemoryCatalog, Op, Query};
use eggplan::sql::{Dialect, bind, load_schema};
use eggplan::{Optimizer, Options, Plan};
use itertools::Itertools;
use rusqlite::Connection;

const SCHEMA: &str = include_str!("../rewrites/schema.sql");

fn optimizer() -> Optimizer {
    let mut catalog = MemoryCatalog::new();
    load_schema(SCHEMA, &mut catalog).unwrap();
    Optimizer::builder(catalog).build().unwrap()
}

/// Small tables, some of them empty, full of NULLs and repeats.
fn database(seed: u64) -> Connection {
    let database = Connection::open_in_memory().unwrap();
    database.execute_batch(SCHEMA).unwrap();
    let mut random = fastrand::Rng::with_seed(seed);
    for (table, width) in [("p", 4), ("c", 4), ("r", 3), ("s", 3), ("t", 3)] {
        for _ in 0..random.usize(0..4) * 4 {
            let mut cells =
                (0..width).map(|_| random.choice(["NULL", "0", "1", "2", "3"]).unwrap());
            let inserted =
                database.execute(&format!("INSERT INTO {table} VALUES ({})", cells.join(", ")), []);
            if let Err(error) = inserted {
                assert_eq!(
                    error.sqlite_error_code(),
                    Some(rusqlite::ErrorCode::ConstraintViolation)
                );
            }
        }
    }
    database
}

fn rows(database: &Connection, sql: &str) -> Vec<Vec<Option<f64>>> {
    let mut statement = database.prepare(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
    let width = statement.column_count();
    let rows = statement.query_map([], |row| (0..width).map(|column| row.get(column)).collect());
    let rows = rows.unwrap().map(|row| row.unwrap_or_else(|error| panic!("{sql}: {error}")));
    rows.sorted_by(|a: &Vec<_>, b| a.partial_cmp(b).unwrap()).collect()
}

fn plans(optimizer: &Optimizer, sql: &str) -> Vec<Plan> {
    let query = bind(sql, optimizer.catalog()).unwrap();
    optimizer
        .sample_plans(&query, &Options::new(), 24, 1)
        .unwrap_or_else(|error| panic!("{sql}: {error}"))
}

fn has(query: &Query, test: fn(&Op) -> bool) -> bool {
    query.root.walk().any(|rel| test(rel.op()))
}

fn keeps_rows(queries: &str) {
    let (optimizer, databases) = (optimizer(), (0..16).map(database).collect_vec());
    for sql in queries.lines() {
        let print = |plan: &Plan| {
            plan.to_sql(Dialect::Sqlite).unwrap_or_else(|error| panic!("{sql}: {error}"))
        };
        let rewritten: BTreeSet<_> = plans(&optimizer, sql).iter().map(print).collect();
        for database in &databases {
            let expected = rows(database, sql);
            for rewritten in &rewritten {
                assert_eq!(rows(database, rewritten), expected, "{sql}\nbecame\n{rewritten}");
            }
        }
    }
}

macro_rules! topics {
    ($($topic:ident)*) => {$(
        #[test]
        fn $topic() {
            keeps_rows(include_str!(concat!("../rewrites/", stringify!($topic), ".sql")));
        }
    )*};
}

topics!(expressions filters joins subqueries correlated ctes);

#[test]
fn long_chains_of_ctes() {
    let links = [
        "SELECT b AS a, a AS b FROM {} WHERE a + 9 <> b",
        "SELECT a + 1 AS a, b - 1 AS b FROM {} WHERE a <> 12 OR b IS NULL",
        "SELECT coalesce(a, b) AS a, 1 AS b FROM {}",
        "SELECT a, b FROM {} WHERE b <> 0 AND 6 / b > -7",
        "SELECT a, b FROM s WHERE b IN (SELECT b FROM {})",
        "SELECT a, b FROM s WHERE NOT EXISTS (SELECT 1 FROM {} w WHERE w.a = s.b)",
        "SELECT DISTINCT a, b FROM {}",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let chain = |kinds| {
        let link = |i| {
            format!(
                "w{} AS ({})",
                i + 1,
                links[random.usize(..kinds)].replace("{}", &format!("w{i}"))
            )
        };
        format!(
            "WITH w0 AS (SELECT a, b FROM r), {} SELECT * FROM w24",
            (0..24).map(link).join(", ")
        )
    };
    keeps_rows(&[1, 2, 3, 4, 4, 5, 7].map(chain).join("\n"));
}

#[test]
fn correlated_queries_have_plans_with_and_without_an_apply() {
    let optimizer = optimizer();
    for sql in include_str!("../rewrites/correlated.sql").lines() {
        let is_correlated = |plan: &Plan| has(&plan.to_query(), |op| matches!(op, Op::Apply(_)));
        assert!(!plans(&optimizer, sql).iter().map(is_correlated).all_equal(), "{sql}");
    }
}

#[test]
fn a_cte_is_copied_only_if_the_copies_must_agree() {
    let optimizer = optimizer();
    for (definition, can_copy) in [
        ("SELECT a FROM r", true),
        ("SELECT a FROM p ORDER BY id LIMIT 2", true),
        ("SELECT a FROM r ORDER BY b LIMIT 2", false),
        ("SELECT rank() OVER (ORDER BY b) + a AS a FROM r", true),
        ("SELECT row_number() OVER (ORDER BY b) + a AS a FROM r", false),
        ("SELECT sum(CAST(a AS double precision)) AS a FROM r", false),
        ("SELECT random() AS a FROM r", false),
    ] {
        let sql = format!("WITH w AS ({definition}) SELECT x.a FROM w x, w y WHERE x.a < y.a");
        let is_inlined = |plan: &Plan| !has(&plan.to_query(), |op| matches!(op, Op::With(_)));
        assert_eq!(plans(&optimizer, &sql).iter().any(is_inlined), can_copy, "{sql}");
    }
}
