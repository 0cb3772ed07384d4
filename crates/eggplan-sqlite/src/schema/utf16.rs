//! Files that hold their text as UTF-16, where SQLite orders it by those bytes.
//!
//! Texts of the first 256 characters sort among themselves as they do in UTF-8. Any other constant
//! is hidden from the optimizer, which would take `name >= 'Ł' AND name < 'Z'` for empty.

use std::sync::Arc;

use eggplan::ir::{
    Catalog, DataType, Expr, ExprKind, MemoryCatalog, Rel, ScalarFunction, Value, Volatility,
};
use rusqlite::Connection;

use crate::error::Result;

pub(crate) fn is_used_by(connection: &Connection) -> Result<bool> {
    let encoding: String = connection.pragma_query_value(None, "encoding", |row| row.get(0))?;
    Ok(encoding != "UTF-8")
}

pub(crate) fn hide_constants(rel: &Rel) -> Rel {
    let op = rel.op().map_exprs(|expr| expr.replace(&mut |it| is_wide(it).then(|| hidden(it))));
    Rel::new(op, rel.map_inputs(hide_constants).inputs().iter().cloned())
}

pub(crate) fn hide_constants_of_views(catalog: &mut MemoryCatalog) {
    for mut view in catalog.materialized_views().into_iter().map(Arc::unwrap_or_clone) {
        view.query.root = hide_constants(&view.query.root);
        catalog.add_materialized_view(view);
    }
}

/// Whether it is a constant whose place among others depends on the encoding.
pub(super) fn is_wide(expr: &Expr) -> bool {
    let text = expr.as_literal().and_then(Value::as_str);
    text.is_some_and(|text| text.chars().any(|letter| letter > '\u{ff}'))
}

fn hidden(constant: &Expr) -> Expr {
    let data_type = constant.data_type().clone();
    let identity = ScalarFunction::new("ifnull", data_type.clone())
        .with_volatility(Volatility::Immutable)
        .infallible();
    let arguments = vec![constant.clone(), Expr::null(DataType::Unknown)];
    Expr::new(ExprKind::Call(identity, arguments), data_type)
}
