//! `AND`, `OR` and `CASE`, whose earlier parts guard the later ones.

use eggplan_ir::{CompareOp, DataType, Expr};
use sqlparser::ast::{self, BinaryOperator};

use super::context::Context;
use crate::error::Result;
use crate::parse::place;

impl<'a> Context<'a> {
    /// The conjuncts of a filter, whose subqueries are attached in order.
    pub(super) fn conjuncts(&mut self, written: &'a ast::Expr) -> Result<Vec<Expr>> {
        let mut conjuncts = Vec::new();
        for operand in run_of(written, &BinaryOperator::And) {
            conjuncts.extend_from_slice(self.condition(operand)?.conjuncts());
        }
        Ok(conjuncts)
    }

    /// The conditions in a run of `AND` or `OR`. A subquery runs only if none before it has decided.
    pub(super) fn operands(
        &mut self,
        written: &'a ast::Expr,
        connective: &BinaryOperator,
    ) -> Result<Vec<Expr>> {
        let is_and = *connective == BinaryOperator::And;
        let mut operands = Vec::<Expr>::new();
        for operand in run_of(written, connective) {
            let first_step = self.frame.steps.len();
            let condition = self.condition(operand)?;
            let steps = self.frame.steps.iter_mut().skip(first_step);
            for step in steps.filter(|step| !operands.is_empty() && step.fails_by_row()) {
                let undecided = |earlier: &Expr| {
                    !if is_and { !earlier.clone() } else { earlier.clone() }.is_true()
                };
                let guards =
                    self.frame.guards.iter().cloned().chain(operands.iter().map(undecided));
                step.guard_by(&Expr::all_in_order(guards.filter(|guard| !guard.is_volatile())));
            }
            match is_and {
                true => operands.extend_from_slice(condition.conjuncts()),
                false => operands.push(condition),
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
        let mut results: Vec<_> = results.into_iter().map(|it| self.reader.passed_on(it)).collect();
        let data_type = self.unify(&mut results)?;
        let otherwise = results.pop().unwrap_or_else(|| Expr::null(data_type));
        Ok(Expr::case(conditions.into_iter().zip(results).collect(), otherwise))
    }
}

/// The operands of a run of one connective, found in a loop since the run may be long.
fn run_of<'a>(
    written: &'a ast::Expr,
    connective: &BinaryOperator,
) -> impl Iterator<Item = &'a ast::Expr> {
    let mut pending = smallvec::SmallVec::<[_; 16]>::from_elem(written, 1);
    std::iter::from_fn(move || {
        loop {
            match super::outputs::unnested(pending.pop()?) {
                ast::Expr::BinaryOp { left, op, right } if op == connective => {
                    pending.extend([&**right, &**left]);
                }
                operand => return Some(operand),
            }
        }
    })
}
