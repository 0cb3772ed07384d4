//! What eggplan knows about a session's tables.

mod analyze;
mod appended;
mod provided;
mod sorted;
mod tables;
mod version;
mod views;

pub(crate) use analyze::analyze;
pub(crate) use tables::{Known, Tables};
pub(crate) use version::{Version, Versions};
pub(crate) use views::{Configure, Definition, Views};
