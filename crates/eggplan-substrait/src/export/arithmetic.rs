//! Arithmetic on numbers and on dates.

use eggplan::ir::{ArithmeticOp, DataType, Expr, Value};

use super::Exporter;
use super::call::{Call, builtin, repeated};
use super::expr::Typed;
use crate::error::{Result, unsupported};
use crate::extensions::Library::Standard;
use crate::literal::days_and_seconds;
use crate::types::{Class, DIGITS, Type};

/// The digits after the point that a quotient of decimals is asked to have. PostgreSQL chooses them
/// by the values, which no type of Substrait can.
pub(super) const QUOTIENT_SCALE: u16 = 12;

impl Typed {
    /// A decimal with the scale of a quotient, and that scale.
    pub(super) fn with_quotient_scale(self) -> Result<(Self, u16)> {
        let (whole, scale) = self.own.digits().unwrap_or_default();
        let scale = scale.max(QUOTIENT_SCALE);
        Ok((self.cast(&Class::decimal(whole, scale).required())?, scale))
    }
}

fn name_of(op: ArithmeticOp) -> Result<&'static str> {
    Ok(match op {
        ArithmeticOp::Add => "add",
        ArithmeticOp::Subtract => "subtract",
        ArithmeticOp::Multiply => "multiply",
        ArithmeticOp::Divide => "divide",
        ArithmeticOp::Remainder => "modulus",
        _ => return Err(unsupported(format_args!("the operator {}", op.symbol()))),
    })
}

/// The type that the specification gives a quotient of decimals.
fn quotient_class(a: (u16, u16), b: (u16, u16)) -> Class {
    let (whole, scale) = (a.0 + b.0 + b.1, (a.1 + b.0 + b.1 + 1).max(6));
    Class::decimal(whole, scale.min(DIGITS.saturating_sub(whole)).max(6))
}

impl Exporter<'_> {
    pub(super) fn arithmetic(
        &mut self,
        op: ArithmeticOp,
        a: &Expr,
        b: &Expr,
        result: &DataType,
    ) -> Result<Typed> {
        if !a.data_type().is_number() || !b.data_type().is_number() {
            return self.calendar(op, a, b);
        }
        let (name, a, b) = (name_of(op)?, self.expr(a)?, self.expr(b)?);
        // A deviation is `numeric` in SQL, and a float here.
        let has_float = [&a, &b].iter().any(|it| matches!(it.own.class, Class::Float(_)));
        let class = Class::of(result).filter(|class| !matches!(class, Class::Decimal(..)));
        let Some(class) = class.or(has_float.then_some(Class::Float(64))) else {
            return self.of_decimals(op, a.into_decimal()?, b.into_decimal()?);
        };
        let (own, is_integer) = (class.clone().required(), matches!(class, Class::Integer(_)));
        let call = Call::new(Standard("arithmetic"), name, vec![a.cast(&own)?, b.cast(&own)?])
            .mirroring(class);
        let call = match op {
            ArithmeticOp::Divide => self.failing(call, "on_division_by_zero"),
            ArithmeticOp::Remainder if is_integer => {
                self.failing(call.with_option("division_type", "TRUNCATE"), "on_domain_error")
            }
            _ => call,
        };
        Ok(self.scalar_call(self.overflowing(call)))
    }

    fn of_decimals(&mut self, op: ArithmeticOp, a: Typed, b: Typed) -> Result<Typed> {
        let digits = |value: &Typed| value.own.digits().unwrap_or_default();
        let (a, class, quotient) = if op == ArithmeticOp::Divide {
            let (a, scale) = a.with_quotient_scale()?;
            let class = quotient_class(digits(&a), digits(&b));
            (a, class, Some(Class::Decimal(DIGITS, scale)))
        } else {
            let (whole, scale) = Type::exact_digits(op, digits(&a), digits(&b));
            if scale > DIGITS {
                return Err(unsupported(format_args!(
                    "a decimal with {scale} digits after the point"
                )));
            }
            (a, Class::decimal(whole, scale), None)
        };
        let call =
            Call::new(Standard("arithmetic_decimal"), name_of(op)?, vec![a, b]).mirroring(class);
        let mut value = self.scalar_call(self.overflowing(call));
        let Some(class) = quotient else { return Ok(value) };
        value.own.class = class;
        value.pinned()
    }

    /// `negate` or `abs`.
    pub(super) fn signed(&mut self, name: &str, operand: &Expr) -> Result<Call> {
        let value = self.expr(operand)?;
        let value = self.declared(value, operand.data_type())?;
        let class = value.own.class.clone();
        let call = |file| Call::new(Standard(file), name, vec![value]).mirroring(class.clone());
        match class {
            Class::Integer(_) => Ok(self.overflowing(call("arithmetic"))),
            Class::Float(_) => Ok(call("arithmetic")),
            Class::Decimal(..) => Ok(call("arithmetic_decimal")),
            _ => Err(unsupported(format_args!("`{name}` of {}", operand.data_type()))),
        }
    }

    pub(super) fn overflowing(&self, call: Call) -> Call {
        if call.is_of_floats() { call } else { self.failing(call, "overflow") }
    }

    /// The call, asked to fail where SQL does or where the imported plan asked for that.
    fn failing(&self, call: Call, option: &str) -> Call {
        if self.is_sql() || self.carried.errors.contains(option) {
            call.with_option(option, "ERROR")
        } else {
            call
        }
    }

    /// A decimal, rounded half away from zero.
    pub(super) fn round(&mut self, value: Typed, places: i32) -> Result<Typed> {
        let value = value.into_decimal()?;
        let (whole, scale) = value.own.digits().unwrap_or_default();
        let operands = vec![value, self.expr(&Expr::literal(places))?];
        let call = Call::new(Standard("rounding_decimal"), "round", operands)
            .with_option("rounding", "TIE_AWAY_FROM_ZERO")
            .giving(Class::decimal(whole + 1, scale).nullable());
        let mut rounded = self.scalar_call(call);
        rounded.own.class = Class::decimal(whole + 1, places.clamp(0, DIGITS.into()) as u16);
        rounded.pinned()
    }

    /// A float, rounded half to even. DataFusion ignores the option for that, so `floor` does it:
    /// `floor(x + 0.5)` is right but for a tie, where `2 * floor(x / 2 + 0.5)` is.
    pub(super) fn round_to_even(&mut self, operand: &Expr) -> Result<Typed> {
        let value = repeated(operand)?.cast(DataType::Float64);
        let (half, two) = (Expr::literal(0.5), Expr::literal(2.0));
        let floor = builtin("floor", vec![value.clone()])?;
        let rest = value.clone() - floor.clone();
        let even = builtin("floor", vec![value.clone() / two.clone() + half.clone()])? * two;
        let branches = vec![
            (rest.clone().equals(half.clone()), even),
            (rest.compare(eggplan::ir::CompareOp::Lt, half), floor),
        ];
        self.expr(&Expr::case(branches, builtin("ceil", vec![value])?))
    }

    /// Substrait adds months and days apart, and days only to a timestamp.
    fn calendar(&mut self, op: ArithmeticOp, a: &Expr, b: &Expr) -> Result<Typed> {
        use {ArithmeticOp::*, DataType::*};
        let timestamp = |moment: &Expr| moment.clone().cast(Timestamp);
        let span = |months, days, microseconds| {
            Expr::literal(eggplan::ir::Interval { months, days, microseconds })
        };
        match (a.data_type(), op, b.data_type()) {
            (Interval | Int16 | Int32 | Int64, Add, Date | Timestamp) => self.calendar(op, b, a),
            (Date, Add | Subtract, Interval) => self.calendar(op, &timestamp(a), b),
            (Date, Add | Subtract, days) if days.is_integer() => match b.as_literal() {
                Some(Value::Integer(n)) if let Ok(days) = i32::try_from(*n) => self
                    .calendar(op, &timestamp(a), &span(0, days, 0))?
                    .cast(&Class::Date.required()),
                _ => {
                    let operands = self.exprs([b, &span(0, 1, 0)])?;
                    let days = Call::new(Standard("datetime"), "multiply", operands)
                        .mirroring(days_and_seconds());
                    let (moment, days) = (self.expr(&timestamp(a))?, self.scalar_call(days));
                    self.shifted(op, moment, days)?.cast(&Class::Date.required())
                }
            },
            (Timestamp, Add | Subtract, Interval)
                if let Some(Value::Interval(all)) = b.as_literal() =>
            {
                let parts = [span(all.months, 0, 0), span(0, all.days, all.microseconds)];
                let mut moment = self.expr(a)?;
                for part in parts.iter().filter(|part| **part != span(0, 0, 0)) {
                    let part = self.expr(part)?;
                    moment = self.shifted(op, moment, part)?;
                }
                Ok(moment)
            }
            (Date, Subtract, Date) => {
                let seconds = |date| {
                    builtin("date_part", vec![Expr::literal("epoch"), date])
                        .map(|it| it.cast(Int64))
                };
                self.expr(
                    &((seconds(a.clone())? - seconds(b.clone())?) / Expr::literal(86_400))
                        .cast(Int32),
                )
            }
            (a, _, b) => Err(unsupported(format_args!("the operator {a} {} {b}", op.symbol()))),
        }
    }

    fn shifted(&mut self, op: ArithmeticOp, moment: Typed, span: Typed) -> Result<Typed> {
        let class = moment.own.class.clone();
        Ok(self.scalar_call(
            Call::new(Standard("datetime"), name_of(op)?, vec![moment, span]).mirroring(class),
        ))
    }
}
