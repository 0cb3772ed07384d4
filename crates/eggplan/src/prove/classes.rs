//! Columns that are equal, and one spelling for expressions that differ only in those or in the
//! order of operands.

use crate::ir::{ArithmeticOp, ColumnId, ColumnSet, CompareOp, DataType, Expr, ExprKind};

/// Classes of columns of which any may stand for another.
#[derive(Clone, Debug, Default)]
pub(crate) struct Classes {
    /// Each class with the member that stands for it.
    classes: Vec<(ColumnSet, Expr)>,
    members: ColumnSet,
}

impl Classes {
    /// The classes that these true conjuncts make.
    pub(super) fn of(conjuncts: &[Expr]) -> Self {
        let mut classes = Self::default();
        for conjunct in conjuncts {
            if let ExprKind::Compare(CompareOp::Eq | CompareOp::NotDistinct, a, b) = conjunct.kind()
            {
                let (a, b) = (without_exact_casts(a), without_exact_casts(b));
                if a.as_column().is_some() && b.as_column().is_some() && interchangeable(a, b) {
                    classes.merge(a, b);
                }
            }
        }
        classes
    }

    fn merge(&mut self, a: &Expr, b: &Expr) {
        let mut merged = (a.columns() | b.columns(), a.min(b).clone());
        self.members |= &merged.0;
        for (members, leader) in self.classes.extract_if(.., |(members, _)| {
            members.intersects(a.columns()) || members.intersects(b.columns())
        }) {
            merged = (&merged.0 | &members, merged.1.min(leader));
        }
        self.classes.push(merged);
    }

    fn class(&self, column: ColumnId) -> Option<&(ColumnSet, Expr)> {
        self.members.contains(column).then_some(())?;
        self.classes.iter().find(|(members, _)| members.contains(column))
    }

    /// The column that stands for `column`.
    pub(crate) fn leader(&self, column: ColumnId) -> ColumnId {
        self.class(column).and_then(|(_, leader)| leader.as_column()).unwrap_or(column)
    }

    /// The columns that equal `column`, which is one.
    pub(crate) fn equal_to(&self, column: ColumnId) -> ColumnSet {
        self.class(column).map_or_else(|| ColumnSet::of(column), |(members, _)| members.clone())
    }

    /// An expression of the same value and type, which is the same for all that differ from it only
    /// in equal columns or in the order of operands.
    pub(crate) fn canonical(&self, expr: &Expr) -> Expr {
        if let Some(column) = expr.as_column() {
            let leader = self.class(column).map_or(expr, |(_, leader)| leader);
            return leader.clone().cast(expr.data_type().clone());
        }
        let expr = expr.map_children(|child| self.canonical(child));
        let misplaced =
            |a: &Expr, b: &Expr| (a.columns().is_empty(), a) > (b.columns().is_empty(), b);
        let sorted = |items: &[Expr]| itertools::sorted(items.iter().cloned()).collect();
        let kind = match expr.kind() {
            ExprKind::Compare(op, a, b) if misplaced(a, b) => {
                ExprKind::Compare(op.flipped(), b.clone(), a.clone())
            }
            ExprKind::Arithmetic(op @ (ArithmeticOp::Add | ArithmeticOp::Multiply), a, b)
                if expr.data_type().is_number() && misplaced(a, b) =>
            {
                ExprKind::Arithmetic(*op, b.clone(), a.clone())
            }
            ExprKind::And(items) if !items.is_sorted() => ExprKind::And(sorted(items)),
            ExprKind::Or(items) if !items.is_sorted() => ExprKind::Or(sorted(items)),
            _ => return expr,
        };
        Expr::new(kind, expr.data_type().clone())
    }
}

fn interchangeable(a: &Expr, b: &Expr) -> bool {
    let (a, b) = (a.data_type(), b.data_type());
    (a == b && a.equal_means_identical()) || (a.is_integer() && b.is_integer())
}

/// The operand of any casts that keep a value and its order.
pub(crate) fn without_exact_casts(mut expr: &Expr) -> &Expr {
    use DataType::*;
    while let ExprKind::Cast(operand) = expr.kind() {
        let exact = match (operand.data_type(), expr.data_type()) {
            (Int16 | Int32 | Int64, Int16 | Int32 | Int64 | Decimal(_)) => true,
            (Decimal(_), Decimal(None))
            | (Int16 | Int32 | Float32, Float64)
            | (Date, Timestamp) => true,
            (Decimal(Some((_, from))), Decimal(Some((_, to)))) => from <= to,
            _ => false,
        };
        if !exact {
            break;
        }
        expr = operand;
    }
    expr
}
