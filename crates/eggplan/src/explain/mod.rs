//! Plans for people and tools to read.

mod deep_json;
mod describe;
mod dot;
mod html;
mod json;
mod memo;
mod text;
mod tree;

pub use deep_json::Json;
pub(crate) use describe::outline;
pub use memo::{Alternative, Decision, MemoReport, RuleWork};
pub use tree::Tree;
