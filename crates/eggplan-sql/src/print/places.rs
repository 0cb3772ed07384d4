//! How many digits an exact number has after its point.
//!
//! PostgreSQL keeps that with each value, and the other engines must be told.

use eggplan_ir::{
    AggregateCall, ArithmeticOp, BuiltinAggregate, ColumnId, DataType, Expr, ExprKind, Value,
    with_stack,
};
use hashbrown::HashMap;

/// The places that an expression's values can have.
#[derive(Clone, Copy)]
pub(crate) struct Places {
    pub least: u32,
    pub most: u32,
}

impl Places {
    fn exactly(places: u32) -> Self {
        Self { least: places, most: places }
    }

    fn combine(self, other: Self, by: fn(u32, u32) -> u32) -> Self {
        Self { least: by(self.least, other.least), most: by(self.most, other.most) }
    }
}

/// The places of computed columns, where they are known.
#[derive(Default)]
pub(crate) struct KnownPlaces(HashMap<ColumnId, Places>);

impl KnownPlaces {
    /// Notes that `column` takes its values from `sources`.
    pub(crate) fn note<'a>(
        &mut self,
        column: ColumnId,
        sources: impl IntoIterator<Item = &'a Expr>,
    ) {
        if let Some(places) = self.of_any(sources) {
            self.0.insert(column, places);
        }
    }

    /// Notes that `column` is the result of `call`.
    pub(crate) fn note_call(&mut self, column: ColumnId, call: &AggregateCall) {
        use BuiltinAggregate::*;
        if matches!(call.builtin(), Some(Sum | Min | Max | AnyValue)) {
            self.note(column, &call.arguments);
        }
    }

    /// The places of `expr`, if it is exact and they are known.
    pub(crate) fn of(&self, expr: &Expr) -> Option<Places> {
        match expr.data_type() {
            DataType::Decimal(Some((_, scale))) => return Some(Places::exactly((*scale).into())),
            DataType::Decimal(None) => {}
            other => return other.is_integer().then_some(Places::exactly(0)),
        }
        with_stack(|| match expr.kind() {
            ExprKind::Literal(Value::Decimal(number)) => Some(Places::exactly(number.scale())),
            ExprKind::Literal(_) => Some(Places::exactly(0)),
            ExprKind::Column(column) => self.0.get(column).copied(),
            ExprKind::Arithmetic(ArithmeticOp::Divide, ..) => None,
            ExprKind::Arithmetic(op, a, b) => {
                let by = if *op == ArithmeticOp::Multiply { u32::saturating_add } else { u32::max };
                Some(self.of(a)?.combine(self.of(b)?, by))
            }
            ExprKind::Negate(operand) | ExprKind::Cast(operand) => self.of(operand),
            ExprKind::Case(branches, otherwise) => {
                self.of_any(branches.iter().map(|(_, result)| result).chain([otherwise]))
            }
            ExprKind::Call(function, arguments) => {
                self.of_call(function.builtin_name()?, arguments)
            }
            _ => None,
        })
    }

    fn of_call(&self, name: &str, arguments: &[Expr]) -> Option<Places> {
        Some(Places::exactly(match (name, arguments) {
            ("coalesce" | "greatest" | "least", _) => return self.of_any(arguments),
            ("abs" | "nullif", [value, ..]) => return self.of(value),
            ("round" | "trunc" | "ceil" | "floor" | "sign", [_]) => 0,
            ("round" | "trunc", [_, places]) => match places.as_literal()? {
                Value::Integer(places) => u32::try_from(*places.max(&0)).ok()?,
                _ => return None,
            },
            ("date_part", [unit, moment]) => match unit.as_literal()?.as_str()? {
                "julian" => return None,
                "epoch" if *moment.data_type() == DataType::Date => 0,
                "epoch" | "second" => 6,
                "millisecond" => 3,
                _ => 0,
            },
            _ => return None,
        }))
    }

    /// The places of a value that is any one of `exprs`.
    pub(crate) fn of_any<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Option<Places> {
        let mut values = exprs.into_iter().filter(|expr| expr.as_literal() != Some(&Value::Null));
        let first = values.next().map_or(Some(Places::exactly(0)), |first| self.of(first))?;
        values.try_fold(first, |all, expr| {
            let own = self.of(expr)?;
            Some(Places { least: all.least.min(own.least), most: all.most.max(own.most) })
        })
    }
}
