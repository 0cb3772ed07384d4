//! `code GLOB 'ab1*'` as the `LIKE` that heeds case, whose start an index can be searched for.

use eggplan_ir::{DataType, Expr, ExprKind, LikeOptions};

/// `None` unless the pattern is a constant with a wildcard and no set of characters.
pub(super) fn as_like(text: &Expr, pattern: &Expr) -> Option<Expr> {
    let glob = pattern.as_literal()?.as_str()?;
    let is_plain = *text.data_type() == DataType::Text && text.as_column().is_some();
    if !is_plain || glob.contains('[') || !glob.contains(['*', '?']) {
        return None;
    }
    let mut like = String::new();
    for letter in glob.chars() {
        match letter {
            '*' => like.push('%'),
            '?' => like.push('_'),
            '%' | '_' | '\\' => like.extend(['\\', letter]),
            _ => like.push(letter),
        }
    }
    let kind = ExprKind::Like(LikeOptions::default(), text.clone(), Expr::literal(like));
    Some(Expr::new(kind, DataType::Boolean))
}
