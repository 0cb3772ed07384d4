//! SQLite's `avg` never overflows, but the sum that stands for it in a view's counts can. So the counts
//! are not read together with changes that have huge terms, such as times in nanoseconds.

use std::collections::{BTreeMap, BTreeSet};

use eggplan::ir::{BuiltinAggregate, ColumnSet, MaterializedView, Op};

use super::blob_guards::add_read_columns;
use super::key;
use crate::text::{folded, quoted};

/// The condition that a row has a huge integer in this column.
pub(super) fn is_huge(column: &str) -> String {
    let column = quoted(column);
    format!("(typeof({column}) = 'integer' AND {column} NOT BETWEEN -1e13 AND 1e13)")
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
