//! Answers from a stale view: it is matched as if it were fresh, and its scan is then replaced by the
//! rows that it would hold.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use itertools::Itertools;

use super::change::{self, Layers, RebuildReason};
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

    /// The plan that reads the view, and after it those in which further views then answer for that plan.
    /// The memo cannot find those, as it never holds a plan that takes a stale view for fresh.
    pub(crate) fn answers(
        &self,
        views: &Views,
        (options, engine): (&Options, &Engine),
        columns: &mut Columns,
        budget: &mut Budget,
    ) -> Vec<Rel> {
        let first_new = ColumnId::new(columns.len());
        let mut chain = Chain {
            views,
            options,
            block: &self.block,
            columns,
            budget,
            seen: BTreeSet::new(),
            found: Vec::new(),
        };
        chain.follow(&self.view, &[], true);
        let answers = chain.found.into_iter().rev().filter_map(|(rel, used)| {
            let layers = Layers { views, engine, taken_for_fresh: &used };
            let answer = with_changes(&rel, first_new, &layers, columns);
            answer.inspect_err(|_| budget.skip()).ok()
        });
        answers.collect()
    }
}

/// Matches one view after another against a block, as if all were fresh.
struct Chain<'a> {
    views: &'a Views,
    options: &'a Options,
    block: &'a Rel,
    columns: &'a mut Columns,
    budget: &'a mut Budget,
    /// The tables that each plan so far reads.
    seen: BTreeSet<Vec<TableName>>,
    /// Each plan, with the views that were put in to get it.
    found: Vec<(Rel, Vec<TableName>)>,
}

impl Chain<'_> {
    /// Puts in `view`, and then each view that is defined on the views so far. Of the stale views
    /// for the block's other tables it tries none and all, since the subsets are many and dear.
    fn follow(&mut self, view: &ViewCandidate, used: &[TableName], is_wanted: bool) -> Option<()> {
        let rel = self.budget.spend(1).then(|| view.rewrite(self.columns, self.budget))??;
        self.seen.insert(tables(&rel).map(|it| it.name.clone()).sorted().collect()).then_some(())?;
        let (views, used) = (self.views, [used, &[view.table().name.clone()]].concat());
        // A query that names a view means its stored rows, which must not be taken for fresh.
        let is_named = |view: &TableName| tables(self.block).any(|table| table.name == *view);
        let normal = normalize(&rel, self.block.columns(), self.columns);
        let [fresh, stale] = [&views.fresh, &views.stale].map(|tree| {
            let mut all =
                candidates(tree, self.options, self.columns, (&normal, None), BaseTables::Never);
            all.retain(|it| !used.iter().chain([&it.table().name]).any(is_named));
            all
        });
        let is_above = |it: &&ViewCandidate| {
            used.iter().any(|lower| views.readers(lower).contains(&it.table().name))
        };
        for upper in fresh.iter().chain(&stale).filter(is_above) {
            with_stack(|| self.follow(upper, &used, true));
        }
        let mut beside = stale.iter().filter(|it| !is_above(it));
        let goes_on = beside.any(|next| with_stack(|| self.follow(next, &used, false)).is_some());
        if goes_on && (!is_wanted || beside.next().is_some()) {
            self.budget.skip();
        }
        if is_wanted || !goes_on {
            self.found.push((rel, used));
        }
        Some(())
    }
}

/// `rel` over the fresh rows of each view that matching has put into it.
fn with_changes(
    rel: &Rel,
    first_new: ColumnId,
    layers: &Layers<'_>,
    columns: &mut Columns,
) -> Result<Rel, RebuildReason> {
    let (mut scans, mut ids) = (HashMap::new(), HashMap::new());
    for part in rel.walk() {
        let Op::Scan(scan) = part.op() else { continue };
        if scan.first >= first_new
            && let Some(fresh) = change::fresh_rows(&scan.table, layers)?
        {
            let (rows, renaming) = fresh.import_into(columns);
            let outputs = fresh.outputs.iter().map(|output| renaming.column(output.column));
            ids.extend(outputs.enumerate().map(|(at, column)| (scan.id(at), column)));
            scans.insert(scan.first, rows);
        }
    }
    Ok(replaced(rel, &scans, &|column| ids.get(&column).copied().unwrap_or(column)))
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
