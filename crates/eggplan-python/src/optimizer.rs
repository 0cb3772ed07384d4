//! `eggplan.Optimizer`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use eggplan::ir::Catalog;
use eggplan::{Method, Options};
use eggplan_session::{
    Context, Error, Hints, Session, Settings, Target, declared_view, declared_views,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyMapping, PyMemoryView, PyString};
use pyo3::{PyTraverseError, PyVisit};

use crate::callbacks::{Call, Callbacks, in_session};
use crate::errors::{raise, warn};
use crate::keywords::{Keywords, dialect, target, texts};
use crate::plan::{Given, Plan, Request};
use crate::{costs, duckdb, statistics};

/// The operators that an engine can be told to do without.
const METHODS: [Method; 12] = {
    use Method::*;
    [
        IndexScan,
        BackwardScan,
        SkipScan,
        IndexUnion,
        IndexIntersection,
        HashJoin,
        MergeJoin,
        NestedLoopJoin,
        IndexLookupJoin,
        Apply,
        HashAggregate,
        TopN,
    ]
};

/// Turns queries into their cheapest plans. Threads may share one.
#[pyclass(frozen, module = "eggplan")]
pub(crate) struct Optimizer {
    pub(crate) session: Session,
    callbacks: Callbacks,
    without: Vec<Method>,
}

/// Stops the planning that it was given to, from any thread.
#[pyclass(frozen, module = "eggplan")]
#[derive(Default)]
pub(crate) struct Cancel(Arc<AtomicBool>);

#[pymethods]
impl Cancel {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[pymethods]
impl Optimizer {
    #[new]
    #[pyo3(signature = (schema = None, **settings))]
    fn new(
        py: Python<'_>,
        schema: Option<&Bound<'_, PyAny>>,
        settings: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let (mut keywords, mut settings) = (Keywords::new(settings), Settings::default());
        settings.schemas = schema.map_or(Ok(Vec::new()), |it| texts("schema", it))?;
        settings.reading = read_as(&mut keywords)?;
        allow_views(&mut keywords, &mut settings)?;
        Self::open(py, keywords, settings, Session::declared)
    }

    /// An optimizer for a SQLite file, which it only reads.
    #[staticmethod]
    #[pyo3(signature = (path, **settings))]
    fn from_sqlite(
        py: Python<'_>,
        path: PathBuf,
        settings: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let (mut keywords, mut settings) = (Keywords::new(settings), Settings::default());
        (settings.schemas, settings.reading) = (keywords.texts("schema")?, read_as(&mut keywords)?);
        settings.trust_schema = keywords.flag("trust_schema")?;
        Self::open(py, keywords, settings, |settings| Session::sqlite(path, settings))
    }

    /// An optimizer for a PostgreSQL database, which it only reads.
    #[staticmethod]
    #[pyo3(signature = (address, **settings))]
    fn from_postgres(
        py: Python<'_>,
        address: &str,
        settings: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let (mut keywords, mut settings) = (Keywords::new(settings), Settings::default());
        settings.schemas = keywords.texts("schema")?;
        allow_views(&mut keywords, &mut settings)?;
        Self::open(py, keywords, settings, |settings| Session::postgres(address, settings))
    }

    /// An optimizer for a DuckDB connection, which it only reads.
    #[staticmethod]
    #[pyo3(signature = (connection, **settings))]
    fn from_duckdb(
        connection: &Bound<'_, PyAny>,
        settings: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let (mut keywords, mut settings) = (Keywords::new(settings), Settings::default());
        (settings.schemas, settings.reading) = (keywords.texts("schema")?, read_as(&mut keywords)?);
        let open = duckdb::opener(connection)?;
        Self::open(connection.py(), keywords, settings, |settings| {
            Session::duckdb(open()?, settings)
        })
    }

    /// The cheapest plan for one statement.
    #[pyo3(signature = (sql, **options))]
    fn plan(
        this: &Bound<'_, Self>,
        sql: &str,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Plan> {
        Self::plan_from(this, options, |session, target| {
            let (query, context) = session.bind(sql, target)?;
            Ok((Given::Sql(sql.to_owned(), query), context))
        })
    }

    /// The cheapest plan for a Substrait plan, as protobuf or as JSON.
    #[pyo3(signature = (data, **options))]
    fn plan_substrait(
        this: &Bound<'_, Self>,
        data: &Bound<'_, PyAny>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Plan> {
        let bytes = match data.cast::<PyString>() {
            Ok(json) => json.encode_utf8()?,
            Err(_) => PyMemoryView::from(data)?.call_method0("tobytes")?.cast_into::<PyBytes>()?,
        };
        let bytes = bytes.as_bytes();
        Self::plan_from(this, options, |session, target| {
            let (imported, context) = session.import(bytes, target)?;
            Ok((Given::Substrait(imported), context))
        })
    }

    /// Lets the table `name` answer for the query `sql`.
    fn add_view(&self, py: Python<'_>, name: &str, sql: &str) -> PyResult<()> {
        self.ask(py, |session| session.add_view(name, sql))
    }

    /// Keeps a materialized view from answering queries.
    fn drop_view(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.ask(py, |session| session.drop_view(name))
    }

    #[getter]
    fn tables(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        Ok(self.ask(py, Session::catalog)?.names().iter().map(ToString::to_string).collect())
    }

    #[getter]
    fn views(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        let catalog = self.ask(py, Session::catalog)?;
        let views = catalog.materialized_views().into_iter().map(|view| view.table.name.clone());
        Ok(declared_views(&*catalog, &Vec::from_iter(views)))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.callbacks.traverse(&visit)
    }
}

fn read_as(keywords: &mut Keywords<'_>) -> PyResult<Option<eggplan::sql::Dialect>> {
    keywords.get::<String>("read_as")?.as_deref().map(dialect).transpose()
}

fn allow_views(keywords: &mut Keywords<'_>, settings: &mut Settings) -> PyResult<()> {
    settings.allow_views = keywords.texts("allow_view")?;
    settings.allow_all_views = keywords.flag("allow_views")?;
    Ok(())
}

fn method(name: &String) -> PyResult<Method> {
    let names = METHODS.map(|method| format!("{method:?}"));
    names.iter().position(|it| it == name).map(|at| METHODS[at]).ok_or_else(|| {
        PyValueError::new_err(format!(
            "cannot do without {name:?}; there are: {}",
            names.join(", ")
        ))
    })
}

impl Optimizer {
    fn open(
        py: Python<'_>,
        mut keywords: Keywords<'_>,
        mut settings: Settings,
        open: impl FnOnce(Settings) -> Result<Session, Error> + Send,
    ) -> PyResult<Self> {
        let mut callbacks = Callbacks::default();
        match keywords.object("statistics")? {
            None => {}
            Some(text) if text.is_instance_of::<PyString>() => {
                settings.statistics.push(text.extract()?)
            }
            Some(file) if file.cast::<PyMapping>().is_ok() => {
                settings.statistics.push(statistics::to_json(&file)?);
            }
            Some(object) if object.hasattr("rows")? => callbacks.statistics = Some(object.unbind()),
            Some(_) => {
                let message = "statistics must be a mapping, JSON, or an object with a method rows";
                return Err(PyTypeError::new_err(message));
            }
        }
        callbacks.estimator = keywords.callable("estimator")?;
        callbacks.cost_model = keywords.callable("cost_model")?;
        let without = keywords.texts("without")?.iter().map(method).collect::<PyResult<_>>()?;
        keywords.finish()?;
        let session = py.detach(|| open(settings)).map_err(raise)?;
        warn(py, &session)?;
        Ok(Self { session, callbacks, without })
    }

    /// A session has a lock, and must never be waited for with the interpreter's.
    fn ask<T: Send>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&Session) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let answer = in_session(|| py.detach(|| question(&self.session)).map_err(raise))?;
        warn(py, &self.session)?;
        Ok(answer)
    }

    fn plan_from(
        this: &Bound<'_, Self>,
        options: Option<&Bound<'_, PyDict>>,
        read: impl FnOnce(&Session, Option<Target>) -> Result<(Given, Arc<Context>), Error> + Send,
    ) -> PyResult<Plan> {
        let (py, owner, mut keywords) = (this.py(), this.clone().unbind(), Keywords::new(options));
        let this = this.get();
        let target = keywords.get::<String>("dialect")?.as_deref().map(target).transpose()?;
        let hints = hints(&mut keywords)?;
        let (prefers, keeps_order) =
            (keywords.flag("prefer_views")?, keywords.flag("keep_join_order")?);
        let (keeps_memo, is_reported) =
            (keywords.flag("keep_memo")?, keywords.flag("report_views")?);
        let (disabled, budget) = (keywords.texts("disable_rule")?, keywords.get("work_budget")?);
        let deadline = keywords.get("timeout")?.map(deadline).transpose()?.flatten();
        let cancel = keywords.get::<Py<Cancel>>("cancel")?.map(|it| it.get().0.clone());
        let callbacks =
            Callbacks { veto: keywords.callable("veto_views")?, ..this.callbacks.clone_ref(py) };
        keywords.finish()?;

        let (given, context) = this.ask(py, |session| read(session, target))?;
        let mut options = (hints.options(context.catalog()).map_err(raise)?)
            .prefer_views(prefers)
            .keep_join_order(keeps_order)
            .keep_memo(keeps_memo)
            .report_views(is_reported);
        options = disabled.iter().fold(options, Options::disable_rule);
        options = budget.into_iter().fold(options, Options::work_budget);
        if callbacks.veto.is_some() {
            let catalog = context.catalog().clone();
            options = options.veto_views(move |view| {
                let name = declared_view(&*catalog, &view.table.name).to_string();
                Call::current()?.ask(|it| &it.veto, |veto| veto.call1((name,))?.extract())
            });
        }
        let optimizer = callbacks
            .serve(py, |call| context.optimizer(|| this.build(&context, call)).cloned())?;
        let optimizer = optimizer.map_err(raise)?;
        let dialect = match context.target() {
            Target::Sql(dialect) => dialect,
            _ => this.session.reading(),
        };
        Request { owner, optimizer, callbacks, given, options, is_reported, dialect }
            .plan(py, deadline, cancel)
    }

    pub(crate) fn build(
        &self,
        context: &Context,
        call: &Call,
    ) -> Result<eggplan::Optimizer, eggplan::Error> {
        let engine =
            self.without.iter().fold(context.target().engine(), |it, method| it.without(*method));
        let mut builder = context.builder();
        if self.callbacks.statistics.is_some() || self.callbacks.estimator.is_some() {
            builder = builder.statistics(statistics::Asked(context.statistics().clone()));
        }
        if self.callbacks.cost_model.is_some() {
            builder = builder.cost_model(costs::Asked(engine.weights().clone()));
        }
        let built = builder.engine(engine).build()?;
        // Its estimates of the views would lack the callback's answers, so it must not be kept.
        if call.has_failed() {
            Err(eggplan::Error::NoPlan("a callback failed".into()))
        } else {
            Ok(built)
        }
    }
}

fn hints(keywords: &mut Keywords<'_>) -> PyResult<Hints> {
    let mut hints = Hints::default();
    hints.force_view = keywords.texts("force_view")?;
    hints.forbid_view = keywords.texts("forbid_view")?;
    hints.force_index = keywords.texts("force_index")?;
    hints.forbid_index = keywords.texts("forbid_index")?;
    for written in keywords.texts("force_join")? {
        let refuse = |fault| PyValueError::new_err(format!("force_join={written:?}: {fault}"));
        hints.force_join.push(written.parse().map_err(refuse)?);
    }
    Ok(hints)
}

/// A time too far off for the clock is none.
fn deadline(seconds: f64) -> PyResult<Option<Instant>> {
    if seconds.is_nan() || seconds < 0.0 {
        return Err(PyValueError::new_err("timeout must be zero or more seconds"));
    }
    Ok(Duration::try_from_secs_f64(seconds).ok().and_then(|it| Instant::now().checked_add(it)))
}
