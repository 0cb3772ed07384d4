//! Putting an optimizer together.

use std::sync::Arc;

use itertools::Itertools;

use super::Optimizer;
use crate::config::{Env, Implement};
use crate::cost::CostModel;
use crate::egraph::Rewrite;
use crate::index::{IndexKind, IndexKinds};
use crate::ir::{Catalog, MemoryStatistics, Name, Rel, Statistics};
use crate::memo::RuleSet;
use crate::rules;
use crate::views::Views;
use crate::{Engine, Error, Implementation, Property, Rule};

type RuleFilter = Arc<dyn Fn(&Rel) -> bool + Send + Sync>;

/// The parts of an [`Optimizer`]. Only the catalog has no default.
#[must_use]
pub struct OptimizerBuilder {
    catalog: Arc<dyn Catalog>,
    statistics: Arc<dyn Statistics>,
    engine: Engine,
    cost_model: Option<Arc<dyn CostModel>>,
    rules: Vec<Rule>,
    rewrites: Vec<Rewrite>,
    disabled: Vec<Name>,
    restrictions: Vec<(Name, RuleFilter)>,
    index_kinds: IndexKinds,
    implementations: Vec<Implement>,
    properties: Vec<Property>,
}

impl OptimizerBuilder {
    pub(super) fn new(catalog: Arc<dyn Catalog>) -> Self {
        Self {
            catalog,
            statistics: Arc::new(MemoryStatistics::new()),
            engine: Engine::default(),
            cost_model: None,
            rules: rules::builtin(),
            rewrites: Vec::new(),
            disabled: Vec::new(),
            restrictions: Vec::new(),
            index_kinds: IndexKinds::builtin(),
            implementations: Vec::new(),
            properties: Vec::new(),
        }
    }

    /// The source of row counts and column statistics.
    pub fn statistics(self, statistics: impl Statistics + 'static) -> Self {
        Self { statistics: Arc::new(statistics), ..self }
    }

    /// What the engine can do.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// What each operator costs, in place of the engine's prices. To keep those for the operators
    /// that it does not override, its [`CostModel::weights`] should return [`Engine::weights`].
    ///
    /// ```
    /// use eggplan::cost::{CostModel, Size, Weights};
    /// use eggplan::{Engine, Optimizer, ir::MemoryCatalog};
    ///
    /// struct SlowSorts(Weights);
    ///
    /// impl CostModel for SlowSorts {
    ///     fn weights(&self) -> &Weights {
    ///         &self.0
    ///     }
    ///
    ///     fn sort(&self, input: Size) -> f64 {
    ///         10.0 * self.0.sort(input)
    ///     }
    /// }
    ///
    /// let engine = Engine::duckdb();
    /// let costs = SlowSorts(engine.weights().clone());
    /// Optimizer::builder(MemoryCatalog::new()).engine(engine).cost_model(costs).build()?;
    /// # Ok::<(), eggplan::Error>(())
    /// ```
    pub fn cost_model(self, cost_model: impl CostModel + 'static) -> Self {
        Self { cost_model: Some(Arc::new(cost_model)), ..self }
    }

    /// Adds a rule.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Adds a rule that is written as a plain egg rewrite.
    pub fn egg_rule(mut self, rewrite: Rewrite) -> Self {
        self.rewrites.push(rewrite);
        self
    }

    /// Switches off the named rule.
    pub fn disable_rule(mut self, name: impl Into<Name>) -> Self {
        self.disabled.push(name.into());
        self
    }

    /// Shows the named typed rule only the plans that `allow` accepts.
    pub fn restrict_rule(
        mut self,
        name: impl Into<Name>,
        allow: impl Fn(&Rel) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.restrictions.push((name.into(), Arc::new(allow)));
        self
    }

    /// Adds a physical operator of the embedder's own. `implement` is asked about every logical
    /// operator, and says how to run those that it can.
    pub fn implementation(
        mut self,
        implement: impl Fn(&Rel) -> Option<Implementation> + Send + Sync + 'static,
    ) -> Self {
        self.implementations.push(Arc::new(implement));
        self
    }

    /// Says what the indexes of the named [kind](crate::ir::Index::kind) serve. It takes the place of
    /// any built-in kind of that name.
    pub fn index_kind(mut self, name: impl Into<Name>, kind: impl IndexKind + 'static) -> Self {
        self.index_kinds.add(name.into(), kind);
        self
    }

    /// Adds a physical property of the embedder's own.
    pub fn property(mut self, property: Property) -> Self {
        self.properties.push(property);
        self
    }

    /// The optimizer. It fails if a rule that is disabled or restricted does not exist, if two
    /// rules or two properties share a name, if there are more than 64 properties, or if one of
    /// the catalog's materialized views is malformed.
    pub fn build(mut self) -> Result<Optimizer, Error> {
        let typed: Vec<Name> = self.rules.iter().map(|rule| rule.name().into()).collect();
        let plain = self.rewrites.iter().map(|rewrite| Name::from(rewrite.name.as_str()));
        let all: Vec<Name> = typed.iter().cloned().chain(plain).collect();
        require_distinct("rule", all.iter())?;
        require_distinct("property", self.properties.iter().map(|property| &property.name))?;
        if self.properties.len() > Property::MOST {
            return Err(Error::TooMany { what: "properties", limit: Property::MOST });
        }
        for name in &self.disabled {
            Error::position("rule", name, all.iter())?;
        }
        for (name, allow) in self.restrictions {
            let rule = &mut self.rules[Error::position("typed rule", &name, typed.iter())?];
            *rule = rule.clone().only_where(move |rel| allow(rel));
        }
        // It would be shown most operators of every query.
        if self.engine.sources.is_empty() {
            self.disabled.push(rules::SPLIT_FOR_SOURCE.into());
        }
        let enabled = |name: &str| !self.disabled.iter().any(|disabled| disabled == name);
        self.rules.retain(|rule| enabled(rule.name()));
        self.rewrites.retain(|rewrite| enabled(rewrite.name.as_str()));
        let env = Env {
            catalog: self.catalog,
            cost_model: self.cost_model.unwrap_or_else(|| Arc::new(self.engine.weights().clone())),
            engine: self.engine,
            index_kinds: self.index_kinds,
            implementations: self.implementations,
            properties: self.properties,
        };
        let mut optimizer = Optimizer {
            env: Arc::new(env),
            views: Arc::new(Views::new(self.statistics)),
            rules: RuleSet::new(self.rules, self.rewrites)?,
            has_own_rules: all.len() > rules::builtin().len(),
            disabled_rules: self.disabled,
        };
        for view in optimizer.catalog().materialized_views() {
            optimizer.add_view(view)?;
        }
        Ok(optimizer)
    }
}

fn require_distinct<'a>(
    kind: &'static str,
    names: impl Iterator<Item = &'a Name>,
) -> Result<(), Error> {
    names
        .duplicates()
        .next()
        .map_or(Ok(()), |name| Err(Error::DuplicateName { kind, name: name.clone() }))
}
