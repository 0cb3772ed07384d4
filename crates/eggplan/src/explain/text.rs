//! Plans as indented text.

use std::fmt;

use itertools::Itertools;

use crate::{Plan, StopReason};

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
