//! Decimals on SQLite, which holds them as floats.
//!
//! A sum or product has a known number of places. Rounding to them takes away the error of the
//! floats, so that `0.1 + 0.2` equals, groups with and ties with `0.3`.

use eggplan_ir::{
    AggregateCall, ArithmeticOp, BuiltinAggregate, ColumnId, DataType, Expr, ExprKind, Scan, Value,
    with_stack,
};
use hashbrown::{HashMap, HashSet};

use super::sql::Sql;
use super::{Printer, Result};

/// With more places than this, rounding would remove nothing.
const MAX_PLACES: u32 = 12;

#[derive(Default)]
pub(super) struct Decimals {
    /// The places of computed columns.
    places: HashMap<ColumnId, u32>,
    /// The keys of expression indexes, which SQLite uses only if they are written as they are.
    indexed: HashSet<Expr>,
}

impl Decimals {
    pub(super) fn note_indexes(&mut self, scan: &Scan) {
        let keys = scan.table.indexes.iter().flat_map(|index| &index.keys);
        let computed = keys.filter(|key| key.expr.as_column().is_none());
        self.indexed.extend(computed.map(|key| scan.localize(&key.expr)));
    }

    /// Notes that `column` takes its values from `sources`.
    pub(super) fn note<'a>(
        &mut self,
        column: ColumnId,
        sources: impl IntoIterator<Item = &'a Expr>,
    ) {
        if let Some(places) = self.most_places(sources) {
            self.places.insert(column, places);
        }
    }

    /// The most digits that `expr` has after the point, if it is exact and that is known.
    pub(super) fn places(&self, expr: &Expr) -> Option<u32> {
        match expr.data_type() {
            DataType::Decimal(Some((_, scale))) => return Some((*scale).into()),
            DataType::Decimal(None) => {}
            other => return other.is_integer().then_some(0),
        }
        with_stack(|| match expr.kind() {
            ExprKind::Literal(Value::Decimal(number)) => Some(number.scale()),
            ExprKind::Literal(_) => Some(0),
            ExprKind::Column(column) => self.places.get(column).copied(),
            ExprKind::Arithmetic(ArithmeticOp::Divide, ..) => None,
            ExprKind::Arithmetic(ArithmeticOp::Multiply, a, b) => {
                self.places(a)?.checked_add(self.places(b)?)
            }
            ExprKind::Arithmetic(..) | ExprKind::Negate(_) | ExprKind::Cast(_) => {
                self.most_places(expr.children())
            }
            ExprKind::Case(branches, otherwise) => {
                self.most_places(branches.iter().map(|(_, result)| result).chain([otherwise]))
            }
            ExprKind::Call(function, arguments) => match (function.builtin_name()?, &arguments[..])
            {
                ("coalesce" | "nullif" | "abs" | "greatest" | "least", _) => {
                    self.most_places(arguments)
                }
                ("round" | "trunc" | "ceil" | "floor" | "sign", [_]) => Some(0),
                ("round" | "trunc", [_, places]) => match places.as_literal()? {
                    Value::Integer(places) => u32::try_from(*places.max(&0)).ok(),
                    _ => None,
                },
                _ => None,
            },
            _ => None,
        })
    }

    fn most_places<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Option<u32> {
        exprs.into_iter().try_fold(0, |most, expr| Some(most.max(self.places(expr)?)))
    }

    pub(super) fn is_indexed(&self, expr: &Expr) -> bool {
        self.indexed.contains(expr)
    }

    /// The argument whose places the call's result has.
    pub(super) fn source(call: &AggregateCall) -> Option<&Expr> {
        use BuiltinAggregate::*;
        call.arguments
            .first()
            .filter(|_| matches!(call.builtin(), Some(Sum | Min | Max | AnyValue)))
    }
}

impl Printer {
    /// `sql`, which computes something with the places of `model`, rounded to them.
    pub(super) fn exact(&self, sql: Sql, model: &Expr) -> Sql {
        let is_inexact = self.is_sqlite() && matches!(model.data_type(), DataType::Decimal(_));
        match is_inexact.then(|| self.decimals.places(model)).flatten() {
            Some(places @ 1..=MAX_PLACES) => {
                Sql::call("round", &[sql, Sql::atom(places.to_string())])
            }
            _ => sql,
        }
    }

    /// An operand of more arithmetic, which need not be rounded yet.
    pub(super) fn term(&mut self, expr: &Expr) -> Result<Sql> {
        match expr.kind() {
            ExprKind::Arithmetic(op, a, b) => {
                with_stack(|| self.arithmetic(*op, a, b, expr.data_type()))
            }
            _ => self.typed_expr(expr),
        }
    }
}

/// A template that rounds `{0}` to `places`. A tie such as 1.005 is a little less as a float, so
/// that error goes first.
pub(super) fn rounding(places: u32) -> String {
    match places {
        0 => "round({0})".to_owned(),
        1..=MAX_PLACES => format!("(round(round({{0}} * 1e{places}, 6)) / 1e{places})"),
        _ => format!("round({{0}}, {places})"),
    }
}
