//! Moves what older versions of Substrait said in fields that are gone to the fields of today.

use prost_reflect::{DynamicMessage, ReflectMessage, Value};

use crate::error::{Result, at_most, invalid};
use crate::extensions::urn_of_uri;

/// Far more than the keys that grouping sets may have, and few enough to search one by one.
const MOST_KEYS: usize = 64;
const MICROSECONDS: Value = Value::I32(6);

/// Upgrades the message's own fields.
pub(super) fn upgrade(message: &mut DynamicMessage) -> Result<()> {
    let times = [
        ("timestamp", "precision_timestamp"),
        ("timestamp_tz", "precision_timestamp_tz"),
        ("time", "precision_time"),
    ];
    match message.descriptor().name() {
        "Plan" => uris(message),
        "AggregateRel" => groupings(message)?,
        "HashJoinRel" | "MergeJoinRel" => keys(message)?,
        "VirtualTable" => {
            for mut old in take_all(message, "values") {
                let row = push(message, "expressions");
                for literal in take_all(&mut old, "fields") {
                    set(push(row, "fields"), &["literal"], Value::Message(literal));
                }
            }
        }
        "FetchRel" => {
            if let Some(offset) = take(message, "offset") {
                set(message, &["offset_expr", "literal", "i64"], offset);
            }
            match take(message, "count") {
                Some(Value::I64(-1)) => {
                    let path = ["count_expr", "literal", "null", "i64", "nullability"];
                    set(message, &path, Value::EnumNumber(1));
                }
                Some(count) => set(message, &["count_expr", "literal", "i64"], count),
                None => {}
            }
        }
        "ScalarFunction" | "AggregateFunction" | "WindowFunction" => {
            let old = take_all(message, "args");
            if !message.has_field_by_name("arguments") {
                for value in old {
                    set(push(message, "arguments"), &["value"], Value::Message(value));
                }
            }
        }
        "Literal" => {
            for (old, new) in times {
                if let Some(value) = take(message, old) {
                    set(message, &[new, "value"], value);
                    set(message, &[new, "precision"], MICROSECONDS);
                }
            }
        }
        "IntervalDayToSecond" => {
            if let Some(Value::I32(count)) = take(message, "microseconds") {
                set(message, &["subseconds"], Value::I64(count.into()));
                set(message, &["precision"], MICROSECONDS);
            }
        }
        "Type" => {
            for (old, new) in times {
                if let Some(Value::Message(mut old)) = take(message, old) {
                    set(message, &[new, "precision"], MICROSECONDS);
                    for (field, value) in old.take_fields() {
                        set(message, &[new, field.name()], value);
                    }
                }
            }
            if let Some(anchor) = take(message, "user_defined_type_reference") {
                set(message, &["user_defined", "type_reference"], anchor);
            }
        }
        _ => {}
    }
    Ok(())
}

/// For some versions a plan had both URIs and URNs. The URNs then count.
fn uris(plan: &mut DynamicMessage) {
    let uris = take_all(plan, "extension_uris");
    let has_urns = plan.has_field_by_name("extension_urns");
    for mut old in uris.into_iter().filter(|_| !has_urns) {
        let new = push(plan, "extension_urns");
        for (_, value) in old.take_fields() {
            match value {
                Value::String(uri) => set(new, &["urn"], Value::String(urn_of_uri(&uri))),
                anchor => set(new, &["extension_urn_anchor"], anchor),
            }
        }
    }
    for declaration in list(plan, "extensions").iter_mut().filter_map(Value::as_message_mut) {
        for mapping in declaration.fields_mut().filter_map(|(_, value)| value.as_message_mut()) {
            if let Some(anchor) = take(mapping, "extension_uri_reference").filter(|_| !has_urns) {
                set(mapping, &["extension_urn_reference"], anchor);
            }
        }
    }
}

/// Each set once held its own expressions, and equal ones were one column. DataFusion fills both
/// forms, but repeats the keys in the new one, so the old one counts.
fn groupings(aggregate: &mut DynamicMessage) -> Result<()> {
    let sets = list(aggregate, "groupings");
    let (is_alone, mut keys) = (sets.len() == 1, Vec::new());
    let mut has_new_form = false;
    for grouping in sets.iter_mut().filter_map(Value::as_message_mut) {
        let (old, mut references) = (take_all(grouping, "grouping_expressions"), Vec::new());
        if old.is_empty() {
            has_new_form |= grouping.has_field_by_name("expression_references");
            continue;
        }
        for key in old.into_iter().map(Value::Message) {
            let known = if is_alone { None } else { keys.iter().position(|other| *other == key) };
            references.push(Value::U32(known.unwrap_or(keys.len()) as u32));
            keys.extend(known.is_none().then_some(key));
            at_most(if is_alone { 0 } else { keys.len() }, MOST_KEYS, "keys of grouping sets")?;
        }
        set(grouping, &["expression_references"], Value::List(references));
    }
    match (keys.is_empty(), has_new_form) {
        (true, _) => {}
        (false, true) => return Err(invalid("the grouping sets mix expressions and references")),
        (false, false) => set(aggregate, &["grouping_expressions"], Value::List(keys)),
    }
    Ok(())
}

fn keys(join: &mut DynamicMessage) -> Result<()> {
    let (left, right) = (take_all(join, "left_keys"), take_all(join, "right_keys"));
    if left.len() != right.len() {
        return Err(invalid("`left_keys` and `right_keys` differ in length"));
    }
    if !join.has_field_by_name("keys") {
        for (left, right) in left.into_iter().zip(right) {
            let key = push(join, "keys");
            set(key, &["left"], Value::Message(left));
            set(key, &["right"], Value::Message(right));
            set(key, &["comparison", "simple"], Value::EnumNumber(1));
        }
    }
    Ok(())
}

// The names that the functions below are given are the schema's, so no plan can make them panic.

fn take(message: &mut DynamicMessage, name: &str) -> Option<Value> {
    message.take_field_by_name(name)
}

fn take_all(message: &mut DynamicMessage, name: &str) -> Vec<DynamicMessage> {
    let Some(Value::List(items)) = take(message, name) else { return Vec::new() };
    let messages = items.into_iter().map(|item| match item {
        Value::Message(message) => Some(message),
        _ => None,
    });
    messages.flatten().collect()
}

fn list<'m>(message: &'m mut DynamicMessage, name: &str) -> &'m mut Vec<Value> {
    message.get_field_by_name_mut(name).and_then(Value::as_list_mut).expect("a list")
}

/// Adds an empty message to a list.
fn push<'m>(message: &'m mut DynamicMessage, name: &str) -> &'m mut DynamicMessage {
    let field = message.descriptor().get_field_by_name(name).expect("a field");
    let item = list(message, name).push_mut(Value::default_value(&field.kind()));
    item.as_message_mut().expect("a list of messages")
}

fn set(message: &mut DynamicMessage, path: &[&str], value: Value) {
    match path {
        [] => {}
        [last] => message.set_field_by_name(last, value),
        [first, rest @ ..] => {
            let inner = message.get_field_by_name_mut(first).and_then(Value::as_message_mut);
            set(inner.expect("a message"), rest, value);
        }
    }
}
