//! Copies of a plan under new column ids, since one tree may define a column only once.

use hashbrown::HashMap;

use super::{CteId, JoinKind, Op, Query, Recursive, Rel};
use crate::{ColumnId, ColumnSet, Columns, Expr, SortKey, with_stack};

/// The new id of each column of a copied plan.
#[derive(Clone, Debug, Default)]
pub struct Renaming {
    columns: HashMap<ColumnId, ColumnId>,
    ctes: HashMap<CteId, CteId>,
}

impl Renaming {
    /// The new id. A column that the plan did not define keeps its own.
    pub fn column(&self, old: ColumnId) -> ColumnId {
        self.columns.get(&old).copied().unwrap_or(old)
    }

    /// The expression over the new ids.
    pub fn expr(&self, old: &Expr) -> Expr {
        old.rename(|column| self.column(column))
    }
}

impl Rel {
    /// A copy in which every column and CTE that the plan defines has a new id.
    pub fn duplicate(&self, columns: &mut Columns) -> (Rel, Renaming) {
        Copier { source: None, target: columns, renaming: Renaming::default() }.run(self)
    }
}

impl Query {
    /// A copy of the plan for use in another query, whose ids come from `columns`.
    pub fn import_into(&self, columns: &mut Columns) -> (Rel, Renaming) {
        let renaming = Renaming::default();
        Copier { source: Some(&self.columns), target: columns, renaming }.run(&self.root)
    }
}

struct Copier<'a> {
    /// The old ids' table, unless it is `target`.
    source: Option<&'a Columns>,
    target: &'a mut Columns,
    renaming: Renaming,
}

impl Copier<'_> {
    fn run(mut self, rel: &Rel) -> (Rel, Renaming) {
        (self.copy(rel), self.renaming)
    }

    fn copy(&mut self, rel: &Rel) -> Rel {
        if let Op::Scan(old) = rel.op() {
            let mut new = self.target.add_scan(old.table.clone(), old.alias.clone());
            self.renaming.columns.extend(
                old.columns.iter().map(|column| {
                    (column, new.id(column.index().saturating_sub(old.first.index())))
                }),
            );
            new.columns = old.columns.iter().map(|column| self.renaming.column(column)).collect();
            new.index = old.index.clone();
            return Rel::scan(new);
        }
        // Before the inputs, because a recursive union's second input reads what the union defines.
        self.define(rel.op());
        let inputs: Vec<_> = with_stack(|| rel.inputs().iter().map(|i| self.copy(i)).collect());
        let mut op = rel.op().rename(|column| self.renaming.column(column));
        if let Some(cte) = cte_of(&mut op) {
            *cte = self.renaming.ctes.get(cte).copied().unwrap_or(*cte);
        }
        Rel::new(op, inputs)
    }

    fn define(&mut self, op: &Op) {
        for old in op.defines().iter() {
            let info = self.source.unwrap_or(self.target).get(old);
            let (name, data_type) = (info.name.clone(), info.data_type.clone());
            self.renaming.columns.insert(old, self.target.add(name, data_type));
        }
        if let Op::With(super::With { cte, .. }) | Op::Recursive(Recursive { cte, .. }) = op {
            self.renaming.ctes.insert(*cte, self.target.add_cte());
        }
    }
}

fn cte_of(op: &mut Op) -> Option<&mut CteId> {
    match op {
        Op::With(with) => Some(&mut with.cte),
        Op::CteScan(scan) => Some(&mut scan.cte),
        Op::Recursive(recursive) => Some(&mut recursive.cte),
        _ => None,
    }
}

impl Op {
    /// The same operator with every column that it reads or defines renamed. A scan is unchanged.
    pub fn rename(&self, rename: impl Fn(ColumnId) -> ColumnId) -> Op {
        let id = |column: &mut ColumnId| *column = rename(*column);
        let set = |columns: &mut ColumnSet| *columns = columns.iter().map(&rename).collect();
        let order = |keys: &mut [SortKey]| keys.iter_mut().for_each(|key| id(&mut key.column));
        let mut op = self.map_exprs(|expr| expr.rename(&rename));
        match &mut op {
            Op::Values(values) => values.columns.iter_mut().for_each(id),
            Op::Project(project) => {
                set(&mut project.keep);
                project.computed.iter_mut().for_each(|(column, _)| id(column));
            }
            Op::Join(join) | Op::Apply(join) => {
                if let JoinKind::Mark { column, .. } = &mut join.kind {
                    id(column);
                }
            }
            Op::Aggregate(aggregate) => {
                set(&mut aggregate.group);
                aggregate.sets.iter_mut().for_each(set);
                aggregate.calls.iter_mut().for_each(|(column, _)| id(column));
            }
            Op::Window(window) => {
                set(&mut window.partition);
                order(&mut window.order);
                window.calls.iter_mut().for_each(|(column, _)| id(column));
            }
            Op::Limit(limit) => order(&mut limit.order),
            Op::SetOp(union) | Op::Recursive(Recursive { union, .. }) => {
                union.columns.iter_mut().chain(union.inputs.iter_mut().flatten()).for_each(id);
            }
            Op::CteScan(scan) => scan.columns.iter_mut().flat_map(|(a, b)| [a, b]).for_each(id),
            Op::Extension(extension) => {
                set(&mut extension.passed);
                extension.produced.iter_mut().for_each(id);
            }
            Op::FunctionScan(scan) => {
                scan.calls
                    .iter_mut()
                    .flat_map(|it| &mut it.columns)
                    .chain(&mut scan.ordinality)
                    .for_each(id);
            }
            Op::Lock(lock) => {
                order(&mut lock.limit.order);
                lock.targets.iter_mut().for_each(|(address, _)| id(address));
            }
            Op::Write(write) => write.rename(&rename),
            Op::Scan(_) | Op::Filter(_) | Op::With(_) => {}
        }
        op
    }
}
