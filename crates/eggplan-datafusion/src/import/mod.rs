//! DataFusion's logical plans as eggplan's.
//!
//! The plan has been through DataFusion's own rules, so its types agree and its correlated
//! subqueries are joins.

mod aggregate;
mod expr;
mod scan;

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, NullEquality};
use datafusion::logical_expr::{self as df, FetchType, JoinType, LogicalPlan, SkipType};
use eggplan::ir::{
    ColumnId, ColumnSet, Columns, CompareOp, DataType, Direction, Expr, Extension, JoinKind, Limit,
    Op, Output, Query, Rel, SetKind, SetOp, SortKey, Volatility, with_stack,
};

pub(crate) use self::expr::volatility;
use self::expr::{Scope, Typed, compare};
use crate::error::{Error, Result};
use crate::opaque::{Subplan, Templates, Windows};
use crate::rewrite::Rewriter;
use crate::types::{Encodings, import_type};

/// Translates `plan`. Whatever lies below an unknown node is optimized on the way, by itself.
pub(crate) fn import(
    plan: &LogicalPlan,
    rewriter: &mut Rewriter<'_>,
) -> Result<(Query, Encodings)> {
    let mut importer =
        Importer { rewriter, columns: Columns::new(), encodings: Encodings::new(), subplans: 0 };
    let Imported { rel, ids, order } = importer.plan(plan)?;
    let fields = plan.schema().fields().iter();
    let outputs = fields.zip(ids).map(|(field, id)| Output::new(field.name(), id)).collect();
    Ok((Query::new(rel, outputs, importer.columns).ordered_by(order), importer.encodings))
}

struct Importer<'a, 'r> {
    rewriter: &'a mut Rewriter<'r>,
    columns: Columns,
    encodings: Encodings,
    subplans: usize,
}

type Computed = Vec<(ColumnId, Expr)>;

struct Imported {
    rel: Rel,
    /// The column behind each field of the DataFusion node.
    ids: Vec<ColumnId>,
    /// The order that a Sort below gave the rows. A DataFrame may rely on it further up.
    order: Vec<SortKey>,
}

impl Imported {
    fn unordered(rel: Rel, ids: Vec<ColumnId>) -> Self {
        Self { rel, ids, order: Vec::new() }
    }
}

impl Importer<'_, '_> {
    fn plan(&mut self, plan: &LogicalPlan) -> Result<Imported> {
        with_stack(|| {
            let plan = &*self.rewriter.rewrite_subqueries(plan)?;
            match self.known(plan)? {
                Some(imported) => Ok(imported),
                None => self.unknown(plan),
            }
        })
    }

    fn known(&mut self, plan: &LogicalPlan) -> Result<Option<Imported>> {
        Ok(Some(match plan {
            LogicalPlan::TableScan(scan) => return self.scan(scan),
            LogicalPlan::Aggregate(aggregate) => return self.aggregate(aggregate),
            LogicalPlan::Limit(limit) => return self.limit(limit),
            LogicalPlan::SubqueryAlias(alias) => self.plan(&alias.input)?,
            LogicalPlan::Projection(projection) => self.projection(projection)?,
            LogicalPlan::Sort(sort) => self.sort(sort)?,
            LogicalPlan::Join(join) if !join.null_aware => self.join(join)?,
            LogicalPlan::Union(union) if has_one_type_per_column(union) => self.union(union)?,
            LogicalPlan::Window(window) if !is_sorted(&window.input) => self.window(window)?,
            LogicalPlan::Filter(filter) => {
                let input = self.plan(&filter.input)?;
                let mut scope = self.scope(filter.input.schema(), &input.ids);
                Imported { rel: input.rel.filter(scope.conjuncts(&filter.predicate)?), ..input }
            }
            LogicalPlan::EmptyRelation(empty) if !empty.produce_one_row => {
                let ids = self.add_columns(&empty.schema);
                Imported::unordered(Rel::empty(&ids.iter().copied().collect()), ids)
            }
            LogicalPlan::EmptyRelation(empty) if empty.schema.fields().is_empty() => {
                Imported::unordered(Rel::unit(), Vec::new())
            }
            _ => return Ok(None),
        }))
    }

    fn unknown(&mut self, plan: &LogicalPlan) -> Result<Imported> {
        let volatile = is_volatile(plan)?;
        let (plan, rows) = self.rewriter.rewrite_inputs(plan)?;
        let (number, ids) = (self.subplans, self.add_columns(plan.schema()));
        self.subplans += 1;
        let mut extension = Extension::new(Subplan { number, plan, rows, volatile });
        extension.produced = ids.clone();
        Ok(Imported::unordered(Rel::new(Op::Extension(extension), []), ids))
    }

    fn projection(&mut self, projection: &df::Projection) -> Result<Imported> {
        let input = self.plan(&projection.input)?;
        let (mut ids, mut computed) = (Vec::new(), Vec::new());
        for (expr, field) in projection.expr.iter().zip(projection.schema.fields()) {
            let expr = self.scope(projection.input.schema(), &input.ids).typed(expr)?;
            ids.push(self.column_for(expr, field.name(), &mut computed));
        }
        let wanted: ColumnSet =
            ids.iter().copied().chain(input.order.iter().map(|key| key.column)).collect();
        let keep = &wanted & input.rel.columns();
        Ok(Imported { rel: input.rel.project(keep, computed), ids, order: input.order })
    }

    fn sort(&mut self, sort: &df::Sort) -> Result<Imported> {
        let input = self.plan(&sort.input)?;
        let (mut order, mut computed) = (Vec::new(), Vec::new());
        for key in &sort.expr {
            let expr = self.scope(sort.input.schema(), &input.ids).typed(&key.expr)?;
            let column = self.column_for(expr, "sort_key", &mut computed);
            order.push(SortKey { column, direction: direction(key) });
        }
        let mut rel = input.rel.extend(computed);
        if let Some(fetch) = sort.fetch {
            rel = rel.limit(Limit::first(fetch as u64, order.clone()));
        }
        Ok(Imported { rel, ids: input.ids, order })
    }

    fn limit(&mut self, limit: &df::Limit) -> Result<Option<Imported>> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
            (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            return Ok(None);
        };
        let input = self.plan(&limit.input)?;
        let rows = |count: usize| Expr::literal(i64::try_from(count).unwrap_or(i64::MAX));
        let limit =
            Limit::new(input.order.clone(), fetch.map(rows), (skip > 0).then(|| rows(skip)));
        Ok(Some(Imported { rel: input.rel.limit(limit), ..input }))
    }

    fn join(&mut self, join: &df::Join) -> Result<Imported> {
        let (mut left, mut right) = (self.plan(&join.left)?, self.plan(&join.right)?);
        let op = match join.null_equality {
            NullEquality::NullEqualsNothing => CompareOp::Eq,
            NullEquality::NullEqualsNull => CompareOp::NotDistinct,
        };
        let mut on = Vec::new();
        for (left_key, right_key) in &join.on {
            let left_key = self.scope(join.left.schema(), &left.ids).expr(left_key)?;
            let right_key = self.scope(join.right.schema(), &right.ids).expr(right_key)?;
            on.push(compare(left_key, op, right_key));
        }
        let both = [left.ids.as_slice(), &right.ids].concat();
        if let Some(filter) = &join.filter {
            let schema = join.left.schema().join(join.right.schema())?;
            on.extend(self.scope(&schema, &both).conjuncts(filter)?);
        }
        use JoinType::*;
        if matches!(join.join_type, Right | RightSemi | RightAnti | RightMark) {
            std::mem::swap(&mut left, &mut right);
        }
        let (kind, ids) = match join.join_type {
            Inner => (JoinKind::Inner, both),
            Left | Right => (JoinKind::Left, both),
            Full => (JoinKind::Full, both),
            LeftSemi | RightSemi => (JoinKind::Semi, left.ids),
            LeftAnti | RightAnti => (JoinKind::Anti, left.ids),
            LeftMark | RightMark => {
                let column = self.columns.add("mark", DataType::Boolean);
                left.ids.push(column);
                (JoinKind::Mark { column, test: None }, left.ids)
            }
        };
        Ok(Imported::unordered(left.rel.join(kind, right.rel, on), ids))
    }

    fn union(&mut self, union: &df::Union) -> Result<Imported> {
        let (mut rels, mut inputs) = (Vec::new(), Vec::new());
        for input in &union.inputs {
            let input = self.plan(input)?;
            rels.push(input.rel);
            inputs.push(input.ids);
        }
        let ids = self.add_columns(&union.schema);
        let op = Op::SetOp(SetOp::new(SetKind::Union, true, ids.clone(), inputs));
        Ok(Imported::unordered(Rel::new(op, rels), ids))
    }

    fn window(&mut self, window: &df::Window) -> Result<Imported> {
        let Imported { rel, mut ids, .. } = self.plan(&window.input)?;
        let (mut calls, mut arguments, mut produced) = (Vec::new(), Vec::new(), Vec::new());
        let fields = window.schema.fields().iter().skip(ids.len());
        for (call, field) in window.window_expr.iter().zip(fields) {
            let mut scope = self.scope(window.input.schema(), &ids);
            let (name, columns) = scope.template(&call.clone().unalias(), field.data_type())?;
            calls.push(name);
            arguments.extend(columns);
            produced.push(self.add(field.name(), field.data_type()));
        }
        ids.extend(&produced);
        let volatile = window.window_expr.iter().any(df::Expr::is_volatile);
        let mut extension = Extension::new(Windows { calls, volatile });
        extension.arguments = arguments;
        extension.passed = rel.columns().clone();
        extension.produced = produced;
        Ok(Imported::unordered(Rel::new(Op::Extension(extension), [rel]), ids))
    }

    fn scope<'s>(&'s mut self, schema: &'s DFSchema, ids: &'s [ColumnId]) -> Scope<'s> {
        Scope { schema, ids, templates: self.templates() }
    }

    fn templates(&mut self) -> &mut Templates {
        &mut self.rewriter.templates
    }

    fn add_columns(&mut self, schema: &DFSchema) -> Vec<ColumnId> {
        let fields = schema.fields().iter();
        fields.map(|field| self.add(field.name(), field.data_type())).collect()
    }

    fn add(&mut self, name: &str, arrow: &Arrow) -> ColumnId {
        let id = self.columns.add(name, import_type(arrow));
        self.encodings.insert(id, arrow.clone());
        id
    }

    /// The column that `value` is, or else a new one, which is added to `computed`.
    fn column_for(&mut self, value: Typed, name: &str, computed: &mut Computed) -> ColumnId {
        value.0.as_column().unwrap_or_else(|| self.compute(value, name, computed))
    }

    fn compute(&mut self, (expr, arrow): Typed, name: &str, computed: &mut Computed) -> ColumnId {
        let id = self.add(name, &arrow);
        computed.push((id, expr));
        id
    }
}

fn direction(key: &df::SortExpr) -> Direction {
    Direction { descending: !key.asc, nulls_first: key.nulls_first }
}

fn has_one_type_per_column(union: &df::Union) -> bool {
    let types = |schema: &DFSchema| -> Vec<_> {
        schema.fields().iter().map(|field| import_type(field.data_type())).collect()
    };
    let expected = types(&union.schema);
    union.inputs.len() > 1 && union.inputs.iter().all(|input| types(input.schema()) == expected)
}

/// Whether the rows come in the order of a Sort, which a window or `array_agg` would notice.
fn is_sorted(mut plan: &LogicalPlan) -> bool {
    loop {
        plan = match plan {
            LogicalPlan::Sort(_) => return true,
            LogicalPlan::Projection(df::Projection { input, .. })
            | LogicalPlan::Filter(df::Filter { input, .. })
            | LogicalPlan::Limit(df::Limit { input, .. })
            | LogicalPlan::Window(df::Window { input, .. })
            | LogicalPlan::Unnest(df::Unnest { input, .. })
            | LogicalPlan::SubqueryAlias(df::SubqueryAlias { input, .. }) => input,
            _ => return false,
        };
    }
}

/// Whether two runs of `plan` may give different rows.
fn is_volatile(plan: &LogicalPlan) -> Result<bool> {
    let has_extension = plan.exists(|node| Ok(matches!(node, LogicalPlan::Extension(_))))?;
    Ok(has_extension || find_expr(plan, Volatility::Volatile)?.is_some())
}

/// Refuses a view's definition if its result depends on when it runs. This must see the plan
/// before DataFusion's rules do, since they turn `now()` into a constant.
pub(crate) fn require_repeatable(definition: &LogicalPlan) -> Result<()> {
    match find_expr(definition, Volatility::Stable)? {
        Some(expr) => Err(Error::unsupported(format_args!("{expr} in a materialized view"))),
        None => Ok(()),
    }
}

/// The first expression that is at least so volatile.
fn find_expr(plan: &LogicalPlan, least: Volatility) -> Result<Option<df::Expr>> {
    let mut found = None;
    plan.apply_with_subqueries(|node| {
        node.apply_expressions(|expr| {
            if volatility(expr)? < least {
                return Ok(TreeNodeRecursion::Continue);
            }
            found = Some(expr.clone());
            Ok(TreeNodeRecursion::Stop)
        })
    })?;
    Ok(found)
}
