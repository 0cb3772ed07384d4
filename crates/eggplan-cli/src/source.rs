//! Where tables, statistics and data come from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use eggplan::ir::{Catalog, MemoryCatalog, MemoryStatistics, Query};
use eggplan::sql::{Binder, Declarations, Dialect, SchemaReader, Statement};
use eggplan::statistics_file;
use eggplan_session::allow_views;
use eggplan_sqlite::rusqlite::Connection;
use eggplan_sqlite::{Database, Settings, Store};

use crate::diagnostic::{locate, locate_stored, warn, warn_at};
use crate::model::Model;
use crate::server::{Server, ServerArgs};
use crate::text::{Text, is_same_file};

#[derive(Args)]
#[command(next_help_heading = "Catalog")]
pub(crate) struct SourceArgs {
    /// A SQLite file
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,

    /// A Calcite model, as JSON or YAML, with its CSV files
    #[arg(long, value_name = "FILE", conflicts_with = "db")]
    model: Option<PathBuf>,

    #[command(flatten)]
    server: ServerArgs,

    /// DDL that declares tables, keys, indexes, views and materialized views (may repeat)
    #[arg(long, value_name = "FILE")]
    schema: Vec<PathBuf>,

    /// Statistics as JSON, such as `eggplan analyze` writes (may repeat)
    #[arg(long, value_name = "FILE")]
    stats: Vec<PathBuf>,

    /// Whose SQL the query and the DDL are [default: sqlite with --db, or else postgres]
    #[arg(long, value_name = "DIALECT")]
    read_as: Option<DialectName>,

    /// Believe the SQLite file's column types, foreign keys and hand-filled views without a check
    #[arg(long, requires = "db")]
    trust_schema: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum DialectName {
    Sqlite,
    Duckdb,
    #[value(alias = "postgresql")]
    Postgres,
}

impl From<DialectName> for Dialect {
    fn from(name: DialectName) -> Self {
        match name {
            DialectName::Sqlite => Self::Sqlite,
            DialectName::Duckdb => Self::DuckDb,
            DialectName::Postgres => Self::Postgres,
        }
    }
}

/// What the catalog flags come to.
pub(crate) struct Source {
    origin: Origin,
    statistics: Vec<Text>,
    pub(crate) reading: Dialect,
}

enum Origin {
    Declared(Arc<MemoryCatalog>),
    Model(Arc<MemoryCatalog>, Connection),
    File(Box<Database>),
    Server(Box<Server>),
}

impl SourceArgs {
    /// Loads the catalog, for plans that run on `target` if that is known.
    pub(crate) fn load(&self, target: Option<Dialect>) -> Result<Source> {
        let origin = match &self.db {
            Some(path) => {
                let database = self.open(path, false)?;
                // The checks of the data and of the views must hold for the rows that are read.
                database.connection().execute_batch("BEGIN")?;
                Origin::File(Box::new(database))
            }
            None => match self.server.open(&self.schema)? {
                Some(server) => Origin::Server(Box::new(server)),
                None => self.declared(target)?,
            },
        };
        let statistics = self.stats.iter().map(|path| Text::read(path)).collect::<Result<_>>()?;
        Ok(Source { origin, statistics, reading: self.reading() })
    }

    /// The SQLite file, to write to.
    pub(crate) fn writable(&self) -> Result<Database> {
        self.open(self.db.as_ref().context("this needs a SQLite file: pass --db")?, true)
    }

    pub(crate) fn has_schema(&self) -> bool {
        !self.schema.is_empty()
    }

    /// Whether `path` is the database, the model or a schema.
    pub(crate) fn has_data_in(&self, path: &Path) -> bool {
        self.db.iter().chain(&self.model).chain(&self.schema).any(|input| is_same_file(input, path))
    }

    fn reading(&self) -> Dialect {
        let usual = if self.db.is_some() { Dialect::Sqlite } else { Dialect::Postgres };
        self.read_as.map_or(usual, Dialect::from)
    }

    fn open(&self, path: &Path, writable: bool) -> Result<Database> {
        let place = || format!("cannot open {}", path.display());
        ensure!(!path.metadata().with_context(place)?.is_dir(), "{}: it is a directory", place());
        let settings = Settings::new().reading(self.reading()).trust_schema(self.trust_schema);
        let mut database = Database::open(path, settings.writable(writable)).with_context(place)?;
        for path in &self.schema {
            let ddl = Text::read(path)?;
            let warnings = database.declare(&ddl.content).map_err(|e| locate_stored(e, &ddl))?;
            warnings.iter().for_each(|warning| warn_at(warning, &ddl));
        }
        database.warnings().iter().for_each(|w| warn(format_args!("{}: {w}", path.display())));
        Ok(database)
    }

    fn declared(&self, target: Option<Dialect>) -> Result<Origin> {
        let (reading, mut catalog) = (self.reading(), MemoryCatalog::new());
        let model = self.model.as_ref().map(|path| Model::read(path, reading, &mut catalog));
        let model = model.transpose()?;
        let mut reader = SchemaReader::new().reading(reading).replacing(model.is_some());
        if let Some(target) = target {
            reader = reader.for_postgres(target == Dialect::Postgres);
        }
        let mut known = Declarations::default();
        for path in &self.schema {
            let ddl = Text::read(path)?;
            let loaded = reader.load_part(&ddl.content, &mut catalog, &mut known);
            loaded.map_err(|e| locate(&e, &ddl))?.iter().for_each(|w| warn_at(w, &ddl));
        }
        allow_views(&mut catalog, &self.server.allow_view, self.server.allow_views)?;
        Ok(match model.map(|model| model.load(&mut catalog)).transpose()? {
            Some(connection) => Origin::Model(Arc::new(catalog), connection),
            None => Origin::Declared(Arc::new(catalog)),
        })
    }
}

impl Source {
    /// The catalog. Binding a query may correct that of a SQLite file.
    pub(crate) fn catalog(&self) -> Arc<MemoryCatalog> {
        match &self.origin {
            Origin::Declared(catalog) | Origin::Model(catalog, _) => catalog.clone(),
            Origin::File(database) => database.catalog(),
            Origin::Server(server) => server.database().catalog(),
        }
    }

    pub(crate) fn bind(&mut self, sql: &Text) -> Result<Statement> {
        if let Origin::File(database) = &mut self.origin {
            return database.bind(&sql.content).map_err(|error| locate_stored(error, sql));
        }
        if let Origin::Server(server) = &self.origin {
            return server.bind(sql);
        }
        let bound = Binder::new(&*self.catalog()).reading(self.reading).statement(&sql.content);
        bound.map_err(|error| locate(&error, sql))
    }

    /// The figures of the statistics files, over those sampled from any data.
    pub(crate) fn statistics(&self, query: &Query) -> Result<MemoryStatistics> {
        let catalog = self.catalog();
        let sampled = match &self.origin {
            Origin::Declared(_) => MemoryStatistics::new(),
            Origin::Model(_, connection) => {
                let views = catalog.materialized_views().into_iter().map(|view| view.table.clone());
                Store::new(connection).sample(query.tables().into_iter().chain(views))?
            }
            Origin::File(database) => database.statistics(query)?,
            Origin::Server(server) => server.database().statistics(query)?,
        };
        self.with_statistics_files(sampled)
    }

    /// The same for every table.
    pub(crate) fn all_statistics(&self) -> Result<MemoryStatistics> {
        if let Some(server) = self.server() {
            let tables = self.catalog().tables();
            let statistics = server.database().statistics_of(&tables)?;
            return self.with_statistics_files(statistics);
        }
        let Ok(store) = self.store() else {
            return self.with_statistics_files(MemoryStatistics::new());
        };
        let mut stored = Vec::new();
        for table in self.catalog().tables() {
            stored.extend(store.has_table(&table.name)?.then_some(table));
        }
        self.with_statistics_files(store.sample(stored)?)
    }

    pub(crate) fn with_statistics_files(
        &self,
        mut statistics: MemoryStatistics,
    ) -> Result<MemoryStatistics> {
        let catalog = self.catalog();
        for Text { name, content } in &self.statistics {
            let loaded = statistics_file::load(content, &*catalog, &mut statistics);
            for warning in loaded.with_context(|| name.clone())? {
                warn(format_args!("{name}: {warning}"));
            }
        }
        Ok(statistics)
    }

    /// The engine that holds the data, if there is any.
    pub(crate) fn dialect(&self) -> Option<Dialect> {
        let sqlite = self.store().is_ok().then_some(Dialect::Sqlite);
        self.server().map(|_| Dialect::Postgres).or(sqlite)
    }

    pub(crate) fn file(&self) -> Option<&Database> {
        match &self.origin {
            Origin::File(database) => Some(database),
            _ => None,
        }
    }

    pub(crate) fn server(&self) -> Option<&Server> {
        match &self.origin {
            Origin::Server(server) => Some(server),
            _ => None,
        }
    }

    pub(crate) fn store(&self) -> Result<Store<'_>> {
        match &self.origin {
            Origin::Declared(_) => {
                bail!("this needs data: pass --db, --model or --postgres")
            }
            Origin::Server(_) => bail!("this needs --db or --model"),
            Origin::Model(_, connection) => Ok(Store::new(connection).reading(self.reading)),
            Origin::File(database) => Ok(database.store()),
        }
    }
}
