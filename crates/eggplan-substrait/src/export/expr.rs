//! eggplan's expressions as Substrait's, which converts nothing by itself.

use eggplan::ir::{ColumnId, DataType, Expr, ExprKind, Value};
use substrait::proto::expression::field_reference::outer_reference::OuterReferenceType;
use substrait::proto::expression::field_reference::{OuterReference, RootType};
use substrait::proto::expression::if_then::IfClause;
use substrait::proto::expression::{IfThen, RexType, SingularOrList};
use substrait::proto::{DynamicParameter, Expression};

use super::Exporter;
use super::call::Call;
use crate::error::{Result, invalid, unsupported};
use crate::extensions::COMPARISONS;
use crate::extensions::Library::Standard;
use crate::types::{Class, Type};
use crate::{literal, shape};

/// An expression and its type.
#[derive(Clone)]
pub(super) struct Typed {
    pub(super) expr: Expression,
    pub(super) own: Type,
    /// Its value, if it is a constant, which can then be written in another type without a cast.
    pub(super) constant: Option<Value>,
}

impl Typed {
    pub(super) fn new(expr: Expression, own: Type) -> Self {
        Self { expr, own, constant: None }
    }

    /// The value as a constant of the type `own`, if that holds it.
    pub(super) fn constant(value: &Value, own: &Type) -> Option<Self> {
        let own = own.clone().null_if(value.is_null());
        Some(Self { expr: literal::write(value, &own)?, own, constant: Some(value.clone()) })
    }
}

/// A type that holds all the values: that of those which vary, if the constants fit it.
pub(super) fn common_type<'t>(values: impl Iterator<Item = &'t Typed>) -> Result<Type> {
    let mut values: Vec<_> = values.collect();
    values.sort_by_key(|value| value.constant.as_ref().map(Value::is_null));
    let first = values.first().ok_or_else(|| invalid("an operator has no operands"))?.own.clone();
    let common = values.iter().try_fold(first, |common, next| match &next.constant {
        Some(value) if literal::write(value, &common).is_some() => Ok(common),
        _ => (common.common(&next.own))
            .ok_or_else(|| unsupported(format_args!("a mix of {common} and {}", next.own))),
    });
    Ok(common?.null_if(values.iter().any(|value| value.own.nullable)))
}

impl Exporter<'_> {
    #[expect(deprecated, reason = "most consumers still count steps")]
    pub(super) fn column(&self, id: ColumnId) -> Result<Typed> {
        let mut steps = 0;
        for scope in self.scopes.iter().rev() {
            if let Some((position, own)) = scope.fields.get(&id) {
                let outer = match scope.anchor {
                    Some(anchor) => Some(OuterReferenceType::RelReference(anchor)),
                    None => (steps > 0).then_some(OuterReferenceType::StepsOut(steps)),
                };
                let root = outer.map(|it| {
                    RootType::OuterReference(OuterReference { outer_reference_type: Some(it) })
                });
                return Ok(Typed::new(shape::field(*position, root), own.clone()));
            }
            steps += u32::from(scope.anchor.is_none());
        }
        Err(invalid(format_args!("the column {} is not available here", self.columns.get(id))))
    }

    pub(super) fn exprs<'e>(
        &mut self,
        all: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<Typed>> {
        all.into_iter().map(|expr| self.expr(expr)).collect()
    }

    /// The expressions in one type.
    pub(super) fn unified<'e>(
        &mut self,
        all: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<(Vec<Typed>, Type)> {
        let values = self.exprs(all)?;
        let own = common_type(values.iter())?;
        Ok((values.into_iter().map(|value| value.cast(&own)).collect::<Result<_>>()?, own))
    }

    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Typed> {
        let mut value = self.step(|this| this.translate(expr))?;
        if self.ends_piece() {
            value.expr = self.pieces.keep_expression(value.expr);
        }
        Ok(value)
    }

    fn translate(&mut self, expr: &Expr) -> Result<Typed> {
        let test = |name, operand| {
            Call::new(Standard("comparison"), name, vec![operand]).giving(Class::Boolean.required())
        };
        let call = match expr.kind() {
            ExprKind::Column(id) => return self.column(*id),
            ExprKind::Literal(value) => return self.literal(value, expr.data_type()),
            ExprKind::Parameter(number) => return self.parameter(*number, expr.data_type()),
            ExprKind::Not(operand) => match operand.kind() {
                ExprKind::IsNull(value) => test("is_not_null:any", self.expr(value)?),
                ExprKind::IsTrue(value) => test("is_not_true:bool", self.condition(value)?),
                _ => return self.condition(operand).map(|operand| self.not(operand)),
            },
            ExprKind::IsNull(value) => test("is_null:any", self.expr(value)?),
            ExprKind::IsTrue(value) => test("is_true:bool", self.condition(value)?),
            ExprKind::And(items) | ExprKind::Or(items) => {
                let name =
                    if matches!(expr.kind(), ExprKind::And(_)) { "and:bool" } else { "or:bool" };
                let items = items.iter().map(|item| self.condition(item)).collect::<Result<_>>()?;
                Call::new(Standard("boolean"), name, items).mirroring(Class::Boolean)
            }
            ExprKind::Compare(op, a, b) => {
                let name = COMPARISONS.iter().find(|(known, _)| known == op).map_or("", |it| it.1);
                let call =
                    Call::new(Standard("comparison"), name, self.unified([a, b])?.0).of_any();
                if op.is_strict() {
                    call.mirroring(Class::Boolean)
                } else {
                    call.giving(Class::Boolean.required())
                }
            }
            ExprKind::InList(..) => {
                let (values, own) = self.unified(expr.children())?;
                let mut values = values.into_iter().map(|value| value.expr);
                let list = SingularOrList {
                    value: values.next().map(Box::new),
                    options: values.collect(),
                };
                let own = Class::Boolean.required().null_if(own.nullable);
                return Ok(Typed::new(
                    shape::expression(RexType::SingularOrList(list.into())),
                    own,
                ));
            }
            ExprKind::Case(branches, otherwise) => return self.case(branches, otherwise),
            ExprKind::Cast(operand) => return self.cast(operand, expr.data_type()),
            ExprKind::Arithmetic(op, a, b) => return self.arithmetic(*op, a, b, expr.data_type()),
            ExprKind::Negate(operand) => self.signed("negate", operand)?,
            ExprKind::Like(options, text, pattern) => self.like(*options, text, pattern)?,
            ExprKind::Call(function, arguments) => {
                return self.call(function, arguments, expr.data_type());
            }
            ExprKind::InArray(..) => return Err(unsupported("`= ANY` of an array")),
            _ => return Err(unsupported(format_args!("the expression {expr:?}"))),
        };
        Ok(self.scalar_call(call))
    }

    fn condition(&mut self, condition: &Expr) -> Result<Typed> {
        self.expr(condition)?.cast(&Class::Boolean.required())
    }

    pub(super) fn not(&mut self, operand: Typed) -> Typed {
        self.scalar_call(
            Call::new(Standard("boolean"), "not", vec![operand]).mirroring(Class::Boolean),
        )
    }

    fn literal(&self, value: &Value, data_type: &DataType) -> Result<Typed> {
        let natural = literal::natural_type(value, data_type)
            .filter(|_| !self.carried.types.contains_key(data_type));
        let own =
            natural.map_or_else(|| self.type_for(data_type), |class| Ok(self.encoded(class)))?;
        let value = match (value, &own.class) {
            (Value::Float(n), Class::Float(32)) => &f64::from(n.0 as f32).into(),
            _ => value,
        };
        let refusal = || unsupported(format_args!("the constant {value}, of type {data_type},"));
        Typed::constant(value, &own).ok_or_else(refusal)
    }

    /// Substrait counts parameters from 0.
    fn parameter(&self, number: u32, data_type: &DataType) -> Result<Typed> {
        let own = match self.carried.parameters.get(&number) {
            Some(own) => own.clone(),
            None if *data_type == DataType::NUMERIC => {
                Class::Decimal(crate::types::DIGITS, super::arithmetic::QUOTIENT_SCALE).nullable()
            }
            None => self.type_for(data_type)?,
        };
        let parameter =
            DynamicParameter { r#type: own.to_proto(), parameter_reference: number - 1 };
        Ok(Typed::new(shape::expression(RexType::DynamicParameter(parameter)), own))
    }

    /// A type for values of `data_type`, where no operand says more.
    pub(super) fn type_for(&self, data_type: &DataType) -> Result<Type> {
        let usual = || Some(literal::natural_type(&Value::Null, data_type)?.nullable());
        let own = self.carried.types.get(data_type).map(|own| own.clone().null_if(true));
        own.or_else(usual).ok_or_else(|| unsupported(format_args!("the type {data_type}")))
    }

    fn case(&mut self, branches: &[(Expr, Expr)], otherwise: &Expr) -> Result<Typed> {
        // An `else` may be left out, which also serves where the type is not known.
        let has_else = otherwise.as_literal() != Some(&Value::Null) || branches.is_empty();
        let results = branches.iter().map(|(_, then)| then).chain(has_else.then_some(otherwise));
        let (mut results, own) = self.unified(results)?;
        if branches.is_empty() {
            return Ok(results.remove(0));
        }
        let last = if has_else { results.pop() } else { Typed::constant(&Value::Null, &own) };
        let ifs = branches.iter().zip(results).map(|((when, _), then)| {
            Ok(IfClause { r#if: Some(self.condition(when)?.expr), then: Some(then.expr) })
        });
        let choice =
            IfThen { ifs: ifs.collect::<Result<_>>()?, r#else: last.map(|it| it.expr.into()) };
        let nullable = own.nullable || !has_else;
        Ok(Typed::new(shape::expression(RexType::IfThen(choice.into())), own.null_if(nullable)))
    }
}
