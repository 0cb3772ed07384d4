//! Casts. Substrait does not say how one rounds or spells a value, so only exact ones are known.

use eggplan::ir::{DataType, Value};
use substrait::proto::expression::cast::FailureBehavior;
use substrait::proto::expression::{Cast, RexType};

use super::expr::Traits;
use super::{Importer, Relation, Typed};
use crate::error::{Result, required};
use crate::literal;
use crate::types::{Class, Type};

impl Importer<'_> {
    pub(super) fn cast(&mut self, mut cast: Cast, input: &mut Relation) -> Result<Typed> {
        let operand = self.expr(*required(cast.input.replace(Box::default()), "input")?, input)?;
        let failure = cast.failure_behavior();
        let target = self.types.read(required(cast.r#type.as_ref(), "type")?)?;
        if let Some(known) = self.exact_cast(&operand, &target, failure) {
            return Ok(known);
        }
        let is_number = operand.own.data_type().is_some_and(|own| own.is_number());
        let is_total = failure == FailureBehavior::ReturnNull
            || target.class == Class::String
            || (is_number && target.class == Class::Float(64));
        let mut traits = if is_total { Traits::TOTAL } else { Traits::STRICT };
        if !operand.is_plain() || target.data_type().is_none() {
            // It may depend on the time zone.
            traits.volatility = eggplan::ir::Volatility::Stable;
        }
        Ok(self.carry("cast", RexType::Cast(cast.into()), vec![operand], target, traits))
    }

    fn exact_cast(
        &mut self,
        operand: &Typed,
        to: &Type,
        failure: FailureBehavior,
    ) -> Option<Typed> {
        use Class::*;
        let (from, own) = (&operand.own, to.clone().null_if(operand.own.nullable));
        if from.is_like(to) {
            return Some(operand.clone());
        }
        let target = to.data_type().filter(|_| operand.is_plain())?;
        if let Some(value) = operand.expr.as_literal().and_then(|value| converted(value, to)) {
            return Some(self.typed_value(value, own));
        }
        let expr = operand.expr.clone();
        let expr = match (&from.class, &to.class) {
            (String | VarChar(_), String) => expr,
            (VarChar(a), VarChar(b)) if a <= b => expr,
            (Time(a), Time(b)) | (Timestamp(a), Timestamp(b)) if a <= b => expr,
            (Integer(_) | Float(32), Float(64))
            | (Integer(_), String)
            | (Date, Timestamp(_))
            | (Timestamp(_), Date) => operand.clone().whole().cast(target),
            // The value stays the same. The digits are restored where they show.
            (_, Integer(_) | Decimal(..)) if widens(from, to) => {
                match expr.data_type().is_integer() {
                    true if target.is_integer() => expr.cast(target),
                    true => expr.cast(DataType::NUMERIC),
                    false => expr,
                }
            }
            (_, Integer(16..) | Decimal(..))
                if failure == FailureBehavior::ThrowException
                    && to.variation == 0
                    && from.digits()?.1 <= to.digits()?.1 =>
            {
                expr.cast(target)
            }
            _ => return None,
        };
        Some(Typed { expr, own })
    }
}

fn widens(from: &Type, to: &Type) -> bool {
    let is_narrow = to.variation != 0 || to.class == Class::Integer(8);
    !is_narrow && from.data_type().zip(to.data_type()).is_some_and(|(a, b)| a.widens_to(&b))
}

/// The constant in another type, if nothing is lost and there is one way to read it.
fn converted(value: &Value, to: &Type) -> Option<Value> {
    let converted = match (value, &to.class) {
        (Value::Text(text), Class::Date) => {
            value.cast(&DataType::Date).ok().filter(|date| date.to_string() == **text)?
        }
        (Value::Text(text), Class::FixedChar(_)) if text.ends_with(' ') => return None,
        (Value::Integer(_), Class::Decimal(..)) => value.cast(&DataType::NUMERIC).ok()?,
        (Value::Integer(_), Class::Float(_)) | (Value::Decimal(_), Class::Integer(_)) => {
            literal::write(value, to)?;
            value.cast(&to.data_type()?).ok()?
        }
        _ => value.clone(),
    };
    literal::write(&converted, to).map(|_| converted)
}
