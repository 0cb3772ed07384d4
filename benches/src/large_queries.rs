//! Queries that grow in one direction, as programs write them.

use itertools::Itertools;

/// The tables that the queries read.
pub const SCHEMA: &str = "
    CREATE TABLE t (id integer PRIMARY KEY, a integer, b integer, c integer);
    CREATE TABLE u (id integer PRIMARY KEY, a integer, b integer);
    CREATE INDEX t_a ON t (a);";

/// A name, the size that must still be quick, and the query of any size.
pub type Family = (&'static str, usize, fn(usize) -> String);

/// Each way to grow.
pub const FAMILIES: &[Family] = &[
    ("in_list", 10_000, |n| {
        format!("SELECT t.b FROM t, u WHERE t.a = u.a AND t.a IN ({})", (0..n).rev().join(", "))
    }),
    ("output_columns", 1_000, |n| {
        let (inner, outer) =
            (list(n, ", ", |i| format!("a + {i} AS c{i}")), list(n, ", ", |i| format!("c{i} * 2")));
        format!("SELECT {outer} FROM (SELECT {inner} FROM t) d")
    }),
    ("union_branches", 300, |n| {
        let branches = list(n, " UNION ALL ", |i| format!("SELECT a, b FROM t WHERE c = {i}"));
        format!("SELECT a FROM ({branches}) d WHERE b > 0")
    }),
    ("ored_conjunctions", 200, |n| {
        let either = list(n, " OR ", |i| format!("(t.id = u.id AND t.a = {i} AND u.b < {i})"));
        format!("SELECT t.c FROM t, u WHERE {either}")
    }),
    ("conjuncts", 1_000, |n| {
        format!("SELECT a FROM t WHERE {}", list(n, " AND ", |i| format!("a + {i} <> b")))
    }),
    ("nested_tables", 40, |n| {
        let nest = |inner, _| format!("SELECT a + a AS a FROM ({inner}) d WHERE a > 0");
        (0..n).fold("SELECT a FROM t".into(), nest)
    }),
    ("chained_filters", 500, |n| chain(n, "SELECT id, a, b FROM {} WHERE a + {i} <> b")),
    ("chained_projections", 500, |n| chain(n, "SELECT id, a + 1 AS a, b FROM {} WHERE a > {i}")),
    ("chained_groupings", 500, |n| {
        chain(n, "SELECT max(id) AS id, b AS a, count(*) AS b FROM {} GROUP BY b")
    }),
    ("chained_joins", 500, |n| chain(n, "SELECT x.id, u.a, x.b FROM {} x JOIN u ON u.id = x.a")),
    ("chained_subqueries", 500, |n| chain(n, "SELECT * FROM u WHERE a IN (SELECT b FROM {})")),
    ("chained_self_joins", 500, |n| chain(n, "SELECT x.a FROM {} x, {} y WHERE x.a < y.a")),
    ("chained_unions", 500, |n| {
        chain(n, "SELECT * FROM {} WHERE a > {i} UNION ALL SELECT * FROM {} WHERE b < {i}")
    }),
    ("subqueries", 50, |n| {
        let count = |i| format!("(SELECT count(*) FROM u WHERE u.a = t.a AND u.b > {i})");
        format!("SELECT {} FROM t WHERE c = 1", list(n, ", ", count))
    }),
    ("nested_subqueries", 20, |n| {
        let nest = |inner, i| {
            format!("SELECT count(*) FROM u u{i} WHERE u{i}.a = t.a AND u{i}.b > ({inner})")
        };
        format!("SELECT ({}) FROM t", (0..n).fold("SELECT 1".into(), nest))
    }),
];

/// Common table expressions, each of which is `link` over the one before.
fn chain(length: usize, link: &str) -> String {
    let links = list(length, ", ", |i| {
        let query = link.replace("{}", &format!("w{i}")).replace("{i}", &i.to_string());
        format!("w{} AS ({query})", i + 1)
    });
    format!("WITH w0 AS (SELECT id, a, b FROM t), {links} SELECT * FROM w{length}")
}

fn list(length: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..length).map(item).join(separator)
}
