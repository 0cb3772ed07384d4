//! A short way to say what a built-in function takes and gives.

use crate::coerce::{convert_in_place, text_like};
use crate::{DataType, Expr, NullBehavior, ScalarFunction, TypeError, Volatility};

/// What one parameter accepts.
#[derive(Clone, Copy)]
pub(super) enum Takes {
    Text,
    /// Anything, cast to text.
    Printable,
    Integer,
    Number,
    /// A decimal or a float. An integer becomes a float.
    Fraction,
    /// A decimal. An integer becomes one.
    Decimal,
    Float,
    /// A date, time, timestamp or interval.
    Temporal,
    /// The same, but a date becomes a timestamp.
    Moment,
    Anything,
}

/// The type of the result.
#[derive(Clone)]
pub(super) enum Gives {
    Fixed(DataType),
    /// Text, under the collation of the arguments.
    Text,
    /// The type of this argument, without a decimal's precision.
    Like(usize),
}

pub(super) const INTEGER: Gives = Gives::Fixed(DataType::Int32);
pub(super) const FLOAT: Gives = Gives::Fixed(DataType::Float64);
pub(super) const BOOLEAN: Gives = Gives::Fixed(DataType::Boolean);

/// An immutable function that is NULL exactly when an argument is. It takes what fits any one of
/// `forms`, of which the first that fits decides the conversions.
pub(super) fn define(
    name: &str,
    forms: &'static [&'static [Takes]],
    gives: Gives,
) -> ScalarFunction {
    let result_type = move |arguments: &[Expr]| {
        forms.iter().any(|form| fits(form, arguments)).then(|| gives.for_call(arguments))?
    };
    ScalarFunction::generic(name, result_type)
        .with_coercion(move |arguments| {
            let Some(form) = forms.iter().find(|form| fits(form, arguments)) else { return Ok(()) };
            form.iter().zip(arguments).try_for_each(|(takes, argument)| takes.convert(argument))
        })
        .with_volatility(Volatility::Immutable)
        .with_null_behavior(NullBehavior::Propagates)
}

fn fits(form: &[Takes], arguments: &[Expr]) -> bool {
    form.len() == arguments.len()
        && form.iter().zip(arguments).all(|(takes, argument)| takes.target(argument).is_some())
}

impl Takes {
    pub(super) fn convert(self, argument: &mut Expr) -> Result<(), TypeError> {
        self.target(argument).map_or(Ok(()), |target| convert_in_place(argument, &target))
    }

    /// The type that the argument must be given, unless it is refused.
    fn target(self, argument: &Expr) -> Option<DataType> {
        use DataType as T;
        let (given, untyped) = (argument.data_type(), argument.is_untyped());
        Some(match (self, given) {
            (Self::Anything, _) => given.clone(),
            (Self::Text, T::Other(name)) if **name == "bpchar" => T::Text,
            _ if given.is_other() => given.clone(),
            (Self::Text | Self::Printable, T::Text | T::Collated(_)) => given.clone(),
            (Self::Text, T::Unknown) | (Self::Printable, _) => T::Text,

            (Self::Integer, _) if untyped => T::Int32,
            (Self::Integer, _) if given.is_integer() => given.clone(),
            (Self::Number, _) if given.is_number() => given.clone(),
            (Self::Fraction | Self::Decimal, T::Decimal(_)) => given.clone(),
            (Self::Decimal, _) if untyped || given.is_integer() => T::NUMERIC,
            (Self::Number | Self::Fraction | Self::Float, _) if untyped || given.is_number() => {
                T::Float64
            }
            (Self::Temporal, T::Date)
            | (Self::Temporal | Self::Moment, T::Time | T::Timestamp | T::Interval) => {
                given.clone()
            }
            (Self::Temporal | Self::Moment, _) if untyped || *given == T::Date => T::Timestamp,
            _ => return None,
        })
    }
}

impl Gives {
    fn for_call(&self, arguments: &[Expr]) -> Option<DataType> {
        Some(match self {
            Self::Fixed(result) => result.clone(),
            Self::Text => text_like(arguments),
            Self::Like(position) => match arguments.get(*position)?.data_type() {
                DataType::Decimal(_) => DataType::NUMERIC,
                same => same.clone(),
            },
        })
    }
}
