//! Statistics and row estimates from Python.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use eggplan::ir::{
    ColumnGroup, ColumnStatistics, Columns, KeyBuckets, MemoryCatalog, MemoryStatistics, Op, Rel,
    RowSample, Scan, Statistics, Table,
};
use eggplan::statistics_file;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::callbacks::{Call, figure};
use crate::errors::StatisticsError;

/// The user's answers, over the figures that the session has.
pub(crate) struct Asked(pub(crate) Arc<MemoryStatistics>);

/// A mapping in the form of a statistics file, as that file's text.
pub(crate) fn to_json(mapping: &Bound<'_, PyAny>) -> PyResult<String> {
    mapping.py().import("eggplan._json")?.call_method1("dumps", (mapping,))?.extract()
}

fn remembered<K: Eq + Hash, V: Clone>(
    known: &Mutex<HashMap<K, V>>,
    key: K,
    ask: impl FnOnce() -> V,
) -> V {
    let lock = || known.lock().unwrap_or_else(PoisonError::into_inner);
    let found = lock().get(&key).cloned();
    found.unwrap_or_else(|| {
        let answer = ask();
        lock().insert(key, answer.clone());
        answer
    })
}

fn ask_column(
    statistics: &Bound<'_, PyAny>,
    table: &Table,
    position: usize,
) -> PyResult<Option<Arc<ColumnStatistics>>> {
    let (Some(method), Some(column)) =
        (statistics.getattr_opt("column")?, table.columns.get(position))
    else {
        return Ok(None);
    };
    let mut file = method.call1((table.name.to_string(), column.name.as_str()))?;
    if file.is_none() {
        return Ok(None);
    }
    for key in [&column.name, "columns", &table.name.name, "tables"] {
        file = [(key, file)].into_py_dict(statistics.py())?.into_any();
    }
    let (mut catalog, mut read) = (MemoryCatalog::new(), MemoryStatistics::new());
    let alone = Arc::new(Table::new(table.name.name.clone(), [column.clone()]));
    catalog.add_table(alone.clone());
    let faults = statistics_file::load(&to_json(&file)?, &catalog, &mut read);
    match faults.unwrap_or_else(|error| vec![error.to_string()]).pop() {
        Some(fault) => {
            Err(StatisticsError::new_err(fault.trim_start_matches("skipped ").to_owned()))
        }
        None => Ok(read.column(&alone, 0)),
    }
}

impl Asked {
    /// The session's figures, unless the user's object may contradict them.
    fn whole_tables(&self, table: &Table) -> Option<&MemoryStatistics> {
        self.asked_rows(table).is_none().then_some(&*self.0)
    }

    fn asked_rows(&self, table: &Table) -> Option<f64> {
        let call = Call::current()?;
        remembered(&call.rows, table.name.clone(), || {
            call.ask(
                |it| &it.statistics,
                |it| figure(&it.call_method1("rows", (table.name.to_string(),))?, "a table's rows"),
            )
        })
    }
}

impl Statistics for Asked {
    fn rows(&self, table: &Table) -> Option<f64> {
        self.asked_rows(table).or_else(|| self.0.rows(table))
    }

    fn column(&self, table: &Table, position: usize) -> Option<Arc<ColumnStatistics>> {
        let call = Call::current()?;
        let ask = || call.ask(|it| &it.statistics, |it| ask_column(it, table, position));
        remembered(&call.columns, (table.name.clone(), position), ask)
            .or_else(|| self.0.column(table, position))
    }

    fn sample(&self, table: &Table) -> Option<Arc<RowSample>> {
        self.whole_tables(table)?.sample(table)
    }

    fn key_buckets(&self, table: &Table) -> Vec<Arc<KeyBuckets>> {
        self.whole_tables(table).map(|it| it.key_buckets(table)).unwrap_or_default()
    }

    fn column_groups(&self, table: &Table) -> Vec<Arc<ColumnGroup>> {
        self.whole_tables(table).map(|it| it.column_groups(table)).unwrap_or_default()
    }

    fn subplan_rows(&self, subplan: &Rel) -> Option<f64> {
        let estimate =
            |it: &Bound<'_, PyAny>| figure(&it.call1((Subplan(subplan.clone()),))?, "an estimate");
        Call::current()?.ask(|it| &it.estimator, estimate).or_else(|| self.0.subplan_rows(subplan))
    }

    fn knows_subplans(&self) -> bool {
        self.0.knows_subplans()
            || Call::current().is_some_and(|it| it.callbacks.estimator.is_some())
    }
}

/// A part of a query, whose rows an estimator is asked for.
#[pyclass(frozen, module = "eggplan")]
pub(crate) struct Subplan(Rel);

impl Subplan {
    fn scans(&self) -> impl Iterator<Item = &Scan> {
        self.0.walk().filter_map(|rel| match rel.op() {
            Op::Scan(scan) => Some(scan),
            _ => None,
        })
    }
}

#[pymethods]
impl Subplan {
    #[getter]
    fn op(&self) -> &str {
        self.0.op().name()
    }

    #[getter]
    fn inputs(&self) -> Vec<Self> {
        self.0.inputs().iter().cloned().map(Self).collect()
    }

    #[getter]
    fn tables(&self) -> Vec<String> {
        self.scans().map(|scan| scan.table.name.to_string()).collect()
    }

    #[getter]
    fn aliases(&self) -> Vec<&str> {
        self.scans().map(|scan| scan.alias.as_str()).collect()
    }

    #[getter]
    fn conditions(&self) -> Vec<String> {
        // A subplan comes without the names of its columns, but its scans have those that are stored.
        let (mut columns, mut ids) = (Columns::new(), HashMap::new());
        for scan in self.scans() {
            let named = columns.add_scan(scan.table.clone(), scan.alias.clone());
            ids.extend(
                scan.columns.iter().filter_map(|id| Some((id, named.id(scan.position(id)?)))),
            );
        }
        let computed = columns.add("?", eggplan::ir::DataType::Unknown);
        let conditions = self.0.walk().flat_map(|rel| match rel.op() {
            Op::Filter(conjuncts) => &conjuncts[..],
            Op::Join(join) | Op::Apply(join) => &join.on[..],
            _ => &[],
        });
        let named = conditions.map(|it| it.rename(|id| ids.get(&id).copied().unwrap_or(computed)));
        named.map(|it| it.display(&columns).to_string()).collect()
    }

    #[getter]
    fn fingerprint(&self) -> String {
        self.0.fingerprint().to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Subplan {} of {}>", self.op(), self.aliases().join(", "))
    }
}
