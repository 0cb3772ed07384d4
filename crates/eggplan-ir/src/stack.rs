//! Recursion that cannot overflow the stack.

/// A tree no deeper than this is dropped without a look at the stack.
pub(crate) const SHALLOW: usize = 64;

/// Runs one step of a recursion, on a new stack segment if the current one is nearly full.
///
/// Every recursion over expressions or plans goes through this, since their depth is the user's.
#[inline]
pub fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}
