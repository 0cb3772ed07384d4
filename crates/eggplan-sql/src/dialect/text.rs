//! PostgreSQL's text, as both SQLite and DuckDB must be told it.

use eggplan_ir::{
    Aggregate, BuiltinAggregate, ColumnId, DataType, Direction, Expr, ExprKind, Functions, Scan,
};
use itertools::Itertools;

use super::Writer;
use crate::print::sql::Sql;
use crate::print::{Printer, Result};

/// Whether a collation of this name orders text byte by byte, as both engines do by default.
pub(super) fn is_bytewise(name: &str) -> bool {
    ["C", "POSIX", "binary", "ucs_basic", "default"]
        .iter()
        .any(|each| each.eq_ignore_ascii_case(name))
}

/// A call of a built-in function.
pub(super) fn call(name: &str, arguments: Vec<Expr>) -> Option<Expr> {
    Functions::builtin().scalar(name)?.call(arguments)
}

/// The text and the pattern of `substring(text FROM pattern)`, which is not built in. Both engines
/// have a function of that name that would take the pattern for a position.
pub(super) fn as_search<'a>(p: &Printer, expr: &'a Expr) -> Result<Option<[&'a Expr; 2]>> {
    let ExprKind::Call(function, arguments) = expr.kind() else { return Ok(None) };
    let is_pattern = |it: &Expr| it.data_type().is_text() || *it.data_type() == DataType::Unknown;
    match &arguments[..] {
        _ if function.name() != "substring" || function.builtin_name().is_some() => Ok(None),
        [value, pattern] if is_pattern(pattern) => Ok(Some([value, pattern])),
        [_, pattern, _] if is_pattern(pattern) => {
            p.refuse("substring with a pattern of SIMILAR TO")
        }
        _ => Ok(None),
    }
}

/// A `char(n)` column without the blanks that may have been stored with it.
pub(super) fn unpadded(scan: &Scan, column: ColumnId) -> Option<Expr> {
    let position = scan.position(column)?;
    scan.table.columns.get(position)?.padding?;
    call("rtrim", vec![scan.expr(position)?])
}

pub(super) fn padded(value: Expr, length: u32) -> Option<Expr> {
    call("rpad", vec![value, Expr::literal(i64::from(length))]).filter(|_| length > 0)
}

/// A template that reads the text `{0}` as a boolean.
pub(super) fn to_boolean(writer: &dyn Writer) -> String {
    let word = "lower(trim({0}))";
    format!(
        "CASE WHEN {word} IN ('t', 'tr', 'tru', 'true', 'y', 'ye', 'yes', 'on', '1') THEN TRUE \
         WHEN {word} IN ('f', 'fa', 'fal', 'fals', 'false', 'n', 'no', 'of', 'off', '0') THEN FALSE \
         WHEN {{0}} IS NOT NULL THEN {} END",
        writer.error("'invalid input syntax for type boolean'")
    )
}

/// A template that writes the bytes `{0}` as text.
pub(super) const OF_BYTES: &str = "CASE WHEN {0} IS NOT NULL THEN '\\x' || lower(hex({0})) END";

/// The text of a choice among decimals as a choice among their texts, since each keeps its own
/// places: `coalesce(price, 0)` is `2.50` or `0`.
pub(super) fn of_each_choice(number: &Expr) -> Option<Expr> {
    let text = |part: &Expr| part.clone().cast(DataType::Text);
    let kind = match number.kind() {
        ExprKind::Cast(exact)
            if *number.data_type() == DataType::NUMERIC && exact.data_type().is_exact_number() =>
        {
            return Some(text(exact));
        }
        ExprKind::Case(branches, otherwise) => {
            let branches = branches.iter().map(|(when, then)| (when.clone(), text(then)));
            ExprKind::Case(branches.collect(), text(otherwise))
        }
        ExprKind::Call(function, _) if function.builtin_name() == Some("coalesce") => {
            number.kind().map(text)
        }
        _ => return None,
    };
    Some(Expr::new(kind, DataType::Text))
}

/// The text of a decimal, by the template that `spelling` gives for its number of places.
pub(super) fn of_decimal(
    p: &mut Printer,
    number: &Expr,
    spelling: fn(u32) -> String,
) -> Result<Sql> {
    if let Some(choice) = of_each_choice(number) {
        return p.expr(&choice);
    }
    let Some(places) = p.places.of(number).filter(|places| places.least == places.most) else {
        return p.refuse("the text of a decimal whose number of places is not fixed");
    };
    let sql = p.expr(number)?;
    p.template(&spelling(places.most), &[sql])
}

/// Orders each `string_agg(DISTINCT …)` by its values, as PostgreSQL does in finding them.
pub(super) fn sort_distinct_lists(aggregate: &mut Aggregate) {
    for (_, call) in &mut aggregate.calls {
        if call.builtin() == Some(BuiltinAggregate::StringAgg)
            && call.distinct
            && call.order.is_empty()
        {
            let ascending = Direction { descending: false, nulls_first: false };
            call.order.extend(call.arguments.first().map(|value| (value.clone(), ascending)));
        }
    }
}

/// The patterns of `to_char` that `strftime` has too. A pattern comes before its own prefixes.
const FIELDS: &[(&str, &str)] = &[
    ("YYYY", "%Y"),
    ("YY", "%y"),
    ("MM", "%m"),
    ("DDD", "%j"),
    ("DD", "%d"),
    ("HH24", "%H"),
    ("HH12", "%I"),
    ("HH", "%I"),
    ("MI", "%M"),
    ("SS", "%S"),
    ("MS", "%g"),
    ("US", "%f"),
    ("IYYY", "%G"),
    ("IW", "%V"),
    ("AM", "%p"),
    ("PM", "%p"),
    ("Mon", "%b"),
    ("Dy", "%a"),
    ("FMMonth", "%B"),
    ("FMDay", "%A"),
    ("FMDD", "%-d"),
    ("FMMM", "%-m"),
];

/// The `strftime` format that does what `to_char(moment, format)` does, if there is one.
pub(super) fn strftime_format(arguments: &[Expr]) -> Option<String> {
    let [moment, format] = arguments else { return None };
    with_percent_signs(format)
        .filter(|_| matches!(moment.data_type(), DataType::Date | DataType::Timestamp))
}

/// The same for `to_date(text, format)`, if that reads a year, a month and a day by their numbers.
pub(super) fn strptime_format(arguments: &[Expr]) -> Option<String> {
    let format = with_percent_signs(arguments.get(1)?)?;
    let fields = format.split('%').skip(1).filter_map(|field| field.chars().next());
    fields.sorted().eq(['Y', 'd', 'm']).then_some(format)
}

fn with_percent_signs(format: &Expr) -> Option<String> {
    let mut rest =
        format.as_literal()?.as_str().filter(|it| !it.is_empty() && !it.contains(['\\', '%']))?;
    let (mut translated, mut last) = (String::new(), "");
    while let Some(next) = rest.chars().next() {
        let (written, meant) = match FIELDS.iter().find(|(pattern, _)| rest.starts_with(pattern)) {
            // Twice over it is another pattern, such as the seconds of the day.
            Some((pattern, _)) if *pattern == last => return None,
            Some(field) => *field,
            None if next == '"' => {
                let (quoted, _) = rest[1..].split_once('"')?;
                (&rest[..quoted.len() + 2], quoted)
            }
            None if next.is_ascii_punctuation() || next == ' ' => (&rest[..1], &rest[..1]),
            None => return None,
        };
        translated += meant;
        (rest, last) = (&rest[written.len()..], if meant.starts_with('%') { written } else { "" });
    }
    Some(translated)
}
