//! SQLite's functions.

use eggplan_ir::{
    AggregateCall, AggregateFunction, BuiltinAggregate, DataType, Expr, ExprKind, NullBehavior, Op,
    ScalarFunction, Value, Volatility,
};

use super::collation::{self, without_collation};
use super::values::{
    concatenate, hidden, is_native, native, numeric, own_function, plus, textual, truth, unify,
};
use crate::binder::Context;
use crate::error::Result;
use crate::types::dynamic;

/// The functions that give text, an integer, a real, or any of these.
const TEXT: &str = "-> char concat concat_ws date datetime format hex json json_array json_insert \
    json_object json_patch json_pretty json_quote json_remove json_replace json_set json_type lower \
    ltrim printf quote rtrim soundex sqlite_version strftime time timediff trim typeof \
    unistr unistr_quote upper";
const INTEGER: &str = "changes glob instr json_array_length json_error_position json_valid length like \
    last_insert_rowid octet_length random sign total_changes unicode";
const REAL: &str = "acos acosh asin asinh atan atan2 cos degrees julianday ln log log10 log2 mod pi \
    radians round sin sqrt tan tanh";
/// With those that give a real, but perhaps an infinite one.
const ANY: &str = "->> abs atanh ceil ceiling cosh exp floor json_extract max min nullif pow power \
    randomblob regexp replace sinh substr trunc unhex unixepoch zeroblob jsonb jsonb_array \
    jsonb_extract jsonb_insert jsonb_object jsonb_patch jsonb_remove jsonb_replace jsonb_set";
/// Those whose text is marked as JSON.
const JSON: &str =
    "-> json json_array json_insert json_object json_patch json_remove json_replace json_set";

impl Context<'_> {
    pub(super) fn sqlite_function(&mut self, name: &str, mut values: Vec<Expr>) -> Result<Expr> {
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
            ("iif" | "if", [_, _]) => {
                values.push(Expr::null(DataType::Unknown));
                self.sqlite_function(name, values)
            }
            ("nullif", [a, b]) if a.data_type().is_integer() && b.data_type().is_integer() => {
                self.builtin(name, values)
            }
            ("nullif", [_, _]) if all_text => self.builtin(name, values),
            ("min" | "max" | "nullif", _) => {
                collation::settle_arguments(&mut values);
                self.carried(name, values)
            }
            // The value, but no longer a column.
            ("likely" | "unlikely", [value]) | ("likelihood", [value, _]) => {
                Ok(plus(without_collation(value.clone())))
            }
            ("abs", [value]) if value.data_type().is_number() => self.builtin(name, values),
            ("length", [_]) if all_text => Ok(self.builtin(name, values)?.cast(DataType::Int64)),
            ("substr" | "substring", [text, places @ ..])
                if *text.data_type() == DataType::Text && places.iter().all(positive) =>
            {
                // It is NULL for an empty blob, which a `TEXT` column can hold.
                let substr = own_function("substr", DataType::Text, NullBehavior::Strict);
                Ok(substr.coerced_call(values)?)
            }
            ("current_date" | "current_time" | "current_timestamp", []) => self.carried(
                name.trim_start_matches("current_").replace("timestamp", "datetime").as_str(),
                values,
            ),
            ("substring", _) => self.carried("substr", values),
            ("btrim", _) => self.carried("trim", values),
            _ => self.carried(name, values),
        }
    }

    /// JSON that comes out of a subquery is plain text, which `json_array(doc)` puts in quotes. It
    /// must stay so when the subquery is merged into the query. That of a scalar subquery is still
    /// JSON, unless it was sorted, and must stay so when the subquery becomes a join.
    pub(super) fn as_json_arguments(&self, name: &str, values: Vec<Expr>) -> Result<Vec<Expr>> {
        const EMBEDDING: &str = "json_array json_group_array json_group_object json_insert \
            json_object json_quote json_replace json_set jsonb_array jsonb_insert jsonb_object \
            jsonb_replace jsonb_set";
        if !EMBEDDING.split(' ').any(|each| each == name) {
            return Ok(values);
        }
        let plain = |value: Expr| {
            let value = self.with_json_subqueries(&value);
            let is_derived = value.as_column().is_some_and(|id| self.computed.contains(id));
            if !is_derived || !(value.data_type().is_text() || is_native(&value)) {
                return Ok(value);
            }
            let kind = self.carried("typeof", vec![value.clone()])?;
            let text = native(concatenate(value.clone(), Expr::literal(""))?);
            Ok(Expr::case(vec![(kind.equals(Expr::literal("text")), text)], hidden(value)))
        };
        values.into_iter().map(plain).collect()
    }

    fn with_json_subqueries(&self, value: &Expr) -> Expr {
        let gives_json = |column| {
            let rel = self.subquery_with(column)?;
            let is_sorted = matches!(rel.op(), Op::Limit(limit) if !limit.order.is_empty());
            let ExprKind::Call(function, _) = collation::selected(column, rel)?.kind() else {
                return None;
            };
            Some(!is_sorted && JSON.split(' ').any(|each| each == function.name()))
        };
        value.replace(&mut |part| {
            // An object from `json_each` is JSON too.
            if let Some((_, kind)) =
                self.json_values.iter().find(|it| part.as_column() == Some(it.0))
            {
                let kinds = ["object", "array"].map(|kind| native(Expr::literal(kind)));
                let is_json = self.columns.expr(*kind).in_list(kinds.into());
                return Some(Expr::case(
                    vec![(is_json, native(as_json(part.clone()).ok()?))],
                    part.clone(),
                ));
            }
            gives_json(part.as_column()?)?.then(|| as_json(part.clone()).ok())?
        })
    }

    /// A call for SQLite to evaluate.
    fn carried(&self, name: &str, values: Vec<Expr>) -> Result<Expr> {
        let values = self.as_json_arguments(name, values)?;
        let lists = [
            (TEXT, DataType::Text),
            (INTEGER, DataType::Int64),
            (REAL, DataType::Float64),
            (ANY, dynamic()),
        ];
        let Some((_, result)) =
            lists.into_iter().find(|(names, _)| names.split(' ').any(|each| each == name))
        else {
            let help = "if the application registers it, declare it in a schema \
                with CREATE FUNCTION or CREATE AGGREGATE";
            return Err(self.unknown_function(name, "function of SQLite's named").or_help(help));
        };
        let may_be_infinite = result.is_float()
            && name != "julianday"
            && values.iter().any(|value| !value.data_type().is_number());
        let result = if may_be_infinite { dynamic() } else { result };
        let function = match can_fail(name, &values) {
            true => ScalarFunction::new(name, result),
            false => own_function(name, result, NullBehavior::Unknown),
        };
        let volatility = match name {
            "random" | "randomblob" | "changes" | "last_insert_rowid" | "total_changes" => {
                Volatility::Volatile
            }
            "strftime" if reads_clock(values.get(1..).unwrap_or_default()) => Volatility::Stable,
            "date" | "time" | "datetime" | "julianday" | "unixepoch" | "timediff"
                if reads_clock(&values) =>
            {
                Volatility::Stable
            }
            _ => Volatility::Immutable,
        };
        let collation = collation::passed_on(&values);
        let call = function.with_volatility(volatility).coerced_call(values)?;
        Ok(collation::inheriting(call, collation))
    }
}

/// Well-formed JSON, marked as such again. It loses the mark if the plan puts it in a derived table.
pub(super) fn as_json(text: Expr) -> Result<Expr> {
    Ok(own_function("json", DataType::Text, NullBehavior::Propagates).coerced_call(vec![text])?)
}

/// Whether some values make it raise an error, other than for a result that is too large.
fn can_fail(name: &str, values: &[Expr]) -> bool {
    match name {
        "json_valid" | "json_error_position" => values.len() > 1,
        "like" => values.len() > 2,
        "regexp" | "unistr" => true,
        // Malformed text, a bad path or a blob.
        _ => name.starts_with("json") || name.starts_with("->"),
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

pub(super) fn own_aggregate(name: &str) -> AggregateFunction {
    AggregateFunction::new(name, if name == "total" { DataType::Float64 } else { DataType::Text })
}

pub(super) fn aggregate_arguments(
    builtin: BuiltinAggregate,
    values: Vec<Expr>,
) -> Result<Vec<Expr>> {
    let term = |value| {
        Ok(match numeric(value)? {
            whole if whole.data_type().is_integer() => whole.cast(DataType::Int64),
            // As far as eggplan knows it may be NULL, as the sum of opposite infinities is.
            loose if is_native(&loose) && loose.is_never_null(loose.columns()) => hidden(loose),
            other => other,
        })
    };
    match builtin {
        BuiltinAggregate::Sum | BuiltinAggregate::Avg => values.into_iter().map(term).collect(),
        BuiltinAggregate::StringAgg => values.into_iter().map(textual).collect(),
        _ => Ok(values),
    }
}

/// A sum of integers is an integer, and an average is a real.
pub(super) fn aggregate_type(call: &AggregateCall) -> DataType {
    use BuiltinAggregate::*;
    let Some(argument) = call.arguments.first() else { return call.data_type.clone() };
    match call.builtin() {
        Some(Sum) if argument.data_type().is_integer() => DataType::Int64,
        Some(Sum | Avg) if is_native(argument) => dynamic(),
        Some(Avg) => DataType::Float64,
        Some(Min | Max) if is_native(argument) && collation::is_collated(argument) => dynamic(),
        None if call.data_type.is_float() && !argument.data_type().is_number() => dynamic(),
        _ => call.data_type.clone(),
    }
}
