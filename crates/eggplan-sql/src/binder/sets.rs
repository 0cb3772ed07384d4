//! Functions that give a set, in a select list. Each row becomes as many as the longest set has.

use eggplan_ir::{
    CallShape, ColumnId, ColumnSet, DataType, Expr, FunctionScan, JoinKind, Op, OverloadKind, Rel,
    TableCall,
};

use super::context::{Clause, Context};
use super::subquery::Step;
use super::table_function::WrittenCall;
use crate::SqlError;
use crate::dialect::postgres::read::Callee;
use crate::error::Result;

impl<'a> Context<'a> {
    /// Whether a call of this name, outside `FROM`, gives a set.
    pub(super) fn gives_rows(&self, callee: &Callee, name: &str, count: usize) -> bool {
        self.catalog.functions().table(name).is_some()
            || self.is_kind(callee, count, OverloadKind::Set) == Some(true)
    }

    pub(super) fn set_call(&mut self, call: WrittenCall<'a>) -> Result<Expr> {
        let name = call.callee.name().clone();
        let place = match self.frame.clause {
            _ if !self.frame.guards.is_empty() => Some("CASE or COALESCE"),
            Clause::Select | Clause::Plain("GROUP BY" | "a row to insert") => None,
            other => Some(other.name()),
        };
        if let Some(place) = place {
            let error =
                SqlError::invalid(format!("{name} gives a set, and cannot stand in {place}"));
            return Err(error.with_help("move it to FROM"));
        }
        let ((mut function, values), mut shape) =
            (self.table_function(&call, true)?, CallShape::Declared);
        if !matches!(function.columns(), [only] if !only.data_type.is_opaque()) {
            (function, shape) = (function.as_whole_rows(), CallShape::Whole);
        }
        let column = self.columns.add(name.clone(), function.columns()[0].data_type.clone());
        let mut call = TableCall::new(function, values, vec![column]);
        call.shape = shape;
        let mut scan = FunctionScan::new(vec![call], name);
        scan.ordinality = Some(self.columns.add("ordinality", DataType::Int64));
        let rel = Rel::new(Op::FunctionScan(scan), []);
        self.frame.steps.push(Step::Apply { kind: JoinKind::Inner, rel, guard: None });
        Ok(self.columns.expr(column))
    }
}

fn as_set(step: &Step) -> Option<&FunctionScan> {
    match step {
        Step::Apply { kind: JoinKind::Inner, rel, .. } if let Op::FunctionScan(scan) = rel.op() => {
            Some(scan)
        }
        _ => None,
    }
}

/// The steps with the sets side by side, but for one that reads another.
pub(super) fn zipped(mut steps: Vec<Step>) -> Vec<Step> {
    let mut done = Vec::new();
    while steps.iter().any(|step| as_set(step).is_some()) {
        let (mut later, mut waiting, mut zip) =
            (ColumnSet::new(), Vec::new(), None::<FunctionScan>);
        for step in steps {
            let waits = step.reads().intersects(&later);
            if waits || as_set(&step).is_some() {
                later |= &step.gives();
            }
            match (as_set(&step), &mut zip) {
                _ if waits => waiting.push(step),
                (Some(scan), Some(zip)) => zip.calls.extend_from_slice(&scan.calls),
                (Some(scan), None) => zip = Some(scan.clone()),
                (None, _) => done.push(step),
            }
        }
        let rels = zip.map(|scan| Rel::new(Op::FunctionScan(scan), []));
        done.extend(rels.map(|rel| Step::Apply { kind: JoinKind::Inner, rel, guard: None }));
        steps = waiting;
    }
    if done.is_empty() { steps } else { done.into_iter().chain(steps).collect() }
}

/// The columns that number each set's rows. PostgreSQL sorts before it makes sets where it can, so
/// their rows stay in order among ties.
pub(super) fn ordinals(steps: &[Step]) -> impl Iterator<Item = ColumnId> {
    steps.iter().filter_map(|step| as_set(step)?.ordinality)
}
