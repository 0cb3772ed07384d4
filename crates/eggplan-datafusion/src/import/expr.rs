//! DataFusion's expressions as eggplan's.
//!
//! Only what means the same on both sides is translated. The rest, such as a division of decimals
//! or a cast that rounds, becomes a call that eggplan moves around but never evaluates.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::{DataType as Arrow, TimeUnit};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema};
use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::binary::BinaryTypeCoercer;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{self as df, ExprSchemable, Operator, ScalarUDF};
use eggplan::ir::{
    ArithmeticOp, ColumnId, CompareOp, DataType, Expr, ExprKind, Functions, LikeOptions, Name,
    NullBehavior, ScalarFunction, Volatility, with_stack,
};

use crate::error::{Error, Result};
use crate::opaque::{Template, Templates};
use crate::types::{import_type, import_value, is_plain_number};

/// DataFusion's own functions that no argument makes fail, each with what it does with NULLs.
const INFALLIBLE: &[(&str, NullBehavior)] = &[
    ("btrim", NullBehavior::Strict),
    ("character_length", NullBehavior::Propagates),
    ("concat", NullBehavior::Unknown),
    ("contains", NullBehavior::Strict),
    ("date_part", NullBehavior::Strict),
    ("date_trunc", NullBehavior::Strict),
    ("ends_with", NullBehavior::Strict),
    ("get_field", NullBehavior::Unknown),
    ("lower", NullBehavior::Propagates),
    ("ltrim", NullBehavior::Strict),
    ("nullif", NullBehavior::Unknown),
    ("rtrim", NullBehavior::Strict),
    ("starts_with", NullBehavior::Strict),
    ("upper", NullBehavior::Propagates),
];

/// An expression, with the type that it has in DataFusion.
pub(super) type Typed = (Expr, Arrow);

/// Reads expressions over the columns of one schema.
pub(super) struct Scope<'a> {
    pub(super) schema: &'a DFSchema,
    pub(super) ids: &'a [ColumnId],
    pub(super) templates: &'a mut Templates,
}

impl Scope<'_> {
    pub(super) fn expr(&mut self, expr: &df::Expr) -> Result<Expr> {
        Ok(self.typed(expr)?.0)
    }

    pub(super) fn conjuncts(&mut self, condition: &df::Expr) -> Result<Vec<Expr>> {
        Ok(self.expr(condition)?.conjuncts().to_vec())
    }

    pub(super) fn typed(&mut self, expr: &df::Expr) -> Result<Typed> {
        with_stack(|| self.translate(expr))
    }

    fn translate(&mut self, expr: &df::Expr) -> Result<Typed> {
        use df::Expr::*;
        let condition = match expr {
            Alias(alias) => return self.typed(&alias.expr),
            Column(column) => return self.column(column),
            Literal(scalar, metadata) => {
                let (Some(value), None) = (import_value(scalar), metadata) else {
                    return self.whole(expr);
                };
                let arrow = scalar.data_type();
                return Ok((Expr::new(ExprKind::Literal(value), import_type(&arrow)), arrow));
            }
            BinaryExpr(binary) if matches!(binary.op, Operator::And | Operator::Or) => {
                let parts = self.list(split_binary(expr, binary.op))?;
                if binary.op == Operator::And { Expr::all(parts) } else { Expr::any(parts) }
            }
            BinaryExpr(binary) => return self.binary(expr, binary),
            Not(operand) => !self.expr(operand)?,
            IsNull(operand) | IsUnknown(operand) => self.expr(operand)?.is_null(),
            IsNotNull(operand) | IsNotUnknown(operand) => self.expr(operand)?.is_not_null(),
            IsTrue(operand) => self.expr(operand)?.is_true(),
            IsNotTrue(operand) => !self.expr(operand)?.is_true(),
            IsFalse(operand) => (!self.expr(operand)?).is_true(),
            IsNotFalse(operand) => !(!self.expr(operand)?).is_true(),
            InList(list) => {
                let found = unwidened(self.expr(&list.expr)?).in_list(self.list(&list.list)?);
                if list.negated { !found } else { found }
            }
            Like(like) if !like.case_insensitive && like.escape_char.is_none_or(|c| c == '\\') => {
                let (text, pattern) = (self.expr(&like.expr)?, self.expr(&like.pattern)?);
                let kind = ExprKind::Like(LikeOptions::default(), text, pattern);
                let matches = Expr::new(kind, DataType::Boolean);
                if like.negated { !matches } else { matches }
            }
            Case(case) if !case.expr.as_ref().is_some_and(|base| base.is_volatile()) => {
                return self.case(case);
            }
            Cast(cast) => return self.cast(expr, cast),
            ScalarFunction(call) => return self.call(expr, &call.func),
            Like(_) | SimilarTo(_) => return self.top(expr, "like", Traits::STRICT),
            Negative(_) => return self.top(expr, "negate", Traits::TOTAL),
            TryCast(_) => return self.top(expr, "try_cast", Traits::TOTAL),
            _ => return self.whole(expr),
        };
        Ok((condition, Arrow::Boolean))
    }

    fn list<'e>(&mut self, exprs: impl IntoIterator<Item = &'e df::Expr>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn column(&self, column: &Column) -> Result<Typed> {
        let position = self.schema.index_of_column(column)?;
        let arrow = self.schema.field(position).data_type();
        Ok((Expr::column(self.ids[position], import_type(arrow)), arrow.clone()))
    }

    fn binary(&mut self, expr: &df::Expr, binary: &df::BinaryExpr) -> Result<Typed> {
        let (left, right) = (self.typed(&binary.left)?, self.typed(&binary.right)?);
        if let Some(op) = comparison(binary.op)
            && left.0.data_type() == right.0.data_type()
        {
            return Ok((compare(left.0, op, right.0), Arrow::Boolean));
        }
        let result = BinaryTypeCoercer::new(&left.1, &binary.op, &right.1).get_result_type()?;
        let op = arithmetic(binary.op);
        let divides = matches!(op, Some(ArithmeticOp::Divide | ArithmeticOp::Remainder));
        if let Some(op) = op
            && [&left.1, &right.1, &result].into_iter().all(is_plain_number)
            && (!divides || result.is_integer())
        {
            let kind = ExprKind::Arithmetic(op, left.0, right.0);
            return Ok((Expr::new(kind, import_type(&result)), result));
        }
        let nonzero = right.0.as_literal().and_then(|n| n.as_f64()).is_some_and(|n| n != 0.0);
        let traits = match op {
            Some(_) if !divides || nonzero || result.is_floating() => Traits::TOTAL,
            Some(_) => Traits::STRICT,
            None if binary.op == Operator::StringConcat && result.is_string() => Traits::TOTAL,
            None => Traits::UNKNOWN,
        };
        self.apply(expr, &binary.op.to_string(), traits, vec![left, right], result)
    }

    fn case(&mut self, case: &df::Case) -> Result<Typed> {
        let base = case.expr.as_deref().map(|base| self.expr(base)).transpose()?;
        let (mut branches, mut arrow) = (Vec::new(), Arrow::Null);
        for (when, then) in &case.when_then_expr {
            let when = match (&base, self.expr(when)?) {
                (Some(base), value) => compare(base.clone(), CompareOp::Eq, value),
                (None, condition) => condition,
            };
            let result;
            (result, arrow) = self.typed(then)?;
            branches.push((when, result));
        }
        let otherwise = match &case.else_expr {
            Some(otherwise) => self.expr(otherwise)?,
            None => Expr::null(import_type(&arrow)),
        };
        Ok((Expr::case(branches, otherwise), arrow))
    }

    fn cast(&mut self, expr: &df::Expr, cast: &df::Cast) -> Result<Typed> {
        let operand = self.typed(&cast.expr)?;
        let arrow = cast.field.data_type().clone();
        let (source, target) = (operand.0.data_type(), import_type(&arrow));
        let exact = (source.is_text() && target.is_text())
            || (is_plain_number(&arrow) && source.widens_to(&target))
            || (source.is_integer() && target == DataType::Float64)
            || (*source == DataType::Date && arrow == Arrow::Timestamp(TimeUnit::Nanosecond, None));
        if exact && cast.field.metadata().is_empty() {
            return Ok((operand.0.cast(target), arrow));
        }
        let total = target.is_text() || (source.is_number() && target.is_float());
        let traits = if total { Traits::TOTAL } else { Traits::STRICT };
        self.apply(expr, "cast", traits, vec![operand], arrow)
    }

    fn call(&mut self, expr: &df::Expr, function: &Arc<ScalarUDF>) -> Result<Typed> {
        let arguments = self.children(expr)?;
        let result = expr.get_type(self.schema)?;
        let mut traits = if function.is_strict() { Traits::STRICT } else { Traits::UNKNOWN };
        if is_stock(function) {
            if let Some(truncated) = date_trunc(function, &arguments) {
                return Ok((truncated, result));
            }
            let constant_tail = arguments.iter().skip(1).all(|(each, _)| is_not_negative(each));
            if matches!(function.name(), "substr" | "round") && constant_tail {
                traits = Traits::TOTAL;
            } else if let Some((_, nulls)) = INFALLIBLE.iter().find(|x| x.0 == function.name()) {
                traits = Traits { nulls: *nulls, can_fail: false };
            }
        }
        self.apply(expr, function.name(), traits, arguments, result)
    }

    fn children(&mut self, expr: &df::Expr) -> Result<Vec<Typed>> {
        let mut children = Vec::new();
        expr.apply_children(|child| {
            children.push(self.typed(child)?);
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(children)
    }

    /// Hides the top of `expr`, and translates its operands.
    fn top(&mut self, expr: &df::Expr, label: &str, traits: Traits) -> Result<Typed> {
        let arguments = self.children(expr)?;
        self.apply(expr, label, traits, arguments, expr.get_type(self.schema)?)
    }

    fn apply(
        &mut self,
        expr: &df::Expr,
        label: &str,
        traits: Traits,
        arguments: Vec<Typed>,
        result: Arrow,
    ) -> Result<Typed> {
        let mut holes = (0..).map(Template::hole);
        let mut next_hole = |child| Ok(Transformed::yes(holes.next().unwrap_or(child)));
        let shape = expr.clone().map_children(&mut next_hole)?.data;
        let volatility = volatility(&shape)?;
        let (arguments, types) = arguments.into_iter().unzip();
        let template = Template { expr: shape, arguments: types, result: result.clone() };
        let name = self.templates.name(label, template);
        Ok((traits.call(name, volatility, arguments, &result), result))
    }

    /// Hides all of `expr` but its columns.
    fn whole(&mut self, expr: &df::Expr) -> Result<Typed> {
        let result = expr.get_type(self.schema)?;
        let (name, arguments) = self.template(expr, &result)?;
        let traits = Traits { can_fail: !arguments.is_empty(), ..Traits::UNKNOWN };
        Ok((traits.call(name, volatility(expr)?, arguments, &result), result))
    }

    /// Names `expr`, with a hole for each column, and gives those columns.
    pub(super) fn template(
        &mut self,
        expr: &df::Expr,
        result: &Arrow,
    ) -> Result<(Name, Vec<Expr>)> {
        let mut columns = Vec::new();
        let shape = expr.clone().transform_up(|part| match &part {
            df::Expr::Column(column) => {
                columns.push(self.column(column)?);
                Ok(Transformed::yes(Template::hole(columns.len() - 1)))
            }
            _ if is_correlated(&part) => Err(Error::unsupported("a correlated subquery").into()),
            _ => Ok(Transformed::no(part)),
        })?;
        let (arguments, types) = columns.into_iter().unzip();
        let template = Template { expr: shape.data, arguments: types, result: result.clone() };
        Ok((self.templates.name(expr.variant_name(), template), arguments))
    }
}

/// What eggplan may assume of a function that it cannot see into.
#[derive(Clone, Copy)]
struct Traits {
    nulls: NullBehavior,
    can_fail: bool,
}

impl Traits {
    const UNKNOWN: Self = Self { nulls: NullBehavior::Unknown, can_fail: true };
    const STRICT: Self = Self { nulls: NullBehavior::Strict, can_fail: true };
    const TOTAL: Self = Self { nulls: NullBehavior::Strict, can_fail: false };

    fn call(
        self,
        name: Name,
        volatility: Volatility,
        arguments: Vec<Expr>,
        result: &Arrow,
    ) -> Expr {
        let data_type = import_type(result);
        let function = ScalarFunction::new(name, data_type.clone())
            .with_volatility(volatility)
            .with_null_behavior(self.nulls);
        let function = if self.can_fail { function } else { function.infallible() };
        Expr::new(ExprKind::Call(function, arguments), data_type)
    }
}

/// The volatility of the most volatile part of `expr`. A subquery runs once, so it is stable.
pub(crate) fn volatility(expr: &df::Expr) -> Result<Volatility> {
    use df::Expr::*;
    let mut most = Volatility::Immutable;
    expr.apply(|part| {
        let own = match part {
            ScalarFunction(call) => call.func.signature().volatility,
            AggregateFunction(call) => call.func.signature().volatility,
            WindowFunction(call) => call.fun.signature().volatility,
            HigherOrderFunction(call) => call.func.signature().volatility,
            ScalarVariable(..) | Placeholder(_) | ScalarSubquery(_) => df::Volatility::Stable,
            _ => df::Volatility::Immutable,
        };
        most = most.max(match own {
            df::Volatility::Immutable => Volatility::Immutable,
            df::Volatility::Stable => Volatility::Stable,
            df::Volatility::Volatile => Volatility::Volatile,
        });
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(most)
}

/// DataFusion turns every subquery that it can run into a join, or leaves a plain scalar one.
fn is_correlated(expr: &df::Expr) -> bool {
    use df::Expr::*;
    match expr {
        ScalarSubquery(subquery) => !subquery.outer_ref_columns.is_empty(),
        Exists(_) | InSubquery(_) | SetComparison(_) | OuterReferenceColumn(..) => true,
        _ => false,
    }
}

/// Whether this is DataFusion's own function, and not a user's of the same name.
fn is_stock(function: &Arc<ScalarUDF>) -> bool {
    static STOCK: LazyLock<Vec<Arc<ScalarUDF>>> =
        LazyLock::new(SessionStateDefaults::default_scalar_functions);
    STOCK.iter().any(|stock| stock.name() == function.name() && stock == function)
}

fn is_not_negative(expr: &Expr) -> bool {
    expr.as_literal().and_then(|value| value.as_f64()).is_some_and(|number| number >= 0.0)
}

/// eggplan's own `date_trunc`, by which a view of days answers a query for months.
fn date_trunc(function: &ScalarUDF, arguments: &[Typed]) -> Option<Expr> {
    const UNITS: [&str; 8] =
        ["second", "minute", "hour", "day", "week", "month", "quarter", "year"];
    let ("date_trunc", [(unit, _), (time, Arrow::Timestamp(_, None))]) =
        (function.name(), arguments)
    else {
        return None;
    };
    let unit = unit.as_literal()?.as_str()?;
    let unit = UNITS.into_iter().find(|known| known.eq_ignore_ascii_case(unit))?;
    Functions::builtin().scalar("date_trunc")?.call(vec![Expr::literal(unit), time.clone()])
}

/// A comparison without the casts that only bring exact numbers to one width, so that
/// `CAST(a AS BIGINT) = b` is seen as the equality of two columns.
pub(super) fn compare(left: Expr, op: CompareOp, right: Expr) -> Expr {
    unwidened(left).compare(op, unwidened(right))
}

fn unwidened(expr: Expr) -> Expr {
    match expr.kind() {
        ExprKind::Cast(operand) if operand.data_type().widens_to(expr.data_type()) => {
            operand.clone()
        }
        _ => expr,
    }
}

fn comparison(op: Operator) -> Option<CompareOp> {
    Some(match op {
        Operator::Eq => CompareOp::Eq,
        Operator::NotEq => CompareOp::NotEq,
        Operator::Lt => CompareOp::Lt,
        Operator::LtEq => CompareOp::LtEq,
        Operator::Gt => CompareOp::Gt,
        Operator::GtEq => CompareOp::GtEq,
        Operator::IsDistinctFrom => CompareOp::Distinct,
        Operator::IsNotDistinctFrom => CompareOp::NotDistinct,
        _ => return None,
    })
}

fn arithmetic(op: Operator) -> Option<ArithmeticOp> {
    Some(match op {
        Operator::Plus => ArithmeticOp::Add,
        Operator::Minus => ArithmeticOp::Subtract,
        Operator::Multiply => ArithmeticOp::Multiply,
        Operator::Divide => ArithmeticOp::Divide,
        Operator::Modulo => ArithmeticOp::Remainder,
        _ => return None,
    })
}
