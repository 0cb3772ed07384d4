//! eggplan's expressions as DataFusion's, with every cast that DataFusion needs written out.

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::binary::{BinaryTypeCoercer, comparison_coercion};
use datafusion::logical_expr::{self as df, Operator, binary_expr};
use eggplan::ir::{
    ArithmeticOp, ColumnId, CompareOp, DataType, Expr, ExprKind, LetterCase, ScalarFunction,
    with_stack,
};

use super::Exporter;
use crate::error::{Error, Result};
use crate::opaque::Template;
use crate::types::{export_type, export_value, import_type, reencode};

/// A DataFusion expression and its type.
#[derive(Clone)]
pub(super) struct Typed {
    pub(super) expr: df::Expr,
    pub(super) arrow: Arrow,
}

impl Typed {
    pub(super) fn new(expr: df::Expr, arrow: Arrow) -> Self {
        Self { expr, arrow }
    }

    /// The expression with exactly this type. A constant stays one, as many functions demand.
    pub(super) fn into_type(self, target: &Arrow) -> df::Expr {
        if self.arrow == *target {
            return self.expr;
        }
        match self.expr.as_literal().and_then(|scalar| reencode(scalar, target)) {
            Some(scalar) => df::lit(scalar),
            None => df::cast(self.expr, target.clone()),
        }
    }

    pub(super) fn cast(self, target: Arrow) -> Self {
        Self::new(self.into_type(&target), target)
    }

    /// The expression in some encoding of `data_type`.
    pub(super) fn cast_to(self, data_type: &DataType) -> Result<Self> {
        let own = import_type(&self.arrow);
        if own == *data_type || (*data_type == DataType::NUMERIC && own.is_exact_number()) {
            return Ok(self);
        }
        Ok(self.cast(export_type(data_type)?))
    }
}

/// A type that holds all the operands: that of the columns, if the constants fit it.
pub(super) fn common_type(operands: &[Typed]) -> Result<Arrow> {
    let mut common: Option<Arrow> = None;
    let is_constant = |operand: &&Typed| operand.expr.as_literal().is_some();
    let variables = operands.iter().filter(|operand| !is_constant(operand));
    for operand in variables.chain(operands.iter().filter(is_constant)) {
        let fits = |arrow| operand.expr.as_literal().and_then(|c| reencode(c, arrow)).is_some();
        common = Some(match &common {
            None => operand.arrow.clone(),
            Some(arrow) if *arrow == operand.arrow || fits(arrow) => continue,
            Some(arrow) => comparison_coercion(arrow, &operand.arrow).ok_or_else(|| {
                Error::unsupported(format_args!("a mix of {arrow} and {}", operand.arrow))
            })?,
        });
    }
    Ok(common.unwrap_or(Arrow::Null))
}

impl Exporter<'_, '_> {
    pub(super) fn column(&self, id: ColumnId) -> Result<Typed> {
        let missing = || Error::unsupported(format_args!("the outer column {id:?}"));
        self.names.get(&id).cloned().ok_or_else(missing)
    }

    /// The `AND` of the conjuncts. Those that can fail come last, behind any that guard them.
    pub(super) fn conjunction<'e>(
        &self,
        conjuncts: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Option<df::Expr>> {
        Ok(self.conditions(conjuncts)?.into_iter().reduce(df::Expr::and))
    }

    pub(super) fn conditions<'e>(
        &self,
        conditions: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<df::Expr>> {
        let mut conditions: Vec<_> = conditions.into_iter().collect();
        conditions.sort_by_key(|condition| condition.can_fail());
        conditions.into_iter().map(|condition| self.condition(condition)).collect()
    }

    pub(super) fn condition(&self, condition: &Expr) -> Result<df::Expr> {
        Ok(self.expr(condition)?.into_type(&Arrow::Boolean))
    }

    /// Two operands in one type.
    pub(super) fn pair(&self, left: &Expr, right: &Expr) -> Result<(df::Expr, df::Expr)> {
        let operands = [self.expr(left)?, self.expr(right)?];
        let common = common_type(&operands)?;
        Ok(operands.map(|operand| operand.into_type(&common)).into())
    }

    pub(super) fn expr(&self, expr: &Expr) -> Result<Typed> {
        with_stack(|| self.translate(expr))
    }

    fn translate(&self, expr: &Expr) -> Result<Typed> {
        let condition = match expr.kind() {
            ExprKind::Column(id) => return self.column(*id),
            ExprKind::Literal(value) => {
                let scalar = export_value(value, expr.data_type())?;
                let arrow = scalar.data_type();
                return Ok(Typed::new(df::lit(scalar), arrow));
            }
            ExprKind::Not(operand) => match self.condition(operand)? {
                df::Expr::IsNull(operand) => df::Expr::IsNotNull(operand),
                df::Expr::IsTrue(operand) => df::Expr::IsNotTrue(operand),
                df::Expr::InList(list) => list.expr.in_list(list.list, !list.negated),
                other => !other,
            },
            ExprKind::And(items) => self.conjunction(items)?.unwrap_or(df::lit(true)),
            ExprKind::Or(items) => {
                self.conditions(items)?.into_iter().reduce(df::Expr::or).unwrap_or(df::lit(false))
            }
            ExprKind::Compare(op, left, right) => {
                let (left, right) = self.pair(left, right)?;
                binary_expr(left, comparison(*op), right)
            }
            ExprKind::IsNull(operand) => self.expr(operand)?.expr.is_null(),
            ExprKind::IsTrue(operand) => self.condition(operand)?.is_true(),
            ExprKind::InList(..) => {
                let (mut operands, _) = self.unified(expr.children())?;
                operands.remove(0).in_list(operands, false)
            }
            ExprKind::Like(options, text, pattern) if options.case != LetterCase::IgnoreAscii => {
                let (text, pattern) = (self.without_dictionary(text)?, self.expr(pattern)?);
                let pattern = Box::new(pattern.into_type(&text.arrow));
                let escape = options.escape.filter(|escape| *escape != '\\');
                let any_case = options.case == LetterCase::Ignore;
                df::Expr::Like(df::Like::new(false, Box::new(text.expr), pattern, escape, any_case))
            }
            ExprKind::Arithmetic(op, left, right) => {
                return self.arithmetic(*op, left, right, expr.data_type());
            }
            ExprKind::Negate(operand) => {
                let Typed { expr, arrow } = self.number(operand)?;
                return Ok(Typed::new(-expr, arrow));
            }
            ExprKind::Case(branches, otherwise) => {
                let conditions = branches.iter().map(|(when, _)| self.condition(when));
                let results = branches.iter().map(|(_, then)| then).chain([otherwise]);
                return self.case(conditions.collect::<Result<_>>()?, results);
            }
            ExprKind::Cast(operand) => return self.expr(operand)?.cast_to(expr.data_type()),
            ExprKind::Call(function, arguments) => return self.call(function, arguments),
            _ => return Err(Error::unsupported(format_args!("the expression {expr:?}"))),
        };
        Ok(Typed::new(condition, Arrow::Boolean))
    }

    fn unified<'e>(&self, exprs: impl Iterator<Item = &'e Expr>) -> Result<(Vec<df::Expr>, Arrow)> {
        let operands = exprs.map(|expr| self.expr(expr)).collect::<Result<Vec<_>>>()?;
        let common = common_type(&operands)?;
        Ok((operands.into_iter().map(|operand| operand.into_type(&common)).collect(), common))
    }

    /// `results` has one more than `conditions`: the `ELSE`.
    fn case<'e>(
        &self,
        conditions: Vec<df::Expr>,
        results: impl Iterator<Item = &'e Expr>,
    ) -> Result<Typed> {
        let (mut results, arrow) = self.unified(results)?;
        let otherwise = results.pop().unwrap_or(df::lit(ScalarValue::Null));
        if conditions.is_empty() {
            return Ok(Typed::new(otherwise, arrow));
        }
        let branches = conditions.into_iter().zip(results).map(|(a, b)| (a.into(), b.into()));
        let is_null = otherwise.as_literal().is_some_and(ScalarValue::is_null);
        let case = df::Case::new(None, branches.collect(), (!is_null).then(|| otherwise.into()));
        Ok(Typed::new(df::Expr::Case(case), arrow))
    }

    pub(super) fn without_dictionary(&self, expr: &Expr) -> Result<Typed> {
        let text = self.expr(expr)?;
        Ok(match text.arrow.clone() {
            Arrow::Dictionary(_, values) => text.cast(*values),
            _ => text,
        })
    }

    /// A number in its canonical encoding, on which the width and scale of a result depend.
    pub(super) fn number(&self, expr: &Expr) -> Result<Typed> {
        let number = self.expr(expr)?;
        let data_type = match expr.data_type() {
            DataType::Decimal(None) => &import_type(&number.arrow),
            declared => declared,
        };
        Ok(number.cast(export_type(data_type)?))
    }

    fn arithmetic(
        &self,
        op: ArithmeticOp,
        left: &Expr,
        right: &Expr,
        data_type: &DataType,
    ) -> Result<Typed> {
        let prepare = |operand| -> Result<Typed> {
            let operand = self.number(operand)?;
            Ok(match data_type {
                DataType::Decimal(_)
                    if op == ArithmeticOp::Divide && operand.arrow.is_integer() =>
                {
                    operand.cast(Arrow::Decimal128(20, 0))
                }
                DataType::Decimal(_) if operand.arrow.is_integer() => operand.cast(Arrow::Int64),
                _ if data_type.is_integer() || data_type.is_float() => {
                    operand.cast(export_type(data_type)?)
                }
                _ => operand,
            })
        };
        let (left, op, right) = (prepare(left)?, operator(op)?, prepare(right)?);
        let coercer = BinaryTypeCoercer::new(&left.arrow, &op, &right.arrow);
        let (inputs, result) = (coercer.get_input_types()?, coercer.get_result_type()?);
        let expr = binary_expr(left.into_type(&inputs.0), op, right.into_type(&inputs.1));
        Typed::new(expr, result).cast_to(data_type)
    }

    fn call(&self, function: &ScalarFunction, arguments: &[Expr]) -> Result<Typed> {
        match (function.builtin_name(), arguments) {
            (None, _) => self.fill(self.rewriter.templates.get(function.name())?, arguments),
            // DataFusion has no `coalesce` at run time.
            (Some("coalesce"), [tested @ .., _]) => {
                let present = tested.iter().map(|each| Ok(self.expr(each)?.expr.is_not_null()));
                self.case(present.collect::<Result<_>>()?, arguments.iter())
            }
            (Some("nullif"), [value, other]) => {
                let same = self.condition(&value.clone().equals(other.clone()))?;
                self.case(vec![same], [&Expr::null(value.data_type().clone()), value].into_iter())
            }
            (Some(name @ "date_trunc"), [unit, time]) => {
                let functions = self.rewriter.session.scalar_functions();
                let function = functions.get(name).ok_or_else(|| Error::unsupported(name))?;
                let time = self.expr(time)?.cast_to(&DataType::Timestamp)?;
                Ok(Typed::new(function.call(vec![self.expr(unit)?.expr, time.expr]), time.arrow))
            }
            (Some(name), _) => Err(Error::unsupported(format_args!("the function {name}"))),
        }
    }

    pub(super) fn fill(&self, template: &Template, arguments: &[Expr]) -> Result<Typed> {
        let typed = arguments.iter().zip(&template.arguments);
        let arguments = typed.map(|(argument, arrow)| Ok(self.expr(argument)?.into_type(arrow)));
        let filled = template.fill(&arguments.collect::<Result<Vec<_>>>()?)?;
        Ok(Typed::new(filled, template.result.clone()))
    }
}

fn comparison(op: CompareOp) -> Operator {
    match op {
        CompareOp::Eq => Operator::Eq,
        CompareOp::NotEq => Operator::NotEq,
        CompareOp::Lt => Operator::Lt,
        CompareOp::LtEq => Operator::LtEq,
        CompareOp::Gt => Operator::Gt,
        CompareOp::GtEq => Operator::GtEq,
        CompareOp::Distinct => Operator::IsDistinctFrom,
        CompareOp::NotDistinct => Operator::IsNotDistinctFrom,
    }
}

fn operator(op: ArithmeticOp) -> Result<Operator> {
    Ok(match op {
        ArithmeticOp::Add => Operator::Plus,
        ArithmeticOp::Subtract => Operator::Minus,
        ArithmeticOp::Multiply => Operator::Multiply,
        ArithmeticOp::Divide => Operator::Divide,
        ArithmeticOp::Remainder => Operator::Modulo,
        _ => return Err(Error::unsupported(format!("the operator {}", op.symbol()))),
    })
}
