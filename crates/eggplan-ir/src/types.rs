//! The types of columns and expressions.

use std::fmt;
use std::sync::Arc;

use crate::Name;

/// The type of a column or expression. Whether it may be NULL is a fact about a plan, not a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum DataType {
    /// The type of a bare `NULL` or parameter that nothing has given a type.
    Unknown,
    /// `BOOLEAN`.
    Boolean,
    /// `SMALLINT`.
    Int16,
    /// `INTEGER`.
    Int32,
    /// `BIGINT`.
    Int64,
    /// An exact number, with its precision and scale where they are declared.
    Decimal(Option<(u16, u16)>),
    /// `REAL`.
    Float32,
    /// `DOUBLE PRECISION`.
    Float64,
    /// Text that compares byte by byte.
    Text,
    /// Text that compares by a collation. The optimizer never works out such an order itself.
    Collated(Arc<Collation>),
    /// `BYTEA` or `BLOB`.
    Bytes,
    /// `DATE`.
    Date,
    /// `TIME` without a time zone.
    Time,
    /// `TIMESTAMP` without a time zone.
    Timestamp,
    /// `INTERVAL`.
    Interval,
    /// A type of the engine's own, by its SQL name. The engine compares two of its values by one
    /// order, and they are otherwise carried through untouched. See also [`opaque`](Self::opaque).
    Other(Arc<Name>),
}

/// A named way to compare text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Collation {
    /// The name that `COLLATE` takes. With a schema it is SQL: `"util"."natural"`. The database's
    /// own is `default`, and one that only the engine can derive has an empty name.
    pub name: Name,
    /// Whether only identical texts are equal, which is untrue of SQLite's `NOCASE`.
    pub deterministic: bool,
}

impl DataType {
    /// An exact number of any precision and scale.
    pub const NUMERIC: Self = Self::Decimal(None);

    /// `DECIMAL(precision, scale)`.
    pub fn decimal(precision: u16, scale: u16) -> Self {
        Self::Decimal(Some((precision, scale)))
    }

    /// Text under the named collation. See [`Collation::deterministic`].
    pub fn collated(name: impl Into<Name>, deterministic: bool) -> Self {
        Self::Collated(Arc::new(Collation { name: name.into(), deterministic }))
    }

    /// A type of the engine's own.
    pub fn other(name: impl Into<Name>) -> Self {
        Self::Other(Arc::new(name.into()))
    }

    /// The type of a value of which nothing is granted, not even a name to cast it to. A cast to it
    /// converts nothing, and only hides the operand from the optimizer.
    pub fn opaque() -> Self {
        Self::other("")
    }

    /// Whether this is [`opaque`](Self::opaque).
    pub fn is_opaque(&self) -> bool {
        matches!(self, Self::Other(name) if name.is_empty())
    }

    /// Whether this is a type of the engine's own, opaque or not.
    pub fn is_other(&self) -> bool {
        matches!(self, Self::Other(_))
    }

    /// Whether this is [`timestamp_with_zone`](Self::timestamp_with_zone).
    pub fn is_zoned(&self) -> bool {
        matches!(self, Self::Other(name) if **name == "timestamptz")
    }

    /// Whether this is text under the database's own collation, which may be byte order.
    pub fn is_default_text(&self) -> bool {
        matches!(self, Self::Text) || matches!(self, Self::Collated(own) if own.name == "default")
    }

    /// Whether the built-in functions and operators that take this type mean what eggplan thinks.
    pub(crate) fn has_known_operators(&self) -> bool {
        !self.is_other() || self.is_zoned()
    }

    /// Text under a collation that only the engine can work out.
    pub fn derived_text() -> Self {
        Self::collated("", false)
    }

    /// Whether this is an integer of any width.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Int16 | Self::Int32 | Self::Int64)
    }

    /// Whether this is an integer or a decimal.
    pub fn is_exact_number(&self) -> bool {
        self.is_integer() || matches!(self, Self::Decimal(_))
    }

    /// The digits of an exact number before and after the point, if they are limited.
    fn digits(&self) -> Option<(u16, u16)> {
        match *self {
            Self::Int16 => Some((5, 0)),
            Self::Int32 => Some((10, 0)),
            Self::Int64 => Some((19, 0)),
            Self::Decimal(Some((precision, scale))) => Some((precision.checked_sub(scale)?, scale)),
            _ => None,
        }
    }

    /// The narrowest type that both [widen to](Self::widens_to), if they are exact numbers.
    pub(crate) fn exact_common(&self, other: &Self) -> Option<Self> {
        (self.is_exact_number() && other.is_exact_number()).then_some(())?;
        let declared = || {
            let (a, b) = self.digits().zip(other.digits())?;
            let (precision, scale) = (a.0.max(b.0).checked_add(a.1.max(b.1))?, a.1.max(b.1));
            // A `Value` holds no more.
            (precision <= 28).then(|| Self::decimal(precision, scale))
        };
        Some(match (self, other) {
            (a, b) if a == b || a.widens_to(b) => b.clone(),
            (a, b) if b.widens_to(a) => a.clone(),
            _ => declared().unwrap_or(Self::NUMERIC),
        })
    }

    /// Whether this is an exact number, and each of its values is also one of type `wider`.
    pub fn widens_to(&self, wider: &Self) -> bool {
        match wider {
            Self::Decimal(None) => self.is_exact_number(),
            Self::Decimal(_) => {
                self.digits().zip(wider.digits()).is_some_and(|(a, b)| a.0 <= b.0 && a.1 <= b.1)
            }
            _ => self.is_integer() && wider.is_integer() && self <= wider,
        }
    }

    /// Whether this is a floating-point number.
    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float32 | Self::Float64)
    }

    /// Whether this is a number of any kind.
    pub fn is_number(&self) -> bool {
        self.is_exact_number() || self.is_float()
    }

    /// Whether this is text, under any collation.
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text | Self::Collated(_))
    }

    /// Whether [`Value::compare`](crate::Value::compare) orders this type as the engine does.
    pub fn has_known_order(&self) -> bool {
        !matches!(self, Self::Collated(_) | Self::Other(_))
    }

    /// Whether `Value::compare` finds the same values equal that the engine does.
    pub fn has_known_equality(&self) -> bool {
        self.has_known_order() || self.equal_means_identical()
    }

    /// Whether no expression can tell two equal values apart, so that one may stand for the other.
    ///
    /// Not so for `0.0` and `-0.0`, `1.0` and `1.00`, `'1 month'` and `'30 days'`, or `'a'` and
    /// `'A'` under a collation that ignores case.
    pub fn equal_means_identical(&self) -> bool {
        match self {
            Self::Collated(collation) => collation.deterministic,
            Self::Decimal(declared) => declared.is_some(),
            Self::Float32 | Self::Float64 | Self::Interval | Self::Other(_) => false,
            _ => true,
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unknown => "unknown",
            Self::Boolean => "boolean",
            Self::Int16 => "smallint",
            Self::Int32 => "integer",
            Self::Int64 => "bigint",
            Self::Decimal(None) => "numeric",
            Self::Decimal(Some((precision, scale))) => {
                return write!(f, "numeric({precision}, {scale})");
            }
            Self::Float32 => "real",
            Self::Float64 => "double precision",
            Self::Text => "text",
            Self::Collated(collation) if collation.name.is_empty() => "text",
            Self::Collated(collation) => return write!(f, "text collate {}", collation.name),
            Self::Bytes => "bytea",
            Self::Date => "date",
            Self::Time => "time",
            Self::Timestamp => "timestamp",
            Self::Interval => "interval",
            Self::Other(name) if name.is_empty() => "opaque",
            Self::Other(name) => name,
        })
    }
}
