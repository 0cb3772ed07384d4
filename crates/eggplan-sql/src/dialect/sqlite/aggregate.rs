//! PostgreSQL's aggregates on a stock SQLite.

use eggplan_ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnSet, DataType, Expr, Limit, Op, Rel, SortKey,
    Value, Window, WindowCall, WindowFunction,
};
use itertools::Itertools;

use super::number;
use crate::dialect::floats::MAX_PLACES;
use crate::print::sql::{Precedence, Sql};
use crate::print::{AggregateClauses, Printer, Result};

pub(super) fn call(
    p: &mut Printer,
    call: &AggregateCall,
    clauses: &AggregateClauses,
) -> Result<Sql> {
    use BuiltinAggregate::*;
    let adds = matches!(call.builtin(), Some(Sum | Avg)) && !call.distinct;
    let arguments = p.operands(&call.arguments, if adds { number::term } else { Printer::expr })?;
    let name = match (call.builtin(), &arguments[..]) {
        // A column that is picked from one row keeps its collation.
        (Some(AnyValue), _) if let Some(name) = crate::types::loose_collation(&call.data_type) => {
            let collated = DataType::collated(name, false);
            return p.state_collation(clauses.call("min", &arguments), &collated);
        }
        (Some(Min | Max | Sum | Avg), _)
            if call.data_type == DataType::Interval && p.sort_key(&call.arguments[0]).is_some() =>
        {
            return p.refuse(format!("the {} of intervals", call.function.name()));
        }
        (Some(BoolAnd | AnyValue), _) => "min",
        (Some(BoolOr), _) => "max",
        (Some(StringAgg), [value, _]) if call.distinct => {
            return distinct_list(p, value, &call.arguments[1], clauses);
        }
        (Some(StringAgg), _) => "group_concat",
        (Some(kind @ (VarSamp | VarPop | StddevSamp | StddevPop)), [x]) => {
            return Ok(spread(kind, x, clauses));
        }
        (Some(Sum), [_]) => {
            return Ok(number::rounded(p, clauses.call("sum", &arguments), &call.arguments[0]));
        }
        // A quotient of two whole numbers is the nearest float.
        (Some(Avg), [_])
            if let Some(places @ 1..=MAX_PLACES) =
                p.places.of(&call.arguments[0]).map(|it| it.most) =>
        {
            let whole = [p.template(&format!("round({{0}} * 1e{places})"), &arguments)?];
            let parts = ["sum", "count"].map(|name| clauses.call(name, &whole));
            return p.template(&format!("({{0}} / ({{1}} * 1e{places}))"), &parts);
        }
        _ => call.function.name(),
    };
    Ok(clauses.call(name, &arguments))
}

/// With `DISTINCT` the separator can only be a comma. For another, the values' commas hide meanwhile.
fn distinct_list(
    p: &mut Printer,
    value: &Sql,
    separator: &Expr,
    clauses: &AggregateClauses,
) -> Result<Sql> {
    let separator = match separator.as_literal().and_then(Value::as_str) {
        Some(",") => return Ok(clauses.call("group_concat", std::slice::from_ref(value))),
        Some(separator) => p.text(&separator.replace('%', "%p"))?,
        None => return p.refuse("string_agg(DISTINCT …) with a separator that is not a constant"),
    };
    let hidden =
        p.template("replace(replace({0}, '%', '%p'), ',', '%c')", std::slice::from_ref(value))?;
    let list = clauses.call("group_concat", &[hidden]);
    p.template("replace(replace(replace({0}, ',', {1}), '%c', ','), '%p', '%')", &[list, separator])
}

/// A variance or a standard deviation, from the sum of squares.
fn spread(kind: BuiltinAggregate, x: &Sql, clauses: &AggregateClauses) -> Sql {
    use BuiltinAggregate::*;
    let [count, sum] = ["count", "sum"].map(|name| clauses.call(name, std::slice::from_ref(x)));
    let squares = clauses.call("sum", &[x.infix("*", x, Precedence::Product)]);
    let freedom = if matches!(kind, VarSamp | StddevSamp) {
        format!("({count} - 1)")
    } else {
        count.text.clone()
    };
    let root = if matches!(kind, StddevSamp | StddevPop) { "sqrt" } else { "" };
    Sql::atom(format!("{root}(max({squares} - {sum} * {sum} / {count}, 0.0) / {freedom})"))
        .with(sum.holds)
}

/// Moves the order of the calls into their input, if they share one. Before 3.44 SQLite takes no
/// `ORDER BY` in a call, but it does hand each group its rows in the order in which they came.
pub(super) fn sort_for_calls(p: &mut Printer, input: Rel, aggregate: &mut Aggregate) -> Rel {
    let orders = aggregate.calls.iter().map(|(_, call)| &call.order);
    let Ok(shared) = orders.filter(|order| !order.is_empty()).all_equal_value().cloned() else {
        return input;
    };
    aggregate.calls.iter_mut().for_each(|(_, call)| call.order.clear());
    let (mut computed, mut order) = (Vec::new(), Vec::new());
    for (key, direction) in shared {
        let given = key.as_column().filter(|column| input.columns().contains(*column));
        let column = given.unwrap_or_else(|| {
            let column = p.columns.add("sort_key", key.data_type().clone());
            computed.push((column, key));
            column
        });
        order.push(SortKey { column, direction });
    }
    input.extend(computed).limit(Limit::new(order, None, Some(Expr::literal(0))))
}

/// Makes each variance among `calls` read its argument less the least one in the partition.
/// That changes no variance, and keeps the sums of squares from cancelling out its digits.
pub(super) fn shift_variances(
    p: &mut Printer,
    input: Rel,
    partition: &ColumnSet,
    calls: Vec<(Option<BuiltinAggregate>, &mut Vec<Expr>)>,
) -> Rel {
    use BuiltinAggregate::*;
    let (mut values, mut least, mut shifted) = (Vec::new(), Vec::new(), Vec::new());
    for (function, arguments) in calls {
        if let (Some(VarSamp | VarPop | StddevSamp | StddevPop), [x]) =
            (function, &mut arguments[..])
        {
            let [value, base, offset] =
                ["value", "lowest", "excess"].map(|name| p.columns.add(name, DataType::Float64));
            values.push((value, x.clone().cast(DataType::Float64)));
            let value = p.columns.expr(value);
            let min = WindowFunction::Aggregate(Min.function());
            least.push((base, WindowCall::new(min, vec![value.clone()])));
            shifted.push((offset, (value - p.columns.expr(base)) * Expr::literal(1.0)));
            *x = p.columns.expr(offset);
        }
    }
    if values.is_empty() {
        return input;
    }
    let window = Window::new(partition.clone(), vec![], least);
    Rel::new(Op::Window(window), [input.extend(values)]).extend(shifted)
}
