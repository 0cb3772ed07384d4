//! The change of each operator, from the changes of its inputs.

use super::definition::Definition;
use super::draft::{Draft, distinct, union};
use super::{Derived, RebuildReason};
use crate::ir::{
    Aggregate, BuiltinAggregate, ColumnSet, CompareOp, DataType, Expr, Op, Rel, Scan, SetKind,
    SetOp, TableChanges, with_stack,
};

/// The most operators in the change of an input. Where an engine cannot share a subplan, each join
/// of two changed inputs doubles them.
const MAX_OPERATORS: usize = 1000;

/// The change of a plan.
#[derive(Clone)]
pub(super) struct Delta {
    /// The plan's columns, and the draft's weight. Rows may cancel out.
    pub(super) rows: Rel,
    /// Whether each weight is 1, so that each row is one that the plan gives now.
    pub(super) only_inserts: bool,
}

impl Delta {
    pub(super) fn signed(rows: Rel) -> Self {
        Self { rows, only_inserts: false }
    }

    pub(super) fn map(self, map: impl FnOnce(Rel) -> Rel) -> Self {
        Self { rows: map(self.rows), ..self }
    }

    /// The sum of some changes, unless there are none.
    pub(super) fn sum(terms: impl IntoIterator<Item = Self>) -> Option<Self> {
        let terms: Vec<_> = terms.into_iter().collect();
        let only_inserts = terms.iter().all(|term| term.only_inserts);
        let is_any = !terms.is_empty();
        is_any.then(|| Self { rows: union(terms.into_iter().map(|term| term.rows)), only_inserts })
    }

    /// The same change, for an operator that can fail. That must not meet a row that was inserted and
    /// deleted again, nor a pair of rows that never stood side by side.
    pub(super) fn guarded(self, draft: &mut Draft) -> Self {
        if self.only_inserts { self } else { self.map(|rows| draft.net(rows).fence()) }
    }
}

pub(super) struct Deriver<'a> {
    pub(super) definition: &'a Definition<'a>,
    pub(super) draft: &'a mut Draft,
}

impl Deriver<'_> {
    /// The change of a part of a checked definition, unless none of its tables has one.
    pub(super) fn delta(&mut self, rel: &Rel) -> Derived<Option<Delta>> {
        let inputs = rel.inputs().iter().map(|input| with_stack(|| self.delta(input)));
        let inputs = inputs.collect::<Derived<Vec<_>>>()?;
        if inputs.iter().flatten().any(|input| input.rows.size() > MAX_OPERATORS) {
            return Err(RebuildReason::TooLarge);
        }
        let weight = self.draft.weight;
        Ok(match (rel.parts(), &inputs[..]) {
            ((Op::Scan(scan), _), _) => {
                let changes = self.definition.changes_of(scan)?;
                let recorded =
                    changes.map(|(changes, places)| self.recorded(scan, changes, &places));
                Delta::sum(
                    recorded.into_iter().chain(self.draft.unwritten(scan).map(Delta::signed)),
                )
            }
            _ if inputs.iter().all(Option::is_none) => None,
            ((Op::Filter(conjuncts), _), [Some(input)]) => {
                Some(self.filter(input.clone(), conjuncts))
            }
            ((op @ Op::Project(project), _), [Some(input)]) => {
                let input =
                    if op.can_fail() { input.clone().guarded(self.draft) } else { input.clone() };
                let keep = &project.keep | &ColumnSet::of(weight);
                Some(input.map(|rows| rows.project(keep, project.computed.clone())))
            }
            ((Op::Limit(_), _), [Some(input)]) => Some(input.clone().map(Rel::fence)),
            ((Op::Join(join), [left, right]), [of_left, of_right]) => {
                self.join(join, (left, of_left.clone()), (right, of_right.clone()))
            }
            ((Op::SetOp(set), branches), _) => self.union(set, branches, inputs),
            ((Op::Aggregate(aggregate), [input]), [Some(change)]) => {
                Some(self.aggregate(aggregate, input, change.clone()))
            }
            ((other, _), _) => return Err(RebuildReason::Operator(other.name().into())),
        })
    }

    fn recorded(&mut self, scan: &Scan, changes: &TableChanges, places: &[usize]) -> Delta {
        let rows =
            self.draft.columns.add_scan(changes.rows.clone(), changes.rows.name.name.clone());
        let read =
            scan.columns.iter().zip(places).filter_map(|(id, at)| Some((id, rows.expr(*at)?)));
        let mut computed: Vec<_> = read.collect();
        let weight = changes.weight.and_then(|at| rows.expr(at));
        let only_inserts = weight.is_none();
        let weight = weight.map_or(Expr::literal(1), |weight| sign(is_positive(weight)));
        computed.push((self.draft.weight, weight));
        Delta { rows: Rel::scan(rows).project(ColumnSet::new(), computed), only_inserts }
    }

    pub(super) fn filter(&mut self, change: Delta, conjuncts: &[Expr]) -> Delta {
        let (fallible, safe): (Vec<_>, Vec<_>) =
            conjuncts.iter().cloned().partition(Expr::can_fail);
        let change = change.map(|rows| rows.filter(safe));
        match fallible.is_empty() {
            true => change,
            false => change.guarded(self.draft).map(|rows| rows.filter(fallible)),
        }
    }

    fn union(&mut self, set: &SetOp, inputs: &[Rel], changes: Vec<Option<Delta>>) -> Option<Delta> {
        let weight = ColumnSet::of(self.draft.weight);
        let terms = changes.into_iter().zip(&set.inputs).filter_map(|(change, sources)| {
            let sources = sources.iter().map(|source| self.draft.expr(*source));
            let computed = set.columns.iter().copied().zip(sources).collect();
            Some(change?.map(|rows| rows.project(weight.clone(), computed)))
        });
        let change = Delta::sum(terms)?;
        if set.all {
            return Some(change);
        }
        let all = SetOp::new(SetKind::Union, true, set.columns.clone(), set.inputs.clone());
        Some(self.distinct(&Rel::new(Op::SetOp(all), inputs.to_vec()), change))
    }

    /// The touched groups as they are now, less those groups as they were.
    fn aggregate(&mut self, aggregate: &Aggregate, input: &Rel, change: Delta) -> Delta {
        if aggregate.calls.is_empty() {
            return self
                .distinct(&input.clone().project(aggregate.group.clone(), Vec::new()), change);
        }
        let change = self.draft.share(change.rows);
        let touched = self.draft.share(distinct(change.clone(), &aggregate.group));
        let now = union(self.draft.among(input, &touched));
        let now = self.draft.share(now);
        let undone = union([self.draft.weighing(now.clone(), 1), self.draft.negated(change)]);
        let before = self.draft.net(undone).fence();
        let groups =
            |rows: Rel, weight| self.draft.weighing(rows.aggregate(aggregate.clone()), weight);
        Delta::signed(union([groups(now, 1), groups(before, -1)]))
    }

    /// The change of the distinct rows of `input`.
    fn distinct(&mut self, input: &Rel, change: Delta) -> Delta {
        let keys = input.columns();
        let nullable = keys - input.facts().not_null();
        change.map(|rows| {
            self.crossings(rows, keys, |draft, touched| {
                union(draft.join_nullable(input, touched, (keys, &nullable)))
            })
        })
    }

    /// The `keys` that have gained their first row, with a weight of 1, and those that have lost their
    /// last, with -1. `present` joins the touched keys to the rows that they have now.
    pub(super) fn crossings(
        &mut self,
        change: Rel,
        keys: &ColumnSet,
        present: impl FnOnce(&mut Draft, &Rel) -> Rel,
    ) -> Rel {
        let draft = &mut *self.draft;
        let [net, found, now] =
            [("net", DataType::Int64), ("found", DataType::Int32), ("now", DataType::Int64)]
                .map(|(name, data_type)| draft.columns.add(name, data_type));
        let sum = |of| BuiltinAggregate::Sum.of(of);
        let summed = Aggregate::new(keys.clone(), vec![(net, sum(draft.expr(draft.weight)))]);
        let has_moved = draft.expr(net).compare(CompareOp::NotEq, Expr::literal(0));
        let touched = draft.share(change.aggregate(summed).filter(vec![has_moved]));
        let kept = touched.columns().clone();
        let counting =
            |rows: Rel, each: i32| rows.project(kept.clone(), vec![(found, Expr::literal(each))]);
        let rows = union([counting(present(draft, &touched), 1), counting(touched, 0)]);
        let counted = rows.aggregate(Aggregate::new(kept, vec![(now, sum(draft.expr(found)))]));
        let (now, net) = (draft.expr(now), draft.expr(net));
        let has_crossed =
            Expr::any([now.clone().equals(Expr::literal(0)), now.equals(net.clone())]);
        let weight = vec![(draft.weight, sign(is_positive(net)))];
        counted.filter(vec![has_crossed]).project(keys.clone(), weight)
    }
}

pub(super) fn is_positive(number: Expr) -> Expr {
    number.compare(CompareOp::Gt, Expr::literal(0))
}

fn sign(is_insert: Expr) -> Expr {
    Expr::case(vec![(is_insert, Expr::literal(1))], Expr::literal(-1))
}
