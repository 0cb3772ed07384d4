//! The functions by which SQLite computes what PostgreSQL would.
//!
//! [`print_for_extended_sqlite`](eggplan::sql::print_for_extended_sqlite) writes SQL that calls them.

mod decimal;
mod operation;
mod stored;
mod sum;
mod text;

use eggplan::ir::EvalError;
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value as Stored, ValueRef};

use self::operation::Operation;
pub(crate) use self::text::md5;

type Evaluated<T> = Result<T, EvalError>;

/// Gives the connection what [`print_for_extended_sqlite`](eggplan::sql::print_for_extended_sqlite)
/// needs, unless it has that. [`Store::print`](crate::Store::print) does this by itself.
pub fn add_postgres_functions(connection: &Connection) -> rusqlite::Result<()> {
    crate::add_math_functions(connection)?;
    if connection.prepare("SELECT eggplan_number(1)").is_ok() {
        return Ok(());
    }
    // Other programs lack them, so a file's own views and indexes must not come to call them.
    let flags = FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_DIRECTONLY;
    connection.create_scalar_function("eggplan_eval", -1, flags, |call| {
        if call.is_empty() {
            return Err(raised(failed("eggplan_eval needs a signature")));
        }
        let operation =
            call.get_or_create_aux(0, |text| Operation::parse(text.as_str().unwrap_or_default()))?;
        let operands: Vec<_> = (1..call.len()).map(|position| call.get_raw(position)).collect();
        operation.apply(&operands).map_err(raised)
    })?;
    connection.create_window_function(
        "eggplan_sum",
        1,
        flags,
        sum::Sum::<bigdecimal::BigDecimal>::new(),
    )?;
    connection.create_window_function(
        "eggplan_sum_intervals",
        1,
        flags,
        sum::Sum::<eggplan::ir::Interval>::new(),
    )?;
    connection.create_collation("eggplan_interval", |a, b| {
        let length = |text| stored::interval(text).ok().map(|span| span.nominal_microseconds());
        length(a).cmp(&length(b))
    })?;
    let of_decimal = |name: &str, compute: fn(ValueRef<'_>) -> Evaluated<Stored>| {
        connection.create_scalar_function(name, 1, flags, move |call| match call.get_raw(0) {
            ValueRef::Null => Ok(Stored::Null),
            digits => compute(digits).map_err(raised),
        })
    };
    of_decimal("eggplan_key", |digits| Ok(decimal::key(&decimal::read(digits)?).into()))?;
    of_decimal("eggplan_of_key", |key| {
        let key = stored::text(key)?;
        Ok(decimal::held(&decimal::read(key.rsplit('=').next().unwrap_or_default().into())?))
    })?;
    of_decimal("eggplan_nearest", |digits| Ok(decimal::nearest(&decimal::read(digits)?)))?;
    of_decimal("eggplan_number", |digits| Ok(decimal::held(&decimal::read(digits)?)))
}

fn failed(why: impl Into<String>) -> EvalError {
    EvalError::Failed(why.into())
}

fn raised(error: EvalError) -> rusqlite::Error {
    rusqlite::Error::UserFunctionError(error.into())
}
