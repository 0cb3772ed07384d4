//! Expressions as text for people. SQL for an engine comes from `eggplan-sql`.

use std::fmt;

use super::{ArithmeticOp, Expr, ExprKind::*, LetterCase};
use crate::{Columns, Notation, Value, with_stack};

impl Expr {
    /// The expression with its columns by name.
    pub fn display<'a>(&'a self, columns: &'a Columns) -> impl fmt::Display + 'a {
        Shown { expr: self, columns: Some(columns), context: 0 }
    }

    fn precedence(&self) -> u8 {
        match self.kind() {
            Or(_) => 1,
            And(_) => 2,
            Not(_) => 3,
            Compare(..) | IsNull(_) | IsTrue(_) | InList(..) | InArray(..) | Like(..) => 4,
            Call(function, _) if function.notation().is_template || is_symbol(function.name()) => 4,
            Arithmetic(ArithmeticOp::Add | ArithmeticOp::Subtract, ..) => 5,
            Arithmetic(..) => 6,
            Negate(_) => 7,
            _ => 8,
        }
    }
}

/// The expression with its columns by id.
impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Shown { expr: self, columns: None, context: 0 })
    }
}

struct Shown<'a> {
    expr: &'a Expr,
    columns: Option<&'a Columns>,
    /// The least precedence that needs no parentheses here.
    context: u8,
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.expr.precedence() < self.context {
            return write!(f, "({})", self.part(self.expr, 0));
        }
        with_stack(|| self.write(f))
    }
}

impl<'a> Shown<'a> {
    fn part(&self, expr: &'a Expr, context: u8) -> Self {
        Self { expr, columns: self.columns, context }
    }

    fn list(&self, items: &'a [Expr], separator: &'a str, context: u8) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            items.iter().enumerate().try_for_each(|(position, item)| {
                let separator = if position == 0 { "" } else { separator };
                write!(f, "{separator}{}", self.part(item, context))
            })
        })
    }

    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = self.expr.precedence();
        let tight = |expr| self.part(expr, own + 1);
        let free = |expr| self.part(expr, 0);
        match self.expr.kind() {
            Column(column) => match self.columns {
                Some(columns) => write!(f, "{}", columns.get(*column)),
                None => write!(f, "{column:?}"),
            },
            Literal(value) => write_literal(value, f),
            Parameter(number) => write!(f, "${number}"),
            Not(operand) => match operand.kind() {
                IsNull(value) => write!(f, "{} IS NOT NULL", self.part(value, 5)),
                IsTrue(value) => write!(f, "{} IS NOT TRUE", self.part(value, 5)),
                _ => write!(f, "NOT {}", tight(operand)),
            },
            And(items) => write!(f, "{}", self.list(items, " AND ", 3)),
            Or(items) => write!(f, "{}", self.list(items, " OR ", 3)),
            Compare(op, a, b) => write!(f, "{} {} {}", tight(a), op.symbol(), tight(b)),
            IsNull(value) => write!(f, "{} IS NULL", tight(value)),
            IsTrue(value) => write!(f, "{} IS TRUE", tight(value)),
            InList(value, items) => {
                write!(f, "{} IN ({})", tight(value), self.list(items, ", ", 0))
            }
            InArray(value, array) => write!(f, "{} = ANY ({})", tight(value), free(array)),
            Arithmetic(op, a, b) => write!(f, "{} {} {}", self.part(a, own), op.symbol(), tight(b)),
            Negate(value) => write!(f, "-{}", tight(value)),
            Case(branches, otherwise) if branches.is_empty() => write!(f, "{}", tight(otherwise)),
            Case(branches, otherwise) => {
                f.write_str("CASE")?;
                for (when, then) in branches {
                    write!(f, " WHEN {} THEN {}", free(when), free(then))?;
                }
                write!(f, " ELSE {} END", free(otherwise))
            }
            Cast(value) => write!(f, "CAST({} AS {})", free(value), self.expr.data_type()),
            Like(options, value, pattern) => {
                let word = if options.case == LetterCase::Exact { "LIKE" } else { "ILIKE" };
                write!(f, "{} {word} {}", tight(value), tight(pattern))
            }
            Call(function, arguments) if function.notation().is_template => {
                Notation::pieces(function.name()).try_for_each(|(text, position)| {
                    f.write_str(text)?;
                    let argument = position.and_then(|position| arguments.get(position));
                    argument.map_or(Ok(()), |argument| write!(f, "{}", tight(argument)))
                })
            }
            Call(function, arguments) if let (true, [a, b]) = (own == 4, &arguments[..]) => {
                write!(f, "{} {} {}", self.part(a, 8), function.name(), self.part(b, 8))
            }
            Call(function, arguments) => {
                write!(f, "{}({})", function.name(), self.list(arguments, ", ", 0))
            }
        }
    }
}

fn is_symbol(name: &str) -> bool {
    !name.contains(char::is_alphanumeric)
}

fn write_literal(value: &Value, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match value {
        Value::Text(text) => write!(f, "'{}'", text.replace('\'', "''")),
        Value::Interval(interval) => write!(f, "INTERVAL '{interval}'"),
        Value::Bytes(_) | Value::Date(_) | Value::Time(_) | Value::Timestamp(_) => {
            write!(f, "'{value}'")
        }
        _ => write!(f, "{value}"),
    }
}
