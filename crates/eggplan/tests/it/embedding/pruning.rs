//! Partitions that are skipped when a plan is run.

use eggplan::ir::{PhysicalOp, Value};
use eggplan::{Method, Options};
use eggplan_testkit::{Checker, Database, Executor};

use super::{plan_with, shop_with};

const RANGES: &str = "
    CREATE TABLE events (day int, kind int) PARTITION BY RANGE (day);
    CREATE TABLE late PARTITION OF events FOR VALUES FROM (5) TO (MAXVALUE);
    CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (2);
    CREATE TABLE middle PARTITION OF events FOR VALUES FROM (2) TO (4);
    CREATE TABLE other PARTITION OF events DEFAULT;";
const LISTS: &str = "
    CREATE TABLE events (day int, kind int) PARTITION BY LIST (day);
    CREATE TABLE odd PARTITION OF events FOR VALUES IN (1, 3);
    CREATE TABLE even PARTITION OF events FOR VALUES IN (2, 4, NULL);
    CREATE TABLE other PARTITION OF events DEFAULT;";

#[test]
fn one_plan_reads_the_partitions_that_the_values_need() {
    let number = |it: i32| Value::from(it);
    for (ddl, condition, values, expected) in [
        (RANGES, "day = $1", vec![number(2)], "middle"),
        (RANGES, "day = $1 + 1", vec![number(3)], "other"),
        (RANGES, "day = $1", vec![Value::Null], ""),
        (RANGES, "day >= $1 AND day < $2", vec![number(1), number(4)], "early middle"),
        (RANGES, "day BETWEEN $1 AND $2", vec![number(3), number(4)], "middle other"),
        (RANGES, "day > $1", vec![number(5)], "late"),
        (RANGES, "day = ANY ($1)", vec!["{0, 9, NULL}".into()], "late early"),
        (RANGES, "day = $1 OR kind = 1", vec![number(2)], "late early middle other"),
        (LISTS, "day IN ($1, $2)", vec![number(1), number(3)], "odd"),
        (LISTS, "day = $1 OR day IS NULL", vec![number(9)], "even other"),
    ] {
        let optimizer = shop_with(ddl, |_| {}).build().unwrap();
        let plan = optimizer.plan_sql(&format!("SELECT * FROM events WHERE {condition}")).unwrap();
        let PhysicalOp::TableScan(read) = &plan.physical().root.walk().last().unwrap().op else {
            panic!("{plan}")
        };
        let parameter = |leaf: &eggplan::ir::Expr| match leaf.kind() {
            eggplan::ir::ExprKind::Parameter(number) => values.get(*number as usize - 1).cloned(),
            _ => None,
        };
        let planned = read.partitions.as_ref().unwrap();
        let kept = read.pruning.partitions(&read.scan, planned, &|it| it.evaluate(&parameter).ok());
        let all = &read.scan.table.partitioning.as_ref().unwrap().partitions;
        let names = Vec::from_iter(kept.iter().map(|&at| all[at].name.as_str()));
        assert_eq!(names.join(" "), expected, "{condition}");
    }
}

#[test]
fn no_values_lose_a_row() {
    let days = || (-1..7).map(Value::from).chain([Value::Null]);
    let mut data = Database::new();
    data.insert("events", days().map(|day| vec![day, 1.into()]));
    let operators = ["=", "<", "<=", ">", ">="];
    let pairs = operators.iter().flat_map(|a| operators.map(|b| (a, b)));
    let conditions = pairs.flat_map(|(a, b)| {
        [format!("day {a} $1 AND $2 {b} day"), format!("day {a} $1 OR (day {b} $2 AND day < 6)")]
    });
    for ddl in [RANGES, LISTS] {
        let optimizer = shop_with(ddl, |_| {}).build().unwrap();
        for condition in conditions.clone() {
            let sql = format!("SELECT day FROM events WHERE {condition} ORDER BY day");
            let prepared = optimizer.prepare_sql(&sql).unwrap();
            assert!(prepared.plan().to_string().contains("pruned by"), "{sql}");
            for values in days().flat_map(|a| days().map(move |b| [a.clone(), b])) {
                let executor = Executor::new().with_parameters(values.clone());
                let rows = executor.run(prepared.plan().physical(), &data).unwrap();
                assert_eq!(
                    rows,
                    executor.run_query(prepared.query(), &data).unwrap(),
                    "{sql} {values:?}"
                );
            }
        }
    }
}

#[test]
fn the_executor_skips_partitions_and_the_cost_says_so() {
    let optimizer = shop_with(RANGES, |_| {}).build().unwrap();
    let cost = |sql| optimizer.plan_sql(sql).unwrap().cost();
    assert!(
        3.0 * cost("SELECT * FROM events WHERE day = $1")
            < cost("SELECT * FROM events WHERE kind = $1")
    );

    // Without its filter, the scan gives the whole partition and no other.
    let mut plan =
        optimizer.plan_sql("SELECT day FROM events WHERE day = $1").unwrap().physical().clone();
    plan.root = plan.root.walk().last().unwrap().clone();
    let mut data = Database::new();
    data.insert("events", (0..7).map(|day| vec![day.into(), Value::Null]));
    let mut rows = Executor::new().with_parameters([2.into()]).run(&plan, &data).unwrap();
    rows.sort();
    assert_eq!(rows, [[2.into()], [3.into()]]);
}

#[test]
fn each_lookup_searches_only_its_own_partition() {
    let ddl = format!("{RANGES} CREATE INDEX events_kind ON events (kind);");
    let optimizer = shop_with(&ddl, |_| {}).build().unwrap();
    let options = Options::new().force_join(["c", "e"], Method::IndexLookupJoin);
    for join in ["JOIN", "LEFT JOIN"] {
        let sql = format!(
            "SELECT name, day FROM customers c {join} events e ON kind = id AND day = region WHERE name = 'a'"
        );
        let plan = plan_with(&optimizer, &sql, options.clone().force_index("events_kind")).unwrap();
        assert!(plan.to_string().contains("pruned by e.day = c.region"), "{plan}");
        Checker::new(&optimizer).options(options.clone()).check_sql(&sql).unwrap();
    }
}
