//! `char(n)` for an engine that lacks it, where it is text without its padding.

use eggplan_ir::{
    AggregateCall, BuiltinAggregate, ColumnId, Columns, Expr, ExprKind, Op, Output, Query, Rel,
    Value, WindowFunction, with_stack,
};

use super::casts::Spelling;
use crate::binder::Context;
use crate::error::Result;

impl Context<'_> {
    /// The `n` of a `char(n)` column or cast.
    pub(super) fn padding(&self, value: &Expr) -> Option<u64> {
        if let Some(spelling) = self.spellings.of(value) {
            return if let Spelling::Padded(length) = spelling { Some(length) } else { None };
        }
        let column = value.as_column()?;
        let Some(origin) = self.columns.get(column).origin else {
            return self.paddings.get(&column).copied();
        };
        let padding = origin.table.columns.get(origin.position)?.padding;
        padding.filter(|_| value.data_type().is_text()).map(u64::from)
    }

    /// Whether it is a `char(n)`, or a choice that takes its type from one.
    pub(super) fn is_padded(&self, value: &Expr) -> bool {
        let is_typed = |it: &&Expr| it.as_literal().is_none() || self.spellings.of(it).is_some();
        self.padding(value).is_some()
            || (self.spellings.of(value).is_none()
                && choices(value)
                    .into_iter()
                    .find(is_typed)
                    .is_some_and(|it| with_stack(|| self.is_padded(it))))
    }

    /// Takes the trailing blanks from the constants, parameters and `varchar`s beside a `char(n)`.
    pub(super) fn trim_operands(&self, operands: &mut [Expr]) -> Result<()> {
        self.trim_constants(operands);
        let is_varying = |value: &Expr| match self.spellings.of(value) {
            Some(spelling) => matches!(spelling, Spelling::Varchar) && value.as_literal().is_none(),
            None if matches!(value.kind(), ExprKind::Parameter(_)) => value.is_untyped(),
            None => {
                value.data_type().is_text()
                    && value
                        .as_column()
                        .and_then(|column| self.columns.get(column).origin)
                        .is_some_and(|origin| {
                            origin.table.columns.get(origin.position).is_some_and(|it| it.varying)
                        })
            }
        };
        if operands.iter().any(is_varying) && operands.iter().any(|operand| self.is_padded(operand))
        {
            for operand in operands.iter_mut().filter(|operand| is_varying(operand)) {
                *operand = self.builtin("rtrim", vec![operand.clone()])?;
            }
        }
        Ok(())
    }

    /// Takes the trailing blanks from the constants that are compared with a `char(n)`.
    pub(super) fn trim_constants(&self, operands: &mut [Expr]) {
        let trimmed = |operand: &Expr| {
            let text = operand.as_literal()?.as_str()?.strip_suffix(' ')?.trim_end_matches(' ');
            let is_text = matches!(self.spellings.of(operand), Some(Spelling::Text));
            (operand.is_untyped() && !is_text).then(|| Expr::literal(text))
        };
        if operands.iter().any(|operand| trimmed(operand).is_some())
            && operands.iter().any(|operand| self.is_padded(operand))
        {
            for operand in operands {
                *operand = trimmed(operand).unwrap_or_else(|| operand.clone());
            }
        }
    }

    /// The value with its padding, which patterns, `concat` and `octet_length` see.
    pub(super) fn with_padding(&self, value: Expr) -> Result<Expr> {
        match self.padding(&value) {
            Some(length) => self.padded_to(value, length),
            None if self.is_padded(&value) => self.with_padded_choices(&value),
            _ => Ok(value),
        }
    }

    /// `rel`, with `outputs` that show the padding of each computed `char(n)`. A stored one gets its
    /// own when it is printed.
    pub(crate) fn show_padding(&mut self, mut rel: Rel, outputs: &mut [Output]) -> Result<Rel> {
        for output in outputs {
            let value = self.columns.expr(output.column);
            let is_computed = self.columns.get(output.column).origin.is_none();
            let source =
                (is_computed && value.data_type().is_text()).then(|| source(output.column, &rel));
            let Some(source) = source.flatten().filter(|source| self.is_padded(source)) else {
                continue;
            };
            let (padded, is_fixed) = match self.padding(source) {
                Some(length) => (self.padded_to(value, length)?, true),
                None if source.is_volatile() => continue,
                None => (self.with_padding(source.clone())?, false),
            };
            let shown = self.columns.add_like(output.column);
            if is_fixed {
                (rel, output.column) = (rel.extend(vec![(shown, padded)]), shown);
            } else if let Some(wider) = self.beside(&rel, output.column, shown, padded) {
                (rel, output.column) = (wider, shown);
            }
        }
        Ok(rel)
    }

    /// `rel` with a column `shown`, which computes `padded` where `column` is computed.
    fn beside(
        &mut self,
        rel: &Rel,
        column: ColumnId,
        shown: ColumnId,
        padded: Expr,
    ) -> Option<Rel> {
        let (mut op, mut inputs, mut below) = (rel.op().clone(), rel.inputs().to_vec(), shown);
        match &mut op {
            Op::Project(project) if project.definition(column).is_some() => {
                project.computed.push((shown, padded));
                return Some(Rel::new(op, inputs));
            }
            Op::Project(project) => _ = project.keep.insert(shown),
            Op::Aggregate(aggregate) if aggregate.sets.is_empty() => {
                below = self.columns.add_like(shown);
                let any = BuiltinAggregate::AnyValue.of(self.columns.expr(below));
                aggregate.calls.push((shown, any));
            }
            Op::Filter(_)
            | Op::Limit(_)
            | Op::Window(_)
            | Op::Join(_)
            | Op::Apply(_)
            | Op::With(_) => {}
            _ => return None,
        }
        let input = inputs.iter_mut().rfind(|input| input.columns().contains(column))?;
        *input = with_stack(|| self.beside(input, column, below, padded))?;
        Some(Rel::new(op, inputs))
    }

    /// Notes which of a subquery's `outputs` are `char(n)`.
    pub(crate) fn note_paddings(&mut self, rel: &Rel, outputs: &[Output]) {
        let is_open = |output: &&Output| {
            let value = self.columns.expr(output.column);
            value.data_type().is_text() && self.columns.get(output.column).origin.is_none()
        };
        let open: Vec<_> = outputs.iter().filter(is_open).cloned().collect();
        if open.is_empty() {
            return;
        }
        let query = Query::new(rel.clone(), open, Columns::new());
        for (output, stored) in query.outputs.iter().zip(query.paddings()) {
            let length = stored.map(u64::from).or_else(|| match rel.op() {
                Op::Project(project) => self.padding(project.definition(output.column)?),
                Op::CteScan(scan) => {
                    let (_, source) = scan.columns.iter().find(|(id, _)| *id == output.column)?;
                    self.padding(&self.columns.expr(*source))
                }
                _ => None,
            });
            self.paddings.extend(length.map(|length| (output.column, length)));
        }
    }

    /// Notes that `min` or `max` of a `char(n)`, in `column`, is one too.
    pub(crate) fn note_extreme(&mut self, column: ColumnId, call: &AggregateCall) {
        if let (Some(BuiltinAggregate::Min | BuiltinAggregate::Max), [value]) =
            (call.builtin(), &call.arguments[..])
        {
            self.paddings.extend(self.padding(value).map(|length| (column, length)));
        }
    }

    fn padded_to(&self, value: Expr, length: u64) -> Result<Expr> {
        match length {
            0 => Ok(value),
            _ => self.builtin("rpad", vec![value, Expr::literal(length.min(1 << 30) as i64)]),
        }
    }

    /// Each choice keeps its own length: `coalesce(code, 'x')` is `'ab   '` or `'x'`.
    fn with_padded_choices(&self, value: &Expr) -> Result<Expr> {
        let pad = |choice: &Expr| with_stack(|| self.with_padding(choice.clone()));
        Ok(match value.kind() {
            ExprKind::Case(branches, otherwise) => {
                let branches = branches.iter().map(|(when, then)| Ok((when.clone(), pad(then)?)));
                Expr::case(branches.collect::<Result<_>>()?, pad(otherwise)?)
            }
            ExprKind::Call(function, arguments) if function.builtin_name() == Some("coalesce") => {
                self.builtin("coalesce", arguments.iter().map(pad).collect::<Result<_>>()?)?
            }
            // The others compare without the padding, and give the first choice that wins.
            _ => {
                let wins = |choice: &Expr| Ok((value.clone().equals(choice.clone()), pad(choice)?));
                let branches = choices(value).into_iter().map(wins).collect::<Result<_>>()?;
                Expr::case(branches, Expr::null(value.data_type().clone()))
            }
        })
    }
}

/// The expression whose values a computed column holds.
fn source(column: ColumnId, rel: &Rel) -> Option<&Expr> {
    rel.walk().find_map(|part| match part.op() {
        Op::Project(project) => project.definition(column),
        Op::Window(window) => {
            let (_, call) = window.calls.iter().find(|(id, _)| *id == column)?;
            // With a default, `lag` and `lead` give other values too.
            let picks =
                !matches!(call.function, WindowFunction::Aggregate(_)) && call.arguments.len() < 3;
            call.arguments.first().filter(|value| picks && value.as_column().is_some())
        }
        _ => None,
    })
}

/// The values of which `value` is one, in the order in which they have a say in its type.
fn choices(value: &Expr) -> Vec<&Expr> {
    match value.kind() {
        _ if !value.data_type().is_text() => Vec::new(),
        ExprKind::Case(branches, otherwise) => {
            std::iter::once(otherwise).chain(branches.iter().map(|(_, then)| then)).collect()
        }
        ExprKind::Call(function, arguments) => match function.builtin_name() {
            Some("coalesce") => arguments.iter().collect(),
            Some("greatest" | "least") if !value.is_volatile() => arguments.iter().collect(),
            Some("nullif") if !value.is_volatile() => arguments.iter().take(1).collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Whether blanks after a text change nothing about whether it is `LIKE` the pattern, as with `'ab%'`.
pub(super) fn ignores_padding(pattern: &Expr, escape: Option<char>) -> bool {
    let Some(Value::Text(pattern)) = pattern.as_literal() else { return false };
    let start = pattern.trim_end_matches('%');
    start.len() < pattern.len()
        && !start.ends_with([' ', '_'])
        && !escape.is_some_and(|c| c == '%' || start.ends_with(c))
}
