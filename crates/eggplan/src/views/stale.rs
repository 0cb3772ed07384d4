//! Answers from a stale view: it is matched as if it were fresh, and its scan is then replaced by the
//! rows that it would hold.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use itertools::Itertools;

use super::change::{self, Layers};
use super::{BaseTables, ViewCandidate, Views, candidates, tables};
use crate::config::Budget;
use crate::ir::{ColumnId, Columns, Op, Rel, Table, TableName, with_stack};
use crate::normalize::normalize;
use crate::{Engine, Options};

/// A materialized view with pending changes that has passed the quick tests for one block of a query.
#[derive(Debug)]
pub struct StaleCandidate {
    view: ViewCandidate,
    block: Rel,
    has_readers: bool,
}

impl StaleCandidate {
    pub(crate) fn new(view: ViewCandidate, block: &Rel, views: &Views) -> Self {
        let has_readers = views.readers(&view.table().name).next().is_some();
        Self { view, block: block.clone(), has_readers }
    }

    /// The table that stores the view, unless an index or a further view might spare reading it all.
    pub fn least_read(&self) -> Option<&Arc<Table>> {
        (!self.view.is_searchable() && !self.has_readers).then(|| self.view.table())
    }

    /// The plan that reads the view, and those in which further views then answer for that plan.
    /// The memo cannot find those, as it never holds a plan that takes a stale view for fresh.
    pub(crate) fn answers(
        &self,
        views: &Views,
        (options, engine): (&Options, &Engine),
        columns: &mut Columns,
        budget: &mut Budget,
    ) -> Vec<Rel> {
        let first_new = ColumnId::new(columns.len());
        // A query that names a view means its stored rows, and must not be mistaken for a plan that
        // means the fresh ones.
        let is_named = |view: &TableName| tables(&self.block).any(|table| table.name == *view);
        let (mut answers, mut seen) = (Vec::new(), BTreeSet::new());
        let first = budget.spend(1).then(|| self.view.rewrite(columns, budget)).flatten();
        let mut pending =
            Vec::from_iter(first.map(|it| (it, vec![self.view.table().name.clone()])));
        while let Some((rel, used)) = pending.pop() {
            let layers = Layers { views, engine, taken_for_fresh: &used };
            answers.extend(with_changes(&rel, first_new, &layers, columns));
            if used.iter().any(is_named) {
                continue;
            }
            let rel = normalize(&rel, self.block.columns(), columns);
            let further = [&views.fresh, &views.stale]
                .map(|tree| candidates(tree, options, columns, (&rel, None), BaseTables::Never));
            for view in further.iter().flatten().filter(|it| !is_named(&it.table().name)) {
                let next = budget.spend(1).then(|| view.rewrite(columns, budget)).flatten();
                let outline =
                    |rel: &Rel| tables(rel).map(|it| it.name.clone()).sorted().collect_vec();
                if let Some(next) = next.filter(|next| seen.insert(outline(next))) {
                    pending.push((next, [&used[..], &[view.table().name.clone()]].concat()));
                }
            }
        }
        answers
    }
}

/// `rel` over the fresh rows of each view that matching has put into it.
fn with_changes(
    rel: &Rel,
    first_new: ColumnId,
    layers: &Layers<'_>,
    columns: &mut Columns,
) -> Option<Rel> {
    let (mut scans, mut ids) = (HashMap::new(), HashMap::new());
    for part in rel.walk() {
        let Op::Scan(scan) = part.op() else { continue };
        if scan.first >= first_new
            && let Some(fresh) = change::fresh_rows(&scan.table, layers).ok()?
        {
            let (rows, renaming) = fresh.import_into(columns);
            let outputs = fresh.outputs.iter().map(|output| renaming.column(output.column));
            ids.extend(outputs.enumerate().map(|(at, column)| (scan.id(at), column)));
            scans.insert(scan.first, rows);
        }
    }
    Some(replaced(rel, &scans, &|column| ids.get(&column).copied().unwrap_or(column)))
}

fn replaced(
    rel: &Rel,
    scans: &HashMap<ColumnId, Rel>,
    rename: &impl Fn(ColumnId) -> ColumnId,
) -> Rel {
    match rel.op() {
        Op::Scan(scan) => scans.get(&scan.first).unwrap_or(rel).clone(),
        op => {
            let inputs = rel.inputs().iter().map(|input| replaced(input, scans, rename));
            with_stack(|| Rel::new(op.rename(rename), inputs))
        }
    }
}
