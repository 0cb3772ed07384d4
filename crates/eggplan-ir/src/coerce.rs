//! PostgreSQL's implicit conversions, for whoever builds expressions from what a user wrote.
//!
//! A text constant, a bare `NULL` and a new parameter take the type that their place asks for.
//! An operand of one of the engine's own types is left as it is, since only the engine can judge it.

use crate::{ArithmeticOp, CompareOp, DataType, EvalError, Expr, ExprKind, Value};

/// Why some operands do not go together.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TypeError(pub(crate) String);

impl DataType {
    /// `TIMESTAMP WITH TIME ZONE`, whose meaning rests on the engine's settings.
    pub fn timestamp_with_zone() -> Self {
        Self::other("timestamptz")
    }

    /// The type to which both convert without being asked, if there is one.
    pub fn common(&self, other: &Self) -> Option<Self> {
        use DataType::*;
        Some(match (self, other) {
            (a, b) if a == b => a.clone(),
            (Unknown, known) | (known, Unknown) => known.clone(),
            (Decimal(_), b) | (b, Decimal(_)) if b.is_exact_number() => Self::NUMERIC,
            (a, b) if a.is_number() && b.is_number() => a.max(b).clone(),
            (Text, collated @ Collated(_)) | (collated @ Collated(_), Text) => collated.clone(),
            (Collated(usual), other @ Collated(_)) | (other @ Collated(_), Collated(usual))
                if usual.name == "default" =>
            {
                other.clone()
            }
            (Collated(_), derived @ Collated(own)) | (derived @ Collated(own), Collated(_))
                if own.name.is_empty() =>
            {
                derived.clone()
            }
            (Date, Timestamp) | (Timestamp, Date) => Timestamp,
            (Other(_), Other(_)) => return None,
            (Other(_), text) | (text, Other(_)) if text.is_text() => text.clone(),
            (own @ Other(_), _) | (_, own @ Other(_)) => own.clone(),
            _ => return None,
        })
    }

    /// Whether `CAST` can take a value of this type to `target`.
    pub(crate) fn casts_to(&self, target: &Self) -> bool {
        use DataType::*;
        match (self, target) {
            (Unknown | Other(_), _) | (_, Other(_)) => true,
            (a, b) if a.is_text() || b.is_text() || a.common(b).is_some() => true,
            (Boolean, number) | (number, Boolean) => number.is_integer(),
            (Timestamp | Interval, Time) | (Time, Interval) => true,
            _ => false,
        }
    }
}

impl Expr {
    /// Whether it takes its type from its place: a text constant, or anything without a type.
    pub fn is_untyped(&self) -> bool {
        match self.data_type() {
            DataType::Unknown => true,
            DataType::Text => matches!(self.as_literal(), Some(Value::Text(_))),
            _ => false,
        }
    }

    /// `CAST(self AS target)`, checked, and worked out at once for a constant.
    pub fn convert(self, target: &DataType) -> Result<Expr, TypeError> {
        let source = self.data_type();
        if source == target || *target == DataType::Unknown {
            return Ok(self);
        }
        if !source.casts_to(target) {
            return Err(TypeError(format!("{source} cannot be cast to {target}")));
        }
        let kind = match self.kind() {
            ExprKind::Parameter(_) if *source == DataType::Unknown => {
                if let DataType::Decimal(Some(_)) = target {
                    // Only this use of it is rounded.
                    return self.convert(&DataType::NUMERIC)?.convert(target);
                }
                self.kind().clone()
            }
            ExprKind::Literal(Value::Null) => ExprKind::Literal(Value::Null),
            ExprKind::Literal(value)
                if !matches!(target, DataType::Other(_)) && *source != DataType::Float32 =>
            {
                match value.cast(target) {
                    Ok(value) => ExprKind::Literal(value),
                    Err(EvalError::Failed(why)) if self.is_untyped() => return Err(TypeError(why)),
                    // The engine may never reach it, or may know more than eggplan does.
                    Err(_) => ExprKind::Cast(self),
                }
            }
            _ => ExprKind::Cast(self),
        };
        Ok(Expr::new(kind, target.clone()))
    }

    /// The expression as a `target`, if it converts without being asked.
    pub fn coerce(self, target: &DataType) -> Result<Expr, TypeError> {
        let source = self.data_type();
        // A cast would state a collation, which the text keeps as it is.
        if source.is_text() && *target == DataType::Text {
            return Ok(self);
        }
        let widens = || {
            source.common(target).as_ref() == Some(target) || (source.is_text() && target.is_text())
        };
        if source == target
            || self.is_untyped()
            || widens()
            || source.is_other()
            || target.is_opaque()
        {
            return self.convert(target);
        }
        Err(TypeError(format!("expected {target}, found {source}")))
    }

    /// Gives all of `items` one type, as for the results of a `CASE`.
    pub fn unify(items: &mut [Expr]) -> Result<DataType, TypeError> {
        let target = match common_type(items)? {
            DataType::Unknown if items.iter().any(|item| item.data_type().is_text()) => {
                DataType::Text
            }
            // The constant '1.234' must not be rounded to another item's scale.
            DataType::Decimal(_) if items.iter().any(|item| item.data_type().is_text()) => {
                DataType::NUMERIC
            }
            known => known,
        };
        items.iter_mut().try_for_each(|item| convert_in_place(item, &target))?;
        Ok(target)
    }

    /// Converts `items` as far as is needed to compare them with each other.
    pub fn make_comparable(items: &mut [Expr]) -> Result<(), TypeError> {
        drop_widening(items);
        let Some((first, rest)) = items.split_first() else { return Ok(()) };
        let same = rest.iter().all(|item| item.data_type() == first.data_type());
        if (same && *first.data_type() != DataType::Unknown)
            || items.iter().any(|item| item.data_type().is_other())
        {
            return Ok(());
        }
        let mixes_numbers = |item: &Expr| item.data_type().is_exact_number();
        let target = match common_type(items)? {
            DataType::Unknown => DataType::Text,
            DataType::Decimal(_) => DataType::NUMERIC,
            DataType::Float32 if items.iter().any(mixes_numbers) => DataType::Float64,
            known => known,
        };
        items
            .iter_mut()
            .filter(|item| !(target.is_exact_number() && mixes_numbers(item)))
            .try_for_each(|item| convert_in_place(item, &target))
    }

    /// `self op other`, with the operands converted as needed.
    pub fn coerced_compare(self, op: CompareOp, other: Expr) -> Result<Expr, TypeError> {
        let mut operands = [self, other];
        Self::make_comparable(&mut operands)?;
        let [a, b] = operands;
        Ok(a.compare(op, b))
    }

    /// `self op other`, with the operands converted as needed.
    pub fn coerced_arithmetic(self, op: ArithmeticOp, other: Expr) -> Result<Expr, TypeError> {
        use {ArithmeticOp::*, DataType::*};
        if self.data_type().is_other() || other.data_type().is_other() {
            let is_moment =
                |x: &Expr| x.data_type().is_zoned() || matches!(x.data_type(), Date | Timestamp);
            if op == Subtract && is_moment(&self) && is_moment(&other) {
                return Ok(Expr::new(ExprKind::Arithmetic(op, self, other), Interval));
            }
            return Ok(self.arithmetic(op, other));
        }
        let a = self.clone().typed_beside(op, &other)?;
        let b = other.typed_beside(op, &a)?;
        let mut operands = [a, b];
        drop_widening(&mut operands);
        let [a, b] = operands;
        let target = match (a.data_type(), op, b.data_type()) {
            (x, _, y) if x.is_exact_number() && y.is_exact_number() => None,
            (Float32, Add | Subtract | Multiply | Divide, Float32) => None,
            (x, Add | Subtract | Multiply | Divide, y) if x.is_number() && y.is_number() => {
                Some(Float64)
            }
            (Date, Add | Subtract, days) | (days, Add, Date) if days.is_integer() => None,
            (Interval, Multiply | Divide, n) | (n, Multiply, Interval) if n.is_number() => None,
            (Date | Time | Timestamp | Interval, Add | Subtract, Interval)
            | (Interval, Add, Date | Time | Timestamp)
            | (Date, Add, Time)
            | (Time, Add, Date)
            | (Date | Timestamp, Subtract, Date | Timestamp)
            | (Time, Subtract, Time) => None,
            (x, _, y) => {
                return Err(TypeError(format!("there is no operator {x} {} {y}", op.symbol())));
            }
        };
        Ok(match target {
            Some(target) => a.convert(&target)?.arithmetic(op, b.convert(&target)?),
            None => a.arithmetic(op, b),
        })
    }

    /// Gives an untyped operand of `op` the type that suits the other operand.
    fn typed_beside(self, op: ArithmeticOp, other: &Expr) -> Result<Expr, TypeError> {
        use {ArithmeticOp::*, DataType::*};
        if !self.is_untyped() {
            return Ok(self);
        }
        self.convert(&match (other.data_type(), op) {
            _ if other.is_untyped() => Int32,
            (Date, Add) => Int32,
            (Time | Timestamp, Add) => Interval,
            (Interval, Multiply | Divide) => Float64,
            (Decimal(_), _) => DataType::NUMERIC,
            (same, _) => same.clone(),
        })
    }

    /// Whether it is `… COLLATE name` or text made of that, which outranks a column's collation.
    pub fn states_collation(&self) -> bool {
        let passes_on =
            |part: &Expr| part.data_type() == self.data_type() && part.states_collation();
        match self.kind() {
            ExprKind::Cast(operand) => {
                let is_implied = matches!(self.data_type(), DataType::Collated(own) if own.name == "default" || own.name.is_empty());
                self.data_type().is_text() && operand.data_type().is_text() && !is_implied
            }
            _ if matches!(self.data_type(), DataType::Collated(_)) => {
                crate::with_stack(|| self.children().any(passes_on))
            }
            _ => false,
        }
    }
}

/// The type of text that is made from `operands`, which has their collation.
pub(crate) fn text_like(operands: &[Expr]) -> DataType {
    if !operands.iter().any(|each| matches!(each.data_type(), DataType::Collated(_))) {
        return DataType::Text;
    }
    let texts: Vec<_> =
        operands.iter().filter(|each| each.data_type().is_text()).cloned().collect();
    match common_type(&texts) {
        Ok(DataType::Unknown) => DataType::Text,
        Ok(common) => common,
        Err(_) => DataType::derived_text(),
    }
}

pub(crate) fn convert_in_place(item: &mut Expr, target: &DataType) -> Result<(), TypeError> {
    if item.data_type() != target {
        *item = item.clone().convert(target)?;
    }
    Ok(())
}

/// Lets integers meet a decimal as they are. PostgreSQL writes `price * 2` back as
/// `price * (2)::numeric`, and a view read from it must match the query as it is typed.
fn drop_widening(items: &mut [Expr]) {
    let as_integer = |item: &Expr| match item.kind() {
        _ if *item.data_type() != DataType::NUMERIC => None,
        ExprKind::Cast(whole) if whole.data_type().is_integer() => Some(whole.clone()),
        ExprKind::Literal(Value::Decimal(number)) if number.scale() == 0 => {
            i64::try_from(number.mantissa()).ok().map(Expr::literal)
        }
        _ => None,
    };
    let stays_decimal = |item: &Expr| {
        matches!(item.data_type(), DataType::Decimal(_)) && as_integer(item).is_none()
    };
    if items.iter().any(stays_decimal) {
        for item in items {
            if let Some(whole) = as_integer(item) {
                *item = whole;
            }
        }
    }
}

/// The common type of the items that have a type of their own.
fn common_type(items: &[Expr]) -> Result<DataType, TypeError> {
    let stated = items.iter().any(Expr::states_collation);
    let outranked = |item: &Expr| stated && item.data_type().is_text() && !item.states_collation();
    let mut typed = items.iter().filter(|item| !item.is_untyped() && !outranked(item));
    typed.try_fold(DataType::Unknown, |so_far, item| {
        let next = item.data_type();
        so_far.common(next).ok_or_else(|| TypeError(format!("{so_far} and {next} do not match")))
    })
}
