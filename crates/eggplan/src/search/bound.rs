//! Whether an offer that a rule has put off could make the best plan cheaper.
//!
//! Each [`LowerBound`] is priced by the cost model, for every goal that the matched class was given.
//! Wherever something unknown could make the offer cheap, such as a view or a worker, it is zero.

use smallvec::smallvec;

use super::goal::Goal;
use super::{GroupId, OutcomeId, Search};
use crate::Method;
use crate::cost::{IndexRead, Size, TableRead};
use crate::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnSet, Expr, Op, Rel, SortKey, Statistics,
    Table,
};
use crate::memo::{LowerBound, MemberId};
use crate::shape::{Set, is_movable};

/// What an offer cannot avoid.
#[derive(Default)]
struct Work {
    cost: f64,
    /// The columns by which it could give its first rows early, if asked for an order.
    streams_by: ColumnSet,
    /// The part of the best plan's cost that this work replaces.
    replaced: f64,
    /// The share of the rest of that cost which remains.
    remaining: f64,
}

impl Search<'_> {
    /// The least cost of an offer for the class of `matched`, as a share of that class's best.
    /// None if no plan that could win has a use for the class.
    pub(crate) fn promise(&mut self, matched: MemberId, bound: &LowerBound) -> Option<f64> {
        let class = self.memo.class_of(matched)?;
        if self.group(class.into()).is_in_region {
            self.floor(class.into(), &Goal::default(), 1.0);
        }
        let outcomes = self.group(class.into()).outcomes.clone();
        let cost =
            |id: &OutcomeId| self.winner(*id).map_or(self.kept.outcomes[id.0].limit, |it| it.cost);
        let dearest = outcomes.iter().map(cost).reduce(f64::max)?;
        let work = self.is_local().then(|| self.work(bound, dearest)).flatten().unwrap_or_default();
        let shares = outcomes.iter().map(|id| {
            let outcome = &self.kept.outcomes[id.0];
            let (goal, best) =
                (&outcome.goal, outcome.best.as_ref().map_or(outcome.limit, |it| it.cost));
            if best.is_infinite() {
                return 0.0;
            }
            let streams = goal.order.first().is_none_or(|key| work.streams_by.contains(key.column));
            let floor = match goal.rows {
                Some(_) if streams => work.cost * goal.share_of(outcome.rows),
                _ => work.cost + (best - work.replaced).max(0.0) * work.remaining,
            };
            floor / best.max(f64::MIN_POSITIVE)
        });
        shares.reduce(f64::min)
    }

    /// Work that is sure to cost more than `enough` is not priced exactly.
    fn work(&mut self, bound: &LowerBound, enough: f64) -> Option<Work> {
        match bound {
            LowerBound::Scan(table) => {
                Some(Work { cost: self.scanning(table)?, ..Work::default() })
            }
            LowerBound::Grouping { joins, inputs, aggregate } => {
                self.grouping(joins, inputs, aggregate, enough)
            }
            LowerBound::FirstRows { input, values } => {
                let is_alone = values.len() == 1;
                let each = values
                    .iter()
                    .map(|value| self.first_row(input, value, is_alone).unwrap_or(0.0));
                Some(Work { cost: each.sum(), ..Work::default() })
            }
            LowerBound::Copies { definition, shares } => {
                let class = self.memo.class_of(self.memo.member_of(definition)?)?;
                (!self.session.views.may_summarize(definition)).then_some(())?;
                let once = self.floor(class.into(), &Goal::default(), 1.0).cost;
                let replaced = once + self.cost.emit(self.size(class)) * (1 + shares.len()) as f64;
                Some(Work {
                    cost: once * shares.iter().sum::<f64>(),
                    replaced,
                    remaining: 1.0,
                    ..Work::default()
                })
            }
            LowerBound::Reduction { source, share } => {
                let class = self.memo.class_of(self.memo.member_of(source)?)?;
                let cost = self.floor(class.into(), &Goal::default(), 1.0).cost;
                Some(Work { cost, remaining: *share, ..Work::default() })
            }
            LowerBound::Unfiltered { input, conjuncts } => {
                let size = self.size(self.memo.class_of(self.memo.member_of(input)?)?);
                let replaced = self.cost.filter(size, conjuncts);
                Some(Work { replaced, remaining: 1.0, ..Work::default() })
            }
        }
    }

    /// The cheapest way to read all of a table.
    fn scanning(&self, table: &Table) -> Option<f64> {
        let rows = self.session.views.rows(table)?;
        let read = TableRead::new(table, rows, Size::new(rows, 0.0));
        let covering = |index| IndexRead { covering: true, ..IndexRead::new(read, index) };
        let indexed = table.indexes.iter().map(|index| self.cost.index_scan(&covering(index)));
        Some(indexed.fold(self.cost.table_scan(&read), f64::min))
    }

    /// The joins above an early aggregate cost at least their share of what they did, since the
    /// best plan could have joined the same inputs first, and then run them on all the rows.
    fn grouping(
        &mut self,
        joins: &Rel,
        inputs: &[Rel],
        aggregate: &Aggregate,
        enough: f64,
    ) -> Option<Work> {
        let (views, keys) = (&self.session.views, &aggregate.group);
        if inputs.iter().any(|input| views.may_summarize(input)) {
            return None;
        }
        let graph = self.session.estimator.graph(joins);
        let columns = inputs.iter().fold(ColumnSet::new(), |all, input| &all | input.columns());
        let is_inside = |rel: &Rel| {
            rel.columns().intersects(&columns)
                || inputs.iter().any(|it| it.walk().any(|it| it == rel))
        };
        let leaves: Set =
            (0..graph.len()).filter(|&leaf| is_inside(&graph.vertices[leaf].rel)).collect();
        let group = self.group_of(self.memo.member_of(joins)?, leaves)?;
        let (size, replaced) = (self.size(group), self.floor(group, &Goal::default(), 1.0).cost);
        let groups = self.session.estimator.groups_in(&graph, leaves, keys).min(size.rows);
        let (output, remaining) = (Size::new(groups, 0.0), groups / size.rows);
        let mut ordered = replaced + self.cost.sort(size);
        let hashed = match self.env.engine.has(Method::HashAggregate) {
            true => replaced + self.cost.hash_aggregate(size, output, aggregate),
            false => f64::INFINITY,
        };
        let streamed = self.cost.stream_aggregate(size, output, aggregate);
        let is_extreme = |call: &AggregateCall| {
            matches!(call.builtin(), Some(BuiltinAggregate::Min | BuiltinAggregate::Max))
        };
        let may_skip = matches!(group, GroupId::Class(_))
            && aggregate.calls.iter().all(|(_, call)| is_extreme(call));
        let limit = hashed.min(enough - (enough - replaced).max(0.0) * remaining) - streamed;
        for key in keys.iter() {
            if (may_skip || limit > replaced) && self.leads(group, key) {
                // One seek for each group may be all that it takes.
                (!may_skip).then_some(())?;
                let goal = Goal::default().ordered(smallvec![SortKey::asc(key)]);
                let id = self.solve_within(group, goal, limit);
                ordered = ordered.min(self.winner(id).map_or(limit, |it| it.cost));
            }
        }
        if limit <= replaced {
            ordered = replaced;
        }
        let streams_by =
            keys.iter().fold(keys.clone(), |all, key| &all | &joins.facts().equal_to(key));
        Some(Work { cost: hashed.min(ordered + streamed), streams_by, replaced, remaining })
    }

    /// What the first row of a join costs, if nothing stores the rows in the order of `value`.
    ///
    /// A lone value may sort a small part of the join and stop early. One of several is taken to need
    /// the whole join, since finding out would cost as much as planning that again.
    fn first_row(&mut self, input: &Rel, value: &Expr, is_alone: bool) -> Option<f64> {
        let (input, value) = match input.parts() {
            (Op::Project(project), [source]) => {
                (source, value.substitute(|it| project.definition(it).cloned()))
            }
            _ => (input, value.clone()),
        };
        let column = value.as_column().filter(|_| is_movable(input))?;
        let (member, graph) = (self.memo.member_of(input)?, self.session.estimator.graph(input));
        let (class, leaf) = (self.memo.class_of(member)?, graph.owner(column)?);
        let (rel, all) = (&graph.vertices[leaf].rel, Goal::default());
        let (Op::Scan(scan), _) = rel.walk().find(|it| !matches!(it.op(), Op::Filter(_)))?.parts()
        else {
            return None;
        };
        if self.leading(class).contains(column)
            || self.session.views.has_ordered_reader(&scan.table.name)
        {
            return None;
        }
        let present = self.session.estimator.selectivity(rel, &[value.is_not_null()]);
        let whole = self.floor(class.into(), &all, 1.0).cost;
        if !is_alone {
            return Some(present * whole);
        }
        let first = all.ordered(smallvec![SortKey::asc(column)]).reading(Some(1.0));
        let sorted = self.solve_within(class.into(), first, whole);
        let sorted = self.winner(sorted).map_or(whole, |it| it.cost);
        // Along a foreign key or a left join, a limit may select from the leaf where this sorts it.
        let may_select = !scan.table.foreign_keys.is_empty() || graph.inner.len() < graph.len();
        let size = self.size(self.memo.class_of(self.memo.member_of(rel)?)?);
        Some(present * (sorted - if may_select { self.cost.sort(size) } else { 0.0 }).max(0.0))
    }
}
