//! eggplan's chosen plan as a DataFusion logical plan.
//!
//! No result depends on an order that eggplan only expects: every order that the query needs is
//! written as a Sort, which DataFusion drops where it can prove it needless.

mod aggregate;
mod expr;
mod join;
mod result;
mod scan;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType as Arrow, Field};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{self as df, LogicalPlan, LogicalPlanBuilder};
use eggplan::ir::{
    ColumnId, ColumnSet, Columns, EquiJoin, Extension, Limit, PhysicalOp, PhysicalPlan, PlanNode,
    SetOp, Side, SortKey, Values, with_stack,
};

use self::expr::{Typed, common_type};
pub(crate) use self::result::Reader;
use crate::error::{Error, Result};
use crate::opaque::{Subplan, Windows};
use crate::rewrite::Rewriter;
use crate::types::{Encodings, export_type};

/// Translates `plan`, giving its outputs the names and types of `schema`.
pub(crate) fn export(
    plan: &PhysicalPlan,
    encodings: &Encodings,
    schema: &DFSchema,
    reader: Reader,
    rewriter: &mut Rewriter<'_>,
) -> Result<LogicalPlan> {
    let (columns, names, qualifiers) = (&plan.columns, HashMap::new(), HashSet::new());
    let mut exporter = Exporter { rewriter, encodings, columns, names, qualifiers };
    let root = exporter.node(&plan.root)?;
    exporter.result(root, plan, schema, reader)
}

struct Exporter<'a, 'r> {
    rewriter: &'a mut Rewriter<'r>,
    encodings: &'a Encodings,
    columns: &'a Columns,
    /// The DataFusion column behind each id. No two have the same name.
    names: HashMap<ColumnId, Typed>,
    /// The names by which the scans so far qualify their columns.
    qualifiers: HashSet<String>,
}

impl Exporter<'_, '_> {
    fn node(&mut self, node: &PlanNode) -> Result<LogicalPlan> {
        with_stack(|| self.operator(node))
    }

    fn operator(&mut self, node: &PlanNode) -> Result<LogicalPlan> {
        use PhysicalOp::*;
        match (&node.op, node.inputs.as_slice()) {
            (TableScan(_) | IndexScan(_), []) => self.scan(node, &[]),
            (Filter(conjuncts), [input]) if matches!(input.op, TableScan(_) | IndexScan(_)) => {
                self.scan(input, conjuncts)
            }
            (Filter(conjuncts), [input]) => {
                let input = self.node(input)?;
                filter(input, self.conjunction(conjuncts)?)
            }
            (Project(project), [input]) => {
                let input = self.node(input)?;
                let computed = project.computed.iter().map(|(id, e)| Ok((*id, self.expr(e)?)));
                let computed = computed.collect::<Result<_>>()?;
                self.project(input, &project.keep, computed)
            }
            (Values(values), []) => self.values(values),
            (HashJoin(join, side), [left, right]) => self.join(join, *side, left, right),
            (MergeJoin(join), [left, right]) => self.join(join, Side::Right, left, right),
            (NestedLoopJoin(join), [left, right]) => {
                let join = EquiJoin::new(join.kind.clone(), vec![], join.on.clone());
                self.join(&join, Side::Right, left, right)
            }
            (HashAggregate(groups) | StreamAggregate(groups), [input]) => {
                self.aggregate(groups, input)
            }
            (Sort(_) | Exchange(_), [input]) => self.node(input),
            (TopN(limit) | Limit(limit), [input]) => self.limit(limit, input),
            (SetOp(set), inputs) if set.is_union_all() => self.union(set, inputs),
            (Extension(extension), inputs) => self.extension(extension, inputs),
            (other, _) => Err(Error::unsupported(format_args!("the operator {}", other.name()))),
        }
    }

    fn limit(&mut self, limit: &Limit, input: &PlanNode) -> Result<LogicalPlan> {
        let size = |rows: u64| usize::try_from(rows).unwrap_or(usize::MAX);
        let (Some(skip), fetch) = (limit.known_offset(), limit.known_count()) else {
            return Err(Error::unsupported("a computed OFFSET"));
        };
        if fetch.is_none() && limit.count.is_some() {
            return Err(Error::unsupported("a computed LIMIT"));
        }
        let input = self.node(input)?;
        if fetch == Some(0) {
            let schema = input.schema().clone();
            return Ok(empty(false, schema));
        }
        let sorted = self.sort(input, &limit.order, limit.known_end().map(size))?;
        Ok(LogicalPlanBuilder::from(sorted).limit(size(skip), fetch.map(size))?.build()?)
    }

    fn sort(
        &self,
        input: LogicalPlan,
        by: &[SortKey],
        fetch: Option<usize>,
    ) -> Result<LogicalPlan> {
        if by.is_empty() {
            return Ok(input);
        }
        let keys = by.iter().map(|SortKey { column, direction }| {
            Ok(self.column(*column)?.expr.sort(!direction.descending, direction.nulls_first))
        });
        let expr = keys.collect::<Result<_>>()?;
        Ok(LogicalPlan::Sort(df::Sort { expr, input: Arc::new(input), fetch }))
    }

    fn union(&mut self, set: &SetOp, inputs: &[PlanNode]) -> Result<LogicalPlan> {
        let mut branches = Vec::new();
        for (input, ids) in inputs.iter().zip(&set.inputs) {
            let plan = self.node(input)?;
            let values = ids.iter().map(|id| self.column(*id)).collect::<Result<Vec<_>>>()?;
            branches.push((plan, values));
        }
        let (plans, rows) = branches.into_iter().unzip();
        self.stack(&set.columns, plans, rows)
    }

    fn values(&mut self, values: &Values) -> Result<LogicalPlan> {
        if values.rows.is_empty() {
            let mut fields = Vec::new();
            for id in &values.columns {
                let arrow = self.encoding(*id, || export_type(self.columns.get(*id).data_type))?;
                fields.push(Field::new(self.define(*id, arrow.clone()), arrow, true));
            }
            let schema = DFSchema::from_unqualified_fields(fields.into(), HashMap::new())?;
            return Ok(empty(false, Arc::new(schema)));
        }
        let rows = values.rows.iter().map(|row| row.iter().map(|each| self.expr(each)).collect());
        let rows: Vec<_> = rows.collect::<Result<_>>()?;
        let unit = empty(true, Arc::new(DFSchema::empty()));
        self.stack(&values.columns, vec![unit; rows.len()], rows)
    }

    /// The `UNION ALL` of one row of values over each of the plans, as the columns `ids`.
    fn stack(
        &mut self,
        ids: &[ColumnId],
        plans: Vec<LogicalPlan>,
        rows: Vec<Vec<Typed>>,
    ) -> Result<LogicalPlan> {
        let mut outputs = vec![Vec::new(); rows.len()];
        for (position, id) in ids.iter().enumerate() {
            let values: Vec<_> = rows.iter().map(|row| row[position].clone()).collect();
            let arrow = self.encoding(*id, || common_type(&values))?;
            let name = self.define(*id, arrow.clone());
            for (output, value) in outputs.iter_mut().zip(values) {
                output.push(value.into_type(&arrow).alias(&name));
            }
        }
        let inputs = plans.into_iter().zip(outputs).map(|(plan, exprs)| project(plan, exprs));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        if inputs.len() == 1 {
            return Ok(inputs.remove(0));
        }
        let union = df::Union::try_new_with_loose_types(inputs.into_iter().map(Arc::new).collect());
        Ok(LogicalPlan::Union(union?))
    }

    fn extension(&mut self, extension: &Extension, inputs: &[PlanNode]) -> Result<LogicalPlan> {
        if let Some(Subplan { plan, .. }) = extension.downcast() {
            let fields = plan.schema().iter().map(|(qualifier, field)| {
                Typed::new(df::Expr::from((qualifier, field)), field.data_type().clone())
            });
            let renamed = extension.produced.iter().copied().zip(fields).collect();
            return self.project(plan.clone(), &ColumnSet::new(), renamed);
        }
        let (Some(Windows { calls, .. }), [input]) = (extension.downcast(), inputs) else {
            return Err(Error::unsupported(extension.operator.name()));
        };
        let input = Arc::new(self.node(input)?);
        let (mut arguments, mut exprs) = (extension.arguments.as_slice(), Vec::new());
        for (name, id) in calls.iter().zip(&extension.produced) {
            let template = self.rewriter.templates.get(name)?;
            let call = self.fill(template, arguments)?;
            arguments = arguments.get(template.arguments.len()..).unwrap_or_default();
            exprs.push(call.expr.alias(self.define(*id, call.arrow)));
        }
        Ok(LogicalPlan::Window(df::Window::try_new(exprs, input)?))
    }

    fn project(
        &mut self,
        input: LogicalPlan,
        keep: &ColumnSet,
        computed: Vec<(ColumnId, Typed)>,
    ) -> Result<LogicalPlan> {
        let kept = keep.iter().map(|id| Ok(self.column(id)?.expr));
        let mut exprs = kept.collect::<Result<Vec<_>>>()?;
        for (id, value) in computed {
            let value = match self.encodings.get(&id) {
                Some(arrow) => value.cast(arrow.clone()),
                None => value.cast_to(self.columns.get(id).data_type)?,
            };
            exprs.push(value.expr.alias(self.define(id, value.arrow)));
        }
        project(input, exprs)
    }

    fn encoding(&self, id: ColumnId, otherwise: impl FnOnce() -> Result<Arrow>) -> Result<Arrow> {
        self.encodings.get(&id).cloned().map_or_else(otherwise, Ok)
    }

    /// Names a computed column.
    fn define(&mut self, id: ColumnId, arrow: Arrow) -> String {
        let name = format!("{}#{}", self.columns.get(id).name, id.index());
        self.names.insert(id, Typed::new(df::ident(&name), arrow));
        name
    }
}

fn empty(produce_one_row: bool, schema: Arc<DFSchema>) -> LogicalPlan {
    LogicalPlan::EmptyRelation(df::EmptyRelation { produce_one_row, schema })
}

fn project(input: LogicalPlan, exprs: Vec<df::Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(df::Projection::try_new(exprs, Arc::new(input))?))
}

fn filter(input: LogicalPlan, condition: Option<df::Expr>) -> Result<LogicalPlan> {
    let Some(condition) = condition else { return Ok(input) };
    Ok(LogicalPlan::Filter(df::Filter::try_new(condition, Arc::new(input))?))
}
