//! Every order gives the rows of the written one, and the chosen order is a good one.

use std::sync::Arc;

use eggplan::ir::{
    MemoryCatalog, MemoryStatistics, Op, PhysicalOp, PlanNode, Rel, Statistics, Table,
};
use eggplan::sql::{Dialect, bind, load_schema};
use eggplan::{Engine, Optimizer, Options, Plan};
use fastrand::Rng;
use itertools::Itertools;
use rusqlite::Connection;

fn catalog(ddl: &str) -> Arc<MemoryCatalog> {
    let mut catalog = MemoryCatalog::new();
    load_schema(ddl, &mut catalog).unwrap();
    Arc::new(catalog)
}

fn tables(count: usize) -> String {
    (0..count).map(|t| format!("CREATE TABLE t{t} (id INT PRIMARY KEY, a INT, b INT);")).collect()
}

/// Random joins of every kind, each table being read once.
struct Writer<'r> {
    random: &'r mut Rng,
    unused: std::ops::Range<usize>,
}

impl Writer<'_> {
    fn column(&mut self, tables: &[usize]) -> String {
        let table = tables[self.random.usize(..tables.len())];
        format!("t{table}.{}", ["id", "a", "b"][self.random.usize(..3)])
    }

    fn condition(&mut self, left: &[usize], right: &[usize]) -> String {
        let (l, r, other) = (self.column(left), self.column(right), self.column(left));
        match self.random.u8(..16) {
            0 => "1 = 1".into(),
            1 => format!("{l} <= {r}"),
            2 => format!("coalesce({l}, 1) = {r}"),
            3 => format!("{l} + {other} >= {r}"),
            4 => format!("({l} = {r} OR {other} IS NULL)"),
            5 => format!("{l} = {r} AND {other} <> 2"),
            6 => format!("{l} = {r} AND {other} = {r}"),
            7 => format!("{l} = {r} AND 6 / {other} > 1"),
            8 => format!("{l} IS NOT DISTINCT FROM {r}"),
            _ => format!("{l} = {r}"),
        }
    }

    fn tree(&mut self, size: usize) -> (String, Vec<usize>) {
        if size == 1 {
            let table = self.unused.next().unwrap();
            return (format!("t{table}"), vec![table]);
        }
        let right_size = if self.random.bool() { 1 } else { self.random.usize(1..size) };
        let ((left, mut tables), (right, more)) =
            (self.tree(size - right_size), self.tree(right_size));
        let kind =
            ["", "", "", "", "LEFT", "LEFT", "LEFT", "RIGHT", "FULL"][self.random.usize(..9)];
        let on = match kind {
            "FULL" => format!("{} = {}", self.column(&tables), self.column(&more)),
            _ => self.condition(&tables, &more),
        };
        tables.extend(more);
        let right = if right_size > 1 { format!("({right})") } else { right };
        (format!("{left} {kind} JOIN {right} ON {on}"), tables)
    }

    fn query(&mut self, size: usize) -> String {
        let (from, tables) = self.tree(size);
        let mut tests = vec!["1 = 1".to_string()];
        for _ in 0..self.random.usize(..3) {
            let inner = self.unused.next().unwrap();
            let (on, column) = (self.condition(&tables, &[inner]), self.column(&tables));
            tests.push(match self.random.u8(..6) {
                0 => format!("EXISTS (SELECT 1 FROM t{inner} WHERE {on})"),
                1 => format!("NOT EXISTS (SELECT 1 FROM t{inner} WHERE {on})"),
                2 => format!("({column} = 1 OR EXISTS (SELECT 1 FROM t{inner} WHERE {on}))"),
                3 => format!("{column} NOT IN (SELECT a FROM t{inner} WHERE b = 1)"),
                4 => format!("(SELECT a FROM t{inner} WHERE id = {column}) IS NULL"),
                _ => format!("coalesce({column}, 1) <= coalesce({}, 2)", self.column(&tables)),
            });
        }
        let outputs = tables.iter().map(|table| format!("t{table}.id")).join(", ");
        format!("SELECT {outputs} FROM {from} WHERE {}", tests.join(" AND "))
    }
}

fn rows(database: &Connection, sql: &str) -> Vec<Vec<Option<i64>>> {
    let mut statement = database.prepare(sql).unwrap_or_else(|error| panic!("{error}: {sql}"));
    let width = statement.column_count();
    let rows = statement.query_map([], |row| (0..width).map(|at| row.get(at)).collect());
    rows.unwrap().map(Result::unwrap).sorted().collect()
}

#[test]
fn every_order_gives_the_written_rows() {
    const TABLES: usize = 9;
    let (ddl, mut with_rows) = (tables(TABLES), 0);
    let catalog = catalog(&ddl);
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let (database, mut statistics) =
            (Connection::open_in_memory().unwrap(), MemoryStatistics::new());
        database.execute_batch(&ddl).unwrap();
        for table in 0..TABLES {
            statistics.set_rows(format!("t{table}").as_str(), 10f64.powi(random.i32(0..7)));
            for id in 1..=[0, 2, 3, 3, 3, 4, 4, 4, 4, 4][random.usize(..10)] {
                let [a, b] = [(); 2].map(|()| Some(random.i32(0..4)).filter(|value| *value > 0));
                database
                    .execute(&format!("INSERT INTO t{table} VALUES (?, ?, ?)"), (id, a, b))
                    .unwrap();
            }
        }
        let size = random.usize(3..=TABLES - 2);
        let sql = Writer { random: &mut random, unused: 0..TABLES }.query(size);
        let expected = rows(&database, &sql);
        with_rows += usize::from(!expected.is_empty());
        let optimizer = Optimizer::builder(catalog.clone()).statistics(statistics).build().unwrap();
        // The smaller budget leaves too little for an exhaustive search.
        let options = Options::new().work_budget(if random.bool() { 100_000 } else { 200 });
        let query = bind(&sql, &*catalog).unwrap();
        for plan in optimizer.sample_plans(&query, &options, 5, seed).unwrap() {
            let printed = plan.to_sql(Dialect::Sqlite).unwrap();
            assert_eq!(rows(&database, &printed), expected, "seed {seed}: {sql}\n{printed}");
        }
    }
    assert!(with_rows > 100, "only {with_rows} queries give any rows");
}

const SHOP: &str = "
    CREATE TABLE buyers (id INT PRIMARY KEY, name TEXT, town INT);
    CREATE TABLE towns (id INT PRIMARY KEY, name TEXT, land INT);
    CREATE TABLE lands (id INT PRIMARY KEY, name TEXT);
    CREATE TABLE items (id INT PRIMARY KEY, name TEXT);
    CREATE TABLE sales (id INT PRIMARY KEY, buyer INT, item INT, day INT);
    CREATE INDEX sales_buyer ON sales (buyer);
    CREATE INDEX sales_day ON sales (day);";

fn shop_sizes() -> MemoryStatistics {
    let mut statistics = MemoryStatistics::new();
    for (table, rows) in
        [("buyers", 1e5), ("towns", 1e3), ("lands", 50.0), ("items", 1e4), ("sales", 1e7)]
    {
        statistics.set_rows(table, rows);
    }
    statistics
}

fn plan(statistics: impl Statistics + 'static, engine: Engine, sql: &str) -> Plan {
    let optimizer = Optimizer::builder(catalog(SHOP)).statistics(statistics).engine(engine);
    optimizer.build().unwrap().plan_sql(sql).unwrap()
}

fn tables_of(rel: &Rel) -> String {
    let name = |rel: &Rel| match rel.op() {
        Op::Scan(scan) => Some(scan.table.name.to_string()),
        _ => None,
    };
    rel.walk().filter_map(name).sorted().join(" ")
}

#[track_caller]
fn assert_joins(plan: &Plan, tables: &str) {
    assert!(plan.to_query().root.walk().any(|rel| tables_of(rel) == tables), "{plan}");
}

const FIVE_TABLES: &str = "SELECT * FROM sales s, items i, buyers b, towns t, lands l
    WHERE item = i.id AND buyer = b.id AND town = t.id AND land = l.id";

#[test]
fn dimensions_are_joined_before_the_large_table() {
    let plan = plan(shop_sizes(), Engine::duckdb(), &format!("{FIVE_TABLES} AND l.name = 'Peru'"));
    assert_joins(&plan, "buyers lands towns");
    assert!(plan.rules().iter().any(|rule| rule == "join-order"));
}

#[test]
fn one_row_drives_index_lookups() {
    let plan = plan(shop_sizes(), Engine::sqlite(), &format!("{FIVE_TABLES} AND b.id = 7"));
    let scans = |node: &PlanNode| matches!(node.op, PhysicalOp::TableScan(_)) && node.rows > 1e4;
    assert!(!plan.physical().root.walk().any(scans), "{plan}");
}

#[test]
fn a_limit_is_driven_by_the_table_that_gives_its_order() {
    let sql = "SELECT * FROM lands l, towns t, buyers b, items i, sales s
        WHERE item = i.id AND buyer = b.id AND town = t.id AND land = l.id ORDER BY day LIMIT 5";
    let plan = plan(shop_sizes(), Engine::default(), sql);
    assert!(plan.cost() < 1e4, "{plan}");
}

#[test]
fn semi_joins_move_down_and_left_joins_move_up() {
    let sql = "SELECT * FROM sales LEFT JOIN items i ON item = i.id JOIN buyers b ON buyer = b.id
        WHERE town IN (SELECT id FROM towns WHERE name = 'Lima')";
    let plan = plan(shop_sizes(), Engine::duckdb(), sql);
    assert_joins(&plan, "buyers towns");
    assert_joins(&plan, "buyers sales towns");
}

#[test]
fn left_joins_associate_only_over_a_strict_condition() {
    let joins_towns_first = |on: &str| {
        let sql = format!(
            "SELECT * FROM sales LEFT JOIN towns t ON day = t.id LEFT JOIN lands l ON {on} = l.id"
        );
        let query = plan(shop_sizes(), Engine::duckdb(), &sql).to_query();
        query.root.walk().any(|rel| tables_of(rel) == "lands towns")
    };
    assert!(joins_towns_first("land"));
    assert!(!joins_towns_first("coalesce(land, 1)"));
}

#[test]
fn overridden_rows_change_the_order() {
    /// Knows that joining towns to lands multiplies the rows, until sales are joined too.
    struct Observed(MemoryStatistics);
    impl Statistics for Observed {
        fn rows(&self, table: &Table) -> Option<f64> {
            self.0.rows(table)
        }
        fn subplan_rows(&self, subplan: &Rel) -> Option<f64> {
            let tables = tables_of(subplan);
            (tables.contains("lands") && tables.contains("towns") && !tables.contains("sales"))
                .then_some(1e12)
        }
    }
    let sql = format!("{FIVE_TABLES} AND l.name = 'Peru'");
    let plan = plan(Observed(shop_sizes()), Engine::duckdb(), &sql);
    assert!(plan.physical().root.walk().all(|node| node.rows < 1e12), "{plan}");
}

#[test]
fn large_joins_have_no_cross_product() {
    type Linked = fn(usize, usize) -> bool;
    let shapes: [(usize, Linked); 3] =
        [(200, |a, b| a + 1 == b), (70, |a, _| a == 0), (30, |_, _| true)];
    for (count, linked) in shapes {
        // Neighbours are written far apart.
        let from = (0..count).map(|at| format!("t{}", (at * 13 + 1) % count)).join(", ");
        let links = (0..count).tuple_combinations().filter(|&(a, b)| linked(a, b));
        let on = links.map(|(a, b)| format!("t{a}.a = t{b}.id")).join(" AND ");
        let optimizer = Optimizer::builder(catalog(&tables(count))).build().unwrap();
        let plan = optimizer.plan_sql(&format!("SELECT count(*) FROM {from} WHERE {on}")).unwrap();
        assert!(plan.physical().root.walk().all(|node| node.rows <= 1000.0), "{plan}");
    }
}

#[derive(Debug)]
struct Teleport;

impl eggplan::ir::Operator for Teleport {
    fn name(&self) -> &str {
        "Teleport"
    }
}

#[test]
fn an_own_join_method_is_priced_in_every_order() {
    // It joins only one further table, on its right, and the engine has nothing but nested loops.
    let builder = Optimizer::builder(catalog(&tables(7))).implementation(|rel| {
        let (Op::Join(join), [_, right]) = rel.parts() else { return None };
        let mut own = eggplan::ir::Extension::new(Teleport);
        (own.arguments, own.passed) = (join.on.clone(), rel.columns().clone());
        let fits = right.inputs().is_empty()
            && join.on.iter().any(|it| it.columns().contains(right.columns().first().unwrap()));
        fits.then(|| eggplan::Implementation::new(own))
    });
    let optimizer = builder.engine(Engine::new([eggplan::Method::NestedLoopJoin])).build().unwrap();
    let on = (1..7).map(|at| format!("t{}.a = t{at}.id", at - 1)).join(" AND ");
    for order in [(0..7).collect_vec(), (0..7).rev().collect()] {
        let from = order.iter().map(|at| format!("t{at}")).join(", ");
        let plan = optimizer.plan_sql(&format!("SELECT * FROM {from} WHERE {on}")).unwrap();
        assert_eq!(
            plan.physical().root.walk().filter(|it| it.op.name() == "Teleport").count(),
            6,
            "{plan}"
        );
    }
}

#[test]
fn an_own_rule_sees_a_reordered_join_and_its_offer_is_used() {
    // Not a valid rewrite, but one that must win wherever it is seen.
    let rule = eggplan::Rule::on("no-buyers", eggplan::Trigger::Join, |rel, _| {
        (tables_of(rel) == "buyers towns").then(|| Rel::empty(rel.columns()))
    });
    let optimizer = Optimizer::builder(catalog(SHOP)).statistics(shop_sizes()).rule(rule);
    let plan = optimizer.build().unwrap().plan_sql(FIVE_TABLES).unwrap();
    assert!(plan.rules().contains(&"no-buyers".into()), "{plan}");
}

#[test]
fn a_join_that_is_too_large_for_every_order_says_so() {
    let on = (0..12).tuple_combinations().map(|(a, b)| format!("t{a}.a = t{b}.a")).join(" AND ");
    let from = (0..12).map(|at| format!("t{at}")).join(", ");
    let optimizer = Optimizer::builder(catalog(&tables(12))).build().unwrap();
    let plan = optimizer.plan_sql(&format!("SELECT t0.b FROM {from} WHERE {on}")).unwrap();
    assert_eq!(plan.stop_reason(), eggplan::StopReason::WorkBudget);
}

#[test]
fn past_the_budget_the_order_still_follows_the_indexes() {
    for seed in 0..8 {
        // Each table refers to every smaller one, and half of the references have an index.
        let (mut random, mut statistics) = (Rng::with_seed(seed), MemoryStatistics::new());
        let (mut ddl, mut on) = (String::new(), Vec::new());
        for table in 0..9 {
            let keys = (0..table).map(|parent| format!(", k{parent} INT NOT NULL")).join("");
            ddl += &format!("CREATE TABLE t{table} (id INT PRIMARY KEY{keys});");
            statistics.set_rows(format!("t{table}").as_str(), 10.0 * 4f64.powi(table));
            for parent in 0..table {
                on.push(format!("t{table}.k{parent} = t{parent}.id"));
                if random.bool() {
                    ddl += &format!("CREATE INDEX ON t{table} (k{parent});");
                }
            }
        }
        let optimizer = Optimizer::builder(catalog(&ddl)).statistics(statistics).build().unwrap();
        let from = (0..9).rev().map(|at| format!("t{at}")).join(", ");
        let sql = format!("SELECT 1 FROM {from} WHERE {}", on.join(" AND "));
        let query = bind(&sql, optimizer.catalog()).unwrap();
        let best = optimizer.plan_with(&query, &Options::new().work_budget(1_000_000)).unwrap();
        let plan = optimizer.plan(&query).unwrap();
        assert_ne!(plan.stop_reason(), best.stop_reason());
        assert!(plan.cost() < 1.5 * best.cost(), "seed {seed}: {plan}\n{best}");
    }
}

#[test]
fn no_budget_buys_more_orders_than_memory_holds() {
    let from = (0..30).map(|at| format!("t{at}")).join(", ");
    let on = (1..30).map(|at| format!("t{at}.a = t0.a")).join(" AND ");
    let optimizer = Optimizer::builder(catalog(&tables(30))).build().unwrap();
    let query = bind(&format!("SELECT t0.b FROM {from} WHERE {on}"), optimizer.catalog()).unwrap();
    let plan = optimizer.plan_with(&query, &Options::new().work_budget(u64::MAX)).unwrap();
    assert_eq!(plan.stop_reason(), eggplan::StopReason::WorkBudget);
}
