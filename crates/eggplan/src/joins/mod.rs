//! Offers other orders for a tree of joins.
//!
//! ```text
//! before: Join(Join(a, b), c)
//! after:  Join(Join(a, c), b), Join(a, Join(b, c)), …
//! ```
//!
//! Valid because inner joins commute and associate, and equality is transitive. [`region`] says
//! when other kinds of join move. Invalid if a condition of a left join became a filter, or a
//! filter entered its right input, so such a join keeps its own conditions and its right input.
//!
//! A pair of subtrees costs some fifty times more in the memo than outside it. So orders are
//! enumerated and priced in a table of their own, and only the best few enter the memo, where the
//! search picks among them. A small join enters in every order.

mod build;
mod classes;
mod exact;
mod graph;
mod greedy;
mod linear;
mod pipeline;
mod prices;
mod region;
mod set;
mod table;

use itertools::Itertools;

use crate::ir::{Limit, Op, Rel};
use crate::{Rule, RuleContext, Trigger};
use build::Builder;
use graph::Graph;
use prices::Prices;
pub(crate) use region::is_inside_region;
use region::{MAX_LEAVES, Region};
use set::Set;
use table::{PlanId, Table};

/// The pairs that take as long to price as one operator takes to add, which is a unit of work.
const PAIRS_PER_WORK: usize = 25;
/// One region is searched exhaustively if it has at most one pair for this much of the budget.
const BUDGET_PER_EXACT_PAIR: u64 = 25;
/// With at most this many pairs, all of them enter the memo.
const SMALL_JOIN_PAIRS: usize = 10;
/// The most ways to do the last join that enter the memo, and how much dearer than the best.
const RUNNERS_UP: (usize, f64) = (2, 1.25);
/// The most left-deep orders that are made bushy.
const LINEAR_ORDERS: usize = 4;
/// How often a region is ordered again because the embedder corrected the rows of a subtree.
const CORRECTIONS: usize = 8;

pub(crate) fn rule() -> Rule {
    Rule::new("join-order", [Trigger::Limit, Trigger::Filter, Trigger::Join], order_joins)
}

fn order_joins(matched: &Rel, context: &mut RuleContext<'_, '_>) {
    let (root, limit) = match matched.parts() {
        (Op::Limit(limit), [input]) => (below_projects(input), Some(limit)),
        _ => (matched, None),
    };
    if context.parent().is_some_and(|parent| is_inside_region(matched, parent)) {
        return;
    }
    let (mut roots, mut limit) = (vec![root.clone()], limit);
    while let Some(root) = roots.pop() {
        if !region::is_movable(&root) || !context.claim_join_order(&root) {
            continue;
        }
        let (region, limit) = (Region::under(&root), limit.take());
        // The search itself swaps the inputs of one join.
        match region.leaves.len() {
            0..=2 => {}
            3..=64 => order_region::<1>(&root, &region, limit, context),
            _ => order_region::<{ MAX_LEAVES / 64 }>(&root, &region, limit, context),
        }
        if region.leaves.len() == MAX_LEAVES {
            roots.extend(region.leaves.into_iter().map(|leaf| leaf.rel));
        }
    }
}

fn below_projects(mut rel: &Rel) -> &Rel {
    while let (Op::Project(_), [input]) = rel.parts() {
        rel = input;
    }
    rel
}

fn order_region<const N: usize>(
    root: &Rel,
    region: &Region,
    limit: Option<&Limit>,
    context: &mut RuleContext<'_, '_>,
) {
    if !context.spend(region.leaves.len() as u64) {
        return;
    }
    let graph = Graph::<N>::new(region, context.estimator());
    let prices = Prices::new(&graph, context);
    let budget = context.budget_size();
    let pairs = graph.pairs((budget / BUDGET_PER_EXACT_PAIR).try_into().unwrap_or(usize::MAX));
    let mut given_rows = Vec::new();
    for (operator, leaves) in region.operators.iter().rev() {
        let given = context.estimator().overridden_rows(operator);
        given_rows.extend(given.map(|rows| (leaves.clone().collect::<Set<N>>(), rows)));
    }
    for _ in 0..=CORRECTIONS {
        let mut table = Table::new(&graph, &prices, &given_rows);
        let priced = match &pairs {
            Some(pairs) => join_pairs(&mut table, pairs),
            None => approximate(&mut table, budget),
        };
        let mut builder = Builder::new(region, &table);
        match &pairs {
            Some(pairs) if pairs.len() <= SMALL_JOIN_PAIRS => {
                offer_all(root, &table, pairs, &mut builder, context);
            }
            _ => offer_best(root, &table, &mut builder, context),
        }
        let is_news = |leaves: &Set<N>| given_rows.iter().all(|(known, _)| known != leaves);
        let corrections: Vec<_> = (builder.built().filter(|(leaves, _)| is_news(leaves)))
            .filter_map(|(leaves, tree)| Some((leaves, context.estimator.overridden_rows(tree)?)))
            .collect();
        if !context.spend((priced / PAIRS_PER_WORK + graph.len()) as u64) || corrections.is_empty()
        {
            break;
        }
        given_rows.extend(corrections);
    }
    for driver in limit.into_iter().flat_map(|limit| drivers(limit, &graph)) {
        if let Some(tree) = pipeline::driven_by(driver, region, &graph, &prices, context.estimator)
        {
            equate(root, tree, context);
        }
    }
}

/// Prices every pair, and gives their number.
fn join_pairs<const N: usize>(table: &mut Table<'_, N>, pairs: &[[u64; 2]]) -> usize {
    table.reserve(pairs.len() / 4);
    for &pair in pairs {
        if let Some([a, b]) = plans_of(table, pair) {
            table.join(a, b);
        }
    }
    pairs.len()
}

fn plans_of<const N: usize>(table: &Table<'_, N>, [a, b]: [u64; 2]) -> Option<[PlanId; 2]> {
    Some([table.find(Set::from_bits(a))?, table.find(Set::from_bits(b))?])
}

/// Orders greedily, then improves on that by linearized dynamic programming as far as the budget
/// allows. Gives about the number of pairs priced.
fn approximate<const N: usize>(table: &mut Table<'_, N>, budget: u64) -> usize {
    let leaves = table.graph.len();
    greedy::join_all(table);
    let pairs = leaves.pow(3) / 6;
    if pairs as u64 > budget.saturating_mul(2) {
        return leaves * leaves;
    }
    let affordable = budget / BUDGET_PER_EXACT_PAIR / pairs as u64;
    let orders = affordable.clamp(1, LINEAR_ORDERS as u64) as usize;
    for order in linear::orders(table.graph).iter().take(orders) {
        linear::join_runs(table, order);
    }
    leaves * leaves + orders * pairs
}

fn offer_all<const N: usize>(
    root: &Rel,
    table: &Table<'_, N>,
    pairs: &[[u64; 2]],
    builder: &mut Builder<'_, N>,
    context: &mut RuleContext<'_, '_>,
) {
    for &[a, b] in pairs {
        let inputs = plans_of(table, [a, b]).and_then(|[a, b]| table.orient(a, b));
        let Some((inputs, whole)) = inputs.zip(table.find(Set::from_bits(a | b))) else { continue };
        let best = builder.tree(whole, context.estimator);
        if table.plan(whole).inputs.is_some_and(|best| !best.contains(&inputs[0])) {
            let other = builder.split(inputs, context.estimator);
            context.estimator.set_rows(&other, table.plan(whole).rows);
            context.equate(&best, &other);
        }
    }
    if let Some(whole) = table.find(table.graph.all()) {
        let best = builder.tree(whole, context.estimator);
        equate(root, best, context);
    }
}

fn offer_best<const N: usize>(
    root: &Rel,
    table: &Table<'_, N>,
    builder: &mut Builder<'_, N>,
    context: &mut RuleContext<'_, '_>,
) {
    let Some(whole) = table.find(table.graph.all()).map(|id| table.plan(id)) else { return };
    let (count, margin) = RUNNERS_UP;
    let close = table.last_joins.iter().filter(|(cost, _)| *cost <= whole.cost * margin);
    let close = close.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, inputs)| *inputs);
    for inputs in whole.inputs.into_iter().chain(close).unique_by(|[a, b]| *a.min(b)).take(count) {
        let tree = builder.split(inputs, context.estimator);
        context.estimator.set_rows(&tree, whole.rows);
        equate(root, tree, context);
    }
}

/// The leaves that might give the rows in a limit's order, and so let it stop early.
fn drivers<const N: usize>(limit: &Limit, graph: &Graph<N>) -> Vec<usize> {
    let rows = |leaf: &usize| graph.vertices[*leaf].rows;
    let Some(key) = limit.order.first() else {
        return graph.inner.iter().max_by(|a, b| rows(a).total_cmp(&rows(b))).into_iter().collect();
    };
    let columns = limit.order.iter().map(|key| key.column).collect();
    let has_key = |class: &&classes::Class<N>| {
        class.members.iter().any(|member| member.column.as_column() == Some(key.column))
    };
    let equal = graph.classes.iter().find(has_key).map(|class| class.leaves);
    let own = graph.vertices.iter().positions(|vertex| vertex.rel.columns().contains(key.column));
    match equal {
        Some(leaves) if limit.order.len() == 1 => leaves.iter().take(LINEAR_ORDERS).collect(),
        _ if graph.owners(&columns).len() == 1 => own.collect(),
        _ => Vec::new(),
    }
}

fn equate(root: &Rel, tree: Rel, context: &mut RuleContext<'_, '_>) {
    context.equate(root, &tree.project(root.columns().clone(), Vec::new()));
}
