//! A DuckDB connection of Python's.

use std::cell::Cell;

use eggplan_session::duckdb::{Connection, Database, Failure};
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;

thread_local! {
    /// Whether this thread waits for DuckDB, and so may hold a session's lock.
    static IS_READING: Cell<bool> = const { Cell::new(false) };
}

struct Driver(Py<PyAny>);

impl Connection for Driver {
    fn rows(&mut self, sql: &str) -> Result<Vec<Vec<Option<String>>>, Failure> {
        IS_READING.set(true);
        let rows = Python::try_attach(|py| -> PyResult<_> {
            self.0.bind(py).call_method1("execute", (sql,))?.call_method0("fetchall")?.extract()
        });
        IS_READING.set(false);
        Ok(rows.ok_or("the interpreter is shutting down")??)
    }
}

/// Refuses a call from a signal handler, say, that would wait for its own thread.
pub(crate) fn check_not_reading() -> PyResult<()> {
    match IS_READING.get() {
        true => Err(PyRuntimeError::new_err("cannot use an optimizer while it reads from DuckDB")),
        false => Ok(()),
    }
}

/// What opens the database, which needs no interpreter's lock.
pub(crate) fn opener(
    connection: &Bound<'_, PyAny>,
) -> PyResult<impl FnOnce() -> Result<Database, eggplan_session::duckdb::Error> + Send + use<>> {
    if !(connection.hasattr("cursor")? && connection.hasattr("sql")?) {
        let found = connection.get_type().name()?;
        return Err(PyTypeError::new_err(format!("expected a DuckDB connection, and not {found}")));
    }
    let spare = Driver(connection.call_method0("cursor")?.unbind());
    let mut own = Driver(connection.clone().unbind());
    Ok(move || Database::new(&mut own, Box::new(spare)))
}
