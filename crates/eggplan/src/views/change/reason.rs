//! Why a view is rebuilt.

use crate::ir::{Name, TableName};

/// Why a view is rebuilt, and its changes are not applied. It displays as a clause for users.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RebuildReason {
    /// Its changes could be applied, but for more.
    #[error("applying its changes would cost {applying:.1}, and rebuilding it {rebuilding:.1}")]
    #[non_exhaustive]
    Cheaper {
        /// The cost of working out its change, and of writing that.
        applying: f64,
        /// The cost of computing all its rows, and of writing them.
        rebuilding: f64,
    },
    /// Its rows change with no write to any table.
    #[error("it calls a clock or a volatile function")]
    Volatile,
    /// It has this operator, such as "a window function", whose change is not derived.
    #[error("it has {0}")]
    Operator(Name),
    /// It has this aggregate, and does not store one row for each of its groups. The old result
    /// would have to be computed again, and could come out otherwise, as a sum of floats does.
    #[error("its {0} may not give the same result twice, and its groups are not stored")]
    Aggregate(Name),
    /// Equal values of this column may differ, as `1.0` and `1.00` do, and one would have to stand
    /// for another.
    #[error("equal values of {0} may not be identical")]
    Column(Name),
    /// The condition of an outer, semi or anti join can fail on rows that never stood side by side.
    #[error("the condition of its {0} join can fail")]
    FallibleJoin(Name),
    /// The changes of a table lack a column that the view reads, or have it with another type.
    #[error("the changes in {rows} lack the column {column}, or give it another type")]
    #[non_exhaustive]
    ChangesLackColumn {
        /// The table that holds the changes.
        rows: TableName,
        /// The column.
        column: Name,
    },
    /// The plan that works out the change would have thousands of operators.
    #[error("its change is too large to plan")]
    TooLarge,
    /// The engine cannot run the plan that works out the change.
    #[error("its change has no plan: {0}")]
    NoPlan(String),
}
