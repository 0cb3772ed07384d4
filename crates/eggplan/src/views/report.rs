//! Says why each view on a query's tables was or was not used. It runs after planning, if asked.

use std::collections::BTreeSet;
use std::fmt;

use super::block::Block;
use super::candidates::any_variant;
use super::registry::Registered;
use super::{Views, tables};
use crate::ir::{Columns, Rel, TableName};
use crate::{Error, Options};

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
    /// The cost of the best plan that reads it, unless it is rejected.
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

impl ViewReport {
    pub(crate) fn chosen(view: &TableName, cost: f64) -> Self {
        Self {
            view: view.clone(),
            outcome: ViewOutcome::Chosen,
            reason: "the plan reads it".into(),
            cost: Some(cost),
        }
    }

    pub(crate) fn costlier(view: &TableName, cost: f64, chosen: f64) -> Self {
        Self {
            view: view.clone(),
            outcome: ViewOutcome::Costlier,
            reason: comparison(cost, chosen),
            cost: Some(cost),
        }
    }

    pub(crate) fn rejected(view: &TableName, reason: String) -> Self {
        Self { view: view.clone(), outcome: ViewOutcome::Rejected, reason, cost: None }
    }
}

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
pub(crate) fn unusable(name: &TableName, views: &Views, reason: Option<String>) -> Error {
    if !views.contains(name) {
        return Error::unknown_view(name);
    }
    let reason = reason.unwrap_or_else(|| "no plan that was explored reads it".into());
    Error::NoPlan(format!("the forced view {name} cannot be used: {reason}"))
}

/// The views on the query's tables, and on those views, by name.
pub(crate) fn concerned<'a>(views: &'a Views, query: &'a Rel) -> Vec<&'a TableName> {
    let mut pending: Vec<&TableName> = tables(query).map(|table| &table.name).collect();
    let mut seen = BTreeSet::new();
    while let Some(table) = pending.pop() {
        if seen.insert(table) {
            pending.extend(views.readers(table));
        }
    }
    seen.into_iter().filter(|name| views.contains(name)).collect()
}

/// Why the view cannot answer any block of these plans, unless it can. The first is the normalized
/// query, and the others are parts of its alternatives.
pub(crate) fn obstacle(
    name: &TableName,
    views: &Views,
    options: &Options,
    plans: &[Rel],
    columns: &mut Columns,
) -> Option<String> {
    let (Registered { view, disabled, .. }, (normal, others)) =
        (views.get(name)?, plans.split_first()?);
    if let Some(reason) = disabled.clone().or_else(|| options.objection_to(&view.definition)) {
        return Some(reason);
    }
    if !view.is_immutable() {
        return Some("it calls a clock or a volatile function, so its rows go out of date".into());
    }
    if others
        .iter()
        .filter_map(|rel| Block::of(rel, columns))
        .collect::<Vec<_>>()
        .iter()
        .any(|it| any_variant(it, view, columns).is_ok())
    {
        return None;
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
            let refusal = any_variant(&block, view, columns).err()?;
            nearest = Some(refusal.unless_nearer(nearest));
        }
    }
    let unmatched = || "every part of the query calls a volatile function".into();
    Some(nearest.map_or_else(unmatched, |refusal| refusal.describe(view, columns)))
}
