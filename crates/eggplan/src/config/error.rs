//! Why there is no plan.

use crate::ir::{Name, TableName};

/// Why an optimizer could not be built, or a query could not be planned.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The SQL could not be bound.
    #[cfg(feature = "sql")]
    #[error(transparent)]
    Sql(#[from] crate::sql::SqlError),
    /// A plan could not be written as SQL.
    #[cfg(feature = "sql")]
    #[error(transparent)]
    Print(#[from] crate::sql::PrintError),
    /// The query was put together wrongly.
    #[error(transparent)]
    Invalid(#[from] crate::ir::Invalid),
    /// A setting names something that the optimizer does not have.
    #[error("there is no {kind} named \"{name}\"; there are: {}", known.join(", "))]
    #[non_exhaustive]
    UnknownName {
        /// What it should be, such as "rule".
        kind: &'static str,
        /// The name given.
        name: Name,
        /// The names that would do.
        known: Vec<Name>,
    },
    /// Two rules, or two properties, have one name.
    #[error("more than one {kind} is named \"{name}\"")]
    #[non_exhaustive]
    DuplicateName {
        /// What they are, such as "rule".
        kind: &'static str,
        /// Their name.
        name: Name,
    },
    /// An optimizer was given more of something than it takes.
    #[error("an optimizer takes at most {limit} {what}")]
    #[non_exhaustive]
    TooMany {
        /// What it was given, such as "properties".
        what: &'static str,
        /// The most that it takes.
        limit: usize,
    },
    /// A rule offered a plan that cannot stand for the one that it matched.
    #[error("the rule {rule} offered a plan that {fault}")]
    #[non_exhaustive]
    Rule {
        /// The rule.
        rule: Name,
        /// What is wrong with the plan.
        fault: String,
    },
    /// The cost model gave NaN or a negative number.
    #[error("the cost model priced {operator} at {cost}, but a cost must be zero or more")]
    #[non_exhaustive]
    Cost {
        /// The operator.
        operator: Name,
        /// Its cost.
        cost: f64,
    },
    /// A materialized view cannot be registered, or a setting names one that is not.
    #[error("the materialized view {view} {fault}")]
    #[non_exhaustive]
    View {
        /// The view.
        view: TableName,
        /// What is wrong with it.
        fault: String,
    },
    /// The engine cannot run the query, or not in the way that the options demand.
    #[error("no plan exists: {0}")]
    NoPlan(String),
    /// A query could not be built.
    #[error(transparent)]
    Build(#[from] crate::ir::build::BuildError),
    /// The values do not suit a statement's parameters.
    #[error(transparent)]
    Values(#[from] crate::ir::TypeError),
    /// Something that a prepared statement relies on has changed.
    #[error("the statement must be prepared again: {0}")]
    Outdated(String),
}

impl Error {
    pub(crate) fn unknown_view(view: &TableName) -> Self {
        Self::View { view: view.clone(), fault: "does not exist".into() }
    }

    /// The position of `name` among `known`, or the error that lists them.
    pub(crate) fn position<'a>(
        kind: &'static str,
        name: &Name,
        known: impl Iterator<Item = &'a Name> + Clone,
    ) -> Result<usize, Self> {
        let unknown = || Self::UnknownName {
            kind,
            name: name.clone(),
            known: known.clone().cloned().collect(),
        };
        known.clone().position(|other| other == name).ok_or_else(unknown)
    }
}
