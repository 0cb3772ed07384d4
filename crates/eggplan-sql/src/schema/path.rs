//! The search path, which says where a name without a schema is made and found.

use std::sync::Arc;

use eggplan_ir::{Name, TableName};
use hashbrown::HashSet;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::loader::Loader;
use super::script::{sees, take};
use super::split::{Tokens, configured_path, starts};
use crate::error::Result;
use crate::names::{Written, WrittenTable, lower_case};
use crate::parse::{Parsed, is_word};

/// The schemas that the script has named, in order. Without any, the catalog's own path holds.
pub(super) type Path = Option<Arc<[Name]>>;

impl Loader<'_> {
    pub(super) fn use_path(&mut self, path: Path) {
        if path != self.path {
            self.catalog.set_search_path(path.as_deref().unwrap_or(&self.first_path).to_vec());
            self.path = path;
        }
    }

    /// Reads what follows `SET search_path TO`.
    pub(super) fn set_path(&mut self, parser: &mut Parser) -> Result<()> {
        if take(parser, "default") {
            self.use_path(None);
            return Ok(());
        }
        let schemas = parser.parse_comma_separated(Parser::parse_identifier).or_syntax_error()?;
        self.use_path(Some(schemas.iter().map(|name| self.written(name).name).collect()));
        Ok(())
    }

    /// Follows `set_config('search_path', list, …)`.
    pub(super) fn configure_path(&mut self, list: &str) {
        let name = |item: &str| match item.strip_prefix('"') {
            Some(quoted) => quoted.trim_end_matches('"').into(),
            None => lower_case(item),
        };
        let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
        self.use_path(Some(items.map(name).collect()));
    }

    /// The schema that `CREATE` puts a name in, unless that is the usual one.
    pub(super) fn current_schema(&self) -> Option<&Name> {
        let is_real =
            |schema: &&Name| !["", "$user", "pg_catalog", "pg_temp"].contains(&&***schema);
        self.path.as_ref()?.iter().find(is_real).filter(|schema| *schema != "public")
    }

    /// Reads the name of a new table or view, and gives it its schema.
    ///
    /// A name in the usual schema stays bare, since that is `public` only in PostgreSQL. But a bare
    /// name is found before any on the path, so it cannot stay so if another schema has it too.
    pub(super) fn new_name(&mut self, parser: &mut Parser) -> Result<WrittenTable> {
        let mut name = self.table_name(parser)?;
        if name.schema.is_none() && !self.is_replaceable(&name.exact()) {
            let is_shared = self.shared_names.contains(&lower_case(&name.name.name));
            let schema = self.current_schema().cloned().or(is_shared.then(|| "public".into()));
            name.schema = schema.map(|schema| Written::exact(schema, name.name.place));
        }
        self.make_room(&mut name);
        Ok(name)
    }

    /// The one spelling of an object that is not in the catalog, such as an index or a type.
    pub(super) fn full_name(&self, name: &WrittenTable) -> TableName {
        let schema = name.schema.as_ref().map(|schema| &schema.name).or(self.current_schema());
        TableName::in_schema(schema.map_or("public", |schema| schema), name.name.name.clone())
    }

    /// Reads `CREATE SCHEMA` up to its name.
    pub(super) fn create_schema(&mut self, parser: &mut Parser) -> Result<Name> {
        take(parser, "create schema");
        take(parser, "if not exists");
        let is_named = !sees(parser, "authorization");
        let name = is_named.then(|| self.name(parser)).transpose()?;
        let owner = take(parser, "authorization").then(|| self.name(parser)).transpose()?;
        let name = name.or(owner.clone()).map(|name| name.name).unwrap_or_default();
        self.known.rights.add_schema(name.clone(), owner.map(|owner| owner.name));
        Ok(name)
    }
}

/// The statements within a `CREATE SCHEMA`, which no semicolon separates.
pub(super) fn elements(statement: &[TokenWithSpan]) -> impl Iterator<Item = &[TokenWithSpan]> {
    let continues = |before: &TokenWithSpan, next: &TokenWithSpan| {
        let is = |word| is_word(&next.token, word);
        !(is("create") || is("grant"))
            || ["grant", "with"].iter().any(|word| is_word(&before.token, word))
            || *before == Token::Comma
    };
    statement.chunk_by(continues).skip(1)
}

/// The names, in lower case, that the script makes more than once and under more than one path.
pub(super) fn shared_names(statements: &[Tokens]) -> HashSet<Name> {
    let (mut seen, mut shared, mut has_path) = (HashSet::new(), HashSet::new(), false);
    for statement in statements {
        let is_setting = |each: &TokenWithSpan| {
            is_word(&each.token, "search_path") || is_word(&each.token, "schema")
        };
        has_path |= configured_path(statement).is_some()
            || (starts(statement, "set") && statement.iter().take(3).any(is_setting));
        shared.extend(created(statement).and_then(|name| seen.replace(name)));
    }
    if has_path { shared } else { HashSet::new() }
}

fn created(statement: &[TokenWithSpan]) -> Option<Name> {
    let is_kind = |it: &TokenWithSpan| is_word(&it.token, "table") || is_word(&it.token, "view");
    let kind =
        statement.iter().take(5).position(is_kind).filter(|_| starts(statement, "create"))?;
    let rest = &statement[kind + 1..];
    let rest = if starts(rest, "if not exists") { &rest[3..] } else { rest };
    let last = if rest.get(1).is_some_and(|it| *it == Token::Period) { 2 } else { 0 };
    match &rest.get(last)?.token {
        Token::Word(word) => Some(lower_case(&word.value)),
        _ => None,
    }
}
