//! Substrait's schema, for reflection.

use std::sync::LazyLock;

use prost::Message;
use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{
    DescriptorProto, EnumValueDescriptorProto, FieldDescriptorProto, FileDescriptorSet,
    OneofDescriptorProto,
};
use prost_reflect::{DescriptorPool, MessageDescriptor};

/// A plan as it is written.
pub(super) static CURRENT: LazyLock<MessageDescriptor> = LazyLock::new(|| plan(|_, _| {}));
/// A plan as it is read, with the fields that older versions had.
pub(super) static ANY_VERSION: LazyLock<MessageDescriptor> = LazyLock::new(|| plan(add_removed));

/// The message, name, number and type of each field that `upgrade` knows. A star marks a list.
/// A type that is gone too is stood in for by one of the same shape.
const REMOVED: &[(&str, &str, i32, &str)] = &[
    ("Plan", "extension_uris", 1, "*extensions.SimpleExtensionURN"),
    ("ExtensionFunction", "extension_uri_reference", 1, "uint32"),
    ("ExtensionType", "extension_uri_reference", 1, "uint32"),
    ("ExtensionTypeVariation", "extension_uri_reference", 1, "uint32"),
    // These two have only their names to tell them from the fields 1 and 2.
    ("SimpleExtensionURN", "extension_uri_anchor", 101, "uint32"),
    ("SimpleExtensionURN", "uri", 102, "string"),
    ("VirtualTable", "values", 1, "*Expression.Literal.Struct"),
    ("FetchRel", "offset", 3, "int64"),
    ("FetchRel", "count", 4, "int64"),
    ("Grouping", "grouping_expressions", 1, "*Expression"),
    ("HashJoinRel", "left_keys", 4, "*Expression.FieldReference"),
    ("HashJoinRel", "right_keys", 5, "*Expression.FieldReference"),
    ("MergeJoinRel", "left_keys", 4, "*Expression.FieldReference"),
    ("MergeJoinRel", "right_keys", 5, "*Expression.FieldReference"),
    ("ScalarFunction", "args", 2, "*Expression"),
    ("AggregateFunction", "args", 2, "*Expression"),
    ("WindowFunction", "args", 8, "*Expression"),
    ("Literal", "timestamp", 14, "int64"),
    ("Literal", "time", 17, "int64"),
    ("Literal", "timestamp_tz", 27, "int64"),
    ("IntervalDayToSecond", "microseconds", 3, "int32"),
    ("Type", "timestamp", 14, "Type.Date"),
    ("Type", "time", 17, "Type.Date"),
    ("Type", "timestamp_tz", 29, "Type.Date"),
    ("Type", "user_defined_type_reference", 31, "uint32"),
];

const RENAMED_JOINS: [(&str, i32); 3] =
    [("JOIN_TYPE_SEMI", 5), ("JOIN_TYPE_ANTI", 6), ("JOIN_TYPE_SINGLE", 7)];

fn plan(edit: fn(&str, &mut DescriptorProto)) -> MessageDescriptor {
    let built_in = "the schema is compiled into the program";
    let mut set = FileDescriptorSet::decode(substrait::proto::FILE_DESCRIPTOR_SET).expect(built_in);
    let mut pending = Vec::new();
    for file in &mut set.file {
        file.source_code_info = None;
        pending.extend(&mut file.message_type);
    }
    while let Some(message) = pending.pop() {
        // JSON spells an `Any` by its content, which only its owner can parse. Under another name
        // it is a `typeUrl` and a `value`, as in the JSON of DataFusion and of the substrait crate.
        let name = message.name().to_owned();
        if name == "Any" {
            message.name = Some("AnyBytes".into());
        }
        let types = message.field.iter_mut().filter_map(|field| field.type_name.as_mut());
        types.filter(|name| *name == ".google.protobuf.Any").for_each(|name| *name += "Bytes");
        edit(&name, message);
        pending.extend(&mut message.nested_type);
    }
    let pool = DescriptorPool::from_file_descriptor_set(set).expect(built_in);
    pool.get_message_by_name("substrait.Plan").expect(built_in)
}

fn add_removed(name: &str, message: &mut DescriptorProto) {
    message.reserved_range.clear();
    message.reserved_name.clear();
    for (_, name, number, written) in REMOVED.iter().filter(|field| field.0 == name) {
        let mut field = FieldDescriptorProto {
            name: Some((*name).into()),
            number: Some(*number),
            ..Default::default()
        };
        match written.trim_start_matches('*') {
            "int32" => field.set_type(Type::Int32),
            "int64" => field.set_type(Type::Int64),
            "uint32" => field.set_type(Type::Uint32),
            "string" => field.set_type(Type::String),
            other => field.type_name = Some(format!(".substrait.{other}")),
        }
        if written.starts_with('*') {
            field.set_label(Label::Repeated);
        } else {
            // In a oneof, a count of 0 is told from none.
            field.oneof_index = Some(message.oneof_decl.len() as i32);
            let name = Some(format!("has_{name}"));
            message.oneof_decl.push(OneofDescriptorProto { name, options: None });
        }
        message.field.push(field);
    }
    if let ("JoinRel", [kinds]) = (name, &mut message.enum_type[..]) {
        kinds.options.get_or_insert_default().allow_alias = Some(true);
        kinds.value.extend(RENAMED_JOINS.map(|(name, number)| EnumValueDescriptorProto {
            name: Some(name.into()),
            number: Some(number),
            options: None,
        }));
    }
}
