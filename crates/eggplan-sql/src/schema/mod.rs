//! From DDL to a catalog.
//!
//! Statements are read clause by clause, with sqlparser for their names, types, expressions and
//! queries. That way a clause that says nothing about the rows never stands in the way.

mod alter;
mod constraint;
mod coverage;
mod expansion;
mod index;
mod loader;
mod outline;
mod partition;
mod path;
mod psql;
mod rights;
mod script;
mod split;
mod table;
mod view;

use eggplan_ir::MemoryCatalog;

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

/// Reads DDL in some dialect.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct SchemaReader {
    dialect: Dialect,
    replacing: bool,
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

    /// Adds the tables, indexes and views of `ddl` to `catalog`, which an error leaves unchanged.
    ///
    /// A view, index or constraint that eggplan cannot understand is left out with a warning.
    /// Statements that have no bearing on queries, such as `COMMENT`, are passed over.
    pub fn load(&self, ddl: &str, catalog: &mut MemoryCatalog) -> Result<Vec<Warning>, SqlError> {
        limits::check(ddl.len(), limits::SCHEMA_BYTES, "bytes in a schema")?;
        let source = Source::new(ddl);
        let (loaded, mut warnings) = Script::split(ddl, &source, self.dialect)
            .and_then(|script| Loader::new(catalog.clone(), *self, &source, &script).run(script))
            .map_err(|error| error.locate(&source))?;
        warnings
            .iter_mut()
            .for_each(|warning| warning.cause = warning.cause.clone().locate(&source));
        *catalog = loaded;
        Ok(warnings)
    }
}
