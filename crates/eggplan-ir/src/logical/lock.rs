//! `FOR UPDATE` and its kin.

use std::fmt;

use crate::{ColumnId, Limit};

/// Takes its input's rows in order, and locks the stored rows behind each until it has enough.
///
/// The limit is part of it, since a row that is skipped does not count, and a row past the limit
/// must not be locked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Lock {
    /// The [address](crate::Scan::address) of each row to lock, and how to lock it.
    pub targets: Vec<(ColumnId, LockMode)>,
    /// The order in which to lock, and how many rows to give.
    pub limit: Limit,
}

impl Lock {
    /// Locks `targets` in the rows that `limit` takes.
    pub fn new(targets: Vec<(ColumnId, LockMode)>, limit: Limit) -> Self {
        Self { targets, limit }
    }
}

/// How a row is locked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LockMode {
    /// What others are kept from.
    pub strength: LockStrength,
    /// What happens if another holds the row.
    pub wait: LockWait,
}

/// What a lock keeps others from, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum LockStrength {
    /// Deleting the row, or changing its key.
    KeyShare,
    /// Any change.
    Share,
    /// Any change, and any lock but the weakest.
    NoKeyUpdate,
    /// Any change and any lock.
    Update,
}

/// What happens at a row that another holds. Of two that are asked for, the later counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum LockWait {
    /// It is waited for, and tested again if it has changed.
    Wait,
    /// It is left out.
    SkipLocked,
    /// An error.
    NoWait,
}

impl LockMode {
    /// `FOR UPDATE`.
    pub const UPDATE: Self = Self { strength: LockStrength::Update, wait: LockWait::Wait };

    /// The lock on a row for which both are asked.
    pub fn with(self, other: Self) -> Self {
        Self { strength: self.strength.max(other.strength), wait: self.wait.max(other.wait) }
    }

    /// The clause in SQL, for the tables that are listed in `of`.
    pub fn clause(self, of: impl fmt::Display) -> String {
        let strength = match self.strength {
            LockStrength::KeyShare => "KEY SHARE",
            LockStrength::Share => "SHARE",
            LockStrength::NoKeyUpdate => "NO KEY UPDATE",
            LockStrength::Update => "UPDATE",
        };
        let wait = match self.wait {
            LockWait::Wait => "",
            LockWait::SkipLocked => " SKIP LOCKED",
            LockWait::NoWait => " NOWAIT",
        };
        format!("FOR {strength} OF {of}{wait}")
    }
}
