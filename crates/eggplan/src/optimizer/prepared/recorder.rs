//! A catalog that notes what each name meant.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::ir::{Catalog, Functions, MaterializedView, Table, TableName, View};

/// What a name means, if anything.
#[derive(Clone, Debug)]
pub(super) enum Meaning {
    Table(Arc<Table>),
    View(Arc<View>),
    Nothing,
}

impl Meaning {
    pub(super) fn of(name: &TableName, catalog: &dyn Catalog) -> Self {
        let table = catalog.table(name).map(Self::Table);
        table.or_else(|| catalog.view(name).map(Self::View)).unwrap_or(Self::Nothing)
    }

    /// Its full name, which need not be the one that was written.
    pub(super) fn name(&self) -> Option<&TableName> {
        match self {
            Self::Table(table) => Some(&table.name),
            Self::View(view) => Some(&view.name),
            Self::Nothing => None,
        }
    }
}

/// It answers alike each time, even if the catalog changes meanwhile.
pub(super) struct Recorder<'c> {
    catalog: &'c dyn Catalog,
    meanings: Mutex<BTreeMap<TableName, Meaning>>,
}

impl<'c> Recorder<'c> {
    pub(super) fn new(catalog: &'c dyn Catalog) -> Self {
        Self { catalog, meanings: Mutex::default() }
    }

    pub(super) fn note(&self, name: &TableName) {
        self.meaning(name);
    }

    pub(super) fn into_meanings(self) -> BTreeMap<TableName, Meaning> {
        self.meanings.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn meaning(&self, name: &TableName) -> Meaning {
        let mut meanings = self.meanings.lock().unwrap_or_else(PoisonError::into_inner);
        meanings.entry(name.clone()).or_insert_with(|| Meaning::of(name, self.catalog)).clone()
    }
}

impl Catalog for Recorder<'_> {
    fn table(&self, name: &TableName) -> Option<Arc<Table>> {
        if let Meaning::Table(table) = self.meaning(name) { Some(table) } else { None }
    }

    fn view(&self, name: &TableName) -> Option<Arc<View>> {
        if let Meaning::View(view) = self.meaning(name) { Some(view) } else { None }
    }

    fn names(&self) -> Vec<TableName> {
        self.catalog.names()
    }

    fn materialized_views(&self) -> Vec<Arc<MaterializedView>> {
        self.catalog.materialized_views()
    }

    fn functions(&self) -> &Functions {
        self.catalog.functions()
    }
}
