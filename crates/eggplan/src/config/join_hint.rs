//! A hint for one join's method.

use std::fmt;

use super::Method;
use crate::ir::Name;

/// The method of the join at which some aliases come together.
#[derive(Clone, Debug)]
pub(crate) struct JoinHint {
    pub(crate) aliases: Vec<Name>,
    pub(crate) method: Method,
}

impl JoinHint {
    /// The methods that it may name.
    pub(crate) const METHODS: [Method; 5] = {
        use Method::*;
        [HashJoin, MergeJoin, NestedLoopJoin, IndexLookupJoin, Apply]
    };

    /// Whether its aliases come together at an operator whose inputs read these.
    pub(crate) fn is_about(&self, inputs: &[impl AsRef<[Name]>]) -> bool {
        let has = |input: &[Name], alias| input.contains(alias);
        self.aliases.iter().all(|alias| inputs.iter().any(|it| has(it.as_ref(), alias)))
            && !inputs.iter().any(|it| self.aliases.iter().all(|alias| has(it.as_ref(), alias)))
    }
}

impl fmt::Display for JoinHint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} by {:?}", self.aliases.join(" with "), self.method)
    }
}
