//! What DuckDB's catalog functions say, before any of it is judged.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::connection::{Connection, quoted, table};
use crate::error::{Error, Result};

const SETTINGS: &str = "
    SELECT name, value FROM duckdb_settings() JOIN (VALUES
        ('default_collation', ''), ('default_null_order', 'NULLS_LAST'), ('default_order', 'ASC'),
        ('integer_division', 'false'), ('scalar_subquery_error_on_multiple_rows', 'true')
    ) usual (name, start) USING (name)
    WHERE CASE start WHEN '' THEN value NOT IN ('', 'binary', 'c', 'posix')
        WHEN 'NULLS_LAST' THEN value NOT ILIKE start ELSE value NOT ILIKE start || '%' END";

const RELATIONS: &str = "
    SELECT table_oid AS oid, database_name, schema_name, table_name, false, estimated_size, sql
    FROM duckdb_tables() WHERE NOT internal
    UNION ALL
    SELECT view_oid, database_name, schema_name, view_name, true, NULL, sql
    FROM duckdb_views() WHERE NOT internal";

/// Changes with each definition, and when a table grows or shrinks by about a fifth.
const STAMP: &str = "
    SELECT database_name, sql, table_oid, round(ln(1 + greatest(estimated_size, 0)) * 5)
    FROM duckdb_tables()
    UNION ALL SELECT database_name, sql, view_oid, 0 FROM duckdb_views() WHERE NOT internal
    UNION ALL SELECT database_name, sql, index_oid, 0 FROM duckdb_indexes()";

/// A table or a view.
#[derive(Clone, Debug, Default)]
pub(crate) struct Relation {
    pub(crate) database: String,
    pub(crate) schema: String,
    pub(crate) name: String,
    pub(crate) is_view: bool,
    /// Whether it is in one of DuckDB's own databases, and not in one of SQLite's, say.
    pub(crate) is_native: bool,
    pub(crate) rows: Option<f64>,
    /// Its `CREATE` statement, as DuckDB spells it.
    pub(crate) sql: String,
    /// Each one's name and type, and whether it may be NULL.
    pub(crate) columns: Vec<(String, String, bool)>,
    pub(crate) constraints: Vec<Constraint>,
    /// Each one's name, whether it is unique, and its `CREATE` statement.
    pub(crate) indexes: Vec<(String, bool, String)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Constraint {
    Key { name: String, columns: Vec<usize>, primary: bool },
    Check(String),
}

/// The objects of some of the databases.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    pub(crate) relations: Vec<Relation>,
    pub(crate) macros: Vec<String>,
}

/// What one connection has and another to the same database has not.
#[derive(Debug)]
pub(crate) struct Local {
    pub(crate) database: String,
    /// The database and schema of each place in which a bare name is looked for.
    pub(crate) path: Vec<[String; 2]>,
    pub(crate) temporary: Listing,
}

impl Relation {
    pub(crate) fn is_temporary(&self) -> bool {
        self.database == "temp"
    }

    /// Its name for any connection.
    pub(crate) fn qualified(&self) -> String {
        [&self.database, &self.schema, &self.name].map(|part| quoted(part)).join(".")
    }
}

impl Local {
    pub(crate) fn read(connection: &mut dyn Connection) -> Result<Self> {
        if let Some([name, value]) = table(connection, SETTINGS)?.pop() {
            return Err(Error::Setting { name, value });
        }
        let [database] =
            table(connection, "SELECT current_database()")?.pop().ok_or(Error::Shape)?;
        let path = "
            SELECT database_name, schema_name FROM duckdb_schemas(),
                (SELECT string_split(replace(current_setting('search_path'), '\"', ''), ',') AS path)
            WHERE in_search_path(database_name, schema_name) AND database_name NOT IN ('system', 'temp')
            ORDER BY coalesce(list_position(path, database_name || '.' || schema_name),
                CASE WHEN database_name = current_database() THEN list_position(path, schema_name) END)
                NULLS LAST";
        let path = table(connection, path)?;
        Ok(Self { database, path, temporary: Listing::read(connection, true)? })
    }
}

pub(crate) fn stamp(connection: &mut dyn Connection) -> Result<Vec<[String; 4]>> {
    Ok(table(connection, STAMP)?.into_iter().sorted().collect())
}

impl Listing {
    /// The objects that are `temporary`, or else all the others.
    pub(crate) fn read(connection: &mut dyn Connection, temporary: bool) -> Result<Self> {
        let wanted = format!("(database_name = 'temp') = {temporary}");
        let mut all = BTreeMap::new();
        let relations = format!(
            "SELECT r.*, type = 'duckdb' FROM ({RELATIONS}) r
             JOIN duckdb_databases() USING (database_name) WHERE {wanted}"
        );
        for [_, database, schema, name, is_view, rows, sql, is_native] in
            table(connection, &relations)?
        {
            let key = [database.clone(), schema.clone(), name.clone()];
            let (is_view, is_native, rows) =
                (is_view == "true", is_native == "true", rows.parse().ok());
            let empty = Relation::default();
            all.insert(
                key,
                Relation { database, schema, name, is_view, is_native, rows, sql, ..empty },
            );
        }
        let of_tables = |columns: &str, from: &str, order: &str| {
            format!(
                "SELECT database_name, schema_name, table_name, {columns} FROM {from}
                 WHERE {wanted} ORDER BY {order}"
            )
        };

        let columns =
            of_tables("column_name, data_type, is_nullable", "duckdb_columns()", "column_index");
        for [database, schema, of, name, data_type, nullable] in table(connection, &columns)? {
            if let Some(relation) = all.get_mut(&[database, schema, of]) {
                relation.columns.push((name, data_type, nullable != "false"));
            }
        }

        let constraints = of_tables(
            "constraint_type, constraint_name, constraint_column_indexes, expression",
            "duckdb_constraints()",
            "constraint_index",
        );
        for [database, schema, of, kind, name, columns, check] in table(connection, &constraints)? {
            let columns =
                columns.trim_matches(['[', ']']).split(", ").map(str::parse).try_collect();
            let constraint = match (kind.as_str(), columns) {
                ("PRIMARY KEY", Ok(columns)) => Constraint::Key { name, columns, primary: true },
                ("UNIQUE", Ok(columns)) => Constraint::Key { name, columns, primary: false },
                ("CHECK", _) => Constraint::Check(check),
                // A foreign key is broken when one transaction adds a child and another deletes its parent.
                _ => continue,
            };
            if let Some(relation) = all.get_mut(&[database, schema, of]) {
                relation.constraints.push(constraint);
            }
        }

        let indexes = of_tables("index_name, is_unique, sql", "duckdb_indexes()", "index_name");
        for [database, schema, of, name, unique, sql] in table(connection, &indexes)? {
            if let Some(relation) = all.get_mut(&[database, schema, of]) {
                relation.indexes.push((name, unique == "true", sql));
            }
        }

        let macros = format!(
            "SELECT DISTINCT function_name FROM duckdb_functions() WHERE NOT internal AND {wanted}"
        );
        let macros = table(connection, &macros)?.into_iter().map(|[name]| name).collect();
        Ok(Self { relations: all.into_values().collect(), macros })
    }
}
