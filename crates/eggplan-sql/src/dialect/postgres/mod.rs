//! PostgreSQL, whose meaning every plan has. What is left to do is to keep types as they are.

pub(crate) mod read;

use eggplan_ir::{AggregateCall, BuiltinAggregate, CompareOp, DataType, Expr, Value};

use super::{Abilities, Writer};
use crate::print::sql::{Precedence, Sql};
use crate::print::{AggregateClauses, Printer, Result, literal, names};

pub(super) struct Postgres;

pub(super) const ABILITIES: Abilities = Abilities {
    name_quote: '"',
    reserved_words: &[],
    backslash_escapes: false,
    nul: None,
    empty_select_list: true,
    semi_join: false,
    lateral: true,
    json_each: false,
    lambdas: false,
    nulls_first_ascending: false,
    nulls_first_descending: true,
    builds_last_input: false,
    only_nested_loops: false,
    unnests_subqueries: false,
    filters_before_joins: true,
    reorders_conditions: false,
    short_circuits_conditions: true,
    short_circuits_values: true,
    folds_failing_constants: true,
    integer_sums_overflow: false,
    max_tables: usize::MAX,
    max_set_operands: usize::MAX,
    bag_operations: true,
    row_in_subquery: true,
    row_comparison: true,
    postgres_library: true,
    any_subquery: true,
    checks_scalar_subquery: true,
    deep_correlation: true,
    values_table: true,
    recursion_in_subquery: true,
    mixes_recursive_ctes: true,
    static_types: true,
    untyped_text: true,
    derives_collations: true,
    named_parameters: false,
    row_locks: true,
    table_clauses: true,
    renames_function_columns: true,
    rows_from: true,
    writes_in_with: true,
    delete_using: true,
    default_as_value: true,
    assigns_parts: true,
    returns_joined: true,
    overriding: true,
    violation_clause: false,
    partial_indexes: true,
    included_columns: true,
    index_null_order: true,
    schema_on_index: false,
    operator_characters: "+-*/<>=~!@#%^&|?`",
    no_limit: None,
};

impl Writer for Postgres {
    fn name(&self) -> &str {
        "PostgreSQL"
    }

    fn collation(&self, name: &str, _: bool) -> Result<Option<String>> {
        match name {
            "NOCASE" | "RTRIM" => Ok(None),
            "BINARY" => names::quote("C").map(Some),
            _ if name.starts_with('"') => names::qualified(name).map(Some),
            _ => names::quote(name).map(Some),
        }
    }

    /// The type is stated, since the context from which it was inferred may have changed.
    fn parameter(&self, p: &Printer, number: u32, _: Option<&str>, of: &DataType) -> Result<Sql> {
        let unrounded = if matches!(of, DataType::Decimal(_)) { &DataType::NUMERIC } else { of };
        p.plain_cast(&Sql::parameter(number, &format!("${number}")), unrounded)
    }

    fn literal(&self, _: &Printer, value: &Value, data_type: &DataType) -> Result<Option<Sql>> {
        Ok(match value {
            Value::Bytes(bytes) => {
                Some(Sql::atom(format!("decode('{}', 'hex')", literal::hex(bytes))))
            }
            // Under one `IntervalStyle` a leading minus would hold for all parts that have no sign.
            Value::Interval(span) if span.to_string().starts_with('-') => {
                let signed = span.to_string().replace("s ", "s +").replace("+-", "-");
                Some(Sql::atom(format!("INTERVAL '{signed}'")))
            }
            _ => literal::whole_decimal(value, data_type, "::numeric"),
        })
    }

    /// Plain SQL cannot raise a message of its own. The only one asked for is this one's.
    fn error(&self, _: &str) -> String {
        "(SELECT TRUE UNION ALL SELECT TRUE)".to_owned()
    }

    /// It cannot hash or merge on `IS NOT DISTINCT FROM`. It can on arrays, whose NULLs are equal.
    fn compare(&self, p: &mut Printer, op: CompareOp, a: &Expr, b: &Expr) -> Result<Sql> {
        let operands = p.pair(a, b)?;
        let is_key =
            op == CompareOp::NotDistinct && p.null_safe_keys.contains(&[a.clone(), b.clone()]);
        match element_type(a.data_type(), b.data_type()).filter(|_| is_key) {
            Some(element) => {
                let array = |sql| {
                    Ok::<_, crate::PrintError>(
                        Sql::atom(format!("ARRAY[{}]", p.plain_cast(sql, &element)?))
                            .with(sql.holds),
                    )
                };
                Ok(array(&operands[0])?.infix("=", &array(&operands[1])?, Precedence::Comparison))
            }
            None => Ok(operands[0].infix(op.symbol(), &operands[1], Precedence::Comparison)),
        }
    }

    fn cast(&self, p: &mut Printer, operand: &Expr, target: &DataType) -> Result<Sql> {
        // No cast is printed to the opaque type, so a text constant needs its own.
        let sql =
            if target.is_opaque() { p.exactly_typed(operand)? } else { p.typed_expr(operand)? };
        p.plain_cast(&sql, target)
    }

    fn function(&self, p: &mut Printer, name: &str, exprs: &[Expr]) -> Result<Sql> {
        let arguments = p.arguments(name, exprs, |count| *count.data_type() == DataType::Int64)?;
        match (name, exprs.first().and_then(crate::print::function::unit)) {
            ("date_part", Some(unit)) => {
                p.template(&format!("EXTRACT({unit} FROM {{1}})"), &arguments)
            }
            ("date_part", None) => p.template("CAST(date_part({0}, {1}) AS NUMERIC)", &arguments),
            _ => Ok(crate::print::function::standard(name, &arguments)),
        }
    }

    fn aggregate(
        &self,
        p: &mut Printer,
        call: &AggregateCall,
        clauses: &AggregateClauses,
    ) -> Result<Sql> {
        use BuiltinAggregate::*;
        let name = match (call.builtin(), call.arguments.first().map(Expr::data_type)) {
            (Some(Min | AnyValue), Some(DataType::Boolean)) => "bool_and",
            (Some(Max), Some(DataType::Boolean)) => "bool_or",
            (Some(AnyValue), Some(DataType::Bytes | DataType::Other(_))) => "any_value",
            // any_value came with PostgreSQL 16.
            (Some(AnyValue), _) => "min",
            _ => call.function.name(),
        };
        Ok(clauses.call(name, &p.operands(&call.arguments, Printer::typed_expr)?))
    }
}

/// The one type of two arrays that compare as values of these types do.
fn element_type(a: &DataType, b: &DataType) -> Option<DataType> {
    match a {
        _ if a.is_integer() && b.is_integer() => Some(DataType::Int64),
        _ if a.is_exact_number() && b.is_exact_number() => Some(DataType::NUMERIC),
        // An array of a NULL array is empty.
        DataType::Other(name) if name.is_empty() || name.ends_with(']') => None,
        _ => (a == b).then(|| a.clone()),
    }
}
