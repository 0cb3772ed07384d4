//! Random queries, each with one right answer that SQLite and PostgreSQL agree on.

use std::cell::{Cell, RefCell};

use super::Dice;
use super::schema::{COLUMNS, TABLES, Type};

/// A column that an expression may read, or in a grouped query a key or an aggregate.
#[derive(Clone)]
pub(super) struct Field {
    pub(super) sql: String,
    pub(super) kind: Type,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) own: Vec<Field>,
    pub(super) outer: Vec<Field>,
    pub(super) allows_subqueries: bool,
}

impl Scope {
    pub(super) fn flat(fields: &[Field]) -> Self {
        Self { own: fields.to_vec(), ..Self::default() }
    }

    fn new(own: Vec<Field>, outer: &[Field]) -> Self {
        Self { own, outer: outer.to_vec(), allows_subqueries: true }
    }

    /// What a subquery sees.
    pub(super) fn visible(&self) -> Vec<Field> {
        [&self.own[..], &self.own, &self.outer].concat()
    }
}

pub(super) struct Generator<'d> {
    pub(super) dice: &'d Dice,
    /// How many more nested queries the statement may have.
    nesting: Cell<usize>,
    aliases: Cell<usize>,
    ctes: RefCell<Vec<(String, Vec<Type>)>>,
    may_leave_sqlite: bool,
    left_sqlite: Cell<bool>,
}

impl<'d> Generator<'d> {
    pub(super) fn new(dice: &'d Dice) -> Self {
        Self {
            dice,
            nesting: dice.pick(&[0, 1, 1, 2, 2, 3, 5]).into(),
            aliases: Cell::default(),
            ctes: RefCell::default(),
            may_leave_sqlite: dice.chance(35),
            left_sqlite: Cell::default(),
        }
    }

    /// Whether SQLite can run, as it is written, everything that has been made.
    pub(super) fn is_portable(&self) -> bool {
        !self.left_sqlite.get()
    }

    /// Asks to use SQL that SQLite lacks.
    pub(super) fn leaves_sqlite(&self) -> bool {
        self.left_sqlite.set(self.may_leave_sqlite);
        self.may_leave_sqlite
    }

    pub(super) fn may_nest(&self, scope: &Scope) -> bool {
        scope.allows_subqueries && self.nests()
    }

    fn nests(&self) -> bool {
        self.nesting.replace(self.nesting.get().saturating_sub(1)) > 0
    }

    fn alias(&self) -> String {
        format!("x{}", self.aliases.replace(self.aliases.get() + 1))
    }

    fn types(&self) -> Vec<Type> {
        [vec![Type::Int], self.dice.several(0..=3, || self.any_type())].concat()
    }

    /// A whole statement, and whether it orders its rows.
    pub(super) fn statement(&self) -> (String, bool) {
        let dice = self.dice;
        let with = dice.maybe(15, || {
            let ctes = dice.list(1..=2, ", ", || self.cte());
            format!("WITH RECURSIVE {ctes} ")
        });
        let kinds = self.types();
        let ordered = dice.chance(35);
        let order = if ordered { self.order(kinds.len(), dice.chance(60)) } else { String::new() };
        (format!("{with}{}{order}", self.unordered(&[], &kinds)), ordered)
    }

    fn cte(&self) -> String {
        let (dice, name) = (self.dice, self.alias());
        let (kinds, body) = if dice.chance(20) {
            let (first, second) = (dice.below(TABLES), dice.below(TABLES));
            let body = format!(
                "SELECT a AS c0, 0 AS c1 FROM t{first} WHERE {} UNION {}SELECT t.b, c1 + 1 \
                 FROM {name} JOIN t{second} t ON t.id = c0 WHERE c1 < 2",
                self.restriction("c", Type::Int),
                dice.pick(&["", "ALL "]),
            );
            (vec![Type::Int; 2], body)
        } else {
            let kinds = self.types();
            let body = self.query(&[], &kinds);
            (kinds, body)
        };
        self.ctes.borrow_mut().push((name.clone(), kinds));
        format!("{name} AS {}({body})", dice.pick(&["", "", "MATERIALIZED ", "NOT MATERIALIZED "]))
    }

    /// Sorts by every output, so that rows that tie are the same.
    pub(super) fn order(&self, width: usize, limited: bool) -> String {
        let first = self.dice.below(width);
        let key = |nth| format!("{} {}", (first + nth) % width + 1, self.direction());
        let mut sql = format!(" ORDER BY {}", Vec::from_iter((0..width).map(key)).join(", "));
        if limited {
            sql += &format!(" LIMIT {}", self.dice.pick(&[0, 1, 1, 1, 2, 2, 3, 3, 5, 5]));
            sql += &self.dice.maybe(25, || format!(" OFFSET {}", self.dice.below(3)));
        }
        sql
    }

    /// A query whose outputs `c0`, `c1` and so on have the given types.
    pub(super) fn query(&self, outer: &[Field], kinds: &[Type]) -> String {
        self.unordered(outer, kinds) + &self.dice.maybe(15, || self.order(kinds.len(), true))
    }

    fn unordered(&self, outer: &[Field], kinds: &[Type]) -> String {
        let dice = self.dice;
        if !(dice.chance(15) && self.nests()) {
            return self.select(outer, kinds);
        }
        let operator = match dice.below(8) {
            0 | 1 if self.leaves_sqlite() => dice.pick(&[" INTERSECT ALL ", " EXCEPT ALL "]),
            2..=5 => dice.pick(&[" UNION ", " INTERSECT ", " EXCEPT "]),
            _ => " UNION ALL ",
        };
        dice.list(2..=2 + dice.below(2), operator, || self.select(outer, kinds))
    }

    pub(super) fn scalar_subquery(&self, scope: &Scope, kind: Type) -> String {
        let outer = scope.visible();
        // SQLite ignores a second row, which PostgreSQL refuses.
        if self.dice.chance(40) && self.leaves_sqlite() {
            return format!("({})", self.query(&outer, &[kind]));
        }
        if self.dice.chance(30) {
            return format!(
                "({}{} LIMIT 1)",
                self.unordered(&outer, &[kind]),
                self.order(1, false)
            );
        }
        let (rows, scope) = self.rows(&outer);
        format!("(SELECT {}{rows})", self.aggregate(&scope.own, kind, false))
    }

    fn select(&self, outer: &[Field], kinds: &[Type]) -> String {
        let dice = self.dice;
        let (mut rows, mut scope) = self.rows(outer);
        let fields = scope.own.clone();
        let mut is_scalar = false;
        if dice.chance(35) {
            let (clauses, keys) = self.grouping(&fields, kinds);
            is_scalar = !clauses.starts_with(" GROUP BY");
            scope = Scope::flat(&keys);
            rows += &clauses;
        }
        let windowed = dice.chance(8) && scope.own.len() <= 14;
        let mut is_first = true;
        let output = |(position, kind): (usize, &Type)| {
            let value = match windowed && dice.chance(50) {
                true => self.window(&scope.own, *kind, std::mem::take(&mut is_first)),
                false => self.scalar(&scope, *kind, 2),
            };
            format!("{value} AS c{position}")
        };
        let mut outputs: Vec<_> = kinds.iter().enumerate().map(output).collect();
        // Without GROUP BY, only an aggregate in the list makes SQLite group.
        if is_scalar {
            outputs[0] = format!("{} AS c0", self.aggregate(&fields, kinds[0], false));
        }
        format!("SELECT {}{}{rows}", dice.maybe(12, || "DISTINCT ".into()), outputs.join(", "))
    }

    /// `GROUP BY` and `HAVING`, and what the outputs may then read.
    fn grouping(&self, fields: &[Field], kinds: &[Type]) -> (String, Vec<Field>) {
        let dice = self.dice;
        let mut visible = dice.several(0..=2, || dice.pick(fields));
        let keys = Vec::from_iter(visible.iter().map(|key| &*key.sql)).join(", ");
        let mut sql = match visible.len() {
            0 => String::new(),
            _ if dice.chance(30) && self.leaves_sqlite() => {
                visible
                    .push(Field { sql: format!("GROUPING({})", visible[0].sql), kind: Type::Int });
                format!(" GROUP BY {} ({keys})", dice.pick(&["ROLLUP", "CUBE"]))
            }
            _ => format!(" GROUP BY {keys}"),
        };
        visible.extend(
            kinds.iter().map(|&kind| Field { sql: self.aggregate(fields, kind, false), kind }),
        );
        sql += &dice.maybe(30, || format!(" HAVING {}", self.condition(&Scope::flat(&visible), 1)));
        (sql, visible)
    }

    /// `FROM` and `WHERE`.
    fn rows(&self, outer: &[Field]) -> (String, Scope) {
        let dice = self.dice;
        let sizes: &[usize] =
            if self.aliases.get() < 3 { &[1, 1, 1, 2, 2, 2, 3, 3, 4, 5] } else { &[1, 1, 2] };
        let (from, fields) = self.joined(outer, dice.pick(sizes));
        let scope = Scope::new(fields, outer);
        let mut conjuncts = dice.several(0..=1 + dice.below(2), || self.condition(&scope, 2));
        if !outer.is_empty() && dice.chance(75) {
            conjuncts.push(self.link(&scope.own, outer));
        }
        let keyword = if conjuncts.is_empty() { "" } else { " WHERE " };
        (format!(" FROM {from}{keyword}{}", conjuncts.join(" AND ")), scope)
    }

    /// A comparison between two sets of columns, which often follows a key.
    fn link(&self, left: &[Field], right: &[Field]) -> String {
        let dice = self.dice;
        let side = |fields: &[Field], suffixes: &[&str]| {
            let likely = |field: &&Field| suffixes.iter().any(|end| field.sql.ends_with(end));
            let likely: Vec<_> = fields.iter().filter(likely).cloned().collect();
            let column = self.column(&likely, Type::Int).filter(|_| dice.chance(70));
            column.unwrap_or_else(|| self.scalar(&Scope::flat(fields), Type::Int, 1))
        };
        let (parent, child) = if dice.chance(50) { (left, right) } else { (right, left) };
        let operator = match dice.below(10) {
            0 => self.comparison(),
            1 => "IS NOT DISTINCT FROM",
            _ => "=",
        };
        format!("({} {operator} {})", side(parent, &[".id"]), side(child, &[".a", ".b"]))
    }

    fn joined(&self, outer: &[Field], size: usize) -> (String, Vec<Field>) {
        let dice = self.dice;
        if size == 1 {
            return self.source(outer);
        }
        let right_size = if dice.chance(75) { 1 } else { 1 + dice.below(size - 1) };
        let (left, mut fields) = self.joined(outer, size - right_size);
        if right_size == 1 && dice.chance(25) && self.leaves_sqlite() {
            let (right, added) = self.derived(&[&fields, outer].concat());
            fields.extend(added);
            let kind = dice.pick(&["", "LEFT "]);
            return (format!("{left} {kind}JOIN LATERAL {right} ON TRUE"), fields);
        }
        let (right, added) = self.joined(outer, right_size);
        let right = if right_size > 1 { format!("({right})") } else { right };
        let mut on = dice.several(1..=1 + dice.below(4) / 3, || self.link(&fields, &added));
        fields.extend(added);
        if dice.chance(35) {
            let scope =
                Scope { allows_subqueries: dice.chance(30), ..Scope::new(fields.clone(), outer) };
            on.truncate(if dice.chance(15) { 0 } else { 2 });
            on.push(self.condition(&scope, 1));
        }
        let sql =
            match dice.pick(&["", "", "", "", "", "LEFT ", "LEFT ", "LEFT ", "RIGHT ", "FULL "]) {
                "" if dice.chance(8) => format!("{left} CROSS JOIN {right}"),
                kind => format!("{left} {kind}JOIN {right} ON {}", on.join(" AND ")),
            };
        (sql, fields)
    }

    fn source(&self, outer: &[Field]) -> (String, Vec<Field>) {
        let (dice, ctes) = (self.dice, self.ctes.borrow().clone());
        if dice.chance(25) && self.nests() {
            return self.derived(if dice.chance(50) { outer } else { &[] });
        }
        let alias = self.alias();
        if !ctes.is_empty() && dice.chance(60) {
            let (name, kinds) = dice.pick(&ctes);
            return (format!("{name} {alias}"), outputs(&alias, &kinds));
        }
        if dice.chance(3) {
            let row = || format!("SELECT {} AS c0", self.literal(Type::Int));
            let rows = dice.list(1..=3, " UNION ALL ", row);
            return (format!("({rows}) {alias}"), outputs(&alias, &[Type::Int]));
        }
        (format!("t{} {alias}", dice.below(TABLES)), table_fields(&alias))
    }

    fn derived(&self, outer: &[Field]) -> (String, Vec<Field>) {
        let (alias, kinds) = (self.alias(), self.types());
        (format!("({}) {alias}", self.query(outer, &kinds)), outputs(&alias, &kinds))
    }
}

pub(super) fn table_fields(alias: &str) -> Vec<Field> {
    COLUMNS.iter().map(|&(name, kind)| Field { sql: format!("{alias}.{name}"), kind }).collect()
}

fn outputs(alias: &str, kinds: &[Type]) -> Vec<Field> {
    kinds.iter().zip(0..).map(|(&kind, n)| Field { sql: format!("{alias}.c{n}"), kind }).collect()
}
