//! A function that gives rows is stored as it was declared, and gets its code back from a registry.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::registry::{Registry, changed, missing};
use crate::TableFunction;

pub(crate) fn with_code<'a, D: Deserializer<'a>>(from: D) -> Result<TableFunction, D::Error> {
    let stored = TableFunction::deserialize(from)?;
    let Some(registry) = Registry::current().filter(|_| stored.has_evaluation()) else {
        return Ok(stored);
    };
    let promises = |it: &TableFunction| (it.columns().to_vec(), it.volatility(), it.can_fail(&[]));
    match registry.functions.table(stored.name()) {
        Some(own) if promises(own) == promises(&stored) => Ok(own.clone()),
        Some(_) => Err(D::Error::custom(changed("function", stored.name()))),
        None => Err(D::Error::custom(missing("function", stored.name()))),
    }
}

/// Of its evaluation, only whether it has one is stored.
pub(crate) mod code {
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serializer};

    use crate::function::table::Evaluate;
    use crate::{EvalError, Value};

    type Code = Option<Arc<Evaluate>>;

    pub(crate) fn serialize<S: Serializer>(code: &Code, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bool(code.is_some())
    }

    pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Code, D::Error> {
        let lost = |_: &[Value]| {
            Err(EvalError::Unsupported("a function read without its registry".into()))
        };
        Ok(bool::deserialize(from)?.then(|| Arc::new(lost) as Arc<Evaluate>))
    }
}
