//! Seeded choices.

use std::cell::RefCell;
use std::ops::RangeInclusive;

pub(super) struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed).into())
    }

    pub(super) fn below(&self, bound: usize) -> usize {
        self.0.borrow_mut().u32(..bound as u32) as usize
    }

    pub(super) fn chance(&self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub(super) fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub(super) fn maybe(&self, percent: usize, text: impl FnOnce() -> String) -> String {
        if self.chance(percent) { text() } else { String::new() }
    }

    pub(super) fn several<T>(
        &self,
        count: RangeInclusive<usize>,
        item: impl FnMut() -> T,
    ) -> Vec<T> {
        let count = count.start() + self.below(count.end() - count.start() + 1);
        std::iter::repeat_with(item).take(count).collect()
    }

    pub(super) fn list(
        &self,
        count: RangeInclusive<usize>,
        separator: &str,
        item: impl FnMut() -> String,
    ) -> String {
        self.several(count, item).join(separator)
    }
}
