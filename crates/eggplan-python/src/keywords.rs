//! Arguments that are given by keyword.

use eggplan::sql::Dialect;
use eggplan_session::Target;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

/// The keywords of one call. `None` is as good as leaving one out.
pub(crate) struct Keywords<'py> {
    given: Option<Bound<'py, PyDict>>,
    known: Vec<&'static str>,
}

impl<'py> Keywords<'py> {
    pub(crate) fn new(given: Option<&Bound<'py, PyDict>>) -> Self {
        Self { given: given.cloned(), known: Vec::new() }
    }

    pub(crate) fn object(&mut self, name: &'static str) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.known.push(name);
        let Some(given) = &self.given else { return Ok(None) };
        Ok(given.get_item(name)?.filter(|value| !value.is_none()))
    }

    pub(crate) fn get<T: FromPyObjectOwned<'py>>(
        &mut self,
        name: &'static str,
    ) -> PyResult<Option<T>> {
        self.object(name)?.map(|value| extract(name, &value)).transpose()
    }

    pub(crate) fn flag(&mut self, name: &'static str) -> PyResult<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    pub(crate) fn texts(&mut self, name: &'static str) -> PyResult<Vec<String>> {
        self.object(name)?.map_or(Ok(Vec::new()), |value| texts(name, &value))
    }

    pub(crate) fn callable(&mut self, name: &'static str) -> PyResult<Option<Py<PyAny>>> {
        match self.object(name)? {
            Some(other) if !other.is_callable() => {
                Err(PyTypeError::new_err(format!("{name} must be callable")))
            }
            found => Ok(found.map(Bound::unbind)),
        }
    }

    /// Refuses any keyword that was not asked for.
    pub(crate) fn finish(self) -> PyResult<()> {
        for key in self.given.iter().flat_map(|given| given.keys()) {
            if !self.known.contains(&&*key.extract::<String>()?) {
                let known = self.known.join(", ");
                let message = format!("unexpected keyword argument {key:?}; there are: {known}");
                return Err(PyTypeError::new_err(message));
            }
        }
        Ok(())
    }
}

fn extract<'py, T: FromPyObjectOwned<'py>>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<T> {
    value.extract::<T>().map_err(|error| named(name, error.into(), value.py()))
}

fn named(name: &str, error: PyErr, py: Python<'_>) -> PyErr {
    match error.is_instance_of::<PyTypeError>(py) {
        true => PyTypeError::new_err(format!("{name}: {}", error.value(py))),
        false => error,
    }
}

/// One string, or any number of them.
pub(crate) fn texts(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Vec<String>> {
    if value.is_instance_of::<PyString>() {
        return Ok(vec![value.extract()?]);
    }
    let items = value.try_iter().map_err(|error| named(name, error, value.py()))?;
    items.map(|item| extract(name, &item?)).collect()
}

pub(crate) fn target(name: &str) -> PyResult<Target> {
    if name == "substrait" { Ok(Target::Substrait) } else { dialect(name).map(Target::Sql) }
}

pub(crate) fn dialect(name: &str) -> PyResult<Dialect> {
    match name {
        "postgres" | "postgresql" => Ok(Dialect::Postgres),
        "sqlite" => Ok(Dialect::Sqlite),
        "duckdb" => Ok(Dialect::DuckDb),
        _ => Err(PyValueError::new_err(format!(
            "there is no dialect {name:?}; there are: postgres, sqlite, duckdb"
        ))),
    }
}
