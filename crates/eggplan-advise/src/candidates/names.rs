//! Names for what is proposed.

use std::sync::Arc;

use eggplan::ir::{Catalog, Expr, Index, Name, Table};
use eggplan::sql::{PrintError, print_index};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use crate::design::{Design, Item, Object, Setting};

/// In lower case, the names that tables and indexes have or may get.
pub(super) struct Names(HashSet<String>);

impl Names {
    pub(super) fn of(catalog: &dyn Catalog) -> Self {
        let mut names = HashSet::new();
        for name in catalog.names() {
            let indexes =
                catalog.table(&name).map(|table| table.indexes.clone()).unwrap_or_default();
            names.extend(indexes.iter().map(|index| index.name.to_lowercase()));
            names.insert(name.name.to_lowercase());
        }
        Self(names)
    }

    pub(super) fn for_index<'k>(
        &mut self,
        table: &Table,
        keys: impl Iterator<Item = &'k Expr>,
    ) -> Name {
        let columns = keys.flat_map(|key| key.columns().iter()).unique().take(2);
        let words = columns.filter_map(|id| Some(&table.columns.get(id.index())?.name));
        self.like(&std::iter::once(&table.name.name).chain(words).join("_"))
    }

    /// A name like `stem` that needs no quotes, and fits PostgreSQL's 63 bytes.
    pub(super) fn like(&mut self, stem: &str) -> Name {
        let plain = |letter: char| {
            if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' }
        };
        let mut stem: String = stem.chars().take(55).map(plain).collect();
        if !stem.starts_with(|first: char| first.is_ascii_alphabetic()) {
            stem.insert(0, 't');
        }
        let mut tries =
            std::iter::once(stem.clone()).chain((2u64..).map(|n| format!("{stem}_{n}")));
        tries.find(|name| self.0.insert(name.clone())).unwrap_or_default().into()
    }
}

/// The name and DDL of each item, without the numbers that told it from rejected candidates.
pub(crate) fn with_final_names(
    setting: Setting<'_>,
    design: &Design,
    items: &[Item],
) -> Result<Vec<(Name, String)>, PrintError> {
    let (mut names, mut views) = (Names::of(setting.optimizer.catalog()), HashMap::new());
    let rename = |item: &Item| match &item.object {
        Object::View(view) => {
            let numbered = item.name.rsplit_once('_').filter(|(_, end)| end.parse::<u64>().is_ok());
            let name = names.like(numbered.map_or(&item.name, |(stem, _)| stem));
            views.insert(view.table.name.clone(), name.clone());
            Ok((name.clone(), item.ddl.replacen(item.name.as_str(), &name, 1)))
        }
        Object::Index(on, index) => {
            let Some(mut table) = design.table(on) else {
                return Ok((item.name.clone(), item.ddl.clone()));
            };
            if let Some(name) = views.get(on) {
                Arc::make_mut(&mut table).name = name.clone().into();
            }
            let mut index = Index::clone(index);
            index.name = names.for_index(&table, index.keys.iter().map(|key| &key.expr));
            Ok((index.name.clone(), print_index(&table, &index, setting.dialect)?))
        }
    };
    items.iter().map(rename).collect()
}
