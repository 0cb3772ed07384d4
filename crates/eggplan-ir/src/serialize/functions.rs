//! A built-in function is stored by name. One of the embedder's own is stored with what was
//! declared about it, and comes back without its code.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::stored_as;
use crate::{
    AggregateFunction, DataType, Functions, Name, Notation, NullBehavior, ScalarFunction,
    Volatility,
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
        },
    },
    |stored| match stored {
        Scalar::Builtin(name) => builtin(Functions::builtin().scalar(&name), &name),
        Scalar::Own { name, volatility, nulls, can_fail, selectivity, notation } => {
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
        let notation = function.notation();
        Aggregate::Own { name, result: call.data_type, ignores_duplicates, rollup, notation }
    },
    |stored| match stored {
        Aggregate::Builtin(name) => builtin(Functions::builtin().aggregate(&name), &name),
        Aggregate::Own { name, result, ignores_duplicates, rollup, notation } => {
            let function = AggregateFunction::new(name, result).with_notation(notation);
            let function = match rollup {
                Rollup::None => function,
                Rollup::Itself => function.rolls_up_by_itself(),
                Rollup::By(merge) => function.rolls_up_by(merge),
            };
            Ok(if ignores_duplicates { function.ignoring_duplicates() } else { function })
        }
    }
);

fn builtin<F: Clone>(found: Option<&F>, name: &str) -> Result<F, String> {
    found.cloned().ok_or_else(|| format!("there is no built-in function {name}"))
}
