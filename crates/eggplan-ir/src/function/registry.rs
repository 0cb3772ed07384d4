//! Finds functions by name.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::{
    AggregateFunction, BuiltinAggregate, OwnType, ScalarFunction, Server, TableFunction, builtin,
};
use crate::{DataType, Expr, ExprKind, Name, TypeError, Value};

/// The functions that queries may call. It starts with the built-in ones.
#[derive(Clone, Debug)]
pub struct Functions {
    scalars: BTreeMap<Name, ScalarFunction>,
    aggregates: BTreeMap<Name, AggregateFunction>,
    operators: BTreeMap<Name, Vec<ScalarFunction>>,
    constants: BTreeMap<Name, Constants>,
    tables: BTreeMap<Name, TableFunction>,
    server: Arc<Server>,
}

/// Reads the constants of one of the embedder's types.
#[derive(Clone)]
struct Constants(Arc<ReadConstant>);

type ReadConstant = dyn Fn(&str) -> Result<String, String> + Send + Sync;

impl std::fmt::Debug for Constants {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Constants")
    }
}

impl Default for Functions {
    fn default() -> Self {
        Self::builtin().clone()
    }
}

impl Functions {
    /// The built-in functions alone.
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Functions> = LazyLock::new(|| {
            let mut all = Functions {
                scalars: BTreeMap::new(),
                aggregates: BTreeMap::new(),
                operators: BTreeMap::new(),
                constants: BTreeMap::new(),
                tables: BTreeMap::new(),
                server: Arc::default(),
            };
            builtin::scalars().into_iter().for_each(|scalar| all.add_scalar(scalar.into_builtin()));
            BuiltinAggregate::ALL.iter().for_each(|(each, _)| all.add_aggregate(each.function()));
            all
        });
        &BUILTIN
    }

    /// Adds a scalar function, in place of any with its name.
    pub fn add_scalar(&mut self, function: ScalarFunction) {
        self.scalars.insert(function.name().into(), function);
    }

    /// Adds an aggregate, in place of any with its name.
    pub fn add_aggregate(&mut self, function: AggregateFunction) {
        self.aggregates.insert(function.name().into(), function);
    }

    /// Adds an infix or prefix operator, which is a function whose name is a symbol such as `<->`.
    ///
    /// Several may share a symbol, and the first that takes the operands is called. One such as
    /// `+` keeps its usual meaning for other operands. A comparison cannot be replaced.
    pub fn add_operator(&mut self, operator: ScalarFunction) {
        self.operators.entry(operator.name().into()).or_default().push(operator);
    }

    /// Adds a type that DDL and casts may name, in lower case, and gives it.
    ///
    /// `read` checks the text of a constant such as `'[1, 2]'::vector` and gives its one spelling,
    /// or says what is wrong. The plan holds that spelling as a [`Value::Text`] of this type.
    pub fn add_type(
        &mut self,
        name: &str,
        read: impl Fn(&str) -> Result<String, String> + Send + Sync + 'static,
    ) -> DataType {
        self.constants.insert(name.into(), Constants(Arc::new(read)));
        self.server_mut().add_type(None, name, OwnType::Ordered(DataType::other(name)));
        DataType::other(name)
    }

    /// The operators that were added, by their symbols.
    pub fn operators(&self) -> &BTreeMap<Name, Vec<ScalarFunction>> {
        &self.operators
    }

    /// The constant that `value` is, if it casts text to a type that was [added](Self::add_type).
    pub fn constant(&self, value: &Expr) -> Result<Option<Expr>, TypeError> {
        if let (ExprKind::Cast(text), DataType::Other(name)) = (value.kind(), value.data_type())
            && let Some(Constants(read)) = self.constants.get(&**name)
            && let Some(Value::Text(text)) = text.as_literal()
        {
            let invalid = |why| TypeError(format!("{text:?} is not a valid {name}: {why}"));
            let constant = ExprKind::Literal(read(text).map_err(invalid)?.into());
            return Ok(Some(Expr::new(constant, value.data_type().clone())));
        }
        Ok(None)
    }

    /// Adds a function that gives rows, in place of any with its name.
    pub fn add_table(&mut self, function: TableFunction) {
        self.tables.insert(function.name().into(), function);
    }

    /// The function of exactly this name that was [added](Self::add_table) to give rows.
    pub fn table(&self, name: &str) -> Option<&TableFunction> {
        self.tables.get(name)
    }

    /// The scalar function of exactly this name.
    pub fn scalar(&self, name: &str) -> Option<&ScalarFunction> {
        self.scalars.get(name)
    }

    /// The aggregate of exactly this name.
    pub fn aggregate(&self, name: &str) -> Option<&AggregateFunction> {
        self.aggregates.get(name)
    }

    /// What a PostgreSQL database defines besides.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The same, to add to.
    pub fn server_mut(&mut self) -> &mut Server {
        Arc::make_mut(&mut self.server)
    }

    /// Every function's name.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.scalars
            .keys()
            .chain(self.aggregates.keys())
            .chain(self.tables.keys())
            .chain(self.server.names())
    }
}
