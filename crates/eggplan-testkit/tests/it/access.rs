//! The paths through indexes and the rules that lead to them: where each is taken, where it must
//! not be, and that every plan gives the rows of the query as written.

use eggplan::ir::{DataType, MemoryStatistics, Value};
use eggplan::sql::{Dialect, bind};
use eggplan::{Engine, Method, Optimizer, Options, statistics_file};
use eggplan_testkit::{Checker, Database, Executor, Report};

use crate::fixtures::catalog;

const SCHEMA: &str = "
    CREATE TABLE client (id int PRIMARY KEY, title text, tier int);
    CREATE INDEX client_lower ON client (lower(title));
    CREATE TABLE parcel (
        id int PRIMARY KEY, sender int NOT NULL, receiver int, a int, b int NOT NULL, code text
    );
    CREATE INDEX by_sender ON parcel (sender, b);
    CREATE INDEX by_receiver ON parcel (receiver DESC, id);
    CREATE INDEX by_a ON parcel (a, b, id);
    CREATE INDEX by_b ON parcel (b);
    CREATE INDEX by_code ON parcel (code) WHERE b > 0;
    CREATE INDEX by_hash ON parcel USING hash (code);
    CREATE TABLE event (at timestamp, day date, logged timestamp);
    CREATE INDEX by_at ON event (at);
    CREATE INDEX by_day ON event (day DESC);
    CREATE INDEX by_logged ON event USING brin (logged);
    CREATE VIEW outbox AS SELECT id AS parcel, sender AS source, receiver AS target FROM parcel;
";

const STATISTICS: &str = r#"{"tables": {
    "client": {"rows": 100000, "columns": {"tier": {"distinct": 10000}}},
    "parcel": {"rows": 10000000, "columns": {
        "sender": {"distinct": 100000}, "receiver": {"distinct": 100000},
        "a": {"distinct": 1000}, "b": {"distinct": 1000}, "code": {"distinct": 10000000}}},
    "event": {"rows": 10000000, "columns": {
        "at": {"min": "1900-01-01 00:00:00", "max": "2100-01-01 00:00:00"},
        "logged": {"min": "1900-01-01 00:00:00", "max": "2100-01-01 00:00:00"},
        "day": {"min": "1900-01-01", "max": "2100-01-01"}}}
}}"#;

fn optimizer(engine: Engine) -> Optimizer {
    let (catalog, mut statistics) = (catalog(SCHEMA), MemoryStatistics::new());
    assert!(statistics_file::load(STATISTICS, &catalog, &mut statistics).unwrap().is_empty());
    Optimizer::builder(catalog).statistics(statistics).engine(engine).build().unwrap()
}

fn postgres() -> Optimizer {
    optimizer(Engine::of(Dialect::Postgres))
}

#[track_caller]
fn check(checker: Checker<'_>, sql: &str) -> Report {
    let executor = Executor::new().with_parameters([1.into(), 2.into()]);
    let checked = checker.executor(executor).plans(10).check_sql(sql);
    checked.unwrap_or_else(|error| panic!("{sql}\n{error}"))
}

/// Checks the query, whose cheapest plan must say `expected`.
#[track_caller]
fn assert_plan(optimizer: &Optimizer, sql: &str, expected: &str) {
    check(Checker::new(optimizer), sql);
    let plan = optimizer.plan_sql(sql).unwrap().to_string();
    assert!(plan.contains(expected), "{sql}\n{plan}");
}

#[track_caller]
fn assert_rule(optimizer: &Optimizer, rule: &str, fires: &[String], refuses: &[String]) {
    for sql in fires.iter().chain(refuses) {
        let report = check(Checker::new(optimizer).max_rows(12), sql);
        assert_eq!(report.rules.contains(rule), fires.contains(sql), "{sql}");
    }
}

#[test]
fn an_or_is_a_union_of_searches() {
    let optimizer = postgres();
    for rest in [
        "parcel WHERE sender = 1 OR receiver = 1",
        "parcel WHERE sender = $1 OR receiver IS NULL OR code IN ('a', 'b')",
        "parcel WHERE (sender = 1 AND a > 1) OR (code LIKE 'abc%' AND b = 2)",
        "parcel WHERE id = 1 OR (b <> 1 AND (sender = 2 OR receiver = 2))",
        "parcel WHERE 2 IN (sender, receiver)",
        "client c JOIN parcel ON sender = c.id OR receiver = c.id WHERE tier = 1",
        "client c LEFT JOIN outbox ON c.id IN (source, target) WHERE tier = 1",
        "client c WHERE tier = 1 AND EXISTS (SELECT FROM parcel WHERE sender = c.id OR receiver = c.id)",
        "client c WHERE tier = 1 AND NOT EXISTS (SELECT FROM outbox WHERE source = c.id OR target = tier)",
    ] {
        assert_plan(&optimizer, &format!("SELECT * FROM {rest}"), "IndexUnion");
    }
    assert_plan(&optimizer, "SELECT * FROM parcel WHERE sender = 1 OR a + b = 2", "TableScan");
}

#[test]
fn two_searches_are_intersected() {
    let optimizer = postgres();
    assert_plan(
        &optimizer,
        "SELECT * FROM parcel WHERE sender = 1 AND receiver = 2",
        "IndexIntersection",
    );
    assert_plan(
        &optimizer,
        "SELECT * FROM parcel WHERE (sender = 1 AND receiver = 2) OR id = 1",
        ") and (",
    );
}

#[test]
fn an_engine_gets_neither_unless_it_asks() {
    let sql = "SELECT * FROM parcel WHERE (sender = 1 AND receiver = 2) OR id = 1";
    assert_plan(&optimizer(Engine::default()), sql, "TableScan");
    let unions = optimizer(Engine::default().with(Method::IndexUnion)).plan_sql(sql).unwrap();
    assert_eq!(unions.indexes().len(), 2, "{unions}");
}

#[test]
fn a_page_starts_at_its_key() {
    let optimizer = optimizer(Engine::default());
    for (condition, order, further) in [
        ("(a, b) > (1, 2)", "a, b", 1),
        ("(a, b, id) >= ($1, $2, 1)", "a, b, id", 2),
        ("(a, b, id) < (2, 1, 1)", "a DESC, b DESC, id DESC", 2),
        ("a > 1 OR (a = 1 AND b > 1) OR (a = 1 AND b = 1 AND id > 2)", "a, b, id", 2),
        ("a >= 1 AND (a > 1 OR b > 1)", "a, b", 1),
        ("a = 1 AND (b, id) > (1, 2)", "b, id", 1),
        ("(a, b) > (1, 1) AND (a, b) <= (2, 1)", "a, b", 1),
        ("receiver < 2 OR (receiver = 2 AND id > 1)", "receiver DESC, id", 0),
    ] {
        let sql = format!("SELECT * FROM parcel WHERE {condition} ORDER BY {order} LIMIT 3");
        check(Checker::new(&optimizer).max_rows(20), &sql);
        let plan = optimizer.plan_sql(&sql).unwrap();
        let read = plan.physical().root.walk().find_map(|node| node.op.index_scans().next());
        let bound = read.and_then(|it| it.seek.lower.as_ref().or(it.seek.upper.as_ref()));
        assert_eq!(bound.map(|it| it.further.len()), Some(further), "{sql}\n{plan}");
        // Without the next key, half of the 100 entries that tie are passed over.
        assert_eq!(plan.cost() > 400.0, further == 0, "{sql}\n{plan}");
    }
}

#[test]
fn the_start_of_a_pattern_is_a_range() {
    let optimizer = postgres();
    for pattern in ["abc%", "abc_", "abc%a", r"a\%b%", r"ab\\%", "ab\u{d7ff}%", "ab\u{10ffff}%"] {
        let sql = format!("SELECT * FROM parcel WHERE b > 0 AND code LIKE '{pattern}'");
        assert_plan(&optimizer, &sql, "narrowed by parcel.code LIKE");
    }
    for test in ["LIKE '%abc'", "ILIKE 'abc%'", "NOT LIKE 'abc%'"] {
        let plan = optimizer.plan_sql(&format!("SELECT * FROM parcel WHERE b > 0 AND code {test}"));
        assert!(!plan.unwrap().to_string().contains("narrowed by"), "{test}");
    }
}

#[test]
fn a_test_of_a_period_is_a_range() {
    let (optimizer, mut data) = (postgres(), Database::new());
    let days = ["2023-12-31", "2024-01-01", "2024-02-29", "2024-03-01", "2024-03-04", "2025-01-01"];
    for (day, time) in days.iter().flat_map(|day| ["00:00", "23:59:59.999999"].map(|it| (day, it)))
    {
        let at = Value::parse(&format!("{day} {time}"), &DataType::Timestamp).unwrap();
        data.insert("event", [[at.clone(), Value::parse(day, &DataType::Date).unwrap(), at]]);
    }
    for (period, values, index) in [
        ("at::date", ["'2024-02-29'", "'2023-12-31'"], "by_at"),
        ("date_trunc('month', at)", ["'2024-03-01'", "'2024-02-29 10:00'"], "by_at"),
        ("date_trunc('week', day)", ["'2024-03-04'", "'2024-03-01'"], "by_day"),
        ("extract(year FROM day)", ["2024", "2023"], "by_day"),
        ("date_part('year', logged)", ["2024", "2025"], "by_logged"),
    ] {
        let equal = format!("SELECT * FROM event WHERE {period} = {}", values[0]);
        assert_eq!(optimizer.plan_sql(&equal).unwrap().indexes(), [index], "{equal}");
        let tests =
            ["=", "<", "<=", ">", ">=", "<>"].map(|op| values.map(|it| format!("{op} {it}")));
        for test in tests.concat().into_iter().chain([format!("IN ({})", values.join(", "))]) {
            let sql = format!("SELECT * FROM event WHERE {period} {test}");
            check(Checker::new(&optimizer).databases(1).data(data.clone()), &sql);
        }
    }
}

fn ranked(calls: &str, window: &str, bound: &str) -> String {
    format!("SELECT * FROM (SELECT *, {calls} FROM parcel WINDOW w AS ({window})) p WHERE {bound}")
}

#[test]
fn rank_to_limit() {
    let fires = [
        ranked("row_number() OVER w AS n", "ORDER BY a, b, id", "n <= 3"),
        ranked(
            "row_number() OVER w AS n, lag(a) OVER w",
            "ORDER BY id DESC",
            "n IN (2, 3) AND a > 0",
        ),
        ranked(
            "row_number() OVER w AS n, sum(a) OVER (w ROWS 1 PRECEDING)",
            "ORDER BY id",
            "n < $2",
        ),
        ranked("row_number() OVER w AS n", "PARTITION BY a ORDER BY id", "n = 2 AND a = 1"),
        ranked("rank() OVER w AS n", "ORDER BY b", "n <= 2"),
        ranked("dense_rank() OVER w AS n, rank() OVER w", "ORDER BY sender DESC, b DESC", "n < 3"),
    ];
    let refuses = [
        ranked("row_number() OVER w AS n", "ORDER BY id", "n > 3"),
        ranked("row_number() OVER w AS n", "ORDER BY id", "n <= b"),
        ranked("row_number() OVER w AS n", "PARTITION BY a ORDER BY id", "n <= 3"),
        ranked("row_number() OVER w AS n, lead(a) OVER w", "ORDER BY id", "n <= 3"),
        ranked("rank() OVER w AS n, count(*) OVER w", "ORDER BY b", "n <= 3"),
        ranked("rank() OVER w AS n", "ORDER BY a", "n <= 2"),
    ];
    assert_rule(&postgres(), "rank-to-limit", &fires, &refuses);
}

#[test]
fn first_rows_by_lookup() {
    let numbered = |window| ranked("row_number() OVER w AS n", window, "n <= 2");
    let joined = |kind| {
        let first = numbered("PARTITION BY a, receiver ORDER BY id");
        format!("SELECT * FROM client c {kind} JOIN ({first}) f ON a = c.id AND receiver = tier")
    };
    let fires = [
        numbered("PARTITION BY a ORDER BY b, id"),
        numbered("PARTITION BY sender, b ORDER BY id DESC"),
        ranked("rank() OVER w AS n", "PARTITION BY a ORDER BY b", "n = 1"),
        "SELECT DISTINCT ON (receiver) * FROM parcel ORDER BY receiver, id".into(),
        joined("INNER"),
        joined("LEFT"),
    ];
    let refuses = [
        numbered("PARTITION BY a, receiver ORDER BY id"),
        numbered("PARTITION BY a + 1 ORDER BY id"),
        joined("RIGHT"),
        joined("FULL"),
    ];
    for engine in [Engine::of(Dialect::Postgres), Engine::sqlite()] {
        assert_rule(&optimizer(engine), "first-rows-by-lookup", &fires, &refuses);
    }
    assert_plan(&postgres(), &fires[0], "first-rows-by-lookup");
}

#[test]
fn sort_key_below_join() {
    let sorted = |from: &str, key: &str| format!("SELECT title FROM {from} ORDER BY {key} LIMIT 2");
    let fires = [
        sorted("parcel JOIN client c ON c.id = sender", "lower(title)"),
        sorted(
            "client c WHERE EXISTS (SELECT FROM parcel WHERE sender = c.id)",
            "lower(title) DESC",
        ),
    ];
    let refuses = [
        sorted("parcel LEFT JOIN client c ON c.id = sender", "coalesce(lower(title), 'a')"),
        sorted("parcel JOIN client c ON c.id = sender", "lower(title) || code"),
    ];
    assert_rule(&postgres(), "sort-key-below-join", &fires, &refuses);
    assert_plan(&postgres(), &fires[0], "using client_lower");
}

#[test]
fn a_subquery_of_one_row_comes_before_the_search_for_its_value() {
    let select = |test: &str| format!("SELECT id FROM parcel WHERE {test}");
    let tier = |id: u8| format!("(SELECT tier FROM client WHERE id = {id})");
    let fires = [
        select(&format!("sender = 1 OR receiver = {}", tier(1))),
        select(&format!("sender = {} OR receiver = {}", tier(1), tier(2))),
        select(&format!("sender = coalesce({}, 2)", tier(1))),
        select(&format!("sender IN (1, {})", tier(2))),
    ];
    let refuses = [
        select("sender = 1 OR receiver = (SELECT tier FROM client WHERE id = parcel.b)"),
        "SELECT 1 FROM parcel LEFT JOIN client ON tier = 1 WHERE sender = 1 OR a = client.id"
            .into(),
    ];
    assert_rule(&postgres(), "subquery-first", &fires, &refuses);
    assert_plan(&postgres(), &fires[1], "IndexUnion");
    assert_plan(&postgres(), &fires[2], "using by_sender");
}

#[test]
fn an_or_across_tables_is_a_union_of_joins() {
    let joined = |kind: &str, test: &str| {
        format!(
            "SELECT c.tier, p.a FROM client c {kind} JOIN parcel p ON p.sender = c.id WHERE {test}"
        )
    };
    let listed = "IN (SELECT tier FROM client WHERE id IN (1, 2))";
    let fires = [
        joined("", "c.id = 1 OR p.receiver = 2"),
        joined("", "p.a = 1 OR c.id = $2 OR (p.receiver = 1 AND c.tier > 0)"),
        joined("LEFT", "p.receiver = 1 OR c.id = 2"),
        joined("FULL", "p.receiver = 1 OR c.id = 2"),
        format!("SELECT b FROM parcel WHERE receiver = 1 OR sender {listed}"),
        format!("SELECT b FROM parcel WHERE receiver {listed} OR a {listed}"),
        "SELECT count(*) FROM parcel p
         WHERE a = 1 OR EXISTS (SELECT FROM client WHERE id = p.receiver AND tier = 1)"
            .into(),
    ];
    let refuses = [
        joined("", "c.tier = 1 OR p.receiver = 2"),
        joined("", "p.a = 1 OR p.receiver = 2"),
        format!("SELECT b FROM parcel WHERE receiver = 1 OR sender NOT {listed}"),
    ];
    assert_rule(&postgres(), "or-to-union", &fires, &refuses);
    assert_plan(&postgres(), &fires[0], "using by_receiver");
    assert_plan(&postgres(), &fires[4], "using by_sender");
}

#[test]
fn random_conditions_keep_their_rows_and_no_index_makes_them_dearer() {
    fn condition(random: &mut fastrand::Rng, depth: u8) -> String {
        let mut column = || ["id", "sender", "receiver", "a", "b"][random.usize(..5)];
        let (x, y) = (column(), column());
        let mut value = || ["0", "1", "1", "2", "$1", "c.id", "c.tier"][random.usize(..7)];
        let (v, w) = (value(), value());
        let op = ["=", "=", "=", "<", "<=", ">", ">="][random.usize(..7)];
        match random.u8(..if depth == 0 { 6 } else { 14 }) {
            0 => format!("(p.{x}, p.{y}) {op} ({v}, {w})"),
            1 => format!("{v} IN (p.{x}, p.{y})"),
            2 => [format!("p.{x} IS NULL"), "code LIKE 'a%'".into(), "code = 'a'".into()]
                [random.usize(..3)]
            .clone(),
            3..6 => format!("p.{x} {op} {v}"),
            choice => {
                let parts =
                    Vec::from_iter((0..random.u8(2..4)).map(|_| condition(random, depth - 1)));
                format!("({})", parts.join(if choice < 9 { " AND " } else { " OR " }))
            }
        }
    }
    let (optimizer, mut unions) = (postgres(), 0);
    for seed in 0..120 {
        let mut random = fastrand::Rng::with_seed(seed);
        let test = condition(&mut random, 2);
        let sql = match seed % 3 {
            0 => format!(
                "SELECT * FROM parcel p WHERE {}",
                test.replace("c.id", "1").replace("c.tier", "$2")
            ),
            1 => format!("SELECT * FROM client c LEFT JOIN parcel p ON {test} WHERE tier = 1"),
            _ => format!("SELECT * FROM client c WHERE EXISTS (SELECT FROM parcel p WHERE {test})"),
        };
        let report = check(Checker::new(&optimizer).databases(6).seed(seed), &sql);
        unions += usize::from(report.operators.contains("IndexUnion"));
        let (query, plan) =
            (bind(&sql, optimizer.catalog()).unwrap(), optimizer.plan_sql(&sql).unwrap());
        for index in plan.indexes() {
            let rival =
                optimizer.plan_with(&query, &Options::new().forbid_index(index.clone())).unwrap();
            assert!(plan.cost() <= 1.05 * rival.cost(), "{sql}\n{plan}\n{rival}");
        }
    }
    assert!(unions > 30, "{unions}");
}
