//! Functions of text. Positions and lengths count characters, from 1.

use super::signature::Takes::{self, Anything, Integer, Printable, Text};
use super::signature::{BOOLEAN, Gives, INTEGER, define};
use super::{Evaluated, beyond, failed};
use crate::coerce::text_like;
use crate::{DataType, Expr, NullBehavior, ScalarFunction, Value, Volatility};

/// The longest text that is built while planning.
const LONGEST: usize = 1 << 16;

const ONE: &[&[Takes]] = &[&[Text]];
const TWO: &[&[Takes]] = &[&[Text, Text]];
const THREE: &[&[Takes]] = &[&[Text, Text, Text]];
const COUNTED: &[&[Takes]] = &[&[Text, Integer]];

/// Defines an infallible function by one pattern of arguments.
macro_rules! simple {
    ($name:literal, $forms:expr, $gives:expr, $pattern:pat $(if $guard:expr)? => $result:expr) => {
        define($name, $forms, $gives).infallible().with_evaluation(|values| match values {
            $pattern $(if $guard)? => Ok($result.into()),
            _ => Err(beyond(values)),
        })
    };
}

pub(super) fn functions() -> Vec<ScalarFunction> {
    use Value::{Integer as N, Text as T};
    const TEXT: Gives = Gives::Text;
    vec![
        concatenation(),
        joining("concat", 1).with_null_behavior(NullBehavior::NeverNull).with_evaluation(concat),
        joining("concat_ws", 2).with_evaluation(concat_ws),
        // The case of other letters depends on the engine's locale.
        simple!("lower", ONE, TEXT, [T(a)] if a.is_ascii() => a.to_ascii_lowercase()),
        simple!("upper", ONE, TEXT, [T(a)] if a.is_ascii() => a.to_ascii_uppercase()),
        simple!("length", ONE, INTEGER, [T(a)] => length(a)),
        simple!("octet_length", &[&[Anything]], INTEGER, [T(a)] => a.len() as i64),
        simple!("reverse", ONE, TEXT, [T(a)] => a.chars().rev().collect::<String>()),
        simple!("ascii", ONE, INTEGER, [T(a)] => a.chars().next().map_or(0, |c| c as i64)),
        simple!("starts_with", TWO, BOOLEAN, [T(a), T(b)] => a.starts_with(b.as_str())),
        simple!("strpos", TWO, INTEGER,
            [T(a), T(b)] => a.split_once(b.as_str()).map_or(0, |(before, _)| length(before) + 1)),
        simple!("left", COUNTED, TEXT,
            [T(a), N(n)] => slice(a, 0, if *n < 0 { length(a) + n } else { *n })),
        simple!("right", COUNTED, TEXT,
            [T(a), N(n)] => slice(a, if *n < 0 { n.saturating_neg() } else { length(a) - n }, i64::MAX)),
        simple!("replace", THREE, TEXT,
            [T(a), T(from), T(to)] if a.len().saturating_mul(to.len()) <= LONGEST =>
                if from.is_empty() { a.to_string() } else { a.replace(from.as_str(), to) }),
        simple!("repeat", COUNTED, TEXT,
            [T(a), N(n)] if a.len().saturating_mul(count(*n)) <= LONGEST => a.repeat(count(*n))),
        simple!("translate", THREE, TEXT, [T(a), T(from), T(to)] => translate(a, from, to)),
        define("substring", &[&[Text, Integer], &[Text, Integer, Integer]], TEXT)
            .failing_only_if(|arguments| {
                arguments.get(2).is_some_and(|n| !matches!(n.as_literal(), Some(N(0..))))
            })
            .with_evaluation(substring),
        trimming("btrim", true, true),
        trimming("ltrim", true, false),
        trimming("rtrim", false, true),
        padding("lpad", true),
        padding("rpad", false),
        define("split_part", &[&[Text, Text, Integer]], TEXT).with_evaluation(split_part),
        define("chr", &[&[Integer]], TEXT).with_evaluation(chr),
        define("initcap", ONE, TEXT).infallible(),
        define("md5", ONE, TEXT).infallible(),
        define("regexp_like", &[&[Text, Text], &[Text, Text, Text]], BOOLEAN),
        define("regexp_replace", &[&[Text, Text, Text], &[Text, Text, Text, Text]], TEXT),
    ]
}

fn concatenation() -> ScalarFunction {
    let result_type = |arguments: &[Expr]| {
        let [a, b] = arguments else { return None };
        Some(match (a.data_type(), b.data_type()) {
            (DataType::Bytes, DataType::Bytes) => DataType::Bytes,
            (a, b) if a.is_text() || b.is_text() => text_like(arguments),
            (own, _) | (_, own) if own.is_other() => own.clone(),
            _ => return None,
        })
    };
    ScalarFunction::generic("||", result_type)
        .with_coercion(|arguments| {
            if arguments.iter().any(|each| *each.data_type() == DataType::Bytes) {
                return Expr::unify(arguments).map(drop);
            }
            arguments.iter_mut().try_for_each(|argument| {
                Text.convert(argument)?;
                Printable.convert(argument)
            })
        })
        .with_volatility(Volatility::Immutable)
        .with_null_behavior(NullBehavior::Propagates)
        .infallible()
        .with_evaluation(concat)
}

/// A function of `least` or more arguments of any type, which skips NULLs.
fn joining(name: &str, least: usize) -> ScalarFunction {
    ScalarFunction::generic(name, move |all| (all.len() >= least).then(|| text_like(all)))
        .with_coercion(|arguments| {
            // A cast would spell a boolean `true`, where these functions give `t`.
            let mut cast = arguments.iter_mut().filter(|a| *a.data_type() != DataType::Boolean);
            cast.try_for_each(|argument| Printable.convert(argument))
        })
        .with_volatility(Volatility::Immutable)
        .infallible()
}

fn joined(values: &[Value], separator: &str) -> Evaluated {
    let parts = values.iter().filter(|value| !value.is_null()).map(|value| match value {
        Value::Text(text) => Ok(text.as_str()),
        Value::Boolean(holds) => Ok(if *holds { "t" } else { "f" }),
        _ => Err(beyond(values)),
    });
    let text = parts.collect::<Evaluated<Vec<_>>>()?.join(separator);
    if text.len() > LONGEST { Err(beyond(&[])) } else { Ok(text.into()) }
}

fn concat(values: &[Value]) -> Evaluated {
    joined(values, "")
}

fn concat_ws(values: &[Value]) -> Evaluated {
    match values {
        [Value::Null, ..] => Ok(Value::Null),
        [Value::Text(separator), rest @ ..] => joined(rest, separator),
        _ => Err(beyond(values)),
    }
}

fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

fn count(number: i64) -> usize {
    usize::try_from(number.max(0)).unwrap_or(usize::MAX)
}

/// The characters from `start` up to `end`, counted from 0.
fn slice(text: &str, start: i64, end: i64) -> String {
    text.chars().take(count(end)).skip(count(start)).collect()
}

fn substring(values: &[Value]) -> Evaluated {
    use Value::{Integer as N, Text as T};
    match values {
        [T(text), N(from)] => Ok(slice(text, from.saturating_sub(1), i64::MAX).into()),
        [T(_), N(_), N(..0)] => Err(failed("negative substring length not allowed")),
        [T(text), N(from), N(length)] => {
            let start = from.saturating_sub(1);
            Ok(slice(text, start, start.saturating_add(*length)).into())
        }
        _ => Err(beyond(values)),
    }
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let replacement = |letter| match from.chars().position(|each| each == letter) {
        Some(position) => to.chars().nth(position),
        None => Some(letter),
    };
    text.chars().filter_map(replacement).collect()
}

fn trimming(name: &str, start: bool, end: bool) -> ScalarFunction {
    define(name, &[&[Text], &[Text, Text]], Gives::Text).infallible().with_evaluation(
        move |values| {
            let (text, unwanted) = match values {
                [Value::Text(text)] => (text.as_str(), " "),
                [Value::Text(text), Value::Text(unwanted)] => (text.as_str(), unwanted.as_str()),
                _ => return Err(beyond(values)),
            };
            let text = text.trim_start_matches(|letter| start && unwanted.contains(letter));
            Ok(text.trim_end_matches(|letter| end && unwanted.contains(letter)).into())
        },
    )
}

fn padding(name: &str, before: bool) -> ScalarFunction {
    use Value::{Integer as N, Text as T};
    let forms: &[&[Takes]] = &[&[Text, Integer], &[Text, Integer, Text]];
    define(name, forms, Gives::Text).infallible().with_evaluation(move |values| {
        let (text, width, fill) = match values {
            [T(text), N(width)] if count(*width) <= LONGEST => (text, *width, " "),
            [T(text), N(width), T(fill)] if count(*width) <= LONGEST => (text, *width, &**fill),
            _ => return Err(beyond(values)),
        };
        let kept = slice(text, 0, width);
        let missing = count(width.saturating_sub(length(text)));
        let padding: String = fill.chars().cycle().take(missing).collect();
        Ok(if before { padding + &kept } else { kept + &padding }.into())
    })
}

fn split_part(values: &[Value]) -> Evaluated {
    let [Value::Text(text), Value::Text(separator), Value::Integer(n)] = values else {
        return Err(beyond(values));
    };
    let parts: Vec<&str> =
        if separator.is_empty() { vec![text] } else { text.split(separator.as_str()).collect() };
    let part = match *n {
        0 => return Err(failed("field position must not be zero")),
        1.. => parts.get(count(n - 1)),
        _ => parts.iter().nth_back(count(-(n + 1))),
    };
    Ok(part.copied().unwrap_or_default().into())
}

fn chr(values: &[Value]) -> Evaluated {
    let [Value::Integer(code)] = values else { return Err(beyond(values)) };
    let letter = u32::try_from(*code).ok().filter(|code| *code > 0).and_then(char::from_u32);
    letter.map(|letter| letter.to_string().into()).ok_or(failed("there is no such character"))
}
