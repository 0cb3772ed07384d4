//! From DDL to a catalog.

use eggplan_ir::MemoryCatalog;

use crate::{Dialect, SqlError, Warning};

/// Adds the tables, indexes and views of `ddl` to `catalog`, reading it as PostgreSQL does.
pub fn load_schema(ddl: &str, catalog: &mut MemoryCatalog) -> Result<Vec<Warning>, SqlError> {
    SchemaReader::new().load(ddl, catalog)
}

/// Reads DDL in some dialect.
#[derive(Clone, Copy, Debug, Default)]
pub struct SchemaReader {
    dialect: Dialect,
}

impl SchemaReader {
    /// A reader of PostgreSQL's DDL.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads DDL as another engine does.
    pub fn reading(self, dialect: Dialect) -> Self {
        Self { dialect }
    }

    /// Adds the tables, indexes and views of `ddl` to `catalog`.
    pub fn load(&self, _ddl: &str, _catalog: &mut MemoryCatalog) -> Result<Vec<Warning>, SqlError> {
        Err(SqlError::unsupported("DDL"))
    }
}
