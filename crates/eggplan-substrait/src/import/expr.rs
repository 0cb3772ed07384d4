//! Substrait's expressions as eggplan's.
//!
//! Only what means the same on both sides is translated. The rest, such as a division of decimals
//! or a cast that rounds, becomes a call that eggplan moves around but never evaluates.

use std::mem::{discriminant, take};

use eggplan::ir::{
    CompareOp, DataType, Expr, ExprKind, Name, NullBehavior, Rel, ScalarFunction, Value,
    Volatility, with_stack,
};
use substrait::proto::execution_behavior::VariableEvaluationMode;
use substrait::proto::expression::execution_context_variable::ExecutionContextVariableType;
use substrait::proto::expression::field_reference::outer_reference::OuterReferenceType;
use substrait::proto::expression::field_reference::{ReferenceType, RootType};
use substrait::proto::expression::reference_segment::ReferenceType as Segment;
use substrait::proto::expression::{FieldReference, IfThen, Literal, ReferenceSegment, RexType};
use substrait::proto::r#type::Kind;
use substrait::proto::{self, DynamicParameter, Expression};

use super::{Importer, Relation, Typed, field_at};
use crate::carried::Template;
use crate::error::{Result, Within, at_most, invalid, required, unsupported};
use crate::types::{Class, Type};
use crate::{limits, literal, shape};

/// What eggplan may assume of an expression that it cannot see into.
#[derive(Clone, Copy)]
pub(super) struct Traits {
    pub(super) volatility: Volatility,
    pub(super) nulls: NullBehavior,
    pub(super) can_fail: bool,
}

impl Traits {
    pub(super) const PURE: Self =
        Self { volatility: Volatility::Immutable, nulls: NullBehavior::Unknown, can_fail: true };
    pub(super) const STRICT: Self = Self { nulls: NullBehavior::Strict, ..Self::PURE };
    pub(super) const TOTAL: Self = Self { can_fail: false, ..Self::STRICT };
    const SAFE: Self = Self { can_fail: false, ..Self::PURE };
}

impl Typed {
    /// A condition, which may be NULL if one of its operands may.
    pub(super) fn condition(expr: Expr, operands: &[Typed]) -> Self {
        Self { expr, own: Class::Boolean.required().null_if(any_nullable(operands)) }
    }

    /// Whether eggplan's operators mean for it what Substrait's do.
    pub(super) fn is_plain(&self) -> bool {
        self.own.data_type().is_some() && !self.expr.data_type().is_other()
    }

    /// The expression as an integer, if it is one in Substrait. To eggplan a sum of `bigint`s is not.
    pub(super) fn whole(self) -> Expr {
        match self.own.data_type() {
            Some(own) if own.is_integer() && !self.expr.data_type().is_integer() => {
                self.expr.cast(own)
            }
            _ => self.expr,
        }
    }
}

pub(super) fn any_nullable(operands: &[Typed]) -> bool {
    operands.iter().any(|operand| operand.own.nullable)
}

impl Importer<'_> {
    pub(super) fn exprs(
        &mut self,
        all: Vec<Expression>,
        input: &mut Relation,
    ) -> Result<Vec<Typed>> {
        all.into_iter().map(|each| self.expr(each, input)).collect()
    }

    pub(super) fn conjuncts(
        &mut self,
        condition: Option<Box<Expression>>,
        input: &mut Relation,
    ) -> Result<Vec<Expr>> {
        let Some(condition) = condition else { return Ok(Vec::new()) };
        match self.expr(*condition, input)? {
            Typed { expr, own: Type { class: Class::Boolean | Class::Unknown, .. } } => {
                Ok(expr.conjuncts().to_vec())
            }
            other => Err(invalid(format_args!("a condition cannot be {}", other.own))),
        }
    }

    /// An expression that has no input row.
    pub(super) fn constant(&mut self, written: Expression) -> Result<Typed> {
        let mut nothing = Relation::new(Rel::unit(), Vec::new());
        let value = self.expr(written, &mut nothing)?;
        if nothing.rel.inputs().is_empty() {
            Ok(value)
        } else {
            Err(unsupported("a subquery here"))
        }
    }

    /// Reads an expression over the fields of `input`, which gains its subqueries and windows.
    pub(super) fn expr(&mut self, written: Expression, input: &mut Relation) -> Result<Typed> {
        let kind = required(self.pieces.expression(written).rex_type, "rex_type")?;
        let value = with_stack(|| self.translate(kind, input))?;
        at_most(
            self.name_bytes,
            4 * limits::BYTES,
            "bytes of carried expressions and their types",
        )?;
        at_most(value.expr.depth(), limits::EXPRESSION_DEPTH, "levels in an expression")?;
        at_most(value.expr.size(), limits::EXPRESSION_SIZE, "nodes in an expression")?;
        Ok(value)
    }

    fn translate(&mut self, mut kind: RexType, input: &mut Relation) -> Result<Typed> {
        match kind {
            RexType::Literal(constant) => self.literal(constant).within("literal"),
            RexType::Selection(field) => self.field(*field, input).within("selection"),
            RexType::ScalarFunction(call) => self.call(call, input),
            RexType::WindowFunction(call) => self.window(*call, input).within("window_function"),
            RexType::Subquery(subquery) => self.subquery(*subquery, input).within("subquery"),
            RexType::Cast(cast) => self.cast(*cast, input).within("cast"),
            RexType::IfThen(choice) => self.if_then(*choice, input).within("if_then"),
            RexType::DynamicParameter(parameter) => self.parameter(parameter),
            RexType::SwitchExpression(ref choice) => {
                let keys =
                    choice.ifs.iter().map(|it| self.literal(required(it.r#if.clone(), "if")?));
                let keys = keys.collect::<Result<Vec<_>>>()?;
                let has_else = choice.r#else.is_some();
                if choice.r#match.is_none() || choice.ifs.iter().any(|it| it.then.is_none()) {
                    return Err(invalid("a switch lacks its `match` or a `then`"));
                }
                let operands = self.operands(&mut kind, input)?;
                let tests = equalities(&operands[0], &keys);
                Ok(self.choice(kind, tests, operands[1..].to_vec(), has_else, operands))
            }
            RexType::SingularOrList(ref list) => {
                required(list.value.as_ref(), "value")?;
                let operands = self.operands(&mut kind, input)?;
                let Some(mut items) = comparable(&operands) else {
                    return Ok(self.carry_condition("in", kind, operands));
                };
                Ok(Typed::condition(items.remove(0).in_list(items), &operands))
            }
            RexType::MultiOrList(_) => {
                let operands = self.operands(&mut kind, input)?;
                Ok(self.carry_condition("in", kind, operands))
            }
            RexType::Nested(_) => {
                let operands = self.operands(&mut kind, input)?;
                Ok(self.carry("nested", kind, operands, Class::Unknown.nullable(), Traits::SAFE))
            }
            RexType::ExecutionContextVariable(ref variable) => {
                use ExecutionContextVariableType::*;
                let own = match required(variable.execution_context_variable_type, "a variable")? {
                    CurrentTimestamp(own) => Class::other(Kind::PrecisionTimestampTz(own)),
                    CurrentTimezone(_) => Class::String,
                    CurrentDate(_) => Class::Date,
                };
                let mode = self.carried.shell.execution_behavior.map(|it| it.variable_eval_mode());
                let varies = mode == Some(VariableEvaluationMode::PerRecord);
                let volatility = if varies { Volatility::Volatile } else { Volatility::Stable };
                let traits = Traits { volatility, ..Traits::SAFE };
                Ok(self.carry("variable", kind, Vec::new(), own.required(), traits))
            }
            RexType::Lambda(_) | RexType::LambdaInvocation(_) => Err(unsupported("a lambda")),
        }
    }

    /// Reads the operands, and leaves holes where they were.
    pub(super) fn operands(
        &mut self,
        kind: &mut RexType,
        input: &mut Relation,
    ) -> Result<Vec<Typed>> {
        self.exprs(shape::operands(kind).into_iter().map(take).collect(), input)
    }

    fn literal(&mut self, constant: Literal) -> Result<Typed> {
        let own = literal::type_of(&constant, &self.types)?;
        let Some(value) = literal::value_of(&constant, &own) else {
            return Ok(self.carry(
                "literal",
                RexType::Literal(constant),
                vec![],
                own,
                Traits::SAFE,
            ));
        };
        Ok(self.typed_value(value, own))
    }

    /// An exact number is typed as SQL would type it, so that it matches a view's.
    pub(super) fn typed_value(&mut self, value: Value, own: Type) -> Typed {
        let expr = match value {
            Value::Integer(_) | Value::Decimal(_) => Expr::literal(value),
            _ => Expr::new(ExprKind::Literal(value), self.data_type(&own)),
        };
        Typed { expr, own }
    }

    fn parameter(&mut self, parameter: DynamicParameter) -> Result<Typed> {
        let number = parameter.parameter_reference + 1;
        at_most(number as usize, limits::PARAMETERS, "parameters")?;
        let own = self.types.optional(parameter.r#type.as_ref())?;
        let own = own.unwrap_or(Class::Unknown.nullable());
        if !self.carried.parameters.entry(number).or_insert_with(|| own.clone()).is_like(&own) {
            return Err(invalid(format_args!("the parameter {} has two types", number - 1)));
        }
        Ok(Typed { expr: Expr::new(ExprKind::Parameter(number), self.data_type(&own)), own })
    }

    #[expect(deprecated, reason = "most producers still count steps")]
    fn field(&mut self, reference: FieldReference, input: &mut Relation) -> Result<Typed> {
        let ReferenceType::DirectReference(path) = required(reference.reference_type, "a field")?
        else {
            return Err(unsupported("a masked reference"));
        };
        let row = match reference.root_type {
            None | Some(RootType::RootReference(_)) => Some(&input.fields),
            Some(RootType::OuterReference(outer)) => match outer.outer_reference_type {
                Some(OuterReferenceType::RelReference(anchor)) => self.anchored.get(&anchor),
                Some(OuterReferenceType::StepsOut(steps @ 1..)) => {
                    self.outer.iter().nth_back(steps as usize - 1)
                }
                _ => None,
            },
            Some(RootType::Expression(whole)) => {
                let whole = self.expr(*whole, input)?;
                return Ok(self.part(whole, path));
            }
            Some(RootType::LambdaParameterReference(_)) => return Err(unsupported("a lambda")),
        };
        let row = row.ok_or_else(|| invalid("the outer reference leads to no enclosing row"))?;
        let Some(Segment::StructField(field)) = path.reference_type else {
            return Err(invalid("a row has only struct fields"));
        };
        let whole = field_at(row, field.field)?;
        Ok(match field.child {
            Some(path) => self.part(whole, *path),
            None => whole,
        })
    }

    /// A part of a struct, a list or a map.
    fn part(&mut self, whole: Typed, path: ReferenceSegment) -> Typed {
        let own = self.part_type(&whole.own, &path).unwrap_or(Class::Unknown.nullable());
        let shape = RexType::Selection(Box::new(FieldReference {
            reference_type: Some(ReferenceType::DirectReference(path)),
            root_type: Some(RootType::Expression(Box::default())),
        }));
        self.carry("field", shape, vec![whole], own, Traits::SAFE)
    }

    fn part_type(&self, whole: &Type, path: &ReferenceSegment) -> Option<Type> {
        let Class::Other(kind, _) = &whole.class else { return None };
        let (part, rest): (&proto::Type, _) = match (&**kind, path.reference_type.as_ref()?) {
            (Kind::Struct(all), Segment::StructField(it)) => {
                (all.types.get(usize::try_from(it.field).ok()?)?, &it.child)
            }
            (Kind::List(list), Segment::ListElement(it)) => (list.r#type.as_ref()?, &it.child),
            (Kind::Map(map), Segment::MapKey(it)) => (map.value.as_ref()?, &it.child),
            _ => return None,
        };
        let part = self.types.read(part).ok()?.null_if(true);
        rest.as_ref().map_or(Some(part.clone()), |rest| self.part_type(&part, rest))
    }

    fn if_then(&mut self, choice: IfThen, input: &mut Relation) -> Result<Typed> {
        // DataFusion writes `CASE x WHEN …` with `x` as a first `if` that has no `then`.
        let has_base = choice.ifs.first().is_some_and(|first| first.then.is_none());
        let clauses = &choice.ifs[usize::from(has_base)..];
        if clauses.is_empty()
            || choice.ifs.iter().any(|it| it.r#if.is_none())
            || clauses.iter().any(|it| it.then.is_none())
        {
            return Err(invalid("an `if` or a `then` is missing"));
        }
        let (count, has_else) = (clauses.len(), choice.r#else.is_some());
        let (mut kind, enclosing) = (RexType::IfThen(choice.into()), self.guards.len());
        let mut operands = Vec::new();
        for (position, written) in shape::operands(&mut kind).into_iter().enumerate() {
            let operand = self.expr(take(written), input)?;
            if !has_base && position < 2 * count {
                let guard = match position % 2 {
                    0 => Some(operand.expr.clone()),
                    _ => self.guards.pop().map(|taken| !taken.is_true()),
                };
                self.guards.extend(guard);
            }
            operands.push(operand);
        }
        self.guards.truncate(enclosing);
        let (pairs, otherwise) = operands[usize::from(has_base)..].as_chunks::<2>();
        let whens: Vec<_> = pairs.iter().map(|[when, _]| when.clone()).collect();
        let tests = match has_base {
            true => equalities(&operands[0], &whens),
            false => Some(whens.into_iter().map(|when| when.expr).collect()),
        };
        let results = pairs.iter().map(|[_, then]| then).chain(otherwise).cloned().collect();
        Ok(self.choice(kind, tests, results, has_else, operands))
    }

    fn choice(
        &mut self,
        shape: RexType,
        tests: Option<Vec<Expr>>,
        results: Vec<Typed>,
        has_else: bool,
        operands: Vec<Typed>,
    ) -> Typed {
        let own = common_type(&results).unwrap_or(Class::Unknown.nullable());
        let own = own.null_if(!has_else || any_nullable(&results));
        let Some((tests, mut results)) = tests.filter(|it| !it.is_empty()).zip(unified(&results))
        else {
            return self.carry("case", shape, operands, own, Traits::PURE);
        };
        let otherwise = results.get(tests.len()).cloned();
        let otherwise = otherwise.unwrap_or_else(|| Expr::null(results[0].data_type().clone()));
        let branches = tests.into_iter().zip(results.drain(..)).collect();
        Typed { expr: Expr::case(branches, otherwise), own }
    }

    fn carry_condition(&mut self, label: &str, shape: RexType, operands: Vec<Typed>) -> Typed {
        self.carry(label, shape, operands, Class::Boolean.nullable(), Traits::SAFE)
    }

    /// A call that stands for `shape` over the operands.
    pub(super) fn carry(
        &mut self,
        label: &str,
        shape: RexType,
        operands: Vec<Typed>,
        own: Type,
        traits: Traits,
    ) -> Typed {
        let (name, data_type) = self.template(label, shape, &operands, &own);
        let function = ScalarFunction::new(name, data_type.clone())
            .with_volatility(traits.volatility)
            .with_null_behavior(traits.nulls);
        let function = if traits.can_fail { function } else { function.infallible() };
        let arguments = operands.into_iter().map(|operand| operand.expr).collect();
        Typed { expr: Expr::new(ExprKind::Call(function, arguments), data_type), own }
    }

    /// The name of the template, and eggplan's type for its result.
    pub(super) fn template(
        &mut self,
        label: &str,
        shape: RexType,
        operands: &[Typed],
        own: &Type,
    ) -> (Name, DataType) {
        let operands = operands.iter().map(|it| it.own.clone().null_if(true)).collect();
        let template = Template { shape, operands, result: own.clone() };
        let name = self.name(label, format!("{template:?}"));
        self.carried.templates.entry(name.clone()).or_insert(template);
        match self.data_type(own) {
            // The engine may give other digits than the plan says, so none are relied on.
            DataType::Decimal(_) => (name, DataType::NUMERIC),
            data_type => (name, data_type),
        }
    }
}

pub(super) fn common_type(all: &[Typed]) -> Option<Type> {
    all.iter().try_fold(all.first()?.own.clone(), |common, next| common.common(&next.own))
}

/// Whether the values meet in Substrait as they do in eggplan. Engines differ on a float beside a
/// decimal, and on a padded column beside text of another length.
fn are_alike(all: &[Typed]) -> bool {
    let Some(Typed { own: first, .. }) = all.first() else { return false };
    let is_padded =
        |it: &Typed| matches!(it.own.class, Class::FixedChar(_)) && it.expr.as_literal().is_none();
    let same_family = |own: &Type| {
        discriminant(&own.class) == discriminant(&first.class)
            || (own.digits().is_some() && first.digits().is_some())
            || (own.class.is_text() && first.class.is_text())
    };
    all.iter().all(|it| it.is_plain() && same_family(&it.own))
        && (!all.iter().any(is_padded) || all.iter().all(|it| it.own.is_like(first)))
}

/// The values in one type, as the results of a `CASE`.
pub(super) fn unified(all: &[Typed]) -> Option<Vec<Expr>> {
    let mut values: Vec<_> = all.iter().map(|it| it.expr.clone()).collect();
    (are_alike(all) && Expr::unify(&mut values).is_ok()).then_some(values)
}

/// The values as operands of a comparison, without the casts that only bring exact numbers to one
/// width. `CAST(a AS i64) = b` is then seen as the equality of two columns.
pub(super) fn comparable(all: &[Typed]) -> Option<Vec<Expr>> {
    let first = all.first()?;
    let is_ordered = matches!(&first.own.class, Class::Other(kind, _)
        if matches!(**kind, Kind::Uuid(_) | Kind::FixedBinary(_) | Kind::PrecisionTimestampTz(_)));
    let is_same =
        |it: &Typed| it.own.is_like(&first.own) && it.expr.data_type() == first.expr.data_type();
    (are_alike(all) || (is_ordered && all.iter().all(is_same))).then_some(())?;
    let mut values: Vec<_> = all.iter().map(|it| unwidened(&it.expr).clone()).collect();
    Expr::make_comparable(&mut values).ok().map(|()| values)
}

fn unwidened(mut expr: &Expr) -> &Expr {
    while let ExprKind::Cast(operand) = expr.kind()
        && operand.data_type().widens_to(expr.data_type())
    {
        expr = operand;
    }
    expr
}

/// A comparison that the plan implies, as in a key of a hash join, and does not call by name.
pub(super) fn compare(left: &Typed, op: CompareOp, right: &Typed) -> Result<Expr> {
    if left.own.common(&right.own).is_none() {
        return Err(invalid(format_args!("{} and {} do not compare", left.own, right.own)));
    }
    unwidened(&left.expr)
        .clone()
        .coerced_compare(op, unwidened(&right.expr).clone())
        .map_err(invalid)
}

/// `base = key` for each key.
fn equalities(base: &Typed, keys: &[Typed]) -> Option<Vec<Expr>> {
    let equality = |key: &Typed| {
        let [a, b] = comparable(&[base.clone(), key.clone()])?.try_into().ok()?;
        (!base.expr.is_volatile()).then(|| a.equals(b))
    };
    keys.iter().map(equality).collect()
}
