//! Step 3 for a grouped view: reads each group from one row where it can, and else rolls up.
//!
//! ```sql
//! -- The view: SELECT store, day, sum(price) AS total FROM sales GROUP BY store, day
//! SELECT day, sum(price) FROM sales WHERE store = 7 GROUP BY day  -- total, from one row each
//! SELECT day, sum(price) FROM sales GROUP BY day                  -- sum(total), rolled up
//! ```
//!
//! Throughout, `own` is the view's grouping and `theirs` is the query's.

use itertools::Itertools;

use super::compensation::Compensator;
use super::rollup::Rollup;
use super::vocabulary::{Vocabulary, tells_apart};
use crate::ir::{BuiltinAggregate, ColumnId, ColumnSet, Columns, Expr, JoinKind, Scan};
use crate::prove::Premises;
use crate::views::block::{Block, Definitions, Grouping, Source, inline};
use crate::views::grouping_sets::{flags_by_set, set_filter};
use crate::views::pattern::premises;
use crate::views::refusal::{Refusal, Step};

impl Compensator<'_> {
    /// Answers a grouped query from a grouped view.
    pub(super) fn regroup_groups(
        &self,
        joined: Block,
        theirs: &Grouping,
        own: &Grouping,
        columns: &mut Columns,
    ) -> Step<Block> {
        // A view of `SELECT count(*) FROM sales` has a row even if `sales` has none, so it must not be
        // filtered, joined or grouped again.
        let untouched = joined.conjuncts.is_empty() && joined.sources.is_empty();
        if own.is_scalar() && !(untouched && theirs.is_scalar()) {
            return Err(Refusal::SingleRow);
        }
        if !own.sets.is_empty() {
            let fits = joined.sources.is_empty() && (untouched || !own.has_empty_group());
            return if fits {
                self.same_sets(joined, theirs, own)
            } else {
                Err(Refusal::GroupingSets)
            };
        }
        // `SELECT count(*) FROM sales WHERE store = 7` gives 0 where a view by store has no row, so it
        // needs an aggregate over that view.
        let one_row_each = theirs.sets.is_empty() && self.has_one_row_each(theirs, own);
        let nearest = match one_row_each && theirs.is_scalar() == own.is_scalar() {
            true => match self.same_groups(joined.clone(), theirs, own) {
                Ok(block) => return Ok(block),
                Err(refusal) => Some(refusal),
            },
            false => None,
        };
        if !own.having.is_empty() || own.is_scalar() {
            return Err(nearest.unwrap_or(Refusal::Having));
        }
        let mut rollup = Rollup::new(self, own);
        rollup.one_row_each = one_row_each;
        self.regroup(joined, theirs, |id, call| rollup.merge(id, call, theirs, columns))
    }

    /// Whether each group of the query is one row of the view, joined to one of each further source.
    fn has_one_row_each(&self, theirs: &Grouping, own: &Grouping) -> bool {
        let (premises, mapping) = (&self.wanted.premises, &self.pairing.mapping);
        let classes = premises.classes();
        let keys = theirs.keys.iter().map(|(_, key)| classes.canonical(&self.translate(key)));
        let keys: Vec<_> = keys.collect();
        // The tables that may still have several rows in one group: each with the id of its first
        // column, and whether it is joined to the view.
        let own_tables = self.pairing.view.block.sources.iter().filter_map(Source::table);
        let further = self.pairing.further_sources().filter_map(Source::table);
        let mut open: Vec<_> = own_tables.map(|scan| (scan, scan.first, false)).collect();
        open.extend(further.map(|scan| (scan, mapping.shift(scan.first), true)));

        let mut fixed = ColumnSet::new();
        keys.iter().filter_map(Expr::as_column).for_each(|key| fixed |= &classes.equal_to(key));
        let is_fixed = |column: &Expr, fixed: &ColumnSet| {
            column.columns().is_subset(fixed) || premises.constant(column).is_some()
        };
        let has_fixed_key = |scan: &Scan, first: ColumnId, fixed: &ColumnSet| {
            let is_fixed = |&at: &usize| {
                let Some(declared) = scan.table.columns.get(at) else { return false };
                let column =
                    Expr::column(ColumnId::new(first.index() + at), declared.data_type.clone());
                is_fixed(&column, fixed)
                    && (!declared.nullable || premises.implies(&column.is_not_null()))
            };
            scan.table.keys.iter().any(|key| key.columns.iter().all(is_fixed))
        };
        while let Some(at) = open.iter().position(|it| has_fixed_key(it.0, it.1, &fixed)) {
            let (scan, first, _) = open.swap_remove(at);
            for index in (first.index()..).take(scan.table.columns.len()) {
                fixed |= &classes.equal_to(ColumnId::new(index));
            }
        }
        let adds_no_rows = |source: &Source| match &source.link {
            Some(link) => !matches!(link.kind, JoinKind::Inner | JoinKind::Left),
            None => source.table().is_some(),
        };
        let is_settled = |key: &Expr| {
            keys.contains(&classes.canonical(key))
                || (key.as_column().is_some() && is_fixed(key, &fixed))
                || (key.columns().is_subset(&fixed) && !tells_apart(key, &self.inexact(key)))
        };
        self.pairing.further_sources().all(adds_no_rows)
            && open.iter().all(|(.., further)| !further)
            && own.keys.iter().all(|(_, key)| is_settled(key))
    }

    /// The columns of one of the view's expressions whose equal values may differ.
    fn inexact(&self, expr: &Expr) -> ColumnSet {
        let exact = |id: &ColumnId| self.view_columns.get(*id).data_type.equal_means_identical();
        expr.columns().iter().filter(|id| !exact(id)).collect()
    }

    /// Reads each of the query's groups from one row of the view.
    fn same_groups(&self, mut joined: Block, theirs: &Grouping, own: &Grouping) -> Step<Block> {
        let rollup = Rollup::new(self, own);
        let mut meanings = Vec::new();
        for (id, key) in &theirs.keys {
            let key = self.translate(key);
            // A row of a view by `store` cannot be split by `day`: the view must give or group by the key.
            self.express(&key)
                .or_else(|refusal| self.view_key(&key, own).map(|_| key.clone()).ok_or(refusal))?;
            meanings.push((*id, key));
        }
        for (id, call) in &theirs.calls {
            meanings.push((*id, rollup.of_one_row(call)?));
        }
        let mut mapping = self.pairing.mapping.clone();
        mapping.columns.splice(..0, meanings);

        let held = own.having.iter().map(|conjunct| inline(conjunct, &own.keys)).collect_vec();
        let wanted = theirs.having.iter().map(|conjunct| mapping.translate(conjunct)).collect_vec();
        if !held.is_empty() || !wanted.is_empty() {
            let given = |having: &[Expr]| {
                // A scalar aggregate has its row even if no row satisfies the premises.
                let mut premises = if own.is_scalar() {
                    Premises::default()
                } else {
                    self.wanted.premises.clone()
                };
                having.iter().for_each(|conjunct| premises.assume(conjunct));
                premises
            };
            let asked = given(&wanted);
            held.iter()
                .all(|conjunct| asked.implies(conjunct))
                .then_some(())
                .ok_or(Refusal::Having)?;
            joined.conjuncts.extend(self.residual(&wanted, &given(&held))?);
        }
        Ok(Block { outputs: self.outputs(|output| Ok(mapping.translate(output)))?, ..joined })
    }

    /// The id of the view's key that equals `key`.
    fn view_key(&self, key: &Expr, own: &Grouping) -> Option<ColumnId> {
        let classes = self.wanted.premises.classes();
        let key = classes.canonical(key);
        own.keys.iter().find(|(_, other)| classes.canonical(other) == key).map(|(id, _)| *id)
    }

    /// Reads the query's grouping sets from a view that has each of them.
    fn same_sets(&self, mut joined: Block, theirs: &Grouping, own: &Grouping) -> Step<Block> {
        let (view, columns) = (self.pairing.view, self.view_columns);
        let mut mapping = self.pairing.mapping.clone();
        let key = |(id, key): &(ColumnId, Expr)| {
            Some((*id, columns.expr(self.view_key(&self.translate(key), own)?)))
        };
        let keys: Option<Definitions> = theirs.keys.iter().map(key).collect();
        mapping.columns.splice(..0, keys.ok_or(Refusal::GroupingSets)?);
        let renamed = |set: &ColumnSet| set.iter().filter_map(|key| mapping.column(key)).collect();
        let sets: Vec<ColumnSet> = theirs.sets.iter().map(renamed).collect();
        let count =
            |sets: &[ColumnSet], set: &ColumnSet| sets.iter().filter(|it| *it == set).count();
        if sets.is_empty() || sets.iter().any(|set| count(&sets, set) != count(&own.sets, set)) {
            return Err(Refusal::GroupingSets);
        }
        if sets.len() < own.sets.len() {
            let filters = sets.iter().map(|set| set_filter(view, set, columns).map(Expr::all));
            let filters: Option<Vec<_>> = filters.collect();
            joined.conjuncts.push(Expr::any(filters.ok_or(Refusal::GroupingSets)?));
        }
        let rollup = Rollup::new(self, own);
        for (id, call) in &theirs.calls {
            let stored = match call.builtin() {
                Some(BuiltinAggregate::Grouping) => {
                    let flags = call.map_exprs(|key| mapping.translate(key));
                    let stored = own.calls.iter().find(|(_, it)| *it == flags);
                    stored
                        .map(|(id, _)| columns.expr(*id))
                        .or_else(|| flags_by_set(view, &flags, &sets, columns))
                }
                _ => rollup.stored_as(call),
            };
            mapping.columns.push((*id, stored.ok_or_else(|| Refusal::Aggregate(call.clone()))?));
        }
        // `WHERE store = 7 GROUP BY ROLLUP (store)` has a row whose store is NULL, so only `HAVING` counts.
        let held = premises(&own.having, &[]);
        let wanted = theirs.having.iter().map(|conjunct| mapping.translate(conjunct)).collect_vec();
        let asked = premises(&wanted, &[]);
        own.having
            .iter()
            .all(|conjunct| asked.implies(conjunct))
            .then_some(())
            .ok_or(Refusal::Having)?;
        let hidden = &self.pairing.hidden_columns() | &own.key_columns();
        let stored = Vocabulary::new(&view.block.outputs, &held, hidden, columns);
        for conjunct in wanted.iter().filter(|conjunct| !held.implies(conjunct)) {
            joined.conjuncts.push(stored.express(conjunct)?);
        }
        for (id, output) in &self.pairing.query.outputs {
            joined.outputs.push((*id, stored.express(&mapping.translate(output))?));
        }
        Ok(joined)
    }
}
