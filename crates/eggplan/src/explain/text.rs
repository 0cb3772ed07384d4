//! Plans as indented text.

use std::fmt;

use itertools::Itertools;

use super::Tree;
use crate::{Plan, StopReason};

/// An estimate, to as many digits as it deserves.
pub(crate) fn figure(value: f64) -> String {
    match value {
        _ if value < 100.0 && value.fract() != 0.0 => {
            format!("{value:.1}").trim_end_matches(".0").into()
        }
        _ if value < 1e11 => format!("{value:.0}"),
        _ => format!("{value:.2e}"),
    }
}

impl Tree {
    /// The estimates, such as `rows=5 cost=12.5`.
    pub(crate) fn estimates(&self) -> String {
        let cost = self.cost.map(|cost| format!(" cost={}", figure(cost)));
        format!("rows={}{}", figure(self.rows), cost.unwrap_or_default())
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.walk().map(|(node, depth)| {
            let (Tree { op, detail, .. }, indent) = (node, "  ".repeat(depth));
            let gap = if detail.is_empty() { "" } else { " " };
            format!("{indent}{op}{gap}{detail}  ({})", node.estimates())
        });
        write!(f, "{}", lines.format("\n"))
    }
}

impl Plan {
    /// The rules, views and indexes behind the plan, each under its label, if there are any.
    pub(super) fn provenance(&self) -> impl Iterator<Item = (&'static str, String)> {
        let lists = [
            ("rules", self.rules().join(", ")),
            ("views", self.views().iter().join(", ")),
            ("indexes", self.indexes().join(", ")),
        ];
        lists.into_iter().filter(|(_, list)| !list.is_empty())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.tree())?;
        for (label, list) in self.provenance() {
            write!(f, "\n{label}: {list}")?;
        }
        for report in self.view_report() {
            write!(f, "\nview {report}")?;
        }
        match self.stop_reason() {
            StopReason::Complete => Ok(()),
            early => write!(f, "\nstopped early: {early}"),
        }
    }
}
