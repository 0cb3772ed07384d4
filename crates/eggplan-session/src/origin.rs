//! Where tables and statistics come from.

use std::path::Path;
use std::sync::Arc;

use eggplan::ir::{MemoryCatalog, MemoryStatistics, Query, Table};
use eggplan::sql::{Declarations, Dialect, SchemaReader};

use crate::error::{Error, Result, within};
use crate::server::Server;
use crate::{Settings, Target, allow_views};

#[derive(Debug)]
pub(crate) enum Origin {
    Declared,
    Sqlite(Box<eggplan_sqlite::Database>),
    Postgres(Box<Server>),
    DuckDb(Box<eggplan_duckdb::Database>),
}

impl Origin {
    pub(crate) fn sqlite(
        path: &Path,
        settings: &Settings,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let refusal = |cause: String| Error::File { path: path.to_owned(), cause };
        if path.metadata().map_err(|it| refusal(it.to_string()))?.is_dir() {
            return Err(refusal("it is a directory".into()));
        }
        let how = eggplan_sqlite::Settings::new().trust_schema(settings.trust_schema);
        let how = how.reading(settings.reading.unwrap_or(Dialect::Sqlite));
        let database = eggplan_sqlite::Database::open(path, how);
        let mut database = database.map_err(|it| refusal(it.to_string()))?;
        for ddl in &settings.schemas {
            warnings.extend(
                database.declare(ddl).map_err(within(ddl))?.iter().map(ToString::to_string),
            );
        }
        warnings.extend_from_slice(database.warnings());
        Ok(Self::Sqlite(Box::new(database)))
    }

    pub(crate) fn duckdb(
        mut database: eggplan_duckdb::Database,
        settings: &Settings,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        for ddl in &settings.schemas {
            let declared = database.declare(ddl, settings.reading.unwrap_or(Dialect::DuckDb));
            warnings.extend(declared.map_err(within(ddl))?.iter().map(ToString::to_string));
        }
        Ok(Self::DuckDb(Box::new(database)))
    }

    /// The engine that holds the data, if there is any.
    pub(crate) fn dialect(&self) -> Option<Dialect> {
        match self {
            Self::Declared => None,
            Self::Sqlite(_) => Some(Dialect::Sqlite),
            Self::Postgres(_) => Some(Dialect::Postgres),
            Self::DuckDb(_) => Some(Dialect::DuckDb),
        }
    }

    /// Looks for changes in the database. Only the binding of a query does so for a SQLite file.
    pub(crate) fn catch_up(
        &mut self,
        settings: &Settings,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        match self {
            Self::Declared | Self::Sqlite(_) => Ok(()),
            Self::Postgres(server) => server.catch_up(settings, warnings),
            Self::DuckDb(database) => Ok(database.catch_up()?),
        }
    }

    /// Starts or ends a transaction on a SQLite file. After some errors, SQLite has ended it already.
    pub(crate) fn set_reading(&self, reads: bool) -> Result<()> {
        match self {
            Self::Sqlite(database) if database.connection().is_autocommit() == reads => {
                let done =
                    database.connection().execute_batch(if reads { "BEGIN" } else { "COMMIT" });
                Ok(done.map_err(eggplan_sqlite::Error::from)?)
            }
            _ => Ok(()),
        }
    }

    /// The database's catalog, which is the same `Arc` for as long as nothing has changed.
    pub(crate) fn catalog(&self) -> Option<Arc<MemoryCatalog>> {
        match self {
            Self::Declared => None,
            Self::Sqlite(database) => Some(database.catalog()),
            Self::Postgres(server) => Some(server.database.catalog()),
            Self::DuckDb(database) => Some(database.catalog()),
        }
    }

    /// The statistics of `tables`, which are some of those that `query` may read.
    pub(crate) fn statistics(
        &mut self,
        query: &Query,
        tables: &[Arc<Table>],
        warnings: &mut Vec<String>,
    ) -> Result<MemoryStatistics> {
        Ok(match self {
            Self::Declared => MemoryStatistics::new(),
            Self::Sqlite(database) => database.statistics(query)?,
            Self::Postgres(server) => {
                let skipped = server.database.warnings().iter();
                let near =
                    skipped.filter(|it| tables.iter().any(|table| table.name == it.relation));
                warnings.extend(near.map(ToString::to_string));
                server.database.statistics_of(tables)?
            }
            Self::DuckDb(database) => database.statistics_of(tables)?,
        })
    }
}

/// The catalog that the DDL alone declares. Its types depend on whether plans go to PostgreSQL.
pub(crate) fn declared(
    settings: &Settings,
    target: Target,
    warnings: &mut Vec<String>,
) -> Result<Arc<MemoryCatalog>> {
    let mut reader = SchemaReader::new().reading(settings.reading.unwrap_or_default());
    if target != Target::Any {
        reader = reader.for_postgres(target == Target::Sql(Dialect::Postgres));
    }
    let (mut catalog, mut known) = (MemoryCatalog::new(), Declarations::default());
    for ddl in &settings.schemas {
        let skipped = reader.load_part(ddl, &mut catalog, &mut known).map_err(within(ddl))?;
        warnings.extend(skipped.iter().map(ToString::to_string));
    }
    allow_views(&mut catalog, &settings.allow_views, settings.allow_all_views)?;
    Ok(Arc::new(catalog))
}
