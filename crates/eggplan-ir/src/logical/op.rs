//! Logical operators, apart from their inputs.

use super::{
    Aggregate, CteScan, Extension, FunctionScan, Join, JoinKind, Lock, Recursive, Rel, Scan,
    Window, With, Write,
};
use crate::{ColumnId, ColumnSet, Expr, SortKey, Value};

/// A logical operator. It gives a bag of rows, in no order, over a set of columns.
///
/// There is no sort: an order is something that a [`Query`](crate::Query), a [`Limit`] or a
/// [`Window`] asks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Op {
    /// A table. No inputs.
    Scan(Scan),
    /// Rows written out. No inputs.
    Values(Values),
    /// The input's rows for which all these conjuncts are true.
    Filter(Vec<Expr>),
    /// Drops columns and computes new ones.
    Project(Project),
    /// A join whose right input does not read the left one.
    Join(Join),
    /// A join whose right input is evaluated for each left row, and may read it. Never full.
    Apply(Join),
    /// Groups its input.
    Aggregate(Aggregate),
    /// Adds window functions to its input's columns.
    Window(Window),
    /// The first rows in some order.
    Limit(Limit),
    /// `UNION`, `INTERSECT` or `EXCEPT`.
    SetOp(SetOp),
    /// A common table expression, and the plan that reads it.
    With(With),
    /// Reads a common table expression. No inputs.
    CteScan(CteScan),
    /// A recursive union.
    Recursive(Recursive),
    /// An operator of the embedder's own.
    Extension(Extension),
    /// Functions that give rows. No inputs.
    FunctionScan(FunctionScan),
    /// `FOR UPDATE` and its kin.
    Lock(Box<Lock>),
    /// `INSERT`, `UPDATE` or `DELETE`.
    Write(Box<Write>),
}

/// Rows written out. One row of no columns is a missing `FROM`, and no rows is an empty result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Values {
    /// The new columns.
    pub columns: Vec<ColumnId>,
    /// The rows, each with one expression for each column.
    pub rows: Vec<Vec<Expr>>,
}

impl Values {
    /// These rows.
    pub fn new(columns: Vec<ColumnId>, rows: Vec<Vec<Expr>>) -> Self {
        Self { columns, rows }
    }
}

/// Drops columns and computes new ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Project {
    /// The input columns that remain.
    pub keep: ColumnSet,
    /// The new columns. They read the input, not each other.
    pub computed: Vec<(ColumnId, Expr)>,
}

impl Project {
    /// Keeps some columns and adds others.
    pub fn new(keep: ColumnSet, computed: Vec<(ColumnId, Expr)>) -> Self {
        Self { keep, computed }
    }

    /// The expression for `column`, if it is computed here.
    pub fn definition(&self, column: ColumnId) -> Option<&Expr> {
        self.computed.iter().find(|(id, _)| *id == column).map(|(_, expr)| expr)
    }
}

/// `ORDER BY order LIMIT count OFFSET offset`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Limit {
    /// The order that says which rows are first. If it is empty, any will do.
    pub order: Vec<SortKey>,
    /// The most rows to give. It reads no columns.
    pub count: Option<Expr>,
    /// The rows to skip first. It reads no columns.
    pub offset: Option<Expr>,
}

impl Limit {
    /// A limit from expressions, which may hold parameters.
    pub fn new(order: Vec<SortKey>, count: Option<Expr>, offset: Option<Expr>) -> Self {
        Self { order, count, offset }
    }

    /// The first `count` rows.
    pub fn first(count: u64, order: Vec<SortKey>) -> Self {
        Self::new(order, Some(Expr::literal(i64::try_from(count).unwrap_or(i64::MAX))), None)
    }

    /// `OFFSET 0`, which drops no row, and which no expression may cross.
    pub fn fence(order: Vec<SortKey>) -> Self {
        Self::new(order, None, Some(Expr::literal(0)))
    }

    /// Whether it is a [`fence`](Self::fence).
    pub fn is_fence(&self) -> bool {
        self.count.is_none() && self.offset.as_ref().and_then(row_count) == Some(0)
    }

    /// The most rows that it gives, if that is a known number.
    pub fn known_count(&self) -> Option<u64> {
        row_count(self.count.as_ref()?)
    }

    /// The rows that it skips, if that is a known number.
    pub fn known_offset(&self) -> Option<u64> {
        self.offset.as_ref().map_or(Some(0), row_count)
    }

    /// The most rows that it reads, if that is a known number.
    pub fn known_end(&self) -> Option<u64> {
        self.known_count()?.checked_add(self.known_offset()?)
    }
}

fn row_count(expr: &Expr) -> Option<u64> {
    match expr.as_literal()? {
        Value::Integer(count) => u64::try_from(*count).ok(),
        _ => None,
    }
}

/// Which set operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum SetKind {
    /// The rows of any input. It takes two or more.
    Union,
    /// The rows of both its inputs.
    Intersect,
    /// The rows of its first input that its second lacks.
    Except,
}

/// A set operation. NULLs count as equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct SetOp {
    /// Which operation.
    pub kind: SetKind,
    /// Whether duplicates count, as in `UNION ALL`.
    pub all: bool,
    /// The new columns.
    pub columns: Vec<ColumnId>,
    /// For each input, the column behind each new one, of the same type. A column may repeat.
    pub inputs: Vec<Vec<ColumnId>>,
}

impl SetOp {
    /// A set operation.
    pub fn new(
        kind: SetKind,
        all: bool,
        columns: Vec<ColumnId>,
        inputs: Vec<Vec<ColumnId>>,
    ) -> Self {
        Self { kind, all, columns, inputs }
    }

    /// Whether it is `UNION ALL`.
    pub fn is_union_all(&self) -> bool {
        self.kind == SetKind::Union && self.all
    }
}

impl Op {
    /// The operator's name in plans.
    pub fn name(&self) -> &str {
        match self {
            Self::Scan(_) => "Scan",
            Self::Values(_) => "Values",
            Self::Filter(_) => "Filter",
            Self::Project(_) => "Project",
            Self::Join(_) => "Join",
            Self::Apply(_) => "Apply",
            Self::Aggregate(_) => "Aggregate",
            Self::Window(_) => "Window",
            Self::Limit(_) => "Limit",
            Self::SetOp(SetOp { kind: SetKind::Union, .. }) => "Union",
            Self::SetOp(SetOp { kind: SetKind::Intersect, .. }) => "Intersect",
            Self::SetOp(SetOp { kind: SetKind::Except, .. }) => "Except",
            Self::With(_) => "With",
            Self::CteScan(_) => "CteScan",
            Self::Recursive(_) => "Recursive",
            Self::Extension(extension) => extension.operator.name(),
            Self::FunctionScan(_) => "FunctionScan",
            Self::Lock(_) => "Lock",
            Self::Write(write) => write.name(),
        }
    }

    /// Calls `visit` on each of the operator's own expressions.
    pub fn for_each_expr<'a>(&'a self, visit: impl FnMut(&'a Expr)) {
        match self {
            Self::Values(values) => values.rows.iter().flatten().for_each(visit),
            Self::Filter(conjuncts) => conjuncts.iter().for_each(visit),
            Self::Project(project) => project.computed.iter().map(|(_, e)| e).for_each(visit),
            Self::Join(join) | Self::Apply(join) => join.exprs().for_each(visit),
            Self::Aggregate(a) => a.calls.iter().flat_map(|(_, call)| call.exprs()).for_each(visit),
            Self::Window(w) => w.calls.iter().flat_map(|(_, call)| call.exprs()).for_each(visit),
            Self::Limit(limit) => limit.count.iter().chain(&limit.offset).for_each(visit),
            Self::Extension(extension) => extension.arguments.iter().for_each(visit),
            Self::FunctionScan(f) => f.calls.iter().flat_map(|it| &it.arguments).for_each(visit),
            Self::Lock(lock) => lock.limit.count.iter().chain(&lock.limit.offset).for_each(visit),
            Self::Write(write) => write.exprs().for_each(visit),
            Self::Scan(_) | Self::SetOp(_) | Self::With(_) | Self::CteScan(_) => {}
            Self::Recursive(_) => {}
        }
    }

    /// Whether some rows could make it raise an error other than overflow.
    pub fn can_fail(&self) -> bool {
        let mut fails = match self {
            Self::Join(join) | Self::Apply(join) => join.kind == JoinKind::Single,
            Self::FunctionScan(f) => f.calls.iter().any(|it| it.function.can_fail(&it.arguments)),
            Self::Aggregate(aggregate) => {
                aggregate.calls.iter().any(|(_, call)| call.function.can_fail())
            }
            Self::Window(window) => window.calls.iter().any(|(_, call)| match &call.function {
                crate::WindowFunction::Aggregate(function) => function.can_fail(),
                _ => false,
            }),
            _ => false,
        };
        self.for_each_expr(|expr| fails |= expr.can_fail());
        fails
    }

    /// The same operator over mapped expressions.
    pub fn map_exprs(&self, mut map: impl FnMut(&Expr) -> Expr) -> Self {
        let mut op = self.clone();
        let mut replace = |expr: &mut Expr| *expr = map(expr);
        match &mut op {
            Self::Values(values) => values.rows.iter_mut().flatten().for_each(replace),
            Self::Filter(conjuncts) => conjuncts.iter_mut().for_each(replace),
            Self::Project(project) => project.computed.iter_mut().for_each(|(_, e)| replace(e)),
            Self::Limit(limit) => limit.count.iter_mut().chain(&mut limit.offset).for_each(replace),
            Self::Extension(extension) => extension.arguments.iter_mut().for_each(replace),
            Self::FunctionScan(f) => {
                f.calls.iter_mut().flat_map(|it| &mut it.arguments).for_each(replace)
            }
            Self::Lock(lock) => {
                lock.limit.count.iter_mut().chain(&mut lock.limit.offset).for_each(replace)
            }
            Self::Write(write) => write.for_each_expr_mut(replace),
            Self::Join(join) | Self::Apply(join) => *join = join.map_exprs(map),
            Self::Aggregate(a) => a.calls.iter_mut().for_each(|(_, c)| *c = c.map_exprs(&mut map)),
            Self::Window(w) => w.calls.iter_mut().for_each(|(_, c)| *c = c.map_exprs(&mut map)),
            Self::Scan(_) | Self::SetOp(_) | Self::With(_) | Self::CteScan(_) => {}
            Self::Recursive(_) => {}
        }
        op
    }

    /// The columns that it names: those of its expressions, keys and lists of columns to keep.
    pub fn reads(&self) -> ColumnSet {
        let mut read = match self {
            Self::Project(project) => project.keep.clone(),
            Self::Aggregate(aggregate) => aggregate.group.clone(),
            Self::Window(window) => {
                window.partition.iter().chain(window.order.iter().map(|key| key.column)).collect()
            }
            Self::Limit(limit) => limit.order.iter().map(|key| key.column).collect(),
            Self::SetOp(set) | Self::Recursive(Recursive { union: set, .. }) => {
                set.inputs.iter().flatten().copied().collect()
            }
            Self::Extension(extension) => extension.passed.clone(),
            Self::Lock(lock) => {
                let order = lock.limit.order.iter().map(|key| key.column);
                order.chain(lock.targets.iter().map(|(address, _)| *address)).collect()
            }
            Self::Write(write) => write.keys(),
            _ => ColumnSet::new(),
        };
        self.for_each_expr(|expr| read |= expr.columns());
        read
    }

    /// The columns that it brings into being.
    pub fn defines(&self) -> ColumnSet {
        match self {
            Self::Scan(scan) => scan.columns.clone(),
            Self::Project(project) => project.computed.iter().map(|(id, _)| *id).collect(),
            Self::Aggregate(aggregate) => aggregate.calls.iter().map(|(id, _)| *id).collect(),
            Self::Window(window) => window.calls.iter().map(|(id, _)| *id).collect(),
            Self::CteScan(scan) => scan.columns.iter().map(|(id, _)| *id).collect(),
            Self::Values(Values { columns, .. })
            | Self::SetOp(SetOp { columns, .. })
            | Self::Recursive(Recursive { union: SetOp { columns, .. }, .. })
            | Self::Extension(Extension { produced: columns, .. }) => {
                columns.iter().copied().collect()
            }
            Self::Join(join) | Self::Apply(join) => match join.kind {
                JoinKind::Mark { column, .. } => ColumnSet::of(column),
                _ => ColumnSet::new(),
            },
            Self::FunctionScan(scan) => scan.columns().collect(),
            Self::Write(write) => {
                write.returned.iter().chain(write.conflicting()).map(|(id, _)| *id).collect()
            }
            Self::Filter(_) | Self::Limit(_) | Self::Lock(_) | Self::With(_) => ColumnSet::new(),
        }
    }

    pub(super) fn columns(&self, inputs: &[Rel]) -> ColumnSet {
        match (self, inputs) {
            (Self::Join(join) | Self::Apply(join), [left, right]) => {
                join.kind.columns(left.columns(), right.columns())
            }
            (Self::Filter(_) | Self::Limit(_) | Self::Lock(_), [input])
            | (Self::With(_), [_, input]) => input.columns().clone(),
            (Self::Window(_), [input]) => input.columns() | &self.defines(),
            (Self::Project(Project { keep: passed, .. }), _)
            | (Self::Aggregate(Aggregate { group: passed, .. }), _)
            | (Self::Extension(Extension { passed, .. }), _) => passed | &self.defines(),
            (Self::Write(write), _) => {
                write.returned.iter().map(|(id, _)| *id).chain(write.passed.iter()).collect()
            }
            _ => self.defines(),
        }
    }
}
