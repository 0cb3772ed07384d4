//! Reading the rows of functions.

use crate::{ColumnId, Expr, Name, TableFunction};

/// The rows of some functions side by side: the first of each, then the second of each, and so on.
/// One that ends early is padded with NULLs.
///
/// As the right input of an Apply, it is a lateral function, or one in a select list.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct FunctionScan {
    /// The calls. There is at least one.
    pub calls: Vec<TableCall>,
    /// A new `bigint` column that numbers the rows from 1.
    pub ordinality: Option<ColumnId>,
    /// What the query calls it. It need not be unique.
    pub alias: Name,
}

/// One call in a [`FunctionScan`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct TableCall {
    /// The function.
    #[cfg_attr(
        feature = "serde",
        serde(deserialize_with = "crate::serialize::table_function::with_code")
    )]
    pub function: TableFunction,
    /// Its arguments, which read only outer columns.
    pub arguments: Vec<Expr>,
    /// The new columns, one for each of the function's.
    pub columns: Vec<ColumnId>,
    /// How the function's values become those columns.
    pub shape: CallShape,
}

/// How the values of a function become columns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum CallShape {
    /// As the function declares.
    #[default]
    Declared,
    /// As the query declares, by a name and a type in SQL for each: `AS (id int, doc jsonb)`.
    Defined(Vec<(Name, Name)>),
    /// One column has the whole value, even if that is a row, as in a select list.
    Whole,
}

impl FunctionScan {
    /// The rows of `calls`, without their numbers.
    pub fn new(calls: Vec<TableCall>, alias: impl Into<Name>) -> Self {
        Self { calls, ordinality: None, alias: alias.into() }
    }

    /// The columns that it makes, in order.
    pub fn columns(&self) -> impl Iterator<Item = ColumnId> + '_ {
        self.calls.iter().flat_map(|call| call.columns.iter().copied()).chain(self.ordinality)
    }

    /// An estimate of its rows.
    pub fn rows(&self) -> f64 {
        self.calls.iter().map(|call| call.function.rows(&call.arguments)).fold(0.0, f64::max)
    }
}

impl TableCall {
    /// A call whose rows go to `columns`.
    pub fn new(function: TableFunction, arguments: Vec<Expr>, columns: Vec<ColumnId>) -> Self {
        Self { function, arguments, columns, shape: CallShape::Declared }
    }
}
