//! `CREATE VIEW`, `CREATE MATERIALIZED VIEW` and `CREATE TABLE … AS`.

use std::sync::{Arc, Mutex, PoisonError};

use eggplan_ir::{
    Catalog, Functions, MaterializedView, MemoryCatalog, Name, Query, Table, TableName, View,
};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::expansion::{UNFILLED, stored};
use super::loader::Loader;
use super::path::Path;
use super::script::{expect, is_true, list, rewind, sees_bracket, settings, skip, take, take_any};
use super::split::Tokens;
use crate::SqlError;
use crate::binder::Context;
use crate::error::Result;
use crate::names::WrittenTable;
use crate::parse::{Parsed, expect_end};

/// What it takes to judge a view, and to bind it again.
pub(super) struct Declared {
    pub(super) tokens: Tokens,
    /// The position of the token after the view's name.
    pub(super) start: usize,
    pub(super) path: Path,
    /// How many statements came before it.
    pub(super) turn: usize,
    /// The tables and views that it names.
    pub(super) reads: Vec<TableName>,
    /// The schemas that it names, for a table, a function or anything else.
    pub(super) schemas: Vec<Name>,
    pub(super) options: Options,
    pub(super) is_dumped: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    pub(super) barrier: bool,
    pub(super) invoker: bool,
}

impl Options {
    /// Reads `(name [= value], …)` after `SET`, or else after `RESET`.
    pub(super) fn read(&mut self, parser: &mut Parser, sets: bool) -> Result<()> {
        settings(parser, |parser, name| {
            match name {
                "security_barrier" => self.barrier = sets && is_true(parser),
                "security_invoker" => self.invoker = sets && is_true(parser),
                _ => {}
            }
            Ok(())
        })
    }
}

pub(super) struct Definition {
    pub(super) query: Query,
    place: Span,
    options: Options,
    is_filled: bool,
}

impl Loader<'_> {
    pub(super) fn create_view(
        &mut self,
        parser: &mut Parser,
        tokens: &[TokenWithSpan],
        replace: bool,
    ) -> Result<()> {
        let materialized = take(parser, "materialized");
        expect(parser, "view")?;
        let may_exist = take(parser, "if not exists");
        let written = self.new_name(parser)?;
        let (name, start, mut reads) = (written.exact(), parser.index(), Vec::new());
        if self.has(&name) && !replace {
            return if may_exist { Ok(()) } else { Err(Self::already_exists(&written)) };
        }
        self.may_skip(if materialized { "materialized view" } else { "view" }, &written);
        let definition = self.definition(parser, &mut reads);
        // pg_dump breaks a cycle with a stand-in, which must not outlive a definition that fails.
        let stand_in = self.catalog.view(&name).filter(|view| view.name == name);
        self.catalog.remove(&name);
        let options = definition.as_ref().map(|it| it.options).unwrap_or_default();
        match definition {
            Ok(Definition { query, place, is_filled, .. }) if materialized => {
                let mut view = MaterializedView::new(name.clone(), query);
                view.sql = Some(self.source.text(place).to_owned());
                // Over a file or a model, it is eggplan that fills the view.
                view.disabled = (!is_filled && !self.is_overlay).then(|| UNFILLED.into());
                self.catalog.add_materialized_view(view);
            }
            Ok(definition) => self.catalog.add_view(View::new(name.clone(), definition.query)),
            // Only where plans go back to PostgreSQL is the view sure to be there.
            Err(cause) if (self.is_dump || self.server().text.is_some()) && !self.is_overlay => {
                rewind(parser, start);
                let table = stand_in.map(|it| stored(&it)).or_else(|| self.outline(parser, &name));
                let Some(mut table) = table else { return Err(cause) };
                table.volatile = !materialized;
                self.catalog.add_table(table);
                self.warn(format!("the definition of {name}"), cause.at(written.name.place));
            }
            Err(cause) => return Err(cause),
        }
        self.missing.remove(&written.name.name);
        let qualifiers = tokens.windows(2).filter_map(|pair| match &pair[0].token {
            Token::Word(word) if pair[1] == Token::Period => Some(Name::new(&word.value)),
            _ => None,
        });
        let schemas = qualifiers.filter(|schema| self.known.rights.has_schema(schema)).collect();
        let (tokens, path, turn) = (tokens.to_vec(), self.path.clone(), self.known.turn);
        self.known.views.insert(
            name,
            Declared {
                tokens,
                start,
                path,
                turn,
                reads,
                schemas,
                options,
                is_dumped: self.is_dump,
            },
        );
        Ok(())
    }

    pub(super) fn create_table_as(
        &mut self,
        parser: &mut Parser,
        name: &WrittenTable,
    ) -> Result<()> {
        let query = self.definition(parser, &mut Vec::new())?.query;
        self.catalog.add_table(MaterializedView::new(name.exact(), query).table);
        self.missing.remove(&name.name.name);
        Ok(())
    }

    /// Reads `[(columns)] AS query`, and adds the tables and views that it names to `reads`.
    pub(super) fn definition(
        &self,
        parser: &mut Parser,
        reads: &mut Vec<TableName>,
    ) -> Result<Definition> {
        let names = if sees_bracket(parser) {
            list(parser, |parser| self.name(parser))?
        } else {
            Vec::new()
        };
        let mut options = Options::default();
        loop {
            if take(parser, "with") {
                options.read(parser, true)?;
            } else if take_any(parser, &["using", "tablespace"]) {
                skip(parser);
            } else {
                break;
            }
        }
        expect(parser, "as")?;
        let start = parser.peek_token_ref().span;
        let written = parser.parse_query().or_syntax_error()?;
        let place = start.union(&parser.get_current_token().span);
        let is_filled = !take(parser, "with no data");
        take_any(
            parser,
            &[
                "with data",
                "with check option",
                "with local check option",
                "with cascaded check option",
            ],
        );
        expect_end(parser)?;
        let source = self.dialect.reader().syntax().names_by_text.then_some(self.source);
        let catalog = Watched { catalog: &self.catalog, found: Mutex::default() };
        let query =
            Context::new(&catalog, self.dialect).with_text(source, parser).whole_query(&written);
        reads.extend(catalog.found.into_inner().unwrap_or_else(PoisonError::into_inner));
        let mut query = query?;
        if query.root.writes() {
            return Err(SqlError::invalid("a view cannot write").at(start));
        }
        if let Some(extra) = names.get(query.outputs.len()) {
            return Err(
                SqlError::invalid("more columns are named than the query has").at(extra.place)
            );
        }
        query.outputs.iter_mut().zip(names).for_each(|(output, name)| output.name = name.name);
        self.dialect.reader().name_columns(&mut query.outputs);
        let mut seen = hashbrown::HashSet::new();
        if let Some(repeat) = query.outputs.iter().find(|output| !seen.insert(&output.name)) {
            return Err(
                SqlError::invalid(format!("two columns are named {:?}", repeat.name)).at(start)
            );
        }
        drop(seen);
        Ok(Definition { query, place, options, is_filled })
    }
}

/// A catalog that notes what is found in it.
struct Watched<'a> {
    catalog: &'a MemoryCatalog,
    found: Mutex<Vec<TableName>>,
}

impl Watched<'_> {
    fn note(&self, name: &TableName) {
        self.found.lock().unwrap_or_else(PoisonError::into_inner).push(name.clone());
    }
}

impl Catalog for Watched<'_> {
    fn table(&self, name: &TableName) -> Option<Arc<Table>> {
        self.catalog.table(name).inspect(|table| self.note(&table.name))
    }

    fn view(&self, name: &TableName) -> Option<Arc<View>> {
        self.catalog.view(name).inspect(|view| self.note(&view.name))
    }

    fn names(&self) -> Vec<TableName> {
        self.catalog.names()
    }

    fn functions(&self) -> &Functions {
        self.catalog.functions()
    }
}
