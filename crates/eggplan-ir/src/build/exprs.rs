//! Expressions that name their columns, and how a builder gives them ids and types.

use std::sync::LazyLock;

use super::Built;
use crate::{
    CompareOp, DataType, Direction, Expr, ExprKind, Name, ScalarFunction, Value, with_stack,
};

/// A name stands in an expression as a call of this, until a builder replaces it.
static NAME: LazyLock<ScalarFunction> = LazyLock::new(|| {
    ScalarFunction::new("a column that no builder has looked up", DataType::Unknown)
});

/// The column `name` or `alias.name`, which the builder that is given it looks up.
pub fn col(name: &str) -> Expr {
    Expr::new(ExprKind::Call(NAME.clone(), vec![lit(name)]), DataType::Unknown)
}

/// A constant. Text takes the type that its place asks for, as a quoted constant does in SQL.
pub fn lit(value: impl Into<Value>) -> Expr {
    Expr::literal(value)
}

/// `$number`, counting from 1. It takes the type that its place asks for.
pub fn parameter(number: u32) -> Expr {
    Expr::new(ExprKind::Parameter(number), DataType::Unknown)
}

/// An output or a grouping key: the name of a column, or a pair of a name and an expression.
#[derive(Clone, Debug)]
pub struct Named {
    pub(super) name: Option<Name>,
    pub(super) expr: Expr,
}

impl From<&str> for Named {
    fn from(column: &str) -> Self {
        Self { name: None, expr: col(column) }
    }
}

impl<N: Into<Name>> From<(N, Expr)> for Named {
    fn from((name, expr): (N, Expr)) -> Self {
        Self { name: Some(name.into()), expr }
    }
}

/// A key of an order or an index: the name of a column or an expression, either ascending or in a
/// pair with its [`Direction`].
#[derive(Clone, Debug)]
pub struct Sorted(pub(super) Expr, pub(super) Direction);

impl From<&str> for Sorted {
    fn from(column: &str) -> Self {
        col(column).into()
    }
}

impl From<Expr> for Sorted {
    fn from(expr: Expr) -> Self {
        Self(expr, Direction::ASC)
    }
}

impl<K: Into<Sorted>> From<(K, Direction)> for Sorted {
    fn from((key, direction): (K, Direction)) -> Self {
        Self(key.into().0, direction)
    }
}

impl Expr {
    /// `self < other`.
    pub fn less_than(self, other: Expr) -> Self {
        self.compare(CompareOp::Lt, other)
    }

    /// `self <= other`.
    pub fn at_most(self, other: Expr) -> Self {
        self.compare(CompareOp::LtEq, other)
    }

    /// `self > other`.
    pub fn greater_than(self, other: Expr) -> Self {
        self.compare(CompareOp::Gt, other)
    }

    /// `self >= other`.
    pub fn at_least(self, other: Expr) -> Self {
        self.compare(CompareOp::GtEq, other)
    }

    /// `self AND other`.
    pub fn and(self, other: Expr) -> Self {
        Self::all([self, other])
    }

    /// `self OR other`.
    pub fn or(self, other: Expr) -> Self {
        Self::any([self, other])
    }

    /// `self LIKE pattern`.
    pub fn like(self, pattern: Expr) -> Self {
        Self::new(ExprKind::Like(Default::default(), self, pattern), DataType::Boolean)
    }
}

impl ScalarFunction {
    /// A call for a [builder](crate::build), which checks the arguments once it knows their types.
    pub fn of(&self, arguments: impl Into<Vec<Expr>>) -> Expr {
        Expr::new(ExprKind::Call(self.clone(), arguments.into()), DataType::Unknown)
    }
}

pub(super) fn name_of(expr: &Expr) -> Option<&str> {
    match expr.kind() {
        ExprKind::Call(function, name) if *function == *NAME => {
            name.first()?.as_literal()?.as_str()
        }
        _ => None,
    }
}

/// Replaces names by what `lookup` gives, and works out types and conversions from the leaves up.
pub(super) fn resolve(expr: &Expr, lookup: &dyn Fn(&str) -> Built<Expr>) -> Built<Expr> {
    use ExprKind::*;
    if let Some(name) = name_of(expr) {
        return lookup(name);
    }
    let part = |part: &Expr| with_stack(|| resolve(part, lookup));
    let typed = |expr, target: DataType| -> Built<Expr> { Ok(part(expr)?.coerce(&target)?) };
    let condition = |expr| typed(expr, DataType::Boolean);
    let parts = || expr.children().map(part).collect::<Built<Vec<_>>>();
    Ok(match expr.kind() {
        Column(_) | Literal(_) | Parameter(_) => expr.clone(),
        Not(a) => !condition(a)?,
        IsTrue(a) => condition(a)?.is_true(),
        IsNull(a) => part(a)?.is_null(),
        And(items) => Expr::all(items.iter().map(condition).collect::<Built<Vec<_>>>()?),
        Or(items) => Expr::any(items.iter().map(condition).collect::<Built<Vec<_>>>()?),
        Compare(op, a, b) => part(a)?.coerced_compare(*op, part(b)?)?,
        Arithmetic(op, a, b) => part(a)?.coerced_arithmetic(*op, part(b)?)?,
        Negate(a) => -part(a)?,
        Cast(a) => part(a)?.convert(expr.data_type())?,
        InList(..) => {
            let mut items = parts()?;
            Expr::make_comparable(&mut items)?;
            items.remove(0).in_list(items)
        }
        InArray(value, array) => part(value)?.in_array(part(array)?),
        Like(options, a, b) => {
            let text = |expr| match part(expr)? {
                collated if collated.data_type().is_text() => Ok(collated),
                _ => typed(expr, DataType::Text),
            };
            Expr::new(Like(*options, text(a)?, text(b)?), DataType::Boolean)
        }
        Case(branches, otherwise) => {
            let results = [otherwise].into_iter().chain(branches.iter().map(|(_, then)| then));
            let mut results = results.map(part).collect::<Built<Vec<_>>>()?;
            Expr::unify(&mut results)?;
            let otherwise = results.remove(0);
            let typed =
                branches.iter().zip(results).map(|((when, _), then)| Ok((condition(when)?, then)));
            Expr::case(typed.collect::<Built<_>>()?, otherwise)
        }
        Call(function, _) => function.coerced_call(parts()?)?,
    })
}
