//! A catalog held in memory.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::{Catalog, Functions, MaterializedView, Name, Table, TableName, View};

/// A [`Catalog`] that is filled by hand or from DDL. Adding a name again replaces what had it.
///
/// A name without a schema finds the entry that has none, then one on the search path, and then
/// the only one of that name in any schema.
#[derive(Clone, Debug, Default)]
pub struct MemoryCatalog {
    by_name: HashMap<Name, Vec<Entry>>,
    /// The engine's own tables, which are found and not listed.
    system: HashMap<Name, Vec<Arc<Table>>>,
    search_path: Vec<Name>,
    functions: Functions,
    added: u64,
}

#[derive(Clone, Debug)]
struct Entry {
    schema: Option<Name>,
    sequence: u64,
    relation: Relation,
}

#[derive(Clone, Debug)]
enum Relation {
    Table(Arc<Table>),
    View(Arc<View>),
    Materialized(Arc<MaterializedView>),
}

impl MemoryCatalog {
    /// An empty catalog, with the built-in functions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a table. If it has the name of a materialized view, it becomes that view's storage.
    ///
    /// If it replaces a table and has lost or retyped a column, the plain views that read that column
    /// are removed, as by `DROP COLUMN … CASCADE`.
    pub fn add_table(&mut self, table: impl Into<Arc<Table>>) {
        let table = table.into();
        self.remove_views_broken_by(&table);
        match self.exact(&table.name) {
            Some(Entry { relation: Relation::Materialized(view), .. }) => {
                Arc::make_mut(view).table = table;
            }
            _ => self.add(table.name.clone(), Relation::Table(table)),
        }
    }

    /// Adds a table of the engine's own catalog, a sequence or a composite type. Queries may name it,
    /// and it is in no list of tables.
    pub fn add_system_table(&mut self, table: Table) {
        let all = self.system.entry(table.name.name.clone()).or_default();
        all.retain(|other| other.name != table.name);
        all.push(Arc::new(table));
    }

    /// Adds a plain view. It follows its tables when they are [added again](crate::Query::rebind).
    pub fn add_view(&mut self, view: View) {
        self.add(view.name.clone(), Relation::View(Arc::new(view)));
    }

    /// Adds a materialized view, and its table.
    pub fn add_materialized_view(&mut self, view: MaterializedView) {
        self.add(view.table.name.clone(), Relation::Materialized(Arc::new(view)));
    }

    /// Removes the table or view with exactly this name, and says whether there was one.
    pub fn remove(&mut self, name: &TableName) -> bool {
        self.system
            .get_mut(&name.name)
            .into_iter()
            .for_each(|all| all.retain(|it| it.name != *name));
        let entries = self.by_name.get_mut(&name.name);
        entries.is_some_and(|all| all.extract_if(.., |e| e.schema == name.schema).count() > 0)
    }

    /// Sets the schemas in which a name without one is looked for.
    pub fn set_search_path(&mut self, schemas: impl IntoIterator<Item = impl Into<Name>>) {
        self.search_path = schemas.into_iter().map(Into::into).collect();
    }

    /// The schemas in which a name without one is looked for.
    pub fn search_path(&self) -> &[Name] {
        &self.search_path
    }

    /// The functions, to add to.
    pub fn functions_mut(&mut self) -> &mut Functions {
        &mut self.functions
    }

    /// Every table, those of materialized views included, in the order they were first added.
    pub fn tables(&self) -> Vec<Arc<Table>> {
        self.in_order().filter_map(|(_, entry)| entry.relation.table()).collect()
    }

    /// The materialized view of this name.
    pub fn materialized_view(&self, name: &TableName) -> Option<Arc<MaterializedView>> {
        self.find(name)?.materialized()
    }

    fn remove_views_broken_by(&mut self, new: &Table) {
        let Some(old) = self.exact(&new.name).and_then(|it| it.relation.table()) else { return };
        let kept = old.columns.iter().zip(&new.columns).take_while(|(a, b)| a.is_like(b));
        if kept.count() < old.columns.len() {
            let is_broken =
                |it: &Entry| matches!(&it.relation, Relation::View(v) if v.query.is_broken_by(new));
            self.by_name.values_mut().for_each(|all| all.retain(|entry| !is_broken(entry)));
        }
    }

    fn add(&mut self, name: TableName, relation: Relation) {
        if let Some(entry) = self.exact(&name) {
            entry.relation = relation;
            return;
        }
        self.added += 1;
        let entry = Entry { schema: name.schema, sequence: self.added, relation };
        self.by_name.entry(name.name).or_default().push(entry);
    }

    fn exact(&mut self, name: &TableName) -> Option<&mut Entry> {
        self.by_name.get_mut(&name.name)?.iter_mut().find(|entry| entry.schema == name.schema)
    }

    fn find(&self, name: &TableName) -> Option<&Relation> {
        let entries = self.by_name.get(&name.name)?;
        let within = |schema| entries.iter().find(|entry| entry.schema.as_ref() == schema);
        let found = within(name.schema.as_ref()).or_else(|| {
            name.schema.is_none().then_some(())?;
            let on_path = self.search_path.iter().find_map(|schema| within(Some(schema)));
            on_path.or(entries.first().filter(|_| entries.len() == 1))
        });
        found.map(|entry| &entry.relation)
    }

    fn in_order(&self) -> impl Iterator<Item = (&Name, &Entry)> {
        let named = self.by_name.iter().flat_map(|(name, all)| all.iter().map(move |e| (name, e)));
        let mut entries: Vec<_> = named.collect();
        entries.sort_unstable_by_key(|(_, entry)| entry.sequence);
        entries.into_iter()
    }
}

impl Relation {
    fn table(&self) -> Option<Arc<Table>> {
        match self {
            Self::Table(table) => Some(table.clone()),
            Self::Materialized(view) => Some(view.table.clone()),
            Self::View(_) => None,
        }
    }

    fn materialized(&self) -> Option<Arc<MaterializedView>> {
        match self {
            Self::Materialized(view) => Some(view.clone()),
            _ => None,
        }
    }
}

impl Catalog for MemoryCatalog {
    fn table(&self, name: &TableName) -> Option<Arc<Table>> {
        let Some(all) = self.system.get(&name.name) else { return self.find(name)?.table() };
        let within =
            |schema: Option<&str>| all.iter().find(|it| it.name.schema.as_deref() == schema);
        let first = within(name.schema.as_deref().or(Some("pg_catalog")));
        if first.is_some() || name.schema.is_some() || self.by_name.contains_key(&name.name) {
            return first.cloned().or_else(|| self.find(name)?.table());
        }
        let on_path = self.search_path.iter().find_map(|schema| within(Some(schema)));
        on_path.or(all.first().filter(|_| all.len() == 1 && self.search_path.is_empty())).cloned()
    }

    fn view(&self, name: &TableName) -> Option<Arc<View>> {
        match self.find(name)? {
            Relation::View(view) => Some(match view.query.rebind(self) {
                Some(query) => {
                    let mut current = View::clone(view);
                    current.query = query;
                    Arc::new(current)
                }
                None => view.clone(),
            }),
            _ => None,
        }
    }

    fn names(&self) -> Vec<TableName> {
        let named = self.in_order();
        named.map(|(name, e)| TableName { schema: e.schema.clone(), name: name.clone() }).collect()
    }

    fn materialized_views(&self) -> Vec<Arc<MaterializedView>> {
        self.in_order().filter_map(|(_, entry)| entry.relation.materialized()).collect()
    }

    fn functions(&self) -> &Functions {
        &self.functions
    }
}
