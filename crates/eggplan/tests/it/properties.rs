//! What holds of every query, tried on seeded random schemas.

use eggplan::ir::{MemoryCatalog, MemoryStatistics};
use eggplan::sql::{bind, load_schema};
use eggplan::{Optimizer, Options, Plan, StopReason, ViewOutcome};
use eggplan_testkit::Checker;
use fastrand::Rng;
use itertools::Itertools;

/// An offer that promises less than two percent is left out, and a plan may have several such.
const SLACK: f64 = 1.05;

/// A tree of tables, in which `t0` is the largest and each other is the parent of an earlier one.
struct World {
    random: Rng,
    children: Vec<usize>,
    tables: Vec<String>,
    /// Indexes on the tables, and views with their indexes.
    extras: Vec<String>,
    statistics: MemoryStatistics,
    head: String,
    tail: String,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let children = (0..random.usize(2..6)).map(|at| random.usize(..at.max(1))).collect_vec();
        let mut rows = vec![10f64.powi(random.i32(6..9))];
        for &child in &children[1..] {
            rows.push((rows[child] / 10f64.powi(random.i32(1..4))).max(100.0));
        }
        let (mut tables, mut extras, mut statistics) =
            (Vec::new(), Vec::new(), MemoryStatistics::new());
        let mut tests = Vec::new();
        for (at, &count) in rows.iter().enumerate() {
            let own = [
                ("kind", 10.0),
                ("tag", (count / 100.0).max(10.0)),
                ("at", count),
                ("amount", 100.0),
            ];
            let parents = (1..rows.len())
                .filter(|&it| children[it] == at)
                .map(|it| (format!("p{it}"), rows[it]));
            let columns = own
                .map(|(name, values)| (name.to_owned(), values))
                .into_iter()
                .chain(parents)
                .collect_vec();
            let declared =
                columns.iter().map(|(name, _)| format!("{name} int NOT NULL")).join(", ");
            tables.push(format!(
                "CREATE TABLE t{at} (id int PRIMARY KEY, gone boolean NOT NULL, {declared})"
            ));
            statistics.set_rows(format!("t{at}").as_str(), count);
            for (name, values) in &columns {
                statistics.column_mut(format!("t{at}").as_str(), name.as_str()).distinct =
                    Some(*values);
                let part = ["", "", " WHERE NOT gone"][random.usize(..3)];
                extras.extend(
                    random
                        .bool()
                        .then(|| format!("CREATE INDEX t{at}_{name} ON t{at} ({name}){part}")),
                );
            }
            tests.extend(random.bool().then(|| format!("NOT t{at}.gone")));
        }
        for view in 0..random.usize(..4) {
            let key = ["kind", "tag", "p1"][random.usize(..3)];
            let part = ["", " WHERE NOT gone", " WHERE at > 2"][random.usize(..3)];
            let body = match random.bool() {
                true => format!(
                    "{key}, at, sum(amount) AS total, count(*) AS n FROM t0{part} GROUP BY 1, 2"
                ),
                false => format!("id, {key}, at, amount FROM t0{part}"),
            };
            let index =
                random.bool().then(|| format!("; CREATE INDEX v{view}_key ON v{view} ({key})"));
            extras.push(format!(
                "CREATE MATERIALIZED VIEW v{view} AS SELECT {body}{}",
                index.unwrap_or_default()
            ));
        }
        let [a, b] = [(); 2].map(|()| random.usize(..rows.len()));
        tests.push(format!("t{b}.{} = 1", ["kind", "tag"][random.usize(..2)]));
        let (head, tail) = match random.u8(..5) {
            0 => (format!("t{a}.id, t{b}.amount"), ""),
            1 => (format!("t{a}.at"), "ORDER BY 1 DESC LIMIT 2"),
            2 => (format!("max(t{a}.at)"), ""),
            3 => (format!("t{a}.kind, sum(t0.amount)"), "GROUP BY 1"),
            _ => (format!("t{a}.id, count(*)"), "GROUP BY 1 ORDER BY 1 LIMIT 2"),
        };
        let tail = format!("WHERE {} {tail}", tests.join(" AND "));
        Self { random, children, tables, extras, statistics, head, tail }
    }

    /// The query, with its tables in a random order that has no cross product.
    fn query(&mut self) -> String {
        let mut seen = vec![self.random.usize(..self.children.len())];
        let mut from = format!("t{}", seen[0]);
        while seen.len() < self.children.len() {
            let edges = (1..self.children.len()).map(|parent| (self.children[parent], parent));
            let open = edges.filter(|(a, b)| seen.contains(a) != seen.contains(b)).collect_vec();
            let (child, parent) = open[self.random.usize(..open.len())];
            let next = if seen.contains(&child) { parent } else { child };
            from += &format!(" JOIN t{next} ON t{child}.p{parent} = t{parent}.id");
            seen.push(next);
        }
        format!("SELECT {} FROM {from} {}", self.head, self.tail)
    }

    fn optimizer(&self, without: Option<usize>) -> Optimizer {
        let extras = self.extras.iter().enumerate().filter(|(at, _)| Some(*at) != without);
        let mut catalog = MemoryCatalog::new();
        load_schema(&self.tables.iter().chain(extras.map(|it| it.1)).join(";"), &mut catalog)
            .unwrap();
        Optimizer::builder(catalog).statistics(self.statistics.clone()).build().unwrap()
    }
}

fn plan(optimizer: &Optimizer, sql: &str, options: Options) -> Plan {
    let plan = optimizer.plan_with(&bind(sql, optimizer.catalog()).unwrap(), &options).unwrap();
    assert_eq!(plan.stop_reason(), StopReason::Complete, "{sql}");
    plan
}

#[track_caller]
fn assert_no_dearer(seed: u64, plan: &Plan, rival: &Plan) {
    assert!(plan.cost() <= SLACK * rival.cost(), "seed {seed}\n{plan}\n\n{rival}");
}

#[test]
fn another_index_or_view_never_gives_a_dearer_plan() {
    for seed in 0..30 {
        let mut world = World::new(seed);
        let sql = world.query();
        let with_all = plan(&world.optimizer(None), &sql, Options::new());
        for without in 0..world.extras.len() {
            assert_no_dearer(
                seed,
                &with_all,
                &plan(&world.optimizer(Some(without)), &sql, Options::new()),
            );
        }
    }
}

#[test]
fn another_rule_never_gives_a_dearer_plan() {
    for seed in 100..130 {
        let mut world = World::new(seed);
        let (sql, optimizer) = (world.query(), world.optimizer(None));
        let with_all = plan(&optimizer, &sql, Options::new());
        for rule in [
            "join-order",
            "min-max-to-limit",
            "materialized-view",
            "aggregate-below-join",
            "limit-below-union",
        ] {
            assert_no_dearer(
                seed,
                &with_all,
                &plan(&optimizer, &sql, Options::new().disable_rule(rule)),
            );
        }
    }
}

#[test]
fn the_order_of_from_does_not_matter() {
    for seed in 200..240 {
        let mut world = World::new(seed);
        let optimizer = world.optimizer(None);
        let first = plan(&optimizer, &world.query(), Options::new());
        for sql in [(); 3].map(|()| world.query()) {
            assert_no_dearer(seed, &plan(&optimizer, &sql, Options::new()), &first);
            assert_no_dearer(
                seed,
                &first,
                &plan(&optimizer, &sql, Options::new().keep_join_order(true)),
            );
        }
    }
}

#[test]
fn join_order_is_named_exactly_when_the_order_changed() {
    for seed in 300..360 {
        let mut world = World::new(seed);
        (world.head, world.tail) = ("*".into(), "WHERE t0.kind = 1".into());
        world.extras.retain(|ddl| !ddl.contains("VIEW"));
        let (sql, optimizer) = (world.query(), world.optimizer(None));
        let shape = |plan: &Plan| {
            let tree = plan.tree();
            let parts = tree
                .walk()
                .filter(|(node, _)| node.op.ends_with("Join") || node.op.ends_with("Scan"));
            parts
                .map(|(node, _)| if node.op.ends_with("Join") { "(" } else { &node.detail[..2] })
                .join(" ")
        };
        let [free, kept] =
            [false, true].map(|keep| plan(&optimizer, &sql, Options::new().keep_join_order(keep)));
        assert_eq!(
            free.rules().contains(&"join-order".into()),
            shape(&free) != shape(&kept),
            "{sql}\n{free}"
        );
    }
}

#[test]
fn a_costlier_view_was_costed() {
    for seed in 400..430 {
        let mut world = World::new(seed);
        let plan = plan(&world.optimizer(None), &world.query(), Options::new().report_views(true));
        for report in plan.view_report().iter().filter(|it| it.outcome == ViewOutcome::Costlier) {
            assert!(
                report.cost.is_some_and(|cost| plan.cost() <= SLACK * cost),
                "seed {seed}\n{plan}"
            );
        }
    }
}

#[test]
fn every_plan_in_the_memo_gives_the_same_rows() {
    for seed in 500..530 {
        let mut world = World::new(seed);
        let (sql, optimizer) = (world.query(), world.optimizer(None));
        if let Err(wrong) = Checker::new(&optimizer).plans(12).databases(6).check_sql(&sql) {
            panic!("seed {seed}: {sql}\n{wrong}");
        }
    }
}
