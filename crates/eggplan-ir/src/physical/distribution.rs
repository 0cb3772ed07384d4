//! Where rows are.

use crate::ColumnId;

/// How rows are spread over the workers of an engine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Distribution {
    /// All on one worker.
    #[default]
    Single,
    /// Each on the worker that a hash of these columns, in this order, names. Equal values
    /// hash alike, whatever their table or type.
    Hashed(Vec<ColumnId>),
    /// All on every worker.
    Broadcast,
    /// Each on some worker.
    Scattered,
}
