//! Whether an operation's result depends on a setting of the session, such as its time zone.

use super::{Expr, ExprKind};
use crate::DataType;

/// Whether the top of an expression of this type does.
pub(super) fn reads_settings(kind: &ExprKind, result: &DataType) -> bool {
    let zoned = |operand: &Expr| operand.data_type().is_zoned();
    match kind {
        ExprKind::Cast(operand) => match (operand.as_literal(), operand.data_type()) {
            // The engine reads `'2024-01-01'::timestamptz` once, and stores it in full.
            (Some(_), DataType::Text) => false,
            (_, DataType::Other(name)) if name.is_empty() || **name == "money" => true,
            _ => !result.is_opaque() && zoned(operand) != result.is_zoned(),
        },
        // A date or a timestamp is first placed in the zone.
        ExprKind::Compare(..) | ExprKind::InList(..) => {
            let is_local = |x: &Expr| matches!(x.data_type(), DataType::Date | DataType::Timestamp);
            kind.children().any(zoned) && kind.children().any(is_local)
        }
        ExprKind::InArray(value, _) => {
            zoned(value) || matches!(value.data_type(), DataType::Date | DataType::Timestamp)
        }
        ExprKind::Arithmetic(_, a, b) => zoned(a) != zoned(b),
        ExprKind::Call(function, arguments) => {
            matches!(function.builtin_name(), Some("date_part" | "date_trunc" | "age"))
                && arguments.iter().any(zoned)
        }
        _ => false,
    }
}
