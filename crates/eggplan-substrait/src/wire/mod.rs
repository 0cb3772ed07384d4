//! Between bytes and Substrait's messages.
//!
//! The generated decoder drops the fields that it does not know, among them the `count` of an older
//! plan's fetch, and stops at 100 levels, which is some 40 joins. So a plan is first read by
//! reflection, brought up to date, and cut into pieces that the generated decoder can take.
//! A deep plan is written in pieces too, since the generated encoder measures a message once for
//! each that encloses it.

mod pieces;
mod schema;
mod upgrade;

use eggplan::ir::with_stack;
use prost::Message;
use prost::encoding::{
    DecodeContext, WireType, check_wire_type, decode_key, decode_varint, encode_key, encode_varint,
    skip_field,
};
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};
use substrait::proto;

pub(crate) use self::pieces::Pieces;
use crate::error::{Result, Within, at_most, invalid, unsupported};
use crate::{Format, limits};

/// The stack that one level of messages takes in the libraries' recursions, in a debug build.
const LEVEL_BYTES: usize = 16 << 10;
/// Deeper JSON is written on one line, since its indentation would outgrow it.
const INDENTED_LEVELS: usize = 200;

/// Runs `work` with a stack for so many levels. Pages that it does not reach take no memory.
fn with_levels<T>(levels: usize, work: impl FnOnce() -> T) -> T {
    let bytes = (levels.min(limits::NESTING) + 64) * LEVEL_BYTES;
    stacker::maybe_grow(bytes, bytes, work)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<(proto::Plan, Pieces)> {
    at_most(bytes.len(), limits::BYTES, "bytes")?;
    let json = as_json(bytes);
    let levels = json.map_or(Ok(bytes.len() / 2), json_levels)?;
    with_levels(levels, || {
        let plan = schema::ANY_VERSION.clone();
        pieces::cut(match json {
            Some(text) => from_json(plan, text).map_err(invalid)?,
            None => decode_message(plan, bytes, 1, &mut 0)?,
        })
    })
}

pub(crate) fn encode(plan: &proto::Plan, pieces: &Pieces, format: Format) -> Result<Vec<u8>> {
    let (mut bytes, mut levels) = (plan.encode_to_vec(), 0);
    if !pieces.is_empty() || format == Format::Json {
        let mut backward = Vec::new();
        levels = splice(&schema::CURRENT, &bytes, pieces, &mut backward)?;
        bytes = backward.into_iter().rev().collect();
    }
    at_most(bytes.len(), limits::BYTES, "bytes")?;
    if format == Format::Protobuf {
        return Ok(bytes);
    }
    with_levels(levels, || {
        let message = decode_message(schema::CURRENT.clone(), &bytes, 1, &mut 0)?;
        match levels {
            ..=INDENTED_LEVELS => serde_json::to_vec_pretty(&message),
            _ => serde_json::to_vec(&message),
        }
        .map_err(invalid)
    })
}

/// Writes a message with its pieces in place, and gives its levels. It writes backward, so that
/// each length is known when its turn comes.
fn splice(
    descriptor: &MessageDescriptor,
    bytes: &[u8],
    pieces: &Pieces,
    out: &mut Vec<u8>,
) -> Result<usize> {
    if let Some(piece) = pieces.encoded(descriptor.name(), bytes) {
        return splice(descriptor, &piece, pieces, out);
    }
    let (mut rest, mut fields, mut levels) = (bytes, Vec::new(), 0);
    while !rest.is_empty() {
        fields.push(next_field(descriptor, &mut rest)?);
    }
    for (field, wire_type, value) in fields.into_iter().rev() {
        let (mut head, start) = (Vec::new(), out.len());
        encode_key(field.number(), wire_type, &mut head);
        if let Kind::Message(inner) = field.kind() {
            let body = body_of(wire_type, value)?;
            levels = levels.max(with_stack(|| splice(&inner, body, pieces, out))?);
            encode_varint((out.len() - start) as u64, &mut head);
        } else {
            head.extend(value);
        }
        out.extend(head.iter().rev());
    }
    at_most(levels + 1, limits::NESTING, "levels of nesting").map(|()| levels + 1)
}

/// The text, if it opens as a JSON object. Protobuf may open with a newline and a brace too.
fn as_json(bytes: &[u8]) -> Option<&[u8]> {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let rest = text.trim_ascii_start().strip_prefix(b"{")?.trim_ascii_start();
    (!text.starts_with(b"\n{") || matches!(rest.first(), Some(b'"' | b'}'))).then_some(text)
}

/// How deep the brackets go, which must be known before the parser recurses into them.
fn json_levels(text: &[u8]) -> Result<usize> {
    let (mut open, mut deepest, mut messages, mut is_quoted) = (Vec::new(), 0, 0, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match (byte, is_quoted) {
            (b'\\', true) => drop(bytes.next()),
            (b'"', _) => is_quoted = !is_quoted,
            (b'{' | b'[', false) => {
                open.push(*byte);
                deepest = deepest.max(open.len());
                messages += usize::from(*byte == b'{');
            }
            (b'}' | b']', false) => drop(open.pop()),
            (b',', false) if open.last() == Some(&b'[') => {
                messages += usize::from(!bytes.as_slice().trim_ascii_start().starts_with(b"{"));
            }
            _ => {}
        }
    }
    at_most(messages, limits::MESSAGES, "messages")?;
    at_most(deepest, limits::NESTING, "levels of nesting").map(|()| deepest)
}

fn from_json(plan: MessageDescriptor, text: &[u8]) -> serde_json::Result<DynamicMessage> {
    let mut parser = serde_json::Deserializer::from_slice(text);
    parser.disable_recursion_limit();
    let message = DynamicMessage::deserialize(plan, &mut parser)?;
    parser.end().map(|()| message)
}

/// Descends into messages itself, and leaves the other fields to the library.
fn decode_message(
    descriptor: MessageDescriptor,
    mut bytes: &[u8],
    level: usize,
    messages: &mut usize,
) -> Result<DynamicMessage> {
    *messages += 1;
    at_most(*messages, limits::MESSAGES, "messages")?;
    at_most(level, limits::NESTING, "levels of nesting")?;
    let mut message = DynamicMessage::new(descriptor.clone());
    while !bytes.is_empty() {
        let (field, wire_type, mut value) = next_field(&descriptor, &mut bytes)?;
        let Kind::Message(inner) = field.kind() else {
            let listed = if field.is_packed() { value.len() } else { usize::from(field.is_list()) };
            *messages += listed;
            at_most(*messages, limits::MESSAGES, "messages")?;
            let context = DecodeContext::default();
            message.merge_field(field.number(), wire_type, &mut value, context).map_err(invalid)?;
            continue;
        };
        if !field.is_list() && message.has_field(&field) {
            return Err(unsupported(format_args!("a second `{}`", field.name())));
        }
        let inner = decode_message(inner, body_of(wire_type, value)?, level + 1, messages);
        let inner = Value::Message(inner.within(field.name())?);
        match message.get_field_mut(&field) {
            Value::List(items) => items.push(inner),
            single => *single = inner,
        }
    }
    Ok(message)
}

/// Takes a field off the front of a message, with the bytes that follow its key.
fn next_field<'b>(
    descriptor: &MessageDescriptor,
    bytes: &mut &'b [u8],
) -> Result<(FieldDescriptor, WireType, &'b [u8])> {
    let damaged = |_| invalid("the plan is cut short, or is not Substrait");
    let (number, wire_type) = decode_key(bytes).map_err(damaged)?;
    let value = *bytes;
    skip_field(wire_type, number, bytes, DecodeContext::default()).map_err(damaged)?;
    let unknown =
        || unsupported(format_args!("the unknown field {number} of {}", descriptor.name()));
    let field = descriptor.get_field(number).ok_or_else(unknown)?;
    Ok((field, wire_type, &value[..value.len() - bytes.len()]))
}

/// The bytes of a message, without their length.
fn body_of(wire_type: WireType, mut value: &[u8]) -> Result<&[u8]> {
    check_wire_type(WireType::LengthDelimited, wire_type).map_err(invalid)?;
    decode_varint(&mut value).map(|_| value).map_err(invalid)
}
