//! Between bytes and Substrait's messages.
//!
//! The generated decoder drops the fields that it does not know, among them the `count` of an older
//! plan's fetch, and stops at 100 levels, which is some 40 joins. So a plan is first read by
//! reflection, brought up to date, and cut into pieces that the generated decoder can take.

mod pieces;
mod schema;
mod upgrade;

use prost::Message;
use prost::encoding::{DecodeContext, WireType, check_wire_type, decode_key, decode_varint};
use prost_reflect::{DynamicMessage, Kind, MessageDescriptor, Value};
use substrait::proto;

pub(crate) use self::pieces::Pieces;
use crate::error::{Result, Within, at_most, invalid, unsupported};
use crate::{Format, limits};

/// The stack that one level of messages takes in the libraries' recursions, in a debug build.
const LEVEL_BYTES: usize = 16 << 10;
/// Deeper JSON is written on one line, since its indentation would outgrow it.
const INDENTED_LEVELS: usize = 200;

/// Runs `work` with a stack for so many levels. Pages that it does not reach take no memory.
pub(crate) fn with_levels<T>(levels: usize, work: impl FnOnce() -> T) -> T {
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
            None => Decoder::default().message(plan, bytes, 1)?,
        })
    })
}

pub(crate) fn encode(plan: &proto::Plan, format: Format) -> Result<Vec<u8>> {
    let bytes = plan.encode_to_vec();
    at_most(bytes.len(), limits::BYTES, "bytes")?;
    if format == Format::Protobuf {
        return Ok(bytes);
    }
    let mut decoder = Decoder::default();
    let message = decoder.message(schema::CURRENT.clone(), &bytes, 1)?;
    match decoder.levels {
        ..=INDENTED_LEVELS => serde_json::to_vec_pretty(&message),
        _ => serde_json::to_vec(&message),
    }
    .map_err(invalid)
}

/// The text, if it opens as a JSON object. Protobuf may open with a newline and a brace too.
fn as_json(bytes: &[u8]) -> Option<&[u8]> {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let rest = text.trim_ascii_start().strip_prefix(b"{")?.trim_ascii_start();
    (!text.starts_with(b"\n{") || matches!(rest.first(), Some(b'"' | b'}'))).then_some(text)
}

/// How deep the brackets go, which must be known before the parser recurses into them.
fn json_levels(text: &[u8]) -> Result<usize> {
    let (mut level, mut deepest, mut objects, mut is_quoted) = (0_usize, 0, 0, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match (byte, is_quoted) {
            (b'\\', true) => drop(bytes.next()),
            (b'"', _) => is_quoted = !is_quoted,
            (b'{' | b'[', false) => {
                level += 1;
                deepest = deepest.max(level);
                objects += usize::from(*byte == b'{');
            }
            (b'}' | b']', false) => level = level.saturating_sub(1),
            _ => {}
        }
    }
    at_most(objects, limits::MESSAGES, "messages")?;
    at_most(deepest, limits::NESTING, "levels of nesting").map(|()| deepest)
}

fn from_json(plan: MessageDescriptor, text: &[u8]) -> serde_json::Result<DynamicMessage> {
    let mut parser = serde_json::Deserializer::from_slice(text);
    parser.disable_recursion_limit();
    let message = DynamicMessage::deserialize(plan, &mut parser)?;
    parser.end().map(|()| message)
}

/// Descends into messages itself, and leaves the other fields to the library.
#[derive(Default)]
struct Decoder {
    messages: usize,
    levels: usize,
}

impl Decoder {
    fn message(
        &mut self,
        descriptor: MessageDescriptor,
        mut bytes: &[u8],
        level: usize,
    ) -> Result<DynamicMessage> {
        self.messages += 1;
        self.levels = self.levels.max(level);
        at_most(self.messages, limits::MESSAGES, "messages")?;
        at_most(level, limits::NESTING, "levels of nesting")?;
        let mut message = DynamicMessage::new(descriptor.clone());
        while !bytes.is_empty() {
            let (number, wire_type) = decode_key(&mut bytes).map_err(invalid)?;
            let field = descriptor.get_field(number).ok_or_else(|| {
                unsupported(format_args!("the unknown field {number} of {}", descriptor.name()))
            })?;
            let Kind::Message(inner) = field.kind() else {
                let context = DecodeContext::default();
                message.merge_field(number, wire_type, &mut bytes, context).map_err(invalid)?;
                continue;
            };
            check_wire_type(WireType::LengthDelimited, wire_type).map_err(invalid)?;
            let length = usize::try_from(decode_varint(&mut bytes).map_err(invalid)?).ok();
            let body = length.and_then(|length| bytes.split_off(..length));
            let body = body.ok_or_else(|| invalid("the plan is cut short, or is not Substrait"))?;
            let value = Value::Message(self.message(inner, body, level + 1).within(field.name())?);
            if !field.is_list() && message.has_field(&field) {
                return Err(unsupported(format_args!("a second `{}`", field.name())));
            }
            match message.get_field_mut(&field) {
                Value::List(items) => items.push(value),
                single => *single = value,
            }
        }
        Ok(message)
    }
}
