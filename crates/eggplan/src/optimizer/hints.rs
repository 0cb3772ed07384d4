//! Checks that each hint names something, since one that does not would be lost without a word.

use itertools::Itertools;

use super::Optimizer;
use crate::config::JoinHint;
use crate::ir::{Name, Op, PlanNode, Query, Scan, Table};
use crate::report::read_by;
use crate::{Error, Method, Options, Plan};

impl Optimizer {
    pub(super) fn check_hints(&self, query: &Query, options: &Options) -> Result<(), Error> {
        for name in &options.disabled_rules {
            Error::position("rule", name, self.rules.names.iter().chain(&self.disabled_rules))?;
        }
        if let Some(view) = options.forbidden_views.iter().find(|it| !self.views.contains(it)) {
            return Err(Error::unknown_view(view));
        }
        for name in options.forced_indexes.iter().chain(&options.forbidden_indexes) {
            if !self.has_index(query, name) {
                let tables = query.tables();
                Error::position("index", name, tables.iter().flat_map(|it| index_names(it)))?;
            }
        }
        for hint in &options.alias_hints {
            let scans = scans(query);
            Error::position("alias", &hint.alias, scans.iter().map(|scan| &scan.alias).unique())?;
            let meant = scans.iter().filter(|scan| scan.alias == hint.alias);
            let indexes = meant.flat_map(|scan| index_names(&scan.table)).unique();
            Error::position("index of that alias", &hint.index, indexes)?;
        }
        for hint in &options.join_hints {
            let (scans, methods) = (scans(query), JoinHint::METHODS.map(name_of));
            for alias in &hint.aliases {
                Error::position("alias", alias, scans.iter().map(|scan| &scan.alias).unique())?;
            }
            Error::position("join method", &name_of(hint.method), methods.iter())?;
            if hint.aliases.iter().all_equal() {
                return Err(Error::NoPlan("a join needs two aliases".into()));
            }
        }
        Ok(())
    }

    /// One set of options may serve many queries, so an index of any table will do.
    fn has_index(&self, query: &Query, name: &Name) -> bool {
        let (catalog, has_it) = (self.catalog(), |it: &Table| index_names(it).contains(name));
        query.tables().iter().any(|table| has_it(table))
            || self.views.tables().any(has_it)
            || catalog.names().iter().filter_map(|it| catalog.table(it)).any(|it| has_it(&it))
    }
}

/// `error` with the hints that may be why there is no plan.
pub(super) fn blame(error: Error, options: &Options) -> Error {
    let forced = options.alias_hints.iter().filter(|hint| hint.is_forced);
    let forced = forced.map(|hint| format!("read {} through {}", hint.alias, hint.index));
    let joins = options.join_hints.iter().map(|hint| format!("join {hint}"));
    let forced = forced.chain(joins).join(" and ");
    match error {
        Error::NoPlan(cause) if !forced.is_empty() => {
            Error::NoPlan(format!("{cause}, if it must {forced}"))
        }
        error => error,
    }
}

/// Whether the plan has the hint's join. It has none if one of the tables is not needed, say.
pub(super) fn has_join(plan: &Plan, hint: &JoinHint) -> bool {
    let aliases = |input: &PlanNode| {
        input.walk().filter_map(|node| Some(read_by(&node.op)?.0.alias.clone())).collect_vec()
    };
    let mut joins =
        plan.physical().root.walk().filter(|node| name_of(hint.method) == node.op.name());
    joins.any(|join| hint.is_about(&join.inputs.iter().map(aliases).collect_vec()))
}

fn name_of(method: Method) -> Name {
    format!("{method:?}").into()
}

fn scans(query: &Query) -> Vec<&Scan> {
    let scans = query.root.walk().filter_map(|rel| match rel.op() {
        Op::Scan(scan) => Some(scan),
        _ => None,
    });
    scans.collect()
}

fn index_names(table: &Table) -> impl Iterator<Item = &Name> + Clone {
    table.indexes.iter().map(|index| &index.name)
}
