//! Scalar expressions.

use eggplan_ir::{ArithmeticOp, CompareOp, DataType, Expr, ExprKind, Value, with_stack};
use itertools::Itertools;

use super::sql::{self, COLUMN, Precedence, Sql};
use super::{PrintError, Printer, Result, collation};
use crate::dialect::is_computed_from_quotient;

impl Printer {
    /// The SQL of an expression.
    pub fn expr(&mut self, expr: &Expr) -> Result<Sql> {
        if let Some(column) = expr.as_column() {
            return self.column(column);
        }
        let sql =
            with_stack(|| self.writer.translate(self, expr)?.map_or_else(|| self.form(expr), Ok))?;
        self.with_collation_of(sql, expr)
    }

    /// An expression that has its type even where nothing around it suggests one. A text constant
    /// stays bare.
    pub(crate) fn typed_expr(&mut self, expr: &Expr) -> Result<Sql> {
        let needs_cast = match (expr.as_literal(), expr.data_type()) {
            (None, _) => false,
            (Some(Value::Null), _) => true,
            (Some(value), data_type) => data_type.is_integer() && value.data_type() != *data_type,
        };
        if needs_cast && self.can.static_types { self.cast_constant(expr) } else { self.expr(expr) }
    }

    /// An expression whose type can be seen: `to_json('a')` is an error in PostgreSQL.
    pub(crate) fn exactly_typed(&mut self, expr: &Expr) -> Result<Sql> {
        if let ExprKind::Cast(constant) = expr.kind()
            && expr.states_collation()
            && constant.as_literal().is_some()
            && self.can.untyped_text
        {
            let typed = self.cast_constant(constant)?;
            return self.with_collation_of(typed, expr);
        }
        let is_text = expr.as_literal().is_some() && expr.data_type().is_text();
        match is_text && self.can.untyped_text {
            // The constant took its collation from a column. Stated openly, it would clash with others.
            true if collation::named(expr.data_type()).is_some() => {
                Ok(Sql::subquery(&format!("SELECT {}", self.cast_constant(expr)?)))
            }
            true => self.cast_constant(expr),
            false => self.typed_expr(expr),
        }
    }

    fn cast_constant(&mut self, constant: &Expr) -> Result<Sql> {
        let bare = self.form(constant)?;
        self.with_collation_of(
            self.writer.typed_constant(self, &bare, constant.data_type())?,
            constant,
        )
    }

    /// The two operands of an operator, which lend each other their types.
    pub(crate) fn pair(&mut self, a: &Expr, b: &Expr) -> Result<[Sql; 2]> {
        let pair = self.operands([a, b], Self::expr)?.try_into();
        pair.map_err(|_| PrintError::Invalid("an operator needs two operands".to_owned()))
    }

    /// The SQL of each expression.
    pub fn exprs<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Result<Vec<Sql>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    /// The conjuncts of a clause, with two bounds on one value as a `BETWEEN`.
    pub(crate) fn conjuncts(&mut self, conjuncts: &[Expr]) -> Result<Vec<Sql>> {
        let mut printed = Vec::new();
        let mut rest = conjuncts;
        while let [first, others @ ..] = rest {
            rest = others;
            let bounds =
                others.first().and_then(|second| range(first, second).or(range(second, first)));
            let is_plain =
                |it: &&Expr| self.sort_key(it).is_none() && !is_computed_from_quotient(it);
            match bounds.filter(|operands| operands.iter().all(is_plain)) {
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
            _ if let Some(plain) = self.by_comparing(expr) => self.expr(&plain)?,
            ExprKind::Literal(value) => self.literal(value, expr.data_type())?,
            ExprKind::Parameter(number) => self.parameter(*number, expr.data_type())?,
            ExprKind::Not(operand) => with_stack(|| self.predicate(operand, true))?,
            ExprKind::Or(items) if let Some(rows) = self.row_test(items)? => rows,
            ExprKind::And(_) | ExprKind::Or(_)
                if let Some(guarded) = self.short_circuited(expr)? =>
            {
                guarded
            }
            ExprKind::And(items) => sql::chain(&self.conjuncts(items)?, " AND ", Precedence::And),
            ExprKind::Or(items) => {
                let mut operands = self.exprs(items)?;
                // A subquery need not run for a row that another operand has decided.
                if !self.can_fail(expr) && !expr.is_volatile() {
                    operands.sort_by_key(|operand| operand.has(sql::SUBQUERY));
                }
                sql::chain(&operands, " OR ", Precedence::Or)
            }
            ExprKind::Compare(op, a, b) => self.writer.compare(self, *op, a, b)?,
            ExprKind::IsNull(_)
            | ExprKind::IsTrue(_)
            | ExprKind::InList(..)
            | ExprKind::InArray(..)
            | ExprKind::Like(..) => self.predicate(expr, false)?,
            ExprKind::Arithmetic(op, a, b) => self.writer.arithmetic(self, *op, [a, b], expr)?,
            ExprKind::Negate(operand) => {
                let operand = self.typed_expr(operand)?;
                Sql::new(
                    format!("-{}", operand.at(Precedence::Atom)),
                    Precedence::Sign,
                    operand.holds,
                )
            }
            ExprKind::Case(branches, otherwise) => {
                let guarded = branches
                    .iter()
                    .map(|(_, then)| then)
                    .filter(|then| then.can_fail() && !expr.can_fail());
                let guarded =
                    guarded.filter(|then| self.guarded.insert((*then).clone())).collect_vec();
                let sql = self.case(branches, otherwise)?;
                guarded.into_iter().for_each(|then| _ = self.guarded.remove(then));
                sql
            }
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
            _ if let Some(plain) = self.by_comparing(condition) => {
                self.predicate(&plain, negated)?
            }
            ExprKind::InList(..) => {
                let mut items = self.operands(condition.children().collect_vec(), Self::expr)?;
                let value = items.remove(0);
                value.infix(&format!("{not}IN"), &Sql::call("", &items), Precedence::Comparison)
            }
            ExprKind::InArray(value, array) => self.in_array(value, array, negated)?,
            ExprKind::Like(options, value, pattern) => {
                match self.writer.translate(self, condition)? {
                    Some(translated) if negated => translated.not(),
                    _ => self.writer.like(self, *options, [value, pattern], not)?,
                }
            }
            _ => self.expr(condition)?.not(),
        })
    }

    fn case(&mut self, branches: &[(Expr, Expr)], otherwise: &Expr) -> Result<Sql> {
        let has_else = branches.is_empty() || otherwise.as_literal() != Some(&Value::Null);
        let results =
            branches.iter().map(|(_, result)| result).chain(has_else.then_some(otherwise));
        let exprs = results.cloned().collect_vec();
        let results = exprs.iter().zip(self.operands(&exprs, Self::typed_expr)?);
        let results = results.map(|(expr, sql)| self.writer.alternative(self, sql, expr, &exprs));
        let results: Vec<_> = results.try_collect()?;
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

    /// `whole`, which is `a op b`, as PostgreSQL spells it.
    pub(crate) fn standard_arithmetic(
        &mut self,
        op: ArithmeticOp,
        exprs: [&Expr; 2],
        whole: &Expr,
    ) -> Result<Sql> {
        let mut operands = self.number_operands(exprs, whole, Self::typed_expr)?;
        for (sql, days) in operands.iter_mut().zip(exprs) {
            // No date takes a bigint, which on DuckDB is what many integer functions give.
            let is_narrow = days.as_literal().is_some()
                || (days.as_column().is_some() && *days.data_type() != DataType::Int64);
            if *whole.data_type() == DataType::Date && days.data_type().is_integer() && !is_narrow {
                *sql = self.plain_cast(sql, &DataType::Int32)?;
            }
        }
        Ok(operands[0].infix(op.symbol(), &operands[1], Precedence::of(op)))
    }

    /// The operands of the arithmetic `whole`, each by `print`.
    pub(crate) fn number_operands(
        &mut self,
        [a, b]: [&Expr; 2],
        whole: &Expr,
        print: fn(&mut Self, &Expr) -> Result<Sql>,
    ) -> Result<[Sql; 2]> {
        // An integer literal needs its width only if it is what sets the result's.
        let sets_type = |e: &Expr| e.as_literal().is_none() && e.data_type() == whole.data_type();
        let is_wide =
            matches!(whole.data_type(), DataType::Int32 | DataType::Int64 | DataType::Date);
        let print = if is_wide && (sets_type(a) || sets_type(b)) { Self::expr } else { print };
        Ok([print(self, a)?, print(self, b)?])
    }

    /// A [`template`](Self::template), filled in with the SQL of `arguments`.
    pub fn fill<'a>(
        &mut self,
        template: &str,
        arguments: impl IntoIterator<Item = &'a Expr> + Clone,
    ) -> Result<Sql> {
        let arguments = self.operands(arguments, Self::typed_expr)?;
        self.template(template, &arguments)
    }

    /// Fills in `{0}`, `{1}` and so on. The template must need no parentheses around it.
    ///
    /// An argument that is used twice and is costly gets a name in a subquery, which keeps nested
    /// translations linear in size.
    pub fn template(&mut self, template: &str, arguments: &[Sql]) -> Result<Sql> {
        let mut holds = sql::holds(arguments);
        let mut arguments = arguments.to_vec();
        let mentions = |position: usize| template.matches(&format!("{{{position}}}")).count();
        let repeats = |position, argument: &Sql| !argument.is_cheap() && mentions(position) > 1;
        let is_shared = arguments.iter().enumerate().any(|(position, it)| repeats(position, it));
        let alias = is_shared.then(|| self.names.aliases.fresh("given")).transpose()?;
        let mut named = Vec::new();
        for (position, argument) in arguments.iter_mut().enumerate() {
            let stays_outside =
                self.can.lambdas && argument.has(sql::AGGREGATE | sql::WINDOW | sql::SUBQUERY);
            let Some(alias) =
                alias.as_ref().filter(|_| stays_outside || repeats(position, argument))
            else {
                continue;
            };
            named.push(match self.can.lambdas {
                true => format!("a{position} := {argument}"),
                false if argument.has(sql::VOLATILE) => {
                    return self
                        .refuse("a volatile argument that a translation would evaluate twice");
                }
                false => format!("{argument} AS a{position}"),
            });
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
        if let Some(alias) = alias.as_ref().filter(|_| self.can.lambdas) {
            // A subquery would run for all rows, even behind a `CASE`.
            text = format!(
                "(list_transform([struct_pack({})], lambda {alias}: {text})[1])",
                named.join(", ")
            );
        } else if let Some(alias) = alias {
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
