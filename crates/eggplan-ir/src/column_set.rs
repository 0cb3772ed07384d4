//! Sets of column ids.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use smallvec::SmallVec;

use crate::ColumnId;

/// A set of columns, as bits. It iterates in order of id.
///
/// `&a | &b`, `&a & &b` and `&a - &b` are union, intersection and difference.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct ColumnSet {
    /// How many zero words precede `words`, so that a set of high ids is as small as any other.
    skipped: usize,
    /// Neither starts nor ends with zero, which makes the derived equality right.
    words: SmallVec<[u64; 3]>,
}

impl ColumnSet {
    /// The empty set.
    pub const fn new() -> Self {
        Self { skipped: 0, words: SmallVec::new_const() }
    }

    /// The set of one column.
    #[inline]
    pub fn of(column: ColumnId) -> Self {
        let (skipped, bit) = locate(column);
        Self::of_word(skipped, bit)
    }

    /// Whether there are no columns.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The number of columns.
    #[inline]
    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether `column` is in the set.
    #[inline]
    pub fn contains(&self, column: ColumnId) -> bool {
        let (position, bit) = locate(column);
        self.word(position) & bit != 0
    }

    /// Adds a column, and says whether it was new.
    #[inline]
    pub fn insert(&mut self, column: ColumnId) -> bool {
        let (position, bit) = locate(column);
        if self.is_empty() {
            *self = Self::of_word(position, bit);
            return true;
        }
        self.span(position, position + 1);
        let word = &mut self.words[position - self.skipped];
        let new = *word & bit == 0;
        *word |= bit;
        new
    }

    /// Takes a column out, and says whether it was there.
    pub fn remove(&mut self, column: ColumnId) -> bool {
        let present = self.contains(column);
        if present {
            let (position, bit) = locate(column);
            self.words[position - self.skipped] &= !bit;
            self.trim();
        }
        present
    }

    /// Whether every column is also in `other`.
    #[inline]
    pub fn is_subset(&self, other: &Self) -> bool {
        self.placed().all(|(position, word)| word & !other.word(position) == 0)
    }

    /// Whether some column is also in `other`.
    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        self.placed().any(|(position, word)| word & other.word(position) != 0)
    }

    /// The column with the least id.
    #[inline]
    pub fn first(&self) -> Option<ColumnId> {
        self.iter().next()
    }

    /// The columns, in order of id.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = ColumnId> + Clone + '_ {
        let mut rest = self.words.iter();
        let (mut word, mut end) = (0u64, self.skipped * 64);
        std::iter::from_fn(move || {
            while word == 0 {
                word = *rest.next()?;
                end += 64;
            }
            let bit = word.trailing_zeros() as usize;
            word &= word - 1;
            Some(ColumnId::new(end - 64 + bit))
        })
    }

    #[inline]
    fn word(&self, position: usize) -> u64 {
        self.words.get(position.wrapping_sub(self.skipped)).copied().unwrap_or(0)
    }

    #[inline]
    fn placed(&self) -> impl Iterator<Item = (usize, u64)> + '_ {
        (self.skipped..).zip(self.words.iter().copied())
    }

    /// Makes room for the words `start..end`.
    #[inline]
    fn span(&mut self, start: usize, end: usize) {
        if start < self.skipped || self.skipped + self.words.len() < end {
            self.grow(start, end);
        }
    }

    fn grow(&mut self, start: usize, end: usize) {
        if self.words.is_empty() {
            self.skipped = start;
        } else if start < self.skipped {
            self.words.insert_many(0, std::iter::repeat_n(0, self.skipped - start));
            self.skipped = start;
        }
        while self.skipped + self.words.len() < end {
            self.words.push(0);
        }
    }

    fn add_words(&mut self, other: &Self) {
        self.span(other.skipped, other.skipped + other.words.len());
        let overlap = &mut self.words[other.skipped - self.skipped..];
        overlap.iter_mut().zip(&other.words).for_each(|(word, added)| *word |= added);
    }

    fn trim(&mut self) {
        while self.words.last() == Some(&0) {
            self.words.pop();
        }
        match self.words.iter().position(|&word| word != 0) {
            None => self.skipped = 0,
            Some(0) => {}
            Some(zeros) => {
                self.words.drain(..zeros);
                self.skipped += zeros;
            }
        }
    }

    /// The set of one word, which most sets are.
    #[inline]
    fn of_word(skipped: usize, word: u64) -> Self {
        match word {
            0 => Self::new(),
            _ => Self { skipped, words: SmallVec::from_buf_and_len([word, 0, 0], 1) },
        }
    }

    #[inline]
    fn masked(&self, mask: impl Fn(usize) -> u64) -> Self {
        match *self.words {
            [] => Self::new(),
            [word] => Self::of_word(self.skipped, word & mask(self.skipped)),
            _ => self.masked_words(mask),
        }
    }

    fn masked_words(&self, mask: impl Fn(usize) -> u64) -> Self {
        let mut result = Self::new();
        for (position, word) in self.placed() {
            let word = word & mask(position);
            if word != 0 {
                if result.words.is_empty() {
                    result.skipped = position;
                }
                while result.skipped + result.words.len() < position {
                    result.words.push(0);
                }
                result.words.push(word);
            }
        }
        result
    }
}

#[inline]
fn locate(column: ColumnId) -> (usize, u64) {
    (column.index() / 64, 1 << (column.index() % 64))
}

impl Clone for ColumnSet {
    #[inline]
    fn clone(&self) -> Self {
        // `SmallVec::clone` goes item by item, and even `from_slice` is a call to `memcpy`.
        let words = match *self.words {
            [] => SmallVec::new_const(),
            [a] => SmallVec::from_buf_and_len([a, 0, 0], 1),
            [a, b] => SmallVec::from_buf_and_len([a, b, 0], 2),
            _ => SmallVec::from_slice(&self.words),
        };
        Self { skipped: self.skipped, words }
    }
}

impl BitOrAssign<&ColumnSet> for ColumnSet {
    #[inline]
    fn bitor_assign(&mut self, other: &ColumnSet) {
        match (&mut *self.words, &*other.words) {
            (_, []) => {}
            ([word], [added]) if self.skipped == other.skipped => *word |= added,
            ([], _) => *self = other.clone(),
            _ => self.add_words(other),
        }
    }
}

impl BitOr for &ColumnSet {
    type Output = ColumnSet;
    #[inline]
    fn bitor(self, other: Self) -> ColumnSet {
        let mut union = self.clone();
        union |= other;
        union
    }
}

impl BitAnd for &ColumnSet {
    type Output = ColumnSet;
    #[inline]
    fn bitand(self, other: Self) -> ColumnSet {
        self.masked(|position| other.word(position))
    }
}

impl Sub for &ColumnSet {
    type Output = ColumnSet;
    #[inline]
    fn sub(self, other: Self) -> ColumnSet {
        self.masked(|position| !other.word(position))
    }
}

impl Extend<ColumnId> for ColumnSet {
    fn extend<I: IntoIterator<Item = ColumnId>>(&mut self, columns: I) {
        for column in columns {
            self.insert(column);
        }
    }
}

impl FromIterator<ColumnId> for ColumnSet {
    fn from_iter<I: IntoIterator<Item = ColumnId>>(columns: I) -> Self {
        let mut set = Self::new();
        set.extend(columns);
        set
    }
}

impl fmt::Debug for ColumnSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn agrees_with_an_ordinary_set() {
        let samples: [&[usize]; 6] = [&[], &[0], &[63, 64], &[700, 3], &[700], &[64, 128, 1000]];
        let bits = |ids: &BTreeSet<usize>| ids.iter().rev().map(|&id| ColumnId::new(id)).collect();
        for (a, b) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
            let [a, b] = [a, b].map(|ids| ids.iter().copied().collect::<BTreeSet<_>>());
            let (x, y): (ColumnSet, ColumnSet) = (bits(&a), bits(&b));
            assert_eq!(&x | &y, bits(&(&a | &b)));
            assert_eq!(&x & &y, bits(&(&a & &b)));
            assert_eq!(&x - &y, bits(&(&a - &b)));
            assert_eq!(x.is_subset(&y), a.is_subset(&b));
            assert_eq!(x.intersects(&y), !a.is_disjoint(&b));
            assert!(x.iter().map(ColumnId::index).eq(a.iter().copied()));
        }
    }
}
