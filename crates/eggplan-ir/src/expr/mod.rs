//! Scalar expressions: immutable, typed, and cheap to clone, hash and compare.

mod build;
mod display;
mod errors;
mod kind;
mod nulls;
mod rewrite;
mod settings;

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

pub use kind::{ArithmeticOp, CompareOp, ExprKind, LetterCase, LikeOptions};

use crate::stack::SHALLOW;
use crate::{ColumnId, ColumnSet, DataType, Value, Volatility, with_stack};

/// A scalar expression. It holds no subquery: those are Apply operators.
///
/// A clone shares the tree. Equality is structural, and nearly always decided by a stored hash.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: ExprKind,
    data_type: DataType,
    hash: u64,
    columns: ColumnSet,
    size: u32,
    depth: u16,
    volatility: Volatility,
    can_fail: bool,
}

impl Expr {
    /// An expression of the given form and type, exactly as given.
    pub fn new(kind: ExprKind, data_type: DataType) -> Self {
        let mut node = Node {
            hash: foldhash::fast::FixedState::default().hash_one((&kind, &data_type)),
            columns: ColumnSet::new(),
            size: 1,
            depth: 1,
            volatility: Volatility::Immutable,
            can_fail: false,
            kind,
            data_type,
        };
        match &node.kind {
            ExprKind::Column(column) => node.columns = ColumnSet::of(*column),
            ExprKind::Literal(_) => {}
            ExprKind::Parameter(_) => node.volatility = Volatility::Stable,
            kind => {
                if let ExprKind::Call(function, _) = kind {
                    node.volatility = function.volatility();
                }
                let mut is_foreign = node.data_type.is_other();
                kind.children().for_each(|Expr(child)| {
                    is_foreign |= child.data_type.is_other();
                    node.columns |= &child.columns;
                    node.size = node.size.saturating_add(child.size);
                    node.depth = node.depth.max(child.depth.saturating_add(1));
                    node.volatility = node.volatility.max(child.volatility);
                    node.can_fail |= child.can_fail;
                });
                if is_foreign && settings::reads_settings(kind, &node.data_type) {
                    node.volatility = node.volatility.max(Volatility::Stable);
                }
                node.can_fail = errors::can_fail(kind, &node.data_type, node.can_fail);
            }
        }
        Self(Arc::new(node))
    }

    /// The top of the expression.
    pub fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    /// The type of its value.
    pub fn data_type(&self) -> &DataType {
        &self.0.data_type
    }

    /// The columns that it reads.
    pub fn columns(&self) -> &ColumnSet {
        &self.0.columns
    }

    /// The number of nodes when written out, where a shared part counts once per use.
    pub fn size(&self) -> usize {
        self.0.size as usize
    }

    /// The number of nodes on the longest path down.
    pub fn depth(&self) -> usize {
        self.0.depth.into()
    }

    /// The volatility of its most volatile part. A parameter is stable, and so is whatever a
    /// setting can change, such as the date of a `timestamptz`.
    pub fn volatility(&self) -> Volatility {
        self.0.volatility
    }

    /// Whether it may differ from call to call, and so is never merged, moved or duplicated.
    pub fn is_volatile(&self) -> bool {
        self.0.volatility == Volatility::Volatile
    }

    /// Whether it calls a volatile function that is not built in, and so may do more than give a value.
    pub fn has_effect(&self) -> bool {
        self.is_volatile()
            && self.contains(&mut |part| {
                matches!(part.kind(), ExprKind::Call(function, _)
        if function.builtin_name().is_none() && function.volatility() == Volatility::Volatile)
            })
    }

    /// Whether some row could make it raise an error other than overflow, as `1 / x` can.
    ///
    /// Such an expression must not move to where it meets rows that the query kept from it.
    pub fn can_fail(&self) -> bool {
        self.0.can_fail
    }

    /// The column, if the expression is nothing more.
    pub fn as_column(&self) -> Option<ColumnId> {
        match self.kind() {
            ExprKind::Column(column) => Some(*column),
            _ => None,
        }
    }

    /// The constant, if the expression is nothing more.
    pub fn as_literal(&self) -> Option<&Value> {
        match self.kind() {
            ExprKind::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// The two columns of `a = b`.
    pub fn as_column_equality(&self) -> Option<(ColumnId, ColumnId)> {
        match self.kind() {
            ExprKind::Compare(CompareOp::Eq, a, b) => Some((a.as_column()?, b.as_column()?)),
            _ => None,
        }
    }

    /// The operands of an `AND`, or else the expression itself.
    pub fn conjuncts(&self) -> &[Expr] {
        match self.kind() {
            ExprKind::And(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The operands of an `OR`, or else the expression itself.
    pub fn disjuncts(&self) -> &[Expr] {
        match self.kind() {
            ExprKind::Or(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether the two are clones of one expression: a quick test that a rewrite changed nothing.
    pub fn ptr_eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// What tells apart constants that compare equal, such as `1.0` and `1.00`, or `0` and `-0`.
    fn spelling(&self) -> u32 {
        match self.kind() {
            ExprKind::Literal(Value::Decimal(number)) => number.scale(),
            ExprKind::Literal(Value::Float(number)) => number.is_sign_negative().into(),
            _ => 0,
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if usize::from(self.depth) > SHALLOW {
            let operands = std::mem::replace(&mut self.kind, ExprKind::Parameter(0));
            with_stack(|| drop(operands));
        }
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.ptr_eq(other)
            || (self.0.hash == other.0.hash
                && self.data_type() == other.data_type()
                && self.spelling() == other.spelling()
                && with_stack(|| self.kind() == other.kind()))
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

/// A structural order, the same in every run, by which conjuncts are sorted.
impl Ord for Expr {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.ptr_eq(other) {
            return Ordering::Equal;
        }
        with_stack(|| self.kind().cmp(other.kind()))
            .then_with(|| self.data_type().cmp(other.data_type()))
            .then_with(|| self.spelling().cmp(&other.spelling()))
    }
}

impl PartialOrd for Expr {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
