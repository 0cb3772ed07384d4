//! `--postgres`.

use std::cell::{RefCell, RefMut};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use eggplan::sql::Statement;
use eggplan_postgres::{Database, Error, Settings, connect};

use crate::diagnostic::{locate, warn, warn_at};
use crate::text::Text;

/// A large database may have hundreds of things to skip.
const MOST_WARNINGS: usize = 10;

#[derive(Args)]
pub(crate) struct ServerArgs {
    /// A PostgreSQL database. The PG* variables fill in what the URL leaves out
    #[arg(long, value_name = "URL", conflicts_with_all = ["db", "model", "read_as"])]
    postgres: Option<String>,

    /// Let this materialized view answer queries, as of its last refresh (may repeat)
    #[arg(long, value_name = "VIEW", conflicts_with_all = ["db", "model"])]
    pub(crate) allow_view: Vec<String>,

    /// The same for every materialized view
    #[arg(long, conflicts_with_all = ["db", "model"])]
    pub(crate) allow_views: bool,
}

pub(crate) struct Server(RefCell<Database>);

impl ServerArgs {
    pub(crate) fn open(&self, schemas: &[PathBuf]) -> Result<Option<Server>> {
        let Some(address) = &self.postgres else { return Ok(None) };
        let client = connect(address).context("cannot connect to PostgreSQL")?;
        let settings = Settings::new().allow_all_views(self.allow_views);
        let mut database =
            Database::new(client, self.allow_view.iter().fold(settings, Settings::allow_view))?;
        for path in schemas {
            let ddl = Text::read(path)?;
            match database.declare(&ddl.content) {
                Err(Error::Sql(error)) => return Err(locate(&error, &ddl)),
                declared => declared?.iter().for_each(|warning| warn_at(warning, &ddl)),
            }
        }
        Ok(Some(Server(RefCell::new(database))))
    }
}

impl Server {
    pub(crate) fn database(&self) -> RefMut<'_, Database> {
        self.0.borrow_mut()
    }

    /// Binds the query, and warns of what was skipped: first in the tables that it reads.
    pub(crate) fn bind(&self, sql: &Text) -> Result<Statement> {
        let database = self.database();
        let statement =
            database.binder().statement(&sql.content).map_err(|error| locate(&error, sql))?;
        let (tables, mut skipped) = (statement.query.tables(), Vec::from_iter(database.warnings()));
        skipped.sort_by_key(|each| tables.iter().all(|table| table.name != each.relation));
        skipped.iter().take(MOST_WARNINGS).for_each(warn);
        if skipped.len() > MOST_WARNINGS {
            warn(format_args!("skipped {} more", skipped.len() - MOST_WARNINGS));
        }
        Ok(statement)
    }
}
