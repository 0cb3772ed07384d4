//! The steps that take a second input: joins, subqueries and set operations.

use super::relation::Field;
use super::{BuildError, Built, Relation, Shared, require_width};
use crate::{
    ColumnId, CompareOp, DataType, Expr, JoinKind, Name, Op, Recursive, Rel, SetKind, SetOp,
};

impl Relation<'_> {
    /// Joins `right`, which may read this relation's columns, as `LATERAL` allows.
    pub fn join(mut self, kind: JoinKind, right: Self, on: Expr) -> Result<Self, BuildError> {
        let width = self.fields.len();
        self.fields.extend(right.fields);
        let mut on = self.condition(&on)?.conjuncts().to_vec();
        on.retain(|conjunct| conjunct.as_literal() != Some(&true.into()));
        if !kind.outputs_right() {
            self.fields.truncate(width);
        }
        self.attach(kind, right.rel, on);
        Ok(Self { order: Vec::new(), ..self })
    }

    /// `EXISTS (subquery)`, as an expression for this relation's next step.
    pub fn exists(&mut self, subquery: Self) -> Expr {
        self.mark(subquery.rel, None)
    }

    /// `value op ANY (subquery)`, as an expression for this relation's next step.
    /// `IN` is `= ANY`, and `< ALL` is the `NOT` of `>= ANY`.
    pub fn any(&mut self, value: Expr, op: CompareOp, subquery: Self) -> Result<Expr, BuildError> {
        let test = self.resolve(&value)?.coerced_compare(op, subquery.only_column()?)?;
        Ok(self.mark(subquery.rel, Some(test)))
    }

    /// The one value of `subquery`, as an expression for this relation's next step.
    /// It is NULL if there is no row, and a second row is an error when the plan runs.
    pub fn scalar(&mut self, subquery: Self) -> Result<Expr, BuildError> {
        let value = subquery.only_column()?;
        self.attach(JoinKind::Single, subquery.rel, Vec::new());
        Ok(value)
    }

    /// `UNION ALL`.
    pub fn union_all(self, other: Self) -> Result<Self, BuildError> {
        self.set_op(SetKind::Union, true, other)
    }

    /// `UNION`, `INTERSECT` or `EXCEPT`, which keeps duplicates if `all`.
    /// Columns pair up by position, and have the names that they have here.
    pub fn set_op(mut self, kind: SetKind, all: bool, mut other: Self) -> Result<Self, BuildError> {
        require_width("a set operation", other.fields.len(), self.fields.len())?;
        let mut fields = Vec::new();
        for ((name, left), (_, right)) in self.columns().zip(other.columns()) {
            let data_type = Expr::unify(&mut [left, right])?;
            fields.push(Field::new(name.clone(), self.builder.add_column(name.clone(), data_type)));
        }
        let inputs = vec![self.converted(&fields)?, other.converted(&fields)?];
        let set = SetOp::new(kind, all, fields.iter().map(|field| field.column).collect(), inputs);
        Ok(Self::new(self.builder, Rel::new(Op::SetOp(set), [self.rel, other.rel]), fields))
    }

    /// `WITH RECURSIVE name AS (self UNION step)`, or `UNION ALL` if `all`.
    /// `step` is given the rows of the last round.
    pub fn recursive(
        mut self,
        name: impl Into<Name>,
        all: bool,
        step: impl FnOnce(Self) -> Result<Self, BuildError>,
    ) -> Result<Self, BuildError> {
        let builder = self.builder;
        let cte = builder.columns.borrow_mut().add_cte();
        let shared = Shared { cte, name: name.into(), fields: builder.fields_like(&self.fields) };
        let mut next = step(builder.read(&shared))?;
        let Shared { name, fields, .. } = shared;
        require_width("a recursive step", next.fields.len(), fields.len())?;
        let inputs = vec![self.converted(&fields)?, next.converted(&fields)?];
        let columns = fields.iter().map(|field| field.column).collect();
        let union =
            Recursive::new(cte, name.clone(), SetOp::new(SetKind::Union, all, columns, inputs));
        let rel = Rel::new(Op::Recursive(union), [self.rel, next.rel]);
        Ok(Self::new(builder, rel, fields).alias(name))
    }

    fn attach(&mut self, kind: JoinKind, right: Rel, on: Vec<Expr>) {
        let is_correlated = right.outer_columns().intersects(self.rel.columns());
        let combine = if is_correlated { Rel::apply } else { Rel::join };
        self.rel = combine(self.rel.clone(), kind, right, on);
    }

    fn mark(&mut self, subquery: Rel, test: Option<Expr>) -> Expr {
        let column = self.builder.add_column("mark", DataType::Boolean);
        self.attach(JoinKind::Mark { column, test }, subquery, Vec::new());
        self.builder.expr(column)
    }

    fn only_column(&self) -> Built<Expr> {
        require_width("a subquery", self.fields.len(), 1)?;
        Ok(self.builder.expr(self.fields[0].column))
    }

    /// Its columns, each with the type of its counterpart in `targets`.
    fn converted(&mut self, targets: &[Field]) -> Built<Vec<ColumnId>> {
        let values = self.columns().zip(targets).map(|((name, value), target)| {
            Ok((name.clone(), value.coerce(self.builder.expr(target.column).data_type())?))
        });
        let values = values.collect::<Built<_>>()?;
        Ok(self.compute(values))
    }
}
