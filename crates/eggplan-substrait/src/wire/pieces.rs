//! A deep plan in shallow pieces, and the checks of each message that is read.
//!
//! Where a relation is cut out, a reference stands for it, and for an expression a parameter.
//! Their numbers start at [`FIRST_PIECE`], which no plan of its own may reach.

use prost::Message;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, ReflectMessage, Value};
use substrait::proto::expression::RexType;
use substrait::proto::rel::RelType;
use substrait::proto::{self, DynamicParameter, ReferenceRel};

use super::upgrade::upgrade;
use crate::error::{Result, Within, at_most, invalid, unsupported};
use crate::shape;

/// The levels that the generated decoder takes, and those at which a piece is cut.
const MOST_LEVELS: usize = 100;
const HEIGHT: usize = 80;
const FIRST_PIECE: usize = 1 << 30;
const STAND_IN_BYTES: usize = 9;

/// What was cut out of a plan.
#[derive(Default)]
pub(crate) struct Pieces {
    rels: Vec<proto::Rel>,
    expressions: Vec<proto::Expression>,
}

pub(super) fn cut(plan: DynamicMessage) -> Result<(proto::Plan, Pieces)> {
    let mut pieces = Pieces::default();
    let (bytes, _) = pieces.visit(plan)?;
    Ok((typed(&bytes)?, pieces))
}

impl Pieces {
    pub(crate) fn is_empty(&self) -> bool {
        self.rels.is_empty() && self.expressions.is_empty()
    }

    /// Keeps the relation, and gives what stands for it.
    pub(crate) fn keep_rel(&mut self, rel: proto::Rel) -> proto::Rel {
        let subtree_ordinal = (FIRST_PIECE + self.rels.len()) as i32;
        self.rels.push(rel);
        shape::rel(RelType::Reference(ReferenceRel { subtree_ordinal }))
    }

    /// Keeps the expression, and gives what stands for it.
    pub(crate) fn keep_expression(&mut self, expression: proto::Expression) -> proto::Expression {
        let parameter_reference = (FIRST_PIECE + self.expressions.len()) as u32;
        self.expressions.push(expression);
        shape::expression(RexType::DynamicParameter(DynamicParameter {
            parameter_reference,
            r#type: None,
        }))
    }

    /// The bytes of the piece that a message with these bytes stands for, if any.
    pub(super) fn encoded(&self, message: &str, bytes: &[u8]) -> Option<Vec<u8>> {
        let index = |number: usize| number.checked_sub(FIRST_PIECE);
        match (message, bytes.len()) {
            ("Rel", ..=STAND_IN_BYTES) => match proto::Rel::decode(bytes).ok()?.rel_type? {
                RelType::Reference(it) => {
                    Some(self.rels.get(index(it.subtree_ordinal as usize)?)?.encode_to_vec())
                }
                _ => None,
            },
            ("Expression", ..=STAND_IN_BYTES) => match proto::Expression::decode(bytes)
                .ok()?
                .rex_type?
            {
                RexType::DynamicParameter(it) => Some(
                    self.expressions.get(index(it.parameter_reference as usize)?)?.encode_to_vec(),
                ),
                _ => None,
            },
            _ => None,
        }
    }

    /// The relation, or the piece that it stands for.
    pub(crate) fn rel(&mut self, rel: proto::Rel) -> proto::Rel {
        let Some(RelType::Reference(reference)) = &rel.rel_type else { return rel };
        take(&mut self.rels, reference.subtree_ordinal as usize).unwrap_or(rel)
    }

    /// The expression, or the piece that it stands for.
    pub(crate) fn expression(&mut self, expression: proto::Expression) -> proto::Expression {
        let Some(RexType::DynamicParameter(stand_in)) = &expression.rex_type else {
            return expression;
        };
        take(&mut self.expressions, stand_in.parameter_reference as usize).unwrap_or(expression)
    }

    /// Gives the bytes and the height of what remains of the message.
    fn visit(&mut self, mut message: DynamicMessage) -> Result<(Vec<u8>, usize)> {
        upgrade(&mut message)?;
        let (mut bytes, mut height, mut scalars) =
            (Vec::new(), 1, DynamicMessage::new(message.descriptor()));
        for (field, value) in message.take_fields() {
            check(&field, &value).within(field.name())?;
            let inner = match value {
                Value::List(items) if field.kind().as_message().is_some() => items,
                Value::Message(_) => vec![value],
                _ => {
                    scalars.set_field(&field, value);
                    continue;
                }
            };
            for item in inner {
                let Value::Message(item) = item else { continue };
                let (body, below) = self.visit(item).within(field.name())?;
                prost::encoding::bytes::encode(field.number(), &body, &mut bytes);
                height = height.max(below + 1);
            }
        }
        scalars.encode(&mut bytes).map_err(invalid)?;
        at_most(height, MOST_LEVELS, "levels in a type or a constant")?;
        Ok(match message.descriptor().name() {
            "Rel" if height > HEIGHT => (self.keep_rel(typed(&bytes)?).encode_to_vec(), 2),
            "Expression" if height > HEIGHT => {
                (self.keep_expression(typed(&bytes)?).encode_to_vec(), 2)
            }
            _ => (bytes, height),
        })
    }
}

fn check(field: &FieldDescriptor, value: &Value) -> Result<()> {
    match (field.name(), value) {
        ("enhancement", Value::Message(any)) => {
            let url = any.get_field_by_name("type_url");
            let url = url.as_deref().and_then(Value::as_str).unwrap_or_default();
            Err(unsupported(format_args!("the enhancement {url:?}")))
        }
        // The generated types would take it for the default.
        (_, Value::EnumNumber(n))
            if let Kind::Enum(known) = field.kind()
                && known.get_value(*n).is_none() =>
        {
            Err(unsupported(format_args!("the unknown {} {n}", known.name())))
        }
        ("subtree_ordinal", Value::I32(n)) if *n as usize >= FIRST_PIECE => {
            Err(invalid(format_args!("the plan has no relation {n}")))
        }
        ("parameter_reference", Value::U32(n)) if *n as usize >= FIRST_PIECE => {
            Err(unsupported(format_args!("the parameter {n}")))
        }
        _ => Ok(()),
    }
}

fn typed<T: Message + Default>(bytes: &[u8]) -> Result<T> {
    T::decode(bytes).map_err(invalid)
}

fn take<T: Default>(pieces: &mut [T], number: usize) -> Option<T> {
    pieces.get_mut(number.checked_sub(FIRST_PIECE)?).map(std::mem::take)
}
