//! Plain and materialized views.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::{
    Catalog, Column, ColumnId, ColumnSet, Columns, Op, Query, Rel, Scan, Table, TableName,
};

/// A name for a query, which is expanded wherever it is used.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct View {
    /// Its name.
    pub name: TableName,
    /// Its definition, whose outputs are its columns.
    pub query: Query,
}

impl View {
    /// A view of `query`.
    pub fn new(name: impl Into<TableName>, query: Query) -> Self {
        Self { name: name.into(), query }
    }
}

/// A table that holds the result of a query.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MaterializedView {
    /// The stored rows. Its columns are the query's outputs, in order.
    pub table: Arc<Table>,
    /// The definition, as bound and before any simplification.
    pub query: Query,
    /// The definition's SQL, if it came from SQL.
    pub sql: Option<String>,
    /// Why it must not answer queries that do not name it, such as "it is stale".
    pub disabled: Option<String>,
    /// What has been written to its tables since the stored rows were right.
    pub changes: Vec<TableChanges>,
}

/// The rows that have been written to a table, as a bag: the table as it is now is the table as it
/// was, with the inserted rows and without the deleted ones. An update is one of each.
///
/// A row may have been inserted and deleted again. Changes come in no order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TableChanges {
    /// The table that was written, exactly as its [`Table::name`] has it.
    pub table: TableName,
    /// Where the rows are. It has each column of `table` that the view reads, by name and type.
    pub rows: Arc<Table>,
    /// The position in `rows` of an integer that is 1 for an inserted row and -1 for a deleted one.
    /// Without it, all were inserted.
    pub weight: Option<usize>,
}

impl TableChanges {
    /// Inserts and deletes. The last column of `rows` is their [`weight`](Self::weight).
    pub fn weighted(table: impl Into<TableName>, rows: impl Into<Arc<Table>>) -> Self {
        let changes = Self::inserted(table, rows);
        Self { weight: Some(changes.rows.columns.len().saturating_sub(1)), ..changes }
    }

    /// Inserts alone, which are cheaper to apply.
    pub fn inserted(table: impl Into<TableName>, rows: impl Into<Arc<Table>>) -> Self {
        Self { table: table.into(), rows: rows.into(), weight: None }
    }
}

impl MaterializedView {
    /// A view stored in a table whose columns are named and typed as the query's outputs.
    pub fn new(name: impl Into<TableName>, query: Query) -> Self {
        let columns = query.outputs.iter().zip(query.paddings()).map(|(output, padding)| {
            let data_type = query.columns.get(output.column).data_type.clone();
            Column { padding, ..Column::new(output.name.clone(), data_type) }
        });
        Self::stored_in(Arc::new(Table::new(name, columns)), query)
    }

    /// A view stored in an existing table.
    pub fn stored_in(table: Arc<Table>, query: Query) -> Self {
        Self { table, query, sql: None, disabled: None, changes: Vec::new() }
    }

    /// The same view, whose stored rows lack these changes. Its other tables are unchanged.
    pub fn with_changes(self, changes: impl IntoIterator<Item = TableChanges>) -> Self {
        Self { changes: changes.into_iter().collect(), ..self }
    }
}

impl Query {
    /// The query over the catalog's present tables, with their keys and indexes, if any has changed.
    ///
    /// Columns are found by name. A table stays as it was if the catalog lacks it, or if it has lost
    /// one of the query's columns or changed its type.
    pub fn rebind(&self, catalog: &dyn Catalog) -> Option<Self> {
        let mut read = None;
        self.with_tables(|old| {
            let is_new =
                |new: &Arc<Table>| !Arc::ptr_eq(&old.table, new) && old.table.name == new.name;
            let table = catalog.table(&old.table.name).filter(is_new)?;
            let table = table.pinned_like(&old.table).map_or(table, Arc::new);
            let positions =
                positions(old, &table, read.get_or_insert_with(|| self.read_columns()))?;
            Some((table, positions))
        })
    }

    /// The query over `new` in place of `old`, if it reads that. The two differ only in their names
    /// and those of their columns.
    pub fn after_renaming(&self, old: &Arc<Table>, new: &Arc<Table>) -> Option<Self> {
        self.with_tables(|scan| {
            let positions = scan.columns.iter().filter_map(|id| Some((id, scan.position(id)?)));
            Arc::ptr_eq(&scan.table, old).then(|| (new.clone(), positions.collect()))
        })
    }

    /// `successor` gives a scan's new table, if it has one, and where its columns are there.
    fn with_tables(
        &self,
        mut successor: impl FnMut(&Scan) -> Option<(Arc<Table>, Vec<(ColumnId, usize)>)>,
    ) -> Option<Self> {
        let (mut columns, mut ids, mut scans) = (None, HashMap::new(), HashMap::new());
        for rel in self.root.walk() {
            let Op::Scan(old) = rel.op() else { continue };
            let Some((table, positions)) = successor(old) else { continue };
            let columns = columns.get_or_insert_with(|| self.columns.clone());
            let mut new = columns.add_scan(table, old.alias.clone());
            new.columns = positions.iter().map(|(_, at)| new.id(*at)).collect();
            new.index = old.index.clone();
            ids.extend(positions.iter().map(|(id, at)| (*id, new.id(*at))));
            scans.insert(old.first, new);
        }
        let columns = columns?;
        let rename = |column| ids.get(&column).copied().unwrap_or(column);
        let mixed = Self::new(replaced(&self.root, &scans, &rename), Vec::new(), columns);
        // A copy leaves behind the ids of the old tables.
        let mut query = Self { columns: Columns::new(), ..self.clone() };
        let (root, renaming) = mixed.import_into(&mut query.columns);
        let outputs = query.outputs.iter_mut().map(|output| &mut output.column);
        for column in outputs.chain(query.order.iter_mut().map(|key| &mut key.column)) {
            *column = renaming.column(rename(*column));
        }
        Some(Self { root, ..query })
    }

    /// Whether it reads a column that `table` has lost or retyped, as the successor of its namesake.
    pub(super) fn is_broken_by(&self, table: &Table) -> bool {
        self.root.walk().any(|rel| match rel.op() {
            Op::Scan(old) if old.table.name == table.name => {
                let pinned = table.pinned_like(&old.table);
                positions(old, pinned.as_ref().unwrap_or(table), &self.read_columns()).is_none()
            }
            _ => false,
        })
    }

    fn read_columns(&self) -> ColumnSet {
        let mut read = self.needed_columns();
        self.root.walk().for_each(|rel| read |= &rel.op().reads());
        read
    }
}

/// Where the table `new` has a scan's columns, unless it lacks one that is `read`.
fn positions(scan: &Scan, new: &Table, read: &ColumnSet) -> Option<Vec<(ColumnId, usize)>> {
    let mut positions = Vec::new();
    for id in scan.columns.iter() {
        let at = scan.position(id)?;
        let is_same = |other: &Column| scan.table.columns[at].is_like(other);
        // Names may repeat, so the same place comes first.
        let in_place = new.columns.get(at).is_some_and(is_same).then_some(at);
        match in_place.or_else(|| new.columns.iter().position(is_same)) {
            Some(at) => positions.push((id, at)),
            None if read.contains(id) => return None,
            None => {}
        }
    }
    Some(positions)
}

fn replaced(
    rel: &Rel,
    scans: &HashMap<ColumnId, Scan>,
    rename: &impl Fn(ColumnId) -> ColumnId,
) -> Rel {
    match rel.op() {
        Op::Scan(old) => {
            scans.get(&old.first).map_or_else(|| rel.clone(), |new| Rel::scan(new.clone()))
        }
        op => {
            let inputs = rel.inputs().iter().map(|input| replaced(input, scans, rename));
            crate::with_stack(|| Rel::new(op.rename(rename), inputs))
        }
    }
}

impl Column {
    /// Whether the two have the same name and type.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.name, &self.data_type) == (&other.name, &other.data_type)
    }
}
