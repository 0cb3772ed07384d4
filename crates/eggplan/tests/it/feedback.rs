//! Fingerprints, and the counts that are kept by them.

use eggplan::ir::{MemoryCatalog, MemoryStatistics};
use eggplan::{Optimizer, Plan};
use itertools::Itertools;

fn plan(sql: &str, statistics: &MemoryStatistics) -> Plan {
    let ddl =
        "CREATE TABLE a (id int PRIMARY KEY, x int, y int); CREATE TABLE b (id int, x int, y int);
        CREATE TABLE c (id int, x int); CREATE INDEX b_id ON b (id)";
    let mut catalog = MemoryCatalog::new();
    eggplan::sql::load_schema(ddl, &mut catalog).unwrap();
    Optimizer::builder(catalog)
        .statistics(statistics.clone())
        .build()
        .unwrap()
        .plan_sql(sql)
        .unwrap()
}

/// The queries of one list have the same rows.
const QUERIES: &[&[&str]] = &[
    &[
        "SELECT x FROM a WHERE x = 1 AND y < 2",
        "SELECT id + 1 FROM a t WHERE 2 > t.y AND 1 = x ORDER BY id",
    ],
    &["SELECT x FROM a WHERE x = 2 AND y < 2"],
    &["SELECT x FROM a WHERE y = 1 AND x < 2"],
    &[
        "SELECT a.y FROM a, b, c WHERE a.id = b.id AND b.id = c.id AND a.x = 1",
        "SELECT b.y FROM c JOIN a ON a.id = c.id JOIN b ON b.id = a.id WHERE a.x = 1",
    ],
    &["SELECT a.y FROM a, b, c WHERE a.id = b.id AND b.x = c.id AND a.x = 1"],
    &[
        "SELECT 1 FROM b p, b q WHERE p.x = q.y AND p.id = 1",
        "SELECT 1 FROM b p, b q WHERE q.x = p.y AND q.id = 1",
    ],
    &["SELECT 1 FROM b p, b q WHERE p.x = q.y AND q.id = 1"],
    &[
        "SELECT * FROM a LEFT JOIN b ON a.x = b.x JOIN c ON c.id = a.id",
        "SELECT * FROM c JOIN a ON c.id = a.id LEFT JOIN b ON b.x = a.x",
    ],
    &["SELECT * FROM b WHERE id IN (SELECT id FROM a WHERE x = 1)"],
    &["SELECT * FROM b WHERE NOT EXISTS (SELECT 1 FROM a WHERE a.id = b.id AND x = 1)"],
    &["SELECT x, count(*) FROM b GROUP BY x", "SELECT sum(y) FROM b GROUP BY x"],
    &["SELECT y, count(*) FROM b GROUP BY y"],
    &[
        "SELECT 1 FROM b, c WHERE b.x * c.x + c.id = 7",
        "SELECT 1 FROM c, b WHERE b.x * c.x + c.id = 7",
    ],
    &["SELECT x FROM b GROUP BY x HAVING count(*) > 3"],
    &["SELECT x FROM b GROUP BY x HAVING sum(y) > 3"],
    &[
        "WITH w AS MATERIALIZED (SELECT x FROM b WHERE y = 1) SELECT * FROM w p, w q WHERE p.x = q.x",
    ],
    &[
        "WITH w AS MATERIALIZED (SELECT x FROM b WHERE y = 2) SELECT * FROM w p, w q WHERE p.x = q.x",
    ],
];

#[test]
fn the_same_rows_and_no_others_have_the_same_fingerprint() {
    let of = |sql: &&str| plan(sql, &MemoryStatistics::new()).fingerprints()[0];
    let each = QUERIES.iter().map(|same| same.iter().map(of).all_equal_value().expect(same[0]));
    assert!({ each }.all_unique());
    // Files hold fingerprints, so they must never change.
    assert_eq!(of(&QUERIES[3][0]).to_string(), "94820425abf1f6d6");
}

#[test]
fn a_kept_count_takes_the_place_of_the_estimate() {
    for same in QUERIES {
        let mut statistics = MemoryStatistics::new();
        let fingerprint = plan(same[0], &statistics).fingerprints()[0];
        statistics.observed.insert(fingerprint, 777.0);
        for sql in *same {
            assert_eq!(plan(sql, &statistics).physical().root.rows, 777.0, "{sql}");
        }
    }
}

#[test]
fn a_kept_count_serves_a_larger_query() {
    let mut statistics = MemoryStatistics::new();
    let part =
        plan("SELECT 1 FROM b JOIN c USING (x) WHERE b.y = 1", &statistics).fingerprints()[0];
    statistics.observed.insert(part, 2.0);
    for from in ["a, b, c", "b, c, a", "c, a, b"] {
        let plan = plan(
            &format!("SELECT * FROM {from} WHERE a.x = c.id AND c.x = b.x AND b.y = 1"),
            &statistics,
        );
        let tree = plan.tree();
        let found = tree.walk().find(|(node, _)| node.fingerprint == Some(part));
        assert_eq!(found.map(|(node, _)| node.rows), Some(2.0), "{plan}");
    }
}

#[test]
fn a_kept_count_carries_up_whatever_the_order_of_from() {
    for rest in ["", "AND EXISTS (SELECT 1 FROM a z WHERE z.y = c.id)"] {
        let (mut statistics, tests) = (MemoryStatistics::new(), "c.x = b.x AND b.y < c.id");
        let part = plan(&format!("SELECT 1 FROM b, c WHERE {tests} {rest}"), &statistics);
        let rows = |from: &str, statistics: &MemoryStatistics| {
            let sql = format!("SELECT * FROM {from} WHERE a.x = c.id AND {tests} {rest}");
            plan(&sql, statistics).physical().root.rows
        };
        let before = rows("a, b, c", &statistics);
        statistics.observed.insert(part.fingerprints()[0], 50.0 * part.physical().root.rows);
        for from in ["a", "b", "c"].into_iter().permutations(3).map(|it| it.join(", ")) {
            let factor = rows(&from, &statistics) / before;
            assert!((factor - 50.0).abs() < 0.1, "{from} {rest}: {factor}");
        }
    }
}
