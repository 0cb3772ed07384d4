//! eggplan's queries as Substrait's plans.
//!
//! No result depends on an order that eggplan only expects: each that the query needs is written as
//! a sort. `emit` is used only on a project, since not every consumer heeds it elsewhere.

mod aggregate;
mod arithmetic;
mod call;
mod cast;
mod expr;
mod join;
mod lower;
mod read;
mod window;

use std::collections::HashMap;

use eggplan::ir::{
    ColumnId, ColumnSet, Columns, CteId, CteScan, Direction, Expr, Extension, Limit, Op, Query,
    Rel, SetKind, SetOp, SortKey, TableName, with_stack,
};
use eggplan::rewriting::is_repeatable;
use substrait::proto::execution_behavior::VariableEvaluationMode;
use substrait::proto::rel::RelType;
use substrait::proto::rel_common::{Emit, EmitKind};
use substrait::proto::sort_field::{SortDirection, SortKind};
use substrait::proto::{self, plan_rel, set_rel};

use self::expr::Typed;
use crate::carried::{self, Carried};
use crate::error::{Result, Within, at_most, unsupported};
use crate::extensions::Declarations;
use crate::types::{Class, Type};
use crate::wire::Pieces;
use crate::{Writer, limits, shape};

/// The levels of operators after which a piece of the plan is set aside.
const PIECE_DEPTH: usize = 32;
/// The most operators in a common table expression that is copied, with those that it copies.
const MOST_COPIED: usize = 1_000;

pub(crate) fn export(query: &Query, writer: &Writer<'_>) -> Result<(proto::Plan, Pieces)> {
    let nothing = Carried::default();
    let mut exporter = Exporter::new(query, writer, writer.carried.unwrap_or(&nothing));
    let result = exporter.result(query)?;
    let names = match writer.carried {
        Some(carried) => carried.names.clone(),
        None => query.outputs.iter().map(|output| output.name.to_string()).collect(),
    };
    let root = plan_rel::RelType::Root(proto::RelRoot { input: Some(result.rel), names });
    let trees = exporter.trees.into_iter().map(plan_rel::RelType::Rel).chain([root]);
    let mut plan = exporter.declarations.plan;
    plan.relations = trees.map(|tree| proto::PlanRel { rel_type: Some(tree) }).collect();
    plan.version = Some(substrait::version::version_with_producer("eggplan"));
    let variable_eval_mode = VariableEvaluationMode::PerPlan.into();
    plan.execution_behavior.get_or_insert(proto::ExecutionBehavior { variable_eval_mode });
    Ok((plan, exporter.pieces))
}

struct Exporter<'a> {
    writer: &'a Writer<'a>,
    /// It is empty for a query that did not come from Substrait.
    carried: &'a Carried,
    declarations: Declarations,
    pieces: Pieces,
    columns: Columns,
    /// The rows that expressions can read, the current one last.
    scopes: Vec<Scope>,
    ctes: HashMap<CteId, Cte>,
    /// The trees that references read.
    trees: Vec<proto::Rel>,
    /// The types of each materialized view's columns, as far as they have been worked out.
    views: HashMap<TableName, Vec<Type>>,
    depth: usize,
    nodes: usize,
}

struct Scope {
    fields: HashMap<ColumnId, (usize, Type)>,
    /// The anchor of the lateral join whose left row this is.
    anchor: Option<u32>,
}

enum Cte {
    /// With its size when it is written out.
    Inlined(Rel, usize),
    Shared(usize, Fields),
}

type Fields = Vec<(ColumnId, Type)>;

/// A relation, and the column behind each of its fields. It may have more than its operator gives.
struct Written {
    rel: proto::Rel,
    fields: Fields,
    /// The order of a sort at its top.
    order: Vec<SortKey>,
}

impl Written {
    fn new(kind: RelType, fields: Fields) -> Self {
        Self { rel: shape::rel(kind), fields, order: Vec::new() }
    }
}

fn sort_field(key: Typed, direction: Direction) -> proto::SortField {
    let direction = match (direction.descending, direction.nulls_first) {
        (false, true) => SortDirection::AscNullsFirst,
        (false, false) => SortDirection::AscNullsLast,
        (true, true) => SortDirection::DescNullsFirst,
        (true, false) => SortDirection::DescNullsLast,
    };
    proto::SortField {
        expr: Some(key.expr),
        sort_kind: Some(SortKind::Direction(direction.into())),
    }
}

impl<'a> Exporter<'a> {
    fn new(query: &Query, writer: &'a Writer<'a>, carried: &'a Carried) -> Self {
        Self {
            writer,
            carried,
            declarations: Declarations::new(carried.shell.clone()),
            columns: query.columns.clone(),
            pieces: Pieces::default(),
            scopes: Vec::new(),
            ctes: HashMap::new(),
            trees: Vec::new(),
            views: HashMap::new(),
            depth: 0,
            nodes: 0,
        }
    }

    /// Whether the query means what it does in PostgreSQL, down to its errors and its types.
    fn is_sql(&self) -> bool {
        self.writer.carried.is_none()
    }

    /// The outputs, with their types and their order. All computing is done below the sort, since
    /// DataFusion may spread a project that computes over threads, which loses the order.
    fn result(&mut self, query: &Query) -> Result<Written> {
        if !self.is_sql() && self.carried.outputs.len() != query.outputs.len() {
            return Err(crate::error::invalid("the plan is not one of the query that was read"));
        }
        let mut rows = self.rel(&query.root)?;
        let (mut ids, mut converted) = (Vec::new(), Vec::new());
        self.over(&rows.fields, |this| {
            for (position, output) in query.outputs.iter().enumerate() {
                let value = this.column(output.column)?;
                let own = value.own.clone();
                let data_type = this.columns.get(output.column).data_type.clone();
                // An engine may derive another precision, and again another if a view answers.
                let is_derived = this.is_sql() && data_type == eggplan::ir::DataType::NUMERIC;
                let value = match this.carried.outputs.get(position) {
                    Some(promised) => value.cast(promised)?,
                    None if is_derived => value.into_decimal()?.pinned()?,
                    None => this.declared(value, &data_type)?,
                };
                let is_same = !is_derived && value.own.is_like(&own);
                ids.push(if is_same {
                    output.column
                } else {
                    this.columns.add_like(output.column)
                });
                converted.extend((!is_same).then(|| (ids[position], value)));
            }
            Ok(())
        })?;
        if !converted.is_empty() {
            let keys = query.order.iter().map(|key| key.column);
            rows = self.project(rows, &ids.iter().copied().chain(keys).collect(), converted)?;
        }
        let sorted = self.sort(rows, &query.order)?;
        self.select(sorted, &ids)
    }

    /// Runs one step of the recursion, within the limits. Inlining can make a plan much larger.
    fn step<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.count(1)?;
        self.depth += 1;
        at_most(self.depth, limits::PLAN_DEPTH + limits::EXPRESSION_DEPTH, "levels of operators")?;
        let done = with_stack(|| work(self));
        self.depth -= 1;
        done
    }

    fn ends_piece(&self) -> bool {
        (self.depth + 1).is_multiple_of(PIECE_DEPTH)
    }

    fn count(&mut self, nodes: usize) -> Result<()> {
        self.nodes += nodes;
        at_most(self.nodes, limits::MESSAGES, "messages")
    }

    /// Runs `work` with `fields` as the current row.
    fn over<T>(&mut self, fields: &Fields, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let fields = fields.iter().enumerate().map(|(at, (id, own))| (*id, (at, own.clone())));
        self.scopes.push(Scope { fields: fields.collect(), anchor: None });
        let done = work(self);
        self.scopes.pop();
        done
    }

    fn rel(&mut self, rel: &Rel) -> Result<Written> {
        let mut written = self.step(|this| this.operator(rel)).within(rel.op().name())?;
        if self.ends_piece() {
            written.rel = self.pieces.keep_rel(written.rel);
        }
        Ok(written)
    }

    fn operator(&mut self, rel: &Rel) -> Result<Written> {
        match rel.parts() {
            (Op::Scan(scan), []) => self.scan(scan),
            (Op::Values(values), []) => self.values(values),
            (Op::Filter(conjuncts), [input]) => {
                let input = self.rel(input)?;
                self.filter(input, conjuncts)
            }
            (Op::Project(project), [input]) => {
                let input = self.rel(input)?;
                let computed = self.over(&input.fields, |this| {
                    project.computed.iter().map(|(id, expr)| Ok((*id, this.expr(expr)?))).collect()
                })?;
                self.project(input, &project.keep, computed)
            }
            (Op::Join(join) | Op::Apply(join), [left, right]) => self.join(join, left, right),
            (Op::Aggregate(aggregate), [input]) => self.aggregate(aggregate, input),
            (Op::Window(window), [input]) => self.window(window, input),
            (Op::Limit(limit), [input]) => self.limit(limit, input),
            (Op::SetOp(set), inputs) => self.set(set, inputs),
            (Op::With(with), [definition, body]) => {
                let cte = self.cte(definition)?;
                self.ctes.insert(with.cte, cte);
                self.rel(body)
            }
            (Op::CteScan(scan), []) => self.cte_scan(scan),
            (Op::Extension(extension), inputs) => self.extension(extension, inputs),
            (other, _) => Err(unsupported(format_args!("the operator {}", other.name()))),
        }
    }

    /// Substrait's `and` has no order, so what can fail gets a filter of its own, above the rest.
    fn filter(&mut self, mut input: Written, conjuncts: &[Expr]) -> Result<Written> {
        let (risky, safe): (Vec<_>, Vec<_>) = conjuncts.iter().cloned().partition(Expr::can_fail);
        for group in [safe, risky].into_iter().filter(|group| !group.is_empty()) {
            let condition =
                self.over(&input.fields, |this| this.expr(&Expr::all_in_order(group)))?;
            input = filtered(input, condition);
        }
        Ok(input)
    }

    /// Keeps those of the input's fields that are in `keep`, and adds the computed ones.
    fn project(
        &mut self,
        input: Written,
        keep: &ColumnSet,
        computed: Vec<(ColumnId, Typed)>,
    ) -> Result<Written> {
        let kept = input.fields.iter().enumerate().filter(|(_, (id, _))| keep.contains(*id));
        let kept =
            kept.map(|(at, (id, own))| (*id, Typed::new(shape::field(at, None), own.clone())));
        let all: Vec<_> = kept.collect();
        // Not every consumer takes a relation without fields.
        if computed.is_empty() && (all.is_empty() || all.len() == input.fields.len()) {
            return Ok(input);
        }
        self.projected(input, all.into_iter().chain(computed).collect())
    }

    fn projected(&mut self, input: Written, values: Vec<(ColumnId, Typed)>) -> Result<Written> {
        self.count(values.len())?;
        let output_mapping = (input.fields.len() as i32..).take(values.len()).collect();
        let emit_kind = Some(EmitKind::Emit(Emit { output_mapping }));
        let (fields, expressions) =
            values.into_iter().map(|(id, it)| ((id, it.own), it.expr)).unzip();
        let project = proto::ProjectRel {
            common: Some(proto::RelCommon { emit_kind, ..Default::default() }),
            input: Some(input.rel.into()),
            expressions,
            advanced_extension: None,
        };
        Ok(Written::new(RelType::Project(project.into()), fields))
    }

    /// Exactly these fields, in this order.
    fn select(&mut self, input: Written, ids: &[ColumnId]) -> Result<Written> {
        let values =
            self.over(&input.fields, |this| ids.iter().map(|id| this.column(*id)).collect())?;
        self.exactly(input, ids, values)
    }

    /// Exactly these values as the fields `ids`, in a project unless the input has just those.
    fn exactly(&mut self, input: Written, ids: &[ColumnId], values: Vec<Typed>) -> Result<Written> {
        let is_same = values.len() == input.fields.len()
            && values.iter().enumerate().all(|(at, value)| value.expr == shape::field(at, None));
        if is_same {
            let fields = ids.iter().copied().zip(values.into_iter().map(|it| it.own)).collect();
            return Ok(Written { fields, order: Vec::new(), ..input });
        }
        self.projected(input, ids.iter().copied().zip(values).collect())
    }

    fn sort(&mut self, input: Written, order: &[SortKey]) -> Result<Written> {
        if input.order.starts_with(order) {
            return Ok(input);
        }
        let sorts = self.over(&input.fields, |this| this.sort_fields(order))?;
        let sort = proto::SortRel { input: Some(input.rel.into()), sorts, ..Default::default() };
        Ok(Written {
            order: order.to_vec(),
            ..Written::new(RelType::Sort(sort.into()), input.fields)
        })
    }

    fn sort_fields(&mut self, order: &[SortKey]) -> Result<Vec<proto::SortField>> {
        order.iter().map(|key| Ok(sort_field(self.column(key.column)?, key.direction))).collect()
    }

    fn limit(&mut self, limit: &Limit, input: &Rel) -> Result<Written> {
        let input = self.rel(input)?;
        let input = self.sort(input, &limit.order)?;
        let mut rows = |count: &Option<Expr>| -> Result<_> {
            let Some(count) = count else { return Ok(None) };
            let count = self.over(&Vec::new(), |this| this.expr(count))?;
            Ok(Some(count.cast(&Class::Integer(64).required())?.expr.into()))
        };
        let fetch = proto::FetchRel {
            count_expr: rows(&limit.count)?,
            offset_expr: rows(&limit.offset)?,
            input: Some(input.rel.into()),
            ..Default::default()
        };
        Ok(Written { rel: shape::rel(RelType::Fetch(fetch.into())), ..input })
    }

    fn set(&mut self, set: &SetOp, inputs: &[Rel]) -> Result<Written> {
        let op = match (set.kind, set.all) {
            _ if set.columns.is_empty() => {
                let padded = lower::set_with_a_column(set, inputs, &mut self.columns);
                return self.rel(&padded);
            }
            (SetKind::Union, true) => set_rel::SetOp::UnionAll,
            (SetKind::Union, false) => set_rel::SetOp::UnionDistinct,
            (SetKind::Intersect, false) => set_rel::SetOp::IntersectionMultiset,
            (SetKind::Except, false) => set_rel::SetOp::MinusPrimary,
            (_, true) if !self.writer.strict => {
                let numbered = lower::set_with_numbered_rows(set, inputs, &mut self.columns);
                return self.rel(&numbered);
            }
            (SetKind::Intersect, true) => set_rel::SetOp::IntersectionMultisetAll,
            (SetKind::Except, true) => set_rel::SetOp::MinusPrimaryAll,
        };
        let (mut written, mut rows) = (Vec::new(), Vec::new());
        for (input, ids) in inputs.iter().zip(&set.inputs) {
            let input = self.rel(input)?;
            rows.push(
                self.over(&input.fields, |this| ids.iter().map(|id| this.column(*id)).collect())?,
            );
            written.push(input);
        }
        let fields = self.stack(&set.columns, &mut rows)?;
        let inputs = written.into_iter().zip(rows);
        let inputs = inputs.map(|(input, row)| Ok(self.exactly(input, &set.columns, row)?.rel));
        let inputs = inputs.collect::<Result<_>>()?;
        let set = proto::SetRel { inputs, op: op.into(), ..Default::default() };
        Ok(Written::new(RelType::Set(set), fields))
    }

    /// Gives the values of each column one type.
    fn stack(&self, ids: &[ColumnId], rows: &mut [Vec<Typed>]) -> Result<Fields> {
        let columns = ids.iter().enumerate().map(|(position, id)| {
            let own = match rows {
                [] => self.type_for(self.columns.get(*id).data_type)?,
                _ => expr::common_type(rows.iter().map(|row| &row[position]))?,
            };
            for row in &mut *rows {
                row[position] = row[position].clone().cast(&own)?;
            }
            Ok((*id, own))
        });
        columns.collect()
    }

    /// DataFusion reads no reference, so each reader gets a copy if copies must agree.
    fn cte(&mut self, definition: &Rel) -> Result<Cte> {
        let sizes = definition.walk().map(|part| match part.op() {
            Op::CteScan(scan) if let Some(Cte::Inlined(_, size)) = self.ctes.get(&scan.cte) => {
                *size
            }
            _ => 1,
        });
        let size = sizes.fold(0, usize::saturating_add);
        let (copy, may_copy) = (Cte::Inlined(definition.clone(), size), is_repeatable(definition));
        if may_copy && !self.writer.strict && size <= MOST_COPIED {
            return Ok(copy);
        }
        if !definition.outer_columns().is_empty() {
            let refusal = || unsupported("sharing rows that depend on an outer row");
            return may_copy.then_some(copy).ok_or_else(refusal);
        }
        let Written { rel, fields, .. } = self.rel(definition)?;
        self.trees.push(rel);
        Ok(Cte::Shared(self.trees.len() - 1, fields))
    }

    fn cte_scan(&mut self, scan: &CteScan) -> Result<Written> {
        let rows = match self.ctes.get(&scan.cte).ok_or_else(|| unsupported("recursion"))? {
            Cte::Inlined(definition, _) => self.rel(&definition.clone())?,
            Cte::Shared(ordinal, fields) => {
                let reference = proto::ReferenceRel { subtree_ordinal: *ordinal as i32 };
                Written::new(RelType::Reference(reference), fields.clone())
            }
        };
        if scan.columns.is_empty() {
            return Ok(rows);
        }
        let (new, old): (Vec<_>, Vec<_>) = scan.columns.iter().copied().unzip();
        let values =
            self.over(&rows.fields, |this| old.iter().map(|id| this.column(*id)).collect())?;
        self.exactly(rows, &new, values)
    }

    /// Fills the holes of a carried relation. Each input gets the fields and the order that it had.
    fn extension(&mut self, extension: &Extension, inputs: &[Rel]) -> Result<Written> {
        let Some(relation) = extension.downcast::<carried::Relation>() else {
            return Err(unsupported(format_args!("the operator {}", extension.operator.name())));
        };
        let (mut arguments, mut filled) = (extension.arguments.iter(), Vec::new());
        for (input, (types, directions)) in inputs.iter().zip(&relation.inputs) {
            let input = self.rel(input)?;
            let wanted = types.iter().map(Some).chain(directions.iter().map(|_| None));
            let values: Vec<_> = self.over(&input.fields, |this| {
                let values = wanted.zip(&mut arguments).map(|(own, argument)| {
                    let value = this.expr(argument)?;
                    own.map_or(Ok(value.clone()), |own| value.cast(own))
                });
                values.collect()
            })?;
            let ids =
                values.iter().map(|_| self.columns.add("field", eggplan::ir::DataType::Unknown));
            let ids: Vec<_> = ids.collect();
            let (fields, keys) = ids.split_at(types.len());
            let keys = keys.iter().zip(directions);
            let order: Vec<_> =
                keys.map(|(&column, &direction)| SortKey { column, direction }).collect();
            let rows = self.exactly(input, &ids, values)?;
            let rows = self.sort(rows, &order)?;
            filled.push(self.select(rows, fields)?.rel);
        }
        let mut rel = relation.shape.clone();
        fill(&mut rel, &mut filled.into_iter());
        let fields = extension.produced.iter().copied().zip(relation.outputs.clone()).collect();
        Ok(Written { rel, fields, order: Vec::new() })
    }
}

fn filtered(input: Written, condition: Typed) -> Written {
    let filter = proto::FilterRel {
        input: Some(input.rel.into()),
        condition: Some(condition.expr.into()),
        ..Default::default()
    };
    Written::new(RelType::Filter(filter.into()), input.fields)
}

fn fill(rel: &mut proto::Rel, inputs: &mut impl Iterator<Item = proto::Rel>) {
    match &mut rel.rel_type {
        Some(kind) => shape::parts(kind).inputs.into_iter().for_each(|input| fill(input, inputs)),
        None => *rel = inputs.next().unwrap_or_default(),
    }
}
