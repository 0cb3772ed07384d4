//! Rust's errors as the exceptions of `python/eggplan/_errors.py`.

use std::ffi::CString;

use eggplan::sql::{PrintError, SqlErrorKind};
use eggplan_session::{Error, Session, duckdb, sqlite, substrait};
use pyo3::prelude::*;
use pyo3::{PyTypeInfo, import_exception};

import_exception!(eggplan._errors, SqlError);
import_exception!(eggplan._errors, SubstraitError);
import_exception!(eggplan._errors, PlanError);
import_exception!(eggplan._errors, UnsupportedError);
import_exception!(eggplan._errors, StatisticsError);
import_exception!(eggplan._errors, DatabaseError);
import_exception!(eggplan._errors, SkippedWarning);

pub(crate) fn raise(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Sql { error, text, .. } => in_sql(&error, text),
        Error::Substrait(error) => in_substrait(&error),
        Error::Plan(eggplan::Error::Print(error)) => unprintable(error),
        Error::DuckDb(duckdb::Error::Connection(failure)) => match failure.downcast::<PyErr>() {
            Ok(itself) => *itself,
            Err(other) => DatabaseError::new_err(other.to_string()),
        },
        Error::Sqlite(sqlite::Error::Plan(error)) => raise(error),
        Error::Sqlite(sqlite::Error::Print(error)) => unprintable(error),
        error @ Error::Statistics(_) => StatisticsError::new_err(error.to_string()),
        error @ (Error::Plan(_) | Error::Name(_)) => PlanError::new_err(error.to_string()),
        error => DatabaseError::new_err(error.to_string()),
    }
}

pub(crate) fn unprintable(error: PrintError) -> PyErr {
    UnsupportedError::new_err(error.to_string())
}

fn in_sql(error: &eggplan::sql::SqlError, text: String) -> PyErr {
    let kind = match error.kind() {
        SqlErrorKind::Syntax => "syntax",
        SqlErrorKind::UnknownName => "unknown_name",
        SqlErrorKind::AmbiguousName => "ambiguous_name",
        SqlErrorKind::Type => "type",
        SqlErrorKind::Unsupported => "unsupported",
        SqlErrorKind::TooLarge => "too_large",
        _ => "invalid",
    };
    // Python counts characters.
    let position = |byte| Some(text.get(..byte)?.chars().count());
    let span = error.span().and_then(|span| position(span.start).zip(position(span.end)));
    let (message, help) = (error.message().to_owned(), error.help().map(str::to_owned));
    SqlError::new_err((message, kind, text, error.line(), error.column(), span, help))
}

fn in_substrait(error: &substrait::Error) -> PyErr {
    let kind = match error.kind() {
        substrait::ErrorKind::UnknownName => "unknown_name",
        substrait::ErrorKind::Unsupported => "unsupported",
        substrait::ErrorKind::TooLarge => "too_large",
        _ => "invalid",
    };
    SubstraitError::new_err((error.message().to_owned(), kind, error.place()))
}

/// Tells the caller what the session has skipped.
pub(crate) fn warn(py: Python<'_>, session: &Session) -> PyResult<()> {
    py.detach(|| session.take_warnings()).iter().try_for_each(|warning| {
        let message = CString::new(warning.replace('\0', "\\0"))?;
        PyErr::warn(py, &SkippedWarning::type_object(py), &message, 1)
    })
}
