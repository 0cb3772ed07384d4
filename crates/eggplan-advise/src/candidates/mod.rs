//! The indexes and views that are worth valuing, each made once and given a name and DDL.

mod block;
mod index;
mod view;

use std::sync::Arc;

use eggplan::ir::{Direction, Index, MaterializedView, Name, Op, Query, Rel, Table, TableName};
use eggplan::sql::{Binder, print, print_index};
use eggplan::{Error, Options};
use hashbrown::HashSet;
use itertools::Itertools;

use crate::design::{Design, Item, Object, Setting, stored_bytes, table_bytes};
use crate::workload::{Entry, without_rules};

pub(crate) struct Candidates<'a> {
    setting: Setting<'a>,
    /// In lower case, the names that tables and indexes have or may get.
    names: HashSet<String>,
    indexes: HashSet<(TableName, index::Keys)>,
}

impl<'a> Candidates<'a> {
    pub(crate) fn new(setting: Setting<'a>) -> Self {
        let (catalog, mut names) = (setting.optimizer.catalog(), HashSet::new());
        for name in catalog.names() {
            let indexes =
                catalog.table(&name).map(|table| table.indexes.clone()).unwrap_or_default();
            names.extend(indexes.iter().map(|index| index.name.to_lowercase()));
            names.insert(name.name.to_lowercase());
        }
        Self { setting, names, indexes: HashSet::new() }
    }

    /// The indexes that the plans under `design` suggest, and that have not been suggested before.
    pub(crate) fn indexes(
        &mut self,
        entries: &[Entry],
        design: &Design,
    ) -> Result<Vec<Item>, Error> {
        let mut items = Vec::new();
        for query in entries.iter().filter_map(|entry| entry.samples.first()) {
            for (table, keys) in index::suggest(&design.plan(query, &Options::new())?.to_query()) {
                if self.indexes.insert((table.name.clone(), keys.clone())) {
                    items.extend(self.index(&table, keys, design));
                }
            }
        }
        Ok(items)
    }

    /// Nothing, if the dialect cannot spell it.
    fn index(&mut self, table: &Arc<Table>, keys: index::Keys, design: &Design) -> Option<Item> {
        let positions = keys.iter().flat_map(|(key, _)| key.columns().first()).map(|id| id.index());
        let words =
            positions.clone().take(2).filter_map(|at| table.columns.get(at)).map(|it| &it.name);
        let bytes = table_bytes(&design.optimizer, table, positions.clone());
        let name = self.unused_name(&std::iter::once(&table.name.name).chain(words).join("_"));
        let direction = |descending| if descending { Direction::DESC } else { Direction::ASC };
        let index =
            Index::new(name.clone(), keys.into_iter().map(|(key, down)| (key, direction(down))));
        let ddl = print_index(table, &index, self.setting.dialect).ok()?;
        let object = Object::Index(table.name.clone(), Arc::new(index));
        Some(Item { name, ddl, bytes, serves: vec![table.name.clone()], object })
    }

    /// The views that the queries suggest, alone and merged.
    pub(crate) fn views(&mut self, entries: &[Entry], design: &Design) -> Result<Vec<Item>, Error> {
        // Other rules would cut the queries' blocks apart.
        let plain = without_rules(&design.optimizer, |rule| rule != "join-order");
        let mut outlines = view::Outlines::new();
        for entry in entries {
            let plans =
                entry.samples.iter().map(|it| design.plan(it, &plain).map(|plan| plan.to_query()));
            outlines.add(&plans.collect::<Result<Vec<_>, _>>()?, entry.calls);
        }
        let mut items = Vec::new();
        for (stem, query) in outlines.into_queries() {
            let mut ordered = design.plan(&query, &plain)?.to_query();
            ordered.root = without_hints(&ordered.root);
            items.extend(self.view(&stem, &ordered));
        }
        Ok(items)
    }

    /// Nothing, if the dialect cannot spell it. The view is what its DDL says, read back.
    fn view(&mut self, stem: &str, query: &Query) -> Option<Item> {
        let Setting { optimizer, dialect, .. } = self.setting;
        let sql = print(query, dialect).ok()?;
        let definition = Binder::new(optimizer.catalog()).reading(dialect).bind(&sql).ok()?;
        let name = self.unused_name(stem);
        Some(Item {
            ddl: format!(
                "CREATE MATERIALIZED VIEW {name} AS\n{}",
                sql.trim_end().trim_end_matches(';')
            ),
            bytes: stored_bytes(optimizer, query),
            serves: query.tables().iter().map(|table| table.name.clone()).collect(),
            object: Object::View(Arc::new(MaterializedView::new(name.clone(), definition))),
            name,
        })
    }

    /// A name like `stem` that needs no quotes, and fits PostgreSQL's 63 bytes.
    fn unused_name(&mut self, stem: &str) -> Name {
        let plain = |letter: char| {
            if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' }
        };
        let mut stem: String = stem.chars().take(55).map(plain).collect();
        if !stem.starts_with(|first: char| first.is_ascii_alphabetic()) {
            stem.insert(0, 't');
        }
        let mut tries =
            std::iter::once(stem.clone()).chain((2u64..).map(|n| format!("{stem}_{n}")));
        tries.find(|name| self.names.insert(name.clone())).unwrap_or_default().into()
    }
}

/// A stored definition must not depend on today's indexes.
fn without_hints(rel: &Rel) -> Rel {
    match rel.op() {
        Op::Scan(scan) => {
            let mut scan = scan.clone();
            scan.index = None;
            Rel::scan(scan)
        }
        _ => rel.map_inputs(without_hints),
    }
}
