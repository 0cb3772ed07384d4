//! PostgreSQL's aggregates on DuckDB.

use eggplan_ir::{AggregateCall, BuiltinAggregate, DataType, Value};

use crate::print::sql::Sql;
use crate::print::{AggregateClauses, Printer, Result};

const MONTHS: &str = "(date_part('year', {0}) * 12 + date_part('month', {0}))";
const DAYS: &str = "date_part('day', {0})";

pub(super) fn call(
    p: &mut Printer,
    call: &AggregateCall,
    clauses: &AggregateClauses,
) -> Result<Sql> {
    use BuiltinAggregate::{Avg, Max, Min, StringAgg, Sum};
    let mut arguments = p.operands(&call.arguments, Printer::typed_expr)?;
    match (call.builtin(), &call.arguments[..]) {
        (Some(Sum | Avg), _) if call.data_type == DataType::Interval && call.distinct => {
            return p.refuse("a sum of distinct intervals");
        }
        (Some(Sum), _) if call.data_type == DataType::Interval => {
            return sum_intervals(p, &arguments, clauses);
        }
        (Some(Avg), _) if call.data_type == DataType::Interval => {
            let (sum, count) =
                (sum_intervals(p, &arguments, clauses)?, clauses.call("count", &arguments));
            return p.template("({0} / CAST(nullif({1}, 0) AS DOUBLE))", &[sum, count]);
        }
        (Some(Min | Max), [value]) if let Some(key) = p.sort_key(value) => {
            arguments.push(p.expr(&key)?);
            return Ok(clauses.call(&format!("arg_{}", call.function.name()), &arguments));
        }
        (Some(StringAgg), [_, separator]) if separator.as_literal().is_none() => {
            if call.distinct {
                return p.refuse("string_agg(DISTINCT …) with a separator that is not a constant");
            }
            // Each value follows its own row's separator, but for the first.
            let piece = p.template("CASE WHEN {0} IS NOT NULL THEN [{1}, {0}] END", &arguments)?;
            let joined = "list_aggregate(flatten({0})[2:], 'string_agg', '')";
            return p.template(joined, &[clauses.call("list", &[piece])]);
        }
        (Some(StringAgg), [_, separator]) if separator.as_literal() == Some(&Value::Null) => {
            arguments[1] = Sql::atom("''");
        }
        _ => {}
    }
    Ok(clauses.call(call.function.name(), &arguments))
}

/// It has no such sum, so each of the three parts is added up on its own.
fn sum_intervals(p: &mut Printer, span: &[Sql], clauses: &AggregateClauses) -> Result<Sql> {
    let rest = format!("(epoch_us({{0}}) - ({MONTHS} * 30 + {DAYS}) * 86400000000)");
    let mut sums = Vec::new();
    for part in [MONTHS, DAYS, &rest] {
        sums.push(clauses.call("sum", &[p.template(part, span)?]));
    }
    let whole = "(to_months(CAST({0} AS INTEGER)) + to_days(CAST({1} AS INTEGER)) + to_microseconds(CAST({2} AS BIGINT)))";
    p.template(whole, &sums)
}
