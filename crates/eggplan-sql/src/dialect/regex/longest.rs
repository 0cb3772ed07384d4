//! PostgreSQL takes the longest match, and RE2 the first that it finds: in `concat`, the pattern
//! `con|concat` is the whole word to one and `con` to the other. This finds where they agree.

use itertools::Itertools;

use super::syntax::{Atom, Branch, Piece};

/// Orders the alternatives so that the first match is PostgreSQL's, and says whether it now is.
pub(super) fn put_first(branches: &mut [Branch]) -> bool {
    if let [only] = branches {
        return match only.iter_mut().filter(|piece| !piece.is_empty_width()).exactly_one() {
            Ok(Piece { atom: Atom::Group { branches, .. }, quantifier })
                if quantifier.is_empty() =>
            {
                put_first(branches)
            }
            _ => is_chain(only, false) || is_chain(only, true),
        };
    }
    let is_letter =
        |piece: &Piece| matches!(piece.atom, Atom::Letter(_)) && piece.quantifier.is_empty();
    if branches.iter().flatten().all(is_letter) {
        branches.sort_by_key(|branch| std::cmp::Reverse(branch.len()));
        return true;
    }
    // Alternatives do not compete if they start with different letters, or differ only in anchors.
    let first_letter = |branch: &Branch| match branch.first() {
        Some(piece @ Piece { atom: Atom::Letter(letter), .. }) if !piece.is_optional() => {
            letter.is_ascii().then(|| letter.to_ascii_lowercase())
        }
        _ => None,
    };
    let firsts: Option<Vec<_>> = branches.iter().map(first_letter).collect();
    let is_trim = matches!(branches, [start, end]
    if start.split_first().zip(end.split_last()).is_some_and(|((a, body), (z, same))| {
        a.atom == Atom::Anchor("^") && z.atom == Atom::Anchor("$") && body == same
    }));
    branches.iter().all(|branch| is_chain(branch, false))
        && (is_trim || firsts.is_some_and(|firsts| firsts.iter().all_unique()))
}

/// Whether only single characters are repeated, and all of them as seldom or as often as can be.
fn is_chain(branch: &[Piece], lazy: bool) -> bool {
    branch.iter().all(|Piece { atom, quantifier }| match atom {
        Atom::Group { branches, .. } => {
            quantifier.is_empty() && matches!(&branches[..], [only] if is_chain(only, lazy))
        }
        _ if quantifier.is_empty() || (quantifier.ends_with('}') && !quantifier.contains(',')) => {
            true
        }
        _ => lazy == (quantifier.len() > 1 && quantifier.ends_with('?')),
    })
}
