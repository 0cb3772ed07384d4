//! JSON that nests as deep as a plan, which is deeper than serde_json can recurse on a small stack.

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde_json::Value;

/// A [`serde_json::Value`] that is safe to clone, display and drop however deep it nests.
/// `{:#}` displays it indented.
pub struct Json(pub(super) Value);

impl Json {
    /// The bare value, whose own methods need stack in proportion to its depth.
    pub fn into_value(mut self) -> Value {
        self.0.take()
    }
}

/// Runs `step` with stack enough to recurse through `depth` levels of JSON.
fn with_room<T>(depth: usize, step: impl FnOnce() -> T) -> T {
    const PER_LEVEL: usize = 4 << 10;
    let needed = (64 << 10) + depth * PER_LEVEL;
    stacker::maybe_grow(needed, needed, step)
}

fn depth(value: &Value) -> usize {
    let (mut deepest, mut pending) = (0, vec![(value, 0)]);
    while let Some((value, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        match value {
            Value::Array(items) => pending.extend(items.iter().map(|it| (it, depth + 1))),
            Value::Object(fields) => pending.extend(fields.values().map(|it| (it, depth + 1))),
            _ => {}
        }
    }
    deepest
}

impl Deref for Json {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl DerefMut for Json {
    fn deref_mut(&mut self) -> &mut Value {
        &mut self.0
    }
}

impl Clone for Json {
    fn clone(&self) -> Self {
        Self(with_room(depth(&self.0), || self.0.clone()))
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_room(depth(&self.0), || fmt::Display::fmt(&self.0, f))
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Drop for Json {
    fn drop(&mut self) {
        with_room(depth(&self.0), || drop(self.0.take()));
    }
}
