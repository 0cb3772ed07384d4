//! The indexes that a plan could use.

use std::sync::Arc;

use eggplan::ir::{
    BuiltinAggregate, ColumnId, ColumnSet, CompareOp, DataType, Expr, ExprKind, Op, Query, Rel,
    Scan, SortKey, Table, Volatility,
};
use eggplan::sql::Dialect;
use hashbrown::HashMap;
use itertools::Itertools;

/// The most keys of a proposed index, with those that only make it covering.
const MOST_KEYS: usize = 7;

/// An index's keys in terms of its table, each with whether it descends.
pub(super) type Keys = Vec<(Expr, bool)>;

/// For each use of a table: equalities, then a range, a join's key or an order; plain and covering.
pub(super) fn suggest(query: &Query, target: Dialect) -> Vec<(Arc<Table>, Keys)> {
    let demands = Demands::of(query);
    let mut all = Vec::new();
    for rel in query.root.walk() {
        // Neither a view nor one of the engine's own tables takes an index, and no system column does.
        if let Op::Scan(scan) = rel.op()
            && !scan.table.volatile
        {
            let table = scan.table.unpinned().map_or_else(|| scan.table.clone(), Arc::new);
            let is_stored = |keys: &Keys| {
                keys.iter()
                    .flat_map(|(key, _)| key.columns().iter())
                    .all(|it| it.index() < table.columns.len())
            };
            let keys = demands.keys_for(scan, target).into_iter();
            all.extend(
                keys.filter(|keys| is_stored(keys) && !exists(&table, keys))
                    .map(|keys| (table.clone(), keys)),
            );
        }
    }
    all
}

/// What a plan asks of its columns.
#[derive(Default)]
struct Demands<'q> {
    filters: Vec<&'q Expr>,
    /// The conjuncts of each join.
    joins: Vec<&'q [Expr]>,
    orders: Vec<Keys>,
}

impl<'q> Demands<'q> {
    fn of(query: &'q Query) -> Self {
        let projects = query.root.walk().filter_map(|rel: &Rel| match rel.op() {
            Op::Project(project) => Some(&project.computed),
            _ => None,
        });
        let computed: HashMap<_, _> = projects.flatten().map(|(id, expr)| (*id, expr)).collect();
        let value = |id: ColumnId| {
            computed.get(&id).map_or_else(|| query.columns.expr(id), |&it| it.clone())
        };
        let sorted = |order: &[SortKey]| -> Keys {
            // An index can be read from either end, so only a change of direction counts.
            let first = order.first().map(|key| key.direction.descending);
            order
                .iter()
                .map(|key| (value(key.column), Some(key.direction.descending) != first))
                .collect()
        };
        let mut demands = Self { orders: vec![sorted(&query.order)], ..Self::default() };
        for rel in query.root.walk() {
            match rel.op() {
                Op::Filter(conjuncts) => demands.filters.extend(conjuncts),
                Op::Join(join) | Op::Apply(join) => demands.joins.push(&join.on),
                Op::Limit(limit) => demands.orders.push(sorted(&limit.order)),
                Op::Lock(lock) => demands.orders.push(sorted(&lock.limit.order)),
                Op::Aggregate(aggregate) => {
                    let groups: Keys =
                        aggregate.group.iter().map(|id| (value(id), false)).collect();
                    for (_, call) in &aggregate.calls {
                        if let Some(BuiltinAggregate::Min | BuiltinAggregate::Max) = call.builtin()
                        {
                            let argument = call.arguments.iter().map(|it| (it.clone(), false));
                            demands.orders.push(groups.iter().cloned().chain(argument).collect());
                        }
                    }
                    demands.orders.push(groups);
                }
                _ => {}
            }
        }
        demands
    }

    fn keys_for(&self, scan: &Scan, target: Dialect) -> Vec<Keys> {
        let ascending = |expr: &Expr| (expr.clone(), false);
        let tested = self.filters.iter().filter_map(|conjunct| subject(conjunct, &scan.columns));
        let (equal, ranges): (Vec<_>, Vec<_>) = tested.partition(|(_, is_equality)| *is_equality);
        let equal: Keys = equal.into_iter().map(|(it, _)| ascending(it)).collect();
        let ranges: Keys = ranges.into_iter().map(|(it, _)| ascending(it)).unique().collect();
        let mut starts = vec![equal.clone()];
        starts.extend(equal.iter().chain(&ranges).map(|key| vec![key.clone()]));
        starts
            .extend(ranges.iter().map(|range| [&equal[..], std::slice::from_ref(range)].concat()));
        for on in &self.joins {
            let keys = on.iter().filter_map(|conjunct| subject(conjunct, &scan.columns));
            let keys: Keys =
                keys.filter(|(_, is_equality)| *is_equality).map(|(it, _)| ascending(it)).collect();
            if !keys.is_empty() {
                starts.push([&keys, &equal, &ranges[..ranges.len().min(1)]].concat());
                starts.push(keys);
            }
        }
        let is_here = |order: &&Keys| {
            !order.is_empty() && order.iter().all(|(it, _)| is_key(it, &scan.columns))
        };
        starts.extend(self.orders.iter().filter(is_here).map(|order| [&equal[..], order].concat()));

        let columns = scan.columns.iter().filter_map(|id| scan.expr(scan.position(id)?));
        let rest: Keys = ranges.iter().cloned().chain(columns.map(|it| (it, false))).collect();
        let to_position = |id| ColumnId::new(scan.position(id).unwrap_or_default());
        let finish = |keys: Keys| -> Keys {
            let keys = keys.into_iter().unique_by(|(key, _)| key.clone());
            keys.map(|(key, descends)| (key.rename(to_position), descends)).collect()
        };
        let starts = starts.into_iter().filter(|keys| !keys.is_empty());
        let is_free = target != Dialect::Postgres;
        let all = starts.flat_map(|keys| {
            let mut added = rest.iter().filter(|key| !keys.contains(key));
            let covers = is_free || added.all(|(key, _)| is_short(key.data_type()));
            [Some(finish(keys.clone())), covers.then(|| finish([keys, rest.clone()].concat()))]
        });
        let is_taken = |keys: &Keys| is_free || keys.iter().all(|(key, _)| suits_postgres(key));
        all.flatten().filter(|keys| keys.len() <= MOST_KEYS && is_taken(keys)).collect()
    }
}

/// PostgreSQL refuses a row whose index entry is over a third of a page.
fn is_short(data_type: &DataType) -> bool {
    !matches!(
        data_type,
        DataType::Text | DataType::Collated(_) | DataType::Bytes | DataType::Other(_)
    )
}

/// PostgreSQL refuses a key whose value could depend on settings, such as the time zone.
fn suits_postgres(key: &Expr) -> bool {
    let is_time = |it: &Expr| {
        matches!(it.data_type(), DataType::Date | DataType::Timestamp | DataType::Interval)
    };
    key.as_column().is_some()
        || !key.contains(&mut |part| match part.kind() {
            _ if matches!(part.data_type(), DataType::Other(_)) => true,
            ExprKind::Call(function, _) if function.name().starts_with("concat") => true,
            kind => *part.data_type() == DataType::Text && kind.children().any(is_time),
        })
}

fn is_key(expr: &Expr, columns: &ColumnSet) -> bool {
    !expr.columns().is_empty()
        && expr.columns().is_subset(columns)
        && expr.volatility() == Volatility::Immutable
        // Building the index would evaluate it on every row.
        && !expr.can_fail()
}

/// What an index could search for to satisfy `conjunct`, and whether by equality.
fn subject<'e>(conjunct: &'e Expr, columns: &ColumnSet) -> Option<(&'e Expr, bool)> {
    let (subject, is_equality) = match conjunct.kind() {
        ExprKind::Compare(CompareOp::NotEq | CompareOp::Distinct | CompareOp::NotDistinct, ..) => {
            return None;
        }
        ExprKind::Compare(op, a, b) if !b.columns().intersects(columns) => {
            (a, *op == CompareOp::Eq)
        }
        ExprKind::Compare(op, a, b) if !a.columns().intersects(columns) => {
            (b, *op == CompareOp::Eq)
        }
        ExprKind::InArray(subject, array) if !array.columns().intersects(columns) => {
            (subject, true)
        }
        ExprKind::InList(subject, _) | ExprKind::IsNull(subject) => (subject, true),
        _ => return None,
    };
    is_key(subject, columns).then_some((subject, is_equality))
}

/// Whether one of the table's indexes starts with these keys.
fn exists(table: &Table, keys: &Keys) -> bool {
    table.indexes.iter().filter(|index| index.predicate.is_none() && index.is_plain()).any(
        |index| {
            let flipped = index.keys.first().is_some_and(|key| key.direction.descending);
            let has = index.keys.iter().map(|key| (&key.expr, key.direction.descending != flipped));
            has.take(keys.len()).eq(keys.iter().map(|(key, descends)| (key, *descends)))
        },
    )
}
