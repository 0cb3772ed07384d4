//! What a rule is.

use std::fmt;
use std::sync::Arc;

use crate::RuleContext;
use crate::ir::{Name, Op, Rel};

type Rewrite = dyn Fn(&Rel, &mut RuleContext<'_, '_>) + Send + Sync;

/// A rewrite that adds alternatives to the memo. It never removes one or picks a winner.
///
/// It is called once for each operator of its kind that enters the memo, and
/// [offers](RuleContext::offer) plans that give the same rows and columns.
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
    pub(crate) triggers: Vec<Trigger>,
    pub(crate) rewrite: Arc<Rewrite>,
    /// Whether it orders whole trees of joins. It then sees a join again that turns up as the top
    /// of such a tree, and none if the order is pinned.
    pub(crate) orders_joins: bool,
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
            triggers: triggers.into(),
            rewrite: Arc::new(rewrite),
            orders_joins: false,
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

    pub(crate) fn ordering_joins(self) -> Self {
        Self { orders_joins: true, ..self }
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
            pub(crate) const ALL: &[Self] = &[$(Self::$kind),*];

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
}
