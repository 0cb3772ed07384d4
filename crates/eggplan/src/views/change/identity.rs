//! Which values are the same value.
//!
//! To delete `'a'` from a view must not take away `'A'`, though a collation may find the two equal.
//! So it is with `0.0` and `-0.0`, `1.0` and `1.00`, and SQLite's `1` and `1.0`.

use crate::ir::{
    AggregateCall, ArithmeticOp, BuiltinAggregate, ColumnSet, Columns, DataType, Expr, ExprKind,
    Op, Rel, with_stack,
};

/// Knows the computed decimals of a plan that always have the same number of places.
#[derive(Clone, Default)]
pub(super) struct Identity {
    fixed: ColumnSet,
}

impl Identity {
    pub(super) fn of(root: &Rel) -> Self {
        use BuiltinAggregate::{Max, Min, Sum};
        let mut identity = Self::default();
        for rel in root.walk().collect::<Vec<_>>().into_iter().rev() {
            let is_fixed = |expr: &Expr| identity.has_fixed_scale(expr);
            let fixed: Vec<_> = match rel.op() {
                Op::Project(project) => {
                    project.computed.iter().filter(|it| is_fixed(&it.1)).map(|it| it.0).collect()
                }
                Op::Aggregate(aggregate) => {
                    let calls = aggregate.calls.iter().filter(|(_, call)| {
                        matches!(call.builtin(), Some(Sum | Min | Max))
                            && call.arguments.iter().all(is_fixed)
                    });
                    calls.map(|it| it.0).collect()
                }
                _ => continue,
            };
            identity.fixed.extend(fixed);
        }
        identity
    }

    /// Whether its equal values are identical.
    pub(super) fn holds(&self, expr: &Expr) -> bool {
        expr.data_type().equal_means_identical() || self.has_fixed_scale(expr)
    }

    pub(super) fn holds_of(&self, set: &ColumnSet, columns: &Columns) -> bool {
        set.iter().all(|column| self.holds(&columns.expr(column)))
    }

    /// Whether it is a sum from which a term can be taken again without a trace.
    pub(super) fn is_exact_sum(&self, call: &AggregateCall) -> bool {
        call.builtin() == Some(BuiltinAggregate::Sum)
            && call.data_type.is_exact_number()
            && call.arguments.iter().all(|term| self.has_fixed_scale(term))
    }

    fn has_fixed_scale(&self, expr: &Expr) -> bool {
        use ArithmeticOp::{Add, Multiply, Subtract};
        match (expr.data_type(), expr.kind()) {
            (DataType::Decimal(None), ExprKind::Column(column)) => self.fixed.contains(*column),
            (DataType::Decimal(None), ExprKind::Literal(_)) => true,
            (
                DataType::Decimal(None),
                ExprKind::Arithmetic(Add | Subtract | Multiply, ..)
                | ExprKind::Negate(_)
                | ExprKind::Cast(_),
            ) => with_stack(|| expr.children().all(|operand| self.has_fixed_scale(operand))),
            (DataType::Decimal(None), _) => false,
            (other, _) => other.is_exact_number(),
        }
    }

    /// What tells equal values of `expr` apart, if any differ.
    pub(super) fn spelling(&self, expr: &Expr) -> Option<Expr> {
        let (text, data_type) = (expr.clone().cast(DataType::Text), expr.data_type());
        if self.holds(expr) {
            None
        } else if data_type.is_float() {
            // Only zero has two, and not every engine can write any float as text.
            let is_zero = expr.clone().equals(Expr::literal(0).cast(data_type.clone()));
            Some(Expr::case(vec![(is_zero, text)], Expr::null(DataType::Text)))
        } else {
            Some(text)
        }
    }

    /// Whether equality and the [`spelling`](Self::spelling) say which values of `expr` are the same.
    /// Some engines keep a decimal or an interval in a form of their own, and JSON may have no equality.
    pub(super) fn is_known(&self, expr: &Expr) -> bool {
        match expr.data_type() {
            DataType::Decimal(_) | DataType::Interval => self.holds(expr),
            other => !other.is_opaque(),
        }
    }
}
