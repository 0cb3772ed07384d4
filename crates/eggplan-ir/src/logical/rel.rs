//! Trees of logical operators.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::{
    Aggregate, CteId, Facts, Join, JoinKind, Limit, Op, Project, Recursive, Scan, Values, With,
};
use crate::stack::SHALLOW;
use crate::{ColumnId, ColumnSet, Expr, Volatility, with_stack};

/// A logical plan: an operator over its inputs. It is immutable, and a clone shares the tree.
///
/// Within one tree, each column is defined once. Equality is structural.
#[derive(Clone)]
pub struct Rel(Arc<Node>);

struct Node {
    op: Op,
    inputs: SmallVec<[Rel; 2]>,
    columns: ColumnSet,
    outer: ColumnSet,
    op_hash: u64,
    hash: u64,
    size: u32,
    depth: u32,
    volatility: Volatility,
    can_fail: bool,
    reads_cte: bool,
    /// The ids of the common table expressions that it reads and does not define, if there are any.
    outer_ctes: Option<Arc<ColumnSet>>,
    is_pinned: bool,
    writes: bool,
    facts: OnceLock<Box<Facts>>,
}

impl Rel {
    /// `op` over `inputs`, exactly as given.
    pub fn new(op: Op, inputs: impl IntoIterator<Item = Rel>) -> Self {
        let inputs: SmallVec<[Rel; 2]> = inputs.into_iter().collect();
        let hasher = foldhash::fast::FixedState::default();
        let op_hash = hasher.hash_one(&op);
        let mut node = Node {
            columns: op.columns(&inputs),
            outer: outer_columns(&op, &inputs),
            op_hash,
            hash: hasher.hash_one((op_hash, &inputs)),
            size: 1,
            depth: 1,
            volatility: own_volatility(&op),
            can_fail: op.can_fail(),
            reads_cte: matches!(op, Op::CteScan(_)),
            outer_ctes: None,
            is_pinned: match &op {
                Op::Scan(scan) => scan.table.pin.is_some(),
                other => matches!(other, Op::Write(_)),
            },
            writes: matches!(op, Op::Write(_)),
            facts: OnceLock::new(),
            op,
            inputs,
        };
        for Rel(input) in &node.inputs {
            node.size = node.size.saturating_add(input.size);
            node.depth = node.depth.max(input.depth + 1);
            node.volatility = node.volatility.max(input.volatility);
            node.can_fail |= input.can_fail;
            node.reads_cte |= input.reads_cte;
            node.is_pinned |= input.is_pinned;
            node.writes |= input.writes;
        }
        if node.reads_cte {
            node.outer_ctes = outer_ctes(&node.op, &node.inputs);
        }
        Self(Arc::new(node))
    }

    /// Reads a table.
    pub fn scan(scan: Scan) -> Self {
        Self::new(Op::Scan(scan), [])
    }

    /// One row of no columns.
    pub fn unit() -> Self {
        Self::new(Op::Values(Values::new(vec![], vec![vec![]])), [])
    }

    /// No rows.
    pub fn empty(columns: &ColumnSet) -> Self {
        Self::new(Op::Values(Values::new(columns.iter().collect(), vec![])), [])
    }

    /// The rows for which all the conjuncts are true. With none, it is `self`.
    pub fn filter(self, conjuncts: Vec<Expr>) -> Self {
        if conjuncts.is_empty() { self } else { Self::new(Op::Filter(conjuncts), [self]) }
    }

    /// Keeps some columns and computes others. If that changes nothing, it is `self`.
    pub fn project(self, keep: ColumnSet, computed: Vec<(ColumnId, Expr)>) -> Self {
        if computed.is_empty() && keep == *self.columns() {
            return self;
        }
        Self::new(Op::Project(Project::new(keep, computed)), [self])
    }

    /// Keeps every column and computes more.
    pub fn extend(self, computed: Vec<(ColumnId, Expr)>) -> Self {
        let keep = self.columns().clone();
        self.project(keep, computed)
    }

    /// Joins `right` to this.
    pub fn join(self, kind: JoinKind, right: Rel, on: Vec<Expr>) -> Self {
        Self::new(Op::Join(Join::new(kind, on)), [self, right])
    }

    /// Joins `right`, which may read this plan's columns, to each of its rows.
    pub fn apply(self, kind: JoinKind, right: Rel, on: Vec<Expr>) -> Self {
        Self::new(Op::Apply(Join::new(kind, on)), [self, right])
    }

    /// Groups the rows.
    pub fn aggregate(self, aggregate: Aggregate) -> Self {
        Self::new(Op::Aggregate(aggregate), [self])
    }

    /// Takes the first rows.
    pub fn limit(self, limit: Limit) -> Self {
        Self::new(Op::Limit(limit), [self])
    }

    /// The same rows behind a [fence](Limit::fence), unless they come from a limit already.
    pub fn fence(self) -> Self {
        if matches!(self.op(), Op::Limit(_)) { self } else { self.limit(Limit::fence(Vec::new())) }
    }

    /// The top operator.
    pub fn op(&self) -> &Op {
        &self.0.op
    }

    /// Its inputs.
    pub fn inputs(&self) -> &[Rel] {
        &self.0.inputs
    }

    /// The operator with its inputs, for matching both at once.
    pub fn parts(&self) -> (&Op, &[Rel]) {
        (self.op(), self.inputs())
    }

    /// The columns that it gives.
    pub fn columns(&self) -> &ColumnSet {
        &self.0.columns
    }

    /// The columns that it reads from the left side of an enclosing Apply.
    pub fn outer_columns(&self) -> &ColumnSet {
        &self.0.outer
    }

    /// What is proved about its rows. It is worked out on first use.
    pub fn facts(&self) -> &Facts {
        self.0.facts.get_or_init(|| with_stack(|| Box::new(Facts::derive(self))))
    }

    /// The number of operators.
    pub fn size(&self) -> usize {
        self.0.size as usize
    }

    /// The number of operators on the longest path down.
    pub fn depth(&self) -> usize {
        self.0.depth as usize
    }

    /// The volatility of its most volatile expression or operator.
    pub fn volatility(&self) -> Volatility {
        self.0.volatility
    }

    /// Whether anything in it is volatile or [pinned](Self::is_pinned), and so is never copied.
    pub fn is_volatile(&self) -> bool {
        self.0.volatility == Volatility::Volatile || self.0.is_pinned
    }

    /// Whether it writes, or scans a [pinned](crate::Table::pinned) table.
    pub fn is_pinned(&self) -> bool {
        self.0.is_pinned
    }

    /// Whether it holds a [`Write`](crate::Write).
    pub fn writes(&self) -> bool {
        self.0.writes
    }

    /// The columns that its top operator computes [with an effect](Expr::has_effect). As in
    /// PostgreSQL, they are computed even if nothing reads them.
    pub fn effects(&self) -> ColumnSet {
        let (Op::Project(project), true) = (self.op(), self.is_volatile()) else {
            return ColumnSet::new();
        };
        let all = project.computed.iter().filter(|(_, expr)| expr.has_effect());
        all.map(|(column, _)| *column).collect()
    }

    /// The scan in it whose rows have this [address](Scan::address).
    pub fn scan_at(&self, address: ColumnId) -> Option<&Scan> {
        self.walk().find_map(|rel| match rel.op() {
            Op::Scan(scan) if scan.address() == Some(address) => Some(scan),
            _ => None,
        })
    }

    /// Whether any of its operators [can fail](Op::can_fail).
    pub fn can_fail(&self) -> bool {
        self.0.can_fail
    }

    /// Whether it holds a [`CteScan`](crate::CteScan).
    pub fn reads_cte(&self) -> bool {
        self.0.reads_cte
    }

    /// Whether it reads this common table expression, which is defined outside it.
    pub fn reads_outer_cte(&self, cte: CteId) -> bool {
        self.0.outer_ctes.as_ref().is_some_and(|all| all.contains(bit(cte)))
    }

    /// A hash of the top operator alone.
    #[doc(hidden)]
    pub fn op_hash(&self) -> u64 {
        self.0.op_hash
    }

    /// Whether the two are clones of one plan: a quick test that a rewrite changed nothing.
    pub fn ptr_eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The same operator over other inputs.
    pub fn with_inputs(&self, inputs: impl IntoIterator<Item = Rel>) -> Self {
        let inputs: SmallVec<[Rel; 2]> = inputs.into_iter().collect();
        let same = inputs.len() == self.inputs().len()
            && inputs.iter().zip(self.inputs()).all(|(new, old)| new.ptr_eq(old));
        if same { self.clone() } else { Self::new(self.op().clone(), inputs) }
    }

    /// The same operator over mapped inputs. It is safe to recurse through this.
    pub fn map_inputs(&self, map: impl FnMut(&Rel) -> Rel) -> Self {
        with_stack(|| self.with_inputs(self.inputs().iter().map(map)))
    }

    /// Every subplan, each before its inputs, from left to right.
    pub fn walk(&self) -> impl Iterator<Item = &Rel> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.inputs().iter().rev());
            Some(next)
        })
    }
}

fn outer_columns(op: &Op, inputs: &[Rel]) -> ColumnSet {
    let mut outer = op.reads();
    for input in inputs {
        outer = &outer - input.columns();
    }
    match (op, inputs) {
        (Op::Apply(_), [left, right]) => {
            outer |= left.outer_columns();
            outer |= &(right.outer_columns() - left.columns());
        }
        (Op::Write(_), _) => {
            inputs.iter().for_each(|input| outer |= input.outer_columns());
            outer = &outer - &op.defines();
        }
        _ => inputs.iter().for_each(|input| outer |= input.outer_columns()),
    }
    outer
}

fn outer_ctes(op: &Op, inputs: &[Rel]) -> Option<Arc<ColumnSet>> {
    let below = inputs.iter().filter_map(|input| input.0.outer_ctes.clone());
    let mut all = below.reduce(|a, b| Arc::new(&*a | &*b));
    match (op, &mut all) {
        (Op::CteScan(scan), _) => all = Some(Arc::new(ColumnSet::of(bit(scan.cte)))),
        (Op::With(With { cte, .. }) | Op::Recursive(Recursive { cte, .. }), Some(all)) => {
            Arc::make_mut(all).remove(bit(*cte));
        }
        _ => {}
    }
    all.filter(|all| !all.is_empty())
}

fn bit(cte: CteId) -> ColumnId {
    ColumnId::new(cte.0 as usize)
}

fn own_volatility(op: &Op) -> Volatility {
    let mut volatility = match op {
        Op::Extension(extension) if extension.operator.is_volatile() => Volatility::Volatile,
        Op::Scan(scan) if scan.table.volatile => Volatility::Volatile,
        Op::Lock(_) | Op::Write(_) => Volatility::Volatile,
        Op::FunctionScan(scan) => scan
            .calls
            .iter()
            .map(|it| it.function.volatility())
            .fold(Volatility::Immutable, Ord::max),
        _ => Volatility::Immutable,
    };
    op.for_each_expr(|expr| volatility = volatility.max(expr.volatility()));
    volatility
}

impl Drop for Node {
    fn drop(&mut self) {
        if self.depth as usize > SHALLOW {
            with_stack(|| self.inputs.clear());
        }
    }
}

impl PartialEq for Rel {
    fn eq(&self, other: &Self) -> bool {
        self.ptr_eq(other)
            || (self.0.hash == other.0.hash && with_stack(|| self.parts() == other.parts()))
    }
}

impl Eq for Rel {}

impl Hash for Rel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

/// One operator to a line, with columns by id.
impl fmt::Debug for Rel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pending = vec![(self, 0)];
        while let Some((rel, depth)) = pending.pop() {
            writeln!(f, "{}{:?}", "  ".repeat(depth), rel.op())?;
            pending.extend(rel.inputs().iter().rev().map(|input| (input, depth + 1)));
        }
        Ok(())
    }
}
