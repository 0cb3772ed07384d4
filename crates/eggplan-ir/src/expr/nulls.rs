//! What an expression does with NULLs. Every answer is "proved" or "unknown".

use super::{Expr, ExprKind::*};
use crate::{ColumnSet, NullBehavior, Value, with_stack};

impl Expr {
    /// When its top is NULL, by which of its operands are. A name grants nothing on the engine's
    /// own types: `upper` of an open range is NULL, and `array || NULL` is not.
    pub fn null_behavior(&self) -> NullBehavior {
        let is_foreign =
            || self.children().any(|operand| !operand.data_type().has_known_operators());
        match self.kind() {
            IsNull(_) | IsTrue(_) => NullBehavior::NeverNull,
            Compare(op, ..) if !op.is_strict() => NullBehavior::NeverNull,
            Compare(..) | Not(_) => NullBehavior::Propagates,
            Call(function, _) => match function.null_behavior() {
                NullBehavior::Propagates | NullBehavior::Strict
                    if function.builtin_name().is_some() && is_foreign() =>
                {
                    NullBehavior::Unknown
                }
                declared => declared,
            },
            Arithmetic(..) | Negate(_) | Cast(_) | Like(..) if is_foreign() => NullBehavior::Strict,
            Arithmetic(..) | Negate(_) | Cast(_) | Like(..) => NullBehavior::Propagates,
            _ => NullBehavior::Unknown,
        }
    }

    /// Whether it cannot be NULL, given that the columns in `not_null` are not.
    pub fn is_never_null(&self, not_null: &ColumnSet) -> bool {
        let never = |part: &Expr| with_stack(|| part.is_never_null(not_null));
        match self.kind() {
            Column(column) => not_null.contains(*column),
            Literal(value) => !value.is_null(),
            And(_) | Or(_) | InList(..) => self.children().all(never),
            Case(branches, otherwise) => {
                never(otherwise) && branches.iter().all(|(_, then)| never(then))
            }
            _ => match self.null_behavior() {
                NullBehavior::Propagates => self.children().all(never),
                NullBehavior::NullIfAllNull => self.children().any(never),
                NullBehavior::NeverNull => true,
                NullBehavior::Strict | NullBehavior::Unknown => false,
            },
        }
    }

    /// Whether it is NULL whenever all the columns in `nulls` are.
    pub fn is_null_on(&self, nulls: &ColumnSet) -> bool {
        let null = |part: &Expr| with_stack(|| part.is_null_on(nulls));
        match self.kind() {
            Column(column) => nulls.contains(*column),
            Literal(value) => value.is_null(),
            And(items) | Or(items) => items.iter().all(null),
            InArray(_, array) => null(array),
            InList(value, items) => null(value) || items.iter().all(null),
            Case(branches, otherwise) => {
                null(otherwise) && branches.iter().all(|(_, then)| null(then))
            }
            _ => match self.null_behavior() {
                NullBehavior::Propagates | NullBehavior::Strict => self.children().any(null),
                NullBehavior::NullIfAllNull => self.children().all(null),
                NullBehavior::NeverNull | NullBehavior::Unknown => false,
            },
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
            (InArray(value, _), true) if value.is_null_on(nulls) => true,
            _ => self.is_null_on(nulls),
        }
    }
}
