//! SQLite's functions.

use eggplan_ir::{
    AggregateCall, AggregateFunction, BuiltinAggregate, DataType, Expr, NullBehavior, Value,
    Volatility,
};

use super::make_comparable;
use super::values::{numeric, own_function, textual, truth, unify, without_collation};
use crate::SqlError;
use crate::binder::context::Context;
use crate::error::Result;
use crate::types::dynamic;

/// The functions that give text, an integer, a real, or any of these.
const TEXT: &str = "char concat concat_ws date datetime format hex json json_array json_object \
    json_quote json_type lower ltrim printf quote rtrim sqlite_version strftime time timediff trim \
    typeof upper";
const INTEGER: &str =
    "glob instr json_array_length json_valid length like octet_length random sign unicode";
const REAL: &str = "acos acosh asin asinh atan atan2 atanh cos cosh degrees exp julianday ln log \
    log10 log2 mod pi pow power radians round sin sinh sqrt tan tanh";
const ANY: &str = "abs ceil ceiling floor json_extract max min nullif randomblob replace substr \
    trunc unhex unixepoch zeroblob";

impl Context<'_> {
    pub(in crate::binder) fn sqlite_function(
        &mut self,
        name: &str,
        mut values: Vec<Expr>,
    ) -> Result<Expr> {
        let all_text = values.iter().all(|value| *value.data_type() == DataType::Text);
        let positive =
            |value: &Expr| matches!(value.as_literal(), Some(Value::Integer(1..=1_000_000)));
        match (name, &mut values[..]) {
            ("coalesce" | "ifnull", [_, _, ..]) => {
                values = values.into_iter().map(without_collation).collect();
                unify(&mut values)?;
                self.builtin("coalesce", values)
            }
            ("iif" | "if", [condition, then, otherwise]) => {
                let mut results = [then, otherwise].map(|result| without_collation(result.clone()));
                unify(&mut results)?;
                let [then, otherwise] = results;
                Ok(Expr::case(vec![(truth(condition.clone())?, then)], otherwise))
            }
            ("nullif", [a, b])
                if a.data_type().is_integer() && b.data_type().is_integer() || all_text =>
            {
                make_comparable(&mut values, &self.computed)?;
                self.builtin(name, values)
            }
            ("likely" | "unlikely", [value]) | ("likelihood", [value, _]) => Ok(value.clone()),
            ("abs", [value]) if value.data_type().is_number() => self.builtin(name, values),
            ("length", [_]) if all_text => Ok(self.builtin(name, values)?.cast(DataType::Int64)),
            ("substr" | "substring", [text, places @ ..])
                if *text.data_type() == DataType::Text && places.iter().all(positive) =>
            {
                self.builtin("substring", values)
            }
            ("current_date" | "current_time" | "current_timestamp", []) => self.carried(
                name.trim_start_matches("current_").replace("timestamp", "datetime").as_str(),
                values,
            ),
            ("->>", [_, path])
                if path
                    .as_literal()
                    .and_then(Value::as_str)
                    .is_some_and(|p| p.starts_with('$')) =>
            {
                self.carried("json_extract", values)
            }
            ("->" | "->>", _) => Err(SqlError::unsupported(format_args!("this use of {name}"))),
            ("substring", _) => self.carried("substr", values),
            ("btrim", _) => self.carried("trim", values),
            _ => self.carried(name, values),
        }
    }

    /// A call for SQLite to evaluate.
    fn carried(&self, name: &str, values: Vec<Expr>) -> Result<Expr> {
        let lists = [
            (TEXT, DataType::Text),
            (INTEGER, DataType::Int64),
            (REAL, DataType::Float64),
            (ANY, dynamic()),
        ];
        let Some((_, result)) =
            lists.into_iter().find(|(names, _)| names.split(' ').any(|each| each == name))
        else {
            return Err(self.unknown_function(name, "function of SQLite's named"));
        };
        let function = own_function(name, result, NullBehavior::Unknown);
        let volatility = match name {
            "random" | "randomblob" => Volatility::Volatile,
            "strftime" if reads_clock(values.get(1..).unwrap_or_default()) => Volatility::Stable,
            "date" | "time" | "datetime" | "julianday" | "unixepoch" | "timediff"
                if reads_clock(&values) =>
            {
                Volatility::Stable
            }
            _ => Volatility::Immutable,
        };
        Ok(function.with_volatility(volatility).coerced_call(values)?)
    }
}

fn reads_clock(values: &[Expr]) -> bool {
    let is_clock = |text: &str| {
        ["now", "localtime", "utc", "subsec", "subsecond"]
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word))
    };
    let mut names_clock =
        |part: &Expr| part.as_literal().and_then(Value::as_str).is_some_and(is_clock);
    values.is_empty() || values.iter().any(|value| value.contains(&mut names_clock))
}

pub(in crate::binder) fn own_aggregate(name: &str) -> AggregateFunction {
    AggregateFunction::new(name, if name == "total" { DataType::Float64 } else { DataType::Text })
}

pub(in crate::binder) fn aggregate_arguments(
    builtin: BuiltinAggregate,
    values: Vec<Expr>,
) -> Result<Vec<Expr>> {
    let convert = match builtin {
        BuiltinAggregate::Sum | BuiltinAggregate::Avg => numeric,
        BuiltinAggregate::StringAgg => textual,
        _ => Ok,
    };
    values.into_iter().map(convert).collect()
}

/// A sum of integers is an integer, and an average is a real.
pub(in crate::binder) fn aggregate_type(call: &AggregateCall) -> DataType {
    match (call.builtin(), call.arguments.first().map(Expr::data_type)) {
        (Some(BuiltinAggregate::Sum), Some(whole)) if whole.is_integer() => DataType::Int64,
        (Some(BuiltinAggregate::Avg), _) => DataType::Float64,
        _ => call.data_type.clone(),
    }
}
