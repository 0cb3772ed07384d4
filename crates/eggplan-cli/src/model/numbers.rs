//! Numbers as a spreadsheet writes them: `1,234.5` in one country, and `1.234,5` in another.

use std::borrow::Cow;

/// What a file puts before a fraction. The other mark may then group digits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The only mark under which `cell` is a number. `1,234` is one under both.
    pub(super) fn shown_by(cell: &str) -> Option<Self> {
        match [Self::Point, Self::Comma].map(|mark| mark.plain(cell).is_some()) {
            [true, false] => Some(Self::Point),
            [false, true] => Some(Self::Comma),
            _ => None,
        }
    }

    /// The number with a point and without groups, unless its marks are in the wrong places.
    pub(super) fn plain(self, cell: &str) -> Option<Cow<'_, str>> {
        let (decimal, grouping) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let is_grouping = |letter| letter == grouping || " '\u{a0}\u{202f}".contains(letter);
        if !cell.contains(is_grouping) && !cell.contains(',') {
            return (cell.matches('.').count() <= 1).then_some(cell.into());
        }
        let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
        let mut groups = whole.trim_start_matches(['-', '+']).split(is_grouping);
        let is_grouped = groups
            .next()
            .is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
            && groups.all(|group| group.len() == 3);
        let is_sound = (is_grouped || !whole.contains(is_grouping))
            && !fraction.contains(|letter| letter == decimal || is_grouping(letter));
        is_sound.then(|| cell.replace(is_grouping, "").replace(',', ".").into())
    }
}
