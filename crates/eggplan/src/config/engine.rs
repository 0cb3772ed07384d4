//! What the engine that runs a plan can do.

use super::Source;
use crate::cost::Weights;
use crate::ir::Name;

/// Something that an engine or a source may be able to do. All can scan a table.
///
/// A method that a later version adds is off until it is asked for: no [`Engine`] gains it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Reading an index.
    IndexScan,
    /// Reading an index or an ordered table from its end.
    BackwardScan,
    /// Jumping from group to group in an index, for a grouped `MIN` or `MAX`.
    SkipScan,
    /// Filtering rows.
    Filter,
    /// Computing columns.
    Project,
    /// A hash join that builds on its right input.
    HashJoin,
    /// A left join that builds on its left input.
    RightHashJoin,
    /// A semi or anti join that builds on its left input.
    RightSemiHashJoin,
    /// A join of two sorted inputs.
    MergeJoin,
    /// A join that tests every pair.
    NestedLoopJoin,
    /// A nested loop that first indexes its right input, as SQLite's does.
    AutomaticIndex,
    /// A join that searches an index for each left row.
    IndexLookupJoin,
    /// Running a correlated subplan for each row.
    Apply,
    /// Grouping in a hash table.
    HashAggregate,
    /// Grouping sorted rows, and aggregating without groups.
    StreamAggregate,
    /// Grouping sets, which a hash aggregate computes.
    GroupingSets,
    /// Window functions.
    Window,
    /// Sorting.
    Sort,
    /// Keeping the first rows without sorting them all.
    TopN,
    /// Stopping early.
    Limit,
    /// `UNION`, `INTERSECT` and `EXCEPT`.
    SetOp,
    /// Storing and reading common table expressions, recursive or not.
    Cte,
    /// Fetching the rows that any of several index searches finds, for an `OR`.
    IndexUnion,
    /// Fetching the rows that all of several index searches find.
    IndexIntersection,
    /// An Apply that joins whole rows, as `LATERAL` does. SQLite can only pack them into a value.
    LateralJoin,
}

/// A set of [`Method`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Methods(u32);

impl Methods {
    pub(crate) fn has(self, method: Method) -> bool {
        self.0 & (1 << method as u32) != 0
    }
}

impl FromIterator<Method> for Methods {
    fn from_iter<I: IntoIterator<Item = Method>>(methods: I) -> Self {
        Self(methods.into_iter().fold(0, |set, method| set | 1 << method as u32))
    }
}

/// The engine to plan for. A plan holds only operators that its engine has.
///
/// ```
/// use eggplan::{Engine, Method};
///
/// let engine = Engine::default()
///     .without(Method::MergeJoin)
///     .with_workers(8)
///     .with_source("archive", [Method::Filter, Method::Limit]);
/// assert!(engine.has(Method::HashJoin));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Engine {
    pub(crate) methods: Methods,
    pub(crate) workers: u32,
    pub(crate) sources: Vec<(Name, Source)>,
    weights: Weights,
    lazy_subqueries: bool,
}

/// What the default engine and every preset can do. A new method must not be added here.
const COMMON: [Method; 15] = {
    use Method::*;
    [
        IndexScan,
        BackwardScan,
        Filter,
        Project,
        RightHashJoin,
        NestedLoopJoin,
        Apply,
        StreamAggregate,
        GroupingSets,
        Window,
        Sort,
        TopN,
        Limit,
        SetOp,
        Cte,
    ]
};

/// A row store on one worker, with every method of version 0.1 but [`Method::AutomaticIndex`].
impl Default for Engine {
    fn default() -> Self {
        use Method::*;
        Self::preset([
            HashJoin,
            RightSemiHashJoin,
            MergeJoin,
            IndexLookupJoin,
            HashAggregate,
            SkipScan,
        ])
    }
}

impl Engine {
    /// A row store on one worker that can scan tables and use `methods`, and no others.
    ///
    /// ```
    /// use eggplan::{Engine, Method};
    ///
    /// let engine = Engine::new([Method::Filter, Method::Project, Method::NestedLoopJoin]);
    /// assert!(engine.has(Method::Filter) && !engine.has(Method::HashJoin));
    /// ```
    pub fn new(methods: impl IntoIterator<Item = Method>) -> Self {
        let methods = methods.into_iter().collect();
        Self {
            methods,
            workers: 1,
            sources: Vec::new(),
            weights: Weights::row_store(),
            lazy_subqueries: false,
        }
    }

    fn preset(own: impl IntoIterator<Item = Method>) -> Self {
        Self::new(COMMON.into_iter().chain(own))
    }

    /// SQLite, which joins only by nested loops and groups only by sorting.
    pub fn sqlite() -> Self {
        use Method::*;
        let methods = [RightSemiHashJoin, AutomaticIndex, IndexLookupJoin];
        Self { weights: Weights::sqlite(), lazy_subqueries: true, ..Self::preset(methods) }
    }

    /// DuckDB, which joins by hashing, and whose SQL cannot ask for a right semi join.
    pub fn duckdb() -> Self {
        use Method::*;
        Self { weights: Weights::duckdb(), ..Self::preset([HashJoin, HashAggregate]) }
    }

    /// PostgreSQL.
    pub fn postgres() -> Self {
        use Method::*;
        let engine = Self::preset([HashJoin, MergeJoin, IndexLookupJoin, HashAggregate]);
        Self { lazy_subqueries: true, ..engine }
    }

    /// The dialect's engine, for plans that become SQL. Unlike a preset, it gains each method that a
    /// later version adds and that engine has.
    #[cfg(feature = "sql")]
    pub fn of(dialect: crate::sql::Dialect) -> Self {
        use Method::*;

        use crate::sql::Dialect;
        match dialect {
            Dialect::Sqlite => Self::sqlite().with(IndexUnion),
            Dialect::DuckDb => Self::duckdb(),
            Dialect::Postgres => {
                Self::postgres().with(IndexUnion).with(IndexIntersection).with(LateralJoin)
            }
            _ => Self::default(),
        }
    }

    /// The same engine, able to use `method`.
    pub fn with(mut self, method: Method) -> Self {
        self.methods.0 |= 1 << method as u32;
        self
    }

    /// The same engine, unable to use `method`.
    pub fn without(mut self, method: Method) -> Self {
        self.methods.0 &= !(1 << method as u32);
        self
    }

    /// Runs on this many workers. With more than one, each table's distribution counts.
    pub fn with_workers(self, workers: u32) -> Self {
        Self { workers: workers.max(1), ..self }
    }

    /// Says what the named source can do with its own tables: a list of methods, or a [`Source`].
    /// Any other source only scans them.
    pub fn with_source(mut self, name: impl Into<Name>, source: impl Into<Source>) -> Self {
        let name = name.into();
        self.sources.retain(|(known, _)| *known != name);
        self.sources.push((name, source.into()));
        self
    }

    /// Whether the engine can use `method`.
    pub fn has(&self, method: Method) -> bool {
        self.methods.has(method)
    }

    /// Whether it runs a correlated subquery only for the rows that reach it in a `CASE` or an `OR`,
    /// as SQLite and PostgreSQL do. Any other engine runs an Apply for each row.
    pub fn has_lazy_subqueries(&self) -> bool {
        self.lazy_subqueries
    }

    /// The number of workers.
    pub fn workers(&self) -> u32 {
        self.workers
    }

    /// Its prices, which hold unless the optimizer is given a
    /// [cost model](crate::OptimizerBuilder::cost_model).
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// What was [declared](Self::with_source) about the named source.
    pub fn source(&self, name: &str) -> Option<&Source> {
        self.sources.iter().find(|(known, _)| known == name).map(|(_, source)| source)
    }

    pub(crate) fn methods_of(&self, source: &str) -> Methods {
        self.source(source).map(|it| it.methods).unwrap_or_default()
    }
}
