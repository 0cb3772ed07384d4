//! Scalar expressions.

use eggplan_ir::{ArithmeticOp, CompareOp, DataType, Expr, ExprKind, Value, with_stack};
use itertools::Itertools;

use super::sql::{self, COLUMN, Precedence, Sql};
use super::{PrintError, Printer, Result};
use crate::Dialect;

impl Printer {
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Sql> {
        if let Some(column) = expr.as_column() {
            return self.column(column);
        }
        let sql = with_stack(|| self.form(expr))?;
        self.with_collation_of(sql, expr)
    }

    /// An expression that has its type even where nothing around it suggests one. A text constant
    /// stays bare.
    pub(super) fn typed_expr(&mut self, expr: &Expr) -> Result<Sql> {
        let needs_cast = match (expr.as_literal(), expr.data_type()) {
            (None, _) => false,
            (Some(Value::Null), _) => true,
            (Some(value), data_type) => data_type.is_integer() && value.data_type() != *data_type,
        };
        if needs_cast && !self.is_sqlite() { self.cast_constant(expr) } else { self.expr(expr) }
    }

    /// An expression whose type can be seen: `to_json('a')` is an error in PostgreSQL.
    pub(super) fn exactly_typed(&mut self, expr: &Expr) -> Result<Sql> {
        let is_text = expr.as_literal().is_some() && expr.data_type().is_text();
        match is_text && self.dialect == Dialect::Postgres {
            true => self.cast_constant(expr),
            false => self.typed_expr(expr),
        }
    }

    fn cast_constant(&mut self, constant: &Expr) -> Result<Sql> {
        let bare = self.form(constant)?;
        self.with_collation_of(self.null_or_integer_as(&bare, constant.data_type())?, constant)
    }

    /// The two operands of an operator, which lend each other their types.
    pub(super) fn pair(&mut self, a: &Expr, b: &Expr) -> Result<[Sql; 2]> {
        let pair = self.operands([a, b], Self::expr)?.try_into();
        pair.map_err(|_| PrintError::Invalid("an operator needs two operands".to_owned()))
    }

    pub(super) fn exprs<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Vec<Sql>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    /// The conjuncts of a clause, with two bounds on one value as a `BETWEEN`.
    pub(super) fn conjuncts(&mut self, conjuncts: &[Expr]) -> Result<Vec<Sql>> {
        let mut printed = Vec::new();
        let mut rest = conjuncts;
        while let [first, others @ ..] = rest {
            rest = others;
            match others.first().and_then(|second| range(first, second).or(range(second, first))) {
                Some(operands) => {
                    let operands = self.operands(operands, Self::expr)?;
                    let mut texts = operands.iter().map(|sql| sql.at(Precedence::Sum));
                    let value = texts.by_ref().take(1).join("");
                    let text = format!("{value} BETWEEN {}", texts.format(" AND "));
                    printed.push(Sql::new(text, Precedence::Comparison, sql::holds(&operands)));
                    rest = &others[1..];
                }
                None => printed.push(self.expr(first)?),
            }
        }
        Ok(printed)
    }

    fn form(&mut self, expr: &Expr) -> Result<Sql> {
        Ok(match expr.kind() {
            ExprKind::Literal(value) => self.literal(value, expr.data_type())?,
            ExprKind::Parameter(number) => self.parameter(*number, expr.data_type())?,
            ExprKind::Not(operand) => with_stack(|| self.predicate(operand, true))?,
            ExprKind::And(items) => sql::chain(&self.conjuncts(items)?, " AND ", Precedence::And),
            ExprKind::Or(items) => sql::chain(&self.exprs(items)?, " OR ", Precedence::Or),
            ExprKind::Compare(op, a, b) => {
                let symbol = match op {
                    CompareOp::Distinct if self.is_sqlite() => "IS NOT",
                    CompareOp::NotDistinct if self.is_sqlite() => "IS",
                    _ => op.symbol(),
                };
                let [a, mut b] = self.pair(a, b)?;
                if self.is_sqlite() && !op.is_strict() && ["TRUE", "FALSE"].contains(&&*b.text) {
                    // `x IS TRUE` is a test of truth, which 2 passes.
                    b = Sql::atom(if b.text == "TRUE" { "1" } else { "0" });
                }
                a.infix(symbol, &b, Precedence::Comparison)
            }
            ExprKind::IsNull(_)
            | ExprKind::IsTrue(_)
            | ExprKind::InList(..)
            | ExprKind::Like(..) => self.predicate(expr, false)?,
            ExprKind::Arithmetic(op, a, b) => {
                let sql = self.arithmetic(*op, a, b, expr.data_type())?;
                if self.decimals.is_indexed(expr) { sql } else { self.exact(sql, expr) }
            }
            ExprKind::Negate(operand) => {
                let operand = self.typed_expr(operand)?;
                Sql::new(
                    format!("-{}", operand.at(Precedence::Atom)),
                    Precedence::Sign,
                    operand.holds,
                )
            }
            ExprKind::Case(branches, otherwise) => self.case(branches, otherwise)?,
            ExprKind::Cast(operand) => self.cast(operand, expr.data_type())?,
            ExprKind::Call(function, arguments) => self.call(function, arguments)?,
            _ => return self.refuse(format!("the expression {expr:?}")),
        })
    }

    /// A condition or its negation, in the infix form where SQL has one.
    fn predicate(&mut self, condition: &Expr, negated: bool) -> Result<Sql> {
        let not = if negated { "NOT " } else { "" };
        Ok(match condition.kind() {
            ExprKind::IsNull(value) => self.expr(value)?.test(&format!("IS {not}NULL")),
            ExprKind::IsTrue(value) => self.expr(value)?.test(&format!("IS {not}TRUE")),
            ExprKind::InList(..) => {
                let mut items = self.operands(condition.children().collect_vec(), Self::expr)?;
                let value = items.remove(0);
                value.infix(&format!("{not}IN"), &Sql::call("", &items), Precedence::Comparison)
            }
            ExprKind::Like(options, value, pattern) => self.like(*options, value, pattern, not)?,
            _ => self.expr(condition)?.not(),
        })
    }

    fn case(&mut self, branches: &[(Expr, Expr)], otherwise: &Expr) -> Result<Sql> {
        let has_else = branches.is_empty() || otherwise.as_literal() != Some(&Value::Null);
        let results =
            branches.iter().map(|(_, result)| result).chain(has_else.then_some(otherwise));
        let results = self.operands(results, Self::typed_expr)?;
        if let ([], [only]) = (branches, &results[..]) {
            return Ok(only.clone());
        }
        let conditions = self.exprs(branches.iter().map(|(condition, _)| condition))?;
        let mut text = "CASE".to_owned();
        for (position, result) in results.iter().enumerate() {
            text += &match conditions.get(position) {
                Some(condition) => format!(" WHEN {condition} THEN {result}"),
                None => format!(" ELSE {result}"),
            };
        }
        Ok(Sql::new(
            text + " END",
            Precedence::Atom,
            sql::holds(&conditions) | sql::holds(&results),
        ))
    }

    pub(super) fn arithmetic(
        &mut self,
        op: ArithmeticOp,
        a: &Expr,
        b: &Expr,
        result: &DataType,
    ) -> Result<Sql> {
        let is_temporal = |e: &Expr| {
            matches!(
                e.data_type(),
                DataType::Date | DataType::Time | DataType::Timestamp | DataType::Interval
            )
        };
        if (is_temporal(a) || is_temporal(b))
            && let Some(translated) = self.temporal_arithmetic(op, a, b)?
        {
            return Ok(translated);
        }
        let is_real = |e: &Expr| match e.as_literal() {
            Some(Value::Decimal(number)) => number.scale() > 0,
            other => matches!(other, Some(Value::Float(_))),
        };
        let has_real_literal = is_real(a) || is_real(b);
        // An integer literal needs its width only if it is what sets the result's.
        let is_wide = matches!(result, DataType::Int32 | DataType::Int64);
        let sets_type = |e: &Expr| e.as_literal().is_none() && e.data_type() == result;
        let (mut a, b) = match is_wide && (sets_type(a) || sets_type(b)) {
            true => (self.expr(a)?, self.expr(b)?),
            false => (self.term(a)?, self.term(b)?),
        };
        let is_fraction = result.is_number() && !result.is_integer();
        let mut symbol = op.symbol();
        match (op, self.dialect) {
            (ArithmeticOp::Add | ArithmeticOp::Subtract, _) => {
                return Ok(a.infix(symbol, &b, Precedence::Sum));
            }
            (ArithmeticOp::Divide, Dialect::DuckDb) if result.is_integer() => symbol = "//",
            // SQLite stores a whole decimal as an integer, and would then truncate.
            (ArithmeticOp::Divide, Dialect::Sqlite) if is_fraction && !has_real_literal => {
                a = self.plain_cast(&a, &DataType::Float64)?;
            }
            (ArithmeticOp::Remainder, Dialect::Sqlite) if is_fraction => {
                // Rounding takes away the error that makes 0.3 / 0.1 fall short of 3.
                let remainder = "round({0} - {1} * CAST(round({0} * 1.0 / {1}, 9) AS INTEGER), 9)";
                return self.template(remainder, &[a, b]);
            }
            (ArithmeticOp::Multiply | ArithmeticOp::Divide | ArithmeticOp::Remainder, _) => {}
            _ => return self.refuse(format!("the operator {symbol}")),
        }
        Ok(a.infix(symbol, &b, Precedence::Product))
    }

    /// Fills in `{0}`, `{1}` and so on. The template must need no parentheses around it.
    ///
    /// An argument that is used twice and is costly gets a name in a subquery, which keeps nested
    /// translations linear in size.
    pub(super) fn template(&mut self, template: &str, arguments: &[Sql]) -> Result<Sql> {
        let mut holds = sql::holds(arguments);
        let mut arguments = arguments.to_vec();
        let (mut named, mut alias) = (Vec::new(), None);
        for (position, argument) in arguments.iter_mut().enumerate() {
            if argument.is_cheap() || template.matches(&format!("{{{position}}}")).count() < 2 {
                continue;
            }
            if argument.has(sql::VOLATILE) {
                return self.refuse("a volatile argument that a translation would evaluate twice");
            }
            let alias = match &mut alias {
                Some(alias) => alias,
                unset => unset.insert(self.names.aliases.fresh("given")?),
            };
            named.push(format!("{argument} AS a{position}"));
            *argument = Sql::column(alias, &format!("a{position}"));
        }
        let mut parts = template.split('{');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for (position, rest) in parts.filter_map(|part| part.split_once('}')) {
            let stands_alone =
                (text.ends_with('(') || text.ends_with(", ")) && rest.starts_with([')', ',']);
            let needed = if stands_alone { Precedence::Or } else { Precedence::Sign };
            let argument =
                position.parse().ok().and_then(|position: usize| arguments.get(position));
            text.extend(argument.map(|argument| argument.at(needed).to_string()));
            text += rest;
        }
        if let Some(alias) = alias {
            text = format!("(SELECT {text} FROM (SELECT {}) AS {alias})", named.join(", "));
            let is_misplaced = holds & (sql::AGGREGATE | sql::WINDOW) != 0;
            holds |= COLUMN | sql::SUBQUERY | if is_misplaced { sql::MISPLACED } else { 0 };
        }
        Ok(Sql::new(text, Precedence::Atom, holds))
    }
}

/// The value and its two bounds, if the conditions are `value >= low` and `value <= high`.
fn range<'a>(lower: &'a Expr, upper: &'a Expr) -> Option<[&'a Expr; 3]> {
    match (lower.kind(), upper.kind()) {
        (
            ExprKind::Compare(CompareOp::GtEq, value, low),
            ExprKind::Compare(CompareOp::LtEq, same, high),
        ) => (value == same && !value.is_volatile()).then_some([value, low, high]),
        _ => None,
    }
}
