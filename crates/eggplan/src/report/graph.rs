//! The e-graph in words.

use crate::ir::Name;

/// Plans that give the same rows. In a list of these, the first is the whole query's.
#[derive(Clone, Debug, Default)]
pub(crate) struct ClassReport {
    pub(crate) members: Vec<MemberReport>,
}

/// One logical operator over classes.
#[derive(Clone, Debug)]
pub(crate) struct MemberReport {
    pub(crate) op: String,
    pub(crate) detail: String,
    /// The positions of its inputs' classes.
    pub(crate) inputs: Vec<usize>,
    /// The rule that added it, unless it is part of the query.
    pub(crate) rule: Option<Name>,
    /// Whether the chosen plan runs it.
    pub(crate) is_chosen: bool,
}
