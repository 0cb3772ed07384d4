//! `CREATE TABLE`, and the definition of a column.

use eggplan_ir::{Column, DataType, Table, TableName};
use sqlparser::ast;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token};

use super::constraint::{self, Constraint, starts_table_constraint};
use super::loader::Loader;
use super::script::{
    at_item_end, expected, list, rewind, sees, sees_bracket, skip, skip_item, take, take_any,
};
use crate::error::Result;
use crate::names::WrittenTable;
use crate::parse::Parsed;
use crate::{Dialect, SqlError, limits, types};

/// The words that end a column's type or one of its clauses, by starting another clause.
const CLAUSES: [&str; 13] = [
    "as",
    "check",
    "collate",
    "constraint",
    "default",
    "generated",
    "not",
    "null",
    "primary",
    "references",
    "unique",
    "autoincrement",
    "options",
];

const SERIALS: [&str; 6] = ["smallserial", "serial", "bigserial", "serial2", "serial4", "serial8"];

pub(super) struct ColumnType<'a> {
    pub(super) data_type: DataType,
    /// Its text.
    declared: &'a str,
    padding: Option<u32>,
    max_length: Option<u32>,
}

impl Loader<'_> {
    pub(super) fn create_table(
        &mut self,
        parser: &mut Parser,
        replace: bool,
        is_foreign: bool,
    ) -> Result<()> {
        let may_exist = take(parser, "if not exists");
        let name = self.new_name(parser)?;
        if self.has(&name.exact()) && !replace {
            return if may_exist { Ok(()) } else { Err(Self::already_exists(&name)) };
        }
        if sees(parser, "as") {
            self.may_skip("table", &name);
            return self.create_table_as(parser, &name);
        }
        let (mut table, mut constraints) = (Table::new(name.exact(), []), Vec::new());
        let parent = take(parser, "partition of")
            .then(|| self.table(&self.table_name(parser)?))
            .transpose()?;
        if let Some(parent) = &parent {
            table.columns = parent.columns.clone();
        }
        let is_typed = take(parser, "of");
        if is_typed {
            let written = self.table_name(parser)?;
            let Some(columns) = self.known.composites.get(&self.full_name(&written)) else {
                self.may_skip("table", &name);
                return Err(written.name.unknown("composite type", std::iter::empty()));
            };
            table.columns = columns.clone();
        }
        if (parent.is_none() && !is_typed) || sees_bracket(parser) {
            list(parser, |parser| self.element(parser, &mut table, &mut constraints))?;
        }
        if let Some(mut parent) = parent {
            self.attach_partition(parser, &mut parent, &table.name);
            self.catalog.add_table(parent);
        }
        let keyed_by_primary = self.table_options(parser, &mut table, &name)?;
        self.known.coverage.foreign.extend(is_foreign.then(|| name.exact()));
        limits::check(table.columns.len(), limits::COLUMNS, "columns")?;
        for mut constraint in constraints {
            constraint.holds_rows |= keyed_by_primary;
            self.add_constraint(&mut table, constraint)?;
        }
        self.catalog.add_table(table);
        Ok(())
    }

    /// Reads what follows the columns. Tells whether the rows are stored in the primary key.
    fn table_options(
        &mut self,
        parser: &mut Parser,
        table: &mut Table,
        name: &WrittenTable,
    ) -> Result<bool> {
        let mut without_rowid = false;
        while parser.peek_token_ref().token != Token::EOF {
            if take(parser, "inherits") {
                let names = list(parser, |parser| self.table_name(parser))?;
                let parents = Vec::from_iter(names.iter().map(|name| self.table(name)));
                parents.iter().flatten().for_each(|parent| self.inherit(&parent.name, &table.name));
                // A dump of some tables may lack a parent.
                if self.is_dump && parents.iter().any(Result::is_err) {
                    self.may_skip("table", name);
                }
                let written = table.columns.clone();
                for parent in parents.into_iter().rev() {
                    let mut parent = parent?;
                    // A dump does not show that a child has dropped its parent's `NOT NULL`.
                    for column in &mut parent.columns {
                        let own = table.position(&column.name).map(|at| &table.columns[at]);
                        column.nullable = own.is_none_or(|own| own.nullable);
                    }
                    table.columns.retain(|own| parent.position(&own.name).is_none());
                    table.columns.splice(..0, parent.columns);
                }
                // A table that took a parent later has its own order, which a dump lists.
                if self.is_dump && written.len() == table.columns.len() {
                    table.columns = written;
                }
            } else if take(parser, "partition by") {
                self.partition_by(parser, table)?;
            } else if take(parser, "without rowid") {
                without_rowid = true;
            } else if sees(parser, "alter") {
                return Err(expected(parser, "a semicolon"));
            } else {
                take_any(parser, &["server", "using", "tablespace"]);
                skip(parser);
            }
        }
        Ok(without_rowid)
    }

    pub(super) fn inherit(&mut self, parent: &TableName, child: &TableName) {
        self.known.coverage.inherited.insert(parent.clone());
        self.known.coverage.children.entry(parent.clone()).or_default().push(child.clone());
    }

    /// One item between the brackets.
    pub(super) fn element(
        &self,
        parser: &mut Parser,
        table: &mut Table,
        constraints: &mut Vec<Constraint>,
    ) -> Result<()> {
        if starts_table_constraint(parser) {
            // SQLite needs no comma between two of them.
            while starts_table_constraint(parser) {
                constraints.extend(self.constraint(parser, None)?);
            }
            skip_item(parser);
        } else if take(parser, "like") {
            table.columns.extend(self.table(&self.table_name(parser)?)?.columns);
            skip_item(parser);
        } else {
            self.column(parser, table, constraints)?;
        }
        Ok(())
    }

    fn column(
        &self,
        parser: &mut Parser,
        table: &mut Table,
        constraints: &mut Vec<Constraint>,
    ) -> Result<()> {
        let name = self.name(parser)?;
        let ColumnType { data_type, declared, padding, max_length } = self.column_type(parser)?;
        let mut column = Column::new(name.name.clone(), data_type);
        (column.padding, column.max_length) = (padding, max_length);
        column.varying = self.dialect == Dialect::Postgres && types::is_varying(declared);
        column.nullable = !SERIALS.iter().any(|serial| serial.eq_ignore_ascii_case(declared));
        let is_rowid_type =
            self.dialect == Dialect::Sqlite && declared.eq_ignore_ascii_case("integer");
        while !at_item_end(parser) {
            if take(parser, "not null") {
                column.nullable &= !constraint::options(parser).0;
            } else if take(parser, "collate") {
                column.data_type = self.collate(parser, column.data_type)?;
            } else if take(parser, "as identity") {
                column.nullable = false;
                skip_clause(parser);
            } else if take(parser, "default") {
                skip(parser);
                skip_clause(parser);
            } else if ["constraint", "primary", "unique", "check", "references"]
                .iter()
                .any(|word| sees(parser, word))
            {
                let mut constraint = self.constraint(parser, Some(&name))?;
                if let Some(constraint) = constraint.as_mut().filter(|_| is_rowid_type) {
                    constraint.holds_rows = true;
                }
                constraints.extend(constraint);
            } else if take_any(
                parser,
                &["generated by default", "on conflict", "compression", "storage", "comment"],
            ) {
                skip_clause(parser);
            } else if CLAUSES.iter().any(|word| sees(parser, word)) {
                skip(parser);
                skip_clause(parser);
            } else {
                return Err(expected(parser, "a constraint, a comma or a closing bracket"));
            }
        }
        match table.columns.iter_mut().find(|old| name.matches(&old.name, false)) {
            // A partition repeats its parent's column to add to it.
            Some(old) if declared.is_empty() => old.nullable &= column.nullable,
            Some(_) => {
                return Err(SqlError::invalid(format!(
                    "the column {:?} is defined twice",
                    name.name
                ))
                .at(name.place));
            }
            None => table.columns.push(column),
        }
        Ok(())
    }

    /// Reads what follows `ALTER COLUMN … TYPE`, as a column without a name.
    pub(super) fn new_type(&self, parser: &mut Parser) -> Result<Column> {
        let ColumnType { mut data_type, padding, max_length, .. } = self.column_type(parser)?;
        if take(parser, "collate") {
            data_type = self.collate(parser, data_type)?;
        }
        let mut column = Column::new("", data_type);
        (column.padding, column.max_length) = (padding, max_length);
        Ok(column)
    }

    /// Reads a type. SQLite takes any words as one, or none.
    pub(super) fn column_type(&self, parser: &mut Parser) -> Result<ColumnType<'_>> {
        let (start, first) = (parser.index(), parser.peek_token_ref().span);
        take(parser, "with options");
        skip_clause(parser);
        let end = parser.index();
        if end == start || take_back(parser, start, "with options") {
            return Ok(ColumnType {
                data_type: types::dynamic(),
                declared: "",
                padding: None,
                max_length: None,
            });
        }
        let place: Span = first.union(&parser.token_at(end - 1).span);
        let declared = self.source.text(place);
        let mut data_type = types::sqlite_type(declared);
        if self.dialect != Dialect::Sqlite {
            let parsed = parser.parse_data_type();
            if let Ok(parsed) = &parsed
                && (parser.index() >= end
                    || ["compression", "storage", "comment", "using"]
                        .iter()
                        .any(|word| sees(parser, word)))
            {
                let data_type =
                    types::stored(types::with_default_size(parsed, self.dialect), self.server());
                let data_type = data_type.unwrap_or_else(|_| self.unknown_type(declared));
                let is_padded = data_type.is_text() && self.dialect == Dialect::Postgres;
                let padding = padding(parsed).filter(|_| is_padded);
                let max_length =
                    max_length(parsed).filter(|_| is_padded && self.server().text.is_none());
                return Ok(ColumnType { data_type, declared, padding, max_length });
            }
            if self.is_dump {
                data_type = self.unknown_type(declared);
            } else if !is_sqlite_spelling(declared) {
                parsed.or_syntax_error()?;
                return Err(expected(parser, "a constraint, a comma or a closing bracket"));
            }
            rewind(parser, start);
        }
        skip_clause(parser);
        Ok(ColumnType { data_type, declared, padding: None, max_length: None })
    }
}

fn max_length(written: &ast::DataType) -> Option<u32> {
    match written {
        ast::DataType::Collate(inner, _) => max_length(inner),
        _ => types::length_limit(written)?.0.try_into().ok(),
    }
}

/// The `n` of `char(n)`. A `bpchar` without one ignores trailing blanks, and adds none.
fn padding(written: &ast::DataType) -> Option<u32> {
    match written {
        ast::DataType::Collate(inner, _) => padding(inner),
        _ if !types::is_padded(written) => None,
        ast::DataType::Custom(_, sizes) => {
            sizes.first().map_or(Some(0), |size| size.to_string().parse().ok())
        }
        _ => types::length_limit(written)?.0.try_into().ok(),
    }
}

/// Goes back to `start`, unless these words stand there.
fn take_back(parser: &mut Parser, start: usize, words: &str) -> bool {
    rewind(parser, start);
    take(parser, words)
}

/// The types of several words that SQLite's manual lists and PostgreSQL lacks.
fn is_sqlite_spelling(declared: &str) -> bool {
    let declared = declared.to_ascii_lowercase();
    ["unsigned", "varying char", "native char", "national char", "blob sub_type"]
        .iter()
        .any(|words| declared.contains(words))
}

fn skip_clause(parser: &mut Parser) {
    while !at_item_end(parser) && !CLAUSES.iter().any(|word| sees(parser, word)) {
        skip(parser);
    }
}
