//! An operator of the embedder's own is stored as its name, its `Debug` text, its promises and what
//! it saves. Without a registry, what comes back is equal to it, but does not downcast to its type.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::registry::{Registry, changed, missing};
use crate::Operator;

#[derive(PartialEq, Serialize, Deserialize)]
struct Stored {
    name: String,
    description: String,
    commutes_with_filters: bool,
    is_volatile: bool,
    is_blocking: bool,
    #[serde(default)]
    saved: Option<String>,
}

impl fmt::Debug for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl Operator for Stored {
    fn name(&self) -> &str {
        &self.name
    }

    fn commutes_with_filters(&self) -> bool {
        self.commutes_with_filters
    }

    fn is_volatile(&self) -> bool {
        self.is_volatile
    }

    fn is_blocking(&self) -> bool {
        self.is_blocking
    }

    fn save(&self) -> Option<String> {
        self.saved.clone()
    }
}

impl Stored {
    fn of(own: &dyn Operator) -> Self {
        Self {
            name: own.name().into(),
            description: format!("{own:?}"),
            commutes_with_filters: own.commutes_with_filters(),
            is_volatile: own.is_volatile(),
            is_blocking: own.is_blocking(),
            saved: own.save(),
        }
    }

    fn restore(self, registry: &Registry) -> Result<Arc<dyn Operator>, String> {
        let name = &self.name;
        let restore = registry.operators.get(&**name).ok_or_else(|| missing("operator", name))?;
        let own = restore(self.saved.as_ref().unwrap_or(&self.description))
            .map_err(|why| format!("the operator {name} cannot be read: {why}"))?;
        let mut made = Self { saved: self.saved.clone(), ..Self::of(&*own) };
        // Only where nothing else was saved must the text stay the same from version to version.
        if self.saved.is_some() {
            made.description.clone_from(&self.description);
        }
        if made == self { Ok(own) } else { Err(changed("operator", name)) }
    }
}

pub(crate) fn serialize<S: Serializer>(own: &Arc<dyn Operator>, to: S) -> Result<S::Ok, S::Error> {
    Stored::of(&**own).serialize(to)
}

pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Arc<dyn Operator>, D::Error> {
    let stored = Stored::deserialize(from)?;
    match Registry::current() {
        Some(registry) => stored.restore(&registry).map_err(serde::de::Error::custom),
        None => Ok(Arc::new(stored)),
    }
}
