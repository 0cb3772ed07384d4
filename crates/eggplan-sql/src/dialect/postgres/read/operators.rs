//! The operators, and the operands on which each has its usual meaning.

use eggplan_ir::{
    ArithmeticOp, CompareOp, DataType, Expr, ExprKind, LetterCase, LikeOptions, NullBehavior,
    ScalarFunction, Value, Volatility,
};
use sqlparser::ast::BinaryOperator;

use super::Callee;
use super::padding::ignores_padding;
use crate::binder::Context;
use crate::binder::negate_if;
use crate::error::Result;
use crate::{SqlError, types};

fn is_own(value: &Expr) -> bool {
    value.data_type().is_other()
}

fn is_moment(value: &Expr) -> bool {
    value.data_type().is_zoned()
        || matches!(value.data_type(), DataType::Date | DataType::Timestamp)
}

impl Context<'_> {
    pub(crate) fn postgres_compare(&self, a: Expr, op: CompareOp, b: Expr) -> Result<Expr> {
        let callee = match op.is_strict() {
            true => Callee::operator(op.symbol()),
            false => Callee::operator("=").written(op.symbol()),
        };
        let operands = [a, b];
        self.resolve(&callee, &operands, || {
            let mut operands = operands.clone();
            if op.is_strict() && !matches!(op, CompareOp::Eq | CompareOp::NotEq) {
                self.trim_operands(&mut operands)?;
                self.in_locale(&mut operands)?;
            }
            let is_granted = self.make_comparable(&mut operands)?;
            let [a, b] = operands;
            Ok(is_granted.then(|| a.compare(op, b)))
        })
    }

    /// `a = NULL` as it was written, since `transform_null_equals` makes it `a IS NULL`.
    pub(crate) fn equals_null(&self, operands: &[Expr; 2], op: CompareOp) -> Option<Expr> {
        let is_null = |operand: &Expr| {
            operand.as_literal().is_some_and(Value::is_null) && operand.is_untyped()
        };
        (op == CompareOp::Eq && self.server().text.is_some() && operands.iter().any(is_null)).then(
            || self.carried_syntax("=", operands, DataType::Boolean, NullBehavior::Unknown, true),
        )
    }

    /// Converts the operands of a comparison, and tells whether one order compares them.
    fn make_comparable(&self, operands: &mut [Expr]) -> Result<bool> {
        let Some(own) = operands.iter().find(|operand| is_own(operand)) else {
            self.trim_operands(operands)?;
            Expr::make_comparable(operands)?;
            return Ok(true);
        };
        let own = own.data_type().clone();
        let is_local = |operand: &Expr| is_moment(operand) && !is_own(operand);
        let fits = |operand: &Expr| {
            *operand.data_type() == own
                || self.is_bare(operand)
                || (own.is_zoned() && operands.len() == 2 && is_local(operand))
        };
        if own.is_opaque() || !operands.iter().all(fits) {
            return Ok(false);
        }
        let is_anchored = operands.iter().any(|each| is_own(each) && !each.columns().is_empty());
        for operand in operands {
            *operand = match operand.kind() {
                // PostgreSQL writes `size = 's'` back as `size = 's'::size`, and both must match.
                ExprKind::Cast(constant) if is_anchored && constant.is_untyped() => {
                    constant.clone()
                }
                ExprKind::Parameter(_) if operand.is_untyped() => operand.clone().convert(&own)?,
                _ => continue,
            };
        }
        Ok(true)
    }

    /// `value IN (items)`, unless it is the `OR` of comparisons that differ in type.
    pub(crate) fn postgres_in_list(&self, value: &Expr, items: &[Expr]) -> Result<Option<Expr>> {
        let callee = Callee::operator("=").written("IN");
        let mut operands: Vec<_> = std::iter::once(value).chain(items).cloned().collect();
        let mut is_usual = true;
        for item in items {
            let pair = [value.clone(), item.clone()];
            is_usual &= self.unless_overloaded(&callee, &pair, || Ok(Some(())))?.is_some();
        }
        // Several constants take one type with the value, so `real IN (1.1, 2.2)` compares reals,
        // where `real = 1.1` does not. Such a mix is left to the server.
        let is_real = |operand: &Expr| *operand.data_type() == DataType::Float32;
        let has_columns = items.iter().any(|item| !item.columns().is_empty());
        let mixes = |test: &dyn Fn(&Expr) -> bool| {
            operands.iter().any(test)
                && !operands.iter().all(|each| test(each) || each.is_untyped())
        };
        let is_real_too = |item: &Expr| {
            let as_float = |width| item.as_literal()?.cast(width).ok();
            as_float(&DataType::Float32)
                .is_some_and(|real| Some(real) == as_float(&DataType::Float64))
        };
        let rounds = items.len() > 1
            && !(is_real(value) && items.iter().all(is_real_too))
            && (mixes(&is_real) || (has_columns && mixes(&|each| each.data_type().is_float())));
        let written = operands.clone();
        if is_usual && !rounds {
            match self.make_comparable(&mut operands) {
                Ok(true) => return Ok(Some(operands.remove(0).in_list(operands))),
                Ok(false) => {}
                Err(_) => return Ok(None),
            }
        }
        Ok((!items.is_empty()).then(|| {
            self.carried_syntax("IN", &written, DataType::Boolean, NullBehavior::Unknown, true)
        }))
    }

    /// One of SQL's own forms over operands that only the server can judge.
    pub(super) fn carried_syntax(
        &self,
        sql: &str,
        values: &[Expr],
        result: DataType,
        nulls: NullBehavior,
        calls: bool,
    ) -> Expr {
        let values: Vec<_> = values.iter().map(|value| self.as_written(value)).collect();
        let function = ScalarFunction::new(sql, result.clone()).with_null_behavior(nulls);
        let function = match calls {
            true => function.with_volatility(Volatility::Stable),
            false => function.with_volatility(Volatility::Immutable).infallible(),
        };
        Expr::new(ExprKind::Call(function, self.left_to_server(&values)), result)
    }

    /// A composite whose fields are all NULL `IS NULL`, and one with some is neither that nor
    /// `IS NOT NULL`.
    pub(crate) fn postgres_is_null(&self, value: Expr, negated: bool) -> Expr {
        if !value.data_type().is_opaque() {
            return negate_if(negated, value.is_null());
        }
        let sql = if negated { "IS NOT NULL" } else { "IS NULL" };
        self.carried_syntax(sql, &[value], DataType::Boolean, NullBehavior::NeverNull, false)
    }

    pub(crate) fn postgres_arithmetic(&self, a: Expr, op: ArithmeticOp, b: Expr) -> Result<Expr> {
        let operands = [a, b];
        self.resolve(&Callee::operator(op.symbol()), &operands, || {
            let [mut a, mut b] = operands.clone();
            // `at + $1` adds an interval, and `at - $1` takes another moment from it.
            if a.data_type().is_zoned() && self.is_bare(&b) {
                b = b.convert(if op == ArithmeticOp::Add {
                    &DataType::Interval
                } else {
                    a.data_type()
                })?;
            } else if b.data_type().is_zoned() && self.is_bare(&a) {
                a = a.convert(if op == ArithmeticOp::Add {
                    &DataType::Interval
                } else {
                    b.data_type()
                })?;
            }
            let is_span = |value: &Expr| *value.data_type() == DataType::Interval;
            let is_granted = match op {
                _ if !is_own(&a) && !is_own(&b) => true,
                ArithmeticOp::Add => {
                    (is_moment(&a) && is_span(&b)) || (is_span(&a) && is_moment(&b))
                }
                ArithmeticOp::Subtract => is_moment(&a) && (is_span(&b) || is_moment(&b)),
                _ => false,
            };
            Ok(is_granted.then(|| a.coerced_arithmetic(op, b)).transpose()?)
        })
    }

    pub(crate) fn postgres_prefix(&self, symbol: &str, value: Expr) -> Result<Expr> {
        if !["+", "-", "~"].contains(&symbol) {
            let callee = self.operator_named(&BinaryOperator::Custom(symbol.into()))?;
            return self.resolve(&callee, &[value], || Ok(None));
        }
        self.resolve(&Callee::operator(symbol), std::slice::from_ref(&value), || {
            let value = match value.data_type() {
                DataType::Other(_) => return Ok(None),
                DataType::Unknown => value.clone().convert(&DataType::Int32)?,
                _ => value.clone(),
            };
            let operand = value.data_type();
            Ok(Some(match symbol {
                "~" if operand.is_integer() => Expr::literal(-1).convert(operand)? - value,
                "-" if operand.is_number() || *operand == DataType::Interval => -value,
                "+" if operand.is_number() => value,
                _ => {
                    return Err(SqlError::mistyped(format!(
                        "there is no operator {symbol} {operand}"
                    )));
                }
            }))
        })
    }

    /// The operator as the server's catalog names it.
    pub(crate) fn operator_named(&self, op: &BinaryOperator) -> Result<Callee> {
        let symbol = op.to_string();
        match op {
            BinaryOperator::PGCustomBinaryOperator(parts) if let [schema, symbol] = &parts[..] => {
                Ok(Callee::operator_in(schema, symbol))
            }
            _ if self.reads_postgres() && !symbol.contains(char::is_alphabetic) => {
                Ok(Callee::operator(&symbol).for_postgres())
            }
            _ => Err(SqlError::unsupported(format_args!("the operator {op}"))),
        }
    }

    /// An operator that is neither a comparison nor arithmetic.
    pub(crate) fn postgres_infix(&self, a: Expr, op: &BinaryOperator, b: Expr) -> Result<Expr> {
        let (symbol, operands) = (op.to_string(), [a, b]);
        let function = match symbol.as_str() {
            "||" | "&" | "|" | "<<" | ">>" => &symbol,
            "^" if *op == BinaryOperator::PGExp => "power",
            "^@" => "starts_with",
            "~" | "!~" | "~*" | "!~*" => "regexp_like",
            _ => {
                let mut operands = operands;
                // PostgreSQL writes `doc ->> 'a'` back as `doc ->> 'a'::text`, and both must match.
                if symbol.starts_with("->") && operands[1].is_untyped() {
                    let [_, key] = &mut operands;
                    *key = Expr::new(key.kind().clone(), key.data_type().clone());
                }
                return self.resolve(&self.operator_named(op)?, &operands, || Ok(None));
            }
        };
        self.resolve(&Callee::operator(&symbol), &operands, || {
            let mut values = operands.to_vec();
            if function == "regexp_like" {
                if is_own(&values[0]) {
                    return Ok(None);
                }
                values[0] = self.with_padding(values[0].clone())?;
                values.extend(symbol.ends_with('*').then(|| Expr::literal("i")));
            }
            let negated = symbol.starts_with('!');
            Ok(self.granted_function(function, values)?.map(|call| negate_if(negated, call)))
        })
    }

    pub(crate) fn postgres_like(
        &self,
        value: Expr,
        pattern: Expr,
        options: LikeOptions,
    ) -> Result<Expr> {
        let (symbol, sql) =
            if options.case == LetterCase::Exact { ("~~", "LIKE") } else { ("~~*", "ILIKE") };
        let mut operands = vec![value, pattern];
        let granted =
            self.unless_overloaded(&Callee::operator(symbol).written(sql), &operands, || {
                let is_text =
                    |operand: &Expr| operand.data_type().is_text() || operand.is_untyped();
                if operands.iter().any(is_own) {
                    return Ok((*operands[0].data_type() == types::padded()
                        && is_text(&operands[1]))
                    .then_some(()));
                }
                match operands.iter().find(|operand| !is_text(operand)) {
                    Some(other) => Err(SqlError::mistyped(format!(
                        "expected text, found {}",
                        other.data_type()
                    ))),
                    None => Ok(Some(())),
                }
            })?;
        if granted.is_none() {
            if options.escape != LikeOptions::default().escape {
                operands.push(Expr::literal(options.escape.map(String::from).unwrap_or_default()));
            }
            return Ok(self.carried_syntax(
                sql,
                &operands,
                DataType::Boolean,
                NullBehavior::Unknown,
                true,
            ));
        }
        if !ignores_padding(&operands[1], options.escape) {
            operands[0] = self.with_padding(operands[0].clone())?;
        }
        if options.case != LetterCase::Exact {
            self.in_locale(&mut operands)?;
        }
        let typed = |operand: &Expr| match operand.data_type() {
            DataType::Unknown => operand.clone().convert(&DataType::Text),
            _ => Ok(operand.clone()),
        };
        Ok(Expr::new(
            ExprKind::Like(options, typed(&operands[0])?, typed(&operands[1])?),
            DataType::Boolean,
        ))
    }
}
