//! A PostgreSQL database whose catalog is read again when it changes.

use std::fmt;

use eggplan::ir::Value;
use eggplan_postgres::{Database, connect};

use crate::Settings;
use crate::error::{Error, Result, within};

/// Changes with each definition, grant and `ANALYZE`, since each writes a row of these catalogs.
/// Other sessions' temporary tables are left out.
const STAMP: &str = "
    WITH lasting AS (SELECT oid, xmin, reltuples FROM pg_catalog.pg_class WHERE relpersistence <> 't')
    SELECT count(*) || ' ' || sum(pg_catalog.hashtext(version)) FROM (
        SELECT xmin::text || reltuples::text FROM lasting
        UNION ALL SELECT a.xmin::text FROM pg_catalog.pg_attribute a JOIN lasting ON oid = attrelid
        UNION ALL SELECT i.xmin::text FROM pg_catalog.pg_index i JOIN lasting ON oid = indrelid
        UNION ALL SELECT c.xmin::text FROM pg_catalog.pg_constraint c JOIN lasting l ON l.oid = conrelid
        UNION ALL SELECT r.xmin::text FROM pg_catalog.pg_rewrite r JOIN lasting l ON l.oid = ev_class
        UNION ALL SELECT t.xmin::text FROM pg_catalog.pg_trigger t JOIN lasting l ON l.oid = tgrelid
        UNION ALL SELECT xmin::text FROM pg_catalog.pg_inherits
        UNION ALL SELECT xmin::text FROM pg_catalog.pg_proc WHERE oid >= 16384
        UNION ALL SELECT xmin::text FROM pg_catalog.pg_operator WHERE oid >= 16384
        UNION ALL SELECT xmin::text FROM pg_catalog.pg_cast WHERE oid >= 16384
        UNION ALL SELECT xmin::text FROM pg_catalog.pg_type WHERE oid >= 16384 AND typtype IN ('d', 'e')
        UNION ALL SELECT xmin::text FROM pg_catalog.pg_enum
        UNION ALL SELECT xmin::text FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_'
        UNION ALL SELECT xmin::text FROM pg_catalog.pg_auth_members
    ) versions (version)";

pub(crate) struct Server {
    address: String,
    stamp: String,
    pub(crate) database: Database,
}

impl Server {
    pub(crate) fn open(
        address: &str,
        settings: &Settings,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let mut client = connect(address)?;
        // Taken first, so that a change during the reading is seen by the next query.
        let stamp = client.query_one(STAMP, &[]).and_then(|row| row.try_get(0));
        let stamp = stamp.map_err(|error| Error::Postgres(error.into()))?;
        let allowed = eggplan_postgres::Settings::new().allow_all_views(settings.allow_all_views);
        let allowed = settings.allow_views.iter().fold(allowed, |all, view| all.allow_view(view));
        let mut database = Database::new(client, allowed)?;
        for ddl in &settings.schemas {
            warnings.extend(
                database.declare(ddl).map_err(within(ddl))?.iter().map(ToString::to_string),
            );
        }
        Ok(Self { address: address.to_owned(), stamp, database })
    }

    /// Connects anew if the catalog has changed, or the connection is lost.
    pub(crate) fn catch_up(
        &mut self,
        settings: &Settings,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let now = self.database.rows(STAMP);
        if !now.is_ok_and(|rows| rows == [[Value::from(self.stamp.as_str())]]) {
            *self = Self::open(&self.address, settings, warnings)?;
        }
        Ok(())
    }
}

/// The address may hold a password.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.database.fmt(f)
    }
}
