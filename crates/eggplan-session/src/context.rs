//! What one query is planned with.

use std::sync::{Arc, OnceLock};

use eggplan::ir::{MemoryCatalog, MemoryStatistics};
use eggplan::sql::Dialect;
use eggplan::{Engine, Method, Optimizer, OptimizerBuilder};

/// The engine that a plan is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// One that has every operator.
    Any,
    /// One that takes this SQL.
    Sql(Dialect),
    /// One that takes Substrait.
    Substrait,
}

impl From<Dialect> for Target {
    fn from(dialect: Dialect) -> Self {
        Self::Sql(dialect)
    }
}

impl Target {
    /// What it can do.
    pub fn engine(self) -> Engine {
        let later = [Method::IndexUnion, Method::IndexIntersection, Method::LateralJoin];
        match self {
            Self::Any => later.into_iter().fold(Engine::default(), Engine::with),
            Self::Sql(dialect) => Engine::of(dialect),
            Self::Substrait => eggplan_substrait::engine(),
        }
    }
}

/// A catalog and its statistics at one moment. Queries share one until either changes.
#[derive(Debug)]
pub struct Context {
    catalog: Arc<MemoryCatalog>,
    statistics: Arc<MemoryStatistics>,
    target: Target,
    optimizer: OnceLock<Optimizer>,
}

impl Context {
    pub(crate) fn new(
        catalog: Arc<MemoryCatalog>,
        statistics: MemoryStatistics,
        target: Target,
    ) -> Self {
        Self { catalog, statistics: Arc::new(statistics), target, optimizer: OnceLock::new() }
    }

    /// The tables and views.
    pub fn catalog(&self) -> &Arc<MemoryCatalog> {
        &self.catalog
    }

    /// The figures that were given, over those that the database has.
    pub fn statistics(&self) -> &Arc<MemoryStatistics> {
        &self.statistics
    }

    /// The engine that plans are for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// An optimizer for all of these, to finish.
    pub fn builder(&self) -> OptimizerBuilder {
        let builder = Optimizer::builder(self.catalog.clone()).statistics(self.statistics.clone());
        builder.engine(self.target.engine())
    }

    /// The optimizer that `build` first made for this context. No lock is held while it runs, so it
    /// may itself use the session.
    pub fn optimizer<E>(
        &self,
        build: impl FnOnce() -> Result<Optimizer, E>,
    ) -> Result<&Optimizer, E> {
        match self.optimizer.get() {
            Some(built) => Ok(built),
            None => build().map(|built| self.optimizer.get_or_init(|| built)),
        }
    }
}
