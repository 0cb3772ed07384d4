//! SQLite with the functions of `eggplan-sqlite`, which compute what PostgreSQL would.
//!
//! `eggplan_eval('*;numeric;numeric(10, 2);integer', price, 3)` is told an operation, the type of
//! its result, and those of its operands. It takes and gives decimals as text, which loses no digit.
//! `eggplan_number` turns that into a number if one holds it, and else into its shortest text. Equal
//! decimals are thus equal to SQLite, and `eggplan_key` puts them in order. An interval is text
//! under the collation `eggplan_interval`.

use eggplan_ir::{
    AggregateCall, BuiltinAggregate, Columns, CompareOp, DataType, Expr, ExprKind, LetterCase,
    LikeOptions, ScalarFunction, Value, Volatility,
};
use itertools::Itertools;

use crate::dialect::regex::{self, Words};
use crate::dialect::text;
use crate::print::sql::{self, COLLATE, Precedence, Sql, VOLATILE};
use crate::print::{AggregateClauses, Printer, Result};

/// The functions that SQLite lacks, or computes differently for some arguments.
const FUNCTIONS: &str = "<< >> acos age asin cbrt chr date_part date_trunc exp initcap ln log lower \
    make_date md5 power reverse round split_part sqrt translate trunc upper";
/// Those that differ only for decimals.
const OF_DECIMALS: &str = "abs ceil floor sign";

const NUMBER: &str = "eggplan_number";

/// An operand: its type in the signature, and its value.
type Operand = (DataType, Sql);

pub(super) fn translate(p: &mut Printer, expr: &Expr) -> Result<Option<Sql>> {
    let result = expr.data_type();
    // What has a type of SQLite's own is for SQLite to compute.
    let is_known =
        |part: &Expr| !matches!(part.data_type(), DataType::Other(_) | DataType::Unknown);
    if !is_known(expr) || !expr.children().all(is_known) {
        return Ok(None);
    }
    let operation = match expr.kind() {
        ExprKind::Literal(number) if may_be_text(expr, &p.columns) => {
            return Ok(Some(Sql::atom(format!("{NUMBER}('{number}')"))));
        }
        ExprKind::Arithmetic(..) if result.is_integer() && p.indexed.contains(expr) => {
            return Ok(None);
        }
        ExprKind::Arithmetic(op, ..) => op.symbol(),
        ExprKind::Negate(_) if !result.is_float() => "negate",
        ExprKind::Cast(number)
            if number.data_type().widens_to(result)
                && !matches!(result, DataType::Decimal(Some(_))) =>
        {
            return p.expr(number).map(Some);
        }
        ExprKind::Cast(number)
            if result.is_text()
                && is_decimal(number.data_type())
                && let Some(choice) = text::of_each_choice(number) =>
        {
            return p.expr(&choice).map(Some);
        }
        ExprKind::Cast(operand) if !(operand.data_type().is_text() && result.is_text()) => "cast",
        ExprKind::Compare(op, a, b) => return compare(p, *op, [a, b]),
        ExprKind::Like(options, value, pattern)
            if options.case == LetterCase::Ignore && pattern.as_literal().is_none() =>
        {
            let lower = |part: &Expr| text::call("lower", vec![part.clone()]);
            let exact = LikeOptions::new(options.escape, LetterCase::Exact);
            let like = lower(value).zip(lower(pattern)).map(|(a, b)| ExprKind::Like(exact, a, b));
            return like.map(|like| p.expr(&Expr::new(like, DataType::Boolean))).transpose();
        }
        ExprKind::Call(function, arguments) => {
            let is_among = |names: &str, name| names.split(' ').any(|each| each == name);
            match function.builtin_name() {
                Some(name @ ("regexp_like" | "regexp_replace" | "to_char" | "to_date")) => {
                    return with_pattern(p, name, arguments, result);
                }
                Some(name @ "substring") if expr.can_fail() => name,
                Some(name)
                    if is_among(FUNCTIONS, name)
                        || (is_decimal(result) && is_among(OF_DECIMALS, name)) =>
                {
                    name
                }
                _ => return Ok(None),
            }
        }
        _ => return Ok(None),
    };
    let operands = expr.children().map(|child| operand(p, child)).try_collect()?;
    Ok(Some(evaluate(operation, result, operands)))
}

/// Whether it is a decimal that may have more digits than a float holds.
fn may_be_text(number: &Expr, columns: &Columns) -> bool {
    is_decimal(number.data_type())
        && match number.kind() {
            ExprKind::Column(column) => columns.get(*column).origin.is_none_or(|origin| {
                origin.table.columns.get(origin.position).is_some_and(|column| column.verbatim)
            }),
            ExprKind::Literal(Value::Decimal(number)) => {
                number.mantissa().unsigned_abs() >= 10_u128.pow(f64::DIGITS)
            }
            ExprKind::Literal(_) | ExprKind::Parameter(_) => false,
            _ => true,
        }
}

pub(super) fn sort_key(value: &Expr, columns: &Columns) -> Option<Expr> {
    may_be_text(value, columns).then(|| {
        let key = ScalarFunction::new("eggplan_key", DataType::Text);
        key.with_volatility(Volatility::Immutable).infallible().call(vec![value.clone()])
    })?
}

/// Sums, averages and extremes, unless SQLite's own are exact.
pub(super) fn aggregate(
    p: &mut Printer,
    call: &AggregateCall,
    clauses: &AggregateClauses,
) -> Result<Option<Sql>> {
    if let (Some(BuiltinAggregate::Min | BuiltinAggregate::Max), [value]) =
        (call.builtin(), &call.arguments[..])
        && let Some(key) = sort_key(value, &p.columns)
    {
        let extreme = clauses.call(call.function.name(), &[p.expr(&key)?]);
        return Ok(Some(Sql::call("eggplan_of_key", &[extreme])));
    }
    let (Some(kind @ (BuiltinAggregate::Sum | BuiltinAggregate::Avg)), [term]) =
        (call.builtin(), &call.arguments[..])
    else {
        return Ok(None);
    };
    let name = match call.data_type {
        DataType::Decimal(_) if term.data_type().is_exact_number() => "eggplan_sum",
        DataType::Interval => "eggplan_sum_intervals",
        _ => return Ok(None),
    };
    // As text, 1.0 and 1.00 would be distinct.
    let terms = [if call.distinct { p.expr(term)? } else { operand(p, term)?.1 }];
    let sum = (signature_type(p, term, &call.data_type), clauses.call(name, &terms));
    Ok(Some(match kind {
        BuiltinAggregate::Sum => evaluate("cast", &call.data_type, vec![sum]),
        _ => evaluate(
            "/",
            &call.data_type,
            vec![sum, (DataType::Int64, clauses.call("count", &terms))],
        ),
    }))
}

pub(super) fn as_interval(sql: &Sql) -> Sql {
    Sql::atom(format!("({} COLLATE eggplan_interval)", sql.at(Precedence::Atom)))
        .with(sql.holds | COLLATE)
}

fn is_decimal(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Decimal(_))
}

fn evaluate(operation: &str, result: &DataType, operands: Vec<Operand>) -> Sql {
    let (types, mut arguments): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
    let types = std::iter::once(result).chain(&types);
    let types = types.map(|each| if each.is_text() { &DataType::Text } else { each });
    arguments.insert(0, Sql::atom(format!("'{operation};{}'", types.format(";"))));
    let value = Sql::call("eggplan_eval", &arguments);
    if is_decimal(result) { Sql::call(NUMBER, &[value]) } else { value }
}

/// `data_type`, which for a decimal says the places that `expr` has at least. A float forgets them.
fn signature_type(p: &Printer, expr: &Expr, data_type: &DataType) -> DataType {
    let places = is_decimal(data_type).then(|| p.places.of(expr)).flatten();
    match places.and_then(|places| u16::try_from(places.least).ok()) {
        Some(places) if !matches!(data_type, DataType::Decimal(Some(_))) => {
            DataType::decimal(u16::MAX, places)
        }
        _ => data_type.clone(),
    }
}

fn operand(p: &mut Printer, expr: &Expr) -> Result<Operand> {
    let sql = match expr.as_literal() {
        _ if !is_decimal(expr.data_type()) => p.expr(expr)?,
        Some(Value::Decimal(number)) => Sql::atom(format!("'{number}'")),
        _ if !matches!(expr.kind(), ExprKind::Cast(_))
            && let Some(choice) = text::of_each_choice(expr) =>
        {
            p.expr(&choice)?
        }
        _ => {
            let number = p.expr(expr)?;
            let inner = number
                .text
                .strip_prefix(NUMBER)
                .and_then(|call| call.strip_prefix('(')?.strip_suffix(')'));
            match inner.filter(|_| number.precedence == Precedence::Atom) {
                Some(digits) => Sql::atom(digits).with(number.holds),
                None => number,
            }
        }
    };
    Ok((signature_type(p, expr, expr.data_type()), sql))
}

/// A comparison with a quotient or the like, which has more digits than a float.
fn compare(p: &mut Printer, op: CompareOp, exprs: [&Expr; 2]) -> Result<Option<Sql>> {
    let is_indexed = |e: &Expr| {
        let origin = e.as_column().and_then(|id| p.columns.get(id).origin);
        origin.is_some_and(|origin| {
            let mut keys = origin.table.indexes.iter().flat_map(|index| &index.keys);
            keys.any(|key| key.expr.as_column().is_some_and(|id| id.index() == origin.position))
        })
    };
    let is_key = op == CompareOp::Eq && exprs.iter().all(|e| e.as_column().is_some());
    if !op.is_strict()
        || is_key
        || !exprs.iter().all(|e| e.data_type().is_exact_number())
        || !exprs.iter().any(|e| may_be_text(e, &p.columns))
    {
        return Ok(None);
    }
    let indexed = exprs.map(is_indexed);
    let operands = vec![operand(p, exprs[0])?, operand(p, exprs[1])?];
    let exact = evaluate("compare", &DataType::Int32, operands).infix(
        op.symbol(),
        &Sql::atom("0"),
        Precedence::Comparison,
    );
    let wider = match op {
        _ if !indexed.contains(&true) || exact.has(VOLATILE) => return Ok(Some(exact)),
        CompareOp::Lt | CompareOp::LtEq => "<=",
        CompareOp::Gt | CompareOp::GtEq => ">=",
        CompareOp::Eq => "=",
        _ => return Ok(Some(exact)),
    };
    // The index is searched for the nearest float, and the digits decide among what that finds.
    let mut nearest = |e: &Expr| {
        let sql = p.expr(e)?;
        Ok::<_, crate::PrintError>(if may_be_text(e, &p.columns) {
            Sql::call("eggplan_nearest", &[sql])
        } else {
            sql
        })
    };
    let search = nearest(exprs[0])?.infix(wider, &nearest(exprs[1])?, Precedence::Comparison);
    Ok(Some(sql::chain(&[search, exact], " AND ", Precedence::And)))
}

/// `substring(text FROM pattern)`.
pub(super) fn search(p: &mut Printer, value: &Expr, pattern: &Expr) -> Result<Sql> {
    let regex = regex::search(pattern, Words::Unicode).or_else(|what| p.refuse(what))?;
    let operands = [p.expr(value)?, p.text(&regex.pattern)?].map(|sql| (DataType::Text, sql));
    Ok(evaluate("search", &DataType::Text, operands.into()))
}

/// A call whose pattern is translated now, and not for each row.
fn with_pattern(
    p: &mut Printer,
    name: &str,
    arguments: &[Expr],
    result: &DataType,
) -> Result<Option<Sql>> {
    let Some((value, rest)) = arguments.split_first() else { return Ok(None) };
    let (operation, constants) = if name == "to_char" {
        let Some(format) = text::strftime_format(arguments) else { return Ok(None) };
        ("strftime", vec![format.replace("%g", "%3f").replace("%f", "%6f")])
    } else if name == "to_date" {
        let Some(format) = text::strptime_format(arguments) else { return Ok(None) };
        ("strptime", vec![format])
    } else {
        let replaces = name == "regexp_replace";
        let regex =
            regex::translate(replaces, rest, Words::Unicode).or_else(|what| p.refuse(what))?;
        match (replaces, regex.global) {
            (false, _) => ("is_match", vec![regex.pattern]),
            (true, false) => ("replace_first", vec![regex.pattern, regex.replacement]),
            (true, true) => ("replace_all", vec![regex.pattern, regex.replacement]),
        }
    };
    let mut operands = vec![operand(p, value)?];
    for constant in constants {
        operands.push((DataType::Text, p.text(&constant)?));
    }
    Ok(Some(evaluate(operation, result, operands)))
}
