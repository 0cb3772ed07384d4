//! The tables and columns that an engine has without being asked.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use eggplan_ir::{Column, DataType, Expr, Table, TableName};
use sqlparser::ast::Ident;
use sqlparser::tokenizer::Span;

use super::context::Context;
use crate::names::{WrittenTable, lower_case};
use crate::{Dialect, types};

/// One line for each table or function: its name, then its columns, each with a type if eggplan has that.
const POSTGRES: &str = include_str!("system/postgres.txt");
const SQLITE: &str = include_str!("system/sqlite.txt");

/// The items of `FROM` whose system columns are read, by their places.
///
/// A table's columns have consecutive ids, so a query that turns out to read one is bound again.
#[derive(Clone, Default)]
pub(super) struct Inspected {
    places: hashbrown::HashSet<Span>,
    pub(super) has_grown: bool,
}

impl Inspected {
    pub(super) fn has(&self, place: Span) -> bool {
        !self.places.is_empty() && self.places.contains(&place)
    }
}

impl Context<'_> {
    /// A table of the engine's own catalog, as the engine usually has it.
    pub(super) fn system_table(&self, written: &WrittenTable) -> Option<Arc<Table>> {
        static TABLES: [LazyLock<BTreeMap<TableName, Arc<Table>>>; 2] = [
            LazyLock::new(|| tables(POSTGRES, DataType::opaque())),
            LazyLock::new(|| tables(SQLITE, types::dynamic())),
        ];
        let (name, schema) = (
            lower_case(&written.name.name),
            written.schema.as_ref().map(|it| lower_case(&it.name)),
        );
        match self.dialect {
            Dialect::Sqlite if name.starts_with("sqlite_") => {
                let columns = TABLES[1].get(&name.into())?.columns.clone();
                Some(Arc::new(Table::new(written.exact(), columns)))
            }
            // A server has listed its own.
            Dialect::Postgres if !self.server().lists_builtins => {
                let schema =
                    schema.or_else(|| name.starts_with("pg_").then(|| "pg_catalog".into()))?;
                TABLES[0].get(&TableName::in_schema(schema, name)).cloned()
            }
            _ => None,
        }
    }

    /// The columns of one of the engine's own functions that gives rows.
    pub(crate) fn listed_columns(dialect: Dialect, name: &str) -> Option<Vec<Column>> {
        let (list, untyped) = if dialect == Dialect::Sqlite {
            (SQLITE, types::dynamic())
        } else {
            (POSTGRES, DataType::opaque())
        };
        let line = list
            .lines()
            .find(|line| line.strip_prefix(name).is_some_and(|it| it.starts_with("()")))?;
        Some(table(line, &untyped).columns)
    }

    /// The table as a statement sees it that needs its stored rows.
    pub(super) fn pin(&self, table: &Table) -> Table {
        let names: &[_] = match self.dialect {
            Dialect::Sqlite => &[("rowid", "")],
            _ => &[
                ("ctid", "tid"),
                ("tableoid", "oid"),
                ("xmin", ""),
                ("xmax", ""),
                ("cmin", ""),
                ("cmax", ""),
            ],
        };
        table.pinned(names.iter().map(|(name, of)| match *name {
            "rowid" => Column::new(*name, DataType::Int64),
            _ => Column::new(*name, DataType::other(*of)),
        }))
    }

    /// The system column that `parts` names, of the only table that it may belong to.
    pub(crate) fn system_column(&mut self, parts: &[Ident]) -> Option<Expr> {
        let (name, qualifier) = parts.split_last()?;
        let name = match &*lower_case(&name.value) {
            "oid" | "_rowid_" if self.dialect == Dialect::Sqlite => "rowid".into(),
            other => eggplan_ir::Name::new(other),
        };
        let blank = self.pin(&Table::new("", []));
        let data_type = blank.columns[1..].iter().find(|it| it.name == name)?.data_type.clone();
        let table = self.qualifier(qualifier);
        let is_named = |source: &&super::Source| {
            let matches = |(_, table): &(_, crate::names::Written)| {
                source.name.as_ref().is_some_and(|it| table.matches(it, true))
            };
            source.scan.is_some() && table.as_ref().is_none_or(matches)
        };
        let mut frames =
            self.frames().map(|frame| Vec::from_iter(frame.scope.sources.iter().filter(is_named)));
        let [source] = frames.find(|sources| !sources.is_empty())?[..] else { return None };
        drop(frames);
        let (scan, place) = (source.scan.as_ref()?, source.place);
        if scan.table.pin.is_some() {
            return scan
                .expr(scan.table.position(&name).filter(|at| *at > scan.table.stored_width())?);
        }
        self.inspected.has_grown |= self.inspected.places.insert(place);
        self.inspected.has_grown.then(|| Expr::null(data_type))
    }
}

fn tables(list: &str, untyped: DataType) -> BTreeMap<TableName, Arc<Table>> {
    list.lines()
        .map(|line| table(line, &untyped))
        .map(|it| (it.name.clone(), Arc::new(it)))
        .collect()
}

/// Nothing is promised of its rows, which may change while they are read.
fn table(line: &str, untyped: &DataType) -> Table {
    let mut words = line.split(' ');
    let name = words.next().unwrap_or_default();
    let name = name
        .split_once('.')
        .map_or(name.into(), |(schema, name)| TableName::in_schema(schema, name));
    let columns = words.map(|word| {
        let (name, of) = word.split_once(':').unwrap_or((word, ""));
        let data_type = match of {
            "" => untyped.clone(),
            "bool" => DataType::Boolean,
            "int2" => DataType::Int16,
            "int4" => DataType::Int32,
            "int8" => DataType::Int64,
            "float4" => DataType::Float32,
            "float8" => DataType::Float64,
            "interval" => DataType::Interval,
            "text" => DataType::Text,
            other => DataType::other(other),
        };
        Column::new(name, data_type)
    });
    let mut table = Table::new(name, columns);
    table.volatile = true;
    table
}
