//! Relations that are carried through, with their inputs optimized.
//!
//! An extension does not say how many fields it has. Its `emit` or `output_names` may, or the names
//! of the root. If none does, nobody can tell what the field 3 of a join above it is. The relations
//! above are then carried with it, up to the first whose width is known.

use std::mem::take;

use eggplan::ir::{Extension, Op, Rel};
use substrait::proto::rel::RelType;
use substrait::proto::rel_common::EmitKind;

use super::{Importer, Relation};
use crate::error::{Result, Within, at_most, unsupported};
use crate::types::{Class, Type};
use crate::{carried, limits, shape};

pub(super) fn must_be_carried(kind: &mut RelType) -> bool {
    let keeps_width = matches!(kind, RelType::Filter(_) | RelType::Sort(_) | RelType::Fetch(_))
        && stated_width(kind).is_none();
    is_extension(kind) || (!keeps_width && has_open_input(kind))
}

fn is_extension(kind: &RelType) -> bool {
    use RelType::*;
    matches!(kind, ExtensionLeaf(_) | ExtensionSingle(_) | ExtensionMulti(_))
}

fn stated_width(kind: &mut RelType) -> Option<usize> {
    let common = shape::parts(kind).common?;
    match &common.emit_kind {
        Some(EmitKind::Emit(emit)) => Some(emit.output_mapping.len()),
        _ => Some(common.hint.as_ref()?.output_names.len()).filter(|count| *count > 0),
    }
}

/// Whether its width cannot be worked out from below.
fn is_open(kind: &mut RelType) -> bool {
    stated_width(kind).is_none() && (is_extension(kind) || has_open_input(kind))
}

fn has_open_input(kind: &mut RelType) -> bool {
    shape::parts(kind).inputs.into_iter().filter_map(|it| it.rel_type.as_mut()).any(is_open)
}

impl Importer<'_> {
    pub(super) fn extension(
        &mut self,
        mut kind: RelType,
        width: Option<usize>,
    ) -> Result<Relation> {
        let unknown =
            || unsupported("an extension relation without `emit` or `output_names`, here,");
        let width = stated_width(&mut kind).or(width).ok_or_else(unknown)?;
        at_most(width, limits::COLUMNS, "columns")?;
        // The expressions of a carried relation are not read, so they must point at nothing else.
        let stands_alone = self.is_one_piece && self.outer.is_empty() && self.anchored.is_empty();
        if has_open_input(&mut kind) && !stands_alone {
            return Err(unknown());
        }
        let mut inputs = Vec::new();
        self.take_inputs(&mut kind, &mut inputs)?;
        self.count_table()?;
        Ok(self.carry_rel(kind, inputs, vec![("field".into(), Class::Unknown.nullable()); width]))
    }

    fn take_inputs(&mut self, kind: &mut RelType, inputs: &mut Vec<Relation>) -> Result<()> {
        shape::parts(kind).inputs.into_iter().try_for_each(|input| {
            if let Some(below) = &mut input.rel_type
                && is_open(below)
            {
                return self.take_inputs(below, inputs);
            }
            inputs.push(self.rel(take(input), None).within("input")?);
            Ok(())
        })
    }

    pub(super) fn carry_rel(
        &mut self,
        mut kind: RelType,
        inputs: Vec<Relation>,
        schema: Vec<(String, Type)>,
    ) -> Relation {
        let described = inputs.iter().map(|input| {
            let types = input.fields.iter().map(|field| field.own.clone()).collect();
            (types, input.order.iter().map(|key| key.direction).collect())
        });
        let mut extension = Extension::new(carried::Relation {
            number: self.tables,
            name: shape::parts(&mut kind).name,
            shape: shape::rel(kind),
            inputs: described.collect(),
            outputs: schema.iter().map(|(_, own)| own.clone()).collect(),
        });
        for input in &inputs {
            extension.arguments.extend(input.fields.iter().map(|field| field.expr.clone()));
            extension.arguments.extend(input.order.iter().map(|key| self.columns.expr(key.column)));
        }
        let columns = schema.into_iter().map(|(name, own)| {
            let data_type = self.data_type(&own);
            self.add_column(&name, data_type, own)
        });
        let fields;
        (extension.produced, fields) = columns.unzip();
        Relation::new(
            Rel::new(Op::Extension(extension), inputs.into_iter().map(|it| it.rel)),
            fields,
        )
    }
}
