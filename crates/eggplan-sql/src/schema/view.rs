//! `CREATE VIEW`, `CREATE MATERIALIZED VIEW` and `CREATE TABLE … AS`.

use std::sync::Arc;

use eggplan_ir::{Catalog, Columns, MaterializedView, Op, Query, Rel, Table, View};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Span;

use super::loader::Loader;
use super::script::{expect, list, sees, sees_bracket, skip, take, take_any};
use crate::binder::Context;
use crate::error::Result;
use crate::names::WrittenTable;
use crate::parse::{Parsed, expect_end};
use crate::{Dialect, SqlError};

impl Loader<'_> {
    pub(super) fn create_view(&mut self, parser: &mut Parser, replace: bool) -> Result<()> {
        let materialized = take(parser, "materialized");
        expect(parser, "view")?;
        let may_exist = take(parser, "if not exists");
        let mut name = self.table_name(parser)?;
        self.make_room(&mut name);
        if self.has(&name.exact()) && !replace {
            return if may_exist { Ok(()) } else { Err(Self::already_exists(&name)) };
        }
        self.may_skip(if materialized { "materialized view" } else { "view" }, &name);
        // pg_dump breaks a cycle with a stand-in, which must not outlive a definition that fails.
        let (definition, exact) = (self.definition(parser), name.exact());
        self.catalog.remove(&exact);
        let (query, place) = definition?;
        if materialized {
            let mut view = MaterializedView::new(exact, query);
            view.sql = Some(self.source.text(place).to_owned());
            self.catalog.add_materialized_view(view);
        } else {
            self.catalog.add_view(View::new(exact, query));
        }
        self.missing.remove(&name.name.name);
        Ok(())
    }

    pub(super) fn create_table_as(
        &mut self,
        parser: &mut Parser,
        name: &WrittenTable,
    ) -> Result<()> {
        if sees(parser, "of") {
            return Err(SqlError::unsupported("a table of a composite type").at(name.name.place));
        }
        let (query, _) = self.definition(parser)?;
        self.catalog.add_table(MaterializedView::new(name.exact(), query).table);
        self.missing.remove(&name.name.name);
        Ok(())
    }

    /// Reads `[(columns)] AS query`. Gives the query with its place.
    fn definition(&self, parser: &mut Parser) -> Result<(Query, Span)> {
        let names = if sees_bracket(parser) {
            list(parser, |parser| self.name(parser))?
        } else {
            Vec::new()
        };
        while take_any(parser, &["with", "using", "tablespace"]) {
            skip(parser);
        }
        expect(parser, "as")?;
        let start = parser.peek_token_ref().span;
        let written = parser.parse_query().or_syntax_error()?;
        let place = start.union(&parser.get_current_token().span);
        take_any(
            parser,
            &[
                "with data",
                "with no data",
                "with check option",
                "with local check option",
                "with cascaded check option",
            ],
        );
        expect_end(parser)?;
        let source = (self.dialect == Dialect::Sqlite).then_some(self.source);
        let mut query = Context::new(&self.catalog, self.dialect)
            .with_text(source, parser)
            .whole_query(&written)?;
        if let Some(extra) = names.get(query.outputs.len()) {
            return Err(
                SqlError::invalid("more columns are named than the query has").at(extra.place)
            );
        }
        query.outputs.iter_mut().zip(names).for_each(|(output, name)| output.name = name.name);
        if self.dialect == Dialect::Sqlite {
            crate::binder::make_distinct(&mut query.outputs);
        }
        let mut seen = hashbrown::HashSet::new();
        if let Some(repeat) = query.outputs.iter().find(|output| !seen.insert(&output.name)) {
            return Err(
                SqlError::invalid(format!("two columns are named {:?}", repeat.name)).at(start)
            );
        }
        drop(seen);
        Ok((query, place))
    }

    /// Makes every view see the keys and indexes that its tables were given after it.
    pub(super) fn refresh_views(&mut self) {
        for name in self.catalog.names() {
            if let Some(view) = self.catalog.view(&name)
                && let Some(query) = self.refreshed(&view.query)
            {
                self.catalog.add_view(View::new(name, query));
            }
        }
        for mut view in self.catalog.materialized_views().into_iter().map(Arc::unwrap_or_clone) {
            view.query = self.refreshed(&view.query).unwrap_or(view.query);
            let unfit = |table: &Table| match self.current(table) {
                None => Some(format!("{} was dropped or defined again", table.name)),
                Some(_) => self
                    .secured
                    .contains(&table.name)
                    .then(|| format!("{} has row security", table.name)),
            };
            let reason = view.query.root.walk().find_map(|rel| match rel.op() {
                Op::Scan(scan) => unfit(&scan.table),
                _ => None,
            });
            view.disabled = view.disabled.or(reason);
            self.catalog.add_materialized_view(view);
        }
    }

    /// The catalog's table of this name, if it still has the same columns.
    fn current(&self, old: &Table) -> Option<Arc<Table>> {
        self.catalog.table(&old.name).filter(|new| {
            new.columns.len() >= old.columns.len()
                && old
                    .columns
                    .iter()
                    .zip(&new.columns)
                    .all(|(a, b)| (&a.name, &a.data_type) == (&b.name, &b.data_type))
        })
    }

    fn refreshed(&self, query: &Query) -> Option<Query> {
        let root = self.with_current_tables(&query.root);
        if root.ptr_eq(&query.root) {
            return None;
        }
        // A copy gives each use of a table the ids that its present columns need.
        let (mut fresh, mut columns) = (query.clone(), Columns::new());
        fresh.root = root;
        let (root, renaming) = fresh.import_into(&mut columns);
        fresh.outputs.iter_mut().for_each(|output| output.column = renaming.column(output.column));
        fresh.order.iter_mut().for_each(|key| key.column = renaming.column(key.column));
        (fresh.root, fresh.columns) = (root, columns);
        Some(fresh)
    }

    fn with_current_tables(&self, rel: &Rel) -> Rel {
        let Op::Scan(scan) = rel.op() else {
            return rel.map_inputs(|input| self.with_current_tables(input));
        };
        match self.current(&scan.table).filter(|table| !Arc::ptr_eq(table, &scan.table)) {
            Some(table) => {
                let mut scan = scan.clone();
                scan.table = table;
                Rel::scan(scan)
            }
            None => rel.clone(),
        }
    }
}
