//! The top of a plan: its names, types, nullability and order.

use datafusion::common::metadata::FieldMetadata;
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::logical_expr::{self as df, ExprSchemable, LogicalPlan};
use eggplan::ir::PhysicalPlan;

use super::{Exporter, Typed, project};
use crate::error::Result;

/// Who gets a plan's rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reader {
    /// The user, who was promised an exact schema.
    User,
    /// Another DataFusion node, which does not mind a column that has become `NOT NULL`.
    Node,
}

impl Exporter<'_, '_> {
    /// All computing is done below the Sort. DataFusion may spread a projection that computes
    /// anything over several partitions, which loses the order.
    pub(super) fn result(
        &mut self,
        root: LogicalPlan,
        plan: &PhysicalPlan,
        promised: &DFSchema,
        reader: Reader,
    ) -> Result<LogicalPlan> {
        let (mut exprs, mut unchanged) = (Vec::new(), Vec::new());
        for (output, (qualifier, field)) in plan.outputs.iter().zip(promised.iter()) {
            let mut value = self.column(output.column)?.into_type(field.data_type());
            let (_, own) = value.to_field(root.schema())?;
            if own.is_nullable() && !field.is_nullable() {
                // As for a count that is summed from a view. No row reaches the `ELSE`, but only
                // this form lets DataFusion see that no row is NULL.
                let unused = df::lit(ScalarValue::new_default(field.data_type())?);
                value = df::when(value.clone().is_not_null(), value).otherwise(unused)?;
            }
            let widens = reader == Reader::User && field.is_nullable() && !own.is_nullable();
            if widens || own.metadata() != field.metadata() {
                value = df::Expr::Cast(df::Cast::new_from_field(Box::new(value), field.clone()));
            }
            let name = Column::new(qualifier.cloned(), field.name());
            if value.try_as_col().is_some() {
                let renamed = Typed::new(name.clone().into(), field.data_type().clone());
                unchanged.push((output.column, renamed));
            }
            exprs.push(named(value, name));
        }
        for key in &plan.order {
            if unchanged.iter().all(|(id, _)| *id != key.column) {
                let Typed { expr, arrow } = self.column(key.column)?;
                let name = format!("sort_key#{}", key.column.index());
                unchanged.push((key.column, Typed::new(df::ident(&name), arrow)));
                exprs.push(expr.alias(name));
            }
        }
        self.names.extend(unchanged);
        let sorted = self.sort(project(root, exprs)?, &plan.order, None)?;
        if sorted.schema().fields().len() == promised.fields().len() {
            return Ok(sorted);
        }
        project(sorted, promised.iter().map(df::Expr::from).collect())
    }
}

fn named(value: df::Expr, name: Column) -> df::Expr {
    if value.try_as_col() == Some(&name) {
        return value;
    }
    // Without metadata, merging projections drops the qualifier of a constant named as itself.
    let metadata = name.relation.as_ref().map(|_| FieldMetadata::default());
    value.alias_qualified_with_metadata(name.relation, name.name, metadata)
}
