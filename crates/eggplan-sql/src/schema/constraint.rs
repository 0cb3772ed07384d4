//! Keys, foreign keys and checks.

use std::sync::Arc;

use eggplan_ir::{Catalog, ForeignKey, Index, IndexOrigin, Key, MemoryCatalog, Table, TableName};
use sqlparser::ast;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token};

use super::column::refers_by_equality;
use super::drop::Fact;
use super::index::{IndexColumn, free_name, remove_index};
use super::loader::Loader;
use super::path::Path;
use super::script::{expected, list, rewind, sees, sees_bracket, skip, skip_item, take, take_any};
use crate::error::Result;
use crate::names::{Written, WrittenTable};
use crate::parse::{Parsed, is_word};
use crate::{Dialect, SqlError};

pub(super) struct Constraint {
    name: Option<Written>,
    kind: Kind,
    place: Span,
    /// Whether a transaction may break it until it commits.
    deferrable: bool,
    /// Whether, as a primary key, it is where SQLite stores the rows.
    pub(super) holds_rows: bool,
}

enum Kind {
    Key {
        primary: bool,
        columns: Vec<IndexColumn>,
    },
    Foreign {
        columns: Vec<Written>,
        parent: WrittenTable,
        parent_columns: Vec<Written>,
    },
    Check(Result<Box<ast::Expr>>),
    NotNull(Written),
    /// `USING INDEX`, which gives the index the constraint's name.
    Index(Written),
}

/// A foreign key whose parent has yet to be looked up.
pub(super) struct Reference {
    child: TableName,
    path: Path,
    columns: Vec<usize>,
    parent: WrittenTable,
    parent_columns: Vec<Written>,
}

pub(super) fn starts_table_constraint(parser: &Parser) -> bool {
    let excludes = sees(parser, "exclude using")
        || (sees(parser, "exclude") && parser.peek_nth_token_ref(1).token == Token::LParen);
    excludes
        || ["constraint", "primary key", "unique", "foreign key", "check", "not null"]
            .iter()
            .any(|words| sees(parser, words))
}

impl Loader<'_> {
    /// Reads a constraint of the table, or of `column`. One that proves nothing gives `None`.
    pub(super) fn constraint(
        &self,
        parser: &mut Parser,
        column: Option<&Written>,
    ) -> Result<Option<Constraint>> {
        let place = parser.peek_token_ref().span;
        let name = take(parser, "constraint").then(|| self.name(parser)).transpose()?;
        let primary = take(parser, "primary");
        if primary {
            super::script::expect(parser, "key")?;
        }
        let kind = if primary || take(parser, "unique") {
            take_any(parser, &["nulls not distinct", "nulls distinct"]);
            let columns = match column {
                Some(column) => vec![IndexColumn::of(column, take(parser, "desc"))],
                None if take(parser, "using index") => {
                    let kind = Kind::Index(self.name(parser)?);
                    return Ok(Some(Constraint {
                        name,
                        kind,
                        place,
                        deferrable: options(parser).1,
                        holds_rows: false,
                    }));
                }
                None if has_period(parser) => {
                    skip_item(parser);
                    return Ok(None);
                }
                None => list(parser, IndexColumn::read)?,
            };
            Kind::Key { primary, columns }
        } else if take(parser, "check") {
            Kind::Check(read_check(parser))
        } else if sees(parser, "foreign key") && has_period(parser) {
            skip_item(parser);
            return Ok(None);
        } else if take(parser, "foreign key") || (column.is_some() && sees(parser, "references")) {
            let names = |parser: &mut Parser| list(parser, |parser| self.name(parser));
            let columns =
                column.map_or_else(|| names(parser), |column| Ok(vec![column.clone()]))?;
            super::script::expect(parser, "references")?;
            let parent = self.table_name(parser)?;
            let parent_columns = if sees_bracket(parser) { names(parser)? } else { Vec::new() };
            Kind::Foreign { columns, parent, parent_columns }
        } else if column.is_some() {
            return Ok(None);
        } else if take(parser, "not null") {
            Kind::NotNull(self.name(parser)?)
        } else if take(parser, "exclude") {
            skip_item(parser);
            return Ok(None);
        } else {
            return Err(expected(parser, "PRIMARY KEY, UNIQUE, FOREIGN KEY or CHECK"));
        };
        let (holds, deferrable) = options(parser);
        Ok(holds.then_some(Constraint { name, kind, place, deferrable, holds_rows: false }))
    }

    pub(super) fn add_constraint(
        &mut self,
        table: &mut Table,
        constraint: Constraint,
    ) -> Result<()> {
        let Constraint { name, kind, place, deferrable, holds_rows } = constraint;
        match kind {
            Kind::Key { primary, columns } => {
                let key = self.add_key_index(table, name, primary, &columns, holds_rows && primary);
                table.keys.extend(key.map_err(|e| e.at(place))?.filter(|_| !deferrable));
            }
            Kind::Foreign { columns, parent, parent_columns } => {
                let columns: Vec<_> =
                    columns.iter().map(|name| name.column_of(table)).collect::<Result<_>>()?;
                self.name_constraint(table, name, Fact::Reference(columns.clone()));
                let (child, path) = (table.name.clone(), self.path.clone());
                let reference = Reference { child, path, columns, parent, parent_columns };
                self.references.extend((!deferrable).then_some(reference));
            }
            Kind::Check(written) => {
                match written.and_then(|written| self.fixed_condition(table, &written)) {
                    Ok(check) => {
                        self.name_constraint(table, name, Fact::Check(check.clone()));
                        table.checks.push(check);
                    }
                    Err(cause) => self.warn(format!("a check on {}", table.name), cause.at(place)),
                }
            }
            Kind::NotNull(column) => {
                let position = column.column_of(table)?;
                self.name_constraint(table, name, Fact::NotNull(position));
                table.columns[position].nullable = false;
            }
            Kind::Index(index) => match (index.find(table.indexes.iter().map(|it| &it.name)), name)
            {
                (Some(position), _) if deferrable => remove_index(table, position),
                (Some(position), Some(name)) => {
                    Arc::make_mut(&mut table.indexes[position]).name = name.name;
                }
                _ => {}
            },
        }
        Ok(())
    }

    /// Adds the index of a primary or unique key, and gives the key.
    fn add_key_index(
        &mut self,
        table: &mut Table,
        name: Option<Written>,
        primary: bool,
        columns: &[IndexColumn],
        clustered: bool,
    ) -> Result<Option<Key>> {
        if primary && table.keys.iter().any(|key| key.primary) {
            return Err(SqlError::invalid(format!("{} has two primary keys", table.name)));
        }
        let keys = columns
            .iter()
            .map(|column| self.index_key(table, column))
            .collect::<Result<Vec<_>>>()?;
        let positions: Option<Vec<_>> =
            keys.iter().map(|(key, _)| Some(key.as_column()?.index())).collect();
        // Under a collation of its own, a key does not say that the column's values differ.
        let Some(positions) = positions.filter(|all| !all.is_empty()) else { return Ok(None) };
        // SQLite lets most primary keys hold NULL.
        if primary && (self.dialect != Dialect::Sqlite || clustered) {
            positions.iter().for_each(|position| table.columns[*position].nullable = false);
        }
        let name = name.map_or_else(
            || free_name(table, &keys, if primary { "pkey" } else { "key" }),
            |name| name.name,
        );
        let mut index = Index::new(name, keys);
        (index.origin, index.clustered) = (IndexOrigin::Key, clustered);
        table.indexes.push(Arc::new(index));
        Ok(Some(if primary { Key::primary(positions) } else { Key::unique(positions) }))
    }

    /// Forgets the foreign keys from and to a table that is dropped.
    pub(super) fn drop_references(&mut self, table: &TableName) {
        self.references.retain(|reference| {
            reference.child != *table && !reference.parent.name.matches(&table.name, true)
        });
        self.change_references(|_, key| key.parent != *table);
    }

    /// Lets `keep` change each foreign key of the catalog, or say that it goes.
    pub(super) fn change_references(
        &mut self,
        keep: impl Fn(&MemoryCatalog, &mut ForeignKey) -> bool,
    ) {
        for mut child in self.catalog.tables().into_iter().filter(|it| !it.foreign_keys.is_empty())
        {
            let mut keys = child.foreign_keys.clone();
            keys.retain_mut(|key| keep(&self.catalog, key));
            if keys != child.foreign_keys {
                Arc::make_mut(&mut child).foreign_keys = keys;
                self.catalog.add_table(child);
            }
        }
    }

    /// Looks up the parents now, before a change to the names or positions that lead to them.
    pub(super) fn resolve_known_references(&mut self) {
        let path = self.path.clone();
        self.resolve_references();
        self.use_path(path);
    }

    pub(super) fn resolve_references(&mut self) {
        for reference in std::mem::take(&mut self.references) {
            let Some(mut child) = self.catalog.table(&reference.child).map(Arc::unwrap_or_clone)
            else {
                continue;
            };
            self.use_path(reference.path.clone());
            match self.foreign_key(&child, &reference) {
                Ok(key) if child.foreign_keys.contains(&key) => {}
                Ok(key) => child.foreign_keys.push(key),
                Err(cause) => self.warn(
                    format!("a foreign key of {}", child.name),
                    cause.at(reference.parent.name.place),
                ),
            }
            self.catalog.add_table(child);
        }
    }

    fn foreign_key(&self, child: &Table, reference: &Reference) -> Result<ForeignKey> {
        let parent = self.table(&reference.parent)?;
        let mut targets = reference
            .parent_columns
            .iter()
            .map(|name| name.column_of(&parent))
            .collect::<Result<Vec<_>>>()?;
        if targets.is_empty() {
            let primary = parent.keys.iter().find(|key| key.primary);
            targets = primary
                .ok_or_else(|| SqlError::invalid(format!("{} has no primary key", parent.name)))?
                .columns
                .clone();
        }
        if targets.len() != reference.columns.len() {
            return Err(SqlError::invalid("its two lists of columns differ in length"));
        }
        for (from, to) in reference.columns.iter().zip(&targets) {
            let (from, to) = (&child.columns[*from].data_type, &parent.columns[*to].data_type);
            if !refers_by_equality(from, to) {
                return Err(SqlError::unsupported(format_args!("a reference from {from} to {to}")));
            }
        }
        Ok(ForeignKey::new(reference.columns.clone(), parent.name, targets))
    }
}

/// Reads `(condition)`, and ends after it even if it cannot be parsed.
fn read_check(parser: &mut Parser) -> Result<Box<ast::Expr>> {
    let start = parser.index();
    let mut read = || {
        parser.expect_token(&Token::LParen).or_syntax_error()?;
        let condition = parser.parse_expr().or_syntax_error()?;
        parser.expect_token(&Token::RParen).or_syntax_error()?;
        Ok(Box::new(condition))
    };
    let condition = read();
    rewind(parser, start);
    skip(parser);
    condition
}

/// Whether the next list of columns ends in `PERIOD c` or `c WITHOUT OVERLAPS`. Such a key compares
/// that column by overlap, and not by equality.
fn has_period(parser: &Parser) -> bool {
    let token = |ahead| &parser.peek_nth_token_ref(ahead).token;
    let end = (0..).find(|ahead| matches!(token(*ahead), Token::RParen | Token::EOF));
    end.and_then(|end| end.checked_sub(2)).is_some_and(|at| {
        is_word(token(at), "without")
            || (is_word(token(at), "period") && at > 0 && *token(at - 1) == Token::Comma)
    })
}

/// Reads a constraint's options. Tells whether every row has been checked, and if it is deferrable.
pub(super) fn options(parser: &mut Parser) -> (bool, bool) {
    const PLAIN: [&str; 7] =
        ["asc", "autoincrement", "not deferrable", "enforced", "cascade", "restrict", "no action"];
    const WITH_OPERAND: [&str; 6] =
        ["initially", "match", "on conflict", "include", "with", "using index tablespace"];
    let (mut holds, mut deferrable) = (true, false);
    loop {
        if take_any(parser, &["not valid", "not enforced", "no inherit"]) {
            holds = false;
        } else if take_any(parser, &["deferrable", "initially deferred"]) {
            deferrable = true;
        } else if take_any(parser, &WITH_OPERAND) {
            skip(parser);
        } else if take_any(parser, &["set null", "set default"]) {
            if sees_bracket(parser) {
                skip(parser);
            }
        } else if !take_any(parser, &PLAIN) && !take_any(parser, &["on delete", "on update"]) {
            return (holds, deferrable);
        }
    }
}
