//! Withdraws the constraints and indexes that do not cover every row that a scan gives. That is known
//! only at the end of a script, since a child or a partition comes after its parent.

use std::sync::Arc;

use eggplan_ir::{Catalog, Name, Table, TableName};
use hashbrown::{HashMap, HashSet};

use super::index::remove_index;
use super::loader::Loader;

#[derive(Default)]
pub(super) struct Coverage {
    /// The tables that have `PARTITION BY`.
    pub(super) partitioned: HashSet<TableName>,
    /// Each table's partitions, or the tables that inherit from it.
    pub(super) children: HashMap<TableName, Vec<TableName>>,
    /// Tables that others inherit from. A child need not keep even its parent's `NOT NULL`.
    pub(super) inherited: HashSet<TableName>,
    /// Foreign tables, whose rows nothing checks.
    pub(super) foreign: HashSet<TableName>,
    /// Tables whose triggers have been off, which are what enforces a foreign key.
    pub(super) unguarded: HashSet<TableName>,
    /// The indexes made `ON ONLY` a table, with how many partitions have yet to attach a valid one.
    unfinished: HashMap<TableName, (TableName, usize)>,
    /// The index that each index is attached to.
    attached: HashMap<TableName, TableName>,
}

impl Coverage {
    /// The table's children, theirs, and so on.
    pub(super) fn descendants(&self, table: &TableName) -> Vec<TableName> {
        let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![table]);
        while let Some(next) = pending.pop() {
            for child in self.children.get(next).into_iter().flatten().filter(|it| seen.insert(*it))
            {
                found.push(child.clone());
                pending.push(child);
            }
        }
        found
    }

    /// Whether the table or one of its descendants is among `tables`.
    pub(super) fn reaches(&self, table: &TableName, tables: &HashSet<TableName>) -> bool {
        !tables.is_empty()
            && (tables.contains(table)
                || self.descendants(table).iter().any(|it| tables.contains(it)))
    }

    pub(super) fn attach_index(&mut self, parent: TableName, child: TableName) {
        let is_valid = !self.unfinished.contains_key(&child);
        let is_new = self.attached.insert(child, parent.clone()).is_none();
        let mut next = (is_valid && is_new).then_some(parent);
        while let Some(index) = next.take()
            && let Some((_, missing)) = self.unfinished.get_mut(&index)
        {
            *missing -= 1;
            if *missing == 0 {
                self.unfinished.remove(&index);
                next = self.attached.get(&index).cloned();
            }
        }
    }
}

impl Loader<'_> {
    /// Notes that the index was made on `ONLY` this table, and so not on its partitions.
    pub(super) fn await_partitions(&mut self, table: &TableName, index: &Name) {
        let partitions = self.known.coverage.children.get(table).map_or(0, Vec::len);
        // A dump may be of some tables only, and leave the partitions out.
        let missing = partitions.max(usize::from(self.is_dump));
        if missing > 0 && self.known.coverage.partitioned.contains(table) {
            let schema = table.schema.clone().unwrap_or_else(|| "public".into());
            let index = TableName::in_schema(schema, index.clone());
            self.known.coverage.unfinished.insert(index, (table.clone(), missing));
        }
    }

    pub(super) fn withdraw_unfinished_indexes(&mut self) {
        for (index, (table, _)) in std::mem::take(&mut self.known.coverage.unfinished) {
            if let Some(mut table) = self.catalog.table(&table)
                && let Some(position) = table.indexes.iter().position(|it| it.name == index.name)
            {
                remove_index(Arc::make_mut(&mut table), position);
                self.catalog.add_table(table);
            }
        }
    }

    pub(super) fn withdraw_constraints(&mut self) {
        let (coverage, tables) = (&self.known.coverage, self.catalog.tables());
        let names = |is_wanted: &dyn Fn(&Table) -> bool| -> HashSet<TableName> {
            tables.iter().filter(|it| is_wanted(it)).map(|it| it.name.clone()).collect()
        };
        let unenforced = names(&|table| {
            coverage.inherited.contains(&table.name)
                || coverage.reaches(&table.name, &coverage.foreign)
        });
        let unguarded = names(&|table| coverage.reaches(&table.name, &coverage.unguarded));
        let secured = names(&|table| table.row_security);
        let may_lack_rows = |parent: &TableName| {
            [&unenforced, &unguarded, &secured].iter().any(|tables| tables.contains(parent))
        };
        for mut table in tables {
            let is_unguarded = unguarded.contains(&table.name);
            if unenforced.contains(&table.name) {
                let table = Arc::make_mut(&mut table);
                (table.keys, table.foreign_keys, table.checks) = Default::default();
                (table.indexes, table.partitioning) = Default::default();
                table.columns.iter_mut().for_each(|column| column.nullable = true);
            } else if table.foreign_keys.iter().any(|it| is_unguarded || may_lack_rows(&it.parent))
            {
                let keys = &mut Arc::make_mut(&mut table).foreign_keys;
                keys.retain(|key| !is_unguarded && !may_lack_rows(&key.parent));
            } else {
                continue;
            }
            self.catalog.add_table(table);
        }
    }
}
