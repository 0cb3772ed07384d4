//! `code LIKE 'ab1%'` as the range from `ab1` up to `ab2`. The pattern is still tested.
//!
//! Valid only where the index sorts byte by byte, or for SQLite's `LIKE` by `NOCASE`, which folds
//! the same letters. Under a language's collation, the texts with one start need not lie together.

use super::IndexUse;
use crate::ir::{
    DataType, Expr, ExprKind, IndexKey, KeyBound, LetterCase, LikeOptions, Seek, Value,
};

/// Gives the seek the ends that it lacks, from the longest start that the key must have.
pub(super) fn narrow(index: &IndexUse<'_>, position: usize, key: &IndexKey, seek: &mut Seek) {
    let starts = index.conjuncts.iter().filter_map(|conjunct| {
        let ExprKind::Like(options, text, pattern) = conjunct.kind() else { return None };
        let fits = is_sorted_for(key, options.case) && holds(&index.key(position, key), text);
        let start = fixed_start(pattern.as_literal().filter(|_| fits)?.as_str()?, *options);
        (!start.is_empty()).then_some((start, *options, text))
    });
    let Some((start, options, text)) = starts.max_by_key(|(start, ..)| start.len()) else { return };
    if seek.lower.is_some() && seek.upper.is_some() {
        return;
    }
    let sorted_as = if key.class.is_some() { &DataType::Text } else { key.expr.data_type() };
    let end = |text: String, inclusive| {
        KeyBound::new(Expr::new(ExprKind::Literal(Value::from(text)), sorted_as.clone()), inclusive)
    };
    seek.conditions.push(like_start(text, &start, options));
    seek.upper = seek.upper.take().or_else(|| Some(end(successor(&start)?, false)));
    seek.lower.get_or_insert_with(|| end(start, true));
}

fn is_sorted_for(key: &IndexKey, case: LetterCase) -> bool {
    match (case, key.expr.data_type()) {
        (LetterCase::Exact, DataType::Text) => true,
        (LetterCase::Exact, DataType::Collated(collation)) => {
            key.is_for_patterns() || matches!(&*collation.name, "C" | "POSIX" | "ucs_basic")
        }
        (LetterCase::IgnoreAscii, DataType::Collated(collation)) => {
            collation.name.eq_ignore_ascii_case("nocase")
        }
        _ => false,
    }
}

/// Whether `key` is `text`, perhaps under a collation of its own.
fn holds(key: &Expr, text: &Expr) -> bool {
    key == text
        || matches!(key.kind(), ExprKind::Cast(stored) if stored == text && text.data_type().is_text())
}

/// What comes before the first wildcard.
fn fixed_start(pattern: &str, options: LikeOptions) -> String {
    let mut rest = pattern.chars();
    let letters = std::iter::from_fn(|| match rest.next()? {
        escape if Some(escape) == options.escape => rest.next(),
        '%' | '_' | '\0' => None,
        letter => Some(letter),
    });
    let fold =
        |it: char| if options.case == LetterCase::Exact { it } else { it.to_ascii_lowercase() };
    letters.map(fold).collect()
}

/// A text just after all that begin with `start`, if there is one.
fn successor(start: &str) -> Option<String> {
    let mut next = start.to_owned();
    loop {
        if let Some(greater) = (next.pop()?..=char::MAX).nth(1) {
            next.push(greater);
            return Some(next);
        }
    }
}

/// `text LIKE 'start%'`.
fn like_start(text: &Expr, start: &str, options: LikeOptions) -> Expr {
    let escaped = |it: char| "%_\\".contains(it).then_some('\\').into_iter().chain([it]);
    let pattern: String = start.chars().flat_map(escaped).chain(['%']).collect();
    let options = LikeOptions::new(Some('\\'), options.case);
    Expr::new(ExprKind::Like(options, text.clone(), Expr::literal(pattern)), DataType::Boolean)
}
