//! Calls from the optimizer back into Python.
//!
//! The optimizer's traits cannot fail, and threads share one optimizer. So each thread keeps a stack
//! of the calls that it is in. A callback's exception is put in the innermost, planning is cut short,
//! and the exception is raised when that call returns.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use eggplan::ir::{ColumnStatistics, TableName};
use pyo3::exceptions::{PyRecursionError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

/// Each level takes much more of the machine's stack than Python reckons with.
const MOST_NESTED: usize = 8;

thread_local! {
    static CALLS: RefCell<Vec<Arc<Call>>> = const { RefCell::new(Vec::new()) };
    /// Whether this thread may hold a session's lock.
    static IS_IN_SESSION: Cell<bool> = const { Cell::new(false) };
}

/// Runs a closure when it is dropped.
struct Finally(fn());

impl Drop for Finally {
    fn drop(&mut self) {
        self.0();
    }
}

/// Runs `work`, which takes a session's lock. Python may run meanwhile, as in a signal handler while
/// DuckDB is read. A call from there is refused, since it would wait for its own thread.
pub(crate) fn in_session<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    if IS_IN_SESSION.replace(true) {
        return Err(PyRuntimeError::new_err("cannot plan while this thread reads a database"));
    }
    let _leave = Finally(|| IS_IN_SESSION.set(false));
    work()
}

/// The user's objects. No Rust optimizer holds them, so the garbage collector sees every reference.
#[derive(Default)]
pub(crate) struct Callbacks {
    pub(crate) statistics: Option<Py<PyAny>>,
    pub(crate) estimator: Option<Py<PyAny>>,
    pub(crate) cost_model: Option<Py<PyAny>>,
    pub(crate) veto: Option<Py<PyAny>>,
}

pub(crate) type Answers<K, V> = Mutex<HashMap<K, Option<V>>>;

/// One call from Python.
pub(crate) struct Call {
    pub(crate) callbacks: Callbacks,
    /// What the user's statistics have said, since the optimizer asks again and again.
    pub(crate) rows: Answers<TableName, f64>,
    pub(crate) columns: Answers<(TableName, usize), Arc<ColumnStatistics>>,
    /// Set once a callback has failed.
    pub(crate) stop: Arc<AtomicBool>,
    failure: OnceLock<PyErr>,
}

impl Callbacks {
    pub(crate) fn clone_ref(&self, py: Python<'_>) -> Self {
        let [statistics, estimator, cost_model, veto] =
            self.all().map(|it| it.map(|it| it.clone_ref(py)));
        Self { statistics, estimator, cost_model, veto }
    }

    pub(crate) fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.all().into_iter().try_for_each(|it| visit.call(it))
    }

    fn all(&self) -> [Option<&Py<PyAny>>; 4] {
        [&self.statistics, &self.estimator, &self.cost_model, &self.veto].map(Option::as_ref)
    }

    /// Runs `work` without the interpreter's lock, and raises the first exception of a callback.
    pub(crate) fn serve<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Call) -> T + Send,
    ) -> PyResult<T> {
        if CALLS.with_borrow(Vec::len) >= MOST_NESTED {
            let message = format!("callbacks may plan at most {MOST_NESTED} levels deep");
            return Err(PyRecursionError::new_err(message));
        }
        let (rows, columns, stop, failure) = Default::default();
        let call = Arc::new(Call { callbacks: self.clone_ref(py), rows, columns, stop, failure });
        CALLS.with_borrow_mut(|calls| calls.push(call.clone()));
        let _leave = Finally(|| drop(CALLS.with_borrow_mut(Vec::pop)));
        let done = py.detach(|| work(&call));
        call.failure.get().map_or(Ok(done), |failure| Err(failure.clone_ref(py)))
    }
}

impl Call {
    /// The innermost call of this thread.
    pub(crate) fn current() -> Option<Arc<Self>> {
        CALLS.with_borrow(|calls| calls.last().cloned())
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// What `question` gets from the callback that `which` picks, unless any has failed.
    pub(crate) fn ask<T>(
        &self,
        which: fn(&Callbacks) -> &Option<Py<PyAny>>,
        question: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<Option<T>>,
    ) -> Option<T> {
        let callback = which(&self.callbacks).as_ref().filter(|_| !self.has_failed())?;
        Python::try_attach(|py| {
            question(callback.bind(py)).unwrap_or_else(|failure| {
                self.failure.get_or_init(|| failure);
                self.stop.store(true, Ordering::Relaxed);
                None
            })
        })?
    }
}

/// A callback's answer as a number of rows or a cost.
pub(crate) fn figure(answer: &Bound<'_, PyAny>, what: &str) -> PyResult<Option<f64>> {
    match answer.extract::<Option<f64>>()? {
        Some(wrong) if wrong.is_nan() || wrong < 0.0 => {
            Err(PyValueError::new_err(format!("{what} must be zero or more, and not {wrong}")))
        }
        figure => Ok(figure),
    }
}
