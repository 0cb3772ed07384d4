//! What the advisor finds.

use eggplan::ir::{Name, TableName};

/// What would make a workload faster. Costs are the cost model's estimates, summed over all calls.
///
/// It displays as a SQL script: the proposals' DDL, with everything else in comments.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Advice {
    /// The shapes of query that were planned, the costliest first.
    pub queries: Vec<Logged>,
    /// The statements that could not be planned, the most frequent first.
    pub skipped: Vec<Skipped>,
    /// The queries that eggplan speeds up as things are, the greatest saving first.
    pub rewrites: Vec<Rewrite>,
    /// The materialized views that plans would read but may not, each with the reason.
    /// All the figures assume that they are usable again.
    pub disabled_views: Vec<(TableName, String)>,
    /// The materialized views that no plan reads.
    pub unused_views: Vec<TableName>,
    /// The indexes that no plan reads and that enforce no key.
    pub unused_indexes: Vec<Name>,
    /// What to create, in this order.
    pub proposals: Vec<Proposal>,
    /// The bytes that the proposals may take together.
    pub budget: u64,
    /// The cost of the workload as things are.
    pub cost_before: f64,
    /// Its cost with all the proposals, and their upkeep.
    pub cost_after: f64,
}

/// The queries of a log that differ only in their literals.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Logged {
    /// The first of them.
    pub sql: String,
    /// Its line in the log, or 0 if it was not read from one.
    pub line: u64,
    /// How often they were run.
    pub calls: u64,
    /// Their cost as things are. That of a write includes storing its rows and their index entries.
    pub cost: f64,
}

/// Statements that could not be planned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Skipped {
    /// The first of them.
    pub sql: String,
    /// Its line in the log, or 0 if it was not read from one.
    pub line: u64,
    /// How often they were run.
    pub calls: u64,
    /// What is in the way.
    pub reason: String,
}

/// A query that is cheaper as eggplan rewrites it than as it is written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rewrite {
    /// The query, and what the rewrite saves.
    pub gain: Gain,
    /// Whether a `MIN` or `MAX` becomes a limit.
    pub min_max: bool,
    /// The materialized views that answer it.
    pub views: Vec<TableName>,
}

/// What one query gains.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Gain {
    /// The query's position in [`Advice::queries`].
    pub query: usize,
    /// Its cost without the change.
    pub before: f64,
    /// Its cost with it.
    pub after: f64,
}

impl Gain {
    /// The cost that is saved.
    pub fn saving(&self) -> f64 {
        self.before - self.after
    }
}

/// An index or a materialized view to create.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    /// Which of the two it is.
    pub kind: Kind,
    /// Its name, which nothing else has.
    pub name: Name,
    /// The statement that creates it, without a semicolon.
    pub ddl: String,
    /// Its estimated size.
    pub bytes: u64,
    /// The queries that would cost more if all the proposals but this one were followed.
    pub helps: Vec<Gain>,
    /// What it costs the log's writes.
    pub upkeep: Upkeep,
}

/// The cost of keeping an index or a view up to date.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Upkeep {
    /// The cost over the whole log.
    pub cost: f64,
    /// The positions in [`Advice::queries`] of the writes that cause it.
    pub writes: Vec<usize>,
    /// For a view, how it is refreshed.
    pub refresh: Option<Refresh>,
}

/// How a view is brought up to date.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Refresh {
    /// How often the log calls for it: once for each write or for each read, whichever are fewer.
    pub count: f64,
    /// What it costs once. If the log calls for none, it is that after one changed row.
    pub cost: f64,
    /// Whether it applies the changes, or else computes the whole view again.
    pub is_incremental: bool,
    /// The cost over the whole log of the triggers that record the changes.
    pub triggers: f64,
}

impl Proposal {
    /// The cost that it saves the queries, before its [upkeep](Self::upkeep).
    pub fn saving(&self) -> f64 {
        self.helps.iter().map(Gain::saving).sum()
    }
}

/// What a [`Proposal`] creates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// An index, on a table or on a view.
    Index,
    /// A materialized view.
    View,
}
