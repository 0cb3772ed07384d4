//! The planning of one query: saturate, search, and go on while the search has news for the memo.
//!
//! The search has three kinds of news. It prices the lower bounds of postponed offers, and those
//! that could win are made, the most promising first. The embedder may correct the rows of a join
//! that it chose. And its join orders are written back, for the embedder's rules to see.

use hashbrown::HashMap;

use super::Optimizer;
use crate::config::Budget;
use crate::ir::{Op, PhysicalPlan, Query, Rel, TableName};
use crate::memo::{Memo, Postponed, Session};
use crate::report::MemoReport;
use crate::search::{ChosenJoin, Kept, OutcomeId, Preference, Search};
use crate::{Error, Options, Plan, rules, views};

/// Costs within this factor count as equal, since no estimate is as exact.
const FUZZ: f64 = 1.02;
/// Offers whose bounds say nothing fill a batch this much more slowly, since waiting seldom spares them.
const UNKNOWN_PER_OFFER: usize = 16;

pub(super) struct Planner<'q> {
    pub(super) optimizer: &'q Optimizer,
    pub(super) query: &'q Query,
    pub(super) options: &'q Options,
    pub(super) memo: Memo<'q>,
    session: Box<Session>,
    normal: Rel,
}

impl<'q> Planner<'q> {
    /// The best plan. With `exhaustive`, no offer is left out for its lower bound.
    pub(super) fn plan(
        optimizer: &'q Optimizer,
        query: &'q Query,
        options: &'q Options,
        exhaustive: bool,
    ) -> Result<(Self, Plan), Error> {
        let (mut planner, mut kept) = (Self::new(optimizer, query, options)?, Kept::default());
        let by = Preference::of(options);
        // A bound says nothing of a preference, nor of what an unknown rule could make of an offer.
        let exhaustive = exhaustive || optimizer.has_own_rules || !by.is_by_cost();
        let (mut offers, mut batch) = (Vec::new(), 1);
        loop {
            planner.session = planner.memo.saturate(planner.session, offers)?;
            let mut waiting = std::mem::take(&mut planner.session.postponed);
            if exhaustive && !waiting.is_empty() {
                offers = waiting;
                continue;
            }
            let _span = tracing::debug_span!("search").entered();
            let (frozen, session) = (planner.memo.freeze(), &mut *planner.session);
            let goes_on = session.budget.spend(0);
            let mut search = Search::new(&frozen, &optimizer.env, session, &mut kept, by);
            let top = search.run(&query.order)?;
            offers =
                if goes_on { most_promising(&mut search, &mut waiting, batch) } else { Vec::new() };
            if !offers.is_empty() {
                (planner.session.postponed, batch) = (waiting, batch.saturating_mul(2));
                continue;
            }
            let (mut plan, joins) = extract(optimizer, query, &mut search, top)?;
            let names = &optimizer.rules.names;
            let report = options
                .keep_memo
                .then(|| (search.count(), search.graph(top, names), search.decisions(top, names)));
            planner.session.postponed = waiting;
            if goes_on && planner.takes_back(&joins, &mut kept) {
                continue;
            }
            plan.memo = report.map(|((classes, operators), graph, decisions)| {
                let unaided = optimizer.plan_without_rules(query);
                let written = unaided.map_or_else(|| optimizer.describe(query), |plan| plan.tree());
                MemoReport {
                    written,
                    classes,
                    operators,
                    decisions,
                    rules: planner.memo.work.clone(),
                    graph,
                }
            });
            let plan = planner.checked(plan, by)?;
            return Ok((planner, plan));
        }
    }

    fn new(
        optimizer: &'q Optimizer,
        query: &'q Query,
        options: &'q Options,
    ) -> Result<Self, Error> {
        query.validate()?;
        optimizer.check_hints(query, options)?;
        let mut session =
            Session::new(&optimizer.env, &optimizer.views, &optimizer.rules, query, options);
        if options.keep_join_order {
            session.options.disabled_rules.push(rules::JOIN_ORDER.into());
        }
        if optimizer.views.is_empty() {
            session.options.disabled_rules.push(rules::MATERIALIZED_VIEW.into());
        }
        if !optimizer.views.has_stale() || !optimizer.has_rule_on(rules::MATERIALIZED_VIEW, options)
        {
            session.options.disabled_rules.push(rules::STALE_VIEW.into());
        }
        let normal = tracing::debug_span!("normalize").in_scope(|| {
            session.normalizer.normalize(&query.root, &query.needed_columns(), &mut session.columns)
        });
        let memo = Memo::new(&normal, &optimizer.rules, &mut session);
        Ok(Self { optimizer, query, options, memo, session, normal })
    }

    /// Shows the embedder the chosen joins, and tells whether that calls for another search.
    fn takes_back(&mut self, joins: &[ChosenJoin], kept: &mut Kept) -> bool {
        let session = &mut *self.session;
        if joins.len() > 1
            && kept.correct_rows(joins, |tree| session.estimator.overridden_rows(tree))
        {
            return true;
        }
        // The built-in rules take a region apart, so its order is nothing to them. Only the split for
        // a source must see that source's tables joined.
        (self.optimizer.has_own_rules
            || self.optimizer.engine().has_refused_condition(&self.normal))
            && self.memo.write_back(kept.write_back(joins, session.budget.total), session)
    }

    /// The best plan in the memo as it is, by another preference.
    pub(super) fn choose_afresh(&mut self, by: Preference<'_>) -> Result<Plan, Error> {
        let (frozen, mut kept) = (self.memo.freeze(), Kept::default());
        let budget = std::mem::replace(&mut self.session.budget, Budget::new(self.options));
        let mut search =
            Search::new(&frozen, &self.optimizer.env, &mut self.session, &mut kept, by);
        let found = search
            .run(&self.query.order)
            .and_then(|top| extract(self.optimizer, self.query, &mut search, top));
        self.session.budget = budget;
        self.checked(found?.0, by)
    }

    /// The plan, if it reads all that is forced.
    fn checked(&mut self, plan: Plan, by: Preference<'_>) -> Result<Plan, Error> {
        if let Some(view) = by.views.iter().find(|view| !plan.views().contains(view)) {
            return Err(views::unusable(view, &self.optimizer.views, self.obstacle(view)));
        }
        if !by.joins.iter().all(|hint| super::hints::has_join(&plan, hint)) {
            return Err(Error::NoPlan("the query needs no such join".into()));
        }
        match by.indexes.iter().find(|index| !plan.indexes().contains(index)) {
            Some(index) => Err(Error::NoPlan(format!("nothing can read the forced index {index}"))),
            None => Ok(plan),
        }
    }

    /// Why the view cannot answer a part of the query, or an aggregate that a rule made, unless it can.
    pub(super) fn obstacle(&mut self, view: &TableName) -> Option<String> {
        let made = self.memo.freeze().trees().skip(self.normal.size());
        let aggregates = made.filter(|rel| matches!(rel.op(), Op::Aggregate(_)));
        let plans: Vec<_> = [&self.normal].into_iter().chain(aggregates).cloned().collect();
        views::obstacle(
            view,
            &self.optimizer.views,
            self.options,
            &plans,
            &mut self.session.columns,
        )
    }
}

/// Takes from `waiting` offers that could win: for each matched member, the `batch` with the lowest bounds.
fn most_promising(
    search: &mut Search<'_>,
    waiting: &mut Vec<Postponed>,
    batch: usize,
) -> Vec<Postponed> {
    let priced = waiting
        .drain(..)
        .map(|it| (search.promise(it.matched, &it.bound).unwrap_or(f64::INFINITY), it));
    let mut priced: Vec<_> = priced.collect();
    priced.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut offers, mut taken) = (Vec::new(), HashMap::<_, usize>::new());
    for (share, offer) in priced {
        let count = taken.entry(offer.matched).or_default();
        let is_taken = share * FUZZ < 1.0 && *count < batch.saturating_mul(UNKNOWN_PER_OFFER);
        *count += usize::from(is_taken) * if share > 0.0 { UNKNOWN_PER_OFFER } else { 1 };
        if is_taken { &mut offers } else { &mut *waiting }.push(offer);
    }
    offers
}

fn extract(
    optimizer: &Optimizer,
    query: &Query,
    search: &mut Search<'_>,
    top: OutcomeId,
) -> Result<(Plan, Vec<ChosenJoin>), Error> {
    let (mut root, provenance) = search.extract(top)?;
    if query.root.writes() {
        crate::plan::buffers::add(&mut root, &optimizer.views);
    }
    let session = search.session();
    let mut physical = PhysicalPlan::new(
        root,
        query.outputs.clone(),
        query.order.clone(),
        session.columns.clone(),
    );
    physical.parameters = query.parameters.clone();
    let mut plan = Plan::new(physical, session.budget.stop_reason(), &optimizer.views);
    plan.rules = provenance.rules.iter().map(|&rule| optimizer.rules.names[rule].clone()).collect();
    plan.stand_ins = provenance.stand_ins;
    Ok((plan, provenance.joins))
}

#[cfg(all(test, feature = "sql"))]
mod tests {
    use super::*;
    use crate::ir::MemoryCatalog;
    use crate::sql::{bind, load_schema};

    #[test]
    fn saturating_twice_adds_nothing() {
        let mut catalog = MemoryCatalog::new();
        let view = "CREATE MATERIALIZED VIEW v AS SELECT a, b, count(*) AS n FROM r WHERE b > 1 GROUP BY a, b";
        for ddl in [include_str!("../../tests/rewrites/schema.sql"), view] {
            load_schema(ddl, &mut catalog).unwrap();
        }
        let (optimizer, options) = (Optimizer::builder(catalog).build().unwrap(), Options::new());
        let files = [
            include_str!("../../tests/rewrites/correlated.sql"),
            include_str!("../../tests/rewrites/ctes.sql"),
            include_str!("../../tests/rewrites/subqueries.sql"),
        ];
        for sql in files.iter().flat_map(|file| file.lines()) {
            let query = bind(sql, optimizer.catalog()).unwrap();
            let (mut planner, plan) = Planner::plan(&optimizer, &query, &options, true).unwrap();
            assert_eq!(plan.stop_reason(), crate::StopReason::Complete, "{sql}");
            let nodes = planner.memo.rewind();
            let session = planner.memo.saturate(planner.session, Vec::new()).unwrap();
            assert_eq!((planner.memo.rewind(), session.postponed.len()), (nodes, 0), "{sql}");
        }
    }
}
