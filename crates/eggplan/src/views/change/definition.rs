//! A view's definition, in the form from which its change is derived.

use super::identity::Identity;
use super::{Derived, RebuildReason};
use crate::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, Columns, Expr, ExprKind, Join,
    JoinKind, MaterializedView, MemoryCatalog, Op, Output, Rel, Scan, SetKind, Table, TableChanges,
};
use crate::normalize::normalize;
use crate::views::view::is_immutable;

pub(super) struct Definition<'a> {
    pub(super) view: &'a MaterializedView,
    /// In normal form, but over tables without keys, foreign keys and checks. Those are known to
    /// hold only of the tables as they are now.
    pub(super) root: Rel,
    pub(super) outputs: Vec<Output>,
    pub(super) columns: Columns,
    pub(super) identity: Identity,
}

/// A definition whose top is an aggregate.
pub(super) struct Grouped<'d> {
    pub(super) aggregate: &'d Aggregate,
    pub(super) input: &'d Rel,
    /// The filters and projections above it, from the top down.
    above: Vec<&'d Rel>,
    /// Each of its columns that the view stores, with the output that does.
    stored: Vec<(ColumnId, ColumnId)>,
}

impl<'a> Definition<'a> {
    pub(super) fn of(view: &'a MaterializedView) -> Self {
        let mut bare = MemoryCatalog::new();
        for table in view.query.tables() {
            let mut table = Table::clone(&table);
            (table.keys, table.foreign_keys, table.checks) = Default::default();
            bare.add_table(table);
        }
        let mut query = view.query.rebind(&bare).unwrap_or_else(|| view.query.clone());
        let needed: ColumnSet = query.outputs.iter().map(|output| output.column).collect();
        let root = normalize(&query.root, &needed, &mut query.columns).project(needed, Vec::new());
        let identity = Identity::of(&root);
        Self { view, root, outputs: query.outputs, columns: query.columns, identity }
    }

    /// The aggregate at its top, if it has one.
    pub(super) fn top_aggregate(&self) -> Option<Grouped<'_>> {
        let mut stored: Vec<_> = self.root.columns().iter().map(|it| (it, it)).collect();
        let (mut rel, mut above) = (&self.root, Vec::new());
        loop {
            let (op, [input]) = rel.parts() else { return None };
            match op {
                Op::Aggregate(aggregate) if aggregate.is_plain() => {
                    return Some(Grouped { aggregate, input, above, stored });
                }
                Op::Project(project) => stored.retain_mut(|(column, _)| {
                    let source = project.definition(*column).map_or(Some(*column), Expr::as_column);
                    source.map(|source| *column = source).is_some()
                }),
                Op::Filter(_) => {}
                _ => return None,
            }
            above.push(rel);
            rel = input;
        }
    }

    /// The aggregate at its top, if each stored row says which of its groups it is.
    pub(super) fn grouped(&self) -> Option<Grouped<'_>> {
        self.top_aggregate().filter(|grouped| {
            grouped.aggregate.group.iter().all(|key| {
                grouped.output_of(key).is_some() && !self.columns.get(key).data_type.is_opaque()
            })
        })
    }

    /// The outputs by which a change finds the stored rows that it touches.
    pub(super) fn keys(&self) -> ColumnSet {
        match self.grouped() {
            Some(it) => it.aggregate.group.iter().filter_map(|key| it.output_of(key)).collect(),
            None => {
                let is_key = |id: &ColumnId| self.identity.is_known(&self.columns.expr(*id));
                self.root.columns().iter().filter(is_key).collect()
            }
        }
    }

    /// The position of an output in the stored table.
    pub(super) fn position(&self, output: ColumnId) -> Option<usize> {
        self.outputs.iter().position(|it| it.column == output)
    }

    /// The changes of a scan's table, if it has any, and where they have each column that it reads.
    pub(super) fn changes_of(
        &self,
        scan: &Scan,
    ) -> Derived<Option<(&'a TableChanges, Vec<usize>)>> {
        let Some(changes) = self.view.changes.iter().find(|it| it.table == scan.table.name) else {
            return Ok(None);
        };
        let (all, rows) = (&changes.rows.columns, &changes.rows.name);
        let place = |at: usize| {
            let column = &scan.table.columns[at];
            let is_it = |at: &usize| {
                Some(*at) != changes.weight && all.get(*at).is_some_and(|it| it.is_like(column))
            };
            // Names may repeat, so the same place comes first.
            let place = [at].into_iter().chain(0..all.len()).find(is_it);
            place.ok_or_else(|| RebuildReason::ChangesLackColumn {
                rows: rows.clone(),
                column: column.name.clone(),
            })
        };
        let places = scan.columns.iter().filter_map(|id| scan.position(id)).map(place);
        Ok(Some((changes, places.collect::<Derived<_>>()?)))
    }

    /// Whether the change of each operator can be derived.
    pub(super) fn check(&self) -> Derived<()> {
        if !is_immutable(&self.view.query.root) {
            return Err(RebuildReason::Volatile);
        }
        let grouped = self.grouped();
        for rel in grouped.map_or(&self.root, |it| it.input).walk() {
            self.check_top(rel)?;
            if rel.op().can_fail() || matches!(rel.op(), Op::Aggregate(it) if !it.calls.is_empty())
            {
                rel.inputs().iter().try_for_each(|input| self.check_cancelling(input))?;
            }
        }
        Ok(())
    }

    /// Whether it can be told which rows of a change of `rel` cancel out.
    pub(super) fn check_cancelling(&self, rel: &Rel) -> Derived<()> {
        self.check_columns(rel.columns(), |value| self.identity.is_known(value))
    }

    fn check_columns(&self, columns: &ColumnSet, is_fit: impl Fn(&Expr) -> bool) -> Derived<()> {
        match columns.iter().find(|column| !is_fit(&self.columns.expr(*column))) {
            Some(column) => Err(RebuildReason::Column(self.columns.get(column).to_string().into())),
            None => Ok(()),
        }
    }

    fn check_top(&self, rel: &Rel) -> Derived<()> {
        let operator = |name: &str| Err(RebuildReason::Operator(name.into()));
        match rel.parts() {
            (Op::Scan(_) | Op::Values(_) | Op::Filter(_) | Op::Project(_), _) => Ok(()),
            (Op::Limit(limit), _) if limit.is_fence() && limit.order.is_empty() => Ok(()),
            (Op::SetOp(set), _) if set.is_union_all() => Ok(()),
            (Op::SetOp(set), _) if set.kind == SetKind::Union => self.check_keys(rel.columns()),
            (Op::Aggregate(aggregate), _) if aggregate.is_plain() => {
                self.check_keys(&aggregate.group)?;
                match aggregate.calls.iter().find(|(_, call)| !self.is_repeatable(call)) {
                    Some((_, call)) => Err(RebuildReason::Aggregate(call.function.name().into())),
                    None => Ok(()),
                }
            }
            (Op::Join(join), [left, right]) => match join.kind {
                JoinKind::Inner => Ok(()),
                JoinKind::Left | JoinKind::Semi | JoinKind::Anti => self.check_matching(join, left),
                JoinKind::Full => {
                    self.check_matching(join, left).and(self.check_matching(join, right))
                }
                _ => operator("a subquery that gives a value"),
            },
            (Op::Aggregate(_), _) => operator("grouping sets"),
            (Op::Apply(_), _) => operator("a correlated subquery"),
            (Op::Limit(_), _) => operator("a limit, or an order that matters"),
            // This is also how SQLite's `SELECT name, max(score)` is bound.
            (Op::Window(window), _)
                if window.calls.iter().all(|(_, call)| call.function.name() == "first_value") =>
            {
                operator("a column that is neither grouped nor aggregated, or a first_value")
            }
            (Op::Window(_), _) => operator("a window function"),
            (Op::SetOp(_), _) => operator("INTERSECT or EXCEPT"),
            (Op::With(_) | Op::CteScan(_), _) => operator("a shared common table expression"),
            (Op::Recursive(_), _) => operator("a recursion"),
            (Op::FunctionScan(_), _) => operator("a table function"),
            (other, _) => operator(&format!("the operator {}", other.name())),
        }
    }

    /// A group shows one of its equal keys, and nothing says which one it showed before.
    fn check_keys(&self, keys: &ColumnSet) -> Derived<()> {
        self.check_columns(keys, |key| self.identity.holds(key))
    }

    /// Matches are counted once for all the rows of `side` that are equal in what the join reads.
    fn check_matching(&self, join: &Join, side: &Rel) -> Derived<()> {
        if join.on.iter().any(Expr::can_fail) {
            return Err(RebuildReason::FallibleJoin(join.kind.name().into()));
        }
        let only_compares = |conjunct: &&Expr| match conjunct.kind() {
            ExprKind::Compare(_, a, b) => {
                a.as_column().and(b.as_column()).is_some()
                    && a.data_type() == b.data_type()
                    && !a.data_type().is_opaque()
            }
            _ => false,
        };
        let inspected = join.on.iter().filter(|it| !only_compares(it));
        let inspected: ColumnSet = inspected.flat_map(|it| it.columns().iter()).collect();
        self.check_keys(&(&inspected & side.columns()))
    }

    /// Whether the same rows, in any order, give the very same result.
    fn is_repeatable(&self, call: &AggregateCall) -> bool {
        use BuiltinAggregate::*;
        let mut arguments = call.arguments.iter();
        match call.builtin() {
            Some(Count | BoolAnd | BoolOr) => true,
            Some(Min | Max) => arguments.all(|it| self.identity.holds(it)),
            Some(Sum | Avg) => {
                arguments.all(|it| it.data_type().is_exact_number() && self.identity.holds(it))
            }
            _ => false,
        }
    }
}

impl Grouped<'_> {
    /// The output that stores one of the aggregate's columns.
    pub(super) fn output_of(&self, column: ColumnId) -> Option<ColumnId> {
        self.stored.iter().find(|(own, _)| *own == column).map(|(_, output)| *output)
    }

    /// Whether a group may exist and not be stored.
    pub(super) fn has_having(&self) -> bool {
        self.above.iter().any(|rel| matches!(rel.op(), Op::Filter(_)))
    }

    /// Whether a call can fail on some rows.
    pub(super) fn can_fail(&self) -> bool {
        let mut calls = self.aggregate.calls.iter().map(|(_, call)| call);
        calls.any(|call| call.function.can_fail() || call.exprs().any(Expr::can_fail))
    }

    /// The view's rows for these groups.
    pub(super) fn rows_for(&self, groups: Rel) -> Rel {
        self.above.iter().rev().fold(groups, |input, rel| rel.with_inputs([input]))
    }
}
