//! `value = ANY ($1)` on DuckDB, where the parameter is given as a list.

use eggplan_ir::{DataType, Expr, ExprKind};

use super::DuckDb;
use crate::dialect::Writer;
use crate::print::sql::Sql;
use crate::print::{Printer, Result};

/// The test or its negation, if DuckDB compares such items as PostgreSQL does.
pub(super) fn membership(p: &mut Printer, test: &Expr) -> Result<Option<Sql>> {
    let (test, [found, missing]) = match test.kind() {
        ExprKind::Not(inner) => (inner, ["FALSE", "TRUE"]),
        _ => (test, ["TRUE", "FALSE"]),
    };
    let ExprKind::InArray(value, array) = test.kind() else { return Ok(None) };
    let item = value.data_type();
    let is_exact = match item {
        DataType::Boolean | DataType::Date | DataType::Time | DataType::Timestamp => true,
        // Beside a `char(n)` the items would lose their trailing blanks.
        DataType::Text => {
            value.as_column().and_then(|id| p.columns.get(id).origin).is_some_and(|it| {
                it.table.columns.get(it.position).is_some_and(|column| column.padding.is_none())
            })
        }
        _ => item.is_integer(),
    };
    if !is_exact
        || !matches!(array.kind(), ExprKind::Parameter(_))
        || *array.data_type() != DataType::other(format!("{item}[]"))
    {
        return Ok(None);
    }
    let list = format!("CAST({{1}} AS {}[])", DuckDb.type_name(item));
    let template = format!(
        "CASE WHEN len({list}) = 0 THEN {missing} WHEN list_contains({list}, {{0}}) THEN {found} \
         WHEN {{0}} IS NOT NULL AND list_count({list}) = len({list}) THEN {missing} END"
    );
    p.fill(&template, [value, array]).map(Some)
}
