//! Joins, and the subqueries that stand for an Apply.

use eggplan::ir::{ColumnId, ColumnSet, CompareOp, Expr, ExprKind, Join, JoinKind, Rel};
use eggplan::rewriting::is_repeatable;
use substrait::proto::expression::subquery::set_predicate::PredicateOp;
use substrait::proto::expression::subquery::{Scalar, SetPredicate, SubqueryType};
use substrait::proto::expression::{RexType, Subquery};
use substrait::proto::join_rel::JoinType;
use substrait::proto::rel::RelType;
use substrait::proto::{CrossRel, JoinRel, LateralJoinRel, RelCommon};

use super::expr::Typed;
use super::{Exporter, Fields, Written, filtered, lower};
use crate::error::{Result, unsupported};
use crate::shape;
use crate::types::{Class, Type};

/// Anchors start far from any that a carried relation is likely to have.
const FIRST_ANCHOR: usize = 1 << 30;

impl Exporter<'_> {
    pub(super) fn join(&mut self, join: &Join, left: &Rel, right: &Rel) -> Result<Written> {
        let is_correlated = right.outer_columns().intersects(left.columns());
        let facts = right.facts();
        let is_scalar = right.columns().len() == 1 && (is_correlated || !facts.at_most_one_row());
        let matching = || right.clone().filter(join.on.clone());
        match &join.kind {
            JoinKind::Mark { column, test: Some(test) } => {
                if test.is_never_null(&(left.facts().not_null() | facts.not_null())) {
                    let (kind, on) = (JoinKind::Mark { column: *column, test: None }, &join.on[..]);
                    return self.join(
                        &Join::new(kind, [on, test.conjuncts()].concat()),
                        left,
                        right,
                    );
                }
                if self.writer.strict {
                    return self.joined(join, left, right);
                }
                if test.is_volatile() || !is_repeatable(right) {
                    return Err(unsupported("`IN` over rows that may differ when read twice"));
                }
                let marks =
                    lower::two_marks((left, right, &join.on), (*column, test), &mut self.columns);
                self.rel(&marks)
            }
            JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. } if is_correlated => {
                self.exists(&join.kind, left, &matching())
            }
            JoinKind::Single if is_scalar && (is_correlated || join.on.is_empty()) => {
                self.scalar(left, &matching())
            }
            JoinKind::Left if is_scalar && facts.at_most_one_row() => {
                self.scalar(left, &matching())
            }
            JoinKind::Inner if is_scalar && facts.at_most_one_row() && facts.min_rows() > 0 => {
                let rows = self.scalar(left, right)?;
                self.filter(rows, &join.on)
            }
            JoinKind::Inner if !self.writer.strict && !is_correlated => {
                let (join, [left, right]) =
                    lower::with_plain_keys(join, [left, right], &mut self.columns);
                self.joined(&join, &left, &right)
            }
            _ => self.joined(join, left, right),
        }
    }

    fn exists(&mut self, kind: &JoinKind, left: &Rel, right: &Rel) -> Result<Written> {
        let rows = self.rel(left)?;
        let tuples = Some(self.over(&rows.fields, |this| this.rel(right))?.rel.into());
        let test = SetPredicate { predicate_op: PredicateOp::Exists.into(), tuples };
        let exists = subquery(SubqueryType::SetPredicate(test.into()), Class::Boolean.required());
        match kind {
            JoinKind::Mark { column, .. } => {
                self.project(rows, left.columns(), vec![(*column, exists)])
            }
            JoinKind::Anti => Ok(filtered(rows, self.not(exists))),
            _ => Ok(filtered(rows, exists)),
        }
    }

    /// The left rows, each with the one column of `right`.
    fn scalar(&mut self, left: &Rel, right: &Rel) -> Result<Written> {
        let (rows, ids) = (self.rel(left)?, Vec::from_iter(right.columns().iter()));
        let inner = self.over(&rows.fields, |this| {
            let inner = this.rel(right)?;
            this.select(inner, &ids)
        })?;
        let (id, own) = inner.fields[0].clone();
        let scalar = Scalar { input: Some(inner.rel.into()) };
        let value = subquery(SubqueryType::Scalar(scalar.into()), own.null_if(true));
        self.project(rows, left.columns(), vec![(id, value)])
    }

    fn joined(&mut self, join: &Join, left: &Rel, right: &Rel) -> Result<Written> {
        use JoinType::*;
        let is_lateral = right.outer_columns().intersects(left.columns());
        let (kind, swapped) = match &join.kind {
            JoinKind::Inner => (Inner, Inner),
            JoinKind::Full => (Outer, Outer),
            JoinKind::Semi => (LeftSemi, RightSemi),
            JoinKind::Anti => (LeftAnti, RightAnti),
            JoinKind::Mark { .. } => (LeftMark, LeftMark),
            JoinKind::Single if !right.facts().matches_at_most_once(&join.on) => {
                (LeftSingle, RightSingle)
            }
            JoinKind::Left | JoinKind::Single => (Left, Right),
            other => return Err(unsupported(format_args!("a {} join", other.name()))),
        };
        let mut first = self.rel(left)?;
        let anchor = (FIRST_ANCHOR + self.nodes) as u32;
        let mut second = match is_lateral {
            true => self.over(&first.fields, |this| {
                this.scopes.last_mut().into_iter().for_each(|scope| scope.anchor = Some(anchor));
                this.rel(right)
            })?,
            false => self.rel(right)?,
        };
        // Copies of a common table expression may have the same ids among their spare fields.
        let spare = self.columns.add("spare", eggplan::ir::DataType::Unknown);
        for (written, rel) in [(&mut first, left), (&mut second, right)] {
            let unread = written.fields.iter_mut().filter(|(id, _)| !rel.columns().contains(*id));
            unread.for_each(|(id, _)| *id = spare);
        }
        let padded = |fields: &Fields, pads: bool| -> Fields {
            fields
                .iter()
                .map(|(id, own)| (*id, own.clone().null_if(own.nullable || pads)))
                .collect()
        };
        let mut sides = [
            padded(&first.fields, kind == Outer),
            if join.kind.outputs_right() {
                padded(&second.fields, kind != Inner)
            } else {
                Vec::new()
            },
        ];
        // DataFusion builds on its left input, and the specification on the right one.
        let swaps =
            self.carried.is_datafusion() && !join.builds_left && !is_lateral && kind != LeftMark;
        if swaps {
            std::mem::swap(&mut first, &mut second);
            sides.reverse();
        }
        let (kind, mut fields) = (if swaps { swapped } else { kind }, sides.concat());

        let written_first = if swaps { right } else { left };
        let mut on: Vec<_> =
            join.on.iter().map(|it| oriented(it, written_first.columns())).collect();
        on.sort_by_key(Expr::can_fail);
        if let JoinKind::Mark { column, test } = &join.kind {
            fields.push((*column, Class::Boolean.nullable()));
            if let Some(test) = test {
                on = on.into_iter().map(Expr::is_true).chain([test.clone()]).collect();
            }
        }
        let is_cross = on.is_empty() && kind == Inner;
        let both = [first.fields, second.fields].concat();
        let expression = Some(self.over(&both, |this| this.expr(&Expr::all(on)))?.expr.into());
        let (left, right, r#type) = (Some(first.rel.into()), Some(second.rel.into()), kind.into());
        let rel = if is_lateral {
            let common = Some(RelCommon { rel_anchor: Some(anchor), ..Default::default() });
            let join =
                LateralJoinRel { common, left, right, expression, r#type, ..Default::default() };
            RelType::LateralJoin(join.into())
        } else if is_cross {
            RelType::Cross(CrossRel { left, right, ..Default::default() }.into())
        } else {
            RelType::Join(JoinRel { left, right, expression, r#type, ..Default::default() }.into())
        };
        match join.kind {
            JoinKind::Mark { column, test: None } => {
                self.two_valued(Written::new(rel, fields), column)
            }
            _ => Ok(Written::new(rel, fields)),
        }
    }

    /// Substrait's mark is NULL where a condition is, and that of `EXISTS` is false there.
    fn two_valued(&mut self, rows: Written, mark: ColumnId) -> Result<Written> {
        let value =
            self.over(&rows.fields, |this| this.expr(&this.columns.expr(mark).is_true()))?;
        let others = rows.fields.iter().map(|(id, _)| *id).filter(|id| *id != mark).collect();
        self.project(rows, &others, vec![(mark, value)])
    }
}

/// DataFusion takes any equality of two columns for a key, and looks for the first on the left.
fn oriented(conjunct: &Expr, left: &ColumnSet) -> Expr {
    let ExprKind::Compare(op @ (CompareOp::Eq | CompareOp::NotDistinct), a, b) = conjunct.kind()
    else {
        return conjunct.clone();
    };
    match [a, b].map(|side| side.as_column().map(|column| left.contains(column))) {
        [Some(false), Some(true)] => b.clone().compare(*op, a.clone()),
        [Some(first), Some(second)] if first == second => conjunct.clone().is_true(),
        _ => conjunct.clone(),
    }
}

fn subquery(kind: SubqueryType, own: Type) -> Typed {
    let subquery = Subquery { subquery_type: Some(kind) };
    Typed::new(shape::expression(RexType::Subquery(subquery.into())), own)
}
