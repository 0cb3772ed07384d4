//! Set operations. The first input is the primary one, and the rest are secondary.

use eggplan::ir::{CompareOp, Expr, JoinKind, Op, Rel, SetKind, SetOp};
use substrait::proto::SetRel;
use substrait::proto::set_rel::SetOp as Written;

use super::expr::compare;
use super::{Importer, Relation, Typed};
use crate::error::{Result, Within, invalid};

impl Importer<'_> {
    pub(super) fn set(&mut self, set: SetRel) -> Result<Relation> {
        use SetKind::*;
        let op = set.op();
        let inputs = set.inputs.into_iter().enumerate();
        let inputs =
            inputs.map(|(at, rel)| self.rel(rel, None).within(format_args!("inputs[{at}]")));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        if inputs.len() < 2 || inputs.iter().any(|it| it.fields.len() != inputs[0].fields.len()) {
            return Err(invalid("a set operation takes two or more inputs of the same width"));
        }
        match op {
            Written::UnionAll => self.combine(Union, true, inputs),
            Written::UnionDistinct => self.combine(Union, false, inputs),
            Written::MinusPrimary => self.in_turn(Except, false, inputs),
            Written::MinusPrimaryAll => self.in_turn(Except, true, inputs),
            Written::IntersectionMultiset => self.in_turn(Intersect, false, inputs),
            Written::IntersectionMultisetAll => self.in_turn(Intersect, true, inputs),
            // The distinct primary rows that any secondary input has.
            Written::IntersectionPrimary => {
                let primary = inputs.remove(0);
                let any = self.combine(Union, true, inputs)?;
                self.combine(Intersect, false, vec![primary, any])
            }
            // Every primary row but those that all secondary inputs have.
            Written::MinusMultiset => {
                let primary = inputs.remove(0);
                let all = self.in_turn(Intersect, false, inputs)?;
                let pairs = primary.fields.iter().zip(&all.fields);
                let on = pairs.map(|(a, b)| compare(a, CompareOp::NotDistinct, b));
                let on = on.collect::<Result<_>>()?;
                Ok(Relation::new(primary.rel.join(JoinKind::Anti, all.rel, on), primary.fields))
            }
            Written::Unspecified => Err(invalid("the set operation has no `op`")),
        }
    }

    fn in_turn(&mut self, kind: SetKind, all: bool, mut inputs: Vec<Relation>) -> Result<Relation> {
        let first = inputs.remove(0);
        inputs.into_iter().try_fold(first, |left, right| self.combine(kind, all, vec![left, right]))
    }

    fn combine(&mut self, kind: SetKind, all: bool, mut inputs: Vec<Relation>) -> Result<Relation> {
        if inputs.len() == 1 {
            return Ok(inputs.remove(0));
        }
        let (mut ids, mut fields) = (Vec::new(), Vec::new());
        for position in 0..inputs[0].fields.len() {
            let mismatch =
                || invalid(format_args!("the inputs differ in the type of field {position}"));
            let column = || inputs.iter().map(|input| &input.fields[position]);
            let Typed { expr: first, own } = inputs[0].fields[position].clone();
            let common = column().try_fold(own.clone(), |own, next| own.common(&next.own));
            let common = common.ok_or_else(mismatch)?;
            let nullable = match kind {
                SetKind::Union => common.nullable,
                SetKind::Intersect => column().all(|field| field.own.nullable),
                SetKind::Except => own.nullable,
            };
            let mut values: Vec<_> = column().map(|field| field.expr.clone()).collect();
            let data_type = match values.iter().find(|value| value.data_type().is_other()) {
                Some(other) => other.data_type().clone(),
                None => Expr::unify(&mut values).map_err(|_| mismatch())?,
            };
            for (input, value) in inputs.iter_mut().zip(values) {
                input.fields[position].expr = value;
            }
            let name = first.as_column().map(|id| self.columns.get(id).name.clone());
            let (id, field) =
                self.add_column(&name.unwrap_or_default(), data_type, common.null_if(nullable));
            ids.push(id);
            fields.push(field);
        }
        let read =
            inputs.iter_mut().map(|input| self.as_ids(input.fields.clone(), input)).collect();
        let op = Op::SetOp(SetOp::new(kind, all, ids, read));
        let combined = Relation::new(Rel::new(op, inputs.into_iter().map(|it| it.rel)), fields);
        self.check_size(&combined).map(|()| combined)
    }
}
