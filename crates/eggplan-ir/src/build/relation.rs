//! Rows under construction, and the steps that take one input.

use super::exprs::{self, Named, Sorted};
use super::{BuildError, Built, QueryBuilder, unknown};
use crate::{ColumnId, DataType, Expr, Extension, Limit, Name, Op, Output, Query, Rel, SortKey};

/// A plan so far, with a list of named columns and perhaps an order.
///
/// As in SQL, an order lasts only until the next join, grouping or set operation.
#[derive(Debug)]
#[must_use]
pub struct Relation<'b> {
    pub(super) builder: &'b QueryBuilder<'b>,
    /// It may give more columns than `fields` names.
    pub(super) rel: Rel,
    pub(super) fields: Vec<Field>,
    pub(super) order: Vec<SortKey>,
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub(super) alias: Option<Name>,
    pub(super) name: Name,
    pub(super) column: ColumnId,
}

impl Field {
    pub(super) fn new(name: Name, column: ColumnId) -> Self {
        Self { alias: None, name, column }
    }

    fn answers_to(&self, name: &str) -> bool {
        let unqualified = || name.strip_prefix(self.alias.as_deref()?)?.strip_prefix('.');
        self.name == name || unqualified() == Some(&self.name)
    }
}

impl<'b> Relation<'b> {
    pub(super) fn new(builder: &'b QueryBuilder<'b>, rel: Rel, fields: Vec<Field>) -> Self {
        Self { builder, rel, fields, order: Vec::new() }
    }

    /// The column `name` or `alias.name`. A subquery that is given this is correlated.
    pub fn column(&self, name: &str) -> Result<Expr, BuildError> {
        Ok(self.builder.expr(self.field(name)?.column))
    }

    /// Each column with its name, in order: what `*` stands for.
    pub fn columns(&self) -> impl Iterator<Item = (&Name, Expr)> {
        self.fields.iter().map(|field| (&field.name, self.builder.expr(field.column)))
    }

    /// `expr` with its names looked up and its operands converted. Each step does this itself.
    pub fn resolve(&self, expr: &Expr) -> Result<Expr, BuildError> {
        exprs::resolve(expr, &|name| self.column(name))
    }

    /// `AS alias`, by which its columns are then qualified.
    pub fn alias(mut self, alias: impl Into<Name>) -> Self {
        let alias = alias.into();
        self.fields.iter_mut().for_each(|field| field.alias = Some(alias.clone()));
        self
    }

    /// `WHERE condition`, or after a grouping `HAVING condition`.
    pub fn filter(self, condition: Expr) -> Result<Self, BuildError> {
        let conjuncts = self.condition(&condition)?.conjuncts().to_vec();
        Ok(Self { rel: self.rel.filter(conjuncts), ..self })
    }

    /// `SELECT outputs`.
    pub fn select(
        mut self,
        outputs: impl IntoIterator<Item = impl Into<Named>>,
    ) -> Result<Self, BuildError> {
        self.fields = self.compute_named(outputs)?;
        Ok(self)
    }

    /// `SELECT *, expr AS name`.
    pub fn extend(mut self, name: impl Into<Name>, expr: Expr) -> Result<Self, BuildError> {
        let added = self.compute_named([(name, expr)])?;
        self.fields.extend(added);
        Ok(self)
    }

    /// `ORDER BY keys`.
    pub fn order_by(
        mut self,
        keys: impl IntoIterator<Item = impl Into<Sorted>>,
    ) -> Result<Self, BuildError> {
        self.order = self.compute_keys(keys)?;
        Ok(self)
    }

    /// `LIMIT count`, in the present order.
    pub fn limit(self, count: u64) -> Self {
        Self { rel: self.rel.limit(Limit::first(count, self.order.clone())), ..self }
    }

    /// `LIMIT count OFFSET offset`, in the present order. Each may be a parameter.
    pub fn slice(self, count: Option<Expr>, offset: Option<Expr>) -> Result<Self, BuildError> {
        let rows = |expr: Expr| -> Built<_> { Ok(self.resolve(&expr)?.coerce(&DataType::Int64)?) };
        let (count, offset) = (count.map(rows).transpose()?, offset.map(rows).transpose()?);
        Ok(Self { rel: self.rel.limit(Limit::new(self.order.clone(), count, offset)), ..self })
    }

    /// An operator of your own, over these rows and then `others`.
    ///
    /// Its arguments may name the columns of any input. The result has the columns that it
    /// passes, then those that it produces, which come from [`QueryBuilder::add_column`].
    pub fn operator(
        mut self,
        mut extension: Extension,
        others: impl IntoIterator<Item = Self>,
    ) -> Result<Self, BuildError> {
        let mut inputs = vec![self.rel.clone()];
        for other in others {
            self.fields.extend(other.fields);
            inputs.push(other.rel);
        }
        extension.arguments = self.resolve_all(&extension.arguments)?;
        self.fields.retain(|field| extension.passed.contains(field.column));
        let columns = self.builder.columns.borrow();
        let produced = extension.produced.iter();
        self.fields.extend(produced.map(|id| Field::new(columns.get(*id).name.clone(), *id)));
        Ok(Self::new(self.builder, Rel::new(Op::Extension(extension), inputs), self.fields))
    }

    /// The finished query, [validated](Query::validate).
    pub fn build(self) -> Result<Query, BuildError> {
        let shared = self.builder.shared.borrow();
        let root = shared.iter().rfold(self.rel, |body, (with, definition)| {
            Rel::new(Op::With(with.clone()), [definition.clone(), body])
        });
        let outputs = self.fields.into_iter().map(|field| Output::new(field.name, field.column));
        let columns = self.builder.columns.borrow().clone();
        let query = Query::new(root, outputs.collect(), columns).ordered_by(self.order);
        query.validate()?;
        Ok(query)
    }

    fn field(&self, name: &str) -> Built<&Field> {
        let mut found = self.fields.iter().filter(|field| field.answers_to(name));
        let first = found.next().ok_or_else(|| {
            let spelled = |field: &Field| match &field.alias {
                Some(alias) if name.contains('.') => format!("{alias}.{}", field.name),
                _ => field.name.to_string(),
            };
            unknown("column", name, self.fields.iter().map(spelled))
        })?;
        match found.all(|other| other.column == first.column) {
            true => Ok(first),
            false => Err(BuildError::Ambiguous(name.into())),
        }
    }

    pub(super) fn condition(&self, expr: &Expr) -> Built<Expr> {
        Ok(self.resolve(expr)?.coerce(&DataType::Boolean)?)
    }

    pub(super) fn resolve_all(&self, exprs: &[Expr]) -> Built<Vec<Expr>> {
        exprs.iter().map(|expr| self.resolve(expr)).collect()
    }

    /// Makes each value a column of the plan, in one projection, without listing it.
    pub(super) fn compute(&mut self, values: Vec<(Name, Expr)>) -> Vec<ColumnId> {
        let mut computed = Vec::new();
        let column = |(name, value): (Name, Expr)| {
            value.as_column().filter(|id| self.rel.columns().contains(*id)).unwrap_or_else(|| {
                let id = self.builder.add_column(name, value.data_type().clone());
                computed.push((id, value));
                id
            })
        };
        let columns = values.into_iter().map(column).collect();
        self.rel = self.rel.clone().extend(computed);
        columns
    }

    pub(super) fn compute_named(
        &mut self,
        items: impl IntoIterator<Item = impl Into<Named>>,
    ) -> Built<Vec<Field>> {
        let (mut aliases, mut values) = (Vec::new(), Vec::new());
        for Named { name, expr } in items.into_iter().map(Into::into) {
            let model = exprs::name_of(&expr).filter(|_| name.is_none());
            let model = model.map(|name| self.field(name)).transpose()?;
            aliases.push(model.and_then(|field| field.alias.clone()));
            let name = name.or(model.map(|field| field.name.clone())).unwrap_or_default();
            values.push((name, self.resolve(&expr)?));
        }
        let columns = self.compute(values.clone());
        let parts = aliases.into_iter().zip(values).zip(columns);
        Ok(parts.map(|((alias, (name, _)), column)| Field { alias, name, column }).collect())
    }

    pub(super) fn compute_keys(
        &mut self,
        keys: impl IntoIterator<Item = impl Into<Sorted>>,
    ) -> Built<Vec<SortKey>> {
        let keys: Vec<Sorted> = keys.into_iter().map(Into::into).collect();
        let fields = self.compute_named(keys.iter().map(|key| ("key", key.0.clone())))?;
        let pairs = fields.iter().zip(keys);
        Ok(pairs.map(|(field, key)| SortKey { column: field.column, direction: key.1 }).collect())
    }
}
