//! `ALTER TABLE`, which is how `pg_dump` adds keys and a migration changes a table, and
//! `ALTER` of views and schemas.

use std::sync::Arc;

use eggplan_ir::{Catalog, Table, TableName};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::constraint::starts_table_constraint;
use super::loader::Loader;
use super::rights::Object;
use super::script::{expected, sees, skip_item, take, take_any};

use crate::error::Result;
use crate::names::Relation;

/// The actions that change nothing that eggplan knows of.
const IGNORED: [&str; 14] = [
    "of",
    "not of",
    "no inherit",
    "depends on",
    "enable",
    "disable",
    "force",
    "no force",
    "cluster on",
    "set",
    "reset",
    "replica",
    "validate",
    "options",
];

impl Loader<'_> {
    pub(super) fn alter_relation(&mut self, parser: &mut Parser) -> Result<()> {
        let may_lack = take(parser, "if exists");
        let only = take(parser, "only");
        let name = self.table_name(parser)?;
        let _ = parser.consume_token(&Token::Mul);
        match name.find(&self.catalog) {
            Ok(relation) if self.rename(parser, &relation)? => return Ok(()),
            Ok(Relation::View(view)) => return self.alter_view(parser, &view.name),
            _ => {}
        }
        // A dump of some tables may lack the parent of a partition.
        let is_missing = self.is_dump || self.missing.contains(&name.name.name);
        self.optional = is_missing.then(|| format!("a change to {}", name.exact()));
        let mut table = match self.table(&name) {
            Ok(table) => table,
            // pg_dump also says ALTER TABLE of sequences, and drops what is not there.
            Err(_) if may_lack || !["add", "attach"].iter().any(|word| sees(parser, word)) => {
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        self.optional = None;
        loop {
            let indexes = table.indexes.len();
            self.alteration(parser, &mut table)?;
            for index in table.indexes.iter().skip(indexes).filter(|_| only) {
                self.await_partitions(&table.name, &index.name);
            }
            skip_item(parser);
            if !parser.consume_token(&Token::Comma) {
                self.catalog.add_table(table);
                return Ok(());
            }
        }
    }

    fn alter_view(&mut self, parser: &mut Parser, name: &TableName) -> Result<()> {
        loop {
            if take(parser, "owner to") {
                let owner = self.name(parser)?.name;
                self.known.rights.set_owner(Object::Relation(name.clone()), owner);
            } else if let sets = take(parser, "set")
                && (sets || take(parser, "reset"))
                && let Some(view) = self.known.views.get_mut(name)
            {
                view.options.read(parser, sets)?;
            }
            skip_item(parser);
            if !parser.consume_token(&Token::Comma) {
                return Ok(());
            }
        }
    }

    pub(super) fn alter_schema(&mut self, parser: &mut Parser) -> Result<()> {
        let schema = self.name(parser)?.name;
        if take(parser, "owner to") {
            let owner = self.name(parser)?.name;
            self.known.rights.set_owner(Object::Schema(schema), owner);
        } else if take(parser, "rename to") {
            let new = self.name(parser)?.name;
            for old in self.relations_in(&schema) {
                self.rename_relation(&old, TableName::in_schema(new.clone(), old.name.clone()))?;
            }
            self.known.rights.rename(&Object::Schema(schema), Object::Schema(new));
        }
        Ok(())
    }

    /// Makes a change to each of the table's partitions and children.
    fn pass_down(&mut self, table: &TableName, change: impl Fn(&mut Table)) {
        for name in self.known.coverage.descendants(table) {
            if let Some(mut child) = self.catalog.table(&name) {
                change(Arc::make_mut(&mut child));
                self.catalog.add_table(child);
            }
        }
    }

    /// Makes a change that reaches beyond the table, and so works on the catalog's copy of it.
    fn in_catalog(
        &mut self,
        table: &mut Table,
        change: impl FnOnce(&mut Self, &Table) -> Result<()>,
    ) -> Result<()> {
        self.catalog.add_table(table.clone());
        change(self, table)?;
        self.catalog.table(&table.name).into_iter().for_each(|now| *table = Table::clone(&now));
        Ok(())
    }

    fn alteration(&mut self, parser: &mut Parser, table: &mut Table) -> Result<()> {
        if take(parser, "add") {
            if !starts_table_constraint(parser) {
                take(parser, "column");
                if take(parser, "if not exists")
                    && self
                        .name(parser)?
                        .column_of(table)
                        .inspect_err(|_| parser.prev_token())
                        .is_ok()
                {
                    return Ok(());
                }
            }
            let (mut constraints, width) = (Vec::new(), table.columns.len());
            self.element(parser, table, &mut constraints)?;
            if let Some(column) = table.columns.get(width) {
                self.pass_down(&table.name, |child| {
                    let is_new = child.position(&column.name).is_none();
                    child.columns.extend(is_new.then(|| column.clone()));
                });
            }
            return constraints.into_iter().try_for_each(|each| self.add_constraint(table, each));
        }
        if take(parser, "attach partition") {
            let child = self.table_name(parser)?;
            let child = match self.table(&child) {
                Ok(child) => child.name,
                // Nothing is known of a partition that is left out: it may be a foreign table.
                Err(_) if self.is_dump => {
                    self.known.coverage.foreign.insert(child.exact());
                    child.exact()
                }
                Err(error) => return Err(error),
            };
            self.attach_partition(parser, table, &child);
        } else if take(parser, "enable row level security") {
            table.row_security = true;
        } else if take(parser, "owner to") {
            let owner = self.name(parser)?.name;
            self.known.rights.set_owner(Object::Relation(table.name.clone()), owner);
        } else if take(parser, "inherit") {
            let parent = self.table(&self.table_name(parser)?)?.name;
            self.inherit(&parent, &table.name);
        } else if take_any(parser, &["disable trigger all", "alter constraint"]) {
            self.known.coverage.unguarded.insert(table.name.clone());
        } else if take_any(parser, &["alter column", "alter"]) {
            let position = self.name(parser)?.column_of(table)?;
            if take_any(parser, &["type", "set data type"]) {
                let column = self.new_type(parser)?;
                self.in_catalog(table, |this, table| {
                    this.retype_column(table, position, &column);
                    Ok(())
                })?;
            } else if take(parser, "set not null") {
                table.columns[position].nullable = false;
            } else if take(parser, "drop not null") {
                table.columns[position].nullable = true;
                self.pass_down(&table.name, |child| {
                    let at = child.position(&table.columns[position].name);
                    at.into_iter().for_each(|at| child.columns[at].nullable = true);
                });
            }
        } else if take(parser, "drop constraint") {
            take(parser, "if exists");
            let name = self.name(parser)?;
            self.in_catalog(table, |this, table| {
                this.drop_constraint(&table.name, &name);
                Ok(())
            })?;
        } else if take(parser, "drop") {
            take(parser, "column");
            let (may_lack, name) = (take(parser, "if exists"), self.name(parser)?);
            if !may_lack || name.column_of(table).is_ok() {
                self.in_catalog(table, |this, table| this.drop_column(table, &name))?;
            }
        } else if take(parser, "detach partition") {
            let child = self.table(&self.table_name(parser)?)?.name;
            self.in_catalog(table, |this, _| {
                this.detach(&child);
                Ok(())
            })?;
        } else if !take_any(parser, &IGNORED) {
            return Err(expected(parser, "an action such as ADD CONSTRAINT"));
        }
        Ok(())
    }
}
