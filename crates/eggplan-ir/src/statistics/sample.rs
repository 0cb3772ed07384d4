//! What shows skew and correlation: sampled rows, buckets of join keys, and groups of columns.

use std::collections::BTreeMap;

use super::hash::hash_value;
use crate::{Name, Value};

/// Some of a table's rows, which show how its columns go together.
///
/// A row holds no values, only the number of each value's [`Bin`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RowSample {
    /// For each sampled row, how many of the table's rows it stands for.
    pub weights: Vec<f32>,
    /// The columns, by name.
    pub columns: BTreeMap<Name, SampledColumn>,
}

/// One column of a [`RowSample`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SampledColumn {
    /// Up to 256 bins, each with its number of rows in the table.
    pub bins: Vec<(Bin, f64)>,
    /// For each sampled row, the position of its bin.
    pub codes: Vec<u8>,
}

/// Some of a column's values.
#[derive(Clone, Debug, PartialEq)]
pub enum Bin {
    /// One value, which may be NULL.
    Value(Value),
    /// One value, of which only [`Bin::hash`] is told.
    Hashed(u32),
    /// The values between two bounds that have no bin of their own.
    Range {
        /// The least.
        low: Value,
        /// The greatest.
        high: Value,
        /// How many there are.
        distinct: f64,
    },
    /// The values that no other bin holds.
    Rest {
        /// How many there are.
        distinct: f64,
    },
}

impl Bin {
    /// A hash of 20 bits, which tells a column's bins apart but fits countless values.
    pub fn hash(value: &Value) -> u32 {
        Self::shorten_hash(hash_value(value))
    }

    #[doc(hidden)]
    pub fn shorten_hash(hash: u64) -> u32 {
        (hash >> 44) as u32
    }
}

/// How a table's rows are spread over the values of one join key.
///
/// The keys that may be joined share a *domain*, whose values are split into buckets. The values of
/// one bucket have about equally many rows in each table. See Wu et al., "FactorJoin", SIGMOD 2023.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct KeyBuckets {
    /// The key's columns, in an order that all the keys of its domain share.
    pub columns: Vec<Name>,
    /// Names the domain. Two keys have the same number only if their buckets hold the same values.
    pub domain: u32,
    /// For each of up to 255 buckets, the rows whose key is in it.
    pub rows: Vec<f32>,
    /// For each bucket, the different keys of those rows.
    pub distinct: Vec<f32>,
    /// For each row of the table's [`RowSample`], its bucket or [`NULL`](Self::NULL).
    pub codes: Vec<u8>,
}

impl KeyBuckets {
    /// The code of a row that has NULL in its key.
    pub const NULL: u8 = u8::MAX;
}

/// What is known of several columns together, as from PostgreSQL's `CREATE STATISTICS`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ColumnGroup {
    /// The columns.
    pub columns: Vec<Name>,
    /// The number of different combinations of their values.
    pub distinct: Option<f64>,
    /// The most common combinations, each with its number of rows.
    pub most_common: Vec<(Vec<Value>, f64)>,
    /// The share of rows in which the other columns determine the last.
    pub dependency: Option<f64>,
}
