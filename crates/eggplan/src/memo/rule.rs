//! What a rule is.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use egg::{Applier, Id, PatternAst, SearchMatches, Searcher, Subst, Symbol, Var};

use super::language::{Analysis, EGraph, Node};
use super::{Binding, OtherInput, RuleContext, member};
use crate::ir::{Name, Op, Rel};

type Body = dyn Fn(&Rel, &mut RuleContext<'_, '_>) + Send + Sync;

/// A rewrite that adds alternatives to the memo. It never removes one or picks a winner.
///
/// It is called for each operator of its kind that enters the memo, and again over each member that
/// one of its inputs gains. It [offers](RuleContext::offer) plans that give the same rows and columns.
/// The optimizer runs it as the searcher and the applier of an [`egg::Rewrite`].
///
/// ```
/// use eggplan::ir::{Limit, Op};
/// use eggplan::{Optimizer, Rule, Trigger};
///
/// // For an engine in which no result has a billion rows.
/// let rule = Rule::on("drop-huge-limit", Trigger::Limit, |rel, _context| {
///     let (Op::Limit(limit), [input]) = rel.parts() else { return None };
///     (*limit == Limit::first(1_000_000_000, vec![])).then(|| input.clone())
/// });
/// # let mut catalog = eggplan::ir::MemoryCatalog::new();
/// # eggplan::sql::load_schema("CREATE TABLE sales (id int PRIMARY KEY, price int)", &mut catalog)?;
/// let optimizer = Optimizer::builder(catalog).rule(rule).build()?;
/// let plan = optimizer.plan_sql("SELECT * FROM sales LIMIT 1000000000")?;
/// assert_eq!(plan.physical().root.op.name(), "TableScan");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Rule {
    name: Name,
    /// The kinds of operator that it looks at.
    pub(super) triggers: Kinds,
    /// The kinds of input that it is matched again for.
    inputs: Kinds,
    rewrite: Arc<Body>,
}

impl Rule {
    /// A rule that looks at the operators of the given kinds.
    pub fn new(
        name: impl Into<Name>,
        triggers: impl Into<Vec<Trigger>>,
        rewrite: impl Fn(&Rel, &mut RuleContext<'_, '_>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            triggers: triggers.into().into_iter().collect(),
            rewrite: Arc::new(rewrite),
            inputs: Kinds(u64::MAX),
        }
    }

    /// A rule that offers at most one alternative: the one that `rewrite` returns.
    pub fn on(
        name: impl Into<Name>,
        trigger: Trigger,
        rewrite: impl Fn(&Rel, &mut RuleContext<'_, '_>) -> Option<Rel> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, [trigger], move |rel, context| {
            if let Some(alternative) = rewrite(rel, context) {
                context.offer(alternative);
            }
        })
    }

    /// The same rule, matched again only when an input's class gains a member of one of these kinds,
    /// perhaps under a projection or a filter. This spares the work of offers that would repeat an
    /// earlier one: a rule that does not look into its inputs needs none.
    #[must_use]
    pub fn looking_into(self, inputs: impl Into<Vec<Trigger>>) -> Self {
        Self { inputs: inputs.into().into_iter().collect(), ..self }
    }

    /// The same rule, shown only the plans that `allow` accepts.
    pub(crate) fn only_where(self, allow: impl Fn(&Rel) -> bool + Send + Sync + 'static) -> Self {
        let inner = self.rewrite;
        let rewrite = move |rel: &Rel, context: &mut RuleContext<'_, '_>| {
            if allow(rel) {
                inner(rel, context);
            }
        };
        Self { rewrite: Arc::new(rewrite), ..self }
    }

    /// The name by which it is reported and disabled.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Rule {
    /// Whether it looks at such a tree.
    #[inline]
    fn looks_at(&self, binding: &Binding) -> bool {
        let looks_into = |other: &OtherInput| {
            let mut below = &other.tree;
            while let (Op::Project(_) | Op::Filter(_), [input]) = below.parts() {
                below = input;
            }
            self.inputs.contains(Trigger::of(below.op()))
        };
        self.triggers.contains(binding.kind) && binding.other_input.as_ref().is_none_or(looks_into)
    }

    /// Its matches among the bindings at these positions.
    fn matches<'r>(
        &'r self,
        egraph: &EGraph,
        positions: Range<usize>,
    ) -> impl Iterator<Item = SearchMatches<'r, Node>> {
        let bindings = &egraph.analysis.bindings;
        positions.filter(|&at| self.looks_at(&bindings[at])).map(|at| {
            let mut subst = Subst::default();
            subst.insert(binding_var(), at.into());
            let eclass = egraph.find(bindings[at].member);
            SearchMatches { eclass, substs: vec![subst], ast: None }
        })
    }
}

/// A set of triggers.
#[derive(Clone, Copy)]
pub(super) struct Kinds(u64);

impl Kinds {
    fn contains(self, kind: Trigger) -> bool {
        self.0 & 1 << kind as u32 != 0
    }

    pub(super) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl FromIterator<Trigger> for Kinds {
    fn from_iter<I: IntoIterator<Item = Trigger>>(kinds: I) -> Self {
        Self(kinds.into_iter().fold(0, |bits, kind| bits | 1 << kind as u32))
    }
}

/// The one variable of a match. It holds the position of a binding.
fn binding_var() -> Var {
    Var::from_u32(0)
}

impl Searcher<Node, Analysis> for Rule {
    /// Only what is new is searched, since an older match has fired.
    fn search_with_limit(&self, egraph: &EGraph, limit: usize) -> Vec<SearchMatches<'_, Node>> {
        self.matches(egraph, egraph.analysis.fresh.clone()).take(limit).collect()
    }

    fn search_eclass_with_limit(
        &self,
        egraph: &EGraph,
        eclass: Id,
        limit: usize,
    ) -> Option<SearchMatches<'_, Node>> {
        let all = self.matches(egraph, 0..egraph.analysis.bindings.len());
        let own = all.filter(|it| it.eclass == egraph.find(eclass)).flat_map(|it| it.substs);
        Some(SearchMatches { eclass, substs: own.take(limit).collect(), ast: None })
            .filter(|it| !it.substs.is_empty())
    }

    fn vars(&self) -> Vec<Var> {
        vec![binding_var()]
    }
}

impl Applier<Node, Analysis> for Rule {
    fn apply_one(
        &self,
        egraph: &mut EGraph,
        eclass: Id,
        subst: &Subst,
        _: Option<&PatternAst<Node>>,
        _: Symbol,
    ) -> Vec<Id> {
        let rule = egraph.analysis.rule;
        let Some(&binding) =
            subst.get(binding_var()).filter(|&&it| egraph.analysis.fired.insert((rule, it)))
        else {
            return Vec::new();
        };
        let Binding { member: top, other_input, .. } =
            &egraph.analysis.bindings[usize::from(binding)];
        let own = &member(egraph, *top).rel;
        let rel = match other_input {
            Some(other) => super::saturate::with_input(own, other.position, &other.tree),
            None => own.clone(),
        };
        let added =
            RuleContext::run(egraph, binding.into(), |context| (self.rewrite)(&rel, context));
        vec![eclass; added]
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

macro_rules! triggers {
    ($($kind:ident)*) => {
        /// The kind of operator that a [`Rule`] looks at.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Trigger {
            $(#[doc = concat!("[`Op::", stringify!($kind), "`].")] $kind,)*
        }

        impl Trigger {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The kind of `op`.
            pub fn of(op: &Op) -> Self {
                match op {
                    $(Op::$kind(_) => Self::$kind,)*
                    _ => Self::Extension,
                }
            }
        }
    };
}

triggers! {
    Scan Values Filter Project Join Apply Aggregate Window Limit SetOp With CteScan Recursive Extension
    FunctionScan Lock Write
}
