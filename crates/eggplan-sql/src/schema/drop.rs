//! `DROP` of tables, views, schemas and constraints, with what depends on them.

use std::sync::Arc;

use eggplan_ir::{Catalog, ColumnSet, Expr, IndexOrigin, Name, Table, TableName};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::index::remove_index;
use super::loader::Loader;
use super::rights::Object;
use super::script::{sees, take};
use crate::error::Result;
use crate::names::Written;

/// PostgreSQL cuts a longer name, in a way that depends on its parts.
const LONGEST_NAME: usize = 63;

/// A constraint with the name that it was given, or else the one that PostgreSQL makes up.
pub(super) struct Named {
    name: Name,
    is_given: bool,
    pub(super) fact: Fact,
}

#[derive(PartialEq)]
pub(super) enum Fact {
    Check(Expr),
    /// A foreign key from these columns.
    Reference(Vec<usize>),
    NotNull(usize),
}

/// Whether PostgreSQL may have made up `name` where eggplan made up `own`. It adds a number to one
/// that is taken.
fn may_be(own: &str, name: &str) -> bool {
    let [own, name] = [own, name].map(|it| it.trim_end_matches(|c: char| c.is_ascii_digit()));
    own == name || (own.len() > LONGEST_NAME && own.rsplit('_').next() == name.rsplit('_').next())
}

impl Loader<'_> {
    pub(super) fn name_constraint(&mut self, table: &Table, name: Option<Written>, fact: Fact) {
        let (columns, suffix) = match &fact {
            Fact::Check(check) if check.columns().len() > 1 => (Vec::new(), "check"),
            Fact::Check(check) => (check.columns().iter().map(|id| id.index()).collect(), "check"),
            Fact::Reference(columns) => (columns.clone(), "fkey"),
            Fact::NotNull(column) => (vec![*column], "not_null"),
        };
        let columns = columns.iter().map(|position| table.columns[*position].name.as_str());
        let parts: Vec<_> =
            [&*table.name.name].into_iter().chain(columns).chain([suffix]).collect();
        let is_given = name.is_some();
        let name = name.map_or_else(|| parts.join("_").into(), |name| name.name);
        let named = Named { name, is_given, fact };
        self.known.constraints.entry(table.name.clone()).or_default().push(named);
    }

    /// Where it is not sure which constraint has the name, all that may have it are withdrawn.
    pub(super) fn drop_constraint(&mut self, table: &TableName, name: &Written) {
        self.change_family(table, |this, table| {
            let all = this.known.constraints.entry(table.name.clone()).or_default();
            let index = name.find(table.indexes.iter().map(|index| &index.name));
            let is_named = |it: &Named| it.is_given && name.matches(&it.name, true);
            let is_sure = index.is_some() || all.iter().any(is_named);
            let is_meant = |it: &mut Named| {
                is_named(it) || (!is_sure && !it.is_given && may_be(&it.name, &name.name))
            };
            let dropped: Vec<_> = all.extract_if(.., is_meant).map(|named| named.fact).collect();
            // One that came with the catalog has a name that is not known.
            let stays = |fact: Fact| {
                !dropped.contains(&fact) && (is_sure || all.iter().any(|it| it.fact == fact))
            };
            table.checks.retain(|check| stays(Fact::Check(check.clone())));
            table.foreign_keys.retain(|key| stays(Fact::Reference(key.columns.clone())));
            for (position, column) in table.columns.iter_mut().enumerate() {
                column.nullable |= dropped.contains(&Fact::NotNull(position))
                    || (!is_sure && name.name.ends_with(&format!("_{}_not_null", column.name)));
            }
            for position in (0..table.indexes.len()).rev() {
                let own = &table.indexes[position];
                let may_be_meant = own.origin == IndexOrigin::Key && may_be(&own.name, &name.name);
                if index == Some(position) || (!is_sure && may_be_meant) {
                    remove_index(table, position);
                }
            }
        });
        self.drop_references_without_keys();
    }

    pub(super) fn rename_constraint(&mut self, table: &TableName, old: &Written, new: &Name) {
        self.change_family(table, |this, table| {
            let all = this.known.constraints.entry(table.name.clone()).or_default();
            let is_meant = |it: &&mut Named| {
                if it.is_given { old.matches(&it.name, true) } else { may_be(&it.name, &old.name) }
            };
            for named in all.iter_mut().filter(is_meant) {
                (named.name, named.is_given) = (new.clone(), true);
            }
            let is_meant = |name: &Name| {
                old.matches(name, true) || (name.len() > LONGEST_NAME && may_be(name, &old.name))
            };
            for index in table.indexes.iter_mut().filter(|index| is_meant(&index.name)) {
                Arc::make_mut(index).name = new.clone();
            }
        });
    }

    /// Withdraws the foreign keys whose parent has lost its key, as `CASCADE` does.
    pub(super) fn drop_references_without_keys(&mut self) {
        self.resolve_known_references();
        let set = |columns: &[usize]| -> ColumnSet {
            columns.iter().map(|position| eggplan_ir::ColumnId::new(*position)).collect()
        };
        self.change_references(|catalog, key| {
            let parent = catalog.table(&key.parent);
            parent.is_some_and(|it| {
                it.keys.iter().any(|it| set(&it.columns) == set(&key.parent_columns))
            })
        });
    }

    pub(super) fn drop_relations(&mut self, parser: &mut Parser) -> Result<()> {
        take(parser, "if exists");
        let mut names = Vec::new();
        loop {
            // A script often starts by dropping what an earlier run of it made.
            let found = self.table_name(parser)?.find(&self.catalog);
            names.extend(found.map(|relation| relation.name().clone()));
            if !parser.consume_token(&Token::Comma) {
                self.drop_all(names, sees(parser, "cascade"));
                return Ok(());
            }
        }
    }

    pub(super) fn drop_schemas(&mut self, parser: &mut Parser) -> Result<()> {
        take(parser, "if exists");
        loop {
            let schema = self.name(parser)?.name;
            self.drop_all(self.relations_in(&schema), true);
            if !parser.consume_token(&Token::Comma) {
                return Ok(());
            }
        }
    }

    pub(super) fn relations_in(&self, schema: &str) -> Vec<TableName> {
        let mut names = self.catalog.names();
        names.retain(|name| name.schema.as_deref().unwrap_or("public") == schema);
        names
    }

    /// Without `cascade` the views over them stay, as in SQLite, for a table that takes the name.
    pub(super) fn drop_all(&mut self, mut names: Vec<TableName>, cascade: bool) {
        while let Some(name) = names.pop() {
            self.drop_references(&name);
            self.detach(&name);
            self.catalog.remove(&name);
            self.known.views.remove(&name);
            self.known.constraints.remove(&name);
            self.known.rights.forget(&Object::Relation(name.clone()));
            names.extend(self.known.coverage.children.remove(&name).into_iter().flatten());
            let readers = self.known.views.iter().filter(|(_, view)| view.reads.contains(&name));
            names.extend(readers.filter(|_| cascade).map(|(name, _)| name.clone()));
        }
    }

    /// Takes a partition, or a table that inherits, from its parent.
    pub(super) fn detach(&mut self, child: &TableName) {
        self.partitions.retain(|attached| attached.child != *child);
        for (parent, children) in &mut self.known.coverage.children {
            if children.extract_if(.., |each| each == child).count() > 0
                && let Some(mut parent) = self.catalog.table(parent)
                && let Some(split) = &mut Arc::make_mut(&mut parent).partitioning
            {
                split.partitions.retain(|partition| partition.name != child.name);
                self.catalog.add_table(parent);
            }
        }
    }
}
