//! Constructors that work out an expression's type. They neither coerce nor simplify.

use std::ops;

use super::{ArithmeticOp, CompareOp, Expr, ExprKind};
use crate::{ColumnId, DataType, Value};

impl Expr {
    /// Reads a column. [`Columns::expr`](crate::Columns::expr) looks the type up.
    pub fn column(column: ColumnId, data_type: DataType) -> Self {
        Self::new(ExprKind::Column(column), data_type)
    }

    /// A constant of its natural type.
    pub fn literal(value: impl Into<Value>) -> Self {
        let value = value.into();
        let data_type = value.data_type();
        Self::new(ExprKind::Literal(value), data_type)
    }

    /// A NULL of the given type.
    pub fn null(data_type: DataType) -> Self {
        Self::new(ExprKind::Literal(Value::Null), data_type)
    }

    /// The `AND` of any number of conditions, flattened. Of none it is `TRUE`.
    pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Self {
        Self::connect(conditions, Self::conjuncts, ExprKind::And, true)
    }

    /// The `OR` of any number of conditions, flattened. Of none it is `FALSE`.
    pub fn any(conditions: impl IntoIterator<Item = Expr>) -> Self {
        Self::connect(conditions, Self::disjuncts, ExprKind::Or, false)
    }

    fn connect(
        conditions: impl IntoIterator<Item = Expr>,
        parts: fn(&Expr) -> &[Expr],
        connective: fn(Vec<Expr>) -> ExprKind,
        of_none: bool,
    ) -> Self {
        let mut items = Vec::new();
        conditions.into_iter().for_each(|condition| items.extend_from_slice(parts(&condition)));
        if items.len() > 1 {
            return Self::new(connective(items), DataType::Boolean);
        }
        items.pop().unwrap_or_else(|| Self::literal(of_none))
    }

    /// `self op other`.
    pub fn compare(self, op: CompareOp, other: Expr) -> Self {
        Self::new(ExprKind::Compare(op, self, other), DataType::Boolean)
    }

    /// `self = other`.
    pub fn equals(self, other: Expr) -> Self {
        self.compare(CompareOp::Eq, other)
    }

    /// `self IS NULL`.
    pub fn is_null(self) -> Self {
        Self::new(ExprKind::IsNull(self), DataType::Boolean)
    }

    /// `self IS NOT NULL`.
    pub fn is_not_null(self) -> Self {
        !self.is_null()
    }

    /// `self IS TRUE`.
    pub fn is_true(self) -> Self {
        Self::new(ExprKind::IsTrue(self), DataType::Boolean)
    }

    /// `self IN (items)`. With no items it is `FALSE`.
    pub fn in_list(self, items: Vec<Expr>) -> Self {
        if items.is_empty() {
            return Self::literal(false);
        }
        Self::new(ExprKind::InList(self, items), DataType::Boolean)
    }

    /// How many items an array is taken to have when that is not known, as in PostgreSQL.
    pub const ASSUMED_ARRAY_LENGTH: usize = 10;

    /// `self = ANY (array)`.
    pub fn in_array(self, array: Expr) -> Self {
        Self::new(ExprKind::InArray(self, array), DataType::Boolean)
    }

    /// `CASE WHEN … THEN … ELSE otherwise END`, whose results all have the type of `otherwise`.
    pub fn case(branches: Vec<(Expr, Expr)>, otherwise: Expr) -> Self {
        let data_type = otherwise.data_type().clone();
        Self::new(ExprKind::Case(branches, otherwise), data_type)
    }

    /// `CAST(self AS target)`, or `self` if it has that type.
    pub fn cast(self, target: DataType) -> Self {
        if *self.data_type() == target { self } else { Self::new(ExprKind::Cast(self), target) }
    }

    /// `self op other`, typed as in PostgreSQL.
    pub fn arithmetic(self, op: ArithmeticOp, other: Expr) -> Self {
        use DataType::*;
        let data_type = match (self.data_type(), other.data_type()) {
            (own @ Other(_), _) | (_, own @ Other(_)) => own.clone(),
            (Date, Date) => Int32,
            (Timestamp, Timestamp | Date) | (Date, Timestamp) | (Time, Time) => Interval,
            (Date, Interval | Time) | (Interval | Time, Date) => Timestamp,
            (moment @ (Date | Timestamp | Time), _) | (_, moment @ (Date | Timestamp | Time)) => {
                moment.clone()
            }
            (Interval, _) | (_, Interval) => Interval,
            (Float32, Float32) => Float32,
            (Float32 | Float64, _) | (_, Float32 | Float64) => Float64,
            (Decimal(_), _) | (_, Decimal(_)) => DataType::NUMERIC,
            (a, b) => a.max(b).clone(),
        };
        Self::new(ExprKind::Arithmetic(op, self, other), data_type)
    }
}

impl ops::Not for Expr {
    type Output = Expr;
    fn not(self) -> Expr {
        Self::new(ExprKind::Not(self), DataType::Boolean)
    }
}

impl ops::Neg for Expr {
    type Output = Expr;
    fn neg(self) -> Expr {
        let data_type = self.data_type().clone();
        Self::new(ExprKind::Negate(self), data_type)
    }
}

macro_rules! arithmetic_operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl ops::$operator for Expr {
            type Output = Expr;
            fn $method(self, other: Expr) -> Expr {
                self.arithmetic(ArithmeticOp::$op, other)
            }
        }
    )*};
}

arithmetic_operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder);
