//! Calls of built-in functions, as far as the engines agree on them.

use eggplan_ir::{DataType, Expr, ScalarFunction, Value, Volatility};
use itertools::Itertools;

use super::sql::{self, Precedence, Sql, VOLATILE};
use super::{Printer, Result, names};

/// The functions whose integers are positions or counts, and so are not `bigint`.
const COUNTING: &[&str] = &[
    "chr",
    "left",
    "lpad",
    "make_date",
    "repeat",
    "right",
    "round",
    "rpad",
    "split_part",
    "substring",
    "trunc",
];

impl Printer {
    pub(crate) fn call(&mut self, function: &ScalarFunction, arguments: &[Expr]) -> Result<Sql> {
        let sql = match function.builtin_name() {
            Some(name) => self.writer.function(self, name, arguments)?,
            None => self.opaque_call(function, arguments)?,
        };
        Ok(if function.volatility() == Volatility::Volatile { sql.with(VOLATILE) } else { sql })
    }

    /// The arguments of a built-in function. A count that `is_wide` on the engine is narrowed.
    pub(crate) fn arguments(
        &mut self,
        name: &str,
        exprs: &[Expr],
        is_wide: fn(&Expr) -> bool,
    ) -> Result<Vec<Sql>> {
        let printed = self.operands(exprs, Self::typed_expr)?;
        let adjust = |(expr, sql): (&Expr, Sql)| match name {
            "coalesce" | "greatest" | "least" => self.writer.alternative(self, sql, expr, exprs),
            "concat" | "concat_ws" if *expr.data_type() == DataType::Boolean => {
                self.template("CASE {0} WHEN TRUE THEN 't' WHEN FALSE THEN 'f' END", &[sql])
            }
            _ if COUNTING.contains(&name) && is_wide(expr) => {
                self.plain_cast(&sql, &DataType::Int32)
            }
            _ => Ok(sql),
        };
        exprs.iter().zip(printed).map(adjust).collect()
    }

    /// Refuses a call, by its name and the types of its arguments.
    pub fn refuse_call<T>(&self, name: &str, arguments: &[Expr]) -> Result<T> {
        let shown = arguments.iter().map(|argument| match argument.as_literal() {
            Some(Value::Text(text)) => format!("'{text}'"),
            _ => argument.data_type().to_string(),
        });
        self.refuse(format!("the function {name}({})", shown.format(", ")))
    }
}

/// The call as PostgreSQL spells it.
pub(crate) fn standard(name: &str, arguments: &[Sql]) -> Sql {
    match (name, arguments) {
        ("||", [a, b]) => concatenate(a, b),
        ("&" | "|" | "<<" | ">>", [a, b]) => Sql::call("", &[a.infix(name, b, Precedence::Other)]),
        ("coalesce" | "greatest" | "least", [only]) => only.clone(),
        ("current_date" | "localtime" | "localtimestamp", _) => Sql::atom(name.to_uppercase()),
        _ => Sql::call(name, arguments),
    }
}

fn concatenate(a: &Sql, b: &Sql) -> Sql {
    let is_chain = a.precedence == Precedence::Other && !a.has(sql::COLLATE);
    let left = a.at(if is_chain { Precedence::Other } else { Precedence::Atom });
    Sql::new(format!("{left} || {}", b.at(Precedence::Atom)), Precedence::Other, a.holds | b.holds)
}

pub(crate) fn is_at_least(expr: &Expr, least: i64) -> bool {
    matches!(expr.as_literal(), Some(Value::Integer(n)) if *n >= least)
}

/// The unit of time that this argument names, if it is a constant.
pub(crate) fn unit(argument: &Expr) -> Option<&str> {
    argument.as_literal()?.as_str().filter(|unit| names::is_word(unit))
}
