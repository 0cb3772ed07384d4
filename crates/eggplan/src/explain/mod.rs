//! Plans for people and tools to read.

mod deep_json;
mod dot;
mod excerpt;
mod html;
mod json;
mod layout;
mod picture;
mod text;

pub use deep_json::Json;

pub use crate::report::{Alternative, Decision, MemoReport, RuleWork, Tree};
