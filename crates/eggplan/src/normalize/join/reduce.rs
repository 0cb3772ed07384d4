//! Turns a join into a plainer kind, or into one of its inputs.

use super::{Joining, keys};
use crate::ir::{ColumnId, ColumnSet, Expr, ExprKind, JoinKind, Op, Rel};
use crate::normalize::scalar::respects_equality;
use crate::normalize::{Pass, is_empty};

impl Joining {
    /// The changes of kind that the filter above allows, whatever the inputs are.
    pub(super) fn weaken_by_filter(&mut self, needed: &ColumnSet) {
        self.drop_padding();
        if let JoinKind::Mark { column, test } = &self.kind
            && let Some(position) = self.sole_reader(&ColumnSet::of(*column), needed)
        {
            match demand(&self.above[position], *column) {
                Some(Demand::True) => self.consume(position, JoinKind::Semi),
                Some(Demand::NotTrue) => self.consume(position, JoinKind::Anti),
                Some(Demand::False) if test.is_none() => self.consume(position, JoinKind::Anti),
                _ => {}
            }
        }
    }

    /// The changes of kind that the facts of the normal inputs allow. Says whether it made one.
    pub(super) fn weaken_by_facts(&mut self, needed: &ColumnSet) -> bool {
        let (left, right) = (&self.left, &self.right);
        match &self.kind {
            // As a join, a subquery is not run again for a row that changed while it was waited for,
            // and one that locks may be run more than once.
            JoinKind::Single
                if !left.is_pinned()
                    && !right.is_pinned()
                    && right.facts().matches_at_most_once(&self.on) =>
            {
                self.kind = JoinKind::Left;
                self.weaken_by_facts(needed);
            }
            // As a table of one row, the subquery can be joined early to what it is compared with.
            JoinKind::Single if self.on.is_empty() && !self.is_lateral() && self.is_compared() => {
                self.right = Rel::unit().join(JoinKind::Single, right.clone(), Vec::new());
                self.kind = JoinKind::Inner;
            }
            JoinKind::Left if self.on.is_empty() && right.facts().min_rows() > 0 => {
                self.kind = JoinKind::Inner;
            }
            // Only padded rows have a NULL where no matching row does.
            JoinKind::Left
                if let Some(position) = self.sole_reader(right.columns(), needed)
                    && let ExprKind::IsNull(operand) = self.above[position].kind()
                    && operand.as_column().is_some()
                    && (operand.is_never_null(right.facts().not_null())
                        || self.on.iter().any(|part| part.rejects_nulls(operand.columns()))) =>
            {
                self.consume(position, JoinKind::Anti);
            }
            // `NOT IN` is `NOT EXISTS` where there are no NULLs to compare.
            JoinKind::Mark { column, test: Some(test) }
                if test.is_never_null(&(left.facts().not_null() | right.facts().not_null())) =>
            {
                self.on.push(test.clone());
                self.kind = JoinKind::Mark { column: *column, test: None };
            }
            _ => return false,
        }
        true
    }

    /// Takes from the top of the right input what cannot change whether a row has a match.
    pub(super) fn drop_idle_top(&mut self) -> bool {
        let (op, [input]) = self.right.parts() else { return false };
        let is_idle = match op {
            _ if self.kind.outputs_right() => false,
            Op::Aggregate(aggregate) => {
                aggregate.calls.is_empty()
                    && aggregate.is_plain()
                    && self.conditions().all(|part| !part.is_volatile() && respects_equality(part))
            }
            Op::Limit(limit) => {
                limit.offset.is_none()
                    && limit.known_count().is_some()
                    && self.conditions().all(|part| {
                        !part.is_volatile() && !part.columns().intersects(input.columns())
                    })
            }
            _ => false,
        };
        if is_idle {
            self.right = input.clone();
        }
        is_idle
    }

    /// Whether the filter above compares the two inputs.
    fn is_compared(&self) -> bool {
        self.above.iter().any(|conjunct| {
            let reads = |input: &Rel| conjunct.columns().intersects(input.columns());
            matches!(conjunct.kind(), ExprKind::Compare(..))
                && reads(&self.left)
                && reads(&self.right)
        })
    }

    /// The position of the one conjunct above that reads `columns`, if nothing else does.
    fn sole_reader(&self, columns: &ColumnSet, needed: &ColumnSet) -> Option<usize> {
        let reads = |conjunct: &Expr| conjunct.columns().intersects(columns);
        let first = self.above.iter().position(reads)?;
        (!needed.intersects(columns) && !self.above[first + 1..].iter().any(reads)).then_some(first)
    }

    /// Becomes a semi or anti join, which does the work of the conjunct at `position`.
    fn consume(&mut self, position: usize, kind: JoinKind) {
        self.above.remove(position);
        if let JoinKind::Mark { test, .. } = std::mem::replace(&mut self.kind, kind) {
            self.on.extend(test);
        }
    }
}

/// What a conjunct asks of a mark.
enum Demand {
    True,
    False,
    NotTrue,
}

fn demand(conjunct: &Expr, mark: ColumnId) -> Option<Demand> {
    let is_mark = |expr: &Expr| expr.as_column() == Some(mark);
    match conjunct.kind() {
        ExprKind::Not(operand) => match operand.kind() {
            ExprKind::IsTrue(inner) => is_mark(inner).then_some(Demand::NotTrue),
            _ => is_mark(operand).then_some(Demand::False),
        },
        _ => is_mark(conjunct).then_some(Demand::True),
    }
}

impl Pass<'_> {
    /// The plan without an input that neither drops nor repeats rows, and that nobody reads.
    pub(super) fn without_idle_input(&self, join: &Joining, needed: &ColumnSet) -> Option<Rel> {
        let right = &join.right;
        let is_idle = match &join.kind {
            JoinKind::Mark { column, .. } => !join.is_read(&ColumnSet::of(*column), needed),
            JoinKind::Single => !join.is_read(right.columns(), needed),
            JoinKind::Left => {
                !join.is_read(right.columns(), needed)
                    && right.facts().matches_at_most_once(&join.on)
            }
            JoinKind::Inner | JoinKind::Semi => {
                return keys::without_table(join, needed, self);
            }
            _ => false,
        };
        is_idle.then(|| join.left.clone())
    }

    /// The plan without a normal input that has turned out to be empty, a bare row, or idle.
    pub(super) fn without_trivial_input(&self, join: &Joining, needed: &ColumnSet) -> Option<Rel> {
        let Joining { kind, left, right, on, .. } = join;
        let nothing = || Rel::empty(needed);
        let padded = |kept: &Rel, absent: &Rel| {
            let null = |column| (column, Expr::null(self.columns.get(column).data_type.clone()));
            kept.clone().extend(absent.columns().iter().map(null).collect())
        };
        let marked =
            |column, found: bool| left.clone().extend(vec![(column, Expr::literal(found))]);
        let is_unit = |input: &Rel| {
            input.columns().is_empty()
                && matches!(input.op(), Op::Values(values) if values.rows.len() == 1)
        };
        let always_matches = || on.is_empty() && right.facts().min_rows() > 0;
        Some(match kind {
            JoinKind::Full if is_empty(left) => padded(right, left),
            _ if is_empty(left) => nothing(),
            JoinKind::Inner | JoinKind::Semi if is_empty(right) => nothing(),
            JoinKind::Anti if is_empty(right) => left.clone(),
            JoinKind::Mark { column, .. } if is_empty(right) => marked(*column, false),
            _ if is_empty(right) => padded(left, right),
            JoinKind::Inner if is_unit(left) => right.clone().filter(on.clone()),
            JoinKind::Inner | JoinKind::Semi if is_unit(right) => left.clone().filter(on.clone()),
            JoinKind::Semi if always_matches() => left.clone(),
            JoinKind::Anti if always_matches() => nothing(),
            JoinKind::Mark { column, test: None } if always_matches() => marked(*column, true),
            _ => {
                return self
                    .without_idle_input(join, needed)
                    .or_else(|| keys::without_nested_parent(join, needed, self));
            }
        })
    }
}
