//! View substitution on its own, for an engine that keeps its own optimizer.

use ordered_float::OrderedFloat;

use super::{BaseTables, Views, candidates, obstacle, tables, unusable};
use crate::config::Budget;
use crate::ir::{Columns, Query, Rel, Statistics, TableName};
use crate::normalize::normalize;
use crate::{Error, Options};

/// What a table without statistics counts as.
const DEFAULT_ROWS: f64 = 1000.0;

pub(crate) fn substitute(views: &Views, query: &Query, options: &Options) -> Result<Query, Error> {
    query.validate()?;
    let mut result = query.clone();
    let normal = normalize(&query.root, &query.needed_columns(), &mut result.columns);
    let mut substitution = Substitution { views, options, columns: &mut result.columns };
    let root = substitution.within(&normal, None, BaseTables::ForWhatIsMissing);
    let is_read = |name: &TableName| tables(&root).any(|table| table.name == *name);
    if let Some(unused) = options.forced_views.iter().find(|name| !is_read(name)) {
        let reason = obstacle(unused, views, options, &[normal], &mut result.columns);
        return Err(unusable(unused, views, reason));
    }
    result.root = normalize(&root, normal.columns(), &mut result.columns);
    Ok(result)
}

struct Substitution<'a> {
    views: &'a Views,
    options: &'a Options,
    columns: &'a mut Columns,
}

impl Substitution<'_> {
    fn within(&mut self, rel: &Rel, parent: Option<&Rel>, mut base_tables: BaseTables) -> Rel {
        let mut rel = rel.clone();
        while let Some(better) = self.improve(&rel, parent, base_tables) {
            (rel, base_tables) =
                (normalize(&better, rel.columns(), self.columns), BaseTables::Never);
        }
        rel.map_inputs(|input| self.within(input, Some(&rel), base_tables))
    }

    /// The rewrite that leaves the fewest rows to read, after any by a forced view.
    fn improve(&mut self, rel: &Rel, parent: Option<&Rel>, base_tables: BaseTables) -> Option<Rel> {
        let (views, options, mut budget) = (self.views, self.options, Budget::new(self.options));
        let rows =
            |rel: &Rel| tables(rel).map(|it| views.rows(it).unwrap_or(DEFAULT_ROWS)).sum::<f64>();
        let all =
            candidates(&views.fresh, options, self.columns, (rel, parent), base_tables).into_iter();
        let all = all.filter_map(|it| {
            Some((
                options.forced_views.contains(&it.table().name),
                it.rewrite(self.columns, &mut budget)?,
            ))
        });
        let (is_forced, best) =
            all.min_by_key(|(is_forced, rel)| (!is_forced, OrderedFloat(rows(rel))))?;
        (is_forced || options.prefer_views || rows(&best) < rows(rel)).then_some(best)
    }
}
