//! `CREATE INDEX`, `ALTER INDEX` and `DROP INDEX`.

use std::sync::Arc;

use eggplan_ir::{Direction, Expr, ExprKind, Index, Key, Name, Table, Volatility};
use sqlparser::ast;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::loader::Loader;
use super::script::{
    at_item_end, expect, expected, list, sees, sees_bracket, skip, take, take_any,
};
use crate::binder::{Context, direction};
use crate::error::Result;
use crate::names::{Written, WrittenTable};
use crate::parse::Parsed;
use crate::{SqlError, types};

/// One key of an index or of a constraint, as written.
pub(super) struct IndexColumn {
    key: ast::OrderByExpr,
    class: Option<ast::ObjectName>,
}

impl IndexColumn {
    pub(super) fn of(column: &Written, descending: bool) -> Self {
        let name = ast::Ident::with_quote_and_span('"', column.place, column.name.as_str());
        Self::new(ast::Expr::Identifier(name), None, descending, None)
    }

    pub(super) fn read(parser: &mut Parser) -> Result<Self> {
        // A lone word is a column, even one that sqlparser would take for a keyword.
        let is_name = matches!(parser.peek_token_ref().token, Token::Word(_))
            && matches!(parser.peek_nth_token_ref(1).token, Token::Comma | Token::RParen);
        let expr = if is_name {
            parser.parse_identifier().map(ast::Expr::Identifier)
        } else {
            parser.parse_expr()
        };
        let expr = match expr.or_syntax_error()? {
            // SQLite takes a name in single quotes here.
            ast::Expr::Value(ast::ValueWithSpan {
                value: ast::Value::SingleQuotedString(name),
                span,
            }) => ast::Expr::Identifier(ast::Ident::with_quote_and_span('"', span, name)),
            expr => expr,
        };
        let ends = at_item_end(parser)
            || ["asc", "desc", "nulls", "autoincrement"].iter().any(|word| sees(parser, word));
        let class =
            if ends { None } else { Some(parser.parse_object_name(false).or_syntax_error()?) };
        if class.is_some() && sees_bracket(parser) {
            skip(parser);
        }
        let descending = !take(parser, "asc") && take(parser, "desc");
        let nulls_first = if take(parser, "nulls first") {
            Some(true)
        } else {
            take(parser, "nulls last").then_some(false)
        };
        take(parser, "autoincrement");
        Ok(Self::new(expr, class, descending, nulls_first))
    }

    fn refuse_class(&self) -> Result<()> {
        let Some(class) = &self.class else { return Ok(()) };
        let error = SqlError::unsupported(format_args!("the operator class {class}"));
        Err(error.at(crate::parse::name_place(class)))
    }

    fn new(
        expr: ast::Expr,
        class: Option<ast::ObjectName>,
        descending: bool,
        nulls_first: Option<bool>,
    ) -> Self {
        let options =
            ast::OrderByOptions { sort: descending.then_some(ast::OrderBySort::Desc), nulls_first };
        Self { key: ast::OrderByExpr { expr, options, with_fill: None }, class }
    }
}

impl Loader<'_> {
    pub(super) fn create_index(&mut self, parser: &mut Parser) -> Result<()> {
        let unique = take(parser, "unique");
        expect(parser, "index")?;
        take(parser, "concurrently");
        let may_exist = take(parser, "if not exists");
        let name = if sees(parser, "on") { None } else { Some(self.table_name(parser)?.name) };
        expect(parser, "on")?;
        let only = take(parser, "only");
        let table_name = self.table_name(parser)?;
        let skipped = match &name {
            Some(name) => format!("the index {}", name.name),
            None => format!("an index on {}", table_name.exact()),
        };
        let may_lack = self.is_dump || self.missing.contains(&table_name.name.name);
        self.optional = may_lack.then(|| skipped.clone());
        let mut table = self.table(&table_name)?;
        if let Some(name) =
            name.as_ref().filter(|name| table.indexes.iter().any(|old| old.name == name.name))
        {
            let error = SqlError::invalid(format!("the index {} is defined twice", name.name));
            let is_known = may_exist || self.is_replaceable(&table.name);
            return if is_known { Ok(()) } else { Err(error.at(name.place)) };
        }
        let kind = take(parser, "using").then(|| self.name(parser)).transpose()?;
        let kind = kind.map_or(Index::BTREE.into(), |kind| kind.name.to_ascii_lowercase());
        let is_btree = kind == Index::BTREE;
        let columns = list(parser, IndexColumn::read)?;
        // A misspelt column is a fault of the schema, where an unknown function is eggplan's own.
        for column in &columns {
            if let ast::Expr::Identifier(name) = &column.key.expr {
                self.written(name).column_of(&table)?;
            }
        }
        self.optional = Some(skipped);
        let keys = columns
            .iter()
            .map(|column| match is_btree {
                true => self.key_of_any_class(&table, column),
                false => self.trusted_key(&table, column),
            })
            .collect::<Result<Vec<_>>>()?;
        if keys.is_empty() {
            return Err(SqlError::invalid("an index needs a key"));
        }
        let mut index = Index::new(
            name.map_or_else(|| free_name(&table, &keys, "idx"), |name| name.name),
            keys,
        );
        index.kind = kind.into();
        for (key, column) in index.keys.iter_mut().zip(&columns) {
            key.class =
                column.class.as_ref().and_then(types::schema_and_name).map(|(_, name)| name);
            if is_btree && !key.is_for_patterns() {
                column.refuse_class()?;
            }
        }
        self.index_options(parser, &table, &mut index)?;
        let positions: Option<Vec<_>> =
            index.keys.iter().map(|key| Some(key.expr.as_column()?.index())).collect();
        table.keys.extend(
            positions
                .filter(|_| unique && index.predicate.is_none() && index.is_plain())
                .map(Key::unique),
        );
        if only {
            self.await_partitions(&table.name, &index.name);
        }
        table.indexes.push(Arc::new(index));
        self.catalog.add_table(table);
        Ok(())
    }

    fn index_options(&self, parser: &mut Parser, table: &Table, index: &mut Index) -> Result<()> {
        while parser.peek_token_ref().token != Token::EOF {
            if take(parser, "include") {
                index.included = list(parser, |parser| self.name(parser)?.column_of(table))?;
            } else if take(parser, "where") {
                index.predicate =
                    Some(self.fixed_condition(table, &parser.parse_expr().or_syntax_error()?)?);
            } else if take_any(parser, &["with", "tablespace"]) {
                skip(parser);
            } else if !take_any(parser, &["nulls distinct", "nulls not distinct"]) {
                return Err(expected(parser, "the end of the statement"));
            }
        }
        Ok(())
    }

    pub(super) fn index_key(
        &self,
        table: &Table,
        column: &IndexColumn,
    ) -> Result<(Expr, Direction)> {
        column.refuse_class()?;
        self.key_of_any_class(table, column)
    }

    fn key_of_any_class(&self, table: &Table, column: &IndexColumn) -> Result<(Expr, Direction)> {
        let key = self.fixed_expr(table, &column.key.expr)?;
        let key = match key.kind() {
            ExprKind::Cast(operand) if operand.data_type() == key.data_type() => operand.clone(),
            _ => key,
        };
        Ok((key, direction(&column.key, self.dialect)?))
    }

    /// A key whose calls are taken to be immutable, since a server indexes no others. DDL alone does
    /// not show that of `to_tsvector('english'::regconfig, body)`.
    fn trusted_key(&self, table: &Table, column: &IndexColumn) -> Result<(Expr, Direction)> {
        fn trusted(expr: &Expr) -> Expr {
            let expr = expr.map_children(trusted);
            match expr.kind() {
                ExprKind::Call(function, arguments) if function.builtin_name().is_none() => {
                    let function = function.clone().with_volatility(Volatility::Immutable);
                    Expr::new(ExprKind::Call(function, arguments.clone()), expr.data_type().clone())
                }
                _ => expr,
            }
        }
        let key = Context::new(&self.catalog, self.dialect).table_expr(table, &column.key.expr)?;
        match trusted(&key) {
            key if key.volatility() == Volatility::Immutable => {
                Ok((key, direction(&column.key, self.dialect)?))
            }
            _ => self.key_of_any_class(table, column),
        }
    }

    pub(super) fn alter_index(&mut self, parser: &mut Parser) -> Result<()> {
        take(parser, "if exists");
        let name = self.table_name(parser)?;
        if take(parser, "attach partition") {
            let child = self.full_name(&self.table_name(parser)?);
            let parent = self.full_name(&name);
            self.known.coverage.attach_index(parent, child);
        } else if take(parser, "rename to") {
            let new = self.name(parser)?.name;
            // An unfinished index is known only by its old name.
            self.withdraw_unfinished_indexes();
            self.change_indexes(&name, |table, position| {
                Arc::make_mut(&mut table.indexes[position]).name = new.clone();
            });
        }
        Ok(())
    }

    fn change_indexes(&mut self, name: &WrittenTable, change: impl Fn(&mut Table, usize)) {
        for mut table in self.catalog.tables() {
            let is_elsewhere = (name.schema.as_ref().zip(table.name.schema.as_ref()))
                .is_some_and(|(written, schema)| !written.matches(schema, true));
            let found = name.name.find(table.indexes.iter().map(|index| &index.name));
            if let Some(position) = found.filter(|_| !is_elsewhere) {
                change(Arc::make_mut(&mut table), position);
                self.catalog.add_table(table);
            }
        }
    }

    pub(super) fn drop_index(&mut self, parser: &mut Parser) -> Result<()> {
        take(parser, "concurrently");
        take(parser, "if exists");
        loop {
            self.change_indexes(&self.table_name(parser)?, remove_index);
            if !parser.consume_token(&Token::Comma) {
                return Ok(());
            }
        }
    }
}

/// Removes an index, and any key that it may have been the proof of.
pub(super) fn remove_index(table: &mut Table, position: usize) {
    let index = table.indexes.remove(position);
    if !index.is_plain() {
        return;
    }
    let columns: Vec<_> =
        index.keys.iter().filter_map(|key| Some(key.expr.as_column()?.index())).collect();
    table.keys.retain(|key| key.columns != columns);
}

/// The name that PostgreSQL would give an index.
pub(super) fn free_name(table: &Table, keys: &[(Expr, Direction)], suffix: &str) -> Name {
    let mut base = table.name.name.to_string();
    for (key, _) in keys.iter().filter(|_| suffix != "pkey") {
        let column = key.as_column().and_then(|column| table.columns.get(column.index()));
        base.extend(["_", column.map_or("expr", |column| &column.name)]);
    }
    let names = std::iter::once(format!("{base}_{suffix}"))
        .chain((1..).map(|n| format!("{base}_{suffix}{n}")));
    let mut free = names.filter(|name| table.indexes.iter().all(|index| index.name != *name));
    free.next().unwrap_or_default().into()
}
