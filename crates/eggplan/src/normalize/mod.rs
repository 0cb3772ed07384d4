//! Rewrites that are always better, and so are applied before a plan enters the memo.
//!
//! One recursion does them all. On the way down it carries the conjuncts to apply and the columns
//! that are needed. On the way up it looks at each operator over its normal inputs, and if that
//! allows a simpler plan, normalizes that one instead. Normal subplans are remembered, so a second
//! visit costs one lookup.

mod aggregate;
mod chain;
mod correlation;
mod cte;
mod definitions;
mod effects;
mod filter;
mod guards;
mod inference;
mod join;
mod leaves;
mod ordered;
mod project;
mod repeatable;
mod scalar;
mod set_op;
#[cfg(all(test, feature = "sql"))]
mod tests;

pub use correlation::hoist;
pub use cte::{can_copy, copies_fit, inline};
pub use guards::{drops_rows, inspected_columns};
use hashbrown::HashMap;
pub use inference::implied_by_or;
pub use repeatable::is_repeatable;
pub use scalar::respects_equality_of;
pub(crate) use scalar::simplify;

use crate::ir::{ColumnSet, Columns, CteId, Expr, Op, Rel, with_stack};

/// The normal form of `rel`, giving exactly the columns in `needed`.
///
/// It is idempotent, and hands back unchanged subplans as the very same `Rel`.
pub(crate) fn normalize(rel: &Rel, needed: &ColumnSet, columns: &mut Columns) -> Rel {
    Normalizer::default().normalize(rel, needed, columns)
}

/// Normalizes the plans of one query, and spends no time on subplans that it has made itself.
#[derive(Default)]
pub struct Normalizer {
    /// Each normal plan, with the columns that must be needed for it to stay so.
    settled: HashMap<Rel, ColumnSet>,
    /// The columns that some filter compares with constants. No others are worth an inference.
    restricted: ColumnSet,
    /// The columns that some outer join pads with NULLs.
    padded: ColumnSet,
    /// The recursive unions.
    recursions: Vec<CteId>,
    survey: guards::Survey,
}

impl Normalizer {
    /// As [`normalize`].
    pub(crate) fn normalize(
        &mut self,
        rel: &Rel,
        needed: &ColumnSet,
        columns: &mut Columns,
    ) -> Rel {
        // The first plan is the whole query. Later ones matter only for new columns that can fail.
        if self.settled.is_empty() && rel.can_fail() {
            self.survey.note_lazy(rel);
        }
        if self.settled.is_empty() || rel.can_fail() {
            self.survey.add(rel);
        }
        self.settled.reserve(rel.size().min(64));
        Pass { seen: self, columns }.exactly(rel, Vec::new(), &(needed & rel.columns()))
    }

    /// Whether a plan that it has seen reads the last round of a recursion, which SQL allows once.
    pub fn reads_recursion(&self, rel: &Rel) -> bool {
        let reads = |part: &Rel| matches!(part.op(), Op::CteScan(scan) if self.recursions.contains(&scan.cte));
        rel.reads_cte() && rel.walk().any(reads)
    }

    /// Whether a condition that can fail depends on what `rel` gives, and on the rows that it drops.
    pub(crate) fn is_guard(&self, rel: &Rel) -> bool {
        rel.columns().intersects(&self.survey.tested) && drops_rows(rel)
    }

    /// Whether the expression can fail, as it is or with the definitions of its columns written out.
    pub fn can_fail(&self, expr: &Expr) -> bool {
        self.survey.can_fail(expr)
    }

    /// Whether the query reads this subquery only in a branch of a `CASE`, an `OR` or a `COALESCE`.
    pub fn is_conditional(&self, subquery: &Rel) -> bool {
        !self.survey.conditional.is_empty()
            && subquery.walk().any(|part| part.columns().intersects(&self.survey.conditional))
    }

    /// Whether an engine might run this subquery's aggregates for only some of its left rows.
    pub fn is_lazy(&self, subquery: &Rel) -> bool {
        subquery.walk().any(|part| part.columns().intersects(&self.survey.lazy))
    }
}

struct Pass<'a> {
    seen: &'a mut Normalizer,
    columns: &'a mut Columns,
}

impl Pass<'_> {
    /// The normal form of `rel` under a filter, giving at least `needed`, which `rel` must give.
    ///
    /// The conjuncts are in normal form, and none is volatile.
    fn rewrite(&mut self, rel: &Rel, conjuncts: Vec<Expr>, needed: &ColumnSet) -> Rel {
        if conjuncts.is_empty()
            && self.seen.settled.get(rel).is_some_and(|settled| settled.is_subset(needed))
        {
            return rel.clone();
        }
        if scalar::is_contradiction(&conjuncts) {
            return self.nothing(rel, needed);
        }
        let normal = with_stack(|| match self.seen.survey.is_shield(rel) {
            true => self.shield(rel, conjuncts, needed),
            false => self.dispatch(rel, conjuncts, needed),
        });
        let normal = if is_empty(&normal) { self.nothing(rel, needed) } else { normal };
        let normal = if normal == *rel { rel.clone() } else { normal };
        self.seen.settled.insert(normal.clone(), needed.clone());
        normal
    }

    /// No rows, in the place of `rel`. A column whose type has no name keeps its definition, since
    /// nothing else could give it that type.
    fn nothing(&mut self, rel: &Rel, needed: &ColumnSet) -> Rel {
        let is_opaque = |column| self.columns.get(column).data_type.is_opaque();
        if !needed.iter().any(is_opaque) || is_empty(rel) {
            return Rel::empty(needed);
        }
        let kept = rel.map_inputs(|input| self.exactly(input, Vec::new(), input.columns()));
        kept.filter(vec![Expr::literal(false)])
    }

    /// As [`rewrite`](Self::rewrite), giving no other columns.
    fn exactly(&mut self, rel: &Rel, conjuncts: Vec<Expr>, needed: &ColumnSet) -> Rel {
        let normal = self.rewrite(rel, conjuncts, needed);
        project::trim(normal, needed, rel)
    }

    fn dispatch(&mut self, rel: &Rel, conjuncts: Vec<Expr>, needed: &ColumnSet) -> Rel {
        match rel.parts() {
            (Op::Scan(scan), _) => self.scan(rel, scan, conjuncts, needed),
            (Op::Values(values), _) => self.values(values, conjuncts, needed),
            (Op::CteScan(scan), _) => self.cte_scan(scan, conjuncts, needed),
            (Op::Filter(own), [input]) => self.filter(own, input, conjuncts, needed),
            (Op::Project(project), [input]) if rel.is_volatile() => {
                self.project(project, input, conjuncts, &(needed | &rel.effects()))
            }
            (Op::Project(project), [input]) => self.project(project, input, conjuncts, needed),
            (Op::Join(join) | Op::Apply(join), [left, right]) => {
                self.join(join, [left, right], conjuncts, needed)
            }
            (Op::Aggregate(aggregate), [input]) => {
                self.aggregate(aggregate, input, conjuncts, needed)
            }
            (Op::Window(window), [input]) => self.window(window, input, conjuncts, needed),
            (Op::Limit(limit), [input]) => self.limit(limit, input, conjuncts, needed),
            (Op::SetOp(set), inputs) => self.set_operation(set, inputs, conjuncts, needed),
            (Op::With(with), [definition, body]) => {
                self.with(with, [definition, body], conjuncts, needed)
            }
            (Op::Write(_), _) => self.write(rel, conjuncts, needed),
            (Op::Lock(_), _) => self.lock(rel, conjuncts, needed),
            (Op::FunctionScan(_), _) => self.functions(rel, conjuncts, needed),
            _ => self.opaque(rel, conjuncts),
        }
    }

    /// A recursive union or an extension: its inputs are normalized, and it keeps all its columns.
    fn opaque(&mut self, rel: &Rel, conjuncts: Vec<Expr>) -> Rel {
        let (mut below, above) = filter::split(conjuncts, |conjunct| match rel.parts() {
            (Op::Extension(extension), [_]) => {
                extension.operator.commutes_with_filters()
                    && !conjunct.can_fail()
                    && conjunct.columns().is_subset(&extension.passed)
            }
            _ => false,
        });
        if let Op::Recursive(recursive) = rel.op() {
            self.seen.recursions.push(recursive.cte);
        }
        let read = rel.op().reads();
        let normal = rel.map_inputs(|input| {
            self.exactly(input, std::mem::take(&mut below), &(&read & input.columns()))
        });
        self.hold(normal, above)
    }
}

/// Whether the plan is the normal form of no rows.
fn is_empty(rel: &Rel) -> bool {
    matches!(rel.op(), Op::Values(values) if values.rows.is_empty())
}

/// `columns` and those that the expressions read.
fn with_columns_of<'a>(
    columns: &ColumnSet,
    exprs: impl IntoIterator<Item = &'a Expr>,
) -> ColumnSet {
    let mut all = columns.clone();
    exprs.into_iter().for_each(|expr| all |= expr.columns());
    all
}
