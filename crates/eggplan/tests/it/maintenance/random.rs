//! Random views and random writes, on the reference executor.
//!
//! `EGGPLAN_SEEDS=5000` tries more, and `EGGPLAN_FIRST_SEED` starts elsewhere.

use std::collections::BTreeMap;

use eggplan::ir::{
    Catalog, MaterializedView, MemoryCatalog, Query, TableChanges, TableName, Value,
};
use eggplan::maintenance::{Maintenance, auxiliary_view, check};
use eggplan::{Engine, Optimizer, Options, Plan};
use eggplan_testkit::{Database, Executor};
use fastrand::Rng;
use itertools::Itertools;

use super::{Rows, add_index, catalog, log_name, log_of, view, weighted};

/// No row that outlasts a round of writes has `d = 0`, or breaks a constraint.
const SCHEMA: &str = "
    CREATE TABLE r (id int PRIMARY KEY, k int, x int, d int NOT NULL CHECK (d > 0), f float8, n numeric);
    CREATE TABLE s (id int PRIMARY KEY, k int, x int, d int NOT NULL CHECK (d > 0), f float8, n numeric);
    CREATE TABLE t (id int, k int, x int, d int NOT NULL CHECK (d > 0), f float8, n numeric);
    CREATE INDEX r_k ON r (k, x);
    CREATE INDEX t_k ON t (k)";
const TABLES: [&str; 3] = ["r", "s", "t"];

struct Dice(Rng);

impl Dice {
    fn pick<'a>(&mut self, all: &[&'a str]) -> &'a str {
        all[self.0.usize(..all.len())]
    }

    /// A query with the columns `k`, `x` and `d`, which are integers.
    fn relation(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.pick(&TABLES).into();
        }
        let a = self.relation(depth - 1);
        let depth = self.0.u32(..depth);
        let b = self.relation(depth);
        let on = self.pick(&[
            "a.k = b.k",
            "a.k = b.k",
            "a.x = b.k AND b.x > 0",
            "a.k = b.k AND a.x < b.x",
            "a.x < b.k",
            "a.k IS NOT DISTINCT FROM b.x",
            "a.k = b.k AND a.x > 1",
        ]);
        let select = match self.0.u32(..13) {
            0 => format!(
                "k, x, d FROM {a} a WHERE {}",
                self.pick(&["x > 0", "k IS NULL OR x < 2", "6 / d > 2"])
            ),
            1 => format!(
                "k, {} AS x, d FROM {a} a",
                self.pick(&["x + k", "6 / d", "coalesce(x, 0)"])
            ),
            2 | 3 => format!("a.k, b.x, a.d FROM {a} a JOIN {b} b ON {on}"),
            4 | 5 => format!("a.k, b.x, a.d FROM {a} a LEFT JOIN {b} b ON {on}"),
            6 => format!("b.k, a.x, b.d FROM {a} a FULL JOIN {b} b ON {on}"),
            7 => format!(
                "k, x, d FROM {a} a WHERE {} (SELECT FROM {b} b WHERE {on})",
                self.pick(&["EXISTS", "NOT EXISTS"])
            ),
            8 => format!(
                "k, x, d FROM {a} a {} SELECT x, k, d FROM {b} b",
                self.pick(&["UNION ALL", "UNION ALL", "UNION"])
            ),
            9 => format!("DISTINCT k, x, 1 AS d FROM {a} a"),
            10 => {
                let call = self.pick(&["sum(x)", "count(*)", "min(x)", "count(DISTINCT x)"]);
                format!("k, {call}::int AS x, max(d) AS d FROM {a} a GROUP BY k")
            }
            11 => format!("max(k) AS k, min(x) AS x, max(d) AS d FROM {a} a"),
            _ => {
                format!("a.k, b.x, b.d FROM {a} a JOIN {b} b ON a.k = b.k AND 6 / (a.d * b.d) > 0")
            }
        };
        format!("(SELECT {select})")
    }

    fn view(&mut self, from: &str) -> String {
        let is_table = TABLES.contains(&from);
        let plain = ["k, x, d", "k", "k, 6 / d AS x", "DISTINCT k, x", "DISTINCT k"];
        let spelled = ["k, f", "k, n", "n", "f, f AS g"];
        if self.0.u32(..3) == 0 {
            let list =
                if is_table && self.0.bool() { self.pick(&spelled) } else { self.pick(&plain) };
            return format!("SELECT {list} FROM {from} v");
        }
        let mut calls = vec![
            "count(*)",
            "count(*)",
            "count(x)",
            "sum(x)",
            "sum(x)",
            "sum(6 / d)",
            "avg(x)",
            "min(x)",
            "max(x)",
            "count(DISTINCT x)",
            "sum(x) FILTER (WHERE d > 1)",
            "bool_and(x > 0)",
            "sum(x * 1.5)",
            "sum(d) + 1",
        ];
        if is_table {
            calls.extend(["sum(f)", "sum(n)"]);
        }
        let calls =
            (0..self.0.usize(1..4)).map(|at| format!("{} AS c{at}", self.pick(&calls))).join(", ");
        let having = self.pick(&["", "", "", "", " HAVING count(*) > 1"]);
        match self.pick(&["", "k", "k", "k", "k, x", "k + d", "hidden"]) {
            "" => format!("SELECT {calls} FROM {from} v{having}"),
            "hidden" => format!("SELECT {calls} FROM {from} v GROUP BY k{having}"),
            keys => format!("SELECT {keys}, {calls} FROM {from} v GROUP BY {keys}{having}"),
        }
    }

    fn row(&mut self, id: i64, least_d: i64) -> Vec<Value> {
        let mut small = || if self.0.u32(..5) == 0 { Value::Null } else { self.0.i64(0..3).into() };
        let (k, x) = (small(), small());
        let f = [0.0, -0.0, 1.5][self.0.usize(..3)];
        let n = Value::from(self.pick(&["1", "1.0", "2.50"])).cast(&eggplan::ir::DataType::NUMERIC);
        vec![id.into(), k, x, self.0.i64(least_d..4).into(), f.into(), n.unwrap()]
    }
}

/// Tables, views and logs.
#[derive(Default)]
struct Store(BTreeMap<TableName, Rows>);

impl Store {
    fn rows(&mut self, table: &TableName) -> &mut Rows {
        self.0.entry(table.clone()).or_default()
    }

    /// Inserts or deletes one row, and logs that.
    fn write(&mut self, table: &TableName, row: Vec<Value>, weight: i64) {
        self.rows(&log_name(table)).push([&row[..], &[weight.into()]].concat());
        let rows = self.rows(table);
        if weight > 0 {
            return rows.push(row);
        }
        let at = rows.iter().position(|it| spelled(it) == spelled(&row));
        rows.swap_remove(at.unwrap_or_else(|| panic!("{table} has no row {row:?}")));
    }

    fn data(&self) -> Database {
        let mut data = Database::new();
        self.0.iter().for_each(|(table, rows)| data.insert(table.clone(), rows.clone()));
        data
    }

    fn compute(&self, query: &Query) -> Rows {
        Executor::new().run_query(query, &self.data()).unwrap()
    }

    fn run(&self, plan: &Plan) -> Rows {
        Executor::new()
            .run(plan.physical(), &self.data())
            .unwrap_or_else(|error| panic!("{error}\n{plan}"))
    }
}

/// Tells `1.0` from `1.00`, and `0` from `-0`.
fn spelled(row: &[Value]) -> String {
    row.iter().join(" ")
}

fn bag(rows: &[Vec<Value>]) -> Vec<String> {
    rows.iter().map(|row| spelled(row)).sorted().collect()
}

struct Case {
    dice: Dice,
    catalog: MemoryCatalog,
    /// Each after those that it reads.
    views: Vec<MaterializedView>,
    /// The last view's query over the tables.
    sql: String,
    store: Store,
    ids: i64,
    engine: Engine,
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut dice = Dice(Rng::with_seed(seed));
        let (mut catalog, mut views) = (catalog(SCHEMA), Vec::new());
        let depth = dice.0.u32(..3);
        let from = dice.relation(depth);
        let is_layered = dice.0.u32(..5) == 0;
        let own = dice.view(if is_layered { "lower" } else { &from });
        let lower = format!("SELECT k, x, d FROM {from} l");
        let sql = own.replace("FROM lower", &format!("FROM ({lower})"));
        if is_layered {
            views.push(view("lower", &lower, &catalog));
            catalog.add_table(views[0].table.clone());
        }
        let top = view("top", &own, &catalog);
        views.extend(auxiliary_view(&top, "auxiliary").filter(|_| dice.0.bool()));
        views.push(top);
        if dice.0.bool() {
            views.iter_mut().for_each(add_index);
        }
        let engine =
            [Engine::default(), Engine::sqlite(), Engine::duckdb()][dice.0.usize(..3)].clone();
        let mut case = Self { dice, catalog, views, sql, store: Store::default(), ids: 0, engine };
        TABLES.iter().for_each(|table| case.write(&(*table).into(), true));
        for view in &case.views {
            *case.store.rows(&view.table.name) = case.store.compute(&view.query);
        }
        case
    }

    fn write(&mut self, table: &TableName, only_inserts: bool) {
        for _ in 0..self.dice.0.usize(..6) {
            self.ids += 1;
            let (rows, kind) = (self.store.rows(table).clone(), self.dice.0.u32(..5));
            if kind > 1 && !only_inserts && !rows.is_empty() {
                self.store.write(table, rows[self.dice.0.usize(..rows.len())].clone(), -1);
            } else if kind == 1 && !only_inserts {
                let row = self.dice.row(1, 0);
                self.store.write(table, row.clone(), 1);
                self.store.write(table, row, -1);
            } else {
                self.store.write(table, self.dice.row(self.ids, 1), 1);
            }
        }
    }

    fn optimizer(&self) -> Optimizer {
        let builder = Optimizer::builder(self.catalog.clone()).engine(self.engine.clone());
        let mut optimizer = builder.build().unwrap();
        self.views.iter().for_each(|view| optimizer.add_view(view.clone()).unwrap());
        optimizer
    }

    /// Writes, answers and maintains. Gives how many answers and maintenance plans took changes.
    fn round(&mut self) -> [usize; 2] {
        self.store.0.retain(|table, _| !table.name.ends_with("_log"));
        let mut changes = Vec::new();
        for table in TABLES.map(|name| self.catalog.table(&name.into()).unwrap()) {
            let kind = self.dice.0.u32(..5);
            changes.extend(match kind {
                0 => continue,
                1 => [TableChanges::inserted(table.name.clone(), log_of(&table))],
                _ => [weighted(&table)],
            });
            self.write(&table.name, kind == 1);
        }
        self.views.iter_mut().for_each(|view| view.changes = changes.clone());
        let answered = self.answer();
        let applied = (0..self.views.len()).map(|at| self.maintain(at)).sum();
        [answered, applied]
    }

    fn answer(&mut self) -> usize {
        let (optimizer, query) = (self.optimizer(), view("query", &self.sql, &self.catalog).query);
        let (options, expected) =
            (Options::new().prefer_views(true), bag(&self.store.compute(&query)));
        let best = optimizer.plan_with(&query, &options).unwrap();
        let forced = optimizer.plan_with(&query, &Options::new().force_view("top"));
        for plan in [&best].into_iter().chain(&forced) {
            assert_eq!(bag(&self.store.run(plan)), expected, "{plan}\n{}", self.store.data());
        }
        usize::from(best.rules().iter().any(|rule| rule == "stale-view"))
    }

    fn maintain(&mut self, at: usize) -> usize {
        let (view, optimizer, options) = (self.views[at].clone(), self.optimizer(), Options::new());
        let (name, expected) = (&view.table.name, self.store.compute(&view.query));
        let chosen = optimizer.plan_maintenance(name.clone(), &options).unwrap();
        if let Maintenance::Rebuild(plan, _) = &chosen {
            assert_eq!(bag(&self.store.run(plan)), bag(&expected), "{plan}");
        }
        let weighing = |rows: Rows, weight: i64| {
            rows.into_iter().map(move |row| [row, vec![weight.into()]].concat())
        };
        let plan = check(&view)
            .is_ok()
            .then(|| optimizer.plan_view_change(name.clone(), &options).unwrap());
        let change = match &plan {
            Some(plan) => self.store.run(plan),
            None => weighing(self.store.rows(name).clone(), -1)
                .chain(weighing(expected.clone(), 1))
                .collect(),
        };
        let before = self.store.data();
        for weight in [-1, 1] {
            for row in change.iter().filter(|row| row.last() == Some(&weight.into())) {
                self.store.write(name, row[..row.len() - 1].to_vec(), weight);
            }
        }
        let shown = plan.as_ref().map(Plan::to_string).unwrap_or_default();
        assert_eq!(bag(self.store.rows(name)), bag(&expected), "{name}\n{shown}\n{before}");
        self.views[at].changes.clear();
        if !matches!(chosen, Maintenance::Fresh) {
            self.views[at + 1..]
                .iter_mut()
                .for_each(|upper| upper.changes.push(weighted(&view.table)));
        }
        usize::from(plan.is_some())
    }
}

#[test]
fn maintaining_and_answering_agree_with_recomputing() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, seeds) = (setting("EGGPLAN_FIRST_SEED", 0), setting("EGGPLAN_SEEDS", 40));
    let (mut answered, mut applied) = (0, 0);
    for seed in first..first + seeds {
        let mut case = Case::new(seed);
        println!("seed {seed}: {}", case.sql);
        for _ in 0..2 {
            let [answers, changes] = case.round();
            (answered, applied) = (answered + answers, applied + changes);
        }
    }
    println!("{answered} answers from stale views, {applied} changes applied");
    assert!(answered as u64 >= seeds && applied as u64 >= seeds);
}
