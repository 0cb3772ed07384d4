//! Casts on DuckDB.

use eggplan_ir::{DataType, Expr};

use super::{DuckDb, MAX_DIGITS};
use crate::dialect::{Writer, text};
use crate::print::sql::Sql;
use crate::print::{Printer, Result};

/// PostgreSQL says `mons`, makes a plural of -1, and signs what follows a negative part.
const INTERVAL_TO_TEXT: &str = "regexp_replace(regexp_replace(replace(CAST({0} AS TEXT), 'month', 'mon'), \
    '(-1 (year|mon|day))\\b', '\\1s', 'g'), '(-[0-9]+ [a-z]+ )([0-9])', '\\1+\\2', 'g')";

pub(super) fn cast(p: &mut Printer, operand: &Expr, target: &DataType) -> Result<Sql> {
    use DataType::*;
    let (source, type_name) = (operand.data_type(), DuckDb.type_name(target));
    let template = match (source, target) {
        (Decimal(_), Decimal(None)) => return p.expr(operand),
        // With all 38 digits before the point, it would round any decimal that it is mixed with.
        (Int16 | Int32 | Int64, Decimal(None)) => "CAST({0} AS NUMERIC(19, 0))",
        // Some decimals are floats here, whose ties would be cast to even.
        (Decimal(None), Int16 | Int32 | Int64) => &format!("CAST(round({{0}}) AS {type_name})"),
        // Only the digits that a float always gets right count, so that 1.005 is a tie.
        (Float32, Decimal(_)) => &format!("CAST(printf('%.6g', {{0}}) AS {type_name})"),
        (Float64, Decimal(_)) => &format!("CAST(printf('%.15g', {{0}}) AS {type_name})"),
        (Decimal(None), Decimal(Some(_))) if is_float(p, operand) => {
            &format!("CAST(printf('%.15g', CAST({{0}} AS DOUBLE)) AS {type_name})")
        }
        (Decimal(_), Text | Collated(_)) => {
            let spelling =
                |places| format!("CAST(CAST({{0}} AS NUMERIC({MAX_DIGITS}, {places})) AS TEXT)");
            return text::of_decimal(p, operand, spelling);
        }
        (Float32, Text | Collated(_)) => &float_to_text(f32::DIGITS),
        (Float64, Text | Collated(_)) => &float_to_text(f64::DIGITS),
        (Interval, Text | Collated(_)) => INTERVAL_TO_TEXT,
        (Bytes, Text | Collated(_)) => text::OF_BYTES,
        // It would round `1.5`, and take `0x1f` and `1_000`.
        (Text | Collated(_), Int16 | Int32 | Int64) => &format!(
            "CASE WHEN regexp_matches({{0}}, '(?i)[._bex]') THEN {} ELSE CAST({{0}} AS {type_name}) END",
            DuckDb.error(&format!("'invalid input syntax for type {target}'"))
        ),
        (Text | Collated(_), Boolean) => &text::to_boolean(&DuckDb),
        (Text | Collated(_), Bytes) => &format!(
            "CASE WHEN starts_with({{0}}, '\\x') THEN unhex(substr({{0}}, 3)) \
             WHEN contains({{0}}, '\\') THEN {} ELSE encode({{0}}) END",
            DuckDb.error("'bytes written with escapes cannot be read'")
        ),
        // It would drop a seventh digit of the seconds, and not round.
        (Text | Collated(_), Time | Timestamp) => &if_iso(&format!(
            "(CAST({{0}} AS {type_name}) \
             + to_microseconds(CAST(regexp_matches({{0}}, '[.][0-9][0-9][0-9][0-9][0-9][0-9][5-9]') AS BIGINT)))"
        )),
        (Text | Collated(_), Date) => &if_iso("CAST({0} AS DATE)"),
        (Time, Interval) => "(DATE '2000-01-01' + {0} - TIMESTAMP '2000-01-01')",
        (Interval, Time) => "(TIME '00:00:00' + {0})",
        _ => {
            let sql = p.expr(operand)?;
            return p.plain_cast(&sql, target);
        }
    };
    let sql = p.typed_expr(operand)?;
    p.template(template, &[sql])
}

/// It would ignore `BC` and `PM`, and take the first number of `01-02-03` for the year.
fn if_iso(value: &str) -> String {
    let error = DuckDb.error("'DuckDB cannot convert a date or time that is not in ISO form'");
    let is_other = r"regexp_matches({0}, '(?i)bc|[ap]m|^\s*[0-9][0-9]?[-/ \\]')";
    format!("CASE WHEN {is_other} THEN {error} ELSE {value} END")
}

/// Whether DuckDB may compute this decimal as a float, as it does a quotient or an average.
pub(super) fn is_float(p: &Printer, number: &Expr) -> bool {
    let is_stored = number.as_column().is_some_and(|id| p.columns.get(id).origin.is_some());
    !is_stored && p.places.of(number).is_none()
}

/// PostgreSQL writes an exponent from `digits` digits on, and DuckDB from 16.
fn float_to_text(digits: u32) -> String {
    let significant = "rtrim(replace(CAST({0} AS TEXT), '.', ''), '0')";
    let exponent = "printf('e+%02d', strpos(CAST(abs({0}) AS TEXT), '.') - 2)";
    format!(
        "CASE WHEN isnan({{0}}) THEN 'NaN' WHEN abs({{0}}) >= 1e{digits} AND abs({{0}}) < 1e16 \
         THEN regexp_replace({significant}, '([0-9])([0-9])', '\\1.\\2') || {exponent} \
         ELSE replace(regexp_replace(CAST({{0}} AS TEXT), '[.]0$', ''), 'inf', 'Infinity') END"
    )
}
