//! B-trees: equalities on the leading keys, a range on the next, and the keys' order.

use std::cmp::Ordering;

use super::restriction::{Bound, Restriction, is_fixed};
use super::{IndexKind, IndexSearch, IndexUse, ScanDirection, paging, prefix};
use crate::ir::{Direction, Expr, KeyBound};

/// An ordered index, which holds NULLs. The kind `btree`.
#[derive(Clone, Copy, Debug)]
pub struct BTree;

impl IndexKind for BTree {
    fn search(&self, index: &IndexUse<'_>) -> IndexSearch {
        let mut search = IndexSearch::default();
        for (position, key) in index.index.keys.iter().enumerate() {
            if key.class.is_some() && !key.is_for_patterns() {
                break;
            }
            let listing = index.restrictions(position).filter(|(_, it)| it.values().is_some());
            if let Some((conjunct, fewest)) = listing.min_by_key(|(_, it)| it.values()) {
                search.enforced.push(conjunct.clone());
                search.seek.prefix.extend(fewest.to_match());
                continue;
            }
            if key.class.is_none() {
                range(index, position, &mut search);
            }
            prefix::narrow(index, position, key, &mut search.seek);
            break;
        }
        search
    }

    fn order(&self, index: &IndexUse<'_>, order: &[(Expr, Direction)]) -> Option<ScanDirection> {
        let is_free = |(position, _): &(usize, _)| {
            !is_fixed(index.conjuncts, index.scan, |fixed| index.is_key(*position, fixed))
        };
        [ScanDirection::Forward, ScanDirection::Backward].into_iter().find(|way| {
            let mut free = index.index.keys.iter().enumerate().filter(is_free);
            order.iter().all(|(expr, wanted)| {
                free.next().is_some_and(|(position, key)| {
                    let given = match way {
                        ScanDirection::Forward => key.direction,
                        ScanDirection::Backward => key.direction.reversed(),
                    };
                    key.class.is_none()
                        && index.is_key(position, expr)
                        && given.descending == wanted.descending
                        && (given.nulls_first == wanted.nulls_first || index.is_never_null(expr))
                })
            })
        })
    }

    fn can_cover(&self) -> bool {
        true
    }
}

/// Bounds the key at `position`.
fn range(index: &IndexUse<'_>, position: usize, search: &mut IndexSearch) {
    let (mut lower, mut upper) = (None::<(&Expr, Bound<'_>)>, None);
    for (conjunct, restriction) in index.restrictions(position) {
        let Restriction::Bound(bound) = restriction else {
            search.seek.not_null = true;
            search.enforced.push(conjunct.clone());
            continue;
        };
        let best = if bound.side.is_gt() { &mut lower } else { &mut upper };
        if best.is_none_or(|(_, known)| is_tighter(bound, known)) {
            *best = Some((conjunct, bound));
        }
    }
    let mut end = |side, written: Option<(&Expr, Bound<'_>)>| {
        let paged = paging::bound(index, position, side, written.map(|(_, it)| it), search);
        let Some((conjunct, Bound { value, inclusive, .. })) = written else { return paged };
        if paged.as_ref().is_none_or(|it| inclusive && it.value == *value) {
            search.enforced.push(conjunct.clone());
        }
        paged.or_else(|| Some(KeyBound::new(value.clone(), inclusive)))
    };
    let ends = (end(Ordering::Greater, lower), end(Ordering::Less, upper));
    (search.seek.lower, search.seek.upper) = ends;
}

fn is_tighter(bound: Bound<'_>, other: Bound<'_>) -> bool {
    let constants = bound.value.as_literal().zip(other.value.as_literal());
    constants.and_then(|(a, b)| a.compare(b)) == Some(bound.side)
}
