//! Casts on a stock SQLite.

use eggplan_ir::{DataType, Expr, ExprKind};

use super::Sqlite;
use crate::dialect::floats::{self, ROUND_TO_EVEN};
use crate::dialect::{Writer, text};
use crate::print::sql::{Sql, VOLATILE};
use crate::print::{Printer, Result};

/// Whether the cast raises an error for a value that the target cannot take.
pub(super) fn is_checked(source: &DataType, target: &DataType) -> bool {
    use DataType::*;
    match source.is_text() {
        true => target.is_number() || matches!(target, Boolean | Bytes | Date | Time | Timestamp),
        false => source.is_number() && !source.widens_to(target) && bound(target).is_some(),
    }
}

/// The least size of a number that, once rounded, is too large for the type.
fn bound(target: &DataType) -> Option<String> {
    Some(match *target {
        DataType::Int16 => "32767.5".to_owned(),
        DataType::Int32 => "2147483647.5".to_owned(),
        DataType::Int64 => "9223372036854775808.0".to_owned(),
        DataType::Decimal(Some((digits, places))) => {
            format!(
                "{}.{}5",
                "9".repeat(digits.saturating_sub(places).into()),
                "9".repeat(places.into())
            )
        }
        _ => return None,
    })
}

/// The cast, with PostgreSQL's errors for a number that is malformed or out of range.
pub(super) fn checked_cast(p: &mut Printer, operand: &Expr, target: &DataType) -> Result<Sql> {
    let source = operand.data_type();
    // A sum of integers has raised its own error.
    let is_sum = *target == DataType::Int64
        && !matches!(source, DataType::Decimal(Some(_)))
        && p.places.of(operand).is_some_and(|places| places.most == 0);
    let whole = Expr::new(ExprKind::Cast(operand.clone()), target.clone());
    if !target.is_number()
        || !is_checked(source, target)
        || is_sum
        || operand.is_volatile()
        || p.indexed.contains(&whole)
    {
        return cast(p, operand, target, None);
    }
    let (number, mut faults) =
        (if source.is_text() { "CAST({0} AS NUMERIC)" } else { "{0}" }, Vec::new());
    if source.is_text() {
        // To compare, SQLite reads the text as a number only if all of it is one.
        faults.push(format!("{number} <> {{0}}"));
        faults.extend(target.is_integer().then(|| "{0} GLOB '*[.eE]*'".to_owned()));
    }
    faults.extend(bound(target).map(|bound| {
        let further =
            if target.is_integer() { format!("< -{bound} - 1") } else { format!("<= -{bound}") };
        format!("{number} >= {bound} OR {number} {further}")
    }));
    let error = Sqlite::Stock.error(&format!("'invalid input for type {target}'"));
    let value = cast(p, operand, target, Some(Sql::atom("{0}")))?;
    let operand = p.expr(operand)?;
    p.template(
        &format!("CASE WHEN {} THEN {error} ELSE {value} END", faults.join(" OR ")),
        &[operand],
    )
}

/// The cast of `operand`, or of what `stands_in` for it.
fn cast(p: &mut Printer, operand: &Expr, target: &DataType, stands_in: Option<Sql>) -> Result<Sql> {
    use DataType::*;
    let source = operand.data_type();
    let is_stored = operand.as_column().is_some_and(|id| p.columns.get(id).origin.is_some());
    if target.is_text()
        && matches!(source, Decimal(_))
        && !(is_stored && *source == DataType::NUMERIC)
    {
        let spelling = |places| {
            let fits = format!("abs({{0}} * 1e{places}) < 1e15");
            checked(
                &fits,
                &format!("printf('%.{places}f', {{0}})"),
                "a decimal of more than 15 digits",
            )
        };
        return text::of_decimal(p, operand, spelling);
    }
    let (sql, places) = (stands_in.map_or_else(|| p.expr(operand), Ok)?, p.places.of(operand));
    let template = match (source, target) {
        _ if *target == crate::types::dynamic() => return Ok(sql),
        _ if let Some(name) = crate::types::loose_collation(target) => {
            return p.state_collation(sql, &DataType::collated(name, false));
        }
        (_, Other(_)) => return p.plain_cast(&sql, target),
        (_, Unknown) | (Unknown, Boolean | Date | Time | Timestamp) => return Ok(sql),
        (Float64, Float32) => return p.refuse("a cast from double precision to real"),
        (Int16 | Int32 | Int64 | Boolean, Int16 | Int32 | Int64)
        | (Int16 | Int32 | Int64 | Decimal(_) | Float32 | Float64 | Other(_), Decimal(None))
        | (Float32 | Float64, Float32 | Float64) => return Ok(sql),
        (_, Decimal(Some((_, to)))) if places.is_some_and(|from| from.most <= (*to).into()) => {
            return Ok(sql);
        }
        (Text | Collated(_), Decimal(None)) => "CAST({0} AS NUMERIC)",
        (_, Decimal(Some((_, scale)))) => &floats::rounding((*scale).into()),
        (Float32 | Float64, Int16 | Int32 | Int64) if !sql.has(VOLATILE) => {
            &format!("CAST({ROUND_TO_EVEN} AS INTEGER)")
        }
        // `round` gives a float, which cannot hold each whole number beyond 2^53.
        (Decimal(_), Int16 | Int32 | Int64) if places.is_some_and(|from| from.most == 0) => {
            "CAST({0} AS INTEGER)"
        }
        (Decimal(_) | Float32 | Float64, Int16 | Int32 | Int64) => "CAST(round({0}) AS INTEGER)",
        (Text | Collated(_), Boolean) => &text::to_boolean(&Sqlite::Stock),
        (_, Boolean) => "({0} <> 0)",
        (Boolean, Text | Collated(_)) => {
            "CASE {0} WHEN TRUE THEN 'true' WHEN FALSE THEN 'false' END"
        }
        (Text | Collated(_), Bytes) => {
            &checked("instr({0}, '\\') = 0", "CAST({0} AS BLOB)", "bytes written with escapes")
        }
        (Bytes, Text | Collated(_)) => text::OF_BYTES,
        (Decimal(_) | Float32 | Float64, Text | Collated(_)) => {
            // Its `printf` is not to be trusted with more digits.
            let digits = "printf('%.15g', {0})";
            &checked(
                &format!("CAST({digits} AS REAL) = {{0}}"),
                digits,
                "a float of more than 15 digits",
            )
        }
        (Timestamp, Date) => "substr({0}, 1, 10)",
        (Timestamp, Time) => "substr({0}, 12)",
        (Date, Timestamp) => "datetime({0})",
        (Text | Collated(_) | Other(_), Date) => &moment("date", "????-??-??*", 10),
        (Text | Collated(_) | Other(_), Time) => &moment("time", "??:??*", 8),
        (Text | Collated(_) | Other(_), Timestamp) => &moment("datetime", "????-??-??*", 19),
        (Interval, _) | (_, Date | Time | Timestamp | Interval) => {
            return p.refuse(format!("a cast from {source} to {target}"));
        }
        _ => return p.plain_cast(&sql, target),
    };
    p.template(template, &[sql])
}

/// A template that gives `value` if the condition holds, and otherwise names what it cannot do.
fn checked(condition: &str, value: &str, what: &str) -> String {
    let error = Sqlite::Stock.error(&format!("'SQLite cannot convert {what}'"));
    format!("CASE WHEN {condition} THEN {value} WHEN {{0}} IS NOT NULL THEN {error} END")
}

/// Reads ISO text of which the first `length` characters reach to the whole seconds. The functions
/// would round a fraction to milliseconds and apply a zone, so they do not see the rest.
fn moment(function: &str, shape: &str, length: usize) -> String {
    let (text, what) = ("trim({0})", "a date or time that is not in ISO form");
    let whole = format!("substr({text}, 1, {length})");
    let is_iso = format!(
        "{text} GLOB '{shape}' AND {function}({whole}) IS NOT NULL \
         AND {text} NOT GLOB '*[Bb][Cc]*' AND {text} NOT GLOB '*[AaPp][Mm]*'"
    );
    if function == "date" {
        return checked(&is_iso, &whole, what);
    }
    let fraction = format!("round(CAST('0' || substr({text}, {}) AS REAL), 6)", length + 1);
    let digits = format!("rtrim(substr(printf('%.6f', {fraction}), 2), '.0')");
    checked(
        &is_iso,
        &format!("{function}({whole}, CAST({fraction} AS INTEGER) || ' seconds') || {digits}"),
        what,
    )
}
