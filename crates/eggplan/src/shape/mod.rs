//! Trees of joins, taken apart.

mod inner_joins;
mod region;
mod set;

pub use inner_joins::InnerJoins;
pub(crate) use region::{Attachment, Region, is_movable, is_plain_left};
pub(crate) use set::Set;
