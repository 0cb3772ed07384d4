//! The indexes and views that are worth valuing, each made once and given a name and DDL.

mod block;
mod index;
mod names;
mod view;

use std::sync::Arc;

use eggplan::ir::{
    Direction, Index, IndexChoice, MaterializedView, Op, Query, Rel, Table, TableName,
};
use eggplan::sql::{Binder, print, print_index};
use eggplan::{Error, Options};
use hashbrown::HashSet;
use names::Names;
pub(crate) use names::with_final_names;

use crate::design::{Design, Item, OURS, Object, Setting, table_bytes, view_bytes};
use crate::workload::{Entry, without_rules};

pub(crate) struct Candidates<'a> {
    setting: Setting<'a>,
    names: Names,
    indexes: HashSet<(TableName, index::Keys)>,
}

impl<'a> Candidates<'a> {
    pub(crate) fn new(setting: Setting<'a>) -> Self {
        let names = Names::of(setting.optimizer.catalog());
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
            for (table, keys) in index::suggest(
                &design.plan(query, &Options::new())?.to_query(),
                self.setting.target,
            ) {
                if !table.name.name.starts_with(OURS)
                    && self.indexes.insert((table.name.clone(), keys.clone()))
                {
                    items.extend(self.index(&table, keys, design));
                }
            }
        }
        Ok(items)
    }

    /// Nothing, if the dialect cannot spell it.
    fn index(&mut self, table: &Arc<Table>, keys: index::Keys, design: &Design) -> Option<Item> {
        let positions = keys.iter().flat_map(|(key, _)| key.columns().first()).map(|id| id.index());
        let bytes = table_bytes(&design.optimizer, self.setting.target, table, positions);
        let name = self.names.for_index(table, keys.iter().map(|(key, _)| key));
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
        let name = self.names.like(stem);
        let view = MaterializedView::new(name.clone(), definition);
        Some(Item {
            ddl: format!(
                "CREATE MATERIALIZED VIEW {name} AS\n{}",
                sql.trim_end().trim_end_matches(';')
            ),
            bytes: view_bytes(optimizer, self.setting.target, &view),
            serves: query.tables().iter().map(|table| table.name.clone()).collect(),
            object: Object::View(Arc::new(view)),
            name,
        })
    }
}

/// A stored definition must not depend on today's indexes.
fn without_hints(rel: &Rel) -> Rel {
    match rel.op() {
        Op::Scan(scan) => {
            let mut scan = scan.clone();
            scan.index = IndexChoice::Open;
            Rel::scan(scan)
        }
        _ => rel.map_inputs(without_hints),
    }
}
