//! Applies statements to a catalog, and decides which faults are only warnings.

use std::sync::Arc;

use eggplan_ir::{Catalog, DataType, Expr, MemoryCatalog, Name, Table, TableName};
use hashbrown::{HashMap, HashSet};
use sqlparser::ast;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, TokenWithSpan};

use super::constraint::Reference;
use super::partition::Attached;
use super::path::{self, Path};
use super::script::{expected, sees, take, take_any};
use super::split::{Script, Tokens, configured_path, starts};
use super::{Declarations, SchemaReader};
use crate::binder::Context;
use crate::error::{Result, Source};
use crate::names::{Relation, Written, WrittenTable};
use crate::parse::{Parsed, with_parser};
use crate::{Dialect, SqlError, SqlErrorKind, Warning};

/// The first words of statements that change nothing that eggplan knows of.
const IGNORED: &str = "analyze begin checkpoint cluster comment commit copy delete end insert lock merge replace with \
    notify pragma refresh reindex release savepoint security select show start truncate update vacuum";

/// The words by which a `DO` block may change what a table or a view gives.
const CHANGING: &str =
    "call disable drop execute grant inherit inherits partition rename replace revoke security";

pub(super) struct Loader<'a> {
    pub(super) catalog: MemoryCatalog,
    pub(super) dialect: Dialect,
    pub(super) source: &'a Source<'a>,
    pub(super) is_dump: bool,
    /// Whether the script is laid over a file or a model, whose views eggplan itself provides.
    pub(super) is_overlay: bool,
    warnings: Vec<Warning>,
    pub(super) path: Path,
    /// The search path that the catalog began with.
    pub(super) first_path: Vec<Name>,
    pub(super) shared_names: HashSet<Name>,
    /// What the current statement defines, if the rest of the schema can do without it.
    pub(super) optional: Option<String>,
    /// Foreign keys wait for the end, since they may name a later table or key.
    pub(super) references: Vec<Reference>,
    /// The views and tables that have been left out so far.
    pub(super) missing: HashSet<Name>,
    pub(super) known: &'a mut Declarations,
    pub(super) partitions: Vec<Attached>,
    /// What the catalog began with and may be defined again, by its name in lower case.
    replaceable: HashMap<String, TableName>,
}

impl<'a> Loader<'a> {
    pub(super) fn new(
        mut catalog: MemoryCatalog,
        known: &'a mut Declarations,
        reader: SchemaReader,
        source: &'a Source<'a>,
        script: &Script,
    ) -> Self {
        let server = catalog.functions_mut().server_mut();
        server.names_are_qualified = script.is_dump;
        let is_own_engine = reader.dialect == Dialect::Postgres && !reader.replacing;
        if is_own_engine && reader.for_postgres.unwrap_or(script.is_dump) {
            // DDL does not name the database's locale.
            server.text.get_or_insert(DataType::collated("default", true));
        }
        let names = if reader.replacing { catalog.names() } else { Vec::new() };
        let names = names.into_iter().map(|name| (name.to_string().to_ascii_lowercase(), name));
        let shared_names = path::shared_names(&script.statements);
        if !shared_names.is_empty() && !script.is_dump && catalog.search_path().is_empty() {
            catalog.set_search_path(["public"]);
        }
        Self {
            first_path: catalog.search_path().to_vec(),
            catalog,
            dialect: reader.dialect,
            source,
            is_dump: script.is_dump,
            is_overlay: reader.replacing,
            warnings: Vec::new(),
            path: None,
            shared_names,
            optional: None,
            references: Vec::new(),
            missing: HashSet::new(),
            known,
            partitions: Vec::new(),
            replaceable: names.collect(),
        }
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

    pub(super) fn run(mut self, script: Script) -> Result<(MemoryCatalog, Vec<Warning>)> {
        self.known.unlisted.keys().for_each(|name| _ = self.catalog.remove(name));
        let mut waiting = Vec::new();
        for tokens in script.statements {
            self.apply(&tokens, &mut waiting)?;
        }
        // SQLite lets a view name what comes after it, so failures are tried again while that helps.
        let last_path = self.path.clone();
        for _ in 0..16 {
            let tried = waiting.len();
            for (tokens, path, _) in std::mem::take(&mut waiting) {
                self.use_path(path);
                self.apply(&tokens, &mut waiting)?;
            }
            if waiting.len() == tried {
                break;
            }
        }
        self.warnings.extend(waiting.into_iter().map(|(.., warning)| warning));
        self.withdraw_unfinished_indexes();
        self.settle_partitions()?;
        self.resolve_references();
        self.withdraw_constraints();
        self.settle_views();
        let (unlisted, catalog) = (&mut self.known.unlisted, &mut self.catalog);
        unlisted.retain(|name, _| catalog.table(name).is_none() && catalog.view(name).is_none());
        unlisted.values().for_each(|table| catalog.add_system_table(table.clone()));
        self.server_mut().names_are_qualified = false;
        // A dump's empty path is its own, and not its reader's.
        self.use_path(last_path.filter(|path| !path.is_empty()));
        self.warnings.sort_by_key(|warning| warning.cause.line());
        Ok((self.catalog, self.warnings))
    }

    /// Applies one statement. One that names what may yet be defined is added to `waiting`.
    fn apply(
        &mut self,
        tokens: &[TokenWithSpan],
        waiting: &mut Vec<(Tokens, Path, Warning)>,
    ) -> Result<()> {
        (self.optional, self.known.turn) = (None, self.known.turn + 1);
        if let Some(list) = configured_path(tokens) {
            self.configure_path(list);
        }
        if starts(tokens, "pragma legacy_alter_table") {
            let is_off = |it: &TokenWithSpan| {
                ["off", "0", "false"].contains(&&*it.to_string().to_lowercase())
            };
            self.known.has_legacy_renames = !tokens.iter().any(is_off);
        }
        if IGNORED.split(' ').any(|word| starts(tokens, word)) {
            return Ok(());
        }
        if starts(tokens, "create schema") {
            let name = with_parser(tokens.to_vec(), self.dialect, |it| self.create_schema(it))?;
            let outer = self.path.clone();
            let rest = outer.as_deref().unwrap_or(&self.first_path).iter().cloned();
            self.use_path(Some(std::iter::once(name).chain(rest).collect()));
            path::elements(tokens).try_for_each(|element| self.apply(element, waiting))?;
            self.use_path(outer);
            return Ok(());
        }
        let read = with_parser(tokens.to_vec(), self.dialect, |it| self.statement(it, tokens));
        let Err(cause) = read else { return Ok(()) };
        let cause = cause.at(tokens.first().map_or(Span::empty(), |first| first.span));
        let Some(skipped) = self.optional.take() else { return Err(cause) };
        if cause.kind() == SqlErrorKind::UnknownName {
            waiting.push((tokens.to_vec(), self.path.clone(), Warning { skipped, cause }));
        } else {
            self.warn(skipped, cause);
        }
        Ok(())
    }

    fn statement(&mut self, parser: &mut Parser, tokens: &[TokenWithSpan]) -> Result<()> {
        const RELATIONS: [&str; 4] = ["table", "view", "foreign table", "materialized view"];
        if take(parser, "create") {
            self.create(parser, tokens)
        } else if take(parser, "alter") {
            if take_any(parser, &RELATIONS) {
                self.alter_relation(parser)
            } else if take(parser, "index") {
                self.alter_index(parser)
            } else if take(parser, "schema") {
                self.alter_schema(parser)
            } else if take_any(parser, &["type", "domain"]) {
                self.alter_type(parser)
            } else if take_any(parser, &["function", "routine"]) {
                self.alter_function(parser)
            } else {
                Ok(())
            }
        } else if take(parser, "drop") {
            if take_any(parser, &RELATIONS) {
                self.drop_relations(parser)
            } else if take(parser, "index") {
                self.drop_index(parser)?;
                if sees(parser, "cascade") {
                    self.drop_references_without_keys();
                }
                Ok(())
            } else if take(parser, "schema") {
                self.drop_schemas(parser)
            } else {
                Ok(())
            }
        } else if take_any(parser, &["grant", "revoke"]) {
            self.grant(parser, starts(tokens, "grant"))
        } else if take_any(parser, &["set session", "set local", "set"]) {
            if take(parser, "search_path") {
                parser.advance_token();
            } else if !take(parser, "schema") {
                return Ok(());
            }
            self.set_path(parser)
        } else if take(parser, "do") {
            self.do_block(tokens)
        } else if take(parser, "reset") {
            if take_any(parser, &["search_path", "all"]) {
                self.use_path(None);
            }
            Ok(())
        } else {
            Err(expected(parser, "a statement such as CREATE TABLE"))
        }
    }

    fn create(&mut self, parser: &mut Parser, tokens: &[TokenWithSpan]) -> Result<()> {
        const OTHERS: &str = "access constraint conversion data database default event \
            group language policy procedural procedure property publication role rule \
            server statistics subscription tablespace text transform trigger trusted user";
        let replace = take(parser, "or replace");
        while take_any(parser, &["global", "local", "temp", "temporary", "unlogged"]) {}
        let is_foreign = take(parser, "foreign");
        if take(parser, "table") {
            self.create_table(parser, replace, is_foreign)
        } else if sees(parser, "index") || sees(parser, "unique index") {
            self.create_index(parser)
        } else if sees(parser, "view") || sees(parser, "materialized view") {
            self.create_view(parser, tokens, replace)
        } else if take_any(parser, &["virtual table", "recursive view"]) {
            take(parser, "if not exists");
            let name = self.table_name(parser)?;
            self.may_skip("table", &name);
            Err(SqlError::unsupported("a virtual table or a recursive view").at(name.name.place))
        } else if take(parser, "sequence") {
            self.create_sequence(parser)
        } else if take(parser, "extension") {
            self.create_extension(parser)
        } else if take(parser, "domain") {
            self.create_domain(parser)
        } else if take(parser, "type") {
            self.create_type(parser)
        } else if take(parser, "collation") {
            self.create_collation(parser)
        } else if take(parser, "function") {
            self.create_function(parser)
        } else if take(parser, "aggregate") {
            self.create_aggregate(parser)
        } else if take(parser, "cast") {
            self.create_cast(parser)
        } else if take_any(parser, &["operator class", "operator family"]) {
            Ok(())
        } else if take(parser, "operator") {
            self.create_operator(parser)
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

    /// Passes over a `DO` block, unless it may change or take away what has been declared.
    fn do_block(&mut self, tokens: &[TokenWithSpan]) -> Result<()> {
        let body =
            tokens.iter().map(|each| each.to_string().to_lowercase() + " ").collect::<String>();
        let words: Vec<_> = body
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|it| !it.is_empty())
            .collect();
        let is_unsafe = |at: usize| match words[at..] {
            [word, ..] if CHANGING.split(' ').any(|each| each == word) => true,
            ["add", next, ..] => {
                !["constraint", "value", "foreign", "primary", "unique"].contains(&next)
            }
            ["alter", next, ..] => !["table", "type"].contains(&next),

            _ => false,
        };
        if (0..words.len()).any(is_unsafe) {
            return Err(SqlError::unsupported("a DO block that may change a table or a view"));
        }
        self.optional = Some("a DO block".into());
        Err(SqlError::unsupported("procedural code"))
    }
}
