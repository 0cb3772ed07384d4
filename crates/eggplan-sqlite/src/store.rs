//! Running SQL on a connection, and creating and filling tables there.

use std::sync::Arc;

use eggplan::analysis::SqlRunner;
use eggplan::ir::{
    Catalog, Column, Columns, DataType, Index, IndexOrigin, MaterializedView, MemoryCatalog,
    Output, Query, Rel, Table, TableName, Value,
};
use eggplan::sql::{Dialect, print, print_for_extended_sqlite, print_index};
use eggplan::{Engine, Optimizer, Plan};
use itertools::Itertools;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, Statement};

use crate::error::{Error, Result, is_fatal};
use crate::text::{qualified, quoted};

/// The tables and rows behind a connection.
#[derive(Clone, Copy, Debug)]
pub struct Store<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) reading: Dialect,
}

/// Adds rows to one table.
#[derive(Debug)]
pub struct Inserter<'a>(Statement<'a>);

impl<'a> Store<'a> {
    /// The store that `connection` reaches.
    pub fn new(connection: &'a Connection) -> Self {
        Self { connection, reading: Dialect::Sqlite }
    }

    /// Says in whose SQL the queries and views were written, if not in SQLite's.
    #[must_use]
    pub fn reading(self, reading: Dialect) -> Self {
        Self { reading, ..self }
    }

    /// The SQL that runs `plan` on this connection, as [`print`](Self::print) writes it.
    pub fn to_sql(&self, plan: &Plan) -> Result<String> {
        self.print(&plan.to_fenced_query(Dialect::Sqlite))
    }

    /// The SQL that computes `query` on this connection. For a query in another engine's SQL it
    /// calls [functions](crate::add_postgres_functions) that a stock SQLite lacks, and adds them.
    pub fn print(&self, query: &Query) -> Result<String> {
        if self.reading == Dialect::Sqlite {
            return Ok(print(query, Dialect::Sqlite)?);
        }
        crate::add_postgres_functions(self.connection)?;
        Ok(print_for_extended_sqlite(query)?)
    }

    /// Runs a query and hands over each row. Values are as SQLite stores them, so a date is text.
    /// So is a computed decimal that has more digits than a float.
    pub fn for_each_row<E: From<Error>>(
        &self,
        sql: &str,
        mut visit: impl FnMut(&[Value]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut statement = self.connection.prepare(sql).map_err(Error::from)?;
        let mut values = vec![Value::Null; statement.column_count()];
        let mut rows = statement.query([]).map_err(Error::from)?;
        while let Some(row) = rows.next().map_err(Error::from)? {
            for (position, slot) in values.iter_mut().enumerate() {
                *slot = from_sqlite(row.get_ref(position).map_err(Error::from)?);
            }
            visit(&values)?;
        }
        Ok(())
    }

    /// All the rows of a query.
    pub fn rows(&self, sql: &str) -> Result<Vec<Vec<Value>>> {
        let mut rows = Vec::new();
        self.for_each_row(sql, |row| -> Result<()> {
            rows.push(row.to_vec());
            Ok(())
        })?;
        Ok(rows)
    }

    /// Creates an empty table that enforces the columns' `NOT NULL` and the keys.
    pub fn create_table(&self, table: &Table) -> Result<()> {
        Ok(self.connection.execute_batch(&table_ddl(table))?)
    }

    /// Creates an index of `table`.
    pub fn create_index(&self, table: &Table, index: &Index) -> Result<()> {
        // The table's keys come with indexes of their own, and SQLite has only B-trees.
        if index.origin != IndexOrigin::Key && index.kind == Index::BTREE {
            self.connection.execute_batch(&print_index(table, index, Dialect::Sqlite)?)?;
        }
        Ok(())
    }

    /// Prepares to add rows to a table.
    pub fn inserter(&self, table: &Table) -> Result<Inserter<'a>> {
        let slots = table.columns.iter().map(|_| "?").join(", ");
        let sql = format!("INSERT INTO {} VALUES ({slots})", qualified(&table.name));
        Ok(Inserter(self.connection.prepare(&sql)?))
    }

    /// Adds the rows of a view's query to its table, which must exist, and counts them.
    pub fn fill(&self, view: &MaterializedView) -> Result<usize> {
        // The empty catalog keeps the view from being computed out of itself.
        let optimizer = Optimizer::builder(MemoryCatalog::new())
            .statistics(self.sample(view.query.tables())?)
            .engine(Engine::of(Dialect::Sqlite))
            .build()?;
        self.insert(
            &qualified(&view.table.name),
            &view.table.columns,
            &optimizer.plan(&view.query)?,
        )
    }

    /// Adds a plan's rows to these columns of a table, which is named in SQL, and counts them.
    pub(crate) fn insert(&self, table: &str, columns: &[Column], plan: &Plan) -> Result<usize> {
        let names = columns.iter().map(|column| quoted(&column.name)).join(", ");
        let insert = format!("INSERT INTO {table} ({names}) {}", self.to_sql(plan)?);
        let rows = self.connection.execute(&insert, [])?;
        // A stored decimal is a number, although a computed one may be text.
        let is_decimal = |column: &&Column| {
            self.reading != Dialect::Sqlite && matches!(column.data_type, DataType::Decimal(_))
        };
        for name in columns.iter().filter(is_decimal).map(|column| quoted(&column.name)) {
            self.connection.execute(&format!("UPDATE {table} SET {name} = eggplan_nearest({name}) WHERE typeof({name}) = 'text'"), [])?;
        }
        Ok(rows)
    }

    /// Whether there is a table of this name.
    pub fn has_table(&self, name: &TableName) -> Result<bool> {
        Ok(self.connection.table_exists(name.schema.as_deref(), name.name.as_str())?)
    }

    /// Describes the first of a table's checks and foreign keys that some row breaks.
    pub fn broken_constraint(
        &self,
        table: &Arc<Table>,
        catalog: &dyn Catalog,
    ) -> Result<Option<String>> {
        for check in &table.checks {
            let mut columns = Columns::new();
            let scan = columns.add_scan(table.clone(), table.name.name.clone());
            let (check, output) = (scan.localize(check), Output::new("row", scan.id(0)));
            let broken =
                Query::new(Rel::scan(scan).filter(vec![!check.clone()]), vec![output], columns);
            if self.has_rows(&self.print(&broken)?)? {
                return Ok(Some(format!("CHECK ({})", check.display(&broken.columns))));
            }
        }
        for key in &table.foreign_keys {
            let Some(parent) = catalog.table(&key.parent) else { continue };
            let names = |table: &Table, positions: &[usize]| {
                positions
                    .iter()
                    .filter_map(|&at| Some(quoted(&table.columns.get(at)?.name)))
                    .collect_vec()
            };
            let (from, to) = (names(table, &key.columns), names(&parent, &key.parent_columns));
            let (child, present) = (qualified(&table.name), from.join(" IS NOT NULL AND "));
            let (from, to, parents) = (from.join(", "), to.join(", "), qualified(&parent.name));
            let orphans = format!(
                "SELECT {from} FROM {child} WHERE {present} IS NOT NULL EXCEPT SELECT {to} FROM {parents}"
            );
            if let Some(orphan) = self.rows(&format!("{orphans} LIMIT 1"))?.pop() {
                let values = orphan.iter().join(", ");
                return Ok(Some(format!(
                    "its foreign key to {}, with ({from}) = ({values})",
                    parent.name
                )));
            }
        }
        Ok(None)
    }

    pub(crate) fn has_rows(&self, select: &str) -> Result<bool> {
        Ok(self.connection.prepare(select)?.exists([])?)
    }

    /// The generated columns that fail for some row, or need a function that this connection lacks.
    /// It reads the table once for each column that is generated and not stored.
    pub(crate) fn unreadable_columns(&self, table: &str) -> Result<Vec<String>> {
        let sql = "SELECT name FROM pragma_table_xinfo(?, 'main') WHERE hidden = 2";
        let (mut generated, mut unreadable) = (self.connection.prepare(sql)?, Vec::new());
        for column in generated.query_map([table], |row| row.get::<_, String>(0))? {
            let column = column?;
            let sql =
                format!("SELECT count({}) FROM {} NOT INDEXED", quoted(&column), quoted(table));
            match self.has_rows(&sql) {
                Err(Error::Sqlite(error)) if !is_fatal(&error) => unreadable.push(column),
                read => _ = read?,
            }
        }
        Ok(unreadable)
    }
}

impl SqlRunner for Store<'_> {
    type Error = Error;

    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn print(&mut self, query: &Query) -> Result<String, eggplan::analysis::Error<Error>> {
        Store::print(self, query).map_err(|error| match error {
            Error::Print(refusal) => refusal.into(),
            other => eggplan::analysis::Error::After(other),
        })
    }

    fn run(&mut self, sql: &str) -> Result<Vec<Vec<Value>>> {
        self.rows(sql)
    }

    fn stream(&mut self, sql: &str, visit: &mut dyn FnMut(&[Value])) -> Result<()> {
        self.for_each_row(sql, |row| {
            visit(row);
            Ok(())
        })
    }
}

impl Inserter<'_> {
    /// Adds a row, which has a value for each column.
    pub fn insert(&mut self, row: &[Value]) -> Result<()> {
        self.0.execute(rusqlite::params_from_iter(row.iter().map(to_sqlite)))?;
        Ok(())
    }
}

fn table_ddl(table: &Table) -> String {
    let columns = table.columns.iter().map(|column| {
        let not_null = if column.nullable { "" } else { " NOT NULL" };
        format!("{} {}{not_null}", quoted(&column.name), declaration(&column.data_type))
    });
    // Not PRIMARY KEY, which would turn a NULL in an integer column into a new number.
    let keys = table.keys.iter().map(|key| {
        let columns = key.columns.iter().filter_map(|&position| table.columns.get(position));
        format!("UNIQUE ({})", columns.map(|column| quoted(&column.name)).join(", "))
    });
    format!("CREATE TABLE {} ({})", qualified(&table.name), columns.chain(keys).join(", "))
}

/// A declared type under which SQLite stores this type's values unchanged.
fn declaration(data_type: &DataType) -> String {
    match data_type {
        DataType::Collated(collation) => format!("TEXT COLLATE {}", quoted(&collation.name)),
        DataType::Text => "TEXT".into(),
        DataType::Boolean => "BOOLEAN".into(),
        DataType::Date => "DATE".into(),
        DataType::Time => "TIME".into(),
        DataType::Timestamp => "TIMESTAMP".into(),
        number if number.is_integer() => "INTEGER".into(),
        number if number.is_float() => "REAL".into(),
        // NUMERIC would store 2.0 as 2, which divides differently.
        _ => String::new(),
    }
}

pub(crate) fn from_sqlite(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) => {
            str::from_utf8(bytes).map_or_else(|_| Value::Bytes(bytes.into()), Value::from)
        }
        ValueRef::Blob(bytes) => Value::Bytes(bytes.into()),
    }
}

pub(crate) fn to_sqlite(value: &Value) -> Stored {
    match value {
        Value::Null => Stored::Null,
        Value::Boolean(value) => (*value).into(),
        Value::Integer(number) => (*number).into(),
        Value::Text(text) => Stored::Text(text.to_string()),
        Value::Bytes(bytes) => Stored::Blob(bytes.to_vec()),
        // As PostgreSQL writes them, so that equal moments are equal texts.
        Value::Time(_) | Value::Timestamp(_) | Value::Interval(_) => {
            Stored::Text(value.cast(&DataType::Text).as_ref().unwrap_or(value).to_string())
        }
        other => other.as_f64().map_or_else(|| Stored::Text(other.to_string()), Stored::Real),
    }
}
