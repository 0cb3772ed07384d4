//! What a column's declared type means to a query in PostgreSQL's SQL, where SQLite's rules for
//! affinity would miss that.

use eggplan::ir::{Column, DataType};

/// A column's type, with two tests on a value `$`.
pub(super) struct Meaning {
    pub(super) column: Column,
    /// That it can be read as the type.
    pub(super) is_valid: Option<&'static str>,
    /// That it needs no reading, since it is as PostgreSQL would have stored it.
    pub(super) is_canonical: Option<String>,
}

const IS_BOOLEAN: &str =
    "lower($) IN ('0', '1', 't', 'f', 'true', 'false', 'y', 'n', 'yes', 'no', 'on', 'off')";
const HAS_DATE: &str =
    "$ GLOB '????-??-??*' AND substr($, 1, 10) IS date(substr($, 1, 10), '+0 days')";
const HAS_TIME: &str = "$ GLOB '??:??*' AND time(substr($, 1, 8)) IS NOT NULL";

/// The meaning of `declared`, which is in upper case.
pub(super) fn meaning(name: &str, declared: &str) -> Option<Meaning> {
    let declared = declared.trim_end_matches(" WITHOUT TIME ZONE");
    let (word, size) = declared.split_once('(').unwrap_or((declared, ""));
    let size = size.trim_end_matches(')').split_terminator(',').map(|number| number.trim().parse());
    let size: Vec<u16> = size.collect::<Result<_, _>>().ok()?;
    let decimal = |precision: u16, scale: u16| {
        let whole = precision.checked_sub(scale)?;
        let is_valid = Some("typeof($) IN ('integer', 'real')");
        let fits = format!(
            "(typeof($) = 'integer' OR round($, {scale}) = $) AND abs($ * 1.0) < 1e{whole}"
        );
        Some((DataType::decimal(precision, scale), is_valid, Some(fits)))
    };
    let integer = |data_type, limit: i64| {
        (data_type, Some("typeof($) = 'integer'"), Some(format!("$ >= -{limit} AND $ < {limit}")))
    };
    let (data_type, is_valid, is_canonical) = match (word.trim_end(), &size[..]) {
        ("NUMERIC" | "DECIMAL", &[precision]) => decimal(precision, 0)?,
        ("NUMERIC" | "DECIMAL", &[precision, scale]) => decimal(precision, scale)?,
        ("BOOL" | "BOOLEAN", []) => {
            (DataType::Boolean, Some(IS_BOOLEAN), Some("$ IN (0, 1)".to_owned()))
        }
        ("TIMESTAMP" | "DATETIME", [] | [6]) => {
            (DataType::Timestamp, Some(HAS_DATE), Some(is_clock("datetime", 19)))
        }
        ("TIME", [] | [6]) => (DataType::Time, Some(HAS_TIME), Some(is_clock("time", 8))),
        // `INTEGER` is SQLite's own name for 64 bits.
        ("INT" | "INT4", []) => integer(DataType::Int32, 1 << 31),
        ("SMALLINT" | "INT2", []) => integer(DataType::Int16, 1 << 15),
        ("INTERVAL", []) => (DataType::Interval, Some("typeof($) = 'text'"), None),
        ("CHAR" | "CHARACTER", [_]) => (DataType::Text, None, None),
        _ => return None,
    };
    let mut column = Column::new(name, data_type);
    column.verbatim = column.data_type == DataType::Interval;
    column.padding =
        size.first().filter(|_| column.data_type.is_text()).map(|length| (*length).into());
    Some(Meaning { column, is_valid, is_canonical })
}

/// Whole seconds in `length` characters, and then at most six digits that do not end in a zero.
fn is_clock(function: &str, length: usize) -> String {
    let (whole, rest) = (format!("substr($, 1, {length})"), format!("substr($, {})", length + 1));
    format!(
        "{whole} IS {function}({whole}, '+0 days') AND ({rest} = '' \
         OR ({rest} GLOB '.*[1-9]' AND {rest} NOT GLOB '.*[^0-9]*' AND length({rest}) <= 7))"
    )
}
