//! What the join of two sets of leaves tests.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::estimate::{EqualColumns, Graph, Member, Predicate};
use crate::ir::{ColumnId, Expr, ExprKind, Join, JoinKind, Op, Rel};
use crate::shape::Set;

/// Pairs of equal columns, the left input's first.
pub(in crate::search) type Keys = SmallVec<[(ColumnId, ColumnId); 2]>;

pub(super) struct Conditions<'g> {
    graph: &'g Graph,
    sides: [Set; 2],
    /// The join, unless it is an inner one.
    pub(super) attached: Option<&'g Join>,
    /// The classes that have a column on each side, by position.
    pub(super) classes: SmallVec<[u32; 4]>,
    /// The join's other conjuncts.
    pub(super) on: SmallVec<[&'g Predicate; 2]>,
    /// Those of the filters above it.
    pub(super) after: SmallVec<[&'g Predicate; 2]>,
    pub(super) can_hash: bool,
}

impl<'g> Conditions<'g> {
    #[inline(always)]
    pub(super) fn new(graph: &'g Graph, [left, right]: [Set; 2]) -> Self {
        let (classes, on, after) = (SmallVec::new(), SmallVec::new(), SmallVec::new());
        let mut all = Self {
            graph,
            sides: [left, right],
            attached: None,
            classes,
            on,
            after,
            can_hash: false,
        };
        for predicate in &graph.predicates {
            let has = |leaves| graph.has_tested(leaves, predicate);
            if has(left | right) && !has(left) && !has(right) {
                all.after.push(predicate);
            }
        }
        if let Some(attached) = graph.pending(right) {
            all.attached = Some(&attached.join);
            all.on.extend(&attached.tests[..attached.join.on.len()]);
            all.can_hash = attached.tests.iter().any(|test| all.is_key(test));
            return all;
        }
        for (at, class) in (0..).zip(graph.classes()) {
            if class.leaves.intersects(left) && class.leaves.intersects(right) {
                all.classes.push(at);
            }
        }
        if !all.after.is_empty() {
            all.take_tests();
        }
        all.can_hash = !all.classes.is_empty() || all.on.iter().any(|test| all.is_key(test));
        all
    }

    /// What can fail is tested after the rest, unless they were written in one join.
    fn take_tests(&mut self) {
        let (region, [left, right]) = (&self.graph.region, self.sides);
        self.on = self.after.iter().copied().filter(|it| it.held_by.is_none()).collect();
        let was_here = |at: &usize| {
            let (operator, leaves) = &region.operators[*at];
            matches!(operator.op(), Op::Join(_))
                && leaves.len() == (left | right).len()
                && region.written.iter().any(|it| *it == [left, right] || *it == [right, left])
        };
        let is_alone = self.on.is_empty() && self.classes.is_empty();
        let first =
            self.after.iter().find_map(|it| it.held_by).filter(|at| is_alone || was_here(at));
        self.on
            .extend(self.after.iter().copied().filter(|it| first.is_some() && it.held_by == first));
        self.after.retain(|it| it.held_by.is_some() && it.held_by != first);
    }

    /// The same join with its inputs swapped, which only an inner or a full one allows.
    pub(super) fn swap(&mut self) {
        self.sides.reverse();
    }

    pub(super) fn kind(&self) -> &'g JoinKind {
        self.attached.map_or(&JoinKind::Inner, |join| &join.kind)
    }

    /// Whether a join can hash or merge on the conjunct.
    pub(super) fn is_key(&self, test: &Predicate) -> bool {
        let [left, right] = self.sides;
        let fits = |a: Set, b: Set| a.is_subset(left) && b.is_subset(right);
        test.sides.is_some_and(|[a, b]| fits(a, b) || fits(b, a))
    }

    pub(super) fn has_text_key(&self) -> bool {
        let is_text = |test: &&Predicate| matches!(test.expr.kind(), ExprKind::Compare(_, a, _) if a.data_type().is_text());
        self.classes
            .iter()
            .any(|&at| self.graph.classes()[at as usize].members[0].column.data_type().is_text())
            || self.on.iter().any(is_text)
    }

    /// The keys that are plain columns.
    pub(super) fn keys(&self) -> Keys {
        let equal =
            self.equated().filter_map(|(_, [a, b])| a.column.as_column().zip(b.column.as_column()));
        let written = self.on.iter().filter(|test| self.is_key(test)).filter_map(|test| {
            let ExprKind::Compare(_, a, b) = test.expr.kind() else { return None };
            let (a, b) = a.as_column().zip(b.as_column())?;
            Some(if test.sides?[0].is_subset(self.sides[0]) { (a, b) } else { (b, a) })
        });
        equal.chain(written).collect()
    }

    /// The column of the left input to ask for an order by `column`, if there is one.
    pub(super) fn on_left(&self, column: ColumnId) -> Option<ColumnId> {
        let (graph, [left, right]) = (self.graph, self.sides);
        let has_it = |class: &&EqualColumns| {
            class.members.iter().any(|it| it.column.as_column() == Some(column))
        };
        match graph.classes().iter().find(has_it).filter(|class| class.is_joined_in(left | right)) {
            Some(class) => representative(graph, class, left)?.column.as_column(),
            None if left.contains(graph.owner(column)?) => Some(column),
            None if *self.kind() != JoinKind::Inner => None,
            None => self.keys().into_iter().find(|pair| pair.1 == column).map(|pair| pair.0),
        }
    }

    /// Each class that the join equates, with the member that stands for it on each side.
    fn equated(&self) -> impl Iterator<Item = (&'g EqualColumns, [&'g Member; 2])> {
        self.classes.iter().filter_map(|&at| {
            let class = &self.graph.classes()[at as usize];
            let [left, right] = self.sides.map(|side| representative(self.graph, class, side));
            Some((class, [left?, right?]))
        })
    }

    pub(super) fn join(&self) -> Join {
        match (self.attached, self.graph.root.op()) {
            (Some(join), _) => return join.clone(),
            (None, Op::Join(join)) if self.graph.len() == 2 => return join.clone(),
            _ => {}
        }
        let mut on = Vec::with_capacity(self.classes.len() + self.on.len());
        let mut equate = |a: &Expr, b: &Expr| on.push(a.min(b).clone().equals(a.max(b).clone()));
        for (class, [left, right]) in self.equated() {
            equate(&left.column, &right.column);
            // A side's columns are equal already, if they are in several leaves.
            for (side, own, other) in [(self.sides[0], left, right), (self.sides[1], right, left)] {
                let rest = class
                    .within(side)
                    .filter(|it| it.column != own.column && !class.is_joined_in(side));
                rest.for_each(|member| equate(&member.column, &other.column));
            }
        }
        let tests = |held| {
            self.on.iter().filter(move |it| it.held_by.is_some() == held).map(|it| it.expr.clone())
        };
        on.extend(tests(false));
        on.sort_unstable();
        on.extend(tests(true));
        Join::new(JoinKind::Inner, on)
    }

    /// The conjuncts of each filter above the join, from the lowest.
    pub(super) fn filters(&self) -> Vec<Vec<Expr>> {
        let ordered = self.after.iter().sorted_by_key(|it| it.held_by.is_some()).collect_vec();
        let filters = ordered.chunk_by(|a, b| a.held_by == b.held_by);
        filters.map(|tests| tests.iter().map(|it| it.expr.clone()).collect()).collect()
    }

    /// The join and its filters, over trees for the two sides.
    pub(super) fn tree(&self, inputs: [Rel; 2]) -> Rel {
        self.filters().into_iter().fold(Rel::new(Op::Join(self.join()), inputs), Rel::filter)
    }
}

/// An engine that passes join keys down to a scan gains most at the largest table.
fn representative<'g>(graph: &Graph, class: &'g EqualColumns, side: Set) -> Option<&'g Member> {
    let rows = |member: &Member| graph.vertices[member.leaf].rows;
    class.within(side).max_by(|a, b| rows(a).total_cmp(&rows(b)))
}
