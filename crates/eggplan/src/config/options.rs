//! What may differ from one query to the next.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::{JoinHint, Method};
use crate::ir::{Index, MaterializedView, Name, Scan, TableName};

/// How to plan one query. If a hint names a view, rule, index or alias that does not exist, planning
/// fails.
///
/// ```
/// let options = eggplan::Options::new().keep_join_order(true).forbid_index("sales_customer");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) prefer_views: bool,
    pub(crate) report_views: bool,
    pub(crate) forced_views: Vec<TableName>,
    pub(crate) forbidden_views: Vec<TableName>,
    vetoes: Vec<Veto>,
    pub(crate) keep_memo: bool,
    pub(crate) keep_join_order: bool,
    pub(crate) disabled_rules: Vec<Name>,
    pub(crate) forced_indexes: Vec<Name>,
    pub(crate) forbidden_indexes: Vec<Name>,
    pub(crate) alias_hints: Vec<AliasHint>,
    pub(crate) join_hints: Vec<JoinHint>,
    pub(crate) properties: Vec<Name>,
    pub(crate) work_budget: Option<u64>,
    pub(crate) deadline: Option<Instant>,
    pub(crate) cancel: Option<Arc<AtomicBool>>,
}

/// An index that one use of a table must read, or must not.
#[derive(Clone, Debug)]
pub(crate) struct AliasHint {
    pub(crate) alias: Name,
    pub(crate) index: Name,
    pub(crate) is_forced: bool,
}

impl AliasHint {
    /// An alias need not be unique, so the index must be its table's too.
    pub(crate) fn is_about(&self, scan: &Scan) -> bool {
        self.alias == scan.alias && scan.table.indexes.iter().any(|it| it.name == self.index)
    }
}

type Objection = dyn Fn(&MaterializedView) -> Option<String> + Send + Sync;

#[derive(Clone)]
struct Veto(Arc<Objection>);

impl fmt::Debug for Veto {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Veto")
    }
}

impl Options {
    /// The defaults: the cheapest plan, within the default work budget.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes a materialized view wherever one can answer, whatever it costs.
    pub fn prefer_views(self, prefer_views: bool) -> Self {
        Self { prefer_views, ..self }
    }

    /// Says in the plan why each materialized view was or was not used.
    pub fn report_views(self, report_views: bool) -> Self {
        Self { report_views, ..self }
    }

    /// Takes a plan that reads this view, whatever it costs. If there is none, planning fails.
    pub fn force_view(mut self, view: impl Into<TableName>) -> Self {
        self.forced_views.push(view.into());
        self
    }

    /// Never reads this view, unless the query names it.
    pub fn forbid_view(mut self, view: impl Into<TableName>) -> Self {
        self.forbidden_views.push(view.into());
        self
    }

    /// Asks `veto` before using a view. It gives the reason against one that is, say, stale or not
    /// permitted to this user. It is asked only about promising views, and perhaps more than once.
    pub fn veto_views(
        mut self,
        veto: impl Fn(&MaterializedView) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.vetoes.push(Veto(Arc::new(veto)));
        self
    }

    /// Why this query must not use the view, if it must not.
    pub(crate) fn objection_to(&self, view: &MaterializedView) -> Option<String> {
        if self.forbidden_views.contains(&view.table.name) {
            return Some("it is forbidden for this query".into());
        }
        self.vetoes.iter().find_map(|Veto(veto)| veto(view))
    }

    /// Keeps in the plan the alternatives that it beat, and what each rule did.
    pub fn keep_memo(self, keep_memo: bool) -> Self {
        Self { keep_memo, ..self }
    }

    /// Joins the tables in the order written.
    pub fn keep_join_order(self, keep_join_order: bool) -> Self {
        Self { keep_join_order, ..self }
    }

    /// Switches off the named rule. If the optimizer has no such rule, on or off, planning fails.
    pub fn disable_rule(mut self, rule: impl Into<Name>) -> Self {
        self.disabled_rules.push(rule.into());
        self
    }

    /// Takes a plan that reads this index, whatever it costs. If there is none, planning fails.
    pub fn force_index(mut self, index: impl Into<Name>) -> Self {
        self.forced_indexes.push(index.into());
        self
    }

    /// Never reads this index.
    pub fn forbid_index(mut self, index: impl Into<Name>) -> Self {
        self.forbidden_indexes.push(index.into());
        self
    }

    /// Reads the table that the query calls `alias` through this index, or through any that is so
    /// forced on it, and in no other way. If that cannot be done, planning fails.
    pub fn force_index_on(self, alias: impl Into<Name>, index: impl Into<Name>) -> Self {
        self.hint(AliasHint { alias: alias.into(), index: index.into(), is_forced: true })
    }

    /// Never reads this index for `alias`. Other uses of the same table may.
    pub fn forbid_index_on(self, alias: impl Into<Name>, index: impl Into<Name>) -> Self {
        self.hint(AliasHint { alias: alias.into(), index: index.into(), is_forced: false })
    }

    fn hint(mut self, hint: AliasHint) -> Self {
        self.alias_hints.push(hint);
        self
    }

    /// Whether the hints let `scan` be read through `index`, or else without one.
    pub(crate) fn allows(&self, scan: &Scan, index: Option<&Index>) -> bool {
        let is_named = |name: &Name| index.is_some_and(|index| index.name == *name);
        let hints = |is_forced| {
            let hints = self.alias_hints.iter();
            hints
                .filter(move |it| it.is_forced == is_forced && it.is_about(scan))
                .map(|it| &it.index)
        };
        !self.forbidden_indexes.iter().chain(hints(false)).any(is_named)
            && (hints(true).next().is_none() || hints(true).any(is_named))
    }

    /// Uses `method` for the join at which the tables with these aliases come together, in whichever
    /// order is then cheapest. If no plan has such a join, planning fails.
    ///
    /// The method is `HashJoin`, `MergeJoin`, `NestedLoopJoin`, `IndexLookupJoin` or `Apply`.
    pub fn force_join(
        mut self,
        aliases: impl IntoIterator<Item = impl Into<Name>>,
        method: Method,
    ) -> Self {
        let aliases = aliases.into_iter().map(Into::into).collect();
        self.join_hints.push(JoinHint { aliases, method });
        self
    }

    /// Asks for a result with the named [`Property`](crate::Property).
    pub fn require(mut self, property: impl Into<Name>) -> Self {
        self.properties.push(property.into());
        self
    }

    /// Stops exploring after this much work, one unit being one operator offered. The default is
    /// 100,000. Unlike a deadline, it gives the same plan every time.
    pub fn work_budget(self, work: u64) -> Self {
        Self { work_budget: Some(work), ..self }
    }

    /// Stops exploring at this time, and takes the best plan so far.
    pub fn deadline(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Stops exploring once any thread sets `flag`, and takes the best plan so far.
    pub fn cancel_on(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: Some(flag), ..self }
    }
}
