//! Physical operators and properties of the embedder's own.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use super::Search;
use super::contest::{Contest, How, Proposal};
use super::goal::{Goal, needed_order};
use crate::cost::Size;
use crate::engine::Methods;
use crate::ir::{ColumnSet, Distribution, Extension, Name, Operator, Rel, SortKey, Table};
use crate::memo::ClassId;
use crate::{Error, Method};

pub(crate) type Implement = Arc<dyn Fn(&Rel) -> Option<Implementation> + Send + Sync>;

/// A way to run one logical operator, over the same inputs, with an operator of the embedder's own.
///
/// [`CostModel::extension`](crate::cost::CostModel::extension) prices it.
///
/// ```
/// use eggplan::ir::{Extension, Op, Operator};
/// use eggplan::{Engine, Implementation, Method, Optimizer};
///
/// #[derive(Debug)]
/// struct VectorFilter;
///
/// impl Operator for VectorFilter {
///     fn name(&self) -> &str {
///         "VectorFilter"
///     }
/// }
///
/// # let mut catalog = eggplan::ir::MemoryCatalog::new();
/// # eggplan::sql::load_schema("CREATE TABLE sales (id int PRIMARY KEY, price int)", &mut catalog)?;
/// let optimizer = Optimizer::builder(catalog)
///     .engine(Engine::default().without(Method::Filter))
///     .implementation(|rel| {
///         let Op::Filter(conjuncts) = rel.op() else { return None };
///         let mut filter = Extension::new(VectorFilter);
///         (filter.arguments, filter.passed) = (conjuncts.clone(), rel.columns().clone());
///         Some(Implementation::new(filter))
///     })
///     .build()?;
/// let plan = optimizer.plan_sql("SELECT * FROM sales WHERE price > 5")?;
/// assert_eq!(plan.physical().root.op.name(), "VectorFilter");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Implementation {
    pub(super) operator: Extension,
    inputs: Vec<Properties>,
    gives: Properties,
}

impl Implementation {
    /// Runs `operator` on one worker, on inputs in any order.
    pub fn new(operator: Extension) -> Self {
        Self { operator, inputs: Vec::new(), gives: Properties::new() }
    }

    /// What its inputs must be like, from the first on.
    pub fn needing(self, inputs: impl IntoIterator<Item = Properties>) -> Self {
        Self { inputs: inputs.into_iter().collect(), ..self }
    }

    /// What its result is like.
    pub fn giving(self, gives: Properties) -> Self {
        Self { gives, ..self }
    }
}

/// The physical properties of an [`Implementation`]'s input or result.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Properties {
    order: Vec<SortKey>,
    distribution: Distribution,
    properties: Vec<Name>,
}

impl Properties {
    /// On one worker, in any order.
    pub fn new() -> Self {
        Self::default()
    }

    /// In this order.
    pub fn ordered_by(self, order: impl Into<Vec<SortKey>>) -> Self {
        Self { order: order.into(), ..self }
    }

    /// Spread like this.
    pub fn distributed(self, distribution: Distribution) -> Self {
        Self { distribution, ..self }
    }

    /// With the named [`Property`].
    pub fn with(mut self, property: impl Into<Name>) -> Self {
        self.properties.push(property.into());
        self
    }
}

/// A physical property of the embedder's own, such as being on a GPU. An optimizer takes up to 64.
///
/// [`Options::require`](crate::Options::require) and [`Properties::with`] ask for it, and the search
/// puts its enforcer wherever that is cheapest.
///
/// ```
/// use eggplan::ir::Operator;
/// use eggplan::{Method, Optimizer, Options, Property, sql};
///
/// #[derive(Debug)]
/// struct Upload;
///
/// impl Operator for Upload {
///     fn name(&self) -> &str {
///         "Upload"
///     }
/// }
///
/// # let mut catalog = eggplan::ir::MemoryCatalog::new();
/// # eggplan::sql::load_schema("CREATE TABLE sales (id int PRIMARY KEY, price int)", &mut catalog)?;
/// let on_gpu = Property::new("on-gpu", Upload).kept_by([Method::Filter]);
/// let optimizer = Optimizer::builder(catalog).property(on_gpu).build()?;
/// let query = sql::bind("SELECT * FROM sales", optimizer.catalog())?;
/// let plan = optimizer.plan_with(&query, &Options::new().require("on-gpu"))?;
/// assert_eq!(plan.physical().root.op.name(), "Upload");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Property {
    pub(crate) name: Name,
    enforcer: Extension,
    pub(super) kept_by: Methods,
    pub(super) stored_in: Arc<dyn Fn(&Table) -> bool + Send + Sync>,
}

impl Property {
    /// A goal has one bit for each.
    pub(crate) const MOST: usize = u64::BITS as usize;

    /// A property that `enforcer` gives to its input's rows, keeping their order and place.
    pub fn new(name: impl Into<Name>, enforcer: impl Operator) -> Self {
        let (name, enforcer) = (name.into(), Extension::new(enforcer));
        Self { name, enforcer, kept_by: Methods::default(), stored_in: Arc::new(|_| false) }
    }

    /// The methods whose result has it if their first input does (for a set operation, all inputs).
    pub fn kept_by(self, methods: impl IntoIterator<Item = Method>) -> Self {
        Self { kept_by: methods.into_iter().collect(), ..self }
    }

    /// The tables whose scans have it.
    pub fn stored_in(self, has_it: impl Fn(&Table) -> bool + Send + Sync + 'static) -> Self {
        Self { stored_in: Arc::new(has_it), ..self }
    }

    pub(super) fn enforcer_over(&self, columns: &ColumnSet) -> Extension {
        let mut enforcer = self.enforcer.clone();
        enforcer.passed = columns.clone();
        enforcer
    }
}

impl fmt::Debug for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl<'q> Search<'_, 'q> {
    pub(super) fn property_bits(&self, names: &[Name]) -> Result<u64, Error> {
        let known = self.session.optimizer.properties.iter().map(|it| &it.name);
        let bit = |name| Ok::<u64, Error>(1 << Error::position("property", name, known.clone())?);
        names.iter().try_fold(0, |bits, name| Ok(bits | bit(name)?))
    }

    /// The properties that `goal` needs, each with its position.
    pub(super) fn properties_of(
        &self,
        goal: &Goal,
    ) -> impl Iterator<Item = (usize, &'q Property)> + use<'q> {
        let (all, bits) = (&self.session.optimizer.properties, goal.properties);
        all.iter().enumerate().filter(move |(position, _)| bits & (1 << position) != 0)
    }

    /// Proposes the embedder's ways to run the member, and tells whether there are any.
    pub(super) fn own_operators(&mut self, contest: &mut Contest<'_>, inputs: &[ClassId]) -> bool {
        let (rel, mut any) = (self.memo.rel(contest.member), false);
        for implementation in self.session.optimizer.implementations.iter().filter_map(|it| it(rel))
        {
            any = true;
            self.propose_own(contest, implementation, inputs);
        }
        any
    }

    /// A logical operator of the embedder's own that has no implementation runs as itself.
    pub(super) fn extension(
        &mut self,
        contest: &mut Contest<'_>,
        own: &Extension,
        inputs: &[ClassId],
    ) {
        self.propose_own(contest, Implementation::new(own.clone()), inputs);
    }

    fn propose_own(&mut self, contest: &mut Contest<'_>, own: Implementation, inputs: &[ClassId]) {
        let (goal, gives) = (contest.goal, self.goal_for(&own.gives, contest.class));
        let fits = goal.source.is_none()
            && gives.order.starts_with(&goal.order)
            && goal.properties & !gives.properties == 0;
        let blocks = own.operator.operator.is_blocking();
        if !fits
            || (blocks && !inputs.iter().all(|&input| self.ends("a blocking extension", input)))
        {
            return;
        }
        let sizes: Vec<Size> = inputs.iter().map(|&input| self.size(input)).collect();
        let cost = self.cost.extension(&own.operator, &sizes, contest.size);
        self.is_valid(own.operator.operator.name(), cost);
        let (own, plain) = (Rc::new(own), Properties::new());
        let mut proposal = Proposal::new("Extension", How::Own(own.clone()), cost);
        for (position, &input) in inputs.iter().enumerate() {
            let needs = own.inputs.get(position).unwrap_or(&plain);
            proposal = proposal.input(input, self.goal_for(needs, input));
        }
        self.consider(contest, proposal.delivering(gives.place));
    }

    fn goal_for(&mut self, needs: &Properties, class: ClassId) -> Goal {
        let properties = self.property_bits(&needs.properties).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            0
        });
        let is_sharded = self.session.optimizer.engine.workers > 1;
        let place = if is_sharded { needs.distribution.clone() } else { Distribution::Single };
        let order = needed_order(self.memo.first(class), needs.order.iter().copied());
        Goal { order, place, properties, ..Goal::default() }
    }
}
