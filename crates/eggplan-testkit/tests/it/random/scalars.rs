//! Random expressions and conditions.

use super::queries::{Field, Generator, Scope};
use super::schema::Type::{self, *};

impl Generator<'_> {
    pub(super) fn any_type(&self) -> Type {
        self.dice.pick(&[Int, Int, Int, Int, Int, Int, Int, Int, Text, Text, Real, Date])
    }

    pub(super) fn literal(&self, kind: Type) -> String {
        let choices: &[&str] = match kind {
            Int => &["0", "1", "1", "2", "2", "3", "(-1)"],
            Text => &["'a'", "'b'", "'ab'", "''", "'B'"],
            Real => &["0.5", "1.0", "(-0.5)"],
            Date => &["'2020-01-28'", "'2020-02-01'", "'2020-03-01'"],
        };
        self.dice.pick(choices).into()
    }

    pub(super) fn column(&self, fields: &[Field], kind: Type) -> Option<String> {
        let fitting: Vec<_> = fields.iter().filter(|field| field.kind == kind).collect();
        (!fitting.is_empty()).then(|| self.dice.pick(&fitting).sql.clone())
    }

    /// A column if there is one, of this query more often than of an enclosing one.
    pub(super) fn leaf(&self, scope: &Scope, kind: Type) -> String {
        let outer = self.column(&scope.outer, kind).filter(|_| self.dice.chance(12));
        outer.or_else(|| self.column(&scope.own, kind)).unwrap_or_else(|| match kind {
            Int | Text => self.literal(kind),
            Real => "CAST(0.5 AS DOUBLE PRECISION)".into(),
            Date => "CAST(NULL AS DATE)".into(),
        })
    }

    pub(super) fn scalar(&self, scope: &Scope, kind: Type, depth: usize) -> String {
        let dice = self.dice;
        if depth == 0 || dice.chance(60) {
            return self.leaf(scope, kind);
        }
        let same = || self.scalar(scope, kind, depth - 1);
        let operand = || if kind != Date && dice.chance(50) { self.literal(kind) } else { same() };
        match (dice.below(14), kind) {
            (0, _) => format!("COALESCE({}, {})", same(), operand()),
            (1, _) => format!("NULLIF({}, {})", same(), operand()),
            (2 | 3, _) => {
                let otherwise = dice.maybe(70, || format!(" ELSE {}", operand()));
                let when = self.condition(scope, depth - 1);
                format!("CASE WHEN {when} THEN {}{otherwise} END", same())
            }
            (4..=6, _) if self.may_nest(scope) => self.scalar_subquery(scope, kind),
            (7..=9, _) if dice.chance(50) && self.leaves_sqlite() => {
                self.beyond_sqlite(scope, kind, depth - 1)
            }
            (10..=12, Real) => format!(
                "({} {} {})",
                same(),
                dice.pick(&["+", "-", "*"]),
                self.scalar(scope, dice.pick(&[Int, Real]), 0)
            ),
            (13, Int) if dice.chance(50) => {
                format!(
                    "CASE {} WHEN {} THEN {} WHEN {} THEN {} END",
                    same(),
                    operand(),
                    operand(),
                    operand(),
                    same()
                )
            }
            (7, Int | Text) => self.literal(kind),
            (8, Int) => {
                format!("({} {} {})", same(), dice.pick(&["/", "%"]), dice.pick(&["2", "(-2)"]))
            }
            (9, Int) if dice.chance(50) => format!("({} / NULLIF({}, 0))", same(), same()),
            (9, Int) => {
                let divisor = self.leaf(scope, Int);
                format!("CASE WHEN {divisor} <> 0 THEN 6 / {divisor} ELSE 0 END")
            }
            (10, Int) if dice.chance(30) => {
                format!("length({})", self.scalar(scope, Text, depth - 1))
            }
            (10, Int) => format!("{}({})", dice.pick(&["abs", "- ", "+ "]), same()),
            (11, Int) if dice.chance(20) => "CAST(NULL AS INT)".into(),
            (_, Int) => format!("({} {} {})", same(), dice.pick(&["+", "+", "-", "*"]), operand()),
            (8 | 9, Text) => format!("({} || {})", same(), operand()),
            (10, Text) => format!("substr({}, 1, 1)", same()),
            (11, Text) => format!("lower({})", same()),
            _ => same(),
        }
    }

    /// What SQLite lacks, or lets pass where PostgreSQL raises an error.
    fn beyond_sqlite(&self, scope: &Scope, kind: Type, depth: usize) -> String {
        let forms: &[(&str, Type)] = match kind {
            Int => &[
                ("(6 / $)", Int),
                ("(6 % $)", Int),
                ("CAST($ AS INT)", Real),
                ("CAST(CAST($ AS BIGINT) AS SMALLINT)", Int),
                ("greatest($, 1)", Int),
                ("CAST(extract(month FROM $) AS INT)", Date),
                ("($ - DATE '2020-02-01')", Date),
            ],
            Text => {
                &[("CAST($ AS TEXT)", Int), ("CAST($ AS TEXT)", Date), ("concat($, 'b')", Text)]
            }
            Real => &[("CAST($ AS DOUBLE PRECISION)", Int), ("($ / 2.0)", Int), ("floor($)", Real)],
            Date => &[
                ("($ + 4)", Date),
                ("CAST(date_trunc('month', $) AS DATE)", Date),
                ("CAST(date_trunc('week', $) AS DATE)", Date),
                ("CAST($ + INTERVAL '1 month' AS DATE)", Date),
            ],
        };
        let (form, operand) = self.dice.pick(forms);
        form.replace('$', &self.scalar(scope, operand, depth))
    }

    /// A comparison across types, which an optimizer is tempted to turn into one within a type.
    fn mixed_comparison(&self, scope: &Scope) -> String {
        let (dice, operator) = (self.dice, self.comparison());
        let (number, date) = (self.scalar(scope, Int, 1), self.leaf(scope, Date));
        match dice.below(7) {
            0 => format!("{number} {operator} $1"),
            1 => format!("{number} {operator} {}", self.leaf(scope, Real)),
            2 => format!("CAST({number} AS DOUBLE PRECISION) {operator} {}", self.literal(Real)),
            3 | 4 if self.leaves_sqlite() => {
                let moment = dice.pick(&["'2020-02-01'", "'2020-01-28 12:00'", "'2020-02-28'"]);
                match dice.pick(&["$", "$ + INTERVAL '1 month'", "date_trunc('month', $)", ""]) {
                    "" => format!(
                        "extract(year FROM {date}) {operator} {}",
                        dice.pick(&["2020", "2020.5"])
                    ),
                    form => format!("{} {operator} TIMESTAMP {moment}", form.replace('$', &date)),
                }
            }
            5 => format!("({number}, {}) {operator} (1, 2)", self.leaf(scope, Int)),
            _ => self.restriction(&number, Real),
        }
    }

    pub(super) fn comparison(&self) -> &'static str {
        self.dice.pick(&["=", "=", "=", "<>", "<", "<=", ">", ">="])
    }

    /// A condition on one column, of the kind that an index or a view can serve.
    pub(super) fn restriction(&self, column: &str, kind: Type) -> String {
        let dice = self.dice;
        let not = dice.maybe(25, || "NOT ".into());
        match dice.below(10) {
            0 => format!("{column} IS {}NULL", dice.pick(&["", "NOT "])),
            1 | 2 => {
                let null = dice.maybe(15, || ", NULL".into());
                format!(
                    "{column} {not}IN ({}{null})",
                    dice.list(1..=3, ", ", || self.literal(kind))
                )
            }
            3 => format!("{column} {not}BETWEEN {} AND {}", self.literal(kind), self.literal(kind)),
            // SQLite's LIKE ignores case, and no value holds an `A`.
            4 | 5 if kind == Text => {
                format!("{column} {not}LIKE '{}'", dice.pick(&["a%", "%a", "a_", "%", "a", "_%"]))
            }
            _ => format!("{column} {} {}", self.comparison(), self.literal(kind)),
        }
    }

    pub(super) fn condition(&self, scope: &Scope, depth: usize) -> String {
        let (dice, kind) = (self.dice, self.any_type());
        let inner = || self.condition(scope, depth - 1);
        let value = || self.scalar(scope, kind, depth.min(2));
        match dice.below(if depth == 0 { 10 } else { 22 }) {
            0..=4 => self.restriction(&value(), kind),
            5 => self.mixed_comparison(scope),
            6..=8 => format!("{} {} {}", value(), self.comparison(), value()),
            9 => format!("({} IS {}DISTINCT FROM {})", value(), dice.pick(&["", "NOT "]), value()),
            10..=12 => format!("({})", dice.list(2..=3, " OR ", inner)),
            13 => format!("({} AND {})", inner(), inner()),
            14 => format!("(NOT ({}))", inner()),
            15 => match dice.below(5) {
                2 => format!("(({}) {} ({}))", inner(), dice.pick(&["=", "<>"]), inner()),
                0 => dice.pick(&["TRUE", "FALSE", "1 = 1", "NULL = 1"]).into(),
                1 => {
                    let shared = inner();
                    format!("({shared} AND {} OR {} AND {shared})", inner(), inner())
                }
                _ => {
                    let tests = ["TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "NULL"];
                    format!("(({}) IS {})", inner(), dice.pick(&tests))
                }
            },
            _ if self.may_nest(scope) => self.subquery_condition(scope, kind),
            _ => self.restriction(&value(), kind),
        }
    }

    fn subquery_condition(&self, scope: &Scope, kind: Type) -> String {
        let dice = self.dice;
        let not = dice.pick(&["", "NOT "]);
        let value = |kind| self.scalar(scope, kind, 1);
        let rows = |kinds: &[Type]| self.query(&scope.visible(), kinds);
        match dice.below(10) {
            0..=3 => format!("{not}EXISTS ({})", rows(&[kind])),
            4 => format!("({}, {}) {not}IN ({})", value(kind), value(Int), rows(&[kind, Int])),
            5 | 6 if self.leaves_sqlite() => {
                let quantifier = dice.pick(&["ANY", "ALL"]);
                format!("{} {} {quantifier} ({})", value(kind), self.comparison(), rows(&[kind]))
            }
            7 => format!(
                "{} {} {}",
                value(kind),
                self.comparison(),
                self.scalar_subquery(scope, kind)
            ),
            _ => format!("{} {not}IN ({})", value(kind), rows(&[kind])),
        }
    }

    /// It reads only `fields`, since an aggregate of outer columns belongs to the outer query.
    pub(super) fn aggregate(&self, fields: &[Field], kind: Type, windowed: bool) -> String {
        let (dice, scope) = (self.dice, Scope::flat(fields));
        let distinct = dice.maybe(if windowed { 0 } else { 15 }, || "DISTINCT ".into());
        let call = match (dice.below(10), kind) {
            (0 | 1, Int) => "count(*)".into(),
            (2, Int) => format!("count({distinct}{})", self.scalar(&scope, self.any_type(), 1)),
            (3..=5, Int | Real) => format!("sum({distinct}{})", self.scalar(&scope, kind, 1)),
            _ => format!(
                "{}({distinct}{})",
                dice.pick(&["min", "max"]),
                self.scalar(&scope, kind, 1)
            ),
        };
        let call =
            call + &dice.maybe(12, || format!(" FILTER (WHERE {})", self.condition(&scope, 0)));
        // A sum of sums would be a decimal, which SQLite divides as an integer.
        if kind == Int && call.starts_with("sum") && !windowed {
            format!("CAST({call} AS INT)")
        } else {
            call
        }
    }

    pub(super) fn direction(&self) -> String {
        let nulls = self.dice.pick(&["FIRST", "LAST"]);
        format!("{} NULLS {nulls}", self.dice.pick(&["ASC", "DESC"]))
    }

    /// Two calls that both tell equal rows apart need not agree on their order, so only the first may.
    pub(super) fn window(&self, fields: &[Field], kind: Type, is_first: bool) -> String {
        let (dice, scope) = (self.dice, Scope::flat(fields));
        let key = |field: &Field| format!("{} {}", field.sql, self.direction());
        let some = dice.pick(fields);
        // Under this order, rows that tie are the same.
        let total = || Vec::from_iter([&some].into_iter().chain(fields).map(key)).join(", ");
        let partition = dice.maybe(60, || format!("PARTITION BY {} ", dice.pick(fields).sql));
        let value = self.leaf(&scope, kind);
        let frame = |unit| {
            let start = dice.pick(&["UNBOUNDED PRECEDING", "1 PRECEDING", "CURRENT ROW"]);
            let end = dice.pick(&["CURRENT ROW", "1 FOLLOWING", "UNBOUNDED FOLLOWING"]);
            let exclusion = dice.pick(&["", "", "", " EXCLUDE TIES", " EXCLUDE CURRENT ROW"]);
            format!(" {unit} BETWEEN {start} AND {end}{exclusion}")
        };
        let aggregate = self.aggregate(fields, kind, true);
        let (call, order) =
            match (if is_first { dice.below(9) } else { dice.pick(&[2, 6, 7, 8]) }, kind) {
                (0 | 1, Int) => {
                    (dice.pick(&["row_number()", "row_number()", "ntile(3)"]).into(), total())
                }
                (2, Int) => (dice.pick(&["rank()", "dense_rank()"]).into(), key(&some)),
                (3, _) => (format!("{}({value})", dice.pick(&["lag", "lead"])), total()),
                (4, _) => {
                    let function = dice.pick(&["first_value", "last_value"]);
                    (format!("{function}({value})"), total() + &frame("ROWS"))
                }
                (5, _) => (aggregate, total() + &frame("ROWS")),
                (6, _) if some.kind == Int => {
                    (aggregate, key(&some) + &frame(dice.pick(&["RANGE", "GROUPS"])))
                }
                (7, _) => (aggregate, key(&some)),
                _ => (aggregate, String::new()),
            };
        let order = if order.is_empty() { order } else { format!("ORDER BY {order}") };
        let call = format!("{call} OVER ({partition}{order})");
        if kind == Int && call.starts_with("sum") { format!("CAST({call} AS INT)") } else { call }
    }
}
