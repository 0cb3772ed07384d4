//! Finds functions by name.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::{AggregateFunction, BuiltinAggregate, ScalarFunction, Server, builtin};
use crate::Name;

/// The functions that queries may call. It starts with the built-in ones.
#[derive(Clone, Debug)]
pub struct Functions {
    scalars: BTreeMap<Name, ScalarFunction>,
    aggregates: BTreeMap<Name, AggregateFunction>,
    server: Arc<Server>,
}

impl Default for Functions {
    fn default() -> Self {
        Self::builtin().clone()
    }
}

impl Functions {
    /// The built-in functions alone.
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Functions> = LazyLock::new(|| {
            let mut all = Functions {
                scalars: BTreeMap::new(),
                aggregates: BTreeMap::new(),
                server: Arc::default(),
            };
            builtin::scalars().into_iter().for_each(|scalar| all.add_scalar(scalar.into_builtin()));
            BuiltinAggregate::ALL.iter().for_each(|(each, _)| all.add_aggregate(each.function()));
            all
        });
        &BUILTIN
    }

    /// Adds a scalar function, in place of any with its name.
    pub fn add_scalar(&mut self, function: ScalarFunction) {
        self.scalars.insert(function.name().into(), function);
    }

    /// Adds an aggregate, in place of any with its name.
    pub fn add_aggregate(&mut self, function: AggregateFunction) {
        self.aggregates.insert(function.name().into(), function);
    }

    /// The scalar function of exactly this name.
    pub fn scalar(&self, name: &str) -> Option<&ScalarFunction> {
        self.scalars.get(name)
    }

    /// The aggregate of exactly this name.
    pub fn aggregate(&self, name: &str) -> Option<&AggregateFunction> {
        self.aggregates.get(name)
    }

    /// What a PostgreSQL database defines besides.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The same, to add to.
    pub fn server_mut(&mut self) -> &mut Server {
        Arc::make_mut(&mut self.server)
    }

    /// Every function's name.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.scalars.keys().chain(self.aggregates.keys()).chain(self.server.names())
    }
}
