//! Takes out what a remote source refuses, so that the source can run the rest.
//!
//! ```text
//! before: Filter[a > 1 AND own(b)](t)
//! after:  Filter[own(b)](Filter[a > 1](t))
//!
//! before: Join[t.k = u.k AND own(t.b, u.b)](t, u)
//! after:  Filter[own(t.b, u.b)](Join[t.k = u.k](t, u))
//!
//! before: Limit[5](Project[x := own(b), y := lower(c)](t))
//! after:  Project[x := own(b)](Limit[5](Project[y := lower(c)](t)))
//! ```
//!
//! Valid because a conjunct of a filter or an inner join may be tested later, and a column computed
//! later. Invalid if that leaves behind something that can fail and that the conjunct guarded, or if
//! it lifts a volatile conjunct over a join, which would test a row once for each of its matches.

use itertools::Itertools;

use crate::ir::{ColumnSet, Expr, JoinKind, Op, Project, Rel, with_stack};
use crate::{Rule, RuleContext, Source, Trigger};

pub(crate) const NAME: &str = "split-for-source";

pub(super) fn rule() -> Rule {
    let triggers = [Trigger::Filter, Trigger::Join, Trigger::Project, Trigger::Limit];
    let rule = Rule::new(NAME, triggers, |rel, context| {
        // The normalizer would put the parts together again.
        rewrite(rel, context).into_iter().for_each(|split| context.offer_as_is(split));
    });
    rule.looking_into([])
}

fn rewrite(rel: &Rel, context: &RuleContext<'_, '_>) -> Option<Rel> {
    if context.came_from(NAME) {
        return None;
    }
    let mut sources = rel.walk().filter_map(|part| match part.op() {
        Op::Scan(scan) => Some(scan.table.source.as_ref()),
        _ => None,
    });
    let source = context.engine().source(sources.all_equal_value().ok()??)?;
    match rel.parts() {
        (Op::Limit(limit), [input]) => {
            let (Op::Project(project), [rows]) = input.parts() else { return None };
            let (sent, kept) = split_project(project, |it| source.accepts(it));
            let is_sent = |id| kept.definition(id).is_none();
            let may_wait = limit.count.is_some()
                && limit.order.iter().all(|key| is_sent(key.column))
                && (limit.offset.is_none() || kept.computed.iter().all(|it| !it.1.is_volatile()));
            (may_wait && !kept.computed.is_empty()).then(|| {
                let first = rows.clone().project(&sent.keep & rows.columns(), sent.computed);
                first.limit(limit.clone()).project(kept.keep, kept.computed)
            })
        }
        (Op::Project(project), [input]) => {
            let lifted = Lifted::from(input, source);
            let is_free =
                |it: &Expr| lifted.filters.is_empty() || !(it.can_fail() || it.is_volatile());
            let (sent, kept) = split_project(project, |it| source.accepts(it) && is_free(it));
            let splits = !sent.computed.is_empty() && !kept.computed.is_empty();
            (splits || !lifted.filters.is_empty())
                .then(|| lifted.giving(sent).project(kept.keep, kept.computed))
        }
        _ => Some(Lifted::from(rel, source))
            .filter(|lifted| !lifted.filters.is_empty() && lifted.sends_a_test)
            .map(|lifted| lifted.giving(Project::new(rel.columns().clone(), Vec::new()))),
    }
}

/// A projection that computes what `is_sent`, and one above it that computes the rest.
fn split_project(project: &Project, is_sent: impl Fn(&Expr) -> bool) -> (Project, Project) {
    let (sent, kept): (Vec<_>, Vec<_>) =
        project.computed.iter().cloned().partition(|(_, expr)| is_sent(expr));
    let mut read = project.keep.clone();
    kept.iter().for_each(|(_, expr)| read |= expr.columns());
    let passed = project.keep.iter().chain(sent.iter().map(|(id, _)| *id)).collect();
    (Project::new(read, sent), Project::new(passed, kept))
}

/// A tree of filters and inner joins, without the conjuncts that the source refuses.
struct Lifted {
    sent: Rel,
    /// Those conjuncts, in the order in which to test them.
    filters: Vec<Vec<Expr>>,
    /// Whether the source is left with a condition or a join.
    sends_a_test: bool,
}

impl Lifted {
    fn from(rel: &Rel, source: &Source) -> Self {
        let whole = Self { sent: rel.clone(), filters: Vec::new(), sends_a_test: false };
        let below = |input| with_stack(|| Self::from(input, source));
        match rel.parts() {
            (Op::Project(project), [input]) if project.computed.is_empty() => {
                Some(below(input)).filter(|it| !it.filters.is_empty()).unwrap_or(whole)
            }
            (Op::Filter(conjuncts), [input]) => {
                let mut lifted = below(input);
                let (sent, kept) = source.split(conjuncts, !lifted.filters.is_empty());
                lifted.sends_a_test |= !sent.is_empty();
                lifted.filters.extend((!kept.is_empty()).then_some(kept));
                Self { sent: lifted.sent.filter(sent), ..lifted }
            }
            (Op::Join(join), [left, right]) if join.kind == JoinKind::Inner => {
                let (left, right) = (below(left), below(right));
                let mut filters = [left.filters, right.filters].concat();
                if filters.iter().flatten().any(Expr::is_volatile) {
                    return whole;
                }
                let (on, kept) = source.split(&join.on, !filters.is_empty());
                filters.extend((!kept.is_empty()).then_some(kept));
                let sent = left.sent.join(JoinKind::Inner, right.sent, on);
                Self { sent, filters, sends_a_test: true }
            }
            _ => whole,
        }
    }

    /// The rows again. The source gives `columns`, and those that the filters read.
    fn giving(self, columns: Project) -> Rel {
        let mut keep: ColumnSet = columns.keep;
        self.filters.iter().flatten().for_each(|conjunct| keep |= conjunct.columns());
        let keep = &keep & self.sent.columns();
        self.filters.into_iter().fold(self.sent.project(keep, columns.computed), Rel::filter)
    }
}
