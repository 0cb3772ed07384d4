//! Window functions.

use crate::{AggregateFunction, ColumnId, ColumnSet, DataType, Expr, SortKey};

/// Adds columns that are computed over each row's partition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Window {
    /// `PARTITION BY`.
    pub partition: ColumnSet,
    /// `ORDER BY`, within a partition.
    pub order: Vec<SortKey>,
    /// The new columns.
    pub calls: Vec<(ColumnId, WindowCall)>,
}

impl Window {
    /// Calls that share a partitioning and an order.
    pub fn new(
        partition: ColumnSet,
        order: Vec<SortKey>,
        calls: Vec<(ColumnId, WindowCall)>,
    ) -> Self {
        Self { partition, order, calls }
    }
}

/// One call of a [`Window`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct WindowCall {
    /// The function.
    pub function: WindowFunction,
    /// Its arguments.
    pub arguments: Vec<Expr>,
    /// An aggregate's `FILTER`.
    pub filter: Option<Expr>,
    /// The rows that it sees.
    pub frame: Frame,
    /// The type of its result.
    pub data_type: DataType,
}

impl WindowCall {
    /// A call over the default frame.
    pub fn new(function: WindowFunction, arguments: Vec<Expr>) -> Self {
        use WindowFunction::*;
        let data_type = match &function {
            RowNumber | Rank | DenseRank => DataType::Int64,
            Ntile => DataType::Int32,
            PercentRank | CumeDist => DataType::Float64,
            Lag | Lead | FirstValue | LastValue | NthValue => {
                arguments.first().map_or(DataType::Unknown, |value| value.data_type().clone())
            }
            Aggregate(aggregate) => aggregate.call(arguments.clone()).data_type,
        };
        Self { function, arguments, filter: None, frame: Frame::default(), data_type }
    }

    /// Every expression in the call, apart from the frame's offsets, which read no columns.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().chain(&self.filter)
    }

    /// The same call with [`exprs`](Self::exprs) mapped.
    pub fn map_exprs(&self, mut map: impl FnMut(&Expr) -> Expr) -> Self {
        let arguments = self.arguments.iter().map(&mut map).collect();
        Self { arguments, filter: self.filter.as_ref().map(map), ..self.clone() }
    }
}

/// A function over a window, as in PostgreSQL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum WindowFunction {
    /// `row_number()`.
    RowNumber,
    /// `rank()`.
    Rank,
    /// `dense_rank()`.
    DenseRank,
    /// `percent_rank()`.
    PercentRank,
    /// `cume_dist()`.
    CumeDist,
    /// `ntile(buckets)`.
    Ntile,
    /// `lag(value [, offset [, default]])`.
    Lag,
    /// `lead(value [, offset [, default]])`.
    Lead,
    /// `first_value(value)`.
    FirstValue,
    /// `last_value(value)`.
    LastValue,
    /// `nth_value(value, n)`.
    NthValue,
    /// An aggregate over the frame.
    Aggregate(AggregateFunction),
}

impl WindowFunction {
    /// The name that SQL calls it by.
    pub fn name(&self) -> &str {
        match self {
            Self::RowNumber => "row_number",
            Self::Rank => "rank",
            Self::DenseRank => "dense_rank",
            Self::PercentRank => "percent_rank",
            Self::CumeDist => "cume_dist",
            Self::Ntile => "ntile",
            Self::Lag => "lag",
            Self::Lead => "lead",
            Self::FirstValue => "first_value",
            Self::LastValue => "last_value",
            Self::NthValue => "nth_value",
            Self::Aggregate(aggregate) => aggregate.name(),
        }
    }
}

/// `unit BETWEEN start AND end EXCLUDE exclusion`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Frame {
    /// What the offsets count.
    pub unit: FrameUnit,
    /// The first row.
    pub start: FrameBound,
    /// The last row.
    pub end: FrameBound,
    /// The rows left out.
    pub exclusion: FrameExclusion,
}

/// From the start of the partition to the current row's last peer.
impl Default for Frame {
    fn default() -> Self {
        Self {
            unit: FrameUnit::Range,
            start: FrameBound::Unbounded,
            end: FrameBound::CurrentRow,
            exclusion: FrameExclusion::NoOthers,
        }
    }
}

/// What a frame's offsets count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum FrameUnit {
    /// Rows.
    Rows,
    /// Differences in the sort key.
    Range,
    /// Groups of peers.
    Groups,
}

/// One end of a frame.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum FrameBound {
    /// That end of the partition.
    Unbounded,
    /// So far before the current row.
    Preceding(Expr),
    /// The current row or, unless the unit is rows, its peers.
    CurrentRow,
    /// So far after the current row.
    Following(Expr),
}

/// The rows that a frame leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum FrameExclusion {
    /// None.
    NoOthers,
    /// The current row.
    CurrentRow,
    /// The current row and its peers.
    Group,
    /// The current row's peers.
    Ties,
}
