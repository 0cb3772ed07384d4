//! What the embedder sets: for an optimizer, and for one query.

mod budget;
mod engine;
mod error;
mod join_hint;
mod options;
mod physical;
mod source;

use std::sync::Arc;

pub(crate) use budget::Budget;
pub use budget::StopReason;
pub(crate) use engine::Methods;
pub use engine::{Engine, Method};
pub use error::Error;
pub(crate) use join_hint::JoinHint;
pub use options::Options;
pub(crate) use physical::Implement;
pub use physical::{Implementation, Properties, Property};
pub use source::Source;

use crate::cost::CostModel;
use crate::index::IndexKinds;
use crate::ir::Catalog;

/// The settings of an optimizer, which every phase may read.
pub(crate) struct Env {
    pub(crate) catalog: Arc<dyn Catalog>,
    pub(crate) engine: Engine,
    pub(crate) cost_model: Arc<dyn CostModel>,
    pub(crate) index_kinds: IndexKinds,
    pub(crate) implementations: Vec<Implement>,
    pub(crate) properties: Vec<Property>,
}
