//! Puts eggplan into a session.

use std::any::Any;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;
use eggplan::{OptimizerBuilder, Options};

use crate::Eggplan;
use crate::catalog::{Configure, Versions, Views};
use crate::planner::Planner;

/// The settings with which to install eggplan. [`Eggplan::builder`] starts one.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    strict: bool,
    options: Options,
    configure: Option<Configure>,
    versions: Option<Versions>,
}

impl Builder {
    /// Makes it an error when eggplan cannot plan a query, in place of a fallback to DataFusion's
    /// own plan.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Plans every query with these options.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Adds rules or a cost model. It is called again whenever the views or declarations change.
    pub fn configure(
        self,
        configure: impl Fn(OptimizerBuilder) -> OptimizerBuilder + Send + Sync + 'static,
    ) -> Self {
        Self { configure: Some(Arc::new(configure)), ..self }
    }

    /// Gives tables a version: a number that changes whenever their rows do. It is asked for when a
    /// query is planned.
    ///
    /// A table of files or batches needs none. Any other must have one for its views, index copies
    /// and order to be used.
    pub fn table_versions(
        self,
        version: impl Fn(&dyn TableProvider) -> Option<u64> + Send + Sync + 'static,
    ) -> Self {
        Self { versions: Some(Arc::new(version)), ..self }
    }

    /// Installs eggplan in front of the session's query planner, in place of any earlier eggplan.
    ///
    /// DataFusion cannot change a session's planner without forgetting its prepared statements.
    pub fn install(self, context: &SessionContext) -> Eggplan {
        let state = context.state_ref();
        let mut state = state.write();
        let current = state.query_planner();
        let earlier = (current.as_ref() as &dyn Any).downcast_ref::<Planner>();
        let planner = Arc::new(Planner {
            inner: earlier.map_or(current, |earlier| &earlier.inner).clone(),
            tables: Arc::default(),
            views: Views::new(self.configure),
            versions: self.versions,
            options: self.options,
            strict: self.strict,
        });
        *state = SessionStateBuilder::new_from_existing(state.clone())
            .with_session_id(state.session_id().to_owned())
            .with_query_planner(planner.clone())
            .build();
        Eggplan { context: context.clone(), planner }
    }
}
