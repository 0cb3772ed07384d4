//! A view's table: creating it, filling it, and applying changes to it. Triggers are switched off.

use std::fmt::Display;
use std::sync::Arc;

use eggplan::ir::{DataType, Direction, Index, IndexOrigin, MaterializedView, Table};
use eggplan::sql::{Dialect, print, print_index};
use eggplan::{Plan, maintenance};
use itertools::{Itertools, izip};
use rusqlite::ErrorCode::ConstraintViolation;

use super::additions::{self, Referrers};
use super::changes::{self, Counts};
use super::ledger::{MARK, is_ours};
use super::record::{WEIGHT, rowid_name};
use super::{COUNTS_PREFIX, LOOKUP_PREFIX, is_own_index, key, refusal};
use crate::Store;
use crate::error::{Error, Result};
use crate::schema::{Kind, Object, Objects};
use crate::text::quoted;

/// More would make the index as large as the table, and tell few more rows apart.
const MOST_LOOKUP_COLUMNS: usize = 8;

pub(super) struct Storage<'a> {
    store: Store<'a>,
    /// As they were before the refresh.
    objects: &'a Objects,
    view: &'a MaterializedView,
    /// Its columns, as DDL.
    definitions: Vec<String>,
}

pub(super) fn lookup_name(view: &MaterializedView) -> String {
    format!("{LOOKUP_PREFIX}{}", key(&view.table.name))
}

/// The view with an index by which maintenance finds its rows, unless it has one or needs none.
pub(super) fn with_lookup_index(mut view: MaterializedView) -> MaterializedView {
    let columns = maintenance::lookup_columns(&view).into_iter().take(MOST_LOOKUP_COLUMNS);
    let keys = columns.filter_map(|at| view.table.expr(at)).collect_vec();
    let serves = |index: &Arc<Index>| {
        let first = index.keys.iter().take(keys.len()).map(|key| &key.expr).collect_vec();
        let is_whole = index.predicate.is_none() && index.kind == Index::BTREE;
        is_whole && keys.iter().all(|key| first.contains(&key))
    };
    if !keys.is_empty() && !view.table.indexes.iter().any(serves) {
        let ascending = Direction { descending: false, nulls_first: true };
        let mut index =
            Index::new(lookup_name(&view), keys.into_iter().map(|key| (key, ascending)));
        // So that SQL does not name it, and no one is advised to drop it.
        index.origin = IndexOrigin::Key;
        Arc::make_mut(&mut view.table).indexes.push(Arc::new(index));
    }
    view
}

impl<'a> Storage<'a> {
    /// Refuses if writing the table would destroy something of the user's.
    pub(super) fn open(
        store: Store<'a>,
        objects: &'a Objects,
        referrers: &Referrers,
        view: &'a MaterializedView,
    ) -> Result<Self> {
        let name = &view.table.name;
        let taken = [Kind::Table, Kind::View, Kind::Index].map(|it| objects.get(it, &name.name));
        let storage = Self { store, objects, view, definitions: definitions(store, view)? };
        if is_ours(objects, &name.name) {
            additions::require_none_lasting(store, referrers, &name.name, &storage.ddl())?;
            storage.require_indexed_columns()?;
        } else if taken.iter().any(Option::is_some) {
            return Err(refusal(name, "would replace a table that eggplan did not create".into()));
        }
        Ok(storage)
    }

    fn name(&self) -> String {
        format!("main.{}", quoted(&self.view.table.name.name))
    }

    fn ddl(&self) -> String {
        let name = quoted(&self.view.table.name.name);
        format!("CREATE TABLE {name} ({MARK} {})", self.definitions.join(", "))
    }

    /// Whether the file has the table with the columns that the view needs now.
    pub(super) fn fits(&self) -> bool {
        self.objects.table(&self.view.table.name).is_some_and(|table| {
            let are_counts = table.name.starts_with(COUNTS_PREFIX);
            let ddl = self.ddl();
            table.sql == ddl
                || (are_counts && table.sql.starts_with(&format!("{}, ", &ddl[..ddl.len() - 1])))
        })
    }

    /// Replaces all rows by those of `plan`, and counts them.
    pub(super) fn rebuild(&self, plan: &Plan) -> Result<usize> {
        let (db, name, table) = (self.store.connection, self.name(), &self.view.table);
        // Each change of the schema takes SQLite a pass over all of it.
        if self.fits() {
            db.execute(&format!("DELETE FROM {name}"), [])?;
            self.create_indexes()?;
            match self.store.insert(&name, &table.columns, plan) {
                // The other way names the index that the rows do not fit.
                Err(Error::Sqlite(e)) if e.sqlite_error_code() == Some(ConstraintViolation) => {}
                filled => return filled,
            }
        }
        let mut ddl = self.ddl();
        if table.name.name.starts_with(COUNTS_PREFIX) {
            ddl.insert_str(ddl.len() - 1, &self.former_columns()?);
        }
        db.execute_batch(&format!("DROP TABLE IF EXISTS {name}; {ddl}"))?;
        let rows = self.store.insert(&name, &table.columns, plan)?;
        for index in self.undeclared_indexes() {
            let created = db.execute_batch(&index.sql);
            created.map_err(|error| unfit_index(table, index, Error::from(error)))?;
        }
        for index in declared(table) {
            db.execute_batch(&print_index(table, index, Dialect::Sqlite)?)?;
        }
        for trigger in additions::of_kind(self.objects, Kind::Trigger, &table.name.name) {
            db.execute_batch(&trigger.sql)?;
        }
        Ok(rows)
    }

    /// The columns that the table no longer needs. SQL that was rewritten earlier may still name them.
    fn former_columns(&self) -> Result<String> {
        let table = &self.view.table;
        let sql = "SELECT name FROM pragma_table_info(?, 'main')";
        let mut names = self.store.connection.prepare_cached(sql)?;
        let mut names: Vec<String> =
            names.query_map([&*table.name.name], |row| row.get(0))?.try_collect()?;
        names.retain(|name| !table.columns.iter().any(|it| it.name.eq_ignore_ascii_case(name)));
        Ok(names.iter().map(|name| format!(", {}", quoted(name))).join(""))
    }

    /// Creates the declared indexes, which the table lacks or has in another form.
    pub(super) fn create_indexes(&self) -> Result<()> {
        let (db, table) = (self.store.connection, &self.view.table);
        for index in declared(table) {
            let ddl = print_index(table, index, Dialect::Sqlite)?;
            let known = self.objects.get(Kind::Index, &index.name);
            match known.filter(|it| it.table.eq_ignore_ascii_case(&table.name.name)) {
                Some(known) if known.sql == ddl.trim_end_matches([';', '\n']) => {}
                Some(known) => {
                    db.execute_batch(&format!("DROP INDEX {}; {ddl}", quoted(&known.name)))?
                }
                None => db.execute_batch(&ddl)?,
            }
        }
        Ok(())
    }

    /// Applies the weighted rows of `plan`, and leaves them as the view's own changes.
    pub(super) fn apply(&self, plan: &Plan) -> Result<Counts> {
        let (db, name, table) = (self.store.connection, self.name(), &self.view.table);
        let changes = self.create_changes()?;
        self.store.insert(&changes, &changes::table(table).columns, plan)?;
        let columns = table.columns.iter().map(|column| quoted(&column.name)).collect_vec();
        let rowid = rowid_name(table.columns.iter().map(|column| &*column.name));
        let rowid = rowid.ok_or_else(|| refusal(&table.name, "hides its rowid".into()))?;
        // The first test can use an index. The others tell 'a' from 'A', and 1 from 1.0.
        let is_identical = columns.iter().zip(1..).map(|(it, n)| {
            format!(
                "{it} IS ?{n} AND ({it} COLLATE BINARY IS ?{n}) + (typeof({it}) = typeof(?{n})) = 2"
            )
        });
        let (is_identical, columns) = ({ is_identical }.join(" AND "), columns.join(", "));
        let mut delete = db.prepare(&format!(
            "DELETE FROM {name} WHERE {rowid} = (SELECT {rowid} FROM {name} WHERE {is_identical})"
        ))?;
        let mut gone =
            db.prepare(&format!("SELECT {columns} FROM {changes} WHERE {WEIGHT} < 0"))?;
        let mut gone = gone.query([])?;
        while let Some(row) = gone.next()? {
            let values = (0..table.columns.len()).map(|at| row.get_ref(at));
            let values: Vec<_> = values.try_collect()?;
            if delete.execute(rusqlite::params_from_iter(values))? == 0 {
                return Err(refusal(&table.name, "lacks a row that was to be deleted".into()));
            }
        }
        let new = format!("SELECT {columns} FROM {changes} WHERE {WEIGHT} > 0");
        db.execute(&format!("INSERT INTO {name} ({columns}) {new}"), [])?;
        changes::count(self.store, &changes)
    }

    /// As [`Self::rebuild`], but leaves the old and the new rows as the view's own changes.
    pub(super) fn replace(&self, plan: &Plan) -> Result<Counts> {
        let (db, name, changes) = (self.store.connection, self.name(), self.create_changes()?);
        let copy = |weight| {
            db.execute(&format!("INSERT INTO {changes} SELECT *, {weight} FROM {name}"), [])
        };
        let deleted = copy(-1)?;
        self.rebuild(plan)?;
        Ok(Counts { inserted: copy(1)?, deleted })
    }

    fn create_changes(&self) -> Result<String> {
        changes::create(self.store, &key(&self.view.table.name), &self.definitions.join(", "))
    }

    /// SQLite would take a quoted column that is gone for a string, and index that.
    fn require_indexed_columns(&self) -> Result<()> {
        let table = &self.view.table;
        let sql = "SELECT name FROM pragma_index_info(?, 'main') WHERE name IS NOT NULL";
        let mut keys = self.store.connection.prepare_cached(sql)?;
        for index in self.undeclared_indexes() {
            for key in keys.query_map([&index.name], |row| row.get::<_, String>(0))? {
                let key = key?;
                if !table.columns.iter().any(|column| column.name.eq_ignore_ascii_case(&key)) {
                    return Err(unfit_index(table, index, format!("no such column: {key}")));
                }
            }
        }
        Ok(())
    }

    /// The file's indexes on a view's table, unless a declaration replaces them.
    fn undeclared_indexes(&self) -> Vec<&Object> {
        let table = &self.view.table;
        let mut indexes = additions::of_kind(self.objects, Kind::Index, &table.name.name);
        indexes.retain(|own| !declared(table).any(|it| it.name.eq_ignore_ascii_case(&own.name)));
        indexes
    }
}

/// Declares columns that compare as the query's outputs do: by their affinity and collation.
fn definitions(store: Store<'_>, view: &MaterializedView) -> Result<Vec<String>> {
    let (db, select) = (store.connection, print(&view.query, Dialect::Sqlite)?);
    db.execute(
        &format!("CREATE TEMP TABLE eggplan_shape AS SELECT * FROM ({select}) LIMIT 0"),
        [],
    )?;
    let affinities = store.rows("SELECT type FROM pragma_table_info('eggplan_shape', 'temp')")?;
    db.execute_batch("DROP TABLE temp.eggplan_shape")?;
    let outputs = view.query.outputs.iter().map(|output| view.query.columns.get(output.column));
    let columns = izip!(&view.table.columns, affinities.concat(), outputs).map(
        |(column, affinity, output)| {
            let collation = match (output.data_type, output.origin) {
                (DataType::Collated(collation), _) => Some(collation.name.to_string()),
                (DataType::Other(_), Some(origin)) => {
                    let (_, collation, ..) =
                        db.column_metadata(None, &*origin.table.name.name, output.name)?;
                    collation.map(|name| name.to_string_lossy().into_owned())
                }
                _ => None,
            };
            let collate = collation.map(|name| format!(" COLLATE {}", quoted(&name)));
            Ok(format!("{} {affinity}{}", quoted(&column.name), collate.unwrap_or_default()))
        },
    );
    columns.collect()
}

fn declared(table: &Table) -> impl Iterator<Item = &Index> {
    table.indexes.iter().map(AsRef::as_ref).filter(|it: &&Index| {
        is_own_index(&it.name) || (it.origin == IndexOrigin::Declared && it.kind == Index::BTREE)
    })
}

fn unfit_index(table: &Table, index: &Object, cause: impl Display) -> Error {
    let index = quoted(&index.name);
    refusal(&table.name, format!("no longer fits its index {index} ({cause}); remove that first"))
}
