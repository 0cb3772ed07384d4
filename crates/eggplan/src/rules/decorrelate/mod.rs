//! Runs a subquery once for all outer rows, after Neumann and Kemper, "Unnesting Arbitrary
//! Queries" (BTW 2015).
//!
//! ```text
//! before: Apply[kind, on](left, right(x))
//! after:  Join[kind, on AND x IS NOT DISTINCT FROM x'](left, unnested)
//! ```
//!
//! For each value that `x` takes in `left`, `unnested` holds the rows of `right(x)`, tagged with
//! that value as `x'`. So every left row meets the rows that it met before, and each kind of join
//! keeps its meaning, the NULLs of `NOT IN` and the error for a second row included.
//!
//! The tags come from a column that the subquery equates with `x`, or from a join with the
//! distinct values of `x`, the domain. The first reads less, and the second skips the values that
//! no left row has, so cost decides between them and the Apply.
//!
//! Invalid if `right` is volatile, or can tell apart values of `x` that compare equal.

mod domain;
mod total;
mod unnest;

use domain::Domain;
use unnest::{Tags, Unnester};

use crate::ir::{ColumnSet, Join, Op, Rel};
use crate::normalize::{can_fail, respects_equality_of};
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "decorrelate";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::Apply], rewrite)
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let (Op::Apply(join), [left, right]) = rel.parts() else { return };
    let outer = right.outer_columns() & left.columns();
    if right.is_volatile() || tells_equal_values_apart(right, &outer, context) {
        return;
    }
    // What can fail must run only for the values that it ran for before.
    let exact = can_fail(right);
    let substituted = !exact && offer(join, [left, right], &outer, Tags::Equated, context);
    if substituted && context.came_from(NAME) {
        return;
    }
    if let Some(domain) = Domain::of(left, &outer, exact, context)
        && (!substituted || domain.is_filtered())
    {
        offer(join, [left, right], &outer, Tags::Joined(&domain), context);
    }
}

fn offer(
    join: &Join,
    [left, right]: [&Rel; 2],
    outer: &ColumnSet,
    tags: Tags<'_>,
    context: &mut RuleContext<'_, '_>,
) -> bool {
    let mut unnester = Unnester { subquery: right, outer, tags, columns: context.columns() };
    let joined = unnester.join_back(join, left.clone(), &outer.iter().collect::<Vec<_>>(), right);
    joined.map(|joined| context.offer(joined)).is_some()
}

/// Whether one run of the subquery could not serve both `'a'` and `'A'`, or `1.0` and `1.00`.
fn tells_equal_values_apart(
    right: &Rel,
    outer: &ColumnSet,
    context: &mut RuleContext<'_, '_>,
) -> bool {
    let columns = context.columns();
    let is_loose = |column: &_| !columns.get(*column).data_type.equal_means_identical();
    let loose: ColumnSet = outer.iter().filter(is_loose).collect();
    let mut tells = false;
    for part in right.walk().filter(|part| part.outer_columns().intersects(&loose)) {
        part.op().for_each_expr(|expr| tells |= !respects_equality_of(expr, &loose));
    }
    tells
}
