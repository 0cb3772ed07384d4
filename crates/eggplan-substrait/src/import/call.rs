//! Calls of scalar functions.
//!
//! A familiar name grants nothing. A call is known only if its library, its options, its operands
//! and its stated type all say that it gives what eggplan's own operator does.

use eggplan::ir::chrono::Datelike;
use eggplan::ir::{
    ArithmeticOp, CompareOp, DataType, Expr, ExprKind, Functions, Interval, LikeOptions, Value,
    Volatility,
};
use substrait::proto::FunctionOption;
use substrait::proto::expression::literal::LiteralType;
use substrait::proto::expression::{RexType, ScalarFunction};
use substrait::proto::function_argument::ArgType;

use super::expr::{Traits, any_nullable, common_type, comparable, unified};
use super::{Importer, Relation, Typed};
use crate::error::{Result, Within, invalid};
use crate::extensions::{COMPARISONS, Function, Library, UNITS};
use crate::shape;
use crate::types::{Class, DIGITS, Type};

/// Usual functions that give NULL for a NULL and that no argument makes fail, overflow apart.
const TOTAL: &str = "abs add btrim ceil char_length character_length contains date_part date_trunc \
    ends_with equal extract floor gt gte ilike like lower lt lte ltrim multiply negate not not_equal \
    round rtrim starts_with str_concat strpos subtract trim upper xor";
/// Those that give NULL for a NULL, and may fail.
const STRICT: &str = "divide exp ln log10 log2 logb modulus power sqrt substring";
/// Those that cannot fail, whatever they do with a NULL.
const SAFE: &str = "and and_not between coalesce concat greatest is_distinct_from is_not_distinct_from \
    is_not_null is_null least nullif or";

/// A call whose operands have been read.
pub(super) struct Call {
    pub(super) function: Function,
    /// With holes for its operands.
    pub(super) shape: ScalarFunction,
    pub(super) operands: Vec<Typed>,
    /// The type that the plan states for it.
    pub(super) stated: Option<Type>,
}

impl Call {
    /// Whether each of its options is one of these, with that first preference.
    pub(super) fn asks_only(&self, allowed: &[(&str, &str)]) -> bool {
        self.shape.options.iter().all(|option| allowed.iter().any(|pair| is(option, *pair)))
    }

    fn asks(&self, pair: (&str, &str)) -> bool {
        self.shape.options.iter().any(|option| is(option, pair))
    }

    pub(super) fn takes_only_values(&self) -> bool {
        self.shape.arguments.len() == self.operands.len()
    }

    pub(super) fn exprs(&self) -> Vec<Expr> {
        self.operands.iter().map(|operand| operand.expr.clone()).collect()
    }

    /// The known expression with its stated type, unless that holds other values than `derived`.
    fn typed(&self, expr: Expr, derived: Type) -> Option<Typed> {
        let is_same = |stated: &Type| match (&stated.class, &derived.class) {
            (Class::Decimal(_, a), Class::Decimal(_, b)) => a == b,
            (Class::String, text) => text.is_text(),
            _ => stated.is_like(&derived),
        };
        let own =
            self.stated.clone().map_or(Some(derived.clone()), |it| is_same(&it).then_some(it));
        Some(Typed { expr, own: own? })
    }

    /// The same for a count or a part of a date, which fits any but the narrowest integer.
    pub(super) fn counted(&self, expr: Expr) -> Option<Typed> {
        let usual = Class::Integer(64).required().null_if(any_nullable(&self.operands));
        let own = self.stated.clone().unwrap_or(usual);
        matches!(own.class, Class::Integer(32..)).then_some(Typed { expr, own })
    }
}

fn is(option: &FunctionOption, (name, value): (&str, &str)) -> bool {
    option.name.eq_ignore_ascii_case(name)
        && option.preference.first().is_some_and(|first| first.eq_ignore_ascii_case(value))
}

fn builtin(name: &str, arguments: Vec<Expr>) -> Option<Expr> {
    Functions::builtin().scalar(name)?.coerced_call(arguments).ok()
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|each| each == name)
}

fn integer(operand: &Typed) -> Option<i64> {
    if let Value::Integer(n) = operand.expr.as_literal()? { Some(*n) } else { None }
}

fn text(operand: &Typed) -> Option<&str> {
    operand.expr.as_literal()?.as_str()
}

impl Importer<'_> {
    pub(super) fn call(&mut self, written: ScalarFunction, input: &mut Relation) -> Result<Typed> {
        let call = self.read_call(written, input)?;
        if let Some(known) = self.known(&call) {
            self.note_errors(&call);
            return Ok(known);
        }
        let traits = self.traits(&call);
        let Call { function, shape, operands, stated } = call;
        // DataFusion states no type for these.
        let is_condition =
            function.library.is_usual() && is_listed("ilike like not", &function.name);
        let class = if is_condition { Class::Boolean } else { Class::Unknown };
        let own = stated.unwrap_or(class.nullable());
        Ok(self.carry(&function.name, RexType::ScalarFunction(shape), operands, own, traits))
    }

    pub(super) fn read_call(
        &mut self,
        mut shape: ScalarFunction,
        input: &mut Relation,
    ) -> Result<Call> {
        let anchor = shape.function_reference;
        let undeclared = || invalid(format_args!("the function {anchor} is not declared"));
        let function = self.functions.get(&anchor).ok_or_else(undeclared)?.clone();
        let values = shape::values(&mut shape.arguments).map(std::mem::take).collect();
        let operands = self.exprs(values, input).within(&function.name)?;
        let stated = self.types.optional(shape.output_type.as_ref()).within(&function.name)?;
        Ok(Call { function, shape, operands, stated })
    }

    /// A known call loses its options, so those that ask for an error are noted for the way out.
    pub(super) fn note_errors(&mut self, call: &Call) {
        let asking = call.shape.options.iter().filter(|option| is(option, (&option.name, "ERROR")));
        self.carried.errors.extend(asking.map(|option| option.name.to_lowercase()));
    }

    fn traits(&self, call: &Call) -> Traits {
        let Function { library, name } = &call.function;
        let declared = self.catalog.functions().scalar(name);
        if let Some(own) = declared.filter(|it| it.builtin_name().is_none())
            && !matches!(library, Library::Standard(_))
        {
            let (volatility, nulls) = (own.volatility(), own.null_behavior());
            return Traits { volatility, nulls, can_fail: own.can_fail() };
        }
        let volatile = Traits { volatility: Volatility::Volatile, ..Traits::PURE };
        let last = call.operands.last().and_then(|it| it.expr.as_literal()?.as_f64());
        let mut traits = match name.as_str() {
            _ if !library.is_usual() => return volatile,
            // DataFusion's `like` has a third operand that is NULL.
            "like" | "ilike" if call.operands.len() > 2 => {
                Traits { can_fail: false, ..Traits::PURE }
            }
            "divide" | "modulus" | "substring" if last.is_some_and(|n| n > 0.0) => Traits::TOTAL,
            _ if is_listed(TOTAL, name) => Traits::TOTAL,
            _ if is_listed(STRICT, name) => Traits::STRICT,
            _ if is_listed(SAFE, name) => Traits { can_fail: false, ..Traits::PURE },
            _ if *library != Library::Undeclared => Traits::PURE,
            _ => {
                declared.map_or(volatile, |own| Traits { volatility: own.volatility(), ..volatile })
            }
        };
        if !call.operands.iter().all(Typed::is_plain) {
            // It may depend on the time zone.
            traits.volatility = traits.volatility.max(Volatility::Stable);
        }
        traits
    }

    fn known(&mut self, call: &Call) -> Option<Typed> {
        let name = call.function.name.as_str();
        match call.function.library {
            Library::Foreign => None,
            _ if name == "extract" => {
                self.carried.extracts = true;
                extract(call)
            }
            _ if !call.takes_only_values() => None,
            Library::Postgres if name == "like" => like(call),
            Library::Postgres | Library::Catalog => {
                let is_catalog = call.function.library == Library::Catalog;
                let functions =
                    if is_catalog { self.catalog.functions() } else { Functions::builtin() };
                let expr = functions.scalar(name)?.coerced_call(call.exprs()).ok()?;
                Some(Typed { expr, own: call.stated.clone().filter(|_| call.asks_only(&[]))? })
            }
            _ => (logic(call).or_else(|| arithmetic(call)).or_else(|| like(call)))
                .or_else(|| function(call))
                .or_else(|| self.shifted_date(call)),
        }
    }

    /// A constant date plus or minus a constant interval, which Calcite leaves to the engine.
    fn shifted_date(&mut self, call: &Call) -> Option<Typed> {
        let [date, span] = &call.operands[..] else { return None };
        let op = arithmetic_op(call).filter(|_| call.asks_only(&[]))?;
        let (Some(Value::Date(day)), ExprKind::Call(carried, _)) =
            (date.expr.as_literal(), span.expr.kind())
        else {
            return None;
        };
        let RexType::Literal(span) = &self.carried.templates.get(carried.name())?.shape else {
            return None;
        };
        let span = match span.literal_type.as_ref()? {
            LiteralType::IntervalDayToSecond(it) if it.seconds == 0 && it.subseconds == 0 => {
                Interval { days: it.days, ..Interval::default() }
            }
            // Not every month has a later day.
            LiteralType::IntervalYearToMonth(it) if day.day() <= 28 => {
                let months = it.years.checked_mul(12)?.checked_add(it.months)?;
                Interval { months, ..Interval::default() }
            }
            _ => return None,
        };
        let own = call
            .stated
            .clone()
            .filter(|it| matches!(it.class, Class::Date | Class::Timestamp(_)))?;
        let moment = date.expr.clone().coerced_arithmetic(op, Expr::literal(span)).ok()?;
        let value = moment.evaluate(&|_| None).ok()?.cast(&own.data_type()?).ok()?;
        Some(self.typed_value(value, own))
    }
}

fn logic(call: &Call) -> Option<Typed> {
    let (name, operands) = (call.function.name.as_str(), &call.operands[..]);
    let are_conditions = operands.iter().all(|it| it.is_plain() && it.own.class == Class::Boolean);
    let first = || operands[0].expr.clone();
    let expr = match (name, operands) {
        ("is_null", [_]) => first().is_null(),
        ("is_not_null", [_]) => first().is_not_null(),
        (_, [_, _]) if let Some((op, _)) = COMPARISONS.iter().find(|(_, known)| *known == name) => {
            let [a, b] = comparable(operands)?.try_into().ok()?;
            a.compare(*op, b)
        }
        // By the specification a NULL bound makes it NULL, where SQL may find it false.
        ("between", [value, bounds @ ..])
            if bounds.iter().all(|it| it.expr.is_never_null(&Default::default()))
                && !value.expr.is_volatile() =>
        {
            let [value, low, high] = comparable(operands)?.try_into().ok()?;
            Expr::all([
                value.clone().compare(CompareOp::GtEq, low),
                value.compare(CompareOp::LtEq, high),
            ])
        }
        _ if !are_conditions => return None,
        ("and", _) => Expr::all(call.exprs()),
        ("or", _) => Expr::any(call.exprs()),
        ("not", [_]) => !first(),
        ("is_true", [_]) => first().is_true(),
        ("is_not_true", [_]) => !first().is_true(),
        ("is_false", [_]) => (!first()).is_true(),
        ("is_not_false", [_]) => !(!first()).is_true(),
        ("is_unknown", [_]) => first().is_null(),
        ("is_not_unknown", [_]) => first().is_not_null(),
        _ => return None,
    };
    let Typed { expr, own } = Typed::condition(expr, operands);
    let nullable = own.nullable && !name.starts_with("is_");
    call.typed(expr, own.null_if(nullable)).filter(|_| call.asks_only(&[]))
}

fn arithmetic_op(call: &Call) -> Option<ArithmeticOp> {
    Some(match call.function.name.as_str() {
        "add" => ArithmeticOp::Add,
        "subtract" => ArithmeticOp::Subtract,
        "multiply" => ArithmeticOp::Multiply,
        "divide" => ArithmeticOp::Divide,
        "modulus" => ArithmeticOp::Remainder,
        _ => return None,
    })
}

fn arithmetic(call: &Call) -> Option<Typed> {
    let (op, [a, b]) = (arithmetic_op(call)?, &call.operands[..]) else { return None };
    let by_zero = match op {
        ArithmeticOp::Divide => Some(("on_division_by_zero", "ERROR")),
        ArithmeticOp::Remainder => Some(("on_domain_error", "ERROR")),
        _ => None,
    };
    let mut allowed = vec![("overflow", "ERROR"), ("division_type", "TRUNCATE")];
    allowed.extend(by_zero);
    (a.is_plain() && b.is_plain() && call.asks_only(&allowed)).then_some(())?;
    let nullable = any_nullable(&call.operands);
    match (&a.own.class, &b.own.class) {
        (Class::Integer(_), Class::Integer(_)) => {
            // Unless it is asked to fail, an engine may give NULL for `1 / 0`.
            let is_safe = |error| call.asks(error) || integer(b).is_some_and(|n| n != 0);
            let own = a.own.common(&b.own).filter(|_| by_zero.is_none_or(is_safe))?;
            (matches!(own.class, Class::Integer(16..)) && own.variation == 0).then_some(())?;
            let (width, a, b) = (own.data_type()?, a.clone().whole(), b.clone().whole());
            let is_narrow = *a.data_type().max(b.data_type()) < width;
            let (a, b) = match (is_narrow, a.as_literal().is_some()) {
                (true, true) => (a.convert(&width).ok()?, b),
                (true, false) => (a, b.convert(&width).ok()?),
                (false, _) => (a, b),
            };
            call.typed(a.arithmetic(op, b), own)
        }
        // The digits of a quotient are the engine's to choose, and `1.0 / 0` may be infinite.
        _ if by_zero.is_some() => None,
        (Class::Float(_), Class::Float(_)) if a.own.is_like(&b.own) => {
            let data_type = a.own.data_type()?;
            let expr = a
                .expr
                .clone()
                .cast(data_type.clone())
                .arithmetic(op, b.expr.clone().cast(data_type));
            call.typed(expr, a.own.clone().null_if(nullable))
        }
        _ => {
            // Past 38 digits the specification rounds. A stated scale shows whether it does.
            let (whole, scale) = Type::exact_digits(op, a.own.digits()?, b.own.digits()?);
            let is_exact = whole + scale <= DIGITS || scale <= 6 || call.stated.is_some();
            (is_exact && scale <= DIGITS).then_some(())?;
            let mut expr = a.expr.clone().coerced_arithmetic(op, b.expr.clone()).ok()?;
            if expr.data_type().is_integer() {
                expr = a.expr.clone().cast(DataType::NUMERIC).arithmetic(op, b.expr.clone());
            }
            call.typed(expr, Class::decimal(whole, scale).required().null_if(nullable))
        }
    }
}

/// The specification names no escape character, and DataFusion's is a backslash.
fn like(call: &Call) -> Option<Typed> {
    let ("like", [value, pattern, escape @ ..]) = (call.function.name.as_str(), &call.operands[..])
    else {
        return None;
    };
    let is_plain_text = |it: &Typed| {
        it.is_plain()
            && (matches!(it.own.class, Class::String | Class::VarChar(_)) || text(it).is_some())
    };
    let has_no_escape = text(pattern).is_some_and(|pattern| !pattern.contains('\\'));
    let is_known = match escape {
        [] => has_no_escape,
        [none] if none.expr.as_literal() == Some(&Value::Null) => has_no_escape,
        [escape] => text(escape) == Some("\\"),
        _ => false,
    };
    let is_exact = call.asks_only(&[("case_sensitivity", "CASE_SENSITIVE")]);
    (is_known && is_exact && is_plain_text(value) && is_plain_text(pattern)).then_some(())?;
    let kind = ExprKind::Like(LikeOptions::default(), value.expr.clone(), pattern.expr.clone());
    let Typed { expr, own } =
        Typed::condition(Expr::new(kind, DataType::Boolean), &call.operands[..2]);
    call.typed(expr, own)
}

fn function(call: &Call) -> Option<Typed> {
    let (name, operands) = (call.function.name.as_str(), &call.operands[..]);
    let first = operands.first().filter(|_| operands.iter().all(Typed::is_plain))?;
    let like_first = first.own.clone().null_if(any_nullable(operands));
    let is_text = matches!(first.own.class, Class::String | Class::VarChar(_));
    let left_of_start = ("negative_start", "LEFT_OF_BEGINNING");
    let (ignoring, accepting) =
        (("null_handling", "IGNORE_NULLS"), ("null_handling", "ACCEPT_NULLS"));
    match (name, operands) {
        ("substring", [_, start, length @ ..]) if is_text && call.asks_only(&[left_of_start]) => {
            let is_inside = call.asks(left_of_start) || integer(start)? >= 1;
            (is_inside && length.iter().all(|it| integer(it).is_some_and(|n| n >= 0)))
                .then_some(())?;
            let arguments = operands.iter().cloned().map(Typed::whole).collect();
            call.typed(builtin(name, arguments)?, like_first)
        }
        ("concat", _) if operands.iter().all(|it| it.own.class == Class::String) => {
            let expr = match &call.shape.options[..] {
                [only] if is(only, ignoring) => builtin(name, call.exprs()),
                [only]
                    if is(only, accepting) && operands.len() <= crate::limits::EXPRESSION_DEPTH =>
                {
                    let mut rest = call.exprs().into_iter().skip(1);
                    rest.try_fold(first.expr.clone(), |all, next| builtin("||", vec![all, next]))
                }
                _ => None,
            };
            call.typed(expr?, like_first)
        }
        _ if !call.asks_only(&[("overflow", "ERROR")]) => None,
        ("coalesce", _) => {
            let own = common_type(operands)?.null_if(operands.iter().all(|it| it.own.nullable));
            call.typed(builtin(name, unified(operands)?)?, own)
        }
        ("nullif", [_, _]) if comparable(operands).is_some() => {
            call.typed(builtin(name, call.exprs())?, like_first.null_if(true))
        }
        ("negate" | "abs", [_])
            if first.own.variation == 0
                && matches!(
                    first.own.class,
                    Class::Integer(16..) | Class::Float(_) | Class::Decimal(..)
                ) =>
        {
            let number = first.clone().whole();
            let number = match first.own.data_type()? {
                DataType::Decimal(_) => number,
                width => number.cast(width),
            };
            call.typed(
                if name == "abs" { builtin(name, vec![number])? } else { -number },
                like_first,
            )
        }
        ("lower" | "upper", [_]) if is_text => call.typed(builtin(name, call.exprs())?, like_first),
        ("char_length" | "character_length", [_]) if is_text => {
            call.counted(builtin("length", call.exprs())?)
        }
        ("date_part", [unit, moment]) if call.function.library == Library::Undeclared => {
            let unit =
                UNITS.iter().find(|it| text(unit).is_some_and(|u| it.0.eq_ignore_ascii_case(u)))?;
            date_part(call, unit.0, moment)
        }
        ("date_trunc", [unit, moment]) if matches!(moment.own.class, Class::Timestamp(_)) => {
            let units = "second minute hour day week month quarter year";
            let unit = text(unit).map(str::to_lowercase).filter(|unit| is_listed(units, unit))?;
            (call.function.library == Library::Undeclared).then_some(())?;
            call.typed(
                builtin(name, vec![Expr::literal(unit), moment.expr.clone()])?,
                moment.own.clone(),
            )
        }
        _ => None,
    }
}

fn extract(call: &Call) -> Option<Typed> {
    let enums = call.shape.arguments.iter().filter_map(|argument| match &argument.arg_type {
        Some(ArgType::Enum(word)) => Some(word.to_uppercase()),
        _ => None,
    });
    let enums: Vec<_> = enums.collect();
    let (unit, _) = UNITS.iter().find(|(_, standard)| **standard == *enums)?;
    let [moment] = &call.operands[..] else { return None };
    date_part(call, unit, moment).filter(|_| call.asks_only(&[]))
}

fn date_part(call: &Call, unit: &str, moment: &Typed) -> Option<Typed> {
    let has_part = match moment.own.class {
        Class::Date => !matches!(unit, "hour" | "minute"),
        Class::Timestamp(_) => true,
        _ => false,
    };
    let arguments = vec![Expr::literal(unit), moment.expr.clone()];
    call.counted(builtin("date_part", arguments).filter(|_| has_part && moment.is_plain())?)
}
