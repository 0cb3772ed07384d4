//! Random views, each with a query that is derived from it and then perhaps spoiled a little.
//!
//! `EGGPLAN_PAIRS=100000` checks more of them, and `EGGPLAN_PAIRS=500..501` only that seed.

use eggplan::Optimizer;
use eggplan_testkit::{CheckError, Checker};
use fastrand::Rng;
use itertools::Itertools;

use super::{bind, catalog, preferring};

/// A table under its alias, with its columns of whole numbers and how it joins `e`.
struct Table {
    from: &'static str,
    numbers: &'static [&'static str],
    on: &'static str,
}

const EMPS: &[&str] = &["e.emp", "e.dept", "e.boss", "e.grade", "e.bonus"];
const JOINED: [Table; 5] = [
    Table { from: "depts d", numbers: &["d.dept", "d.site", "d.budget"], on: "d.dept = e.dept" },
    Table { from: "kids k", numbers: &["k.emp", "k.age"], on: "k.emp = e.emp" },
    Table { from: "emps b", numbers: &["b.emp", "b.grade", "b.bonus"], on: "b.emp = e.boss" },
    Table { from: "sites s", numbers: &["s.site", "s.size"], on: "s.site = e.grade" },
    Table { from: "events v", numbers: &["v.kind", "v.amount"], on: "v.kind = e.bonus" },
];
const KINDS: [&str; 9] =
    ["JOIN", "JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "FULL JOIN", "EXISTS", "NOT EXISTS"];
const OTHER_VALUES: [&str; 6] = [
    "e.pay",
    "e.name",
    "e.hired",
    "date_trunc('month', e.hired)",
    "date_trunc('week', e.hired)",
    "extract(year FROM e.hired)",
];

#[derive(Clone)]
struct Join {
    table: usize,
    kind: &'static str,
    also: Option<String>,
}

/// What stands above a select's rows.
#[derive(Clone, Copy, PartialEq)]
enum Top {
    Rows,
    Groups(&'static str),
    Window,
    Set(&'static str),
}

#[derive(Clone)]
struct Select {
    joins: Vec<Join>,
    conditions: Vec<String>,
    /// The outputs, or the grouping keys.
    values: Vec<String>,
    calls: Vec<String>,
    having: Option<u8>,
    top: Top,
    /// A condition on the first output, above everything else.
    outer: Option<String>,
}

fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

fn condition(rng: &mut Rng, numbers: &[String]) -> String {
    let (a, b, n) = (pick(rng, numbers), pick(rng, numbers), rng.i32(0..5));
    let op = pick(rng, &["=", "<>", "<", "<=", "<=", ">", ">=", ">=", "IS DISTINCT FROM"]);
    match rng.u8(..14) {
        0 => format!("{a} {op} {b}"),
        1 => format!("{a} IN ({n}, {}, {})", n + 1, pick(rng, &["1", "3", "NULL"])),
        2 => format!("{a} BETWEEN {} AND {}", n - 1, n + 2),
        3 => format!("{a} IS {}NULL", pick(rng, &["", "NOT ", "NOT "])),
        4 | 5 => format!("({} OR {})", condition(rng, numbers), condition(rng, numbers)),
        6 => format!("NOT ({})", condition(rng, numbers)),
        7 => format!("e.hired {op} '2024-0{}-0{}'", rng.u8(1..3), rng.u8(1..3)),
        8 => format!("e.pay {op} {n}"),
        _ => format!("{a} {op} {n}"),
    }
}

fn number(rng: &mut Rng, numbers: &[String]) -> String {
    let (a, b) = (pick(rng, numbers), pick(rng, numbers));
    match rng.u8(..14) {
        0 => format!("{a} + {b}"),
        1 => format!("{a} * {b}"),
        2 => format!("{a} / 2"),
        3 => format!("coalesce({a}, 2)"),
        4 => format!("CASE WHEN {a} > 1 THEN {b} ELSE 0 END"),
        _ => a,
    }
}

fn call(rng: &mut Rng, numbers: &[String]) -> String {
    let functions =
        ["count(", "sum(", "sum(", "min(", "max(", "avg(", "count(DISTINCT ", "sum(DISTINCT "];
    let call = format!("{}{})", pick(rng, &functions), number(rng, numbers));
    if rng.u8(..8) == 0 {
        format!("{call} FILTER (WHERE {})", condition(rng, numbers))
    } else {
        call
    }
}

fn join(rng: &mut Rng, table: usize) -> Join {
    let numbers =
        JOINED[table].numbers.iter().chain(&EMPS[3..]).map(|it| it.to_string()).collect_vec();
    Join {
        table,
        kind: pick(rng, &KINDS),
        also: (rng.u8(..5) == 0).then(|| condition(rng, &numbers)),
    }
}

impl Select {
    fn view(rng: &mut Rng) -> Self {
        let tables = (0..JOINED.len()).filter(|_| rng.u8(..4) == 0).take(3).collect_vec();
        let tops = [
            &[Top::Rows, Top::Groups("")].repeat(5)[..],
            &[Top::Groups("ROLLUP"), Top::Groups("CUBE"), Top::Window],
            &[Top::Set(pick(rng, &["UNION ALL", "UNION", "INTERSECT", "EXCEPT", "EXCEPT ALL"]))],
        ];
        let (conditions, values, calls, having, outer) = Default::default();
        let joins = tables.into_iter().map(|table| join(rng, table)).collect();
        let top = pick(rng, &tops.concat());
        let mut view = Self { joins, conditions, values, calls, having, top, outer };
        let numbers = view.numbers();
        view.conditions = (0..rng.usize(..3)).map(|_| condition(rng, &numbers)).collect();
        let most = if top == Top::Rows { 9 } else { 4 };
        view.values = (0..rng.usize(1..most)).map(|_| number(rng, &numbers)).unique().collect();
        view.values.extend(rng.bool().then(|| pick(rng, &OTHER_VALUES).to_owned()));
        let summed = pick(rng, &numbers);
        view.calls = vec![format!("sum({summed})"), format!("count({summed})")];
        view.calls.extend((rng.u8(..4) > 0).then(|| "count(*)".to_owned()));
        view.calls.extend((0..rng.usize(..3)).map(|_| call(rng, &numbers)));
        view.having = (rng.u8(..8) == 0).then(|| rng.u8(..3));
        if top == Top::Groups("") && rng.u8(..12) == 0 {
            view.values.clear();
        }
        view
    }

    /// The columns of whole numbers that it can read.
    fn numbers(&self) -> Vec<String> {
        let visible = self.joins.iter().filter(|join| join.kind.ends_with("JOIN"));
        let joined = visible.flat_map(|join| JOINED[join.table].numbers);
        EMPS.iter().chain(joined).map(|column| column.to_string()).collect()
    }

    /// Its values that are whole numbers, or else its columns that are.
    fn given(&self) -> Vec<String> {
        let given = self.values.iter().filter(|value| !OTHER_VALUES.contains(&value.as_str()));
        let given = given
            .map(|it| if it.contains(' ') { format!("({it})") } else { it.clone() })
            .collect_vec();
        if given.is_empty() { self.numbers() } else { given }
    }

    /// A change after which the view should still answer.
    fn narrow(&mut self, rng: &mut Rng, view: &Self) {
        let given = view.given();
        match rng.u8(..11) {
            0 | 1 => self.conditions.push(condition(rng, &given)),
            2 | 3 => self.values.retain(|_| rng.bool()),
            4 => self.values.push(number(rng, &given)),
            5 => self.calls.push(call(rng, &given)),
            6 => self
                .calls
                .push(view.calls[0].replace("sum", pick(rng, &["avg", "3 * sum", "var_pop"]))),
            7 => self.outer = Some(format!("c0 {} {}", pick(rng, &["<", "=", ">"]), rng.u8(1..4))),
            8 if matches!(self.top, Top::Rows | Top::Groups(_)) => {
                self.top = Top::Groups(pick(rng, &["", "", "ROLLUP", "CUBE"]));
                if view.top == Top::Rows {
                    self.calls = vec![call(rng, &given), call(rng, &given)];
                }
            }
            9 => self.joins.reverse(),
            _ => {
                let table = rng.usize(..JOINED.len());
                if self.joins.iter().all(|join| join.table != table) {
                    self.joins.push(join(rng, table));
                    self.values.push(pick(rng, &self.numbers()));
                    self.calls.push(call(rng, &self.numbers()));
                }
            }
        }
    }

    /// A change after which it may not.
    fn spoil(&mut self, rng: &mut Rng) {
        let (numbers, at) = (self.numbers(), rng.usize(..self.joins.len().max(1)));
        match (rng.u8(..12), self.joins.get_mut(at), self.conditions.last_mut()) {
            (0 | 1, Some(join), _) => join.kind = pick(rng, &KINDS),
            (2, Some(old), _) => old.also = join(rng, old.table).also,
            (3 | 4, Some(_), _) => drop(self.joins.remove(at)),
            (5, _, Some(last)) => {
                *last = last.replace(pick(rng, &['1', '2', '3']), "2").replace(" > ", " >= ")
            }
            (6, _, Some(last)) => *last = format!("({last} OR {})", condition(rng, &numbers)),
            (7, _, Some(_)) => drop(self.conditions.pop()),
            (8, ..) => self.having = rng.bool().then(|| rng.u8(..3)),
            (9, ..) => self.calls.push(call(rng, &numbers)),
            (10, ..) => self.values.push(pick(rng, &OTHER_VALUES).to_owned()),
            _ => self.conditions.push(condition(rng, &numbers)),
        }
        let hidden = (0..JOINED.len()).filter(|table| {
            !self.joins.iter().any(|join| join.table == *table && join.kind.ends_with("JOIN"))
        });
        let hidden = hidden.flat_map(|table| JOINED[table].numbers).collect_vec();
        for list in [&mut self.conditions, &mut self.values, &mut self.calls] {
            list.retain(|sql| !hidden.iter().any(|column| sql.contains(**column)));
        }
    }

    fn sql(&self) -> String {
        let (mut from, mut conditions) = ("emps e".to_owned(), self.conditions.clone());
        for Join { table, kind, also } in &self.joins {
            let Table { from: table, on, .. } = JOINED[*table];
            let on = [on].into_iter().chain(also.as_deref()).join(" AND ");
            match kind.ends_with("JOIN") {
                true => from += &format!(" {kind} {table} ON {on}"),
                false => conditions.push(format!("{kind} (SELECT 1 FROM {table} WHERE {on})")),
            }
        }
        // In ROLLUP and CUBE, a leading parenthesis would open a list of keys.
        let in_sets = matches!(self.top, Top::Groups("ROLLUP" | "CUBE"));
        let key = |value: &String| {
            if in_sets && value.starts_with('(') { format!("0 + {value}") } else { value.clone() }
        };
        let keys = self.values.iter().map(key).unique().collect_vec();
        let (mut outputs, mut rest) = (keys.clone(), String::new());
        if let Top::Groups(sets) = self.top {
            outputs.extend(
                self.calls.iter().cloned().chain(self.calls.is_empty().then(|| "count(*)".into())),
            );
            match (sets, keys.iter().take(3).join(", ")) {
                (_, none) if none.is_empty() => {}
                ("", _) => rest = format!("GROUP BY {}", keys.join(", ")),
                (_, first) => {
                    let others = keys.iter().skip(3).map(|key| format!(", {key}")).join("");
                    rest = format!("GROUP BY {sets} ({first}){others}");
                    outputs.extend((keys.len() != 2).then(|| format!("grouping({first})")));
                }
            }
            rest.extend(self.having.map(|least| format!(" HAVING count(*) > {least}")));
        } else if outputs.is_empty() {
            outputs.push("e.dept".into());
        }
        match self.top {
            Top::Window => {
                outputs.push(format!("rank() OVER (PARTITION BY {} ORDER BY e.grade)", outputs[0]));
            }
            Top::Set(operator) => {
                outputs = self.given().into_iter().cycle().take(2).collect();
                rest = format!("{operator} SELECT emp, age FROM kids");
            }
            _ => {}
        }
        let is_number = !OTHER_VALUES.contains(&outputs[0].as_str());
        let outputs =
            outputs.iter().enumerate().map(|(at, value)| format!("{value} AS c{at}")).join(", ");
        let conditions = conditions.iter().map(String::as_str).chain(["true"]).join(" AND ");
        let select = format!("SELECT {outputs} FROM {from} WHERE {conditions} {rest}");
        match &self.outer {
            Some(outer) if is_number => format!("SELECT * FROM ({select}) q WHERE {outer}"),
            _ => select,
        }
    }
}

fn pair(seed: u64) -> (String, String) {
    let mut rng = Rng::with_seed(seed);
    let view = Select::view(&mut rng);
    let mut query = view.clone();
    (0..rng.usize(..4)).for_each(|_| query.narrow(&mut rng, &view));
    (0..rng.usize(..3)).for_each(|_| query.spoil(&mut rng));
    (view.sql(), query.sql())
}

#[test]
fn every_rewrite_gives_the_querys_rows() {
    let asked = std::env::var("EGGPLAN_PAIRS").unwrap_or_else(|_| "300".into());
    let (first, end) = asked.split_once("..").unwrap_or(("0", &asked));
    let seeds = first.parse().unwrap()..end.parse().unwrap();
    let (tables, mut rewritten, mut uncompared, mut failures) = (catalog(""), 0, 0, Vec::new());
    for seed in seeds.clone() {
        let ((view, sql), mut catalog) = (pair(seed), tables.clone());
        let ddl = format!("CREATE MATERIALIZED VIEW mv AS {view}");
        eggplan::sql::load_schema(&ddl, &mut catalog)
            .unwrap_or_else(|error| panic!("{view}: {error}"));
        let optimizer = Optimizer::builder(catalog).build().unwrap();
        let query = bind(&optimizer, &sql);
        let plan = optimizer.plan_with(&query, &preferring());
        if plan.is_ok_and(|plan| plan.views().is_empty()) {
            continue;
        }
        rewritten += 1;
        match Checker::new(&optimizer)
            .options(preferring())
            .plans(2)
            .databases(8)
            .seed(seed)
            .check(&query)
        {
            Ok(_) => {}
            Err(CheckError::NothingCompared(_)) => uncompared += 1,
            Err(error) => {
                failures.push(format!("seed {seed}\nview: {view}\nquery: {sql}\n{error}"))
            }
        }
    }
    let pairs = seeds.count();
    println!(
        "{pairs} pairs, {rewritten} used the view, {uncompared} not compared, {} wrong",
        failures.len()
    );
    assert!(failures.is_empty(), "{}", failures.iter().take(8).join("\n\n"));
    assert!(pairs < 100 || (rewritten > pairs / 3 && uncompared <= pairs / 100));
}
