//! Why a plan cannot be printed.

use crate::Dialect;

/// Why a plan has no SQL in some dialect.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PrintError {
    /// The engine has no way to say something that the plan does.
    #[error("{what} cannot be written in {dialect}'s SQL")]
    #[non_exhaustive]
    Unsupported {
        /// What the plan does.
        what: String,
        /// The dialect that was asked for.
        dialect: Dialect,
    },
    /// The plan breaks a rule of the IR.
    #[error("the plan is not valid: {0}")]
    Invalid(String),
}
