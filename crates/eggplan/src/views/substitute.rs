//! View substitution on its own, for an engine that keeps its own optimizer.

use super::block::Block;
use super::lookup::Lookup;
use super::matching::BaseTables;
use super::rule::MAX_VIEWS_IN_BLOCK;
use super::{tables, why_unused};
use crate::ir::{Query, Rel, TableName};
use crate::normalize::normalize;
use crate::{Error, Optimizer, Options};

impl Optimizer {
    /// The query, normalized, with materialized views in place of the parts that they can answer.
    ///
    /// Nothing else is optimized and nothing is costed: a view is taken if that leaves fewer rows to
    /// read, or if the options [prefer](Options::prefer_views) or [force](Options::force_view) it.
    pub fn substitute_views(&self, query: &Query, options: &Options) -> Result<Query, Error> {
        query.validate()?;
        let mut result = query.clone();
        let normal = normalize(&query.root, &query.needed_columns(), &mut result.columns);
        let lookup = Lookup { views: &self.views, options, columns: &mut result.columns };
        let root = Substitution { lookup }.within(&normal, None, 0);
        let is_read = |name: &TableName| tables(&root).any(|table| table.name == *name);
        if let Some(unused) = options.forced_views.iter().find(|name| !is_read(name)) {
            return Err(why_unused(unused, &self.views, options, &normal, &mut result.columns));
        }
        result.root = normalize(&root, normal.columns(), &mut result.columns);
        Ok(result)
    }
}

struct Substitution<'a> {
    lookup: Lookup<'a>,
}

impl Substitution<'_> {
    /// `rel` with views, given how many the blocks around it have gained.
    fn within(&mut self, rel: &Rel, parent: Option<&Rel>, mut gained: usize) -> Rel {
        let mut rel = rel.clone();
        while gained < MAX_VIEWS_IN_BLOCK
            && Block::starts_at(&rel, parent)
            && let Some(better) = self.improve(&rel, gained)
        {
            rel = normalize(&better, rel.columns(), self.lookup.columns);
            gained += 1;
        }
        rel.map_inputs(|input| self.within(input, Some(&rel), gained))
    }

    fn improve(&mut self, rel: &Rel, gained: usize) -> Option<Rel> {
        let base_tables =
            if gained == 0 { BaseTables::ForWhatIsMissing } else { BaseTables::Never };
        let (best, lookup) = (self.lookup.best(rel, base_tables)?, &self.lookup);
        let wanted = lookup.options.prefer_views
            || lookup.options.forced_views.contains(best.view.name())
            || lookup.rows_read(&best.rel) < lookup.rows_read(rel);
        wanted.then_some(best.rel)
    }
}
