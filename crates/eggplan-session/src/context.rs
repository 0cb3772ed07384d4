//! What one query is planned with.

use std::sync::{Arc, OnceLock};

use eggplan::ir::{MemoryCatalog, MemoryStatistics};
use eggplan::sql::Dialect;
use eggplan::{Engine, Method, Optimizer, OptimizerBuilder};

/// The engine of a dialect, or else one that has every operator.
pub fn engine(dialect: Option<Dialect>) -> Engine {
    let later = [Method::IndexUnion, Method::IndexIntersection, Method::LateralJoin];
    dialect.map_or_else(|| later.into_iter().fold(Engine::default(), Engine::with), Engine::of)
}

/// A catalog and its statistics at one moment. Queries share one until either changes.
#[derive(Debug)]
pub struct Context {
    catalog: Arc<MemoryCatalog>,
    statistics: Arc<MemoryStatistics>,
    dialect: Option<Dialect>,
    optimizer: OnceLock<Optimizer>,
}

impl Context {
    pub(crate) fn new(
        catalog: Arc<MemoryCatalog>,
        statistics: MemoryStatistics,
        dialect: Option<Dialect>,
    ) -> Self {
        Self { catalog, statistics: Arc::new(statistics), dialect, optimizer: OnceLock::new() }
    }

    /// The tables and views.
    pub fn catalog(&self) -> &Arc<MemoryCatalog> {
        &self.catalog
    }

    /// The figures that were given, over those that the database has.
    pub fn statistics(&self) -> &Arc<MemoryStatistics> {
        &self.statistics
    }

    /// The engine that plans are for, if one is known.
    pub fn dialect(&self) -> Option<Dialect> {
        self.dialect
    }

    /// An optimizer for all of these, to finish.
    pub fn builder(&self) -> OptimizerBuilder {
        let builder = Optimizer::builder(self.catalog.clone()).statistics(self.statistics.clone());
        builder.engine(engine(self.dialect))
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
