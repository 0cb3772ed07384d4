//! Dropping a column and changing its type, with what depends on it.

use std::sync::Arc;

use eggplan_ir::{Catalog, ColumnId, DataType, Distribution, Expr, Index, Table, TableName};

use super::drop::Fact;
use super::index::remove_index;
use super::loader::Loader;
use crate::SqlError;
use crate::error::Result;
use crate::names::Written;

impl Loader<'_> {
    /// Makes a change to the table, and to each of its partitions and children.
    pub(super) fn change_family(
        &mut self,
        table: &TableName,
        change: impl Fn(&mut Self, &mut Table),
    ) {
        self.resolve_known_references();
        for name in self.family(table) {
            if let Some(mut table) = self.catalog.table(&name) {
                change(self, Arc::make_mut(&mut table));
                self.catalog.add_table(table);
            }
        }
    }

    pub(super) fn family(&self, table: &TableName) -> Vec<TableName> {
        [vec![table.clone()], self.known.coverage.descendants(table)].concat()
    }

    pub(super) fn drop_column(&mut self, table: &Table, column: &Written) -> Result<()> {
        let name = &table.columns[column.column_of(table)?].name;
        if self.known.coverage.reaches(&table.name, &self.known.coverage.inherited) {
            // A child keeps the column if it declared one itself.
            let error =
                SqlError::unsupported("dropping a column of a table that others inherit from");
            return Err(error.at(column.place));
        }
        self.change_family(&table.name, |this, table| {
            let Some(gone) = table.position(name) else { return };
            let shift = |position: &mut usize| *position -= usize::from(*position > gone);
            let shifted = |id: ColumnId| ColumnId::new(id.index() - usize::from(id.index() > gone));
            let keep = |positions: &mut Vec<usize>| {
                let stays = !positions.contains(&gone);
                positions.iter_mut().for_each(shift);
                stays
            };
            let keep_expr = |expr: &mut Expr| {
                let stays = !expr.columns().contains(ColumnId::new(gone));
                *expr = expr.rename(shifted);
                stays
            };
            // A key goes with its index, which goes with a column that it only includes.
            while let Some(index) = table.indexes.iter().position(|it| it.included.contains(&gone))
            {
                remove_index(table, index);
            }
            table.columns.remove(gone);
            table.keys.retain_mut(|key| keep(&mut key.columns));
            table.checks.retain_mut(keep_expr);
            table.foreign_keys.retain_mut(|key| {
                keep(&mut key.columns)
                    && (key.parent != table.name || keep(&mut key.parent_columns))
            });
            table.indexes.retain_mut(|index| {
                let index = Arc::make_mut(index);

                keep(&mut index.included) && exprs(index).all(keep_expr)
            });
            table
                .order
                .truncate(table.order.iter().take_while(|it| it.column.index() != gone).count());
            table.order.iter_mut().for_each(|key| key.column = shifted(key.column));
            table.partitioning.take_if(|split| split.column == gone);
            table.partitioning.iter_mut().for_each(|split| shift(&mut split.column));
            if let Distribution::Hashed(keys) = &table.distribution {
                let keys = keys.iter().map(|key| (key.index() != gone).then(|| shifted(*key)));
                let keys = keys.collect::<Option<_>>();
                table.distribution = keys.map_or(Distribution::Scattered, Distribution::Hashed);
            }
            let named = this.known.constraints.entry(table.name.clone()).or_default();
            named.retain_mut(|named| match &mut named.fact {
                Fact::Check(check) => keep_expr(check),
                Fact::Reference(columns) => keep(columns),
                Fact::NotNull(position) => (*position != gone).then(|| shift(position)).is_some(),
            });
            this.change_references(|_, key| {
                key.parent != table.name || keep(&mut key.parent_columns)
            });
        });
        self.follow_columns(&table.name);
        Ok(())
    }

    /// Keys and plain indexes are built anew. An expression over the column would have to be bound
    /// again, so its check or index is withdrawn.
    pub(super) fn retype_column(
        &mut self,
        table: &Table,
        position: usize,
        new: &eggplan_ir::Column,
    ) {
        let old = &table.columns[position];
        self.change_family(&table.name, |_, table| {
            let Some(position) = table.position(&old.name) else { return };
            let (id, column) = (ColumnId::new(position), &mut table.columns[position]);
            (column.data_type, column.padding) = (new.data_type.clone(), new.padding);
            column.max_length = new.max_length;
            if old.data_type == new.data_type {
                return;
            }
            table.checks.retain(|check| !check.columns().contains(id));
            table.order.clear();
            table.indexes.retain_mut(|index| {
                exprs(Arc::make_mut(index)).all(|expr| {
                    if expr.as_column() == Some(id) {
                        *expr = Expr::column(id, new.data_type.clone());
                    }
                    expr.as_column().is_some() || !expr.columns().contains(id)
                })
            });
        });
        self.drop_references_between_types();
        self.follow_columns(&table.name);
    }

    fn drop_references_between_types(&mut self) {
        for mut child in self.catalog.tables() {
            let compares = |key: &eggplan_ir::ForeignKey| {
                let Some(parent) = self.catalog.table(&key.parent) else { return false };
                key.columns.iter().zip(&key.parent_columns).all(|(from, to)| {
                    refers_by_equality(
                        &child.columns[*from].data_type,
                        &parent.columns[*to].data_type,
                    )
                })
            };
            if !child.foreign_keys.iter().all(compares) {
                let kept = child.foreign_keys.iter().filter(|key| compares(key)).cloned().collect();
                Arc::make_mut(&mut child).foreign_keys = kept;
                self.catalog.add_table(child);
            }
        }
    }

    /// Lets the materialized views see the table's columns where they are now. One that has lost a
    /// column is dropped, as the catalog drops such a plain view.
    fn follow_columns(&mut self, table: &TableName) {
        let (family, mut lost) = (self.family(table), Vec::new());
        for mut view in self.catalog.materialized_views().into_iter().map(Arc::unwrap_or_clone) {
            view.query = view.query.rebind(&self.catalog).unwrap_or(view.query);
            let is_stale = |old: &Arc<Table>| {
                let now = self.catalog.table(&old.name).filter(|_| family.contains(&old.name));
                now.is_some_and(|now| now.columns != old.columns)
            };
            lost.extend(view.query.tables().iter().any(is_stale).then(|| view.table.name.clone()));
            self.catalog.add_materialized_view(view);
        }
        lost.extend(self.known.views.keys().filter(|name| !self.has(name)).cloned());
        self.drop_all(lost, true);
    }
}

/// Whether a foreign key between the two types says that the values are equal to eggplan.
pub(super) fn refers_by_equality(from: &DataType, to: &DataType) -> bool {
    from == to || (from.is_exact_number() && to.is_exact_number())
}

pub(super) fn exprs(index: &mut Index) -> impl Iterator<Item = &mut Expr> {
    index.keys.iter_mut().map(|key| &mut key.expr).chain(&mut index.predicate)
}
