//! Casts. Substrait does not say how one rounds or spells a value, so rounding is written out, and
//! a spelling on which engines differ is refused.

use eggplan::ir::{DataType, Expr};
use substrait::proto::expression::cast::FailureBehavior;
use substrait::proto::expression::{Cast, RexType};

use super::Exporter;
use super::arithmetic::QUOTIENT_SCALE;
use super::expr::Typed;
use crate::error::{Result, unsupported};
use crate::types::{Class, DIGITS, Type};
use crate::{literal, shape};

impl Typed {
    /// The value with this type, apart from its nullability. A constant stays one if it can.
    pub(super) fn cast(self, target: &Type) -> Result<Self> {
        if self.own.is_like(target)
            || [&self.own, target].iter().any(|it| it.class == Class::Unknown)
        {
            return Ok(self);
        }
        match self.constant.as_ref().and_then(|value| Self::constant(value, target)) {
            Some(constant) => Ok(constant),
            None => Self { own: target.clone().null_if(self.own.nullable), ..self }.pinned(),
        }
    }

    /// The value in a cast to its own type, which an engine then cannot work out differently.
    pub(super) fn pinned(self) -> Result<Self> {
        let cast = Cast {
            r#type: Some(self.own.stated()?),
            input: Some(self.expr.into()),
            failure_behavior: FailureBehavior::ThrowException.into(),
        };
        Ok(Self::new(shape::expression(RexType::Cast(cast.into())), self.own))
    }

    /// A number as the narrowest decimal that holds it.
    pub(super) fn into_decimal(self) -> Result<Self> {
        let natural =
            self.constant.as_ref().and_then(|it| literal::natural_type(it, &DataType::NUMERIC));
        let class = match (natural, self.own.digits()) {
            (Some(class @ Class::Decimal(..)), _) => class,
            (_, Some((whole, scale))) => Class::decimal(whole, scale),
            _ if matches!(self.own.class, Class::Float(_)) => {
                Class::Decimal(DIGITS, QUOTIENT_SCALE)
            }
            _ => {
                return Err(unsupported(format_args!(
                    "{} as numeric without a precision",
                    self.own
                )));
            }
        };
        self.cast(&class.required())
    }
}

impl Exporter<'_> {
    /// DataFusion takes a time without a variation to have 32 bits, too few for microseconds.
    pub(super) fn encoded(&self, class: Class) -> Type {
        let is_wide = matches!(class, Class::Time(4..)) && !self.writer.strict;
        Type { variation: is_wide.into(), ..class.required() }
    }

    /// The value with the type that it has in SQL. Text keeps its own.
    pub(super) fn declared(&self, value: Typed, data_type: &DataType) -> Result<Typed> {
        match Class::of(data_type) {
            Some(class) if data_type.is_number() => value.cast(&class.required()),
            None if *data_type == DataType::NUMERIC => value.into_decimal(),
            _ => Ok(value),
        }
    }

    pub(super) fn cast(&mut self, operand: &Expr, target: &DataType) -> Result<Typed> {
        use Class::*;
        let source = operand.data_type();
        let refusal = || unsupported(format_args!("a cast from {source} to {target}"));
        if source.is_float() && target.is_integer() {
            return self.round_to_even(operand).and_then(|rounded| self.declared(rounded, target));
        }
        let value = self.expr(operand)?;
        if target.is_opaque() {
            return Ok(value);
        }
        if *target == DataType::NUMERIC {
            return value.into_decimal();
        }
        let own = self.encoded(Class::of(target).ok_or_else(refusal)?);
        let value = match (&value.own.class, &own.class) {
            (from, String) if from.is_text() => return Ok(value),
            (Decimal(_, from), _)
                if let Some((_, to)) = own.digits()
                    && to < *from =>
            {
                self.round(value, to.into())?
            }
            // Its digits show, and only a declared scale says how many there are.
            (Decimal(..), String) if *source != DataType::NUMERIC => {
                self.declared(value, source)?
            }
            (Integer(_) | Boolean | Date, String) => value,
            (_, String | Other(..) | Binary) | (Other(..) | Binary, _) => return Err(refusal()),
            _ => value,
        };
        value.cast(&own)
    }
}
