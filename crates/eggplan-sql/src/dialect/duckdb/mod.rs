//! DuckDB, which spells most things as PostgreSQL does, and means a little else by some.

mod aggregate;
mod array;
mod cast;
mod function;
mod number;
mod read;

use eggplan_ir::{
    Aggregate, AggregateCall, ArithmeticOp, ColumnId, Columns, CompareOp, DataType, Expr, ExprKind,
    LikeOptions, Rel, ScalarFunction, Scan, Value, Volatility,
};

use super::{Abilities, Writer, floats, postgres, quotients, text};
use crate::print::sql::{Precedence, Sql};
use crate::print::{AggregateClauses, Printer, Result, literal};

pub(super) struct DuckDb;

/// The most digits of a decimal.
const MAX_DIGITS: u16 = 38;

const ABILITIES: Abilities = Abilities {
    nul: Some("chr(0)"),
    empty_select_list: false,
    nulls_first_descending: false,
    unnests_subqueries: true,
    reorders_conditions: true,
    short_circuits_conditions: false,
    folds_failing_constants: false,
    semi_join: true,
    lambdas: true,
    builds_last_input: true,
    row_in_subquery: false,
    row_comparison: false,
    postgres_library: false,
    deep_correlation: false,
    mixes_recursive_ctes: false,
    untyped_text: false,
    derives_collations: false,
    partial_indexes: false,
    row_locks: false,
    table_clauses: false,
    renames_function_columns: true,
    rows_from: false,
    writes_in_with: false,
    delete_using: true,
    default_as_value: true,
    assigns_parts: false,
    returns_joined: false,
    overriding: false,
    violation_clause: false,
    included_columns: false,
    index_null_order: false,
    operator_characters: "+-*/<>=~!@#%^&|",
    ..postgres::ABILITIES
};

impl Writer for DuckDb {
    fn name(&self) -> &str {
        "DuckDB"
    }

    fn abilities(&self) -> Abilities {
        ABILITIES
    }

    fn type_name(&self, data_type: &DataType) -> String {
        match data_type {
            DataType::Bytes => "BLOB".to_owned(),
            DataType::Decimal(Some((..=MAX_DIGITS, _))) => data_type.to_string().to_uppercase(),
            // A bare NUMERIC would have three places.
            DataType::Decimal(_) | DataType::Float64 => "DOUBLE".to_owned(),
            _ => data_type.to_string().to_uppercase(),
        }
    }

    fn collation(&self, name: &str, _: bool) -> Result<Option<String>> {
        Ok(text::is_bytewise(name).then(|| "\"C\"".to_owned()))
    }

    /// A driver may give a date or a time as text.
    fn parameter(&self, p: &Printer, number: u32, _: Option<&str>, of: &DataType) -> Result<Sql> {
        let bare = Sql::parameter(number, &format!("${number}"));
        match of {
            DataType::Date | DataType::Time | DataType::Timestamp => p.plain_cast(&bare, of),
            _ => Ok(bare),
        }
    }

    fn literal(&self, _: &Printer, value: &Value, data_type: &DataType) -> Result<Option<Sql>> {
        Ok(match value {
            Value::Bytes(bytes) => Some(Sql::atom(format!("unhex('{}')", literal::hex(bytes)))),
            _ => literal::whole_decimal(value, data_type, "."),
        })
    }

    fn typed_constant(&self, p: &Printer, bare: &Sql, data_type: &DataType) -> Result<Sql> {
        match *data_type == DataType::NUMERIC {
            // A DOUBLE would make floats of the exact numbers beside it.
            true => p.plain_cast(bare, &DataType::decimal(1, 0)),
            false => p.plain_cast(bare, data_type),
        }
    }

    fn can_fail(&self, part: &Expr) -> bool {
        match part.kind() {
            ExprKind::Call(function, _) => function.can_fail(),
            ExprKind::Cast(_) => part.can_fail(),
            _ => floats::may_divide_by_zero(part),
        }
    }

    fn error(&self, message: &str) -> String {
        format!("error({message})")
    }

    fn translate(&self, p: &mut Printer, expr: &Expr) -> Result<Option<Sql>> {
        if let Some(test) = array::membership(p, expr)? {
            return Ok(Some(test));
        }
        match text::as_search(p, expr)? {
            Some([value, pattern]) => function::search(p, value, pattern).map(Some),
            None => quotients::decide(p, expr),
        }
    }

    fn compare(&self, p: &mut Printer, op: CompareOp, a: &Expr, b: &Expr) -> Result<Sql> {
        let [a, b] = match self.equality_key(a).zip(self.equality_key(b)) {
            Some((a, b)) => p.pair(&a, &b)?,
            None => p.pair(a, b)?,
        };
        Ok(a.infix(op.symbol(), &b, Precedence::Comparison))
    }

    fn sort_key(&self, value: &Expr, _: &Columns) -> Option<Expr> {
        self.equality_key(value)
    }

    /// It compares intervals part by part, so `1 day -1 hour` would be more than `23 hours`.
    fn equality_key(&self, value: &Expr) -> Option<Expr> {
        (*value.data_type() == DataType::Interval).then(|| {
            let length = ScalarFunction::new("epoch_us", DataType::Int64);
            length.with_volatility(Volatility::Immutable).infallible().call(vec![value.clone()])
        })?
    }

    fn arithmetic(
        &self,
        p: &mut Printer,
        op: ArithmeticOp,
        [a, b]: [&Expr; 2],
        whole: &Expr,
    ) -> Result<Sql> {
        use {ArithmeticOp::*, DataType::*};
        let template = match (a.data_type(), op, b.data_type()) {
            (Date, Subtract, Date) => "CAST({0} - {1} AS INTEGER)",
            (Time, Subtract, Time) => "(DATE '2000-01-01' + {0} - (DATE '2000-01-01' + {1}))",
            // An integer would divide each part on its own.
            (Interval, Divide, _) => "({0} / CAST({1} AS DOUBLE))",
            _ if whole.data_type().is_number() => return number::arithmetic(p, op, [a, b], whole),
            _ => return p.standard_arithmetic(op, [a, b], whole),
        };
        let operands = [p.typed_expr(a)?, p.typed_expr(b)?];
        floats::checking_divisor(p, whole, operands, |p, operands| p.template(template, &operands))
    }

    fn cast(&self, p: &mut Printer, operand: &Expr, target: &DataType) -> Result<Sql> {
        cast::cast(p, operand, target)
    }

    fn like(
        &self,
        p: &mut Printer,
        options: LikeOptions,
        operands: [&Expr; 2],
        not: &str,
    ) -> Result<Sql> {
        p.standard_like(options, operands, not, None)
    }

    fn function(&self, p: &mut Printer, name: &str, arguments: &[Expr]) -> Result<Sql> {
        function::call(p, name, arguments)
    }

    /// A sum has all 38 digits, and would round a finer number that it is mixed with.
    fn alternative(
        &self,
        p: &Printer,
        sql: Sql,
        expr: &Expr,
        alternatives: &[Expr],
    ) -> Result<Sql> {
        let may_be_sum = *expr.data_type() == DataType::NUMERIC && !expr.columns().is_empty();
        let places =
            may_be_sum.then(|| p.places.of(expr).zip(p.places.of_any(alternatives))).flatten();
        match places {
            Some((own, all)) if own.most < all.most && all.most <= floats::MAX_PLACES => {
                p.plain_cast(&sql, &DataType::decimal(MAX_DIGITS, all.most as u16))
            }
            _ => Ok(sql),
        }
    }

    fn aggregate(
        &self,
        p: &mut Printer,
        call: &AggregateCall,
        clauses: &AggregateClauses,
    ) -> Result<Sql> {
        aggregate::call(p, call, clauses)
    }

    /// It merges sets that are all empty, and loses the grand total of a correlated subquery.
    fn has_grouping_sets(&self, aggregate: &Aggregate, input: &Rel) -> bool {
        !aggregate.group.is_empty()
            && input.outer_columns().is_empty()
            && aggregate.calls.iter().all(|(_, call)| call.columns().is_subset(input.columns()))
    }

    fn before_grouping(&self, p: &mut Printer, input: Rel, aggregate: &mut Aggregate) -> Rel {
        number::note_terms(p, &input, aggregate);
        text::sort_distinct_lists(aggregate);
        input
    }

    fn padded(&self, value: Expr, length: u32) -> Option<Expr> {
        text::padded(value, length)
    }

    fn stored(&self, scan: &Scan, column: ColumnId) -> Option<Expr> {
        text::unpadded(scan, column)
    }
}
