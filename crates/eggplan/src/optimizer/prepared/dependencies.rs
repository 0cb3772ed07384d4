//! What a plan was made from, and how that has changed.
//!
//! Which constraints a rewrite has used is not tracked, since every query would pay for that. A plan
//! is taken to rely on all those of its query's tables, and of the tables under the views it reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::recorder::{Meaning, Recorder};
use crate::ir::{
    AggregateFunction, Columns, ExprKind, Functions, MaterializedView, Name, Op, Overload, Query,
    Rel, ScalarFunction, SortKey, Table, TableFunction, TableName, WindowFunction,
};
use crate::{Optimizer, Options, Plan, views};

/// The factor by which an estimate must move to count as changed.
const DRIFT: f64 = 2.0;

/// Something that is not as it was when a statement was [prepared](crate::Prepared).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The table, view or function.
    pub name: TableName,
    /// What happened to it.
    pub kind: ChangeKind,
}

/// The kind of a [`Change`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is gone, or the name means something else: other columns, partitions or storage, another
    /// query, or a table in another schema. For a statement that writes, any change of a table is this.
    Redefined,
    /// It has lost a key, a foreign key, a check or a `NOT NULL`.
    ConstraintDropped,
    /// This index, which the plan reads, is gone or has another definition.
    IndexDropped(Name),
    /// The materialized view stands in for a part of the query, and now must not, or has other
    /// pending changes.
    ViewWithdrawn,
    /// It has gained a constraint.
    ConstraintAdded,
    /// It has gained this index.
    IndexAdded(Name),
    /// The materialized view is on the query's tables, and may now be used.
    ViewAdded,
    /// The estimated rows of some operator over the table have more than doubled or halved.
    Statistics,
}

impl ChangeKind {
    /// Whether the plan may now be wrong. Otherwise there may only be a cheaper one.
    pub fn invalidates(&self) -> bool {
        use ChangeKind::*;
        matches!(self, Redefined | ConstraintDropped | IndexDropped(_) | ViewWithdrawn)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match &self.kind {
            ChangeKind::Redefined => write!(f, "{name} was dropped or redefined"),
            ChangeKind::ConstraintDropped => write!(f, "{name} has lost a constraint"),
            ChangeKind::IndexDropped(index) => write!(f, "{name} has lost the index {index}"),
            ChangeKind::ViewWithdrawn => write!(f, "the view {name} may no longer be used"),
            ChangeKind::ConstraintAdded => write!(f, "{name} has gained a constraint"),
            ChangeKind::IndexAdded(index) => write!(f, "{name} has gained the index {index}"),
            ChangeKind::ViewAdded => write!(f, "the view {name} may now be used"),
            ChangeKind::Statistics => write!(f, "the statistics of {name} have changed"),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Dependencies {
    /// What each name meant.
    meanings: BTreeMap<TableName, Meaning>,
    functions: BTreeMap<Name, Callee>,
    /// The materialized views that stand in for a part of the query, and those under them.
    stand_ins: Vec<Arc<MaterializedView>>,
    /// Those that could be used.
    usable: Vec<TableName>,
    indexes: Vec<Name>,
    /// A write must keep up each index and constraint, and a new foreign key may cascade into a scan.
    writes: bool,
    /// The plan, and the rows of each of its operators in the order of a walk.
    estimates: (Rel, Vec<f64>),
}

impl Dependencies {
    pub(super) fn new(
        optimizer: &Optimizer,
        recorder: Recorder<'_>,
        query: &Query,
        options: &Options,
        plan: &Plan,
    ) -> Self {
        let (mut stand_ins, mut pending) = (Vec::new(), plan.views().to_vec());
        let mut seen = BTreeSet::new();
        while let Some(name) = pending.pop() {
            recorder.note(&name);
            if let Some(view) = optimizer.views.usable(&name, options).filter(|_| seen.insert(name))
            {
                pending.extend(view.query.tables().iter().map(|table| table.name.clone()));
                stand_ins.push(view.clone());
            }
        }
        let functions = optimizer.catalog().functions();
        let called = called(&query.root).into_iter();
        let chosen = plan.to_query().root;
        Self {
            meanings: recorder.into_meanings(),
            functions: called.map(|name| (name.clone(), Callee::of(&name, functions))).collect(),
            stand_ins,
            usable: usable(optimizer, query, options).cloned().collect(),
            indexes: plan.indexes().to_vec(),
            writes: query.root.writes(),
            estimates: (chosen.clone(), estimates(optimizer, &chosen)),
        }
    }

    pub(super) fn names(&self) -> Vec<TableName> {
        let views = self.stand_ins.iter().map(|view| &view.table.name);
        let all = self.meanings.values().filter_map(Meaning::name).chain(views);
        all.sorted().dedup().cloned().collect()
    }

    /// All changes but those of statistics.
    pub(super) fn changes(
        &self,
        optimizer: &Optimizer,
        query: &Query,
        options: &Options,
    ) -> Vec<Change> {
        let (catalog, mut changes) = (optimizer.catalog(), Vec::new());
        let mut note = |name: &TableName, kind| {
            let change = Change { name: name.clone(), kind };
            changes.extend((!changes.contains(&change)).then_some(change));
        };
        for (written, then) in &self.meanings {
            let name = then.name().unwrap_or(written);
            match (then, Meaning::of(written, catalog)) {
                (Meaning::Table(then), Meaning::Table(now)) => {
                    self.table_changes(then, &now).into_iter().for_each(|kind| note(name, kind));
                }
                (Meaning::View(then), Meaning::View(now))
                    if then.name == now.name && is_same(&then.query, &now.query) => {}
                (Meaning::Nothing, Meaning::Nothing) => {}
                _ => note(name, ChangeKind::Redefined),
            }
        }
        for (name, then) in &self.functions {
            if !then.is_same(&Callee::of(name, catalog.functions())) {
                note(&name.clone().into(), ChangeKind::Redefined);
            }
        }
        for then in &self.stand_ins {
            let name = &then.table.name;
            match optimizer.views.usable(name, options) {
                Some(now) if then.changes != now.changes => note(name, ChangeKind::ViewWithdrawn),
                Some(now) if is_same(&then.query, &now.query) => {
                    let kinds = self.table_changes(&then.table, &now.table);
                    kinds.into_iter().for_each(|kind| note(name, kind));
                }
                Some(_) => note(name, ChangeKind::Redefined),
                None => note(name, ChangeKind::ViewWithdrawn),
            }
        }
        for name in usable(optimizer, query, options) {
            if self.usable.binary_search(name).is_err() {
                note(name, ChangeKind::ViewAdded);
            }
        }
        changes
    }

    fn table_changes(&self, then: &Arc<Table>, now: &Arc<Table>) -> Vec<ChangeKind> {
        if Arc::ptr_eq(then, now) {
            return Vec::new();
        }
        if (self.writes && then != now) || bare(then) != bare(now) {
            return vec![ChangeKind::Redefined];
        }
        let lost = then.indexes.iter().filter(|it| !now.indexes.contains(it));
        let lost = lost.filter(|it| self.indexes.contains(&it.name));
        let gained = now.indexes.iter().filter(|it| !then.indexes.contains(it));
        (lost.map(|it| ChangeKind::IndexDropped(it.name.clone())))
            .chain((!keeps_constraints(now, then)).then_some(ChangeKind::ConstraintDropped))
            .chain((!keeps_constraints(then, now)).then_some(ChangeKind::ConstraintAdded))
            .chain(gained.map(|it| ChangeKind::IndexAdded(it.name.clone())))
            .collect()
    }

    /// The first table under the lowest operator whose estimate has moved.
    pub(super) fn drift(&self, optimizer: &Optimizer) -> Option<Change> {
        let (plan, then) = &self.estimates;
        let both = then.iter().zip(estimates(optimizer, plan));
        let moved = plan
            .walk()
            .zip(both)
            .filter(|(_, (then, now))| then.max(*now) > DRIFT * then.min(*now));
        let tables = moved.filter_map(|(rel, _)| {
            rel.walk().find_map(|part| match part.op() {
                Op::Scan(scan) => Some(&scan.table.name),
                _ => None,
            })
        });
        Some(Change { name: tables.last()?.clone(), kind: ChangeKind::Statistics })
    }
}

fn estimates(optimizer: &Optimizer, plan: &Rel) -> Vec<f64> {
    let mut estimator = optimizer.estimator();
    plan.walk().for_each(|rel| estimator.observe(rel));
    plan.walk().map(|rel| estimator.rows(rel)).collect()
}

/// The materialized views on the query's tables that may answer it, by name.
fn usable<'a>(
    optimizer: &'a Optimizer,
    query: &'a Query,
    options: &'a Options,
) -> impl Iterator<Item = &'a TableName> {
    let concerned = views::concerned(&optimizer.views, &query.root).into_iter();
    concerned.filter(|name| optimizer.views.usable(name, options).is_some())
}

/// The table without its constraints and indexes.
fn bare(table: &Table) -> Table {
    let mut bare = table.clone();
    (bare.keys, bare.foreign_keys, bare.checks, bare.indexes) = Default::default();
    bare.columns.iter_mut().for_each(|column| column.nullable = true);
    bare
}

/// Whether `table` has every constraint of `model`, whose columns it has.
fn keeps_constraints(table: &Table, model: &Table) -> bool {
    model.keys.iter().all(|it| table.keys.contains(it))
        && model.foreign_keys.iter().all(|it| table.foreign_keys.contains(it))
        && model.checks.iter().all(|it| table.checks.contains(it))
        && model.columns.iter().zip(&table.columns).all(|(a, b)| a.nullable || !b.nullable)
}

/// Whether two definitions differ at most in their column ids.
fn is_same(a: &Query, b: &Query) -> bool {
    let renumbered = |query: &Query| {
        let (root, ids) = query.import_into(&mut Columns::new());
        let outputs = query.outputs.iter().map(|it| (it.name.clone(), ids.column(it.column)));
        let order =
            query.order.iter().map(|key| SortKey { column: ids.column(key.column), ..*key });
        (root, outputs.collect_vec(), order.collect_vec())
    };
    std::ptr::eq(a, b) || renumbered(a) == renumbered(b)
}

/// All that a function's name may mean. Code cannot be compared, so it must be the very same.
#[derive(Clone, Debug)]
struct Callee {
    scalars: Vec<ScalarFunction>,
    aggregate: Option<AggregateFunction>,
    table: Option<TableFunction>,
    overloads: Vec<Overload>,
}

impl Callee {
    fn of(name: &str, functions: &Functions) -> Self {
        let operators = functions.operators().get(name).into_iter().flatten();
        Self {
            scalars: operators.chain(functions.scalar(name)).cloned().collect(),
            aggregate: functions.aggregate(name).cloned(),
            table: functions.table(name).cloned(),
            overloads: functions.server().overloads(name).to_vec(),
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        (&self.scalars, &self.aggregate, &self.table, &self.overloads)
            == (&other.scalars, &other.aggregate, &other.table, &other.overloads)
            && self.scalars.iter().zip(&other.scalars).all(|(a, b)| a.ptr_eq(b))
            && self.table.iter().zip(&other.table).all(|(a, b)| a.ptr_eq(b))
            && self.aggregate.iter().zip(&other.aggregate).all(|(a, b)| a.ptr_eq(b))
    }
}

/// The names of the functions in `rel`.
fn called(rel: &Rel) -> BTreeSet<Name> {
    let mut names = BTreeSet::new();
    for op in rel.walk().map(Rel::op) {
        match op {
            Op::Aggregate(it) => {
                names.extend(it.calls.iter().map(|(_, call)| call.function.name().into()));
            }
            Op::FunctionScan(it) => {
                names.extend(it.calls.iter().map(|call| call.function.name().into()));
            }
            Op::Window(it) => {
                for (_, call) in &it.calls {
                    if let WindowFunction::Aggregate(function) = &call.function {
                        names.insert(function.name().into());
                    }
                }
            }
            _ => {}
        }
        op.for_each_expr(|expr| {
            expr.contains(&mut |part| {
                if let ExprKind::Call(function, _) = part.kind() {
                    names.insert(function.name().into());
                }
                false
            });
        });
    }
    names
}
