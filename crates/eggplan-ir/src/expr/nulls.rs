//! What an expression does with NULLs. Every answer is "proved" or "unknown".

use super::{Expr, ExprKind::*};
use crate::{ColumnSet, NullBehavior, Value, with_stack};

impl Expr {
    /// Whether it cannot be NULL, given that the columns in `not_null` are not.
    pub fn is_never_null(&self, not_null: &ColumnSet) -> bool {
        let never = |part: &Expr| with_stack(|| part.is_never_null(not_null));
        match self.kind() {
            Column(column) => not_null.contains(*column),
            Literal(value) => !value.is_null(),
            Parameter(_) => false,
            IsNull(_) | IsTrue(_) => true,
            Compare(op, ..) if !op.is_strict() => true,
            Case(branches, otherwise) => {
                never(otherwise) && branches.iter().all(|(_, then)| never(then))
            }
            Call(function, arguments) => match function.null_behavior() {
                NullBehavior::Propagates => arguments.iter().all(never),
                NullBehavior::NullIfAllNull => arguments.iter().any(never),
                NullBehavior::NeverNull => true,
                NullBehavior::Strict | NullBehavior::Unknown => false,
            },
            _ => self.children().all(never),
        }
    }

    /// Whether it is NULL whenever all the columns in `nulls` are.
    pub fn is_null_on(&self, nulls: &ColumnSet) -> bool {
        let null = |part: &Expr| with_stack(|| part.is_null_on(nulls));
        match self.kind() {
            Column(column) => nulls.contains(*column),
            Literal(value) => value.is_null(),
            Parameter(_) | IsNull(_) | IsTrue(_) => false,
            Compare(op, a, b) => op.is_strict() && (null(a) || null(b)),
            And(items) | Or(items) => items.iter().all(null),
            InList(value, items) => null(value) || items.iter().all(null),
            Case(branches, otherwise) => {
                null(otherwise) && branches.iter().all(|(_, then)| null(then))
            }
            Call(function, arguments) => match function.null_behavior() {
                NullBehavior::Propagates | NullBehavior::Strict => arguments.iter().any(null),
                NullBehavior::NullIfAllNull => arguments.iter().all(null),
                NullBehavior::NeverNull | NullBehavior::Unknown => false,
            },
            Not(_) | Arithmetic(..) | Negate(_) | Cast(_) | Like(..) => self.children().any(null),
        }
    }

    /// Whether, as a filter, it drops every row in which all the columns in `nulls` are NULL.
    pub fn rejects_nulls(&self, nulls: &ColumnSet) -> bool {
        self.is_never(true, nulls)
    }

    /// Whether the condition cannot come out as `outcome` when all of `nulls` are NULL.
    fn is_never(&self, outcome: bool, nulls: &ColumnSet) -> bool {
        let never = |part: &Expr| with_stack(|| part.is_never(outcome, nulls));
        match (self.kind(), outcome) {
            (Literal(Value::Boolean(value)), _) => *value != outcome,
            (Not(operand), _) => with_stack(|| operand.is_never(!outcome, nulls)),
            (And(items), true) | (Or(items), false) => items.iter().any(never),
            (And(items), false) | (Or(items), true) => items.iter().all(never),
            (IsNull(operand), false) => operand.is_null_on(nulls),
            (IsTrue(operand), true) => never(operand),
            _ => self.is_null_on(nulls),
        }
    }
}
