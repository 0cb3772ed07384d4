//! SQLite, which has few types and few functions.
//!
//! A boolean is 0 or 1, a decimal is an integer or a float, and dates and times are ISO text.

mod aggregate;
mod cast;
mod datetime;
mod extended;
mod frame;
mod function;

mod like;
mod number;
mod read;

use std::sync::Arc;

use eggplan_ir::{
    Aggregate, AggregateCall, ArithmeticOp, ColumnId, Columns, CompareOp, DataType, Expr, ExprKind,
    Index, IndexChoice, IndexOrigin, LikeOptions, Rel, Scan, Value, Window, WindowFunction,
};

use super::{Abilities, Writer, floats, postgres, quotients, text};
use crate::print::sql::{COLLATE, Precedence, Sql};
use crate::print::{AggregateClauses, PrintError, Printer, Result, literal, names};

pub(crate) enum Sqlite {
    /// As anyone has it.
    Stock,
    /// With the functions of `eggplan-sqlite`.
    Extended,
}

const ABILITIES: Abilities = Abilities {
    postgres_library: false,
    nul: Some("char(0)"),
    operator_characters: "+-*/<>=~!%&|",
    no_limit: Some("-1"),
    named_parameters: true,
    empty_select_list: false,
    lateral: false,
    json_each: true,
    max_tables: 64,
    max_set_operands: 500,
    bag_operations: false,
    any_subquery: false,
    checks_scalar_subquery: false,
    values_table: false,
    recursion_in_subquery: false,
    nulls_first_ascending: true,
    nulls_first_descending: false,
    static_types: false,
    untyped_text: false,
    derives_collations: false,
    only_nested_loops: true,
    filters_before_joins: false,
    short_circuits_values: false,
    folds_failing_constants: false,
    row_locks: false,
    table_clauses: false,
    renames_function_columns: false,
    rows_from: false,
    writes_in_with: false,
    delete_using: false,
    default_as_value: false,
    assigns_parts: false,
    returns_joined: false,
    overriding: false,
    violation_clause: true,
    included_columns: false,
    index_null_order: false,
    schema_on_index: true,
    ..postgres::ABILITIES
};

impl Sqlite {
    fn is_extended(&self) -> bool {
        matches!(self, Self::Extended)
    }
}

impl Writer for Sqlite {
    fn name(&self) -> &str {
        "SQLite"
    }

    /// A stock SQLite keeps its `OR`, for which it can use several indexes.
    fn abilities(&self) -> Abilities {
        let is_stock = !self.is_extended();
        Abilities {
            short_circuits_conditions: is_stock,
            integer_sums_overflow: is_stock,
            ..ABILITIES
        }
    }

    fn type_name(&self, data_type: &DataType) -> String {
        match data_type {
            DataType::Bytes => "BLOB".to_owned(),
            whole if whole.is_integer() || *whole == DataType::Boolean => "INTEGER".to_owned(),
            number if number.is_number() => "REAL".to_owned(),
            _ => data_type.to_string().to_uppercase(),
        }
    }

    fn collation(&self, name: &str, deterministic: bool) -> Result<Option<String>> {
        match text::is_bytewise(name) {
            true => Ok(Some("BINARY".to_owned())),
            false => (!deterministic).then(|| names::quote(name)).transpose(),
        }
    }

    fn collate(&self, p: &Printer, sql: Sql, data_type: &DataType) -> Result<Sql> {
        match data_type {
            DataType::Interval if self.is_extended() => Ok(extended::as_interval(&sql)),
            // These are text too, and would take on the collation of any operand.
            DataType::Date | DataType::Time | DataType::Timestamp => {
                p.restate_collation(sql, &DataType::Text)
            }
            _ => p.restate_collation(sql, data_type),
        }
    }

    fn parameter(&self, _: &Printer, number: u32, name: Option<&str>, _: &DataType) -> Result<Sql> {
        let Some(name) = name else { return Ok(Sql::parameter(number, &format!("?{number}"))) };
        let is_letter = |c: char| c.is_ascii_alphanumeric() || "_$".contains(c) || !c.is_ascii();
        match name.strip_prefix([':', '@', '$', '?']) {
            Some(rest) if !rest.is_empty() && rest.chars().all(is_letter) => {
                Ok(Sql::parameter(number, name))
            }
            _ => Err(PrintError::Invalid(format!("a parameter is named {name:?}"))),
        }
    }

    fn literal(&self, p: &Printer, value: &Value, _: &DataType) -> Result<Option<Sql>> {
        Ok(Some(match value {
            Value::Float(number) if number.is_nan() => return p.refuse("NaN"),
            Value::Float(number) => {
                literal::number(format!("{:?}", number.0).replace("inf", "9e999"))
            }
            Value::Text(text) => p.text(text)?,
            Value::Bytes(bytes) => Sql::atom(format!("x'{}'", literal::hex(bytes))),
            Value::Date(_) | Value::Time(_) | Value::Timestamp(_) => {
                Sql::atom(p.moment(value, 9999)?)
            }
            Value::Interval(_) if self.is_extended() => {
                p.text(&value.cast(&DataType::Text).as_ref().unwrap_or(value).to_string())?
            }
            Value::Interval(_) => return p.refuse("an interval as a value"),
            _ => return Ok(None),
        }))
    }

    fn can_fail(&self, part: &Expr) -> bool {
        match part.kind() {
            _ if self.is_extended() => true,
            ExprKind::Call(function, _) => function.can_fail(),
            ExprKind::Cast(operand) => cast::is_checked(operand.data_type(), part.data_type()),
            _ => floats::may_divide_by_zero(part),
        }
    }

    /// The message comes back as an invalid path.
    fn error(&self, message: &str) -> String {
        format!("json_extract('0', {message})")
    }

    fn translate(&self, p: &mut Printer, expr: &Expr) -> Result<Option<Sql>> {
        match (self, text::as_search(p, expr)?) {
            (Self::Stock, None) => match quotients::decide(p, expr)? {
                None => function::checked_case(p, expr),
                decided => Ok(decided),
            },
            (Self::Stock, Some(_)) => p.refuse("substring with a regular expression"),
            (Self::Extended, None) => extended::translate(p, expr),
            (Self::Extended, Some([value, pattern])) => {
                extended::search(p, value, pattern).map(Some)
            }
        }
    }

    fn compare(&self, p: &mut Printer, op: CompareOp, a: &Expr, b: &Expr) -> Result<Sql> {
        if *a.data_type() == DataType::Interval && !self.is_extended() {
            return p.refuse("a comparison of intervals");
        }
        let symbol = match op {
            CompareOp::Distinct => "IS NOT",
            CompareOp::NotDistinct => "IS",
            _ => op.symbol(),
        };
        let [a, mut b] = p.pair(a, b)?;
        if !op.is_strict() && ["TRUE", "FALSE"].contains(&&*b.text) {
            // `x IS TRUE` is a test of truth, which 2 passes.
            b = Sql::atom(if b.text == "TRUE" { "1" } else { "0" });
        }
        Ok(a.infix(symbol, &b, Precedence::Comparison))
    }

    fn sort_key(&self, value: &Expr, columns: &Columns) -> Option<Expr> {
        if self.is_extended() {
            extended::sort_key(value, columns)
        } else {
            self.equality_key(value)
        }
    }

    /// The text of an interval says nothing of its order, so this is a comparison, which is refused.
    fn equality_key(&self, value: &Expr) -> Option<Expr> {
        (*value.data_type() == DataType::Interval && !self.is_extended())
            .then(|| value.clone().equals(value.clone()))
    }

    fn arithmetic(
        &self,
        p: &mut Printer,
        op: ArithmeticOp,
        operands: [&Expr; 2],
        whole: &Expr,
    ) -> Result<Sql> {
        let sql = number::unrounded(p, op, operands, whole)?;
        // An index is used only for its key as it is written.
        Ok(if p.indexed.contains(whole) { sql } else { number::rounded(p, sql, whole) })
    }

    fn cast(&self, p: &mut Printer, operand: &Expr, target: &DataType) -> Result<Sql> {
        cast::checked_cast(p, operand, target)
    }

    fn like(
        &self,
        p: &mut Printer,
        options: LikeOptions,
        operands: [&Expr; 2],
        not: &str,
    ) -> Result<Sql> {
        like::like(p, options, operands, not)
    }

    fn function(&self, p: &mut Printer, name: &str, arguments: &[Expr]) -> Result<Sql> {
        function::call(p, name, arguments)
    }

    /// A function's result has no column's collation, but does have a stated one.
    fn first_argument(&self, sql: Sql, argument: &Expr) -> Sql {
        let is_stated = argument.as_column().is_some()
            && matches!(argument.data_type(), DataType::Collated(_))
            && sql.has(COLLATE)
            && sql.precedence == Precedence::Other;
        match sql.text.rsplit_once(" COLLATE ") {
            Some((value, _)) if is_stated => {
                Sql::new(value, Precedence::Atom, sql.holds & !COLLATE)
            }
            _ => sql,
        }
    }

    fn aggregate(
        &self,
        p: &mut Printer,
        call: &AggregateCall,
        clauses: &AggregateClauses,
    ) -> Result<Sql> {
        match self
            .is_extended()
            .then(|| extended::aggregate(p, call, clauses))
            .transpose()?
            .flatten()
        {
            Some(exact) => Ok(exact),
            None => aggregate::call(p, call, clauses),
        }
    }

    fn has_grouping_sets(&self, _: &Aggregate, _: &Rel) -> bool {
        false
    }

    fn before_grouping(&self, p: &mut Printer, input: Rel, aggregate: &mut Aggregate) -> Rel {
        text::sort_distinct_lists(aggregate);
        let calls =
            aggregate.calls.iter_mut().map(|(_, call)| (call.builtin(), &mut call.arguments));
        let input = aggregate::shift_variances(p, input, &aggregate.group, calls.collect());
        aggregate::sort_for_calls(p, input, aggregate)
    }

    fn before_window(&self, p: &mut Printer, input: Rel, window: &mut Window) -> Result<Rel> {
        let calls = window.calls.iter_mut().map(|(_, call)| match &call.function {
            WindowFunction::Aggregate(function) => (function.builtin(), &mut call.arguments),
            _ => (None, &mut call.arguments),
        });
        let input = aggregate::shift_variances(p, input, &window.partition, calls.collect());
        frame::in_whole_numbers(p, input, window)
    }

    fn index_hint(&self, scan: &Scan) -> Result<String> {
        let is_in_file = |index: &&Arc<Index>| index.origin == IndexOrigin::Database;
        let mut indexes = scan.table.indexes.iter().filter(is_in_file);
        if scan.index == IndexChoice::Unindexed {
            return Ok(indexes.next().map(|_| " NOT INDEXED".to_owned()).unwrap_or_default());
        }
        // SQLite rejects the statement if its own, weaker, prover cannot use a partial index.
        match indexes
            .find(|index| Some(&index.name) == scan.index.name() && index.predicate.is_none())
        {
            Some(index) => Ok(format!(" INDEXED BY {}", names::quote(&index.name)?)),
            None => Ok(String::new()),
        }
    }

    fn padded(&self, value: Expr, length: u32) -> Option<Expr> {
        text::padded(value, length)
    }

    fn stored(&self, scan: &Scan, column: ColumnId) -> Option<Expr> {
        let declared = scan.table.columns.get(scan.position(column)?)?;
        let written = match declared.data_type {
            _ if !declared.verbatim => return text::unpadded(scan, column),
            DataType::Decimal(_) => DataType::NUMERIC,
            _ => DataType::Text,
        };
        Some(Expr::column(column, written).cast(declared.data_type.clone()))
    }
}
