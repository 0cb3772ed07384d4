//! An operator of the embedder's own is stored as its name, its `Debug` text and its promises.
//! What comes back is equal to the original, but does not downcast to its type.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Operator;

#[derive(Serialize, Deserialize)]
struct Stored {
    name: String,
    description: String,
    commutes_with_filters: bool,
    is_volatile: bool,
    is_blocking: bool,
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
}

pub(crate) fn serialize<S: Serializer>(own: &Arc<dyn Operator>, to: S) -> Result<S::Ok, S::Error> {
    let stored = Stored {
        name: own.name().into(),
        description: format!("{own:?}"),
        commutes_with_filters: own.commutes_with_filters(),
        is_volatile: own.is_volatile(),
        is_blocking: own.is_blocking(),
    };
    stored.serialize(to)
}

pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Arc<dyn Operator>, D::Error> {
    Ok(Arc::new(Stored::deserialize(from)?))
}
