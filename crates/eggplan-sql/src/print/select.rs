//! One `SELECT` while its clauses are gathered.

use eggplan_ir::{ColumnId, ColumnSet, Expr, SortKey};
use hashbrown::HashMap;
use itertools::Itertools;

use super::names::Scope;
use super::sql::{self, AGGREGATE, Holds, LINE, Sql, VOLATILE};
use super::{Printer, Result};

/// Derived tables that nest deeper than this move to the `WITH` clause. That reads better, and
/// SQLite's parser before 3.46 has a small stack.
const MAX_NESTING: usize = 3;

/// The last clause that a `SELECT` has, in the order in which SQL evaluates them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    #[default]
    Rows,
    Grouped,
    Windowed,
    Compound,
    Limited,
}

/// A `SELECT` without its list, which whatever reads it supplies.
#[derive(Default)]
pub(crate) struct Select {
    pub stage: Stage,
    pub from: From,
    pub filter: Vec<Sql>,
    pub grouping: Option<Grouping>,
    pub having: Vec<Sql>,
    pub compound: Option<Compound>,
    pub order: Vec<OrderKey>,
    pub limit: Option<String>,
    /// `FOR UPDATE` or the like.
    pub lock: Option<String>,
    /// Common table expressions that cannot move to the top of the statement.
    pub with: Option<String>,

    /// The columns that are still needed.
    pub columns: ColumnSet,
    /// The columns that are plain columns of something in `from`.
    pub stored: ColumnSet,
    /// The computed columns that only a derived table may hand to other expressions.
    pub pinned: ColumnSet,
    /// The columns that it reads from enclosing queries.
    pub outer: ColumnSet,
    /// What its own clauses and columns hold.
    pub holds: Holds,
    /// Whether it reads a common table expression that is not at the top of the statement.
    pub reads_local_cte: bool,
    /// How many levels of queries it holds.
    pub nesting: usize,
}

/// A `FROM` clause.
#[derive(Default)]
pub(crate) struct From {
    /// The first table. Empty if there is no `FROM`.
    pub first: String,
    /// The joins that follow it.
    pub joins: String,
    /// How many tables SQLite will see here once it has flattened derived tables.
    pub tables: usize,
    /// The columns that it reads from enclosing queries.
    pub outer: ColumnSet,
    /// Whether it reads anything but stored tables.
    pub has_query: bool,
    /// Whether it has a right or full join.
    pub pads_left: bool,
    /// Whether it reads the last round of a recursive query.
    pub is_recursive: bool,
}

pub(crate) enum Grouping {
    /// One group of all rows.
    Whole,
    Keys(Vec<String>),
    /// Keys without aggregates, which may be spelled `DISTINCT`.
    Distinct(Vec<String>),
}

/// A set operation, whose first `SELECT` still lacks the names of its columns.
pub(crate) struct Compound {
    pub columns: Vec<ColumnId>,
    pub keyword: &'static str,
    pub first: Vec<Sql>,
    pub rest: String,
}

pub(crate) struct OrderKey {
    pub key: SortKey,
    /// Unset in a set operation, which is sorted by position.
    pub sql: Option<Sql>,
    pub direction: &'static str,
}

/// An entry of a `SELECT` list.
pub(crate) struct Item {
    pub column: Option<ColumnId>,
    pub sql: Sql,
    /// Its name, quoted, if that matters.
    pub name: Option<String>,
}

impl Item {
    pub(crate) fn unnamed(sql: Sql) -> Self {
        Self { column: None, sql, name: None }
    }

    /// The name, unless the item is a column that has it already.
    fn alias(&self) -> Option<&str> {
        self.name.as_deref().filter(|name| {
            let qualifier = self.sql.text.strip_suffix(name).and_then(|s| s.strip_suffix('.'));
            !qualifier.is_some_and(super::names::is_word)
        })
    }

    pub(super) fn text(&self) -> String {
        self.alias().map_or_else(|| self.sql.text.clone(), |name| format!("{} AS {name}", self.sql))
    }
}

impl From {
    pub(crate) fn table(text: String) -> Self {
        Self { first: text, tables: 1, ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    pub(crate) fn is_join(&self) -> bool {
        !self.joins.is_empty()
    }
}

impl Select {
    /// What the first `SELECT` of a set operation lists for `column`.
    pub(crate) fn first_operand(&self, column: ColumnId) -> Option<&Sql> {
        let compound = self.compound.as_ref()?;
        compound.first.get(compound.columns.iter().position(|each| *each == column)?)
    }

    /// Adds conjuncts to `WHERE`, or to `HAVING` once it is grouped.
    pub(crate) fn restrict(&mut self, conjuncts: Vec<Sql>) {
        self.holds |= sql::holds(&conjuncts);
        if self.stage == Stage::Rows { &mut self.filter } else { &mut self.having }
            .extend(conjuncts);
    }

    pub(crate) fn has(&self, any: Holds) -> bool {
        self.holds & any != 0
    }

    /// Whether it means the same at the top of the statement.
    pub(crate) fn is_self_contained(&self) -> bool {
        self.outer.is_empty() && !self.reads_local_cte
    }

    /// Takes over what must be known about a query that now stands inside this one.
    pub(crate) fn enclose(&mut self, inner: &Select) {
        self.nesting = self.nesting.max(inner.nesting + 1);
        self.reads_local_cte |= inner.reads_local_cte;
    }

    fn is_distinct(&self, items: &[Item]) -> bool {
        let Some(Grouping::Distinct(keys)) = &self.grouping else { return false };
        let listed = || items.iter().map(|item| &item.sql.text);
        let is_listed = |key: &OrderKey| items.iter().any(|i| i.column == Some(key.key.column));
        self.having.is_empty()
            && listed().sorted().dedup().eq(keys.iter().sorted().dedup())
            && self.order.iter().all(is_listed)
    }

    /// A listed key that is computed is sorted by its name or position, so it is computed once.
    fn order_by(&self, items: &[Item]) -> Vec<String> {
        let is_unique = |name: &str| {
            let names = items.iter().filter_map(|other| other.name.as_deref());
            let bare = name.trim_matches('"');
            names.filter(|other| other.trim_matches('"').eq_ignore_ascii_case(bare)).count() == 1
        };
        let spell = |OrderKey { key, sql, direction }: &OrderKey| {
            let listed = items.iter().find_position(|item| item.column == Some(key.column));
            let text = match (sql, listed) {
                (Some(sql), _) if self.stored.contains(key.column) => sql.text.clone(),
                (Some(sql), Some((_, item))) if item.name.is_some() && item.alias().is_none() => {
                    sql.text.clone()
                }
                (Some(_), Some((_, item)))
                    if let Some(name) = item.alias().filter(|n| is_unique(n)) =>
                {
                    name.to_owned()
                }
                (_, Some((position, _))) => (position + 1).to_string(),
                (sql, None) => sql.iter().join(""),
            };
            text + direction
        };
        self.order.iter().map(spell).collect()
    }
}

impl Printer {
    /// The whole text, with a constant in the list if nothing else is.
    pub(crate) fn render(&mut self, select: Select, items: &[Item]) -> String {
        match items {
            [] => self.render_exactly(select, &[Item::unnamed(Sql::atom("1"))]),
            _ => self.render_exactly(select, items),
        }
    }

    pub(crate) fn render_exactly(&mut self, mut select: Select, items: &[Item]) -> String {
        let with = select.with.take().map(|with| with + LINE).unwrap_or_default();
        let (keyword, rest) = self.clauses(select, items);
        let list = items.iter().map(Item::text).collect_vec();
        format!("{with}{}{rest}", sql::list(keyword, &list))
    }

    /// The keyword before the list, and all that comes after it.
    pub(crate) fn clauses(&mut self, select: Select, items: &[Item]) -> (&'static str, String) {
        let is_distinct = select.is_distinct(items);
        let mut keyword = if is_distinct { "SELECT DISTINCT" } else { "SELECT" };
        let order = select.order_by(items);
        let mut text = String::new();
        let mut add = |clause: String| text.extend([LINE, &clause]);
        if !select.from.is_empty() {
            add(format!("FROM {}{}", select.from.first, select.from.joins));
        }
        if !select.filter.is_empty() {
            add(format!("WHERE {}", sql::conjunction(&select.filter)));
        }
        if let Some(Grouping::Keys(keys) | Grouping::Distinct(keys)) = &select.grouping
            && !is_distinct
        {
            add(sql::list("GROUP BY", keys));
        }
        if !select.having.is_empty() {
            add(format!("HAVING {}", sql::conjunction(&select.having)));
        }
        let lists_aggregate = items.iter().any(|item| item.sql.has(AGGREGATE));
        if matches!(select.grouping, Some(Grouping::Whole)) && !lists_aggregate {
            // Only an aggregate in the list makes one row of all. These items read none of them.
            let one_row = sql::parenthesize(&format!("SELECT count(*){text}"));
            text = format!("{LINE}FROM {one_row} AS one_row");
        }
        if let Some(compound) = select.compound {
            (keyword, text) = (compound.keyword, compound.rest);
        }
        if !order.is_empty() {
            text.extend([LINE, &sql::list("ORDER BY", &order)]);
        }
        for clause in select.limit.iter().chain(&select.lock) {
            text.extend([LINE, clause]);
        }
        (keyword, text)
    }

    /// `select`, or a derived table of it if it is past `stage` or has pinned any of `reads`.
    pub(crate) fn ready(
        &mut self,
        select: Select,
        stage: Stage,
        reads: &ColumnSet,
    ) -> Result<Select> {
        let may_repeat = self.must_stay_flat(&select) && !select.has(VOLATILE);
        let is_pinned = select.pinned.intersects(reads) && !may_repeat;
        if select.stage > stage || is_pinned || select.compound.is_some() || select.with.is_some() {
            self.derive(select)
        } else {
            Ok(select)
        }
    }

    /// `select`, or a derived table of it if it cannot list exactly these columns.
    pub(crate) fn ready_to_list(&mut self, select: Select, listed: &[ColumnId]) -> Result<Select> {
        let repeats_pinned = listed.iter().filter(|c| select.pinned.contains(**c)).duplicates();
        let fits = match &select.compound {
            Some(compound) => compound.columns == listed,
            None => repeats_pinned.count() == 0,
        };
        if fits { Ok(select) } else { self.derive(select) }
    }

    /// The text of `select` with a name for each needed column, and those names.
    pub(crate) fn with_names(
        &mut self,
        select: Select,
    ) -> Result<(String, Vec<(ColumnId, String)>)> {
        let listed = match &select.compound {
            Some(compound) => compound.columns.clone(),
            None => select.columns.iter().collect(),
        };
        let mut scope = Scope::default();
        let (mut names, mut items) = (Vec::new(), Vec::new());
        for (position, column) in listed.into_iter().enumerate() {
            let name = scope.fresh(self.columns.get(column).name)?;
            let sql = match select.compound.as_ref().and_then(|set| set.first.get(position)) {
                Some(sql) => sql.clone(),
                None => self.binding(column)?,
            };
            items.push(Item { column: Some(column), sql, name: Some(name.clone()) });
            names.push((column, name));
        }
        Ok((self.render(select, &items), names))
    }

    /// A new `SELECT` from `select` as a derived table.
    pub(crate) fn derive(&mut self, select: Select) -> Result<Select> {
        let repeats_if_merged = select.has(VOLATILE) || !select.pinned.is_empty();
        self.derive_as(select, repeats_if_merged)
    }

    /// A derived table of `select` that also has copies of the `outer` columns, and a way to read
    /// those instead. DuckDB takes no outer column in a window or an outer join's condition.
    pub(crate) fn derive_with_copies(
        &mut self,
        mut select: Select,
        outer: &ColumnSet,
    ) -> Result<(Select, impl Fn(&Expr) -> Expr + use<>)> {
        let mut copies = HashMap::new();
        for column in outer.iter() {
            let (copy, sql) = (self.columns.add_like(column), self.column(column)?);
            self.define(&mut select, copy, sql);
            select.columns.insert(copy);
            copies.insert(column, copy);
        }
        select.outer |= outer;
        let localize = move |expr: &Expr| expr.rename(|id| copies.get(&id).copied().unwrap_or(id));
        Ok((self.derive(select)?, localize))
    }

    /// Whether `select` reads the last round of a recursion, which the engine takes in no subquery.
    pub(crate) fn must_stay_flat(&self, select: &Select) -> bool {
        select.from.is_recursive && !self.can.recursion_in_subquery
    }

    pub(crate) fn check_nestable(&self, select: &Select) -> Result<()> {
        match self.must_stay_flat(select) {
            true => self.refuse("a recursive query that reads itself inside a subquery"),
            false => Ok(()),
        }
    }

    fn offset_zero(&self) -> String {
        self.can.no_limit.map(|all| format!("LIMIT {all} ")).unwrap_or_default() + "OFFSET 0"
    }

    /// A derived table of `select` into which no engine moves a condition or an expression.
    pub(crate) fn fence(&mut self, mut select: Select) -> Result<Select> {
        match &mut select.limit {
            Some(limit) if limit.contains("OFFSET") => {}
            Some(limit) => *limit += " OFFSET 0",
            none => *none = Some(self.offset_zero()),
        }
        self.derive(select)
    }

    /// Like [`derive`](Self::derive). A `fenced` table is one that the engine must not merge into
    /// the query around it.
    pub(crate) fn derive_as(&mut self, mut select: Select, fenced: bool) -> Result<Select> {
        self.check_nestable(&select)?;
        self.keep_empty_group(&mut select);
        // SQLite merges any derived table, and PostgreSQL would then repeat a volatile subquery.
        let is_merged =
            self.can.only_nested_loops || (select.has(VOLATILE) && !self.can.unnests_subqueries);
        if fenced && select.stage == Stage::Rows && is_merged {
            select.limit = Some(self.offset_zero());
        }
        let may_merge = select.limit.is_none() && select.grouping.is_none();
        let tables = if may_merge { select.from.tables.max(1) } else { 1 };
        let hoists = select.nesting >= MAX_NESTING && select.is_self_contained();
        let mut derived = Select {
            columns: select.columns.clone(),
            outer: select.outer.clone(),
            ..Select::default()
        };
        if !hoists {
            derived.enclose(&select);
        }
        let (text, names) = self.with_names(select)?;
        let table = if hoists { self.hoist("step", &text, "")? } else { sql::parenthesize(&text) };
        self.read_table(&mut derived, &table, if hoists { &table } else { "q" }, &names)?;
        derived.from.tables = tables;
        derived.from.has_query = true;
        derived.from.outer = derived.outer.clone();
        Ok(derived)
    }

    /// Makes `table` the `FROM` of `select`, under an alias like `alias`, and binds its columns.
    pub(crate) fn read_table(
        &mut self,
        select: &mut Select,
        table: &str,
        alias: &str,
        names: &[(ColumnId, String)],
    ) -> Result<String> {
        let alias = self.names.aliases.fresh(alias)?;
        for (column, name) in names {
            self.bindings.insert(*column, Sql::column(&alias, name));
            select.stored.insert(*column);
        }
        let text = if alias == table { alias.clone() } else { format!("{table} AS {alias}") };
        select.from = From::table(text);
        Ok(alias)
    }
}
