//! `AND`, `OR` and `CASE`, whose earlier parts guard the later ones.

use eggplan_ir::{CompareOp, DataType, Expr};
use sqlparser::ast::{self, BinaryOperator};

use super::context::Context;
use crate::error::Result;
use crate::parse::place;

impl<'a> Context<'a> {
    pub(super) fn conjuncts(&mut self, written: &'a ast::Expr) -> Result<Vec<Expr>> {
        self.operands(written, &BinaryOperator::And)
    }

    /// The conditions in a run of `AND` or `OR`, found in a loop since the run may be long.
    pub(super) fn operands(
        &mut self,
        written: &'a ast::Expr,
        connective: &BinaryOperator,
    ) -> Result<Vec<Expr>> {
        let (mut pending, mut operands) =
            (smallvec::SmallVec::<[_; 16]>::from_elem(written, 1), Vec::new());
        while let Some(next) = pending.pop() {
            match super::outputs::unnested(next) {
                ast::Expr::BinaryOp { left, op, right } if op == connective => {
                    pending.extend([&**right, &**left])
                }
                operand => match (self.condition(operand)?, connective) {
                    (condition, BinaryOperator::And) => {
                        operands.extend_from_slice(condition.conjuncts())
                    }
                    (condition, _) => operands.push(condition),
                },
            }
        }
        Ok(operands)
    }

    pub(super) fn case(
        &mut self,
        operand: Option<&'a ast::Expr>,
        branches: &'a [ast::CaseWhen],
        otherwise: Option<&'a ast::Expr>,
    ) -> Result<Expr> {
        let operand = operand
            .map(|operand| self.expr(operand).and_then(|value| self.repeatable(value)))
            .transpose()?;
        let outside = self.frame.guards.len();
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        for branch in branches {
            let condition = match &operand {
                None => self.condition(&branch.condition)?,
                Some(operand) => {
                    let value = self.expr(&branch.condition)?;
                    self.compare(operand.clone(), CompareOp::Eq, value)
                        .map_err(|e| e.at(place(&branch.condition)))?
                }
            };
            self.frame.guards.push(condition.clone());
            results.push(self.expr(&branch.result)?);
            self.frame.guards.pop();
            self.frame.guards.push(!condition.clone().is_true());
            conditions.push(condition);
        }
        results.push(
            otherwise
                .map_or_else(|| Ok(Expr::null(DataType::Unknown)), |value| self.expr(value))?,
        );
        self.frame.guards.truncate(outside);
        let mut results: Vec<_> =
            results.into_iter().map(|it| self.without_collation(it)).collect();
        let data_type = self.unify(&mut results)?;
        let otherwise = results.pop().unwrap_or_else(|| Expr::null(data_type));
        Ok(Expr::case(conditions.into_iter().zip(results).collect(), otherwise))
    }
}
