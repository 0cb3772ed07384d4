//! A built-in function is stored by name. One of the embedder's own is stored with what was
//! declared about it, and gets its code back from a registry.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::registry::{Registry, changed, missing};
use super::stored_as;
use crate::{
    AggregateFunction, DataType, Expr, ExprKind, Functions, Name, Notation, NullBehavior,
    ScalarFunction, Volatility,
};

#[derive(Serialize, Deserialize)]
enum Scalar {
    Builtin(Name),
    Own {
        name: Name,
        volatility: Volatility,
        nulls: NullBehavior,
        can_fail: bool,
        selectivity: Option<f64>,
        #[serde(default)]
        notation: Notation,
        #[serde(default)]
        has_evaluation: bool,
    },
}

stored_as!(
    ScalarFunction,
    Scalar,
    |function| match function.builtin_name() {
        Some(name) => Scalar::Builtin(name.into()),
        None => Scalar::Own {
            name: function.name().into(),
            volatility: function.volatility(),
            nulls: function.null_behavior(),
            can_fail: function.can_fail(),
            selectivity: function.selectivity(),
            notation: function.notation(),
            has_evaluation: function.has_evaluation(),
        },
    },
    |stored| match stored {
        Scalar::Builtin(name) => builtin(Functions::builtin().scalar(&name), &name),
        Scalar::Own {
            name,
            volatility,
            nulls,
            can_fail,
            selectivity,
            notation,
            has_evaluation,
        } => {
            if has_evaluation
                && Registry::current().is_some_and(|it| namesakes(&it, &name).next().is_none())
            {
                return Err(missing("function", &name));
            }
            // Each stored call has its own type.
            let function = ScalarFunction::new(name, DataType::Unknown)
                .with_notation(notation)
                .with_volatility(volatility)
                .with_null_behavior(nulls);
            let function = selectivity.into_iter().fold(function, ScalarFunction::with_selectivity);
            Ok(if can_fail { function } else { function.infallible() })
        }
    }
);

#[derive(Serialize, Deserialize)]
enum Aggregate {
    Builtin(Name),
    Own {
        name: Name,
        result: DataType,
        ignores_duplicates: bool,
        rollup: Rollup,
        #[serde(default)]
        notation: Notation,
        #[serde(default)]
        has_evaluation: bool,
    },
}

#[derive(Serialize, Deserialize)]
enum Rollup {
    None,
    Itself,
    By(AggregateFunction),
}

stored_as!(
    AggregateFunction,
    Aggregate,
    |function| {
        let (name, call) = (function.name().into(), function.call(Vec::new()));
        let rollup = match function.rollup() {
            _ if function.builtin().is_some() => return Aggregate::Builtin(name),
            Some(merge) if merge == function => Rollup::Itself,
            Some(merge) => Rollup::By(merge.clone()),
            None => Rollup::None,
        };
        let ignores_duplicates = call.ignores_duplicates();
        let (notation, has_evaluation) = (function.notation(), function.has_evaluation());
        Aggregate::Own {
            name,
            result: call.data_type,
            ignores_duplicates,
            rollup,
            notation,
            has_evaluation,
        }
    },
    |stored| match stored {
        Aggregate::Builtin(name) => builtin(Functions::builtin().aggregate(&name), &name),
        Aggregate::Own { name, result, ignores_duplicates, rollup, notation, has_evaluation } => {
            let function = AggregateFunction::new(name, result).with_notation(notation);
            let function = match rollup {
                Rollup::None => function,
                Rollup::Itself => function.rolls_up_by_itself(),
                Rollup::By(merge) => function.rolls_up_by(merge),
            };
            let stored = if ignores_duplicates { function.ignoring_duplicates() } else { function };
            aggregate_with_code(stored, has_evaluation)
        }
    }
);

/// The functions and operators of the embedder's own that have this name.
fn namesakes<'r>(registry: &'r Registry, name: &str) -> impl Iterator<Item = &'r ScalarFunction> {
    let functions = &registry.functions;
    let operators = functions.operators().get(name).into_iter().flatten();
    operators.chain(functions.scalar(name)).filter(|it| it.builtin_name().is_none())
}

/// The expression with the registry's function, if it calls one. Operators may share a symbol, so
/// the arguments decide.
pub(super) fn with_code(expr: Expr) -> Result<Expr, String> {
    let ExprKind::Call(stored, arguments) = expr.kind() else { return Ok(expr) };
    let Some(registry) = stored.builtin_name().is_none().then(Registry::current).flatten() else {
        return Ok(expr);
    };
    let promises = |it: &ScalarFunction| (it.volatility(), it.null_behavior(), it.can_fail());
    let all: Vec<_> = namesakes(&registry, stored.name()).collect();
    let alike = all.iter().filter(|it| promises(it) == promises(stored));
    let mut calls = alike.filter_map(|function| match all.len() {
        1 => function.call(arguments.clone()),
        _ => function.coerced_call(arguments.clone()).ok(),
    });
    // A symbol such as `@>` may also be the engine's own, for other types.
    let is_meant = |it: &&ScalarFunction| {
        it.notation() == stored.notation() && it.coerced_call(arguments.clone()).is_ok()
    };
    match calls.find(|call| *call == expr) {
        Some(call) => Ok(call),
        None if all.iter().any(is_meant) => Err(changed("function", stored.name())),
        None => Ok(expr.clone()),
    }
}

fn aggregate_with_code(
    stored: AggregateFunction,
    has_evaluation: bool,
) -> Result<AggregateFunction, String> {
    let Some(registry) = Registry::current() else { return Ok(stored) };
    let promises = |function: &AggregateFunction| {
        let call = function.call(Vec::new());
        (call.ignores_duplicates(), call.data_type, function.rollup().cloned())
    };
    match registry.functions.aggregate(stored.name()).filter(|it| it.builtin().is_none()) {
        Some(own) if promises(own) == promises(&stored) => Ok(own.clone()),
        Some(_) => Err(changed("aggregate", stored.name())),
        None if has_evaluation => Err(missing("aggregate", stored.name())),
        None => Ok(stored),
    }
}

fn builtin<F: Clone>(found: Option<&F>, name: &str) -> Result<F, String> {
    found.cloned().ok_or_else(|| format!("there is no built-in function {name}"))
}
