//! Joins and Applies: what kind each really is, and where its conditions go.

mod keys;
mod lift;
mod outer;
mod placement;
mod reduce;

use super::{Pass, correlation, filter, inference, project, scalar, simplify, with_columns_of};
use crate::ir::{ColumnSet, Expr, Join, JoinKind, Op, Rel};

/// A join taken apart, with the filter above it.
struct Joining {
    kind: JoinKind,
    left: Rel,
    right: Rel,
    on: Vec<Expr>,
    above: Vec<Expr>,
}

impl Joining {
    /// Whether it must be an Apply.
    fn is_lateral(&self) -> bool {
        self.right.outer_columns().intersects(self.left.columns())
    }

    /// The conjuncts, and the test of a mark join.
    fn conditions(&self) -> impl Iterator<Item = &Expr> {
        let test = match &self.kind {
            JoinKind::Mark { test, .. } => test.as_ref(),
            _ => None,
        };
        self.on.iter().chain(test)
    }

    /// Whether something above the join reads one of `columns`.
    fn is_read(&self, columns: &ColumnSet, needed: &ColumnSet) -> bool {
        needed.intersects(columns)
            || self.above.iter().any(|part| part.columns().intersects(columns))
    }

    /// Every column that is read of the inputs.
    fn reads(&self, needed: &ColumnSet) -> ColumnSet {
        let mut read = with_columns_of(needed, self.above.iter().chain(self.conditions()));
        read |= self.right.outer_columns();
        read
    }

    /// The join, without the filter above it.
    fn build(&self) -> Rel {
        let join = if self.is_lateral() { Rel::apply } else { Rel::join };
        join(self.left.clone(), self.kind.clone(), self.right.clone(), self.on.clone())
    }

    /// Moves the right input's correlation into the condition, if that takes all of it.
    fn uncorrelate(&mut self) -> bool {
        if self.is_lateral()
            && let Some((right, mut on)) = correlation::hoist(&self.right, self.left.columns())
        {
            // As an inner or left join, an engine could run it before the joins that guard it.
            let has_joins =
                || self.left.walk().any(|it| matches!(it.op(), Op::Join(_) | Op::Apply(_)));
            if self.kind.outputs_right() && on.iter().any(Expr::can_fail) && has_joins() {
                return false;
            }
            on.append(&mut self.on);
            self.on = correlation::keep_order(on, right.columns());
            self.right = right;
            return true;
        }
        false
    }

    /// Simplifies the condition by what is never NULL in the inputs.
    fn use_not_null(&mut self) -> bool {
        if !self.on.iter().any(scalar::tests_for_null) {
            return false;
        }
        let not_null = self.left.facts().not_null() | self.right.facts().not_null();
        let on = filter::given_not_null(&self.on, &not_null);
        std::mem::replace(&mut self.on, on) != self.on
    }
}

impl Pass<'_> {
    pub(super) fn join(
        &mut self,
        written: &Join,
        [left, right]: [&Rel; 2],
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        let kind = match &written.kind {
            JoinKind::Mark { column, test } => {
                JoinKind::Mark { column: *column, test: test.as_ref().map(simplify) }
            }
            plain => plain.clone(),
        };
        let on = written.on.clone();
        let mut join =
            Joining { kind, left: left.clone(), right: right.clone(), on, above: conjuncts };
        // A round that leads to another has simplified something, and finds most inputs settled.
        loop {
            join.weaken_by_filter(needed);
            join.uncorrelate();
            join.merge_conditions(&self.seen.survey.fallible);
            if scalar::is_contradiction(&join.above) {
                return Rel::empty(needed);
            }
            if let Some(simpler) = self.without_idle_input(&join, needed) {
                return self.rewrite(&simpler, join.above, needed);
            }
            let was_lateral = join.is_lateral();
            let read = self.normalize_inputs(&mut join, needed);
            if let Some(simpler) = self
                .without_trivial_input(&join, needed)
                .or_else(|| join.lift(&self.seen.survey.tested))
            {
                return self.rewrite(&simpler, join.above, needed);
            }
            let changed = join.weaken_by_facts(needed)
                || join.uncorrelate()
                || join.use_not_null()
                || join.drop_idle_top()
                || join.drop_padding_below(&self.seen.padded)
                || (was_lateral && !(&read & join.left.columns()).is_subset(&join.reads(needed)));
            if !changed {
                return self.finish(join, &read, right);
            }
        }
    }

    /// Pushes down what can go, and returns the columns that were asked of the inputs.
    fn normalize_inputs(&mut self, join: &mut Joining, needed: &ColumnSet) -> ColumnSet {
        let [to_left, mut to_right] = join.distribute(&self.seen.survey.fallible);
        let read = join.reads(needed);
        let (of_left, of_right) = (&read & join.left.columns(), &read & join.right.columns());
        join.left = self.rewrite(&join.left, to_left, &of_left);
        if join.kind != JoinKind::Full {
            let inferred = inference::across(&join.on, &join.left, &join.right, self.seen);
            filter::add(&mut to_right, inferred);
        }
        join.right = self.rewrite(&join.right, to_right, &of_right);
        if matches!(join.kind, JoinKind::Inner | JoinKind::Semi) {
            let inferred = inference::across(&join.on, &join.right, &join.left, self.seen);
            if !inferred.is_empty() {
                let inferred = filter::merge(&inferred, Vec::new(), &self.seen.survey.fallible);
                join.left = self.rewrite(&join.left, inferred, &of_left);
            }
        }
        read
    }

    fn finish(&mut self, mut join: Joining, read: &ColumnSet, original_right: &Rel) -> Rel {
        if join.kind != JoinKind::Inner {
            let of_right = read & join.right.columns();
            join.right = project::trim(join.right, &of_right, original_right);
        }
        if matches!(join.kind, JoinKind::Left | JoinKind::Full) {
            self.seen.padded |= join.right.columns();
        }
        if join.kind == JoinKind::Full {
            self.seen.padded |= join.left.columns();
        }
        let build = if join.is_lateral() { Rel::apply } else { Rel::join };
        self.hold(build(join.left, join.kind, join.right, join.on), join.above)
    }
}
