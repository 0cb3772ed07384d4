//! Applies statements to a catalog, and decides which faults are only warnings.

use std::sync::Arc;

use eggplan_ir::{Catalog, Expr, MemoryCatalog, Name, Table, TableName};
use hashbrown::{HashMap, HashSet};
use sqlparser::ast;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token};

use super::constraint::Reference;
use super::script::{Tokens, expected, sees, take, take_any};
use crate::binder::Context;
use crate::error::{Result, Source};
use crate::names::{Relation, Written, WrittenTable};
use crate::parse::{Parsed, with_parser};
use crate::{Dialect, SqlError, SqlErrorKind, Warning};

/// The first words of statements that change nothing that eggplan knows of.
const IGNORED: &[&str] = &[
    "alter", "analyze", "begin", "cluster", "comment", "commit", "copy", "create", "delete",
    "drop", "end", "grant", "insert", "pragma", "refresh", "reindex", "reset", "revoke",
    "security", "select", "set", "start", "truncate", "update", "vacuum",
];

pub(super) struct Loader<'a> {
    pub(super) catalog: MemoryCatalog,
    pub(super) dialect: Dialect,
    pub(super) source: &'a Source<'a>,
    warnings: Vec<Warning>,
    /// What the current statement defines, if the rest of the schema can do without it.
    pub(super) optional: Option<String>,
    /// Foreign keys wait for the end, since they may name a later table or key.
    pub(super) references: Vec<Reference>,
    /// The views and tables that have been left out so far.
    pub(super) missing: HashSet<Name>,
    /// Tables that show more rows than their constraints cover.
    pub(super) inherited: HashSet<TableName>,
    /// Tables that may show fewer rows than they hold.
    pub(super) secured: HashSet<TableName>,
    /// Tables and their partitions. The bounds are known only if the parent has a `partitioning`.
    pub(super) partitions: Vec<(TableName, TableName)>,
    /// What the catalog began with and may be defined again, by its name in lower case.
    replaceable: HashMap<String, TableName>,
}

impl<'a> Loader<'a> {
    pub(super) fn new(catalog: MemoryCatalog, dialect: Dialect, source: &'a Source<'a>) -> Self {
        Self {
            catalog,
            dialect,
            source,
            warnings: Vec::new(),
            optional: None,
            references: Vec::new(),
            missing: HashSet::new(),
            inherited: HashSet::new(),
            secured: HashSet::new(),
            partitions: Vec::new(),
            replaceable: HashMap::new(),
        }
    }

    pub(super) fn allow_replacing(&mut self) {
        let names = self.catalog.names().into_iter();
        self.replaceable =
            names.map(|name| (name.to_string().to_ascii_lowercase(), name)).collect();
    }

    /// Removes what a new definition may replace, and gives `name` the spelling that it had.
    pub(super) fn make_room(&mut self, name: &mut WrittenTable) {
        if let Some(old) = self.replaceable.remove(&name.exact().to_string().to_ascii_lowercase()) {
            self.catalog.remove(&old);
            name.name.name = old.name;
            name.schema.iter_mut().zip(old.schema).for_each(|(schema, old)| schema.name = old);
        }
    }

    pub(super) fn is_replaceable(&self, name: &TableName) -> bool {
        self.replaceable.contains_key(&name.to_string().to_ascii_lowercase())
    }

    pub(super) fn run(
        mut self,
        mut statements: Vec<Tokens>,
    ) -> Result<(MemoryCatalog, Vec<Warning>)> {
        // SQLite lets a view name what comes after it, so failures are tried again while that helps.
        let mut failures = Vec::new();
        for _ in 0..16 {
            let tried = statements.len();
            failures.clear();
            for tokens in std::mem::take(&mut statements) {
                let Err(cause) =
                    with_parser(tokens.clone(), self.dialect, |parser| self.statement(parser))
                else {
                    continue;
                };
                let cause = cause.at(tokens.first().map_or(Span::empty(), |first| first.span));
                let Some(skipped) = self.optional.take() else { return Err(cause) };
                if cause.kind() == SqlErrorKind::UnknownName {
                    statements.push(tokens);
                    failures.push(Warning { skipped, cause });
                } else {
                    self.warn(skipped, cause);
                }
            }
            if statements.len() == tried || statements.is_empty() {
                break;
            }
        }
        self.warnings.append(&mut failures);
        self.inherit_indexes();
        self.resolve_references();
        self.refresh_views();
        self.warnings.sort_by_key(|warning| warning.cause.line());
        Ok((self.catalog, self.warnings))
    }

    fn statement(&mut self, parser: &mut Parser) -> Result<()> {
        self.optional = None;
        if take(parser, "create") {
            let replace = take(parser, "or replace");
            while take_any(parser, &["global", "local", "temp", "temporary", "unlogged", "foreign"])
            {
            }
            return self.create(parser, replace);
        }
        if take_any(parser, &["alter table", "alter foreign table", "alter materialized view"]) {
            return self.alter_table(parser);
        }
        if take_any(parser, &["drop table", "drop view", "drop materialized view"]) {
            return self.drop_relations(parser);
        }
        if take(parser, "drop index") {
            return self.drop_index(parser);
        }
        if take(parser, "set search_path") {
            parser.advance_token();
            let schemas =
                parser.parse_comma_separated(Parser::parse_identifier).or_syntax_error()?;
            self.catalog.set_search_path(
                schemas.iter().map(|name| self.written(name).name).collect::<Vec<_>>(),
            );
            return Ok(());
        }
        if IGNORED.iter().any(|word| sees(parser, word)) {
            return Ok(());
        }
        Err(expected(parser, "a statement such as CREATE TABLE"))
    }

    fn create(&mut self, parser: &mut Parser, replace: bool) -> Result<()> {
        const OTHERS: &str = "access aggregate cast collation constraint conversion data database \
            default domain event extension function group language operator policy procedural \
            procedure publication role rule schema sequence server statistics subscription \
            tablespace text transform trigger trusted type user";
        if take(parser, "table") {
            self.create_table(parser, replace)
        } else if sees(parser, "index") || sees(parser, "unique index") {
            self.create_index(parser)
        } else if sees(parser, "view") || sees(parser, "materialized view") {
            self.create_view(parser, replace)
        } else if take_any(parser, &["virtual table", "recursive view"]) {
            take(parser, "if not exists");
            let name = self.table_name(parser)?;
            self.may_skip("table", &name);
            Err(SqlError::unsupported("a virtual table or a recursive view").at(name.name.place))
        } else if OTHERS.split(' ').any(|word| sees(parser, word)) {
            Ok(())
        } else {
            Err(expected(parser, "TABLE, INDEX or VIEW"))
        }
    }

    /// Says that a fault from here on leaves out this table or view, and no more.
    pub(super) fn may_skip(&mut self, what: &str, name: &WrittenTable) {
        self.optional = Some(format!("the {what} {}", name.exact()));
        self.missing.insert(name.name.name.clone());
    }

    pub(super) fn warn(&mut self, skipped: String, cause: SqlError) {
        self.warnings.push(Warning { skipped, cause });
    }

    pub(super) fn written(&self, name: &ast::Ident) -> Written {
        Written::new(name, self.dialect)
    }

    pub(super) fn name(&self, parser: &mut Parser) -> Result<Written> {
        Ok(self.written(&parser.parse_identifier().or_syntax_error()?))
    }

    pub(super) fn table_name(&self, parser: &mut Parser) -> Result<WrittenTable> {
        WrittenTable::new(&parser.parse_object_name(false).or_syntax_error()?, self.dialect)
    }

    /// A copy of the table, to change and add again.
    pub(super) fn table(&self, name: &WrittenTable) -> Result<Table> {
        match name.find(&self.catalog)? {
            Relation::Table(table) => Ok(Arc::unwrap_or_clone(table)),
            Relation::View(view) => {
                Err(SqlError::invalid(format!("{} is a view", view.name)).at(name.name.place))
            }
        }
    }

    /// Whether the catalog has exactly this name.
    pub(super) fn has(&self, name: &TableName) -> bool {
        self.catalog.table(name).is_some_and(|table| table.name == *name)
            || self.catalog.view(name).is_some_and(|view| view.name == *name)
    }

    pub(super) fn already_exists(name: &WrittenTable) -> SqlError {
        SqlError::invalid(format!("{} is defined twice", name.exact())).at(name.name.place)
    }

    /// An expression over the table's columns that always has the same value for a row.
    pub(super) fn fixed_expr(&self, table: &Table, written: &ast::Expr) -> Result<Expr> {
        let expr = Context::new(&self.catalog, self.dialect).table_expr(table, written)?;
        if expr.volatility() != eggplan_ir::Volatility::Immutable {
            let error = SqlError::unsupported("an expression whose value can change");
            return Err(error.at(crate::parse::place(written)));
        }
        Ok(expr)
    }

    pub(super) fn fixed_condition(&self, table: &Table, written: &ast::Expr) -> Result<Expr> {
        let value = self.fixed_expr(table, written)?;
        Context::new(&self.catalog, self.dialect)
            .truth(value)
            .map_err(|e| e.at(crate::parse::place(written)))
    }

    fn drop_relations(&mut self, parser: &mut Parser) -> Result<()> {
        take(parser, "if exists");
        loop {
            let name = match self.table_name(parser)?.find(&self.catalog) {
                Ok(Relation::Table(table)) => Some(table.name.clone()),
                Ok(Relation::View(view)) => Some(view.name.clone()),
                // A script often starts by dropping what an earlier run of it made.
                Err(_) => None,
            };
            if let Some(name) = name {
                self.catalog.remove(&name);
                self.references.retain(|reference| reference.child != name);
            }
            if !parser.consume_token(&Token::Comma) {
                return Ok(());
            }
        }
    }
}
