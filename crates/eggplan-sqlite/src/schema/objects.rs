//! The rows of `sqlite_schema`.

use std::collections::HashMap;

use eggplan::ir::TableName;
use itertools::Itertools;
use rusqlite::Connection;

use crate::error::Result;
use crate::text::folded;
use crate::views::is_bookkeeping;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Table,
    View,
    Index,
    Trigger,
}

pub(crate) struct Object {
    kind: Kind,
    /// Its rowid, which is greater for one that was created later.
    pub(crate) row: i64,
    pub(crate) name: String,
    /// The table that it belongs to, or its own name.
    pub(crate) table: String,
    /// Empty for the index behind a key.
    pub(crate) sql: String,
}

impl Object {
    pub(crate) fn is_internal(&self) -> bool {
        self.name.starts_with("sqlite_") || is_bookkeeping(self)
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.sql.starts_with("CREATE VIRTUAL")
    }
}

/// Everything in the main database, in the order of its creation.
pub(crate) struct Objects {
    all: Vec<Object>,
    by_name: HashMap<(Kind, String), usize>,
    by_table: HashMap<(Kind, String), Vec<usize>>,
}

impl Objects {
    pub(crate) fn read(connection: &Connection) -> Result<Self> {
        let sql = "SELECT type, name, tbl_name, ifnull(sql, ''), rowid FROM main.sqlite_schema";
        let mut statement = connection.prepare(sql)?;
        let rows = statement.query_map([], |row| {
            let kind = match row.get_ref(0)?.as_str()? {
                "table" => Kind::Table,
                "view" => Kind::View,
                "index" => Kind::Index,
                _ => Kind::Trigger,
            };
            let (name, table, sql) = (row.get(1)?, row.get(2)?, row.get(3)?);
            Ok(Object { kind, row: row.get(4)?, name, table, sql })
        })?;
        let all: Vec<_> = rows.collect::<Result<_, _>>()?;
        let by_name = all.iter().enumerate().map(|(at, o)| ((o.kind, folded(&o.name)), at));
        let by_table = all.iter().enumerate().map(|(at, o)| ((o.kind, folded(&o.table)), at));
        Ok(Self { by_name: by_name.collect(), by_table: by_table.into_group_map(), all })
    }

    /// The indexes or the triggers of a table.
    pub(crate) fn on(&self, kind: Kind, table: &str) -> impl Iterator<Item = &Object> + use<'_> {
        self.by_table.get(&(kind, folded(table))).into_iter().flatten().map(|&at| &self.all[at])
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.all.iter().filter(move |object| object.kind == kind)
    }

    pub(crate) fn get(&self, kind: Kind, name: &str) -> Option<&Object> {
        self.all.get(*self.by_name.get(&(kind, folded(name)))?)
    }

    /// The stored table that a catalog's name stands for.
    pub(crate) fn table(&self, name: &TableName) -> Option<&Object> {
        let is_main = name.schema.as_ref().is_none_or(|schema| schema.eq_ignore_ascii_case("main"));
        self.get(Kind::Table, &name.name).filter(|_| is_main)
    }
}
