//! The steps that change or lock stored rows.

use std::sync::Arc;

use super::relation::Field;
use super::{BuildError, Built, QueryBuilder, Relation, require_width, unknown};
use crate::{
    Assignment, Change, ColumnId, ConflictTarget, Defect, Expr, Insert, Invalid, Limit, Lock,
    LockMode, Name, OnConflict, Op, Query, Rel, Table, TableName, Write,
};

/// An `INSERT`, `UPDATE` or `DELETE` so far.
///
/// ```
/// use eggplan_ir::build::{QueryBuilder, col, lit};
/// use eggplan_ir::{DataType, MemoryCatalog, Table};
///
/// let mut catalog = MemoryCatalog::new();
/// let stock = Table::builder("stock").column("id", DataType::Int32).column("left", DataType::Int32);
/// catalog.add_table(stock.build()?);
///
/// let builder = QueryBuilder::new(&catalog);
/// let query = (builder.target("stock")?)
///     .filter(col("id").equals(lit(7)))?
///     .update([("left", col("left") - lit(1))])?
///     .returning()
///     .select(["left"])?
///     .build()?;
/// assert_eq!(query.writes().count(), 1);
/// # Ok::<(), eggplan_ir::build::BuildError>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Writing<'b> {
    builder: &'b QueryBuilder<'b>,
    write: Write,
    inputs: Vec<Rel>,
}

impl QueryBuilder<'_> {
    /// A new use of the named table, whose rows are to be updated, deleted or locked.
    pub fn target(&self, name: impl Into<TableName>) -> Result<Relation<'_>, BuildError> {
        let mut rows = self.scan_table(self.table(name.into())?.pinned([]));
        rows.fields.pop();
        Ok(rows)
    }

    fn table(&self, name: TableName) -> Built<Arc<Table>> {
        let known = || self.catalog.names().into_iter().map(|known| known.to_string());
        self.catalog.table(&name).ok_or_else(|| unknown("table", &name.to_string(), known()))
    }

    /// New columns for one row of `table`, each with its position, and their names under `alias`.
    fn row_of(&self, table: &Table, alias: &str) -> (Vec<(ColumnId, usize)>, Vec<Field>) {
        let columns = table.columns.iter().take(table.stored_width()).enumerate();
        let add = |(position, stored): (usize, &crate::Column)| {
            let column = self.add_column(stored.name.clone(), stored.data_type.clone());
            let field = Field { alias: Some(alias.into()), name: stored.name.clone(), column };
            ((column, position), field)
        };
        columns.map(add).unzip()
    }
}

impl<'b> Relation<'b> {
    /// `INSERT INTO table (columns)` these rows, in their order.
    pub fn insert_into<'n>(
        self,
        table: impl Into<TableName>,
        columns: impl IntoIterator<Item = &'n str>,
    ) -> Result<Writing<'b>, BuildError> {
        let table = self.builder.table(table.into())?;
        let columns = table.all_named(columns)?;
        require_width("an insert", self.fields.len(), columns.len())?;
        let mut insert = Insert::new(columns, vec![self.columns().map(|it| Some(it.1)).collect()]);
        insert.order = self.order.clone();
        Ok(self.writing(table, Change::Insert(insert)))
    }

    /// `UPDATE … SET assignments`, of the one [target](QueryBuilder::target) in these rows.
    pub fn update<'n>(
        self,
        assignments: impl IntoIterator<Item = (&'n str, Expr)>,
    ) -> Result<Writing<'b>, BuildError> {
        let (table, address) = self.only_target()?;
        let assignments = self.assignments(&table, assignments)?;
        Ok(self.writing(table, Change::Update(address, assignments)))
    }

    /// `DELETE`, from the one [target](QueryBuilder::target) in these rows.
    pub fn delete(self) -> Result<Writing<'b>, BuildError> {
        let (table, address) = self.only_target()?;
        Ok(self.writing(table, Change::Delete(address)))
    }

    /// `LIMIT count FOR UPDATE` or the like, in the present order. It locks every
    /// [target](QueryBuilder::target) in these rows.
    pub fn lock(self, mode: LockMode, count: Option<u64>) -> Self {
        let all = Limit::new(self.order.clone(), None, None);
        let limit = count.map_or(all, |count| Limit::first(count, self.order.clone()));
        let targets = self.targets().map(|(_, address)| (address, mode)).collect();
        let locked = Rel::new(Op::Lock(Box::new(Lock::new(targets, limit))), [self.rel.clone()]);
        let addresses = self.targets().map(|(_, address)| address).collect();
        let keep = locked.columns() - &addresses;
        Self { rel: locked.project(keep, Vec::new()), ..self }
    }

    fn targets(&self) -> impl Iterator<Item = (Arc<Table>, ColumnId)> {
        let all = self.rel.walk().filter_map(|rel| match rel.op() {
            Op::Scan(scan) => Some((scan.table.clone(), scan.address()?)),
            _ => None,
        });
        all.filter(|(_, address)| self.rel.columns().contains(*address))
    }

    fn only_target(&self) -> Built<(Arc<Table>, ColumnId)> {
        let mut all: Vec<_> = self.targets().collect();
        let defect = Defect::WrongCount { what: "target", expected: 1, found: all.len() };
        let only = all.pop().filter(|_| all.is_empty());
        Ok(only.ok_or(Invalid { place: "an update or a delete".into(), defect })?)
    }

    fn assignments<'n>(
        &self,
        table: &Table,
        written: impl IntoIterator<Item = (&'n str, Expr)>,
    ) -> Built<Vec<Assignment>> {
        let assign =
            |(name, value)| Ok(Assignment::new(table.named(name)?, Some(self.resolve(&value)?)));
        written.into_iter().map(assign).collect()
    }

    fn writing(self, table: Arc<Table>, change: Change) -> Writing<'b> {
        Writing { builder: self.builder, write: Write::new(table, change), inputs: vec![self.rel] }
    }
}

impl<'b> Writing<'b> {
    /// `ON CONFLICT (key) DO UPDATE SET assignments`, or `DO NOTHING` if there are none. An empty key
    /// stands for any. The values may name the columns of the table and of `excluded`.
    pub fn on_conflict<'n>(
        mut self,
        key: impl IntoIterator<Item = &'n str>,
        assignments: impl IntoIterator<Item = (&'n str, Expr)>,
    ) -> Result<Self, BuildError> {
        let (builder, table) = (self.builder, &self.write.table);
        let Change::Insert(insert) = &mut self.write.change else {
            let defect = Defect::Malformed("only an insert has conflicts".into());
            return Err(Invalid { place: "ON CONFLICT".into(), defect }.into());
        };
        let mut fields = Vec::new();
        for (row, alias) in
            [(&mut insert.existing, &*table.name.name), (&mut insert.excluded, "excluded")]
        {
            let (columns, named) = builder.row_of(table, alias);
            row.extend(columns);
            fields.extend(named);
        }
        let assignments =
            Relation::new(builder, Rel::unit(), fields).assignments(table, assignments)?;
        let key: Vec<_> =
            table.all_named(key)?.into_iter().filter_map(|at| table.expr(at)).collect();
        let target =
            if key.is_empty() { ConflictTarget::Any } else { ConflictTarget::Index(key, None) };
        let update = Some(assignments).filter(|all| !all.is_empty());
        self.inputs.extend(update.as_ref().map(|_| Rel::unit()));
        insert.on_conflict.push(OnConflict::new(target, update));
        Ok(self)
    }

    /// `RETURNING *`. To do more with the rows than select from them,
    /// [share](QueryBuilder::share) them.
    pub fn returning(mut self) -> Relation<'b> {
        let alias: Name = self.write.table.name.name.clone();
        let (returned, fields) = self.builder.row_of(&self.write.table, &alias);
        self.write.returned = returned;
        Relation::new(self.builder, Rel::new(Op::Write(Box::new(self.write)), self.inputs), fields)
    }

    /// The finished statement, which returns no columns.
    pub fn build(self) -> Result<Query, BuildError> {
        let rel = Rel::new(Op::Write(Box::new(self.write)), self.inputs);
        Relation::new(self.builder, rel, Vec::new()).build()
    }
}
