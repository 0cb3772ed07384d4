//! What a user can tell eggplan about the tables of a session.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{Constraint, TableReference};
use datafusion::prelude::{DataFrame, SessionContext};
use eggplan::ir::{
    ColumnId, Direction, ForeignKey, Index, Key, SortKey, Table, TableName, TableStatistics,
};

use crate::Builder;
use crate::catalog::{Definition, Known, analyze};
use crate::error::{Error, Result};
use crate::planner::Planner;

/// eggplan, installed in a session. It stays installed when this handle is dropped.
///
/// Tables are named as in [`SessionContext::table`], and columns exactly as in their schema.
/// Keys, orders, indexes and views are trusted: a false one gives wrong rows. Each belongs to the
/// table that has the name now, and goes when that table is dropped or replaced. An order or an index
/// copy also goes when the rows of one of its tables change, and so does a view unless rows were only
/// appended. None is used at all if such a table has no [version](Builder::table_versions).
#[derive(Clone)]
pub struct Eggplan {
    pub(crate) context: SessionContext,
    pub(crate) planner: Arc<Planner>,
}

impl Eggplan {
    /// Has eggplan plan every SQL and DataFrame query of the session from now on.
    pub fn install(context: &SessionContext) -> Self {
        Self::builder().install(context)
    }

    /// Starts an installation with other settings than the defaults.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Reads a table, for the statistics of its columns and a sample of its rows.
    pub async fn analyze(&self, table: impl Into<TableReference>) -> Result<()> {
        self.analyze_together([table.into()]).await
    }

    /// Analyzes several tables, and also measures the skew of the keys that join them, for which it
    /// reads the larger ones twice. Declare their keys first: they help to find those joins.
    pub async fn analyze_together(
        &self,
        tables: impl IntoIterator<Item: Into<TableReference>>,
    ) -> Result<()> {
        let references: Vec<TableReference> = tables.into_iter().map(Into::into).collect();
        let mut tables = Vec::new();
        for reference in references {
            tables.push((
                self.find(reference.clone()).await?.0,
                self.context.table(reference).await?,
            ));
        }
        let mut statistics = analyze(&tables).await?;
        for (table, _) in &tables {
            if let Some(figures) = statistics.tables.remove(&table.name) {
                self.declare(table, |known| known.statistics = figures);
            }
        }
        Ok(())
    }

    /// Sets a table's statistics. For whatever they leave out, the provider's own still count.
    pub async fn set_statistics(
        &self,
        table: impl Into<TableReference>,
        statistics: TableStatistics,
    ) -> Result<()> {
        let (table, _) = self.find(table).await?;
        positions(&table, statistics.columns.keys().map(|name| name.as_str()))?;
        self.declare(&table, |known| known.statistics = statistics);
        Ok(())
    }

    /// Declares that no two rows agree in these columns, unless one of them is NULL.
    ///
    /// DataFusion does not enforce a provider's own primary and unique keys, so they need this too.
    pub async fn add_key(&self, table: impl Into<TableReference>, columns: &[&str]) -> Result<()> {
        let (table, _) = self.find(table).await?;
        require_some(&table, columns)?;
        let key = Key::unique(positions(&table, columns.iter().copied())?);
        self.declare(&table, |known| Arc::make_mut(&mut known.table).keys.push(key));
        Ok(())
    }

    /// Declares that the values of `columns`, unless one is NULL, are found in a key of `parent`.
    ///
    /// It is of use once [`add_key`](Self::add_key) has declared that key.
    pub async fn add_foreign_key(
        &self,
        table: impl Into<TableReference>,
        columns: &[&str],
        parent: impl Into<TableReference>,
        parent_columns: &[&str],
    ) -> Result<()> {
        let ((table, _), (parent, provider)) = (self.find(table).await?, self.find(parent).await?);
        require_some(&table, columns)?;
        let from = positions(&table, columns.iter().copied())?;
        let to = positions(&parent, parent_columns.iter().copied())?;
        if from.len() != to.len() {
            let reason = format!("{} columns cannot refer to {}", from.len(), to.len());
            return Err(Error::declaration(&table.name, reason));
        }
        let stated = provider.constraints().into_iter().flat_map(|all| all.iter());
        let stated = stated.map(|(Constraint::PrimaryKey(key) | Constraint::Unique(key))| key);
        let mut keys = parent.keys.iter().map(|key| &key.columns).chain(stated);
        if !keys.any(|key| key.iter().all(|column| to.contains(column))) {
            let reason = format!("({}) is not a key of {}", parent_columns.join(", "), parent.name);
            return Err(Error::declaration(&table.name, reason));
        }
        let key = ForeignKey::new(from, parent.name.clone(), to);
        self.declare(&table, |known| Arc::make_mut(&mut known.table).foreign_keys.push(key));
        Ok(())
    }

    /// Declares that each of a table's files, or partitions in memory, is sorted by these columns.
    ///
    /// An order that the provider states is known without this.
    pub async fn set_order(
        &self,
        table: impl Into<TableReference>,
        keys: &[(&str, Direction)],
    ) -> Result<()> {
        let (table, _) = self.find(table).await?;
        let order = order(&table, keys)?;
        if self.watch(&table.name).await {
            self.declare(&table, |known| {
                Arc::make_mut(&mut known.table).order = order.clone();
                known.order = order;
            });
        }
        Ok(())
    }

    /// Declares that the table `index` holds the rows and columns of `table`, sorted by `keys`.
    /// eggplan reads it instead when a query filters or sorts by them.
    ///
    /// If the provider of `table` has such an index inside it, name `table` for both.
    pub async fn add_index(
        &self,
        table: impl Into<TableReference>,
        keys: &[(&str, Direction)],
        index: impl Into<TableReference>,
    ) -> Result<()> {
        let index = index.into();
        let (table, rows) = self.find(table).await?;
        let (holder, copy) = self.find(index.clone()).await?;
        require_some(&table, keys)?;
        let order = order(&table, keys)?;
        let types = |provider: Arc<dyn TableProvider>| -> Vec<_> {
            let schema = provider.schema();
            schema.fields().iter().map(|f| (f.name().clone(), f.data_type().clone())).collect()
        };
        if types(rows) != types(copy) {
            let reason = format!("the index {} has other columns or types", holder.name);
            return Err(Error::declaration(&table.name, reason));
        }
        let name = if holder.name == table.name {
            let columns: Vec<_> = keys.iter().map(|(column, _)| *column).collect();
            format!("{}({})", table.name, columns.join(", "))
        } else if self.watch(&table.name).await && self.watch(&holder.name).await {
            self.set_order(index, keys).await?;
            holder.name.to_string()
        } else {
            return Ok(());
        };
        let keys = order.iter().filter_map(|k| Some((table.expr(k.column.index())?, k.direction)));
        let mut index = Index::new(name, keys);
        index.clustered = true;
        self.declare(&table, |known| {
            known.indexes.insert(index.name.clone(), holder.name.clone());
            let indexes = &mut Arc::make_mut(&mut known.table).indexes;
            indexes.retain(|other| other.name != index.name);
            indexes.push(Arc::new(index));
        });
        Ok(())
    }

    /// Declares that `table` holds the result of `query`, column by column, so that eggplan may
    /// read it for queries that do not name it. Add a view after any that it reads.
    ///
    /// It stays in use when batches or files are appended to a table that it reads: a query then reads
    /// those too. Any other change to its tables, or to its own rows, ends its use until it is added
    /// again.
    pub async fn add_view(&self, table: impl Into<TableReference>, query: DataFrame) -> Result<()> {
        let (table, storage) = self.find(table).await?;
        let mut view =
            Definition::new(table.name.clone(), &storage, query, &self.planner.tables).await?;
        for table in view.tables().cloned().collect::<Vec<_>>() {
            match self.planner.watch(&table, &self.context.state()).await {
                Some(version) => view.holds_at(table, version),
                None => {
                    let reason =
                        format!("{table} has no version, so a change to it would go unseen");
                    view.stale = Some(reason);
                }
            }
        }
        self.planner.views.add(view);
        Ok(())
    }

    /// Stops using `table` as a materialized view, and says whether it was one. The table stays.
    pub async fn drop_view(&self, table: impl Into<TableReference>) -> Result<bool> {
        let (table, _) = self.find(table).await?;
        Ok(self.planner.views.remove(&table.name))
    }

    async fn find(
        &self,
        table: impl Into<TableReference>,
    ) -> Result<(Arc<Table>, Arc<dyn TableProvider>)> {
        let reference = table.into();
        let provider = self.context.table_provider(reference.clone()).await?;
        if provider.get_logical_plan().is_some() {
            return Err(Error::declaration(reference, "it is a plain view, which stores no rows"));
        }
        if !Arc::ptr_eq(&provider, &self.context.table_provider(reference.clone()).await?) {
            let reason = "its catalog makes a new provider each time; register one in the session";
            return Err(Error::declaration(reference, reason));
        }
        self.planner.tables.meet(&reference, &provider, &self.context.state()).await;
        Ok((self.planner.tables.table_of(&provider)?, provider))
    }

    async fn watch(&self, table: &TableName) -> bool {
        self.planner.watch(table, &self.context.state()).await.is_some()
    }

    fn declare(&self, table: &Table, change: impl FnOnce(&mut Known)) {
        self.planner.tables.declare(&table.name, change);
    }
}

fn require_some<T>(table: &Table, columns: &[T]) -> Result<()> {
    match columns {
        [] => Err(Error::declaration(&table.name, "no columns were given")),
        _ => Ok(()),
    }
}

fn positions<'a>(table: &Table, columns: impl Iterator<Item = &'a str>) -> Result<Vec<usize>> {
    let missing =
        |column: &str| Error::NoSuchColumn { table: table.name.to_string(), column: column.into() };
    columns.map(|column| table.position(column).ok_or_else(|| missing(column))).collect()
}

fn order(table: &Table, keys: &[(&str, Direction)]) -> Result<Vec<SortKey>> {
    let positions = positions(table, keys.iter().map(|(column, _)| *column))?;
    let keys = positions.into_iter().map(ColumnId::new).zip(keys);
    Ok(keys.map(|(column, &(_, direction))| SortKey { column, direction }).collect())
}
