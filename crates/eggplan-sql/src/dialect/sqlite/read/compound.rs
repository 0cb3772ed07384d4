//! The collation and the affinity of a set operation.
//!
//! It compares and sorts by that of the first operand that has one, so `SELECT 'All' UNION SELECT
//! name` goes by that of `name`. Read as a table, it has the first operand's or else `BINARY`.
//!
//! A condition on such a table meets each operand's rows with that operand's own affinity.

use eggplan_ir::{ColumnId, DataType, Expr, ExprKind, Op, Output, Rel, with_stack};

use super::affinity::has_affinity;
use super::collation::{self, selected};
use super::values::{hidden, hidden_operand};
use crate::binder::Context;
use crate::types::dynamic;

impl Context<'_> {
    /// An output of `operand`, which is marked as no column if it has no collation.
    pub(super) fn as_operand(&self, value: Expr, operand: &Rel) -> Expr {
        let Some(column) = value.as_column() else { return value };
        let is_rowid = self.columns.get(column).origin.is_some_and(|origin| {
            let mut clustered = origin.table.indexes.iter().filter(|index| index.clustered);
            value.data_type().is_integer()
                && clustered.any(|index| {
                    matches!(&index.keys[..], [key] if key.expr.as_column() == Some(ColumnId::new(origin.position)))
                })
        });
        let has_none = selected(column, operand).is_some_and(|it| collation::of(it).is_none());
        if is_rowid || has_none { Expr::case(vec![], value) } else { value }
    }

    /// `rel`, with outputs that no longer have a collation that came from a later operand.
    pub(super) fn as_table(&mut self, rel: Rel, outputs: &mut [Output]) -> Rel {
        let (rel, mut computed) = (self.with_own_affinities(&rel), Vec::new());
        for output in outputs {
            let value = self.columns.expr(output.column);
            let Some(first) =
                borrower(output.column, &rel).filter(|_| collation::is_collated(&value))
            else {
                continue;
            };
            let is_loose = matches!(first.kind(), ExprKind::Call(..));
            let value = if is_loose { hidden(value) } else { value.cast(DataType::Text) };
            output.column = self.column_for(value, &output.name, &rel, &mut computed);
        }
        rel.extend(computed)
    }

    /// `rel`, in which a union's operands of mixed types lose their types but not their affinities.
    fn with_own_affinities(&self, rel: &Rel) -> Rel {
        let keep = |value: &Expr| match hidden_operand(value) {
            Some(own) if has_affinity(own, &self.computed) && !collation::is_collated(own) => {
                own.clone().cast(dynamic())
            }
            _ => value.clone(),
        };
        let Op::SetOp(_) = rel.op() else { return rel.clone() };
        rel.map_inputs(|operand| match operand.parts() {
            (op @ Op::Project(_), [input]) => {
                Rel::new(op.map_exprs(keep), [with_stack(|| self.with_own_affinities(input))])
            }
            _ => with_stack(|| self.with_own_affinities(operand)),
        })
    }
}

/// The first operand's value, if `column` is a set operation's and that had no collation of its own.
fn borrower(mut column: ColumnId, mut rel: &Rel) -> Option<&Expr> {
    let mut is_compound = false;
    loop {
        (column, rel) = match rel.parts() {
            (Op::SetOp(set), [first, ..]) => {
                is_compound = true;
                let position = set.columns.iter().position(|id| *id == column)?;
                (*set.inputs.first()?.get(position)?, first)
            }
            (Op::Project(project), _) if let Some(value) = project.definition(column) => {
                let own = value.children().next().unwrap_or(value);
                let had_none = match (value.kind(), own.kind()) {
                    (_, ExprKind::Case(none, _)) => none.is_empty(),
                    (ExprKind::Literal(_) | ExprKind::Call(..), ExprKind::Literal(_)) => true,
                    _ => false,
                };
                return (is_compound && had_none).then_some(value);
            }
            (Op::Project(_) | Op::Limit(_) | Op::With(_), [.., input]) => (column, input),
            _ => return None,
        };
    }
}
