//! Where in the text a piece of syntax stands.

use sqlparser::ast::{Expr, ObjectName, SetExpr};
use sqlparser::tokenizer::Span;

/// From the first name or constant of an expression to its last.
///
/// sqlparser's own `span` recurses, and so can overflow the stack on a long chain of operators.
pub(crate) fn place(expr: &Expr) -> Span {
    edge(expr, true).union(&edge(expr, false))
}

pub(crate) fn name_place(name: &ObjectName) -> Span {
    Span::union_iter(name.0.iter().filter_map(|part| Some(part.as_ident()?.span)))
}

fn edge(mut expr: &Expr, first: bool) -> Span {
    use Expr::*;
    loop {
        expr = match expr {
            Identifier(name) => return name.span,
            CompoundIdentifier(parts) => return Span::union_iter(parts.iter().map(|p| p.span)),
            Value(value) => return value.span,
            TypedString(typed) => return typed.value.span,
            Function(call) => return name_place(&call.name),
            Case { case_token, end_token, .. } => {
                return case_token.0.span.union(&end_token.0.span);
            }
            Subquery(query) | Exists { subquery: query, .. } => {
                return match &*query.body {
                    SetExpr::Select(select) => select.select_token.0.span,
                    _ => Span::empty(),
                };
            }
            BinaryOp { left, right, .. }
            | AnyOp { left, right, .. }
            | AllOp { left, right, .. }
            | IsDistinctFrom(left, right)
            | IsNotDistinctFrom(left, right)
            | Between { expr: left, high: right, .. }
            | Like { expr: left, pattern: right, .. }
            | ILike { expr: left, pattern: right, .. }
            | SimilarTo { expr: left, pattern: right, .. }
            | AtTimeZone { timestamp: left, time_zone: right }
            | Position { expr: left, r#in: right } => {
                if first {
                    left
                } else {
                    right
                }
            }
            Nested(expr) | IsNull(expr) | IsNotNull(expr) | IsTrue(expr) | IsNotTrue(expr) => expr,
            IsFalse(expr) | IsNotFalse(expr) | IsUnknown(expr) | IsNotUnknown(expr) => expr,
            In { expr, .. } | UnaryOp { expr, .. } | Cast { expr, .. } | Collate { expr, .. } => {
                expr
            }
            Extract { expr, .. } | Substring { expr, .. } | Trim { expr, .. } => expr,
            Ceil { expr, .. } | Floor { expr, .. } | Overlay { expr, .. } => expr,
            CompoundFieldAccess { root, .. } => root,
            Prefixed { value: expr, .. } | IsJson { expr, .. } | IsNormalized { expr, .. } => expr,
            QualifiedWildcard(name, _) => return name_place(name),
            Interval(interval) => &interval.value,
            Tuple(items) | Array(sqlparser::ast::Array { elem: items, .. }) => {
                match if first { items.first() } else { items.last() } {
                    Some(item) => item,
                    None => return Span::empty(),
                }
            }
            _ => return Span::empty(),
        };
    }
}
