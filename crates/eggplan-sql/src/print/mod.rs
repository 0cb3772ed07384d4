//! Turns a logical plan into one SQL statement.
//!
//! Operators are printed from the leaves up into a [`Select`], which takes one clause after
//! another and becomes a derived table only when SQL's order of clauses leaves no room for the
//! next. Each column is bound to the text that reads it there, so a projection costs no nesting.

mod aggregate;
mod cast;
mod collation;
mod cte;
mod error;
mod expr;
mod fences;
pub(crate) mod function;
mod function_scan;
mod guard;
mod implied;
mod index;
mod insert;
mod join;
mod json_each;
mod keys;
mod late;
mod length;
mod like;
pub(crate) mod literal;
mod lock;
mod lower;
pub(crate) mod names;
mod opaque;
mod order;
mod parameter;
mod places;
mod rel;
mod row;
mod scan;
mod second_row;
mod seek;
mod select;
mod set;
mod spine;
pub(crate) mod sql;
mod subquery;
mod sums;
mod window;
mod write;

use eggplan_ir::{ColumnId, ColumnSet, Columns, Expr, Op, Parameter, Query, Rel, with_stack};
pub use error::PrintError;
pub use fences::add_fences;
use hashbrown::{HashMap, HashSet};
pub use index::print_index;

pub use self::aggregate::AggregateClauses;
use self::cte::Ctes;
use self::names::Names;
use self::places::KnownPlaces;
use self::select::{Item, Select};
use self::sql::Sql;
pub(crate) use self::write::rereads_assigned;
use crate::Dialect;
use crate::dialect::{Abilities, Sqlite, Writer};

pub(crate) type Result<T, E = PrintError> = std::result::Result<T, E>;

/// The most nodes in one expression when written out. Shared parts can make it exponential.
const MAX_EXPR_SIZE: usize = 10_000_000;

/// Writes `query` as one statement that gives, on the dialect's engine, what the plan means.
///
/// Joins are written in the plan's order: the left input drives or probes, and the right one is
/// looked up or built. What the engine cannot do is refused by name.
pub fn print(query: &Query, dialect: Dialect) -> Result<String, PrintError> {
    print_by(query, dialect, dialect.writer())
}

/// Like [`print()`] for SQLite, on a connection that has the functions of `eggplan-sqlite`. With them
/// it computes what a stock SQLite cannot: exact quotients, intervals, regular expressions and more.
pub fn print_for_extended_sqlite(query: &Query) -> Result<String, PrintError> {
    print_by(query, Dialect::Sqlite, &Sqlite::Extended)
}

fn print_by(query: &Query, dialect: Dialect, writer: &'static dyn Writer) -> Result<String> {
    let mut printer = Printer {
        parameters: query.parameters.clone(),
        uses: vec![0; query.columns.len()],
        names: Names::avoiding_tables_of(&query.root),
        ..Printer::new(dialect, writer, query.columns.clone())
    };
    let query = &printer.with_keys(query)?;
    printer.count_uses(query)?;
    printer.statement(query).map(|text| printer.finish(&text))
}

/// A statement while it is written. A [`Writer`] asks it for the SQL of operands.
pub struct Printer {
    dialect: Dialect,
    pub(crate) writer: &'static dyn Writer,
    can: Abilities,
    /// The query's columns, and those that translations add.
    pub(crate) columns: Columns,
    /// How to read each column in the `SELECT` that holds it now.
    bindings: HashMap<ColumnId, Sql>,
    /// How often each of the query's own columns is read.
    uses: Vec<u8>,
    /// The computed columns whose expressions can raise an error.
    fallible: ColumnSet,
    /// How each opaque column is read from its table, before any derived table has it.
    opaque: HashMap<ColumnId, String>,
    parameters: Vec<Parameter>,
    names: Names,
    ctes: Ctes,
    pub(crate) places: KnownPlaces,
    /// The computed keys of the tables' indexes.
    pub(crate) indexed: HashSet<Expr>,
    /// The divisions whose divisor the `CASE` around them has tested.
    pub(crate) guarded: HashSet<Expr>,
    /// The terms of the sums, and their parts.
    pub(crate) summed: HashSet<Expr>,
    /// The operands of each `IS NOT DISTINCT FROM` that links the inputs of a join.
    pub(crate) null_safe_keys: HashSet<[Expr; 2]>,
    /// For a scalar subquery's column, a plan without whose rows nothing reads it.
    readers: HashMap<ColumnId, Rel>,
    /// The subqueries' columns that check for a second row where they are read.
    counted: ColumnSet,
    /// The sums whose overflow is raised where they are read.
    late_sums: ColumnSet,
}

impl Printer {
    fn new(dialect: Dialect, writer: &'static dyn Writer, columns: Columns) -> Self {
        Self {
            dialect,
            writer,
            can: writer.abilities(),
            columns,
            bindings: HashMap::new(),
            uses: Vec::new(),
            fallible: ColumnSet::new(),
            opaque: HashMap::new(),
            parameters: Vec::new(),
            names: Names::default(),
            ctes: Ctes::default(),
            places: KnownPlaces::default(),
            indexed: HashSet::new(),
            guarded: HashSet::new(),
            summed: HashSet::new(),
            null_safe_keys: HashSet::new(),
            readers: HashMap::new(),
            counted: ColumnSet::new(),
            late_sums: ColumnSet::new(),
        }
    }

    fn statement(&mut self, query: &Query) -> Result<String> {
        let body = match write::is_write(&query.root) {
            true => {
                let named = query.outputs.iter().map(|it| Ok((it.column, names::quote(&it.name)?)));
                let outputs = named.collect::<Result<Vec<_>>>()?;
                self.write_statement(&query.root, &outputs, &query.paddings(), !outputs.is_empty())?
            }
            false => self.result(query)?,
        };
        let statement = self.ctes.prefix(&[], &body);
        let lists = self.parameter_lists(&statement)?;
        Ok(if lists.is_empty() { statement } else { self.ctes.prefix(&lists, &body) })
    }

    fn result(&mut self, query: &Query) -> Result<String> {
        let mut select = self.rel(&query.root, &query.needed_columns())?;
        let outputs: Vec<_> = query.outputs.iter().map(|output| output.column).collect();
        if outputs.is_empty() && !self.can.empty_select_list {
            return self.refuse("a result without columns");
        }
        // A statement has one `WITH` clause.
        let has_own_with = !self.ctes.is_empty() || !self.parameters.is_empty();
        if (select.with.is_some() && has_own_with)
            || (outputs.is_empty() && select.compound.is_some())
        {
            select = self.derive(select)?;
        }
        let paddings = query.paddings();
        if select.compound.is_some() && paddings.iter().any(Option::is_some) {
            select = self.derive(select)?;
        }
        select = self.ready_to_list(select, &outputs)?;
        select = self.order_result(select, query)?;
        let mut items = Vec::new();
        for (output, padding) in query.outputs.iter().zip(paddings) {
            let name = Some(names::quote(&output.name)?);
            items.push(self.shown(&select, output.column, padding, name)?);
        }
        Ok(self.render_exactly(select, &items))
    }

    /// An item of the result. A `char(n)` gets its padding back.
    fn shown(
        &mut self,
        select: &Select,
        column: ColumnId,
        padding: Option<u32>,
        name: Option<String>,
    ) -> Result<Item> {
        match padding.and_then(|length| self.writer.padded(self.columns.expr(column), length)) {
            Some(padded) => Ok(Item { column: None, sql: self.expr(&padded)?, name }),
            None => self.item(select, column, name),
        }
    }

    fn count_uses(&mut self, query: &Query) -> Result<()> {
        let mut largest = 0;
        query
            .root
            .walk()
            .for_each(|rel| rel.op().for_each_expr(|expr| largest = largest.max(expr.size())));
        if largest > MAX_EXPR_SIZE {
            return self.refuse(format!("an expression of more than {MAX_EXPR_SIZE} parts"));
        }
        for column in query.outputs.iter().map(|output| output.column).chain(reads(&query.root)) {
            if let Some(uses) = self.uses.get_mut(column.index()) {
                *uses = uses.saturating_add(1);
            }
        }
        Ok(())
    }

    /// How often a column of `subquery` is read outside it.
    pub(crate) fn uses_outside(&self, subquery: &Rel, column: ColumnId) -> u8 {
        let inside = reads(subquery).into_iter().filter(|read| *read == column).count();
        match self.uses.get(column.index()) {
            Some(&all) if all < u8::MAX => all.saturating_sub(inside.try_into().unwrap_or(u8::MAX)),
            _ => u8::MAX,
        }
    }

    pub(crate) fn column(&self, column: ColumnId) -> Result<Sql> {
        let sql = self.binding(column)?;
        Ok(if self.late_sums.contains(column) { self.checked_sum(&sql) } else { sql })
    }

    fn binding(&self, column: ColumnId) -> Result<Sql> {
        let missing = || format!("nothing gives the column {}", self.columns.get(column));
        self.bindings.get(&column).cloned().ok_or_else(|| PrintError::Invalid(missing()))
    }

    /// Binds a column that `select` computes. One that must not be written out twice is pinned.
    pub(crate) fn define(&mut self, select: &mut Select, column: ColumnId, sql: Sql) {
        let read_again = self.uses.get(column.index()).is_none_or(|uses| *uses > 1);
        if sql.has(sql::VOLATILE) || (read_again && !sql.is_cheap()) {
            select.pinned.insert(column);
        }
        select.holds |= sql.holds;
        select.stored.remove(column);
        self.bindings.insert(column, sql);
    }

    fn item(&self, select: &Select, column: ColumnId, name: Option<String>) -> Result<Item> {
        let sql = match select.first_operand(column) {
            Some(sql) => sql.clone(),
            None => self.column(column)?,
        };
        Ok(Item { column: Some(column), sql, name })
    }

    fn finish(&self, marked: &str) -> String {
        names::requote(sql::lay_out(marked), &self.can)
    }

    /// The error which says that `what`, such as "a full join", cannot be written in this dialect.
    pub fn refuse<T>(&self, what: impl Into<String>) -> Result<T> {
        Err(PrintError::Unsupported { what: what.into(), dialect: self.dialect })
    }
}

/// Each column, as often as the plan reads it.
fn reads(root: &Rel) -> Vec<ColumnId> {
    let mut read = Vec::new();
    for rel in root.walk() {
        rel.op().for_each_expr(|expr| collect_columns(expr, &mut read));
        match rel.op() {
            Op::Aggregate(aggregate) => read.extend(aggregate.group.iter()),
            Op::Window(_) | Op::Limit(_) => read.extend(rel.op().reads().iter()),
            Op::SetOp(set) => read.extend(set.inputs.iter().flatten()),
            _ => {}
        }
    }
    read
}

fn collect_columns(expr: &Expr, read: &mut Vec<ColumnId>) {
    read.extend(expr.as_column());
    if !expr.columns().is_empty() {
        with_stack(|| expr.children().for_each(|child| collect_columns(child, read)));
    }
}
