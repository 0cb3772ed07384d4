//! Which unenforced declarations a plan could rely on. Checking one reads a whole table, so
//! the fewer the better.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use eggplan::ir::{
    BuiltinAggregate, Catalog, ColumnSet, CompareOp, DataType, Expr, ExprKind, MaterializedView,
    MemoryCatalog, Name, Op, Query, Table,
};
use itertools::Itertools;

use crate::text::folded;

/// What to check, by table.
pub(crate) type Doubts = BTreeMap<Name, Doubt>;

#[derive(Default)]
pub(crate) struct Doubt {
    /// The columns whose types matter.
    pub(crate) columns: BTreeSet<String>,
    /// The tables to which its foreign keys matter.
    pub(super) parents: BTreeSet<String>,
}

pub(crate) fn doubts_of_query(query: &Query, catalog: &MemoryCatalog) -> Doubts {
    let mut doubts = Doubts::new();
    let mut used = query.needed_columns();
    let mut typed = ColumnSet::new();
    for rel in query.root.walk() {
        used.extend(rel.op().reads().iter());
        add_typed(rel.op(), &mut typed);
    }
    // Even to pass one of these on, it matters whether equal values are spelled alike.
    typed.extend(used.iter().filter(|id| {
        let column = query.columns.get(*id);
        let has_spellings = matches!(
            column.data_type,
            DataType::Time | DataType::Timestamp | DataType::Decimal(Some(_))
        );
        has_spellings && column.origin.is_some()
    }));
    // A computed column may pass on the values of any other.
    let is_traced = typed.iter().all(|column| query.columns.get(column).origin.is_some());
    for column in if is_traced { &typed } else { &used }.iter().map(|id| query.columns.get(id)) {
        let table = column.origin.map(|origin| &origin.table.name);
        if let Some(table) = table.filter(|table| catalog.materialized_view(table).is_none()) {
            doubts.entry(table.name.clone()).or_default().columns.insert(folded(column.name));
        }
    }
    // A foreign key saves a join if the query wants nothing of the parent but its key.
    let parents = query.root.walk().filter_map(|rel| match rel.op() {
        Op::Scan(scan) => {
            let is_in_key = |at| scan.table.keys.iter().any(|key| key.columns.contains(&at));
            let mut wanted = used.iter().filter_map(|column| scan.position(column));
            wanted.all(is_in_key).then(|| scan.table.clone())
        }
        _ => None,
    });
    add_parents(&mut doubts, &query.tables(), &parents.collect::<Vec<_>>());
    // A view that is written has no rows of its own.
    doubts.retain(|table, _| catalog.view(&table.clone().into()).is_none());
    doubts
}

/// Everything about the tables under these views, which is then known until one of them changes.
pub(crate) fn doubts_of_views(views: &[Arc<MaterializedView>]) -> Doubts {
    let mut doubts = Doubts::new();
    let stored: BTreeSet<_> = views.iter().map(|view| &view.table.name).collect();
    for view in views {
        let mut tables = view.query.tables();
        tables.retain(|table| !stored.contains(&table.name));
        for table in &tables {
            let columns = table.columns.iter().map(|column| folded(&column.name));
            doubts.entry(table.name.name.clone()).or_default().columns.extend(columns);
        }
        add_parents(&mut doubts, &tables, &tables);
    }
    doubts
}

fn add_parents(doubts: &mut Doubts, children: &[Arc<Table>], parents: &[Arc<Table>]) {
    for child in children {
        let parents = parents.iter().map(|parent| folded(&parent.name.name));
        doubts.entry(child.name.name.clone()).or_default().parents.extend(parents);
    }
}

/// Adds the columns that `op` does more with than pass on, sort, count or test for equality.
fn add_typed(op: &Op, typed: &mut ColumnSet) {
    use BuiltinAggregate::{Count, Max, Min};
    op.for_each_expr(|expr| add_typed_in(expr, typed));
    match op {
        Op::Aggregate(aggregate) => {
            let calls = aggregate.calls.iter().map(|(_, call)| call);
            let summing =
                calls.filter(|c| !matches!(c.function.builtin(), Some(Count | Min | Max)));
            summing.for_each(|call| typed.extend(call.columns().iter()));
        }
        Op::Window(_) => typed.extend(op.reads().iter()),
        _ => {}
    }
}

fn add_typed_in(expr: &Expr, typed: &mut ColumnSet) {
    let mut pending = vec![expr];
    while let Some(expr) = pending.pop() {
        match expr.kind() {
            ExprKind::Column(_) if *expr.data_type() != DataType::Boolean => {}
            ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Not(_) | ExprKind::IsNull(_) => {
                pending.extend(expr.children());
            }
            ExprKind::Case(none, only) if none.is_empty() => pending.push(only),
            ExprKind::InList(..) | ExprKind::Compare(CompareOp::Eq | CompareOp::NotEq, ..)
                if compares_alike(expr) =>
            {
                pending.extend(expr.children());
            }
            _ => typed.extend(expr.columns().iter()),
        }
    }
}

/// Whether all operands have one type, apart from constants that the optimizer cannot read. It
/// takes `n = 1.5` to be false of every integer.
fn compares_alike(comparison: &Expr) -> bool {
    let is_known = |it: &&Expr| it.as_literal().is_some() || !it.columns().is_empty();
    comparison.children().filter(is_known).map(Expr::data_type).all_equal()
}
