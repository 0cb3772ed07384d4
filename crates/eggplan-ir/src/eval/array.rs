//! Arrays, which eggplan holds only as PostgreSQL's text for them.

use super::{Evaluated, unsupported};
use crate::{DataType, Value};

impl Value {
    /// The items of an array of one dimension that is written as text, each as text or NULL.
    ///
    /// ```
    /// use eggplan_ir::Value;
    ///
    /// let items = Value::from(r#"{a, "b,c", NULL}"#).array_items();
    /// assert_eq!(items, Some(vec!["a".into(), "b,c".into(), Value::Null]));
    /// ```
    pub fn array_items(&self) -> Option<Vec<Value>> {
        let inner = self.as_str()?.trim_ascii().strip_prefix('{')?.strip_suffix('}')?;
        let (mut rest, mut items) = (inner.trim_ascii(), Vec::new());
        while !rest.is_empty() {
            if !items.is_empty() {
                rest = rest.strip_prefix(',')?.trim_ascii_start();
            }
            let (item, after) = rest.strip_prefix('"').map_or_else(|| bare(rest), quoted)?;
            items.push(item);
            rest = after.trim_ascii_start();
        }
        Some(items)
    }
}

/// The item at the start of `text`, and what follows it.
fn bare(text: &str) -> Option<(Value, &str)> {
    let (item, rest) = text.split_at(text.find(',').unwrap_or(text.len()));
    match item.trim_ascii_end() {
        item if item.is_empty() || item.contains(['{', '}', '"', '\\', '\x0b']) => None,
        item if item.eq_ignore_ascii_case("null") => Some((Value::Null, rest)),
        item => Some((item.into(), rest)),
    }
}

/// The same after an opening quote.
fn quoted(text: &str) -> Option<(Value, &str)> {
    let (mut item, mut letters) = (String::new(), text.chars());
    loop {
        match letters.next()? {
            '"' => return Some((item.into(), letters.as_str())),
            '\\' => item.push(letters.next()?),
            letter => item.push(letter),
        }
    }
}

/// The items as values that compare with one of the type `sought`.
pub(super) fn items_like(array: &Value, sought: &DataType) -> Evaluated<Vec<Value>> {
    let items =
        array.array_items().ok_or_else(|| unsupported(format_args!("the array {array}")))?;
    let target = if sought.is_exact_number() { &DataType::NUMERIC } else { sought };
    items.iter().map(|item| item.cast(target)).collect()
}
