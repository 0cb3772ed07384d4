//! A deep plan in shallow pieces, and the checks of each message that is read.
//!
//! Where a relation is cut out, a reference stands for it, and for an expression a parameter.
//! Their numbers start at [`FIRST_PIECE`], which no plan of its own may reach.

use prost::Message;
use prost_reflect::{DynamicMessage, Kind, ReflectMessage, Value};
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

pub(super) fn cut(mut plan: DynamicMessage) -> Result<(proto::Plan, Pieces)> {
    let mut pieces = Pieces::default();
    pieces.visit(&mut plan)?;
    Ok((plan.transcode_to().map_err(invalid)?, pieces))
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

    /// Gives the height of what remains of the message.
    fn visit(&mut self, message: &mut DynamicMessage) -> Result<usize> {
        upgrade(message)?;
        let mut height = 0;
        for (field, value) in message.fields_mut() {
            let values = match value {
                Value::List(items) => items,
                single => std::slice::from_mut(single),
            };
            for value in values {
                let below = self.value(field.name(), field.kind(), value);
                height = height.max(below.within(field.name())?);
            }
        }
        at_most(height + 1, MOST_LEVELS, "levels in a type or a constant")?;
        if height >= HEIGHT && self.replace(message)? { Ok(2) } else { Ok(height + 1) }
    }

    fn value(&mut self, name: &str, kind: Kind, value: &mut Value) -> Result<usize> {
        match (name, kind, value) {
            ("enhancement", _, Value::Message(any)) => {
                let url = any.get_field_by_name("type_url");
                let url = url.as_deref().and_then(Value::as_str).unwrap_or_default();
                Err(unsupported(format_args!("the enhancement {url:?}")))
            }
            (_, _, Value::Message(message)) => self.visit(message),
            // The generated types would take it for the default.
            (_, Kind::Enum(known), Value::EnumNumber(n)) if known.get_value(*n).is_none() => {
                Err(unsupported(format_args!("the unknown {} {n}", known.name())))
            }
            ("subtree_ordinal", _, Value::I32(n)) if *n as usize >= FIRST_PIECE => {
                Err(invalid(format_args!("the plan has no relation {n}")))
            }
            ("parameter_reference", _, Value::U32(n)) if *n as usize >= FIRST_PIECE => {
                Err(unsupported(format_args!("the parameter {n}")))
            }
            _ => Ok(0),
        }
    }

    /// Cuts the message out, if it is a relation or an expression.
    fn replace(&mut self, message: &mut DynamicMessage) -> Result<bool> {
        let stand_in = match message.descriptor().name() {
            "Rel" => self.keep_rel(message.transcode_to().map_err(invalid)?).encode_to_vec(),
            "Expression" => {
                self.keep_expression(message.transcode_to().map_err(invalid)?).encode_to_vec()
            }
            _ => return Ok(false),
        };
        *message = DynamicMessage::decode(message.descriptor(), &*stand_in).map_err(invalid)?;
        Ok(true)
    }
}

fn take<T: Default>(pieces: &mut [T], number: usize) -> Option<T> {
    pieces.get_mut(number.checked_sub(FIRST_PIECE)?).map(std::mem::take)
}
