//! Scalar functions.

use std::sync::Arc;

use crate::{DataType, EvalError, Expr, ExprKind, Name, Notation, TypeError, Value};

/// How far a function's result is fixed by its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Volatility {
    /// Always the same, so it may be folded, indexed and stored in a view.
    Immutable,
    /// The same throughout one statement, like `now()`.
    Stable,
    /// Possibly different at each call, like `random()`.
    Volatile,
}

/// When a function gives NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum NullBehavior {
    /// Exactly when some argument is NULL.
    Propagates,
    /// When some argument is NULL, and perhaps at other times.
    Strict,
    /// Exactly when every argument is NULL, like `coalesce`.
    NullIfAllNull,
    /// Never.
    NeverNull,
    /// Nothing is promised.
    Unknown,
}

type Evaluate = dyn Fn(&[Value]) -> Result<Value, EvalError> + Send + Sync;
type Coerce = dyn Fn(&mut [Expr]) -> Result<(), TypeError> + Send + Sync;
type ResultType = dyn Fn(&[Expr]) -> Option<DataType> + Send + Sync;

/// A scalar function. Two with the same name are the same, unless only one is built in.
#[derive(Clone)]
pub struct ScalarFunction(Arc<Definition>);

#[derive(Clone)]
struct Definition {
    name: Name,
    builtin: bool,
    result_type: Arc<ResultType>,
    coerce: Option<Arc<Coerce>>,
    volatility: Volatility,
    nulls: NullBehavior,
    can_fail: bool,
    fails_only_if: fn(&[Expr]) -> bool,
    selectivity: Option<f64>,
    notation: Notation,
    evaluate: Option<Arc<Evaluate>>,
}

super::identified_by_name!(ScalarFunction);

impl ScalarFunction {
    /// A function of any arguments that gives `result`. Until told otherwise, the optimizer
    /// assumes the worst: that it is volatile, can fail, and does anything with NULLs.
    pub fn new(name: impl Into<Name>, result: DataType) -> Self {
        Self::generic(name, move |_| Some(result.clone()))
    }

    /// A function whose result type follows from its arguments. `None` refuses them.
    pub fn generic(
        name: impl Into<Name>,
        result_type: impl Fn(&[Expr]) -> Option<DataType> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Definition {
            name: name.into(),
            builtin: false,
            result_type: Arc::new(result_type),
            coerce: None,
            volatility: Volatility::Volatile,
            nulls: NullBehavior::Unknown,
            can_fail: true,
            fails_only_if: |_| true,
            selectivity: None,
            notation: Notation::default(),
            evaluate: None,
        }))
    }

    /// Declares the types of its parameters, to which [`coerced_call`](Self::coerced_call)
    /// converts the arguments.
    pub fn with_parameters(self, parameters: impl Into<Vec<DataType>>) -> Self {
        let parameters = parameters.into();
        self.with_coercion(move |arguments| {
            if arguments.len() != parameters.len() {
                return Err(TypeError(format!("it takes {}", parameters.len())));
            }
            arguments.iter_mut().zip(&parameters).try_for_each(|(argument, parameter)| {
                *argument = argument.clone().coerce(parameter)?;
                Ok(())
            })
        })
    }

    pub(super) fn with_coercion(
        self,
        coerce: impl Fn(&mut [Expr]) -> Result<(), TypeError> + Send + Sync + 'static,
    ) -> Self {
        self.edit(|definition| definition.coerce = Some(Arc::new(coerce)))
    }

    /// Declares how far the arguments fix the result.
    pub fn with_volatility(self, volatility: Volatility) -> Self {
        self.edit(|definition| definition.volatility = volatility)
    }

    /// Declares when the result is NULL.
    pub fn with_null_behavior(self, nulls: NullBehavior) -> Self {
        self.edit(|definition| definition.nulls = nulls)
    }

    /// Declares that no arguments make it raise an error.
    pub fn infallible(self) -> Self {
        self.edit(|definition| definition.can_fail = false)
    }

    pub(super) fn failing_only_if(self, risky: fn(&[Expr]) -> bool) -> Self {
        self.edit(|definition| definition.fails_only_if = risky)
    }

    pub(crate) fn can_fail_on(&self, arguments: &[Expr]) -> bool {
        self.0.can_fail && (self.0.fails_only_if)(arguments)
    }

    /// Declares the share of rows for which this boolean function is true.
    pub fn with_selectivity(self, selectivity: f64) -> Self {
        self.edit(|definition| definition.selectivity = Some(selectivity))
    }

    /// Supplies an implementation, for folding constants and for the reference executor.
    /// It is not given NULLs where the declared [`NullBehavior`] already says the answer.
    pub fn with_evaluation(
        self,
        evaluate: impl Fn(&[Value]) -> Result<Value, EvalError> + Send + Sync + 'static,
    ) -> Self {
        self.edit(|definition| definition.evaluate = Some(Arc::new(evaluate)))
    }

    pub(super) fn into_builtin(self) -> Self {
        self.edit(|definition| definition.builtin = true)
    }

    /// Declares how a call is written.
    pub fn with_notation(self, notation: Notation) -> Self {
        self.edit(|definition| definition.notation = notation)
    }

    /// How a call is written.
    pub fn notation(&self) -> Notation {
        self.0.notation
    }

    fn edit(mut self, change: impl FnOnce(&mut Definition)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// The name that SQL calls it by.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name, if this is one of eggplan's own functions, which mean what they do in PostgreSQL.
    pub fn builtin_name(&self) -> Option<&str> {
        self.0.builtin.then(|| self.name())
    }

    /// How far the arguments fix the result.
    pub fn volatility(&self) -> Volatility {
        self.0.volatility
    }

    /// When the result is NULL.
    pub fn null_behavior(&self) -> NullBehavior {
        self.0.nulls
    }

    /// Whether some arguments make it raise an error.
    pub fn can_fail(&self) -> bool {
        self.0.can_fail
    }

    /// The declared share of rows for which it is true.
    pub fn selectivity(&self) -> Option<f64> {
        self.0.selectivity
    }

    /// A call, or `None` if the function does not take these arguments.
    pub fn call(&self, arguments: Vec<Expr>) -> Option<Expr> {
        let data_type = (self.0.result_type)(&arguments)?;
        Some(Expr::new(ExprKind::Call(self.clone(), arguments), data_type))
    }

    /// A call, with the arguments converted to the types that the function takes.
    pub fn coerced_call(&self, mut arguments: Vec<Expr>) -> Result<Expr, TypeError> {
        let coerced = self.0.coerce.as_ref().map_or(Ok(()), |coerce| coerce(&mut arguments));
        let cause = match coerced.map(|()| (self.0.result_type)(&arguments)) {
            Ok(Some(result)) => {
                return Ok(Expr::new(ExprKind::Call(self.clone(), arguments), result));
            }
            Ok(None) => String::new(),
            Err(cause) => format!(": {cause}"),
        };
        let types: Vec<_> = arguments.iter().map(|each| each.data_type().to_string()).collect();
        Err(TypeError(format!("{} does not take ({}){cause}", self.name(), types.join(", "))))
    }

    /// Its value for these arguments.
    pub fn evaluate(&self, arguments: &[Value]) -> Result<Value, EvalError> {
        let strict = matches!(self.0.nulls, NullBehavior::Propagates | NullBehavior::Strict);
        match &self.0.evaluate {
            _ if strict && arguments.iter().any(Value::is_null) => Ok(Value::Null),
            Some(evaluate) => evaluate(arguments),
            None => Err(EvalError::Unsupported(format!("the function {}", self.name()))),
        }
    }
}
