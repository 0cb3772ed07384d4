//! Aggregate functions, and calls of them.

use std::sync::{Arc, LazyLock};

use crate::{ColumnSet, DataType, Direction, EvalError, Expr, Name, Notation, Value};

macro_rules! builtin_aggregates {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// The aggregates that eggplan knows, each as in PostgreSQL.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum BuiltinAggregate {
            $(#[doc = concat!("`", $name, "`.")] $(#[$doc])* $variant,)*
        }

        impl BuiltinAggregate {
            pub(super) const ALL: &[(Self, &str)] = &[$((Self::$variant, $name),)*];
        }
    };
}

builtin_aggregates! {
    /// Without an argument it is `count(*)`.
    Count "count",
    Sum "sum",
    Avg "avg",
    Min "min",
    Max "max",
    BoolAnd "bool_and",
    BoolOr "bool_or",
    VarSamp "var_samp",
    VarPop "var_pop",
    StddevSamp "stddev_samp",
    StddevPop "stddev_pop",
    StringAgg "string_agg",
    /// Some value that is not NULL, if the group has one.
    AnyValue "any_value",
    /// Its arguments are grouping columns. Each gives a bit, set where the row's grouping set
    /// lacks the column, the last argument being the lowest bit.
    Grouping "grouping",
}

type Evaluate = dyn Fn(&[Vec<Value>]) -> Result<Value, EvalError> + Send + Sync;

/// An aggregate function. Two with the same name are the same, unless only one is built in.
#[derive(Clone)]
pub struct AggregateFunction(Arc<Definition>);

#[derive(Clone)]
struct Definition {
    name: Name,
    builtin: Option<BuiltinAggregate>,
    result: DataType,
    rollup: Option<Rollup>,
    ignores_duplicates: bool,
    notation: Notation,
    evaluate: Option<Arc<Evaluate>>,
}

#[derive(Clone)]
enum Rollup {
    Itself,
    By(AggregateFunction),
}

super::identified_by_name!(AggregateFunction);

impl BuiltinAggregate {
    /// The function.
    pub fn function(self) -> AggregateFunction {
        static FUNCTIONS: LazyLock<Vec<AggregateFunction>> = LazyLock::new(|| {
            BuiltinAggregate::ALL.iter().map(|&(builtin, name)| builtin.define(name)).collect()
        });
        FUNCTIONS[self as usize].clone()
    }

    /// A plain call with one argument.
    pub fn of(self, argument: Expr) -> AggregateCall {
        self.function().call(vec![argument])
    }

    fn define(self, name: &str) -> AggregateFunction {
        use BuiltinAggregate::*;
        let function = AggregateFunction::new(name, DataType::Unknown)
            .edit(|definition| definition.builtin = Some(self));
        match self {
            Count => function.rolls_up_by(Sum.define("sum")),
            Sum => function.rolls_up_by_itself(),
            Min | Max | BoolAnd | BoolOr | AnyValue => {
                function.rolls_up_by_itself().ignoring_duplicates()
            }
            _ => function,
        }
    }

    fn result_type(self, argument: Option<&DataType>) -> DataType {
        use BuiltinAggregate::*;
        use DataType::*;
        match (self, argument.unwrap_or(&Unknown)) {
            (Count, _) | (Sum, Int16 | Int32) => Int64,
            (Grouping, _) => Int32,
            (BoolAnd | BoolOr, _) => Boolean,
            (StringAgg, _) => Text,
            (Min | Max | AnyValue, same)
            | (Sum, same @ Float32)
            | (_, same @ (Interval | Other(_))) => same.clone(),
            (_, Float32 | Float64) => Float64,
            _ => DataType::NUMERIC,
        }
    }
}

impl AggregateFunction {
    /// An aggregate of the embedder's own. It must be deterministic.
    pub fn new(name: impl Into<Name>, result: DataType) -> Self {
        Self(Arc::new(Definition {
            name: name.into(),
            builtin: None,
            result,
            rollup: None,
            ignores_duplicates: false,
            notation: Notation::default(),
            evaluate: None,
        }))
    }

    /// Declares that `merge`, over this function's results for the parts of a group, gives its
    /// result for the whole. Over no parts, `merge` must give what this gives over no rows.
    pub fn rolls_up_by(self, merge: AggregateFunction) -> Self {
        self.edit(|definition| definition.rollup = Some(Rollup::By(merge)))
    }

    /// Declares that it merges its own results, as `sum` does.
    pub fn rolls_up_by_itself(self) -> Self {
        self.edit(|definition| definition.rollup = Some(Rollup::Itself))
    }

    /// Declares that repeating a row changes nothing, as with `max`.
    pub fn ignoring_duplicates(self) -> Self {
        self.edit(|definition| definition.ignores_duplicates = true)
    }

    /// Supplies an implementation for the reference executor. It gets each row's arguments.
    pub fn with_evaluation(
        self,
        evaluate: impl Fn(&[Vec<Value>]) -> Result<Value, EvalError> + Send + Sync + 'static,
    ) -> Self {
        self.edit(|definition| definition.evaluate = Some(Arc::new(evaluate)))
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

    /// Which of eggplan's own aggregates this is, if any.
    pub fn builtin(&self) -> Option<BuiltinAggregate> {
        self.0.builtin
    }

    /// Whether some rows may make it raise an error. One that rolls up may be run on any of them.
    pub fn can_fail(&self) -> bool {
        self.0.builtin.is_none() && self.0.rollup.is_none()
    }

    /// The aggregate that merges its partial results.
    ///
    /// For `count` that is `sum`, which needs a `coalesce` where there may be no parts.
    pub fn rollup(&self) -> Option<&AggregateFunction> {
        Some(match self.0.rollup.as_ref()? {
            Rollup::Itself => self,
            Rollup::By(merge) => merge,
        })
    }

    /// Runs the implementation given to [`with_evaluation`](Self::with_evaluation).
    pub fn evaluate(&self, rows: &[Vec<Value>]) -> Result<Value, EvalError> {
        let missing = || EvalError::Unsupported(format!("the aggregate {}", self.name()));
        self.0.evaluate.as_ref().ok_or_else(missing)?(rows)
    }

    /// A plain call.
    pub fn call(&self, arguments: Vec<Expr>) -> AggregateCall {
        let data_type = match self.0.builtin {
            Some(builtin) => builtin.result_type(arguments.first().map(Expr::data_type)),
            None => self.0.result.clone(),
        };
        let function = self.clone();
        AggregateCall {
            function,
            arguments,
            distinct: false,
            filter: None,
            order: vec![],
            data_type,
        }
    }
}

/// `function([DISTINCT] arguments [ORDER BY order]) [FILTER (WHERE filter)]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct AggregateCall {
    /// The function.
    pub function: AggregateFunction,
    /// Its arguments.
    pub arguments: Vec<Expr>,
    /// Whether equal arguments count once.
    pub distinct: bool,
    /// The condition on the rows that it sees.
    pub filter: Option<Expr>,
    /// The order in which it sees them.
    pub order: Vec<(Expr, Direction)>,
    /// The type of its result.
    pub data_type: DataType,
}

impl AggregateCall {
    /// `count(*)`.
    pub fn count_rows() -> Self {
        BuiltinAggregate::Count.function().call(vec![])
    }

    /// Which of eggplan's own aggregates it calls, if any.
    pub fn builtin(&self) -> Option<BuiltinAggregate> {
        self.function.builtin()
    }

    /// Whether repeating an input row changes nothing.
    pub fn ignores_duplicates(&self) -> bool {
        let indifferent = self.distinct || self.function.0.ignores_duplicates;
        indifferent && !self.exprs().any(Expr::is_volatile)
    }

    /// Whether its results for the parts of a group give its result for the whole.
    ///
    /// A type of the engine's own grants no sum in parts: in SQLite, the NULL that opposite
    /// infinities give would be skipped. Nor does a result that is not compared as its argument is.
    pub fn rolls_up(&self) -> bool {
        let is_granted = match (self.builtin(), self.arguments.first().map(Expr::data_type)) {
            (Some(BuiltinAggregate::Sum), Some(DataType::Other(_))) => false,
            (Some(BuiltinAggregate::Count) | None, _) => true,
            (_, Some(own @ DataType::Other(_))) => *own == self.data_type,
            _ => true,
        };
        is_granted && self.function.rollup().is_some() && !self.distinct && self.order.is_empty()
    }

    /// The call that merges `part`, which is this one's result for a part of a group.
    pub fn merging(&self, part: Expr) -> Option<Self> {
        let mut merging = self.function.rollup().filter(|_| self.rolls_up())?.call(vec![part]);
        if self.sums_without_widening() {
            merging.data_type = self.data_type.clone();
        }
        Some(merging)
    }

    /// Whether it is a sum of integers that is no wider than they are, as in SQLite. Such an engine
    /// may have no exact type to widen them to.
    pub fn sums_without_widening(&self) -> bool {
        self.builtin() == Some(BuiltinAggregate::Sum)
            && self.data_type.is_integer()
            && self.arguments.iter().all(|term| *term.data_type() == self.data_type)
    }

    /// Every expression in the call.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().chain(&self.filter).chain(self.order.iter().map(|(key, _)| key))
    }

    /// The columns that it reads.
    pub fn columns(&self) -> ColumnSet {
        self.exprs().flat_map(|expr| expr.columns().iter()).collect()
    }

    /// The same call over mapped expressions.
    pub fn map_exprs(&self, mut map: impl FnMut(&Expr) -> Expr) -> Self {
        Self {
            function: self.function.clone(),
            arguments: self.arguments.iter().map(&mut map).collect(),
            distinct: self.distinct,
            filter: self.filter.as_ref().map(&mut map),
            order: self.order.iter().map(|(key, direction)| (map(key), *direction)).collect(),
            data_type: self.data_type.clone(),
        }
    }
}
