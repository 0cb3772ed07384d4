//! `INSERT`, `UPDATE` and `DELETE`.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{ColumnId, ColumnSet, Expr, Name, SortKey, Table};

/// Changes a table by the rows of its first input, and gives one row for each that it writes.
///
/// It runs once and to the end, whether or not its rows are read. So it stands at the root of a
/// query or of a [`With`](crate::With)'s definition, under nothing that could drop a row. Every scan
/// of the query sees the tables as they were before any write.
///
/// Each [conflict that updates](OnConflict::update) has one further input, in order.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Write {
    /// The table, or a view that the engine can write.
    pub table: Arc<Table>,
    /// What is done to it.
    pub change: Change,
    /// What a row that breaks a constraint does, where SQLite's `OR …` says.
    pub on_violation: Option<Violation>,
    /// Each new column, with its position in the row that was stored or deleted: `RETURNING`.
    pub returned: Vec<(ColumnId, usize)>,
    /// The columns of the first input that it gives too.
    pub passed: ColumnSet,
    /// How long the engine must hold the changes back. The optimizer sets it.
    pub buffer: Buffer,
}

/// What a [`Write`] does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Change {
    /// Adds rows.
    Insert(Insert),
    /// Changes the rows at this [address](crate::Scan::address). Of several input rows with one
    /// address, any one counts.
    Update(ColumnId, Vec<Assignment>),
    /// Removes the rows at this address, each once.
    Delete(ColumnId),
}

/// The rows to add for each input row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Insert {
    /// The positions of the columns that are given. The others get their defaults.
    pub columns: Vec<usize>,
    /// Each has a [value](Assignment::value) for each of `columns`. `INSERT … SELECT` has one row,
    /// and `INSERT … VALUES` has an input of one row.
    pub rows: Vec<Vec<Option<Expr>>>,
    /// The order in which to take the input's rows, which shows in generated ids.
    pub order: Vec<SortKey>,
    /// Whose value an identity column does not take.
    pub overriding: Option<Overriding>,
    /// For a row whose key is taken, the first of these that names the key decides.
    pub on_conflict: Vec<OnConflict>,
    /// The columns of the row that has the key, with their positions, for `on_conflict` to read.
    pub existing: Vec<(ColumnId, usize)>,
    /// The same for the row that was to be added.
    pub excluded: Vec<(ColumnId, usize)>,
}

/// `SET column = value`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Assignment {
    /// The column's position.
    pub column: usize,
    /// The way to the part that is set, as in `tags[1]`. It is empty for the whole value.
    pub path: Vec<Subscript>,
    /// The value, or none for `DEFAULT`. The engine converts it to the column's type as it stores
    /// it: unlike a cast, that does not cut off text that is too long.
    pub value: Option<Expr>,
}

/// One step into a stored value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Subscript {
    /// `[index]`.
    Index(Expr),
    /// `[from:to]`.
    Slice(Option<Expr>, Option<Expr>),
    /// `.field`.
    Field(Name),
}

/// `ON CONFLICT`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct OnConflict {
    /// The keys that it is for.
    pub target: ConflictTarget,
    /// `DO UPDATE`, or none for `DO NOTHING`. Its input to the write is run for each conflict, and
    /// may read [`existing`](Insert::existing) and [`excluded`](Insert::excluded). If that gives a
    /// row, the assignments are made, and may read that row too.
    pub update: Option<Vec<Assignment>>,
}

/// The keys of an [`OnConflict`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum ConflictTarget {
    /// All.
    Any,
    /// The unique indexes with these keys, and a predicate that this one implies. As in an
    /// [`Index`](crate::Index), a column's id is its position.
    Index(Vec<Expr>, Option<Expr>),
    /// The named constraint.
    Constraint(Name),
}

/// `OVERRIDING … VALUE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Overriding {
    /// The one that the engine would generate.
    System,
    /// The one that is given.
    User,
}

/// What a row that breaks a constraint does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Violation {
    /// An error, which undoes the transaction.
    Rollback,
    /// An error, which undoes the statement.
    Abort,
    /// An error, which undoes nothing.
    Fail,
    /// The row is left out.
    Ignore,
    /// The rows that have its keys are deleted.
    Replace,
}

/// How long a [`Write`] must hold its changes back, so that no scan of the plan meets them: the
/// Halloween problem. An engine whose statements read a snapshot can ignore it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Buffer {
    /// Each row may be written as it arrives.
    None,
    /// Until the first input has ended.
    Input,
    /// Until all other operators have ended, since they read the table too.
    Statement,
}

impl Insert {
    /// Adds these rows for each input row.
    pub fn new(columns: Vec<usize>, rows: Vec<Vec<Option<Expr>>>) -> Self {
        Self { columns, rows, ..Self::default() }
    }
}

impl Assignment {
    /// Sets the whole of the column at this position.
    pub fn new(column: usize, value: Option<Expr>) -> Self {
        Self { column, path: Vec::new(), value }
    }

    /// Its subscripts and its value.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let subscripts = self.path.iter().flat_map(|step| match step {
            Subscript::Index(index) => [Some(index), None],
            Subscript::Slice(from, to) => [from.as_ref(), to.as_ref()],
            Subscript::Field(_) => [None, None],
        });
        subscripts.flatten().chain(&self.value)
    }

    fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let subscripts = self.path.iter_mut().flat_map(|step| match step {
            Subscript::Index(index) => [Some(index), None],
            Subscript::Slice(from, to) => [from.as_mut(), to.as_mut()],
            Subscript::Field(_) => [None, None],
        });
        subscripts.flatten().chain(&mut self.value)
    }
}

impl OnConflict {
    /// `ON CONFLICT target DO UPDATE SET update`, or `DO NOTHING`.
    pub fn new(target: ConflictTarget, update: Option<Vec<Assignment>>) -> Self {
        Self { target, update }
    }
}

impl Write {
    /// A write that returns no columns.
    pub fn new(table: Arc<Table>, change: Change) -> Self {
        let (on_violation, returned, passed) = Default::default();
        Self { table, change, on_violation, returned, passed, buffer: Buffer::Statement }
    }

    /// `Insert`, `Update` or `Delete`.
    pub fn name(&self) -> &'static str {
        match self.change {
            Change::Insert(_) => "Insert",
            Change::Update(..) => "Update",
            Change::Delete(_) => "Delete",
        }
    }

    /// The insert, if it is one.
    pub fn insert(&self) -> Option<&Insert> {
        match &self.change {
            Change::Insert(insert) => Some(insert),
            _ => None,
        }
    }

    /// The column that says which rows to update or delete.
    pub fn address(&self) -> Option<ColumnId> {
        match self.change {
            Change::Insert(_) => None,
            Change::Update(address, _) | Change::Delete(address) => Some(address),
        }
    }

    /// The assignments of an update, or those of an insert's conflicts.
    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        let (own, conflicts) = match &self.change {
            Change::Insert(insert) => (&[][..], &insert.on_conflict[..]),
            Change::Update(_, assignments) => (&assignments[..], &[][..]),
            Change::Delete(_) => Default::default(),
        };
        own.iter().chain(conflicts.iter().flat_map(|conflict| conflict.update.iter().flatten()))
    }

    /// The positions of the columns that it writes, in order: all of them, unless it is an update.
    /// The engine's triggers, generated columns and cascades may write more.
    pub fn written_columns(&self) -> Vec<usize> {
        let is_update = matches!(self.change, Change::Update(..));
        let is_written = |at: &usize| !is_update || self.assignments().any(|it| it.column == *at);
        (0..self.table.stored_width()).filter(is_written).collect()
    }

    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let cells = self.insert().into_iter().flat_map(|it| it.rows.iter().flatten().flatten());
        cells.chain(self.assignments().flat_map(Assignment::exprs))
    }

    pub(super) fn for_each_expr_mut(&mut self, mut visit: impl FnMut(&mut Expr)) {
        match &mut self.change {
            Change::Insert(Insert { rows, on_conflict, .. }) => {
                rows.iter_mut().flatten().flatten().for_each(&mut visit);
                let updates = on_conflict.iter_mut().flat_map(|it| it.update.iter_mut().flatten());
                updates.flat_map(Assignment::exprs_mut).for_each(visit);
            }
            Change::Update(_, all) => {
                all.iter_mut().flat_map(Assignment::exprs_mut).for_each(visit)
            }
            Change::Delete(_) => {}
        }
    }

    /// The columns of the two rows in a conflict.
    pub(crate) fn conflicting(&self) -> impl Iterator<Item = &(ColumnId, usize)> {
        self.insert().into_iter().flat_map(|it| it.existing.iter().chain(&it.excluded))
    }

    /// The columns that it names outside its expressions.
    pub(super) fn keys(&self) -> ColumnSet {
        let order = self.insert().into_iter().flat_map(|it| &it.order).map(|key| key.column);
        order.chain(self.address()).chain(self.passed.iter()).collect()
    }

    /// Renames the columns that it names or defines outside its expressions.
    pub(super) fn rename(&mut self, rename: impl Fn(ColumnId) -> ColumnId) {
        let id = |column: &mut ColumnId| *column = rename(*column);
        self.passed = self.passed.iter().map(&rename).collect();
        self.returned.iter_mut().for_each(|(column, _)| id(column));
        match &mut self.change {
            Change::Insert(Insert { order, existing, excluded, .. }) => {
                order.iter_mut().for_each(|key| id(&mut key.column));
                existing.iter_mut().chain(excluded).for_each(|(column, _)| id(column));
            }
            Change::Update(address, _) | Change::Delete(address) => id(address),
        }
    }

    fn identity(&self) -> impl Eq + Hash + '_ {
        let Self { table, change, on_violation, returned, passed, buffer } = self;
        (&table.name, change, on_violation, returned, passed, buffer)
    }
}

impl PartialEq for Write {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Write {}

impl Hash for Write {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
