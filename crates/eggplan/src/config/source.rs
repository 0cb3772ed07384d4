//! What a remote source accepts.

use std::fmt;
use std::sync::Arc;

use super::{Engine, Method, Methods};
use crate::ir::{
    AggregateCall, AggregateFunction, DataType, Direction, Expr, ExprKind, Op, Rel, WindowFunction,
};

type Accepts<T> = Option<Arc<dyn Fn(&T) -> bool + Send + Sync>>;
type OrderTest = Option<Arc<dyn Fn(&DataType, Direction) -> bool + Send + Sync>>;

/// What another system can do with its own tables. Whatever it refuses, the engine does itself.
///
/// By default its methods take every expression that calls only built-in functions.
///
/// ```
/// use eggplan::ir::ExprKind;
/// use eggplan::{Engine, Method, Source};
///
/// let crm = Source::new([Method::Filter, Method::Sort, Method::IndexScan])
///     .with_functions(|name| name == "soundex")
///     .only_expressions(|part| !matches!(part.kind(), ExprKind::Like(..)))
///     .only_orders(|key, _| !key.is_text())
///     .with_lookups();
/// let engine = Engine::default().with_source("crm", crm);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Source {
    pub(crate) methods: Methods,
    pub(crate) has_lookups: bool,
    functions: Accepts<str>,
    expressions: Accepts<Expr>,
    aggregates: Accepts<AggregateCall>,
    orders: OrderTest,
}

impl Source {
    /// A source that can scan its tables and use `methods`.
    pub fn new(methods: impl IntoIterator<Item = Method>) -> Self {
        Self { methods: methods.into_iter().collect(), ..Self::default() }
    }

    /// Says by name which functions, operators and aggregates it has beyond the built-in ones.
    pub fn with_functions(self, has: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self { functions: Some(Arc::new(has)), ..self }
    }

    /// Lets a join ask it anew for each row of the other input, through an index of its table.
    /// It needs [`Method::IndexScan`], and each lookup is priced as a
    /// [transfer](crate::cost::CostModel::transfer).
    pub fn with_lookups(self) -> Self {
        Self { has_lookups: true, ..self }
    }

    /// Sends it an expression only if `accepts` holds for each part that is not a plain column.
    pub fn only_expressions(self, accepts: impl Fn(&Expr) -> bool + Send + Sync + 'static) -> Self {
        Self { expressions: Some(Arc::new(accepts)), ..self }
    }

    /// Lets it group rows only if `accepts` holds for each call.
    pub fn only_aggregates(
        self,
        accepts: impl Fn(&AggregateCall) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { aggregates: Some(Arc::new(accepts)), ..self }
    }

    /// Asks it for an order only if `accepts` holds for the type and direction of each key.
    pub fn only_orders(
        self,
        accepts: impl Fn(&DataType, Direction) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { orders: Some(Arc::new(accepts)), ..self }
    }

    /// Whether it can use `method`.
    pub fn has(&self, method: Method) -> bool {
        self.methods.has(method)
    }

    /// Whether it can evaluate all of `expr`.
    pub fn accepts(&self, expr: &Expr) -> bool {
        !expr.contains(&mut |part| match part.kind() {
            ExprKind::Column(_) => false,
            ExprKind::Call(it, _) if it.builtin_name().is_none() && !self.knows(it.name()) => true,
            _ => self.expressions.as_ref().is_some_and(|accepts| !accepts(part)),
        })
    }

    /// The conjuncts to send, and those to test on the rows that come back.
    ///
    /// One that can fail is sent only with all that guard it, which are those before it and those
    /// that cannot fail. `is_guarded` says that there is a further guard, which is not sent.
    pub fn split(&self, conjuncts: &[Expr], is_guarded: bool) -> (Vec<Expr>, Vec<Expr>) {
        let is_kept = |it: &Expr| !it.can_fail() && !self.accepts(it);
        let mut is_guarded = is_guarded || conjuncts.iter().any(is_kept);
        conjuncts.iter().cloned().partition(|conjunct| {
            let must_wait = is_guarded && (conjunct.can_fail() || conjunct.is_volatile());
            let is_sent = !must_wait && self.accepts(conjunct);
            is_guarded |= !is_sent;
            is_sent
        })
    }

    /// Whether it has the operator's expressions and aggregates.
    pub(crate) fn accepts_op(&self, op: &Op) -> bool {
        let has = |it: &AggregateFunction| it.builtin().is_some() || self.knows(it.name());
        let mut accepts = match op {
            Op::Aggregate(aggregate) => aggregate.calls.iter().all(|(_, call)| {
                has(&call.function)
                    && self.aggregates.as_ref().is_none_or(|accepts| accepts(call))
                    && call.order.iter().all(|(key, way)| self.accepts_order(key.data_type(), *way))
            }),
            Op::Window(window) => window.calls.iter().all(|(_, call)| match &call.function {
                WindowFunction::Aggregate(function) => has(function),
                _ => true,
            }),
            _ => true,
        };
        op.for_each_expr(|expr| accepts = accepts && self.accepts(expr));
        accepts
    }

    pub(crate) fn accepts_order(&self, key: &DataType, direction: Direction) -> bool {
        self.orders.as_ref().is_none_or(|accepts| accepts(key, direction))
    }

    fn knows(&self, function: &str) -> bool {
        self.functions.as_ref().is_some_and(|has| has(function))
    }
}

impl Engine {
    /// Whether one of the query's sources refuses one of its conditions.
    pub(crate) fn has_refused_condition(&self, query: &Rel) -> bool {
        let refuses = |source: &Source| {
            let mut tests =
                query.walk().filter(|it| matches!(it.op(), Op::Filter(_) | Op::Join(_)));
            tests.any(|it| !source.accepts_op(it.op()))
        };
        self.sources.iter().any(|(name, source)| {
            let is_its = |it: &Rel| matches!(it.op(), Op::Scan(it) if it.table.source.as_ref() == Some(name));
            query.walk().any(is_its) && refuses(source)
        })
    }
}

impl<I: IntoIterator<Item = Method>> From<I> for Source {
    fn from(methods: I) -> Self {
        Self::new(methods)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Source").field("methods", &self.methods))
            .field("has_lookups", &self.has_lookups)
            .finish_non_exhaustive()
    }
}
