//! Adding changes to a stored sum can overflow where the query would not: the sum may stand for an `avg`,
//! or gain a row's new value before it loses the old. So a view with sums is not read through changes
//! if they have huge terms, such as times in nanoseconds, or if its sums are huge.

use std::collections::{BTreeMap, BTreeSet};

use eggplan::ir::{BuiltinAggregate, ColumnSet, MaterializedView, Op};
use itertools::Itertools;

use super::blob_guards::add_read_columns;
use super::key;
use crate::text::{folded, quoted};

/// The condition that a row has a huge integer in this column.
pub(super) fn is_huge(column: &str) -> String {
    let column = quoted(column);
    format!("(typeof({column}) = 'integer' AND {column} NOT BETWEEN -1e13 AND 1e13)")
}

/// A query that has a row if the view's sums are huge. It reads only the first groups, so as to cost
/// little: where there are more, it takes huge terms to overflow, and those are seldom in one group alone.
pub(super) fn huge_sums(view: &MaterializedView) -> Option<String> {
    let (query, mut extremes) = (&view.query, ColumnSet::new());
    for rel in query.root.walk() {
        let Op::Aggregate(aggregate) = rel.op() else { continue };
        let is_extreme = |it| matches!(it, Some(BuiltinAggregate::Min | BuiltinAggregate::Max));
        let calls = aggregate.calls.iter().filter(|(_, call)| is_extreme(call.builtin()));
        extremes.extend(calls.map(|(column, _)| *column).chain(aggregate.group.iter()));
    }
    let sums = query.outputs.iter().zip(&view.table.columns).filter(|(output, _)| {
        !extremes.contains(output.column) && query.columns.get(output.column).origin.is_none()
    });
    let sizes = sums.map(|(_, column)| quoted(&column.name));
    let sizes = sizes.map(|it| format!("(typeof({it}) = 'integer') * abs(ifnull({it}, 0) + 0.0)"));
    let (size, table) = ({ sizes }.join(" + "), quoted(&view.table.name.name));
    let total = format!("SELECT total(size) FROM (SELECT {size} AS size FROM {table} LIMIT 1000)");
    (!size.is_empty() && !terms(view).is_empty())
        .then(|| format!("SELECT 1 WHERE ({total}) > 1e18"))
}

/// The columns that may be terms of the view's sums, by table.
pub(super) fn terms(view: &MaterializedView) -> BTreeMap<String, BTreeSet<String>> {
    let (query, mut summed) = (&view.query, ColumnSet::new());
    for rel in query.root.walk() {
        let Op::Aggregate(aggregate) = rel.op() else { continue };
        let calls = aggregate.calls.iter().map(|(_, call)| call);
        let sums = calls.filter(|call| call.builtin() == Some(BuiltinAggregate::Sum));
        sums.flat_map(|call| &call.arguments).for_each(|term| summed |= term.columns());
    }
    let mut terms = BTreeMap::<_, BTreeSet<_>>::new();
    for column in summed.iter().map(|id| query.columns.get(id)) {
        match column.origin {
            Some(origin) => {
                _ = terms.entry(key(&origin.table.name)).or_default().insert(folded(column.name))
            }
            None => add_read_columns(query, &mut terms),
        }
    }
    terms
}
