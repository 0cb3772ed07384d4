//! Queries that mix types freely, as SQLite allows. Every table and subquery has the same columns.

use super::file::{COLUMNS, CONSTANTS, TABLES};
use crate::random::Dice;

const COMPARISONS: &[&str] = &["=", "=", "=", "<>", "<", "<=", ">", ">=", "IS", "IS NOT"];

pub(super) struct Generator<'a> {
    dice: &'a Dice,
    /// Whether it writes a query, which can have parameters and read the plain view.
    is_query: bool,
}

/// A statement, and how its rows are compared.
pub(super) struct Case {
    pub(super) sql: String,
    pub(super) is_ordered: bool,
    /// Whether any of several equal values, such as `'a'` and `'A'`, may stand in the result.
    pub(super) has_ties: bool,
}

/// The names of the tables in scope.
type Scope<'a> = &'a [&'a str];

impl<'a> Generator<'a> {
    pub(super) fn new(dice: &'a Dice) -> Self {
        Self { dice, is_query: false }
    }

    pub(super) fn case(dice: &'a Dice, summaries: &[Summary]) -> Case {
        let this = Self { dice, is_query: true };
        let (mut is_ordered, mut has_ties) = (false, true);
        let sql = match dice.below(12) {
            0..=2 if !summaries.is_empty() => summaries[dice.below(summaries.len())].query(&this),
            0..=3 => this.grouped(),
            4 => {
                has_ties = false;
                this.over_sorted()
            }
            5 => this.combined(),
            6 => this.guarded(),
            7 => this.special(),
            _ => {
                let (from, scope) = this.from();
                let items = dice.list(1..=3, ", ", || this.value(scope, 2));
                let ids = Vec::from_iter(scope.iter().map(|name| format!("{name}.id"))).join(", ");
                let order =
                    dice.maybe(25, || format!(" ORDER BY {}, {ids} LIMIT 4", this.key(scope)));
                (is_ordered, has_ties) = (!order.is_empty(), false);
                format!("SELECT {ids}, {items} FROM {from}{}{order}", this.filter(scope, 80))
            }
        };
        Case { sql, is_ordered, has_ties }
    }

    /// A subquery with the columns of a table.
    pub(super) fn rows(&self, depth: usize) -> String {
        let items = COLUMNS.map(|name| match self.dice.chance(60) {
            true => format!("s.{name}"),
            false => format!("{} AS {name}", self.value(&["s"], 1)),
        });
        let (items, table) = (items.join(", "), self.dice.pick(&TABLES));
        if depth > 0 && self.dice.chance(30) {
            // Over a key, each aggregate has one row.
            let call = |name| format!("{}(s.{name})", self.dice.pick(&["max", "min", "sum"]));
            let items = COLUMNS.map(|name| format!("{} AS {name}", call(name))).join(", ");
            return format!("SELECT s.id, count(*) AS k, {items} FROM {table} s GROUP BY s.id");
        }
        format!("SELECT s.id, s.k, {items} FROM {table} s{}", self.filter(&["s"], 30))
    }

    fn source(&self) -> String {
        match self.dice.below(10) {
            0 | 1 => format!("({})", self.rows(1)),
            2 => "plain".to_owned(),
            _ => self.dice.pick(&TABLES).to_owned(),
        }
    }

    fn from(&self) -> (String, Scope<'static>) {
        let first = self.source();
        if self.dice.chance(50) {
            return (format!("{first} x"), &["x"]);
        }
        let on = match self.dice.below(4) {
            0 => "y.id = x.k".to_owned(),
            1 => self.condition(&["x", "y"], 1),
            _ => self.link("x", "y"),
        };
        let join = self.dice.pick(&["JOIN", "JOIN", "LEFT JOIN"]);
        (format!("{first} x {join} {} y ON {on}", self.source()), &["x", "y"])
    }

    fn link(&self, a: &str, b: &str) -> String {
        let (a, b) = if self.dice.chance(50) { (a, b) } else { (b, a) };
        format!("{} = {}", self.column(&[a]), self.column(&[b]))
    }

    fn filter(&self, scope: Scope, percent: usize) -> String {
        let conjuncts = || self.dice.list(1..=2, " AND ", || self.condition(scope, 2));
        self.dice.maybe(percent, || format!(" WHERE {}", conjuncts()))
    }

    fn grouped(&self) -> String {
        let (from, scope) = self.from();
        let calls = self.dice.list(1..=3, ", ", || self.aggregate(scope));
        let body = format!("{calls} FROM {from}{}", self.filter(scope, 30));
        let having = self.dice.maybe(25, || {
            let (call, operator) = (self.aggregate(scope), self.dice.pick(&["=", "<", ">="]));
            match self.dice.chance(25) {
                true => format!(" HAVING sum({}) IS NULL", self.column(scope)),
                false => {
                    format!(" HAVING ({call} IS NULL OR count(*) {operator} {})", self.constant())
                }
            }
        });
        match self.dice.below(5) {
            0 => format!("SELECT {body}"),
            1 => format!("SELECT DISTINCT {} FROM {from}", self.key(scope)),
            2 => format!("SELECT {}, {body} GROUP BY 1{having}", self.key(scope)),
            _ => {
                let key =
                    format!("{}.{}", self.dice.pick(scope), self.dice.pick(&["k", "k", "id"]));
                format!("SELECT {key}, {body} GROUP BY 1{having}")
            }
        }
    }

    fn aggregate(&self, scope: Scope) -> String {
        let name = self.dice.pick(&["sum", "sum", "avg", "avg", "min", "max", "count", "total"]);
        let distinct = self.dice.maybe(if name == "count" { 50 } else { 0 }, || "DISTINCT ".into());
        format!("{name}({distinct}{})", self.key(scope))
    }

    /// Something that can see the order of a subquery.
    fn over_sorted(&self) -> String {
        let (key, table) = (self.key(&["s"]), self.dice.pick(&TABLES));
        let direction = self.dice.pick(&["", " DESC"]);
        let sorted = format!("(SELECT s.id FROM {table} s ORDER BY {key}{direction}, s.id)");
        match self.dice.below(3) {
            0 => format!("SELECT group_concat(id) FROM {sorted}"),
            1 => format!("SELECT id, row_number() OVER () FROM {sorted}"),
            _ => format!("SELECT id FROM {sorted} LIMIT 2"),
        }
    }

    fn combined(&self) -> String {
        let operand = || {
            let (value, table) = (self.value(&["x"], 1), self.dice.pick(&TABLES));
            format!("SELECT x.k, {value} AS a FROM {table} x{}", self.filter(&["x"], 20))
        };
        if self.dice.chance(70) {
            let operator = self.dice.pick(&["UNION", "UNION ALL", "INTERSECT", "EXCEPT"]);
            return format!("{} {operator} {}", operand(), operand());
        }
        // SQLite leaves open which affinity a union of several has.
        let (column, table) = (self.dice.pick(&COLUMNS), self.dice.pick(&TABLES));
        let rows = format!("SELECT k, {column} AS a FROM {table}");
        let call = self.dice.pick(&["sum", "avg", "min", "max"]);
        format!("SELECT k, {call}(a) FROM ({rows} UNION ALL {rows} WHERE id > 2) GROUP BY k")
    }

    /// A function that fails on some rows, behind what keeps them from it.
    fn guarded(&self) -> String {
        let (table, constant) = (self.dice.pick(&TABLES), self.constant());
        let risky =
            self.dice.pick(&["json_extract(doc, '$.n')", "json_type(doc)", "doc ->> '$[0]'"]);
        let test = format!("{risky} {} {constant}", self.dice.pick(COMPARISONS));
        match self.dice.below(4) {
            0 => format!("SELECT id FROM {table} WHERE json_valid(doc) AND {test}"),
            1 => format!("SELECT id FROM {table} WHERE NOT json_valid(doc) OR {test}"),
            2 => format!("SELECT id, CASE WHEN json_valid(doc) THEN {test} END FROM {table}"),
            _ => format!("SELECT id FROM (SELECT * FROM {table} WHERE doc <> 'oops') WHERE {test}"),
        }
    }

    /// The rarer ways in which values meet.
    fn special(&self) -> String {
        let dice = self.dice;
        let (one, other) = (self.source(), self.source());
        let (x, y, name) = (self.column(&["x"]), self.column(&["y"]), dice.pick(&COLUMNS));
        let test = format!("{} {}", dice.pick(COMPARISONS), self.operand(&["x"]));
        let constant = self.constant();
        match dice.below(11) {
            0 => format!(
                "SELECT x.id, y.id FROM {one} x JOIN {other} y ON {x} = {y} WHERE {x} {test}"
            ),
            1 => {
                let join = dice.pick(&["JOIN", "LEFT JOIN", "FULL JOIN"]);
                format!("SELECT x.id, y.id, {name} FROM {one} x {join} {other} y USING ({name})")
            }
            2 => format!(
                "SELECT x.id FROM {one} x WHERE ({x}, x.k) IN (SELECT {y}, y.k FROM {other} y)"
            ),
            3 => format!(
                "WITH w AS ({}) SELECT x.id, y.id FROM w x, w y WHERE {x} = {y} AND {x} {test}",
                self.rows(1)
            ),
            4 => {
                let call = dice.pick(&["sum", "avg", "count", "lag", "first_value"]);
                let window = format!("PARTITION BY {} ORDER BY x.id", self.key(&["x"]));
                format!("SELECT x.id, {call}({x}) OVER ({window}) {test} FROM {one} x")
            }
            5 => format!("SELECT x.id, rank() OVER (ORDER BY {}) FROM {one} x", self.key(&["x"])),
            // A column that is not grouped comes from the row of the greatest id.
            6 => format!("SELECT max(x.id), {x}, x.id = {constant} FROM {one} x GROUP BY x.k"),
            9 => {
                let counts = format!("SELECT y.k, count(*) AS n FROM {other} y GROUP BY y.k");
                format!(
                    "SELECT x.id, q.k FROM {one} x JOIN ({counts}) q ON q.n = x.id WHERE x.id {} ?1",
                    dice.pick(COMPARISONS)
                )
            }
            8 => format!(
                "WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) \
                 SELECT x.id, i FROM {one} x JOIN n ON {x} = i"
            ),
            7 => {
                let call = self.aggregate(&["x"]);
                let test = format!("{} {constant}", dice.pick(COMPARISONS));
                format!("SELECT x.id FROM {one} x GROUP BY x.id HAVING {call} {test}")
            }
            _ => format!(
                "SELECT x.id, (SELECT count(*) FROM {other} y WHERE {y} {test}) FROM {one} x"
            ),
        }
    }

    fn condition(&self, scope: Scope, depth: usize) -> String {
        let dice = self.dice;
        let (value, inner) =
            (|| self.value(scope, depth.min(1)), || self.condition(scope, depth - 1));
        let (operator, not) = (dice.pick(COMPARISONS), dice.pick(&["", "", "NOT "]));
        match dice.below(if depth == 0 { 8 } else { 16 }) {
            0..=2 => format!("{} {operator} {}", value(), self.constant()),
            3 | 4 => format!("{} {operator} {}", value(), value()),
            5 => format!("{} IS {not}NULL", value()),
            6 => {
                format!("{} {not}IN ({})", value(), dice.list(1..=3, ", ", || self.operand(scope)))
            }
            7 => {
                format!("{} {not}BETWEEN {} AND {}", value(), self.constant(), self.operand(scope))
            }
            8 | 9 => {
                let (column, constants) = (self.column(scope), dice.pick(CONSTANTS));
                let bound =
                    || format!("{column} {} {}", dice.pick(COMPARISONS), dice.pick(constants));
                format!("({} {} {})", bound(), dice.pick(&["AND", "AND", "OR"]), bound())
            }
            10 => format!("({} OR {})", inner(), inner()),
            11 => format!("NOT ({})", inner()),
            12 if dice.chance(50) => value(),
            12 => format!("{} LIKE {}", value(), dice.pick(&["'a%'", "'1'", "'%0%'"])),
            _ if !self.is_query || scope == ["s"] => inner(),
            13 => {
                let (item, table) = (self.value(&["z"], 1), dice.pick(&TABLES));
                format!("{} {not}IN (SELECT {item} FROM {table} z)", value())
            }
            14 => {
                let (table, link) = (dice.pick(&TABLES), self.link(dice.pick(scope), "z"));
                format!("{not}EXISTS (SELECT 1 FROM {table} z WHERE {link})")
            }
            _ => {
                let (item, table) = (self.column(&["z"]), dice.pick(&TABLES));
                let item = if dice.chance(40) { format!("max({item})") } else { item };
                let row = dice.pick(&["2".to_owned(), format!("{}.id", scope[0])]);
                let subquery = format!("(SELECT {item} FROM {table} z WHERE z.id = {row})");
                match dice.chance(50) {
                    true => format!("{subquery} {operator} {}", value()),
                    false => format!("{} {operator} {subquery}", value()),
                }
            }
        }
    }

    /// A value that reads a column.
    fn key(&self, scope: Scope) -> String {
        let value = self.value(scope, 1);
        if scope.iter().any(|name| value.contains(&format!("{name}."))) {
            value
        } else {
            self.column(scope)
        }
    }

    fn value(&self, scope: Scope, depth: usize) -> String {
        let dice = self.dice;
        if depth == 0 || dice.chance(if depth == 1 { 55 } else { 20 }) {
            return self.column(scope);
        }
        let first = self.value(scope, depth - 1);
        let second =
            || if dice.chance(50) { self.value(scope, depth - 1) } else { self.constant() };
        match dice.below(16) {
            13 => {
                let operand = if dice.chance(70) { first } else { self.constant() };
                format!("({operand} COLLATE {})", dice.pick(&["NOCASE", "BINARY", "RTRIM"]))
            }
            14 => format!("({}{first})", dice.pick(&["+", "+", "~"])),
            15 => format!("({first} {} {})", dice.pick(&["&", "<<"]), second()),
            0..=2 => format!("({first} {} {})", dice.pick(&["+", "-", "*", "/", "%"]), second()),
            3 => format!("({first} || {})", second()),
            4 | 5 => {
                let target = dice.pick(&["INTEGER", "REAL", "TEXT", "TEXT", "NUMERIC", "BLOB"]);
                format!(
                    "CAST({} AS {target})",
                    if dice.chance(85) { first } else { self.constant() }
                )
            }
            6 => format!("{}({first}, {})", dice.pick(&["coalesce", "nullif", "max"]), second()),
            7 => format!("coalesce({first}, NULL)"),
            8 => {
                let name = dice.pick(&["lower", "length", "typeof", "abs", "round", "-", "likely"]);
                format!("{name}({first})")
            }
            9 => format!("substr({first}, 1, 1)"),
            10 => format!("CASE {first} WHEN {} THEN 1 ELSE {} END", second(), second()),
            11 => format!("CASE WHEN {} THEN {first} END", self.condition(scope, 0)),
            _ => format!("({})", self.condition(scope, depth - 1)),
        }
    }

    fn operand(&self, scope: Scope) -> String {
        if self.dice.chance(25) { self.column(scope) } else { self.constant() }
    }

    fn column(&self, scope: Scope) -> String {
        let name = if self.dice.chance(88) {
            self.dice.pick(&COLUMNS)
        } else {
            self.dice.pick(&["k", "id"])
        };
        format!("{}.{name}", self.dice.pick(scope))
    }

    fn constant(&self) -> String {
        match self.is_query && self.dice.chance(8) {
            true => self.dice.pick(&["?1", "?2"]).to_owned(),
            false => self.dice.pick(self.dice.pick(CONSTANTS)).to_owned(),
        }
    }
}

/// A materialized view of one table, and queries that it may or may not answer.
pub(super) struct Summary {
    table: &'static str,
    /// The column that it is grouped by beside `k`, and the one that it sums. `None` if it has rows.
    grouping: Option<(&'static str, &'static str)>,
    /// A column, an operator, and the constants from which its bound is drawn.
    bound: Option<(&'static str, &'static str, &'static [&'static str])>,
    filter: String,
}

impl Summary {
    pub(super) fn new(generator: &Generator) -> Self {
        let dice = generator.dice;
        let grouping = dice.chance(65).then(|| (dice.pick(&COLUMNS), dice.pick(&COLUMNS)));
        let bound = dice.chance(if grouping.is_some() { 25 } else { 90 }).then(|| {
            let column = grouping.map_or_else(|| dice.pick(&COLUMNS), |(key, _)| key);
            (column, dice.pick(&[">=", "<", "<>", "="]), dice.pick(CONSTANTS))
        });
        let mut summary =
            Self { table: dice.pick(&TABLES), grouping, bound, filter: String::new() };
        summary.filter = summary.other_filter(dice);
        summary
    }

    fn other_filter(&self, dice: &Dice) -> String {
        self.bound.map_or("1".into(), |(column, operator, constants)| {
            format!("x.{column} {operator} {}", dice.pick(constants))
        })
    }

    pub(super) fn view(&self) -> String {
        let body = format!("FROM {} x WHERE {}", self.table, self.filter);
        let Some((key, term)) = self.grouping else {
            return format!("SELECT id, k, a, b, c, d {body}");
        };
        let calls = ["sum", "count", "min", "max"].map(|name| format!("{name}({term}) AS {name}_"));
        format!("SELECT k, {key}, {}, count(*) AS n {body} GROUP BY k, {key}", calls.join(", "))
    }

    fn query(&self, generator: &Generator) -> String {
        let dice = generator.dice;
        let filter = if dice.chance(50) { self.filter.clone() } else { self.other_filter(dice) };
        let join = dice.maybe(20, || format!(" JOIN {} y ON y.k = x.k", dice.pick(&TABLES)));
        let body = format!("FROM {} x{join} WHERE {filter}", self.table);
        let Some((key, term)) = self.grouping else {
            let more = dice.maybe(60, || format!(" AND {}", generator.condition(&["x"], 1)));
            return format!("SELECT x.id, {} {body}{more}", generator.value(&["x"], 1));
        };
        let calls = dice.list(1..=2, ", ", || {
            let name = dice.pick(&["sum", "sum", "avg", "avg", "min", "max", "count"]);
            match dice.below(8) {
                0 => format!("{name}(x.{key})"),
                1 => format!("{name}(x.{term} * x.k)"),
                2 => format!("{name}(x.{term} + x.k)"),
                _ => format!("{name}(x.{term})"),
            }
        });
        match dice.pick(&["", "x.k", "x.k", &format!("x.{key}"), &format!("x.k, x.{key}")]) {
            "" => format!("SELECT {calls} {body}"),
            keys => format!("SELECT {keys}, {calls} {body} GROUP BY {keys}"),
        }
    }
}
