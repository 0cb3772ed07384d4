//! Renaming tables, views, columns and types. What refers to one follows it.

use std::sync::Arc;

use eggplan_ir::{Catalog, DataType, Expr, ExprKind, Name, OwnType, Query, Table, TableName};
use sqlparser::ast;
use sqlparser::parser::Parser;

use super::column::exprs;
use super::drop::Fact;
use super::expansion::stored;
use super::loader::Loader;
use super::rights::Object;
use super::script::take;
use crate::error::Result;
use crate::names::{Relation, Written, WrittenTable};
use crate::parse::Parsed;
use crate::{SqlError, types};

impl Loader<'_> {
    /// Reads and applies `RENAME …` or `SET SCHEMA …`, if that is next.
    pub(super) fn rename(&mut self, parser: &mut Parser, relation: &Relation) -> Result<bool> {
        let (first, old) = (parser.peek_token_ref().span, relation.name());
        if take(parser, "set schema") {
            let new = TableName::in_schema(self.name(parser)?.name, old.name.clone());
            self.rename_relation(old, new).map_err(|error| error.at(first))?;
        } else if take(parser, "rename to") {
            let (mut new, name) = (old.clone(), self.name(parser)?);
            new.name = name.name;
            self.rename_relation(old, new).map_err(|error| error.at(name.place))?;
        } else if take(parser, "rename constraint") {
            let (name, new) = self.old_and_new(parser)?;
            self.rename_constraint(old, &name, &new.name);
        } else if take(parser, "rename") {
            take(parser, "column");
            let (name, new) = self.old_and_new(parser)?;
            self.rename_column(relation, &name, &new)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn old_and_new(&self, parser: &mut Parser) -> Result<(Written, Written)> {
        let old = self.name(parser)?;
        super::script::expect(parser, "to")?;
        Ok((old, self.name(parser)?))
    }

    pub(super) fn rename_relation(&mut self, old: &TableName, new: TableName) -> Result<()> {
        if self.has(&new) {
            return Err(SqlError::invalid(format!("{new} is defined twice")));
        }
        if self.known.has_legacy_renames {
            return Err(SqlError::unsupported("a rename under PRAGMA legacy_alter_table"));
        }
        self.resolve_known_references();
        self.withdraw_unfinished_indexes();
        if let Some(mut view) = self.catalog.view(old).map(Arc::unwrap_or_clone) {
            view.name = new.clone();
            self.catalog.remove(old);
            self.catalog.add_view(view);
            self.forget_text_over(old);
        } else {
            self.rename_within(old, |table| table.name = new.clone());
        }
        let renamed = |name: &mut TableName| {
            if name == old {
                *name = new.clone();
            }
        };
        self.change_references(|_, key| {
            renamed(&mut key.parent);
            true
        });
        for (parent, _) in self.known.coverage.children.iter().filter(|(_, all)| all.contains(old))
        {
            let Some(mut parent) = self.catalog.table(parent) else { continue };
            let split = Arc::make_mut(&mut parent).partitioning.iter_mut();
            let own = split.flat_map(|it| &mut it.partitions).filter(|it| it.name == old.name);
            own.for_each(|partition| partition.name = new.name.clone());
            self.catalog.add_table(parent);
        }
        self.partitions.iter_mut().flat_map(|it| [&mut it.parent, &mut it.child]).for_each(renamed);
        let known = &mut *self.known;
        known.views.values_mut().flat_map(|view| &mut view.reads).for_each(renamed);
        known.coverage.children.values_mut().flatten().for_each(renamed);
        move_entry(&mut known.coverage.children, old, &new);
        move_entry(&mut known.constraints, old, &new);
        move_entry(&mut known.views, old, &new);
        known.rights.rename(&Object::Relation(old.clone()), Object::Relation(new.clone()));
        let tables = &mut known.coverage;
        for set in [
            &mut tables.partitioned,
            &mut tables.inherited,
            &mut tables.foreign,
            &mut tables.unguarded,
        ] {
            if set.remove(old) {
                set.insert(new.clone());
            }
        }
        Ok(())
    }

    fn rename_column(&mut self, relation: &Relation, old: &Written, new: &Written) -> Result<()> {
        let table = match relation {
            Relation::Table(table) => table,
            Relation::View(view) => &stored(view),
        };
        let position = old.column_of(table)?;
        if table.position(&new.name).is_some() {
            let message = format!("the column {:?} is defined twice", new.name);
            return Err(SqlError::invalid(message).at(new.place));
        }
        if let Relation::View(view) = relation {
            let mut view = eggplan_ir::View::clone(view);
            view.query.outputs[position].name = new.name.clone();
            self.catalog.add_view(view);
            self.forget_text_over(&table.name);
            return Ok(());
        }
        self.resolve_known_references();
        let old = &table.columns[position].name;
        for name in self.family(&table.name) {
            self.rename_within(&name, |table| {
                let own = table.columns.iter_mut().filter(|column| column.name == *old);
                own.for_each(|column| column.name = new.name.clone());
            });
        }
        Ok(())
    }

    /// Changes the names in a table, and lets the views over it follow.
    fn rename_within(&mut self, name: &TableName, change: impl FnOnce(&mut Table)) {
        let Some(old) = self.catalog.table(name) else { return };
        let mut new = old.clone();
        change(Arc::make_mut(&mut new));
        let follow = |query: &Query| {
            query.rebind(&self.catalog).as_ref().unwrap_or(query).after_renaming(&old, &new)
        };
        let (mut views, mut stored_views) = (Vec::new(), Vec::new());
        for mut view in self.catalog.names().iter().filter_map(|name| self.catalog.view(name)) {
            if let Some(query) = follow(&view.query) {
                Arc::make_mut(&mut view).query = query;
                views.push(Arc::unwrap_or_clone(view));
            }
        }
        for mut view in self.catalog.materialized_views().into_iter().map(Arc::unwrap_or_clone) {
            if view.table.name == *name {
                view.table = new.clone();
                let names = new.columns.iter().map(|column| column.name.clone());
                view.query
                    .outputs
                    .iter_mut()
                    .zip(names)
                    .for_each(|(output, name)| output.name = name);
            } else if let Some(query) = follow(&view.query) {
                view.query = query;
            } else {
                continue;
            }
            view.sql = None;
            stored_views.push(view);
        }
        if new.name != *name {
            self.catalog.remove(name);
        }
        self.catalog.add_table(new);
        stored_views.into_iter().for_each(|view| self.catalog.add_materialized_view(view));
        for view in views {
            // A whole row is cast to its table's type, by the old name.
            match any_part(
                &view.query,
                &|it| matches!(it.kind(), ExprKind::Call(f, _) if f.name().starts_with("CAST(ROW(")),
            ) {
                true => self.keep_unread(&view),
                false => self.catalog.add_view(view),
            }
        }
        self.forget_text_over(name);
    }

    /// The text of a view that names the relation is out of date, and must not be bound again.
    fn forget_text_over(&mut self, relation: &TableName) {
        let is_over =
            |name: &TableName, reads: &[TableName]| name == relation || reads.contains(relation);
        let views = self.known.views.iter_mut().filter(|(name, view)| is_over(name, &view.reads));
        views.for_each(|(_, view)| view.tokens.clear());
    }

    /// `ALTER TYPE` and `ALTER DOMAIN`, of which only a new name or label matters.
    pub(super) fn alter_type(&mut self, parser: &mut Parser) -> Result<()> {
        let mut written = parser.parse_object_name(false).or_syntax_error()?;
        let (schema, name) = self.new_object(&written);
        let Some(own) = self.server().own_type(schema.as_deref(), &name).cloned() else {
            return Ok(());
        };
        // A composite's fields may have changed.
        let full = self.full_name(&WrittenTable::new(&written, self.dialect)?);
        if !super::script::sees(parser, "owner") {
            self.known.unlisted.remove(&full);
        }
        let (schema, name) = if take(parser, "rename to") {
            (schema, self.name(parser)?.name)
        } else if take(parser, "set schema") {
            (Some(self.name(parser)?.name), name)
        } else if take(parser, "rename value") {
            (schema, name)
        } else {
            return Ok(());
        };
        let OwnType::Ordered(old) = own else {
            self.server_mut().add_type(schema, name, own);
            return Ok(());
        };
        let quoted = |name: &Name| ast::Ident::with_quote('"', name.as_str());
        written = Vec::from_iter(schema.iter().chain([&name]).map(quoted)).into();
        let new = types::other(&ast::DataType::Custom(written, Vec::new()));
        self.server_mut().add_type(schema, name, OwnType::Ordered(new.clone()));
        self.replace_type(&old, &new);
        Ok(())
    }

    fn replace_type(&mut self, old: &DataType, new: &DataType) {
        for view in self
            .catalog
            .names()
            .iter()
            .filter_map(|name| self.catalog.view(name))
            .collect::<Vec<_>>()
        {
            // It may have a constant by its old label, or a cast by the old name.
            let has_column =
                |table: &Arc<Table>| table.columns.iter().any(|it| it.data_type == *old);
            if view.query.tables().iter().any(has_column)
                || any_part(&view.query, &|it| it.data_type() == old)
            {
                self.keep_unread(&view);
            }
        }
        self.resolve_known_references();
        let retype = |expr: &mut Expr| *expr = retyped(expr, old, new);
        for mut table in self.catalog.tables() {
            if table.columns.iter().all(|column| column.data_type != *old) {
                continue;
            }
            let Table { name, columns, checks, indexes, .. } = Arc::make_mut(&mut table);
            let own = columns.iter_mut().filter(|column| column.data_type == *old);
            own.for_each(|column| column.data_type = new.clone());
            // A label in a condition may have been renamed, or given to another value.
            let has_label = |expr: &Expr| expr.contains(&mut |part| part.data_type() == old);
            checks.retain(|check| !has_label(check));
            indexes.retain(|index| !index.predicate.as_ref().is_some_and(has_label));
            indexes.iter_mut().flat_map(|index| exprs(Arc::make_mut(index))).for_each(retype);
            let named = self.known.constraints.entry(name.clone()).or_default();
            named.retain(|named| !matches!(&named.fact, Fact::Check(check) if has_label(check)));
            self.catalog.add_table(table);
        }
    }
}

fn retyped(expr: &Expr, old: &DataType, new: &DataType) -> Expr {
    let expr = expr.map_children(|operand| retyped(operand, old, new));
    if expr.data_type() == old { Expr::new(expr.kind().clone(), new.clone()) } else { expr }
}

fn any_part(query: &Query, test: &dyn Fn(&Expr) -> bool) -> bool {
    let mut found = false;
    for rel in query.root.walk() {
        rel.op().for_each_expr(|expr| found |= expr.contains(&mut |part| test(part)));
    }
    found
}

fn move_entry<T>(map: &mut hashbrown::HashMap<TableName, T>, old: &TableName, new: &TableName) {
    if let Some(value) = map.remove(old) {
        map.insert(new.clone(), value);
    }
}
