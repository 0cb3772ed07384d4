//! `eggplan.Plan`.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use eggplan::ir::Query;
use eggplan::sql::{Dialect, print};
use eggplan::{Options, StopReason};
use eggplan_session::declared_views;
use eggplan_session::substrait::{Format, Imported, Writer};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::callbacks::{Callbacks, in_session};
use crate::errors::{PlanError, raise, unprintable};
use crate::keywords;
use crate::operator::Operator;
use crate::optimizer::Optimizer;

pub(crate) enum Given {
    Sql(String, Query),
    Substrait(Imported),
}

impl Given {
    fn query(&self) -> &Query {
        match self {
            Self::Sql(_, query) => query,
            Self::Substrait(imported) => imported.query(),
        }
    }

    fn text(&self) -> &str {
        match self {
            Self::Sql(text, _) => text,
            Self::Substrait(_) => "",
        }
    }
}

/// All that a plan was made from.
pub(crate) struct Request {
    pub(crate) owner: Py<Optimizer>,
    pub(crate) optimizer: eggplan::Optimizer,
    pub(crate) callbacks: Callbacks,
    pub(crate) given: Given,
    pub(crate) options: Options,
    /// Whether the options ask for a report on views.
    pub(crate) is_reported: bool,
    /// The SQL that the plan is written in, unless another is asked for.
    pub(crate) dialect: Dialect,
}

impl Request {
    pub(crate) fn plan(
        self,
        py: Python<'_>,
        deadline: Option<Instant>,
        cancel: Option<Arc<AtomicBool>>,
    ) -> PyResult<Plan> {
        let options = deadline.into_iter().fold(self.options.clone(), Options::deadline);
        let plan = self.run(py, options, cancel)?;
        Ok(Plan { plan, request: self, explained: OnceLock::new() })
    }

    fn run(
        &self,
        py: Python<'_>,
        options: Options,
        cancel: Option<Arc<AtomicBool>>,
    ) -> PyResult<eggplan::Plan> {
        let planned = self.callbacks.serve(py, |call| {
            let options = options.cancel_on(cancel.unwrap_or_else(|| call.stop.clone()));
            self.optimizer.plan_with(self.given.query(), &options)
        });
        planned?.map_err(raise)
    }
}

/// The chosen plan for one query, and where it came from.
#[pyclass(frozen, module = "eggplan")]
pub(crate) struct Plan {
    plan: eggplan::Plan,
    request: Request,
    /// The same plan with its memo and its report on views, unless planning again gave another.
    explained: OnceLock<Option<eggplan::Plan>>,
}

/// What became of one materialized view.
#[pyclass(frozen, get_all, module = "eggplan")]
pub(crate) struct ViewReport {
    view: String,
    outcome: String,
    reason: String,
    cost: Option<f64>,
}

#[pymethods]
impl ViewReport {
    fn __repr__(&self) -> String {
        format!("<ViewReport {} {}: {}>", self.view, self.outcome, self.reason)
    }
}

fn strings(names: &[impl ToString]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

impl Plan {
    /// Over a SQLite file, SQL that looks whether its views are fresh each time that it runs.
    fn lasting_sql(&self, py: Python<'_>) -> PyResult<Option<String>> {
        let Request { owner, callbacks, given, options, .. } = &self.request;
        let session = &owner.get().session;
        if !session.is_sqlite() || self.plan.views().is_empty() {
            return Ok(None);
        }
        let sql = match given {
            Given::Sql(text, _) => text.clone(),
            Given::Substrait(it) => print(it.query(), session.reading()).map_err(unprintable)?,
        };
        let write = |call: &_| session.lasting_sql(&sql, options, |it| owner.get().build(it, call));
        in_session(|| callbacks.serve(py, write)?.map_err(raise))
    }

    /// Most plans are never looked at, so what explains one is made only when it is wanted.
    fn explained(&self, py: Python<'_>) -> PyResult<Option<&eggplan::Plan>> {
        if matches!(self.plan.stop_reason(), StopReason::Deadline | StopReason::Cancelled) {
            return Ok(None);
        }
        if self.explained.get().is_none() {
            let options = self.request.options.clone().keep_memo(true).report_views(true);
            let again = self.request.run(py, options, None)?;
            let is_same = again.tree() == self.plan.tree();
            self.explained.get_or_init(|| is_same.then_some(again));
        }
        Ok(self.explained.get().and_then(Option::as_ref))
    }

    fn for_page(&self, py: Python<'_>) -> PyResult<&eggplan::Plan> {
        match self.plan.memo() {
            Some(_) if self.request.is_reported => Ok(&self.plan),
            _ => Ok(self.explained(py)?.unwrap_or(&self.plan)),
        }
    }
}

#[pymethods]
impl Plan {
    #[getter]
    fn cost(&self) -> f64 {
        self.plan.cost()
    }

    #[getter]
    fn rows(&self) -> f64 {
        self.plan.physical().root.rows
    }

    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.plan.physical().outputs.iter().map(|output| output.name.as_str()).collect()
    }

    #[getter]
    fn views(&self) -> Vec<String> {
        declared_views(self.request.optimizer.catalog(), self.plan.views())
    }

    #[getter]
    fn indexes(&self) -> Vec<String> {
        strings(self.plan.indexes())
    }

    #[getter]
    fn rules(&self) -> Vec<String> {
        strings(self.plan.rules())
    }

    #[getter]
    fn stop_reason(&self) -> &str {
        match self.plan.stop_reason() {
            StopReason::Complete => "complete",
            StopReason::Deadline => "timeout",
            StopReason::Cancelled => "cancelled",
            _ => "work_budget",
        }
    }

    #[getter]
    fn view_report(&self, py: Python<'_>) -> PyResult<Vec<ViewReport>> {
        let plan = if self.request.is_reported { Some(&self.plan) } else { self.explained(py)? };
        let plan = plan.ok_or_else(|| {
            PlanError::new_err("this plan cannot be made again to report on; use report_views=True")
        })?;
        let report = |it: &eggplan::ViewReport| ViewReport {
            view: it.view.to_string(),
            outcome: it.outcome.to_string(),
            reason: it.reason.clone(),
            cost: it.cost,
        };
        Ok(plan.view_report().iter().map(report).collect())
    }

    #[getter]
    fn root(&self) -> Operator {
        Operator::root_of(&self.plan)
    }

    /// Every operator, each before its inputs.
    fn walk(&self) -> Vec<Operator> {
        self.root().walk()
    }

    /// The plan as one statement that keeps its join order.
    #[pyo3(signature = (dialect = None))]
    fn to_sql(&self, py: Python<'_>, dialect: Option<&str>) -> PyResult<String> {
        let dialect = dialect.map_or(Ok(self.request.dialect), keywords::dialect)?;
        if let Given::Substrait(imported) = &self.request.given {
            imported.require_sql(&self.plan.to_query()).map_err(raise)?;
        }
        if dialect == Dialect::Sqlite
            && let Some(sql) = self.lasting_sql(py)?
        {
            return Ok(sql);
        }
        py.detach(|| self.plan.to_sql(dialect)).map_err(unprintable)
    }

    /// The plan as Substrait, in its join order.
    #[pyo3(signature = (*, format = "protobuf", strict = false))]
    fn to_substrait(&self, py: Python<'_>, format: &str, strict: bool) -> PyResult<Vec<u8>> {
        let format = match format {
            "protobuf" => Format::Protobuf,
            "json" => Format::Json,
            _ => return Err(PyValueError::new_err("the formats are protobuf and json")),
        };
        let mut writer = Writer::new(self.request.optimizer.catalog()).strict(strict);
        if let Given::Substrait(imported) = &self.request.given {
            writer = writer.answering(imported);
        }
        py.detach(|| writer.write(&self.plan, format)).map_err(raise)
    }

    /// The plan as JSON text.
    fn to_json(&self) -> String {
        self.plan.to_json().to_string()
    }

    /// The plan in Graphviz's DOT language.
    fn to_dot(&self) -> String {
        self.plan.to_dot()
    }

    /// The explain page.
    fn to_html(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.for_page(py)?.to_html(self.request.given.text()))
    }

    fn _repr_html_(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.for_page(py)?.to_html_element(self.request.given.text()))
    }

    fn __repr__(&self) -> String {
        self.plan.to_string()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.request.owner)?;
        self.request.callbacks.traverse(&visit)
    }
}
