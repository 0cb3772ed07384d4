//! Sets of a region's leaves.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A set of up to `64 * N` leaves, by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Set<const N: usize>(pub(super) [u64; N]);

impl<const N: usize> Set<N> {
    pub(super) const EMPTY: Self = Self([0; N]);

    pub(super) fn of(leaf: usize) -> Self {
        let mut set = Self::EMPTY;
        set.0[leaf / 64] = 1 << (leaf % 64);
        set
    }

    /// The set of the first 64 leaves that has these bits.
    pub(super) fn from_bits(bits: u64) -> Self {
        Self(std::array::from_fn(|at| if at == 0 { bits } else { 0 }))
    }

    pub(super) fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    pub(super) fn len(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub(super) fn contains(self, leaf: usize) -> bool {
        self.0[leaf / 64] >> (leaf % 64) & 1 == 1
    }

    pub(super) fn intersects(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub(super) fn is_subset(self, other: Self) -> bool {
        (self - other).is_empty()
    }

    pub(super) fn first(self) -> Option<usize> {
        let at = self.0.iter().position(|&word| word != 0)?;
        Some(at * 64 + self.0[at].trailing_zeros() as usize)
    }

    pub(super) fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let leaf = self.first()?;
            self.0[leaf / 64] &= self.0[leaf / 64] - 1;
            Some(leaf)
        })
    }

    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|at| combine(self.0[at], other.0[at])))
    }
}

impl<const N: usize> std::hash::Hash for Set<N> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.iter().for_each(|&word| state.write_u64(word));
    }
}

impl<const N: usize> BitOr for Set<N> {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl<const N: usize> BitOrAssign for Set<N> {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl<const N: usize> BitAnd for Set<N> {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl<const N: usize> Sub for Set<N> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}

impl<const N: usize> FromIterator<usize> for Set<N> {
    fn from_iter<I: IntoIterator<Item = usize>>(leaves: I) -> Self {
        leaves.into_iter().fold(Self::EMPTY, |set, leaf| set | Self::of(leaf))
    }
}
