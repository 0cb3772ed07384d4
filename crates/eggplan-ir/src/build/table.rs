//! Describes a table by the names of its columns.

use std::sync::Arc;

use super::{BuildError, Built, Sorted, exprs, unknown};
use crate::{
    Column, ColumnId, DataType, Direction, Distribution, Expr, ForeignKey, Index, IndexOrigin, Key,
    Name, Partition, Partitioning, SortKey, Table, TableName,
};

/// A [`Table`] so far. A column comes before whatever names it, and the first error is kept
/// for [`build`](Self::build).
#[derive(Clone, Debug)]
#[must_use]
pub struct TableBuilder(Built<Table>);

impl Table {
    /// Starts a table that has no columns yet.
    pub fn builder(name: impl Into<TableName>) -> TableBuilder {
        TableBuilder(Ok(Self::new(name, [])))
    }

    pub(super) fn named(&self, name: &str) -> Built<usize> {
        let known = || self.columns.iter().map(|column| column.name.to_string());
        self.position(name).ok_or_else(|| unknown("column", name, known()))
    }

    pub(super) fn all_named<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Built<Vec<usize>> {
        names.into_iter().map(|name| self.named(name)).collect()
    }

    fn resolve(&self, expr: &Expr) -> Built<Expr> {
        exprs::resolve(expr, &|name| {
            let position = self.named(name)?;
            Ok(Expr::column(ColumnId::new(position), self.columns[position].data_type.clone()))
        })
    }
}

impl TableBuilder {
    /// Adds a column that may hold NULL.
    pub fn column(self, name: impl Into<Name>, data_type: DataType) -> Self {
        self.add(Column::new(name, data_type))
    }

    /// Adds a column that is `NOT NULL`.
    pub fn not_null(self, name: impl Into<Name>, data_type: DataType) -> Self {
        self.add(Column::new(name, data_type).not_null())
    }

    /// `PRIMARY KEY (columns)`, which makes them `NOT NULL` and comes with an index.
    pub fn primary_key<'n>(self, columns: impl IntoIterator<Item = &'n str>) -> Self {
        self.key(columns, true)
    }

    /// `UNIQUE (columns)`, which comes with an index.
    pub fn unique<'n>(self, columns: impl IntoIterator<Item = &'n str>) -> Self {
        self.key(columns, false)
    }

    /// `FOREIGN KEY (columns) REFERENCES parent (parent_columns)`.
    pub fn foreign_key<'n>(
        self,
        columns: impl IntoIterator<Item = &'n str>,
        parent: &Table,
        parent_columns: impl IntoIterator<Item = &'n str>,
    ) -> Self {
        self.edit(|table| {
            let (own, theirs) = (table.all_named(columns)?, parent.all_named(parent_columns)?);
            table.foreign_keys.push(ForeignKey::new(own, parent.name.clone(), theirs));
            Ok(())
        })
    }

    /// `CHECK (condition)`.
    pub fn check(self, condition: Expr) -> Self {
        self.edit(|table| {
            table.checks.push(table.resolve(&condition)?.coerce(&DataType::Boolean)?);
            Ok(())
        })
    }

    /// Adds an ordered index.
    pub fn index(
        self,
        name: impl Into<Name>,
        keys: impl IntoIterator<Item = impl Into<Sorted>>,
    ) -> Self {
        self.index_with(name, keys, &[], None)
    }

    /// Adds an index that stores the `included` columns too, for the rows that meet `predicate`.
    pub fn index_with(
        self,
        name: impl Into<Name>,
        keys: impl IntoIterator<Item = impl Into<Sorted>>,
        included: &[&str],
        predicate: Option<Expr>,
    ) -> Self {
        self.edit(|table| {
            let keys = keys.into_iter().map(Into::into);
            let keys = keys.map(|Sorted(key, direction)| Ok((table.resolve(&key)?, direction)));
            let mut index = Index::new(name, keys.collect::<Built<Vec<_>>>()?);
            index.included = table.all_named(included.iter().copied())?;
            index.predicate = predicate.map(|predicate| table.resolve(&predicate)).transpose()?;
            table.indexes.push(Arc::new(index));
            Ok(())
        })
    }

    /// Declares the order in which a plain scan gives the rows.
    pub fn sorted_by<'n>(self, keys: impl IntoIterator<Item = (&'n str, Direction)>) -> Self {
        self.edit(|table| {
            for (name, direction) in keys {
                table.order.push(SortKey { column: ColumnId::new(table.named(name)?), direction });
            }
            Ok(())
        })
    }

    /// Splits the table by the value of one column.
    pub fn partitioned_by(self, column: &str, partitions: impl Into<Vec<Partition>>) -> Self {
        self.edit(|table| {
            table.partitioning = Some(Partitioning::new(table.named(column)?, partitions.into()));
            Ok(())
        })
    }

    /// Spreads the rows over the engine's workers by a hash of these columns.
    pub fn sharded_by<'n>(self, columns: impl IntoIterator<Item = &'n str>) -> Self {
        self.edit(|table| {
            let columns = table.all_named(columns)?.into_iter().map(ColumnId::new);
            table.distribution = Distribution::Hashed(columns.collect());
            Ok(())
        })
    }

    /// The table, [validated](Table::validate). Its fields are public, for anything else.
    pub fn build(self) -> Result<Table, BuildError> {
        let table = self.0?;
        table.validate()?;
        Ok(table)
    }

    fn add(self, column: Column) -> Self {
        self.edit(|table| {
            if table.position(&column.name).is_some() {
                return Err(BuildError::Ambiguous(column.name.to_string()));
            }
            table.columns.push(column);
            Ok(())
        })
    }

    fn key<'n>(self, names: impl IntoIterator<Item = &'n str>, primary: bool) -> Self {
        self.edit(|table| {
            let names: Vec<_> = names.into_iter().collect();
            let columns = table.all_named(names.iter().copied())?;
            columns.iter().for_each(|at| table.columns[*at].nullable &= !primary);
            let suffix = if primary { "pkey".into() } else { format!("{}_key", names.join("_")) };
            let keys = columns.iter().filter_map(|at| Some((table.expr(*at)?, Direction::ASC)));
            let index = Index::new(format!("{}_{suffix}", table.name.name), keys);
            table.indexes.push(Arc::new(Index { origin: IndexOrigin::Key, ..index }));
            table.keys.push(Key { columns, primary });
            Ok(())
        })
    }

    fn edit(self, change: impl FnOnce(&mut Table) -> Built<()>) -> Self {
        Self(self.0.and_then(|mut table| change(&mut table).map(|()| table)))
    }
}
