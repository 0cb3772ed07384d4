//! Runs one node of a plan, and checks what it promised.

use eggplan::ir::{
    ColumnSet, Distribution, Expr, ExprKind, Extension, Limit, PhysicalOp, PlanNode, Project,
    Value, Values, with_stack,
};

use super::{Ran, Run, RunError, WorkerRows, require, require_columns, require_order, workers};
use crate::Row;

impl Run<'_> {
    pub(super) fn node(&mut self, node: &PlanNode) -> Ran<WorkerRows> {
        let name = node.op.name();
        let mut spread = with_stack(|| self.spread(node))?;
        for rows in &mut spread {
            self.spend(rows.len() + 1)?;
            let complete = |row: &Row| node.columns.iter().all(|id| row.get(id).is_some());
            require(rows.iter().all(complete), format_args!("{name} lacks one of its columns"))?;
            require_order(name, rows, &node.order)?;
        }
        workers::verify(name, &spread, &node.distribution)?;
        spread.iter_mut().flatten().for_each(|row| row.retain(&node.columns));
        Ok(spread)
    }

    /// The operators that run their inputs in a way of their own, or that span workers.
    fn spread(&mut self, node: &PlanNode) -> Ran<WorkerRows> {
        use PhysicalOp::*;
        match (&node.op, node.inputs.as_slice()) {
            (TableScan(scan), []) => self.table_scan(scan),
            (IndexScan(scan), []) => self.index_scan(scan),
            (MultiIndexScan(scan), []) => self.multi_index_scan(scan),
            (SkipScan(scan), []) => self.skip_scan(scan, &node.distribution),
            (Values(values), []) => Ok(self.place(self.literal_rows(values)?, &node.distribution)),
            (Apply(join) | IndexLookupJoin(join), [left, right]) => self.apply(join, left, right),
            (With(with), [definition, body]) => {
                let stored = self.node(definition)?;
                self.ctes.insert(with.cte, stored);
                let rows = self.node(body);
                self.ctes.remove(&with.cte);
                rows
            }
            (FunctionScan(scan), []) => {
                let rows = self.functions(scan)?;
                Ok(self.place(rows, &node.distribution))
            }
            (Write(write), [rows, conflicts @ ..]) => self.write(write, rows, conflicts),
            (CteScan(scan), []) => self.cte_scan(scan),
            (Recursive(recursive), [first, step]) => self.recursive(recursive, first, step),
            (Exchange(exchange), [input]) => self.exchange(exchange, input),
            _ => self.on_each_worker(node),
        }
    }

    fn on_each_worker(&mut self, node: &PlanNode) -> Ran<WorkerRows> {
        let alone = node.distribution == Distribution::Single;
        let mut inputs = vec![Vec::new(); if alone { 1 } else { self.workers }];
        for input in &node.inputs {
            let mut spread = self.node(input)?;
            if alone {
                spread = vec![workers::on_first(node.op.name(), spread, &input.distribution)?];
            }
            inputs.iter_mut().zip(spread).for_each(|(local, rows)| local.push(rows));
        }
        let mut spread =
            inputs.iter().map(|local| self.local(node, local)).collect::<Ran<WorkerRows>>()?;
        spread.resize(self.workers, Vec::new());
        Ok(spread)
    }

    fn local(&mut self, node: &PlanNode, inputs: &[Vec<Row>]) -> Ran {
        use PhysicalOp::*;
        let name = node.op.name();
        let mut given = ColumnSet::new();
        node.inputs.iter().for_each(|input| given |= &input.columns);
        require_columns(name, keys_read(&node.op).iter(), &given)?;
        match (&node.op, inputs) {
            (Filter(conjuncts), [rows]) => self.filter(conjuncts, rows),
            (Project(project), [rows]) => rows.iter().map(|r| self.project(project, r)).collect(),
            (HashJoin(join, build), [left, right]) => {
                self.hash_join(node, join, *build, left, right)
            }
            (MergeJoin(join), [left, right]) => self.merge_join(node, join, left, right),
            (NestedLoopJoin(join), [left, right]) => self.join(node, join, left, right),
            (HashAggregate(aggregate), [rows]) => self.hash_aggregate(node, aggregate, rows),
            (StreamAggregate(aggregate), [rows]) => self.stream_aggregate(aggregate, rows),
            (Window(window), [rows]) => self.window(window, rows),
            (Sort(order), [rows]) => Ok(self.sorted(rows.clone(), order)),
            (TopN(limit), [rows]) => {
                let sorted = self.sorted(rows.clone(), &limit.order);
                self.limit(limit, &sorted)
            }
            (Limit(limit), [rows]) => self.limit(limit, rows),
            // Nobody else holds a lock.
            (Lock(lock), [rows]) => self.limit(&lock.limit, rows),
            (SetOp(set), _) => self.set_op(set, inputs),
            (Remote(_), [rows]) => Ok(rows.clone()),
            (Extension(extension), _) => self.extension(extension, inputs),
            _ => Err(RunError::Broken(format!("{name} cannot have {} inputs", inputs.len()))),
        }
    }

    fn literal_rows(&self, values: &Values) -> Ran {
        let row = |exprs: &Vec<Expr>| {
            Ok(values.columns.iter().copied().zip(self.values(exprs, &Row::default())?).collect())
        };
        values.rows.iter().map(row).collect()
    }

    fn filter(&self, conjuncts: &[Expr], rows: &[Row]) -> Ran {
        let kept = |row: &Row| Ok(self.holds(conjuncts, &[row])?.then(|| row.clone()));
        rows.iter().map(kept).filter_map(Result::transpose).collect()
    }

    /// The dropped columns stay until the node's order has been checked.
    fn project(&self, project: &Project, row: &Row) -> Ran<Row> {
        let add = |new: Row, (id, expr): &(_, Expr)| Ok(new.with(*id, self.value(expr, &[row])?));
        project.computed.iter().try_fold(row.clone(), add)
    }

    fn limit(&mut self, limit: &Limit, rows: &[Row]) -> Ran {
        require_order("the input of Limit", rows, &limit.order)?;
        let [offset, count] = [&limit.offset, &limit.count]
            .map(|expr| expr.as_ref().map_or(Ok(None), |expr| self.row_count(expr)));
        let start = offset?.unwrap_or(0).min(rows.len());
        let end = start.saturating_add(count?.unwrap_or(usize::MAX)).min(rows.len());
        let (mut first, mut cuts_a_tie) = (0, false);
        for ties in rows.chunk_by(|a, b| a.compare(b, &limit.order).is_eq()) {
            let taken = (first..first + ties.len()).filter(|at| (start..end).contains(at)).count();
            cuts_a_tie |= (1..ties.len()).contains(&taken) && ties.iter().any(|r| *r != ties[0]);
            first += ties.len();
        }
        self.choices += usize::from(cuts_a_tie);
        Ok(rows[start..end].to_vec())
    }

    /// The value of a limit or an offset. NULL is as if there were none.
    pub(super) fn row_count(&self, expr: &Expr) -> Ran<Option<usize>> {
        match self.value(expr, &[])?.cast(&eggplan::ir::DataType::Int64)? {
            Value::Integer(count) => usize::try_from(count)
                .map(Some)
                .map_err(|_| RunError::Failed("a count of rows must not be negative".into())),
            _ => Ok(None),
        }
    }

    fn extension(&self, extension: &Extension, inputs: &[Vec<Row>]) -> Ran {
        let mut bound = extension.clone();
        for argument in &mut bound.arguments {
            *argument = argument.replace(&mut |part| {
                Some(Expr::new(ExprKind::Literal(self.leaf(part, &[])?), part.data_type().clone()))
            });
        }
        self.executor.operators.iter().find_map(|run| run(&bound, inputs)).unwrap_or_else(|| {
            let name = extension.operator.name();
            Err(RunError::Unsupported(format!("{name} without `Executor::with_operator`")))
        })
    }
}

/// The columns that an operator names outside its expressions.
fn keys_read(op: &PhysicalOp) -> ColumnSet {
    use PhysicalOp::*;
    let of = |order: &[eggplan::ir::SortKey]| order.iter().map(|key| key.column).collect();
    match op {
        Sort(order) => of(order),
        TopN(limit) | Limit(limit) => of(&limit.order),
        HashAggregate(aggregate) | StreamAggregate(aggregate) => aggregate.group.clone(),
        Window(window) => &window.partition | &of(&window.order),
        SetOp(set) => set.inputs.iter().flatten().copied().collect(),
        _ => ColumnSet::new(),
    }
}
