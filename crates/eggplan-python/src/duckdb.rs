//! A DuckDB connection of Python's.

use eggplan_session::duckdb::{Connection, Database, Failure};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

struct Driver(Py<PyAny>);

impl Connection for Driver {
    fn rows(&mut self, sql: &str) -> Result<Vec<Vec<Option<String>>>, Failure> {
        let rows = Python::try_attach(|py| -> PyResult<_> {
            self.0.bind(py).call_method1("execute", (sql,))?.call_method0("fetchall")?.extract()
        });
        Ok(rows.ok_or("the interpreter is shutting down")??)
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
