//! What the chosen plan beat.

use std::fmt;
use std::time::Duration;

use super::{ClassReport, Tree, figure};
use crate::ir::Name;

/// The choices behind a plan, and the work that each rule did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MemoReport {
    /// The best plan that needs no rule, with its joins in the written order.
    pub written: Tree,
    /// The number of classes in the memo, with each set of tables that was planned as one join.
    pub classes: usize,
    /// The number of logical operators in them, with each way to split such a set.
    pub operators: usize,
    /// The choices, from the top of the plan down.
    pub decisions: Vec<Decision>,
    /// Each rule.
    pub rules: Vec<RuleWork>,
    pub(crate) graph: Vec<ClassReport>,
}

impl MemoReport {
    /// The rules that added something.
    pub(crate) fn active_rules(&self) -> impl Iterator<Item = &RuleWork> {
        self.rules.iter().filter(|work| work.matches > 0)
    }
}

/// The choice of one operator of the plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decision {
    /// The operator's position in [`PlanNode::walk`](crate::ir::PlanNode::walk). A table's scan,
    /// filter and projection are chosen together, under the topmost.
    pub operator: usize,
    /// The winner, and then the others from the cheapest.
    pub alternatives: Vec<Alternative>,
}

/// One way to compute the same rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Alternative {
    /// Its top operator, and what that reads.
    pub description: String,
    /// Its cost, with the best plans for its inputs.
    pub cost: f64,
    /// The rules that offered it. There are none for the query as written.
    pub rules: Vec<Name>,
}

/// What one rule did for one query.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RuleWork {
    /// The rule.
    pub rule: Name,
    /// How often it was run.
    pub tries: u64,
    /// How many alternatives it added.
    pub matches: u64,
    /// How long it took.
    pub time: Duration,
}

impl RuleWork {
    pub(crate) fn new(rule: &Name) -> Self {
        Self { rule: rule.clone(), tries: 0, matches: 0, time: Duration::ZERO }
    }

    pub(crate) fn record(&mut self, tries: u64, matches: u64, time: Duration) {
        self.tries += tries;
        self.matches += matches;
        self.time += time;
    }
}

/// The most alternatives that are listed for one decision.
const LISTED: usize = 8;

impl fmt::Display for MemoReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} classes hold {} operators.", self.classes, self.operators)?;
        for Decision { alternatives, .. } in
            self.decisions.iter().filter(|it| it.alternatives.len() > 1)
        {
            writeln!(f)?;
            for (position, it) in alternatives.iter().take(LISTED).enumerate() {
                let verdict = if position == 0 { "chose" } else { " beat" };
                write!(f, "{verdict} {:>11}  {}", figure(it.cost), it.description)?;
                match it.rules.as_slice() {
                    [] => writeln!(f)?,
                    rules => writeln!(f, "  [{}]", rules.join(", "))?,
                }
            }
            if alternatives.len() > LISTED {
                writeln!(f, "  and {} more", alternatives.len() - LISTED)?;
            }
        }
        write!(f, "\n{:<28} {:>7} {:>8} {:>9}", "rule", "tries", "matches", "time")?;
        self.active_rules().try_for_each(|RuleWork { rule, tries, matches, time }| {
            write!(f, "\n{rule:<28} {tries:>7} {matches:>8} {time:>9.1?}")
        })
    }
}
