//! Says why each view on a query's tables was or was not used. It runs after planning, if asked.

use std::collections::BTreeSet;
use std::fmt;

use super::block::Block;
use super::lookup::any_variant;
use super::matching::BaseTables;
use super::registry::Registered;
use super::{Views, rule, tables};
use crate::ir::{Columns, Rel, TableName};
use crate::memo::Frozen;
use crate::optimizer::Session;
use crate::search::Preference;
use crate::{Error, Options, Plan};

/// What became of one materialized view in planning one query.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ViewReport {
    /// The view.
    pub view: TableName,
    /// Whether the plan reads it, and if not, whether one could.
    pub outcome: ViewOutcome,
    /// Why, in words for the person who defined the view.
    pub reason: String,
    /// The cost of the best plan that reads it, if one was costed.
    pub cost: Option<f64>,
}

/// Whether a plan reads a view. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ViewOutcome {
    /// The plan reads it.
    Chosen,
    /// It can answer the query, or a part of it, but another plan won.
    Costlier,
    /// It cannot, or must not, answer any part of the query.
    Rejected,
}

impl fmt::Display for ViewOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Chosen => "chosen",
            Self::Costlier => "costlier",
            Self::Rejected => "rejected",
        })
    }
}

impl fmt::Display for ViewReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", self.view, self.outcome, self.reason)
    }
}

/// One entry for each view on the query's tables, and on those views, by name.
pub(crate) fn report(session: &mut Session<'_>, memo: &Frozen, plan: &Plan) -> Vec<ViewReport> {
    let (optimizer, options, normal) = (session.optimizer, session.options, session.normalize());
    let concerned = concerned(&optimizer.views, &session.query.root);
    let offered: BTreeSet<_> = memo.tables().map(|table| &table.name).collect();
    let entry = |registered: &Registered| {
        let view = registered.view.name().clone();
        if plan.views().contains(&view) {
            let reason = "the plan reads it".into();
            return ViewReport {
                view,
                outcome: ViewOutcome::Chosen,
                reason,
                cost: Some(plan.cost()),
            };
        }
        let views = std::slice::from_ref(&view);
        let forced = offered
            .contains(&view)
            .then(|| session.choose(memo, Preference { views, ..Preference::default() }));
        let cost = forced.and_then(Result::ok).map(|plan| plan.cost());
        let (outcome, reason) = match cost {
            Some(cost) => (ViewOutcome::Costlier, comparison(cost, plan.cost())),
            None if !optimizer.rules().any(|name| name == rule::NAME) => {
                (ViewOutcome::Rejected, format!("the rule {} is disabled", rule::NAME))
            }
            None => {
                match obstacle(registered, &optimizer.views, options, &normal, &mut session.columns)
                {
                    Some(reason) => (ViewOutcome::Rejected, reason),
                    None => (ViewOutcome::Costlier, PASSED_OVER.into()),
                }
            }
        };
        ViewReport { view, outcome, reason, cost }
    };
    concerned.into_iter().map(entry).collect()
}

const PASSED_OVER: &str = "it can answer, but was not costed: more promising views came first";

fn comparison(cost: f64, chosen: f64) -> String {
    if cost < chosen {
        return format!(
            "a plan with it costs {cost:.1}, but the options prefer this one at {chosen:.1}"
        );
    }
    let ratio = cost / chosen.max(f64::MIN_POSITIVE);
    format!("the best plan with it costs {cost:.1}, {ratio:.2} times the chosen plan's {chosen:.1}")
}

/// The error for a forced view that the plan does not read.
pub(crate) fn why_unused(
    name: &TableName,
    views: &Views,
    options: &Options,
    normal: &Rel,
    columns: &mut Columns,
) -> Error {
    let Some(registered) = views.get(name) else { return Error::unknown_view(name) };
    let reason = obstacle(registered, views, options, normal, columns);
    let reason = reason.unwrap_or_else(|| "no plan that was explored reads it".into());
    Error::NoPlan(format!("the forced view {name} cannot be used: {reason}"))
}

fn concerned<'a>(views: &'a Views, query: &Rel) -> Vec<&'a Registered> {
    let mut pending: Vec<&TableName> = tables(query).map(|table| &table.name).collect();
    let mut seen = BTreeSet::new();
    while let Some(table) = pending.pop() {
        if seen.insert(table) {
            pending.extend(views.readers(table));
        }
    }
    seen.into_iter().filter_map(|name| views.get(name)).collect()
}

/// Why the view cannot answer any block of the normalized query, unless it can.
fn obstacle(
    Registered { view, disabled, .. }: &Registered,
    views: &Views,
    options: &Options,
    normal: &Rel,
    columns: &mut Columns,
) -> Option<String> {
    if let Some(reason) = disabled.clone().or_else(|| options.objection_to(&view.definition)) {
        return Some(reason);
    }
    if !view.is_immutable() {
        return Some("it calls a clock or a volatile function, so its rows go out of date".into());
    }
    let is_read = |name: &TableName| tables(normal).any(|table| table.name == *name);
    if let Some(below) = view.tables().find(|name| views.contains(name) && !is_read(name)) {
        return Some(format!("it reads the view {below}, and matches no plan that reads that one"));
    }
    let (mut pending, mut nearest) = (vec![(normal, None)], None);
    while let Some((rel, parent)) = pending.pop() {
        pending.extend(rel.inputs().iter().map(|input| (input, Some(rel))));
        let block = Block::starts_at(rel, parent).then(|| Block::of(rel, columns)).flatten();
        if let Some(block) = block {
            let refusal = any_variant(&block, view, BaseTables::ForWhatIsMissing, columns).err()?;
            nearest = Some(refusal.unless_nearer(nearest));
        }
    }
    let unmatched = || "every part of the query calls a volatile function".into();
    Some(nearest.map_or_else(unmatched, |refusal| refusal.describe(view, columns)))
}
