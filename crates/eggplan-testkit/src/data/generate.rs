//! Makes up small databases that obey the catalog, and makes them smaller.

use std::sync::Arc;

use eggplan::ir::{Catalog, MaterializedView, Op, Query, Table, TableName, Value};

use super::Database;
use super::constraints::{admits, delete_orphans};
use super::values::Constants;
use crate::{Executor, RunError};

/// How often a row is drawn again before a table is left shorter than intended.
const ATTEMPTS: usize = 20;

/// Fills tables with a few rows that are full of NULLs, ties and boundary values.
///
/// The rows obey `NOT NULL`, checks, keys, foreign keys and partition bounds, and each
/// materialized view holds the result of its definition.
#[derive(Clone)]
pub struct DataGenerator<'a> {
    catalog: &'a dyn Catalog,
    /// Parents come before the tables that refer to them, except within a cycle.
    tables: Vec<Arc<Table>>,
    /// Each comes after those that it reads.
    views: Vec<Arc<MaterializedView>>,
    known_views: Vec<Arc<MaterializedView>>,
    entered: Vec<TableName>,
    constants: Constants,
    executor: Executor,
    max_rows: usize,
}

impl<'a> DataGenerator<'a> {
    /// A generator that so far fills no table.
    pub fn new(catalog: &'a dyn Catalog) -> Self {
        Self {
            catalog,
            tables: Vec::new(),
            views: Vec::new(),
            known_views: catalog.materialized_views(),
            entered: Vec::new(),
            constants: Constants::default(),
            executor: Executor::new(),
            max_rows: 8,
        }
    }

    /// Sets the most rows in a table, which is 8 at first.
    pub fn max_rows(self, max_rows: usize) -> Self {
        Self { max_rows, ..self }
    }

    /// Sets the executor that fills materialized views.
    pub fn executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// Makes known a materialized view that the catalog does not list.
    pub fn add_view(&mut self, view: impl Into<Arc<MaterializedView>>) {
        self.known_views.push(view.into());
    }

    /// Fills the tables that `query` reads, with values near its constants.
    pub fn add_query(&mut self, query: &Query) {
        self.constants.add_query(query);
        for rel in query.root.walk() {
            if let Op::Scan(scan) = rel.op() {
                self.add_table(&scan.table);
            }
        }
        query.writes().for_each(|write| self.add_table(&write.table));
    }

    /// Fills `table`, and whatever it refers to or is a view of.
    pub fn add_table(&mut self, table: &Arc<Table>) {
        if self.entered.contains(&table.name) {
            return;
        }
        if let Some(plain) = table.unpinned() {
            return self.add_table(&Arc::new(plain));
        }
        self.entered.push(table.name.clone());
        if let Some(view) = self.known_views.iter().rfind(|view| view.table.name == table.name) {
            let view = view.clone();
            self.add_query(&view.query);
            return self.views.push(view);
        }
        for parent in table.foreign_keys.iter().filter_map(|key| self.catalog.table(&key.parent)) {
            self.add_table(&parent);
        }
        self.constants.add_table(table);
        self.tables.push(table.clone());
    }

    /// The database for a seed. It is always the same, and for the seed 0 it is empty.
    pub fn generate(&self, seed: u64) -> Result<Database, RunError> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut data = Database::new();
        for table in self.tables.iter().filter(|_| seed != 0) {
            table.validate().map_err(|invalid| RunError::Unsupported(invalid.to_string()))?;
            let wanted = match random.u8(..12) {
                0 => 0,
                1 => self.max_rows.min(1),
                _ => random.usize(self.max_rows.div_ceil(2)..=self.max_rows),
            };
            let null_shares = [0.0, 0.0, 0.15, 0.15, 0.15, 0.15, 0.15, 0.4, 0.4, 1.0];
            let nulls: Vec<_> =
                table.columns.iter().filter_map(|_| random.choice(null_shares)).collect();
            let variety = random.i32(2..6);
            for _ in 0..wanted {
                // Each attempt draws from more values, since a key soon uses up a few.
                for attempt in 0..ATTEMPTS {
                    let row = self.row(table, &nulls, variety + attempt as i32, &data, &mut random);
                    if admits(table, data.rows(&table.name), &row)? {
                        data.rows_mut(&table.name).push(row);
                        break;
                    }
                }
            }
        }
        self.completed(data)
    }

    fn row(
        &self,
        table: &Table,
        null_shares: &[f64],
        variety: i32,
        data: &Database,
        random: &mut fastrand::Rng,
    ) -> Vec<Value> {
        let mut row = Vec::new();
        for (position, (column, share)) in table.columns.iter().zip(null_shares).enumerate() {
            row.push(match column.nullable && random.f64() < *share {
                true => Value::Null,
                false => self.constants.pick(table, position, variety, random),
            });
        }
        for key in &table.foreign_keys {
            let itself = (key.parent == table.name).then(|| row.clone());
            let parent = random.choice(data.rows(&key.parent)).or(itself.as_ref());
            for (own, theirs) in key.columns.iter().zip(&key.parent_columns) {
                let column = &table.columns[*own];
                match parent.and_then(|parent| parent.get(*theirs)?.cast(&column.data_type).ok()) {
                    Some(value) if !row[*own].is_null() => row[*own] = value,
                    // Otherwise it stays, for a parent that is filled later may have it.
                    _ if column.nullable => row[*own] = Value::Null,
                    _ => {}
                }
            }
        }
        row
    }

    /// Removes rows and turns values to NULL for as long as the data obeys the catalog and `fails`.
    pub fn shrink(&self, mut data: Database, mut fails: impl FnMut(&Database) -> bool) -> Database {
        loop {
            let before = data.clone();
            for table in self.tables.iter().rev() {
                for position in (0..data.rows(&table.name).len()).rev() {
                    for column in [None].into_iter().chain((0..table.columns.len()).map(Some)) {
                        let smaller = self.without(&data, table, position, column);
                        data = smaller.filter(&mut fails).unwrap_or(data);
                    }
                }
            }
            if data == before {
                return data;
            }
        }
    }

    /// The data without one value of a row or, if no column is given, without the row.
    fn without(
        &self,
        data: &Database,
        table: &Table,
        position: usize,
        column: Option<usize>,
    ) -> Option<Database> {
        let mut smaller = data.clone();
        let rows = smaller.rows_mut(&table.name);
        let mut row = (position < rows.len()).then(|| rows.remove(position))?;
        if let Some(column) = column {
            *row.get_mut(column).filter(|value| !value.is_null())? = Value::Null;
            admits(table, rows, &row).ok()?.then(|| rows.insert(position, row))?;
        }
        self.completed(smaller).ok()
    }

    /// Restores the foreign keys and fills the views.
    pub(crate) fn completed(&self, mut data: Database) -> Result<Database, RunError> {
        for table in &self.tables {
            if data.rows(&table.name).iter().any(|row| row.len() != table.columns.len()) {
                return Err(RunError::Unsupported(format!(
                    "{} with rows of another width",
                    table.name
                )));
            }
        }
        delete_orphans(&self.tables, &mut data);
        for view in &self.views {
            let table = &view.table;
            let mut rows = Vec::new();
            for row in self.executor.run_query(&view.query, &data)? {
                // What the view's table declares must hold too, or this data cannot exist.
                if row.len() != table.columns.len() || !admits(table, &rows, &row)? {
                    return Err(RunError::Failed(format!("{} breaks its constraints", table.name)));
                }
                rows.push(row);
            }
            *data.rows_mut(&table.name) = rows;
        }
        Ok(data)
    }
}
