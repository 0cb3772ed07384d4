//! From DDL to a catalog.
//!
//! Statements are read clause by clause, with sqlparser for their names, types, expressions and
//! queries. That way a clause that says nothing about the rows never stands in the way.

mod alter;
mod column;
mod constraint;
mod coverage;
mod drop;
mod expansion;
mod extension;
mod index;
mod loader;
mod outline;
mod partition;
mod path;
mod psql;
mod rename;
mod results;
mod rights;
mod routine;
mod script;
mod split;
mod table;
mod types;
mod view;

use eggplan_ir::{Column, MemoryCatalog, TableName};
use hashbrown::HashMap;

pub use self::expansion::allow_view;
use self::loader::Loader;
use self::split::Script;
use crate::error::Source;
use crate::{Dialect, SqlError, Warning, limits};

/// Adds the tables, indexes and views of `ddl` to `catalog`, reading it as PostgreSQL does.
///
/// ```
/// use eggplan_ir::{Catalog, MemoryCatalog};
///
/// let mut catalog = MemoryCatalog::new();
/// let warnings = eggplan_sql::load_schema("CREATE TABLE sales (id int, price int)", &mut catalog)?;
/// assert!(warnings.is_empty() && catalog.table(&"sales".into()).is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn load_schema(ddl: &str, catalog: &mut MemoryCatalog) -> Result<Vec<Warning>, SqlError> {
    SchemaReader::new().load(ddl, catalog)
}

/// What the scripts read so far say that a catalog has no place for, such as grants and inheritance.
#[derive(Default)]
pub struct Declarations {
    /// How many statements have been read.
    turn: usize,
    views: HashMap<TableName, view::Declared>,
    rights: rights::Rights,
    coverage: coverage::Coverage,
    composites: HashMap<TableName, Vec<Column>>,
    /// Sequences and composite types, which a query may name and DDL must not take for tables.
    unlisted: HashMap<TableName, eggplan_ir::Table>,
    /// What `DROP CONSTRAINT` may name, but for keys, which have the names of their indexes.
    constraints: HashMap<TableName, Vec<drop::Named>>,
    /// Whether SQLite has been told to leave views and foreign keys as they are on a rename.
    has_legacy_renames: bool,
}

/// Reads DDL in some dialect.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct SchemaReader {
    dialect: Dialect,
    replacing: bool,
    for_postgres: Option<bool>,
}

impl SchemaReader {
    /// A reader of PostgreSQL's DDL.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads DDL as another engine does.
    pub fn reading(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Lets the DDL define again what the catalog already has, as when it is laid over a database.
    /// Its tables and views replace those of their names, in any case. Known indexes stay.
    pub fn replacing(self, replacing: bool) -> Self {
        Self { replacing, ..self }
    }

    /// Says whether plans go back to PostgreSQL, as by default those over a `pg_dump` do.
    ///
    /// They then keep what only PostgreSQL has, such as `char(n)`, and assume no locale. Otherwise
    /// types become the nearest that every engine has, and text sorts by bytes.
    pub fn for_postgres(self, for_postgres: bool) -> Self {
        Self { for_postgres: Some(for_postgres), ..self }
    }

    /// Adds the tables, indexes and views of `ddl` to `catalog`, which an error leaves unchanged.
    ///
    /// A view, index or constraint that eggplan cannot understand is left out with a warning.
    /// Statements that have no bearing on queries, such as `COMMENT`, are passed over.
    pub fn load(&self, ddl: &str, catalog: &mut MemoryCatalog) -> Result<Vec<Warning>, SqlError> {
        self.load_part(ddl, catalog, &mut Declarations::default())
    }

    /// Loads one of several scripts that make up a schema. Each is given the same `known`, so that a
    /// `GRANT` in one bears on a view in another.
    pub fn load_part(
        &self,
        ddl: &str,
        catalog: &mut MemoryCatalog,
        known: &mut Declarations,
    ) -> Result<Vec<Warning>, SqlError> {
        limits::check(ddl.len(), limits::SCHEMA_BYTES, "bytes in a schema")?;
        let source = Source::new(ddl);
        let (loaded, mut warnings) = Script::split(ddl, &source, self.dialect)
            .and_then(|script| {
                Loader::new(catalog.clone(), known, *self, &source, &script).run(script)
            })
            .map_err(|error| error.locate(&source))?;
        warnings
            .iter_mut()
            .for_each(|warning| warning.cause = warning.cause.clone().locate(&source));
        *catalog = loaded;
        Ok(warnings)
    }
}
