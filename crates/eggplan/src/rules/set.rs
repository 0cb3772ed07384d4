//! The rules of one optimizer, ready to be dispatched by operator.

use super::{Rule, Trigger};
use crate::egraph::Rewrite;
use crate::ir::Name;

/// Each rule is known by its position: the typed ones first, then the plain egg rewrites.
#[derive(Clone)]
pub(crate) struct RuleSet {
    typed: Vec<Rule>,
    plain: Vec<Rewrite>,
    names: Vec<Name>,
    by_trigger: Vec<Vec<usize>>,
}

impl RuleSet {
    pub(crate) fn new(typed: Vec<Rule>, plain: Vec<Rewrite>) -> Self {
        let names = typed.iter().map(Rule::name).chain(plain.iter().map(|rule| rule.name.as_str()));
        let names = names.map(Name::from).collect();
        let by_trigger = Trigger::ALL.iter().map(|trigger| {
            (0..typed.len()).filter(|&rule| typed[rule].triggers.contains(trigger)).collect()
        });
        Self { by_trigger: by_trigger.collect(), typed, plain, names }
    }

    pub(crate) fn triggered_by(&self, trigger: Trigger) -> impl Iterator<Item = (usize, &Rule)> {
        self.by_trigger[trigger as usize].iter().map(|&position| (position, &self.typed[position]))
    }

    pub(crate) fn plain(&self) -> impl Iterator<Item = (usize, &Rewrite)> {
        (self.typed.len()..).zip(&self.plain)
    }

    pub(crate) fn name(&self, position: usize) -> &Name {
        &self.names[position]
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        self.names.iter()
    }
}
