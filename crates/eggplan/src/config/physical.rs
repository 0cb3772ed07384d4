//! Physical operators and properties of the embedder's own.

use std::fmt;
use std::sync::Arc;

use super::{Method, Methods};
use crate::ir::{ColumnSet, Distribution, Extension, Name, Operator, Rel, SortKey, Table};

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
    pub(crate) operator: Extension,
    pub(crate) inputs: Vec<Properties>,
    pub(crate) gives: Properties,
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
    pub(crate) order: Vec<SortKey>,
    pub(crate) distribution: Distribution,
    pub(crate) properties: Vec<Name>,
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
    pub(crate) kept_by: Methods,
    pub(crate) stored_in: Arc<dyn Fn(&Table) -> bool + Send + Sync>,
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

    pub(crate) fn enforcer_over(&self, columns: &ColumnSet) -> Extension {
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
