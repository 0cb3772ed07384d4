//! Plans as JSON, put together from the specification's own field names.

use serde_json::{Value as Json, json};

/// Each function that a plan declares. Its position is its anchor.
const FUNCTIONS: [(&str, u32); 20] = [
    ("equal:any_any", 1),
    ("lt:any_any", 1),
    ("gt:any_any", 1),
    ("between:any_any_any", 1),
    ("is_null:any", 1),
    ("and:bool", 2),
    ("not:bool", 2),
    ("add:i32_i32", 3),
    ("divide:i32_i32", 3),
    ("sum:i32", 3),
    ("avg:i32", 3),
    ("max:i32", 3),
    ("row_number:", 3),
    ("lag:any", 3),
    ("count:", 4),
    ("like:str_str", 5),
    ("substring:str_i32_i32", 5),
    ("multiply:dec_dec", 6),
    ("acme_add", 7),
    ("add", 7),
];

pub(crate) fn anchor(name: &str) -> usize {
    let is_it = |(declared, _): &(&str, u32)| match name.strip_prefix("their ") {
        Some(foreign) => *declared == foreign,
        None => declared.split(':').next() == Some(name),
    };
    FUNCTIONS.iter().position(is_it).expect(name)
}

/// A plan whose root has `width` fields.
pub(crate) fn plan(root: Json, width: usize) -> Json {
    let files = [
        "comparison",
        "boolean",
        "arithmetic",
        "aggregate_generic",
        "string",
        "arithmetic_decimal",
    ];
    let urns = files.iter().map(|file| format!("extension:io.substrait:functions_{file}"));
    let urns = urns.chain(["extension:com.acme:functions".into()]).zip(1..);
    let functions = FUNCTIONS.iter().enumerate().map(|(anchor, (name, urn))| {
        json!({"extensionFunction": {"extensionUrnReference": urn, "functionAnchor": anchor, "name": name}})
    });
    let names: Vec<_> = (0..width).map(|at| format!("c{at}")).collect();
    json!({
        "extensionUrns": Json::from_iter(urns.map(|(urn, at)| json!({"extensionUrnAnchor": at, "urn": urn}))),
        "extensions": Json::from_iter(functions),
        "relations": [{"root": {"input": root, "names": names}}],
    })
}

pub(crate) fn nullable(kind: &str) -> Json {
    json!({kind: {"nullability": "NULLABILITY_NULLABLE"}})
}

pub(crate) fn decimal(precision: u32, scale: u32) -> Json {
    json!({"decimal": {"precision": precision, "scale": scale, "nullability": "NULLABILITY_NULLABLE"}})
}

/// One of the tables with the integers `a` and `b`.
pub(crate) fn table(name: &str) -> Json {
    let schema =
        json!({"names": ["a", "b"], "struct": {"types": [nullable("i32"), nullable("i32")]}});
    json!({"read": {"baseSchema": schema, "namedTable": {"names": [name]}}})
}

pub(crate) fn sales() -> Json {
    let types = [nullable("i64"), decimal(8, 2), nullable("string"), nullable("date")];
    let schema = json!({"names": ["id", "price", "item", "day"], "struct": {"types": types}});
    json!({"read": {"baseSchema": schema, "namedTable": {"names": ["sales"]}}})
}

/// The relation with one more field of its message.
pub(crate) fn with(mut rel: Json, name: &str, value: Json) -> Json {
    rel.as_object_mut().unwrap().values_mut().for_each(|message| message[name] = value.clone());
    rel
}

pub(crate) fn emit(rel: Json, fields: &[i32]) -> Json {
    with(rel, "common", json!({"emit": {"outputMapping": fields}}))
}

pub(crate) fn filter(input: Json, condition: Json) -> Json {
    json!({"filter": {"input": input, "condition": condition}})
}

pub(crate) fn project(input: Json, expressions: &[Json]) -> Json {
    json!({"project": {"input": input, "expressions": expressions}})
}

pub(crate) fn sort(input: Json, position: i32, direction: &str) -> Json {
    let key = json!({"expr": field(position), "direction": format!("SORT_DIRECTION_{direction}")});
    json!({"sort": {"input": input, "sorts": [key]}})
}

/// A join of `t` and `u`, or of the like, on their first fields.
pub(crate) fn join(kind: &str, left: Json, right: Json) -> Json {
    let (kind, on) = (format!("JOIN_TYPE_{kind}"), call("equal", &[field(0), field(2)]));
    json!({"join": {"type": kind, "left": left, "right": right, "expression": on}})
}

pub(crate) fn field(position: i32) -> Json {
    json!({"selection": {"directReference": {"structField": {"field": position}}, "rootReference": {}}})
}

pub(crate) fn outer(position: i32, reference: Json) -> Json {
    json!({"selection": {"directReference": {"structField": {"field": position}}, "outerReference": reference}})
}

pub(crate) fn int(value: i32) -> Json {
    json!({"literal": {"i32": value}})
}

pub(crate) fn text(value: &str) -> Json {
    json!({"literal": {"string": value}})
}

/// The fields that every kind of call has.
pub(crate) fn applied(name: &str, arguments: &[Json]) -> Json {
    let arguments = arguments.iter().map(|value| json!({"value": value}));
    json!({"functionReference": anchor(name), "arguments": Json::from_iter(arguments)})
}

pub(crate) fn call(name: &str, arguments: &[Json]) -> Json {
    json!({"scalarFunction": applied(name, arguments)})
}

/// Every value of a field with this name, at any depth.
pub(crate) fn find<'j>(json: &'j Json, name: &str) -> Vec<&'j Json> {
    match json {
        Json::Array(items) => items.iter().flat_map(|item| find(item, name)).collect(),
        Json::Object(fields) => fields
            .get(name)
            .into_iter()
            .chain(fields.values().flat_map(|it| find(it, name)))
            .collect(),
        _ => Vec::new(),
    }
}
