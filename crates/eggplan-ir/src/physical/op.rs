//! Physical operators, apart from their inputs.

use super::{Distribution, IndexScan, MultiIndexScan, SkipScan, TableScan};
use crate::{
    Aggregate, ColumnId, CompareOp, CteScan, Expr, ExprKind, Extension, FunctionScan, Join,
    JoinKind, Limit, Lock, Name, Project, Recursive, SetOp, SortKey, Values, Window, With, Write,
};

/// A physical operator. A join's inputs are always its left one, then its right one.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum PhysicalOp {
    /// Reads a table.
    TableScan(TableScan),
    /// Reads part of an index.
    IndexScan(IndexScan),
    /// Finds each group's extremes in an index.
    SkipScan(SkipScan),
    /// Gives rows that are written out.
    Values(Values),
    /// Keeps, in order, the rows for which all these conjuncts are true.
    Filter(Vec<Expr>),
    /// Drops and computes columns, keeping the order.
    Project(Project),
    /// Builds a hash table of the given side and probes it with the other. If it builds on the
    /// right and is not a full join, it keeps the left input's order.
    HashJoin(EquiJoin, Side),
    /// Merges inputs that are both sorted by the keys, ascending with NULLs last. Unless it is a
    /// full join, it keeps the left input's order.
    MergeJoin(EquiJoin),
    /// Tests each left row against the right rows, which are computed once. Unless it is a full
    /// join, it keeps the left input's order.
    NestedLoopJoin(Join),
    /// For each left row, in order, runs the right input: a scan of indexes whose seeks read that
    /// row, perhaps under filters, a [`Remote`](Self::Remote) and a projection. With at most one left
    /// row, it keeps the order of that scan.
    IndexLookupJoin(Join),
    /// For each left row, in order, runs the right input, which may read that row.
    Apply(Join),
    /// Groups rows in a hash table.
    HashAggregate(Aggregate),
    /// Groups rows that arrive group by group, keeping the order. It has no grouping sets.
    StreamAggregate(Aggregate),
    /// Computes window functions over rows that arrive partition by partition, each in the
    /// window's order. It keeps the order.
    Window(Window),
    /// Sorts.
    Sort(Vec<SortKey>),
    /// Keeps the first rows of an unsorted input, and gives them sorted.
    TopN(Limit),
    /// Stops early, on an input that is already in the limit's order.
    Limit(Limit),
    /// `UNION ALL` gives one input after the other. The other operations use a hash table.
    SetOp(SetOp),
    /// Stores the rows of its first input, then gives those of its second, in their order.
    With(With),
    /// Reads stored rows.
    CteScan(CteScan),
    /// Runs a recursive union.
    Recursive(Recursive),
    /// Moves rows between workers.
    Exchange(Exchange),
    /// Has the named source run the input, and fetches its rows, in order. The values of parameters
    /// and outer columns go with each request.
    Remote(Name),
    /// An operator of the embedder's own.
    Extension(Extension),
    /// Reads the rows that a union or an intersection of index searches finds.
    MultiIndexScan(MultiIndexScan),
    /// Calls functions that give rows, and gives those in their order.
    FunctionScan(FunctionScan),
    /// Locks rows one by one and stops early, on an input that is already in the lock's order.
    Lock(Box<Lock>),
    /// Changes a table. The input of an insert is already in its order.
    Write(Box<Write>),
}

/// One input of a join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Side {
    /// The first.
    Left,
    /// The second.
    Right,
}

/// A join with its equalities drawn out.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct EquiJoin {
    /// Which rows and columns it gives.
    pub kind: JoinKind,
    /// The equalities. There are none only in a mark join whose test is an equality between the
    /// sides, which is then what is hashed. [`JoinKey::new`] gives its sides one type.
    pub keys: Vec<JoinKey>,
    /// The other conjuncts that a pair must satisfy.
    pub residual: Vec<Expr>,
}

impl EquiJoin {
    /// A join on `keys` and `residual`.
    pub fn new(kind: JoinKind, keys: Vec<JoinKey>, residual: Vec<Expr>) -> Self {
        Self { kind, keys, residual }
    }

    /// The same join with its keys as ordinary conjuncts.
    pub fn to_join(&self) -> Join {
        let on = self.keys.iter().map(JoinKey::to_expr).chain(self.residual.iter().cloned());
        Join::new(self.kind.clone(), on.collect())
    }
}

/// An equality between the two sides of a join.
///
/// Both have one type, unless one has a type of the engine's own, which only the engine can convert.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct JoinKey {
    /// The value from the left row.
    pub left: Expr,
    /// The value from the right row.
    pub right: Expr,
    /// Whether two NULLs match.
    pub nulls_match: bool,
}

impl JoinKey {
    /// `left = right`, or `left IS NOT DISTINCT FROM right` if `nulls_match`. Numbers of two types
    /// are cast to one that holds both exactly, which keeps their order.
    pub fn new(left: Expr, right: Expr, nulls_match: bool) -> Self {
        match left.data_type().exact_common(right.data_type()) {
            Some(both) => {
                Self { left: left.cast(both.clone()), right: right.cast(both), nulls_match }
            }
            None => Self { left, right, nulls_match },
        }
    }

    /// The two sides without the casts that only widen them, which a comparison does not need.
    pub fn operands(&self) -> [&Expr; 2] {
        [&self.left, &self.right].map(|side| match side.kind() {
            ExprKind::Cast(narrow) if narrow.data_type().widens_to(side.data_type()) => narrow,
            _ => side,
        })
    }

    /// The equality of the [`operands`](Self::operands), as a condition.
    pub fn to_expr(&self) -> Expr {
        let op = if self.nulls_match { CompareOp::NotDistinct } else { CompareOp::Eq };
        let [left, right] = self.operands();
        left.clone().compare(op, right.clone())
    }

    /// The two columns, if neither side computes anything.
    pub fn as_columns(&self) -> Option<(ColumnId, ColumnId)> {
        Some((self.left.as_column()?, self.right.as_column()?))
    }
}

/// A move of rows between workers.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Exchange {
    /// Where the rows go.
    pub to: Distribution,
    /// The order in which each worker sends its rows, and in which they are merged.
    pub order: Vec<SortKey>,
}

impl Exchange {
    /// An exchange that keeps `order`, which may be empty.
    pub fn new(to: Distribution, order: Vec<SortKey>) -> Self {
        Self { to, order }
    }
}

impl PhysicalOp {
    /// The operator's name in plans.
    pub fn name(&self) -> &str {
        match self {
            Self::TableScan(_) => "TableScan",
            Self::IndexScan(_) => "IndexScan",
            Self::MultiIndexScan(read) if read.branches.len() == 1 => "IndexIntersection",
            Self::MultiIndexScan(_) => "IndexUnion",
            Self::SkipScan(_) => "SkipScan",
            Self::Values(_) => "Values",
            Self::Filter(_) => "Filter",
            Self::Project(_) => "Project",
            Self::HashJoin(..) => "HashJoin",
            Self::MergeJoin(_) => "MergeJoin",
            Self::NestedLoopJoin(_) => "NestedLoopJoin",
            Self::IndexLookupJoin(_) => "IndexLookupJoin",
            Self::Apply(_) => "Apply",
            Self::HashAggregate(_) => "HashAggregate",
            Self::StreamAggregate(_) => "StreamAggregate",
            Self::Window(_) => "Window",
            Self::Sort(_) => "Sort",
            Self::TopN(_) => "TopN",
            Self::Limit(_) => "Limit",
            Self::SetOp(set) if set.is_union_all() => "Append",
            Self::SetOp(_) => "HashSetOp",
            Self::With(_) => "With",
            Self::CteScan(_) => "CteScan",
            Self::Recursive(_) => "Recursive",
            Self::Exchange(_) => "Exchange",
            Self::Remote(_) => "Remote",
            Self::Extension(extension) => extension.operator.name(),
            Self::FunctionScan(_) => "FunctionScan",
            Self::Lock(_) => "Lock",
            Self::Write(write) => write.name(),
        }
    }
}
