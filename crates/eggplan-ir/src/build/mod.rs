//! Builds queries and tables by name, for an engine that has a parser of its own.
//!
//! The builders look names up, hand out column ids, and convert operands as PostgreSQL does, so
//! that `'2024-01-31'` beside a date is a date. Each step of a query reports its own error, which
//! lets a front end point at its own source text.
//!
//! ```
//! use eggplan_ir::build::{QueryBuilder, col, lit};
//! use eggplan_ir::{BuiltinAggregate::Sum, DataType, Direction, JoinKind, MemoryCatalog, Table};
//!
//! let customers = Table::builder("customers")
//!     .column("id", DataType::Int64)
//!     .column("name", DataType::Text)
//!     .primary_key(["id"])
//!     .build()?;
//! let orders = Table::builder("orders")
//!     .not_null("customer", DataType::Int64)
//!     .column("placed", DataType::Date)
//!     .column("total", DataType::decimal(10, 2))
//!     .foreign_key(["customer"], &customers, ["id"])
//!     .index("orders_placed", ["placed"])
//!     .build()?;
//! let mut catalog = MemoryCatalog::new();
//! catalog.add_table(customers);
//! catalog.add_table(orders);
//!
//! let builder = QueryBuilder::new(&catalog);
//! let query = (builder.scan("orders")?)
//!     .filter(col("placed").at_least(lit("2024-01-01")))?
//!     .join(JoinKind::Inner, builder.scan("customers")?, col("customer").equals(col("id")))?
//!     .aggregate(["customers.name"], [("spent", Sum.of(col("total")))])?
//!     .order_by([("spent", Direction::DESC)])?
//!     .limit(10)
//!     .build()?;
//! assert_eq!(query.outputs.len(), 2);
//! # Ok::<(), eggplan_ir::build::BuildError>(())
//! ```

mod combine;
mod exprs;
mod group;
mod relation;
mod table;
mod write;

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

pub use exprs::{Named, Sorted, col, lit, parameter};
use relation::Field;
pub use relation::Relation;
pub use table::TableBuilder;
pub use write::Writing;

use crate::{
    Catalog, ColumnId, Columns, CteId, CteScan, DataType, Expr, FunctionScan, Invalid, Name, Op,
    Rel, Table, TableCall, TableFunction, TableName, TypeError, Values, With, nearest_name,
};

/// Why a builder refused a step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// Nothing has this name.
    #[error("there is no {kind} {name}{}", hint(.nearest))]
    #[non_exhaustive]
    Unknown {
        /// What was looked for: a table or a column.
        kind: &'static str,
        /// The name that was given.
        name: String,
        /// A name that exists and is spelled much like it.
        nearest: Option<String>,
    },
    /// Several columns have this name.
    #[error("more than one column is named {0}")]
    Ambiguous(String),
    /// Some operands do not go together.
    #[error(transparent)]
    Type(#[from] TypeError),
    /// The result would be ill-formed.
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

type Built<T> = Result<T, BuildError>;

fn hint(nearest: &Option<String>) -> String {
    nearest.as_ref().map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}

fn unknown(kind: &'static str, name: &str, known: impl IntoIterator<Item = String>) -> BuildError {
    BuildError::Unknown { kind, name: name.into(), nearest: nearest_name(name, known) }
}

fn require_width(place: &str, found: usize, expected: usize) -> Built<()> {
    let defect = crate::Defect::WrongCount { what: "columns", expected, found };
    if found == expected { Ok(()) } else { Err(Invalid { place: place.into(), defect }.into()) }
}

/// Makes the [`Relation`]s of one query.
pub struct QueryBuilder<'c> {
    catalog: &'c dyn Catalog,
    columns: RefCell<Columns>,
    shared: RefCell<Vec<(With, Rel)>>,
}

/// Rows that several parts of a query read: a common table expression.
#[derive(Clone, Debug)]
pub struct Shared {
    cte: CteId,
    name: Name,
    fields: Vec<Field>,
}

impl<'c> QueryBuilder<'c> {
    /// A builder for a query over the tables and views of `catalog`.
    pub fn new(catalog: &'c dyn Catalog) -> Self {
        Self { catalog, columns: RefCell::default(), shared: RefCell::default() }
    }

    /// A new use of the named table or view.
    pub fn scan(&self, name: impl Into<TableName>) -> Result<Relation<'_>, BuildError> {
        let name = name.into();
        if let Some(table) = self.catalog.table(&name) {
            return Ok(self.scan_table(table));
        }
        let known = || self.catalog.names().into_iter().map(|known| known.to_string());
        let view =
            self.catalog.view(&name).ok_or_else(|| unknown("table", &name.to_string(), known()))?;
        let (rel, renaming) = view.query.import_into(&mut self.columns.borrow_mut());
        let outputs = view.query.outputs.iter();
        let fields =
            outputs.map(|output| Field::new(output.name.clone(), renaming.column(output.column)));
        Ok(Relation::new(self, rel, fields.collect()).alias(name.name))
    }

    /// A new use of a table, which need not be in the catalog.
    pub fn scan_table(&self, table: impl Into<Arc<Table>>) -> Relation<'_> {
        let table = table.into();
        let scan = self.columns.borrow_mut().add_scan(table.clone(), table.name.name.clone());
        let named = table.columns.iter().zip(scan.columns.iter());
        let fields = named.map(|(column, id)| Field::new(column.name.clone(), id)).collect();
        Relation::new(self, Rel::scan(scan), fields).alias(table.name.name.clone())
    }

    /// One row of no columns, to select from where SQL has no `FROM`.
    pub fn unit(&self) -> Relation<'_> {
        Relation::new(self, Rel::unit(), Vec::new())
    }

    /// Rows written out, under the given column names.
    pub fn values(
        &self,
        names: impl IntoIterator<Item = impl Into<Name>>,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = Expr>>,
    ) -> Result<Relation<'_>, BuildError> {
        let names: Vec<Name> = names.into_iter().map(Into::into).collect();
        let (unit, mut typed) = (self.unit(), Vec::new());
        for row in rows {
            let row =
                row.into_iter().map(|value| unit.resolve(&value)).collect::<Built<Vec<_>>>()?;
            require_width("a row of values", row.len(), names.len())?;
            typed.push(row);
        }
        let mut fields = Vec::new();
        for (position, name) in names.into_iter().enumerate() {
            let mut column: Vec<_> = typed.iter().map(|row| row[position].clone()).collect();
            fields.push(Field::new(name.clone(), self.add_column(name, Expr::unify(&mut column)?)));
            typed.iter_mut().zip(column).for_each(|(row, value)| row[position] = value);
        }
        let values = Values::new(fields.iter().map(|field| field.column).collect(), typed);
        Ok(Relation::new(self, Rel::new(Op::Values(values), []), fields))
    }

    /// The rows of a function. Arguments that are [columns](Relation::column) of another relation
    /// make a join with that one lateral.
    pub fn call(
        &self,
        function: &TableFunction,
        arguments: impl Into<Vec<Expr>>,
    ) -> Result<Relation<'_>, BuildError> {
        let arguments = function.coerced(self.unit().resolve_all(&arguments.into())?)?;
        let add = |it: &crate::Column| {
            let name = if it.name.is_empty() { function.name() } else { &it.name };
            Field::new(name.into(), self.add_column(name, it.data_type.clone()))
        };
        let fields: Vec<_> = function.columns().iter().map(add).collect();
        let columns = fields.iter().map(|field| field.column).collect();
        let scan = FunctionScan::new(
            vec![TableCall::new(function.clone(), arguments, columns)],
            function.name(),
        );
        Ok(Relation::new(self, Rel::new(Op::FunctionScan(scan), []), fields).alias(function.name()))
    }

    /// Names `rows`, which must not read an enclosing query, so that they can be
    /// [read](Self::read) many times. The optimizer shares or inlines them by cost.
    pub fn share(&self, name: impl Into<Name>, rows: Relation<'_>) -> Shared {
        let (name, cte) = (name.into(), self.columns.borrow_mut().add_cte());
        self.shared.borrow_mut().push((With::new(cte, name.clone()), rows.rel));
        Shared { cte, name, fields: rows.fields }
    }

    /// A new reader of shared rows.
    pub fn read(&self, shared: &Shared) -> Relation<'_> {
        let fields = self.fields_like(&shared.fields);
        let pairs = fields.iter().zip(&shared.fields).map(|(new, old)| (new.column, old.column));
        let rel = Rel::new(Op::CteScan(CteScan::new(shared.cte, pairs.collect())), []);
        Relation::new(self, rel, fields).alias(shared.name.clone())
    }

    /// A new column, for an operator of your own to produce.
    pub fn add_column(&self, name: impl Into<Name>, data_type: DataType) -> ColumnId {
        self.columns.borrow_mut().add(name, data_type)
    }

    fn fields_like(&self, models: &[Field]) -> Vec<Field> {
        let like = |model: &Field| self.columns.borrow_mut().add_like(model.column);
        models.iter().map(|model| Field::new(model.name.clone(), like(model))).collect()
    }

    fn expr(&self, column: ColumnId) -> Expr {
        self.columns.borrow().expr(column)
    }
}

impl fmt::Debug for QueryBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryBuilder").finish_non_exhaustive()
    }
}
