//! Subqueries. Each becomes an Apply below the operator that evaluates its expression.

use std::mem::take;

use eggplan::ir::{CompareOp, DataType, Expr, JoinKind, Rel};
use substrait::proto;
use substrait::proto::expression::Subquery;
use substrait::proto::expression::subquery::SubqueryType;
use substrait::proto::expression::subquery::set_comparison::{ComparisonOp, ReductionOp};
use substrait::proto::expression::subquery::set_predicate::PredicateOp;

use super::expr::compare;
use super::{Importer, Relation, Typed};
use crate::error::{Result, at_most, invalid, required, unsupported};
use crate::limits;
use crate::types::Class;

impl Importer<'_> {
    pub(super) fn subquery(&mut self, subquery: Subquery, input: &mut Relation) -> Result<Typed> {
        match required(subquery.subquery_type, "subquery_type")? {
            SubqueryType::Scalar(scalar) => {
                let Relation { rel, mut fields, .. } = self.inner(scalar.input, Some(1), input)?;
                self.attach(JoinKind::Single, rel, input)?;
                let Typed { expr, own } = fields.remove(0);
                Ok(Typed { expr, own: own.null_if(true) })
            }
            SubqueryType::SetPredicate(test) if test.predicate_op() != PredicateOp::Exists => {
                Err(unsupported(test.predicate_op().as_str_name()))
            }
            SubqueryType::SetPredicate(test) => {
                let rows = self.inner(test.tuples, None, input)?;
                self.mark(rows.rel, None, input)
            }
            SubqueryType::InPredicate(test) => {
                let needles = self.exprs(test.needles, input)?;
                self.any(needles, CompareOp::Eq, test.haystack, input)
            }
            SubqueryType::SetComparison(test) => {
                let op = match test.comparison_op() {
                    ComparisonOp::Eq => CompareOp::Eq,
                    ComparisonOp::Ne => CompareOp::NotEq,
                    ComparisonOp::Lt => CompareOp::Lt,
                    ComparisonOp::Gt => CompareOp::Gt,
                    ComparisonOp::Le => CompareOp::LtEq,
                    ComparisonOp::Ge => CompareOp::GtEq,
                    ComparisonOp::Unspecified => return Err(invalid("`comparison_op` is missing")),
                };
                let reduction = test.reduction_op();
                let left = vec![self.expr(*required(test.left, "left")?, input)?];
                match reduction {
                    ReductionOp::Any => self.any(left, op, test.right, input),
                    // `x < ALL (…)` is `NOT (x >= ANY (…))`.
                    ReductionOp::All => {
                        let Typed { expr, own } =
                            self.any(left, op.negated(), test.right, input)?;
                        Ok(Typed { expr: !expr, own })
                    }
                    ReductionOp::Unspecified => Err(invalid("`reduction_op` is missing")),
                }
            }
        }
    }

    fn any(
        &mut self,
        mut values: Vec<Typed>,
        op: CompareOp,
        rel: Option<Box<proto::Rel>>,
        input: &mut Relation,
    ) -> Result<Typed> {
        if values.iter().any(|value| value.expr.is_volatile()) {
            // Once for each row, and not for each pair.
            values = self.as_columns(values, input);
        }
        let rows = self.inner(rel, Some(values.len()), input)?;
        let tests = values.iter().zip(&rows.fields).map(|(a, b)| compare(a, op, b));
        self.mark(rows.rel, Some(Expr::all(tests.collect::<Result<Vec<_>>>()?)), input)
    }

    /// Reads the relation of a subquery, for which `input`'s row is one step out.
    fn inner(
        &mut self,
        rel: Option<Box<proto::Rel>>,
        width: Option<usize>,
        input: &mut Relation,
    ) -> Result<Relation> {
        self.count_table()?;
        at_most(self.outer.len() + 1, limits::SUBQUERY_DEPTH, "levels of subqueries")?;
        self.outer.push(take(&mut input.fields));
        let guards = take(&mut self.guards);
        let inner = self.input_of(rel, "input", width)?;
        (input.fields, self.guards) = (self.outer.pop().unwrap_or_default(), guards);
        match (width, inner.fields.len()) {
            (Some(expected), found) if expected != found => {
                Err(invalid(format_args!("the subquery has {found} fields, and needs {expected}")))
            }
            _ => Ok(inner),
        }
    }

    fn mark(&mut self, rel: Rel, test: Option<Expr>, input: &mut Relation) -> Result<Typed> {
        let own = Class::Boolean.required().null_if(test.is_some());
        let (column, mark) = self.add_column("mark", DataType::Boolean, own);
        self.attach(JoinKind::Mark { column, test }, rel, input).map(|()| mark)
    }

    /// In `CASE WHEN c THEN (SELECT …) END`, a second row is an error only where `c` holds.
    /// DataFusion runs its subqueries whatever stands around them.
    fn attach(&mut self, kind: JoinKind, mut rel: Rel, input: &mut Relation) -> Result<()> {
        let has_second_row = kind == JoinKind::Single && !rel.facts().at_most_one_row();
        if has_second_row && !self.guards.is_empty() && !self.carried.is_datafusion() {
            if self.guards.iter().any(Expr::is_volatile) {
                return Err(unsupported("a subquery that can fail, behind a volatile condition,"));
            }
            rel = rel.filter(vec![Expr::all_in_order(self.guards.clone())]);
        }
        input.wrap(|outer| outer.apply(kind, rel, Vec::new()));
        self.check_size(input)
    }
}
