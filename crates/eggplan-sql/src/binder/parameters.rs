//! The statement's parameters. Each has one type, which its first use gives it.

use eggplan_ir::{Columns, DataType, Expr, ExprKind, FrameBound, Op, Parameter, Rel};
use sqlparser::tokenizer::Location;

use super::forms::{form, quoted, quoted_table};
use crate::error::Result;
use crate::{SqlError, limits};

#[derive(Clone, Default)]
pub(super) struct Parameters {
    /// From `$1` on.
    typed: Vec<Option<Use>>,
    /// The uses that wait for the expression around them to give them a type.
    open: Vec<(usize, Location)>,
    /// How many uses have given a type so far.
    uses: usize,
    /// Whether the types are those of an earlier pass.
    are_final: bool,
}

/// The use that gave a parameter its type.
#[derive(Clone)]
struct Use {
    data_type: DataType,
    place: Location,
    number: usize,
    /// See [`Parameter::typed_by`].
    typed_by: Option<Expr>,
}

impl Parameters {
    /// Settles these types before any use.
    pub(super) fn declare(&mut self, types: &[DataType]) {
        self.typed.resize(types.len(), None);
        for (number, known) in (1..).zip(types).filter(|(_, it)| **it != DataType::Unknown) {
            self.set(number, known, Location::empty(), None);
        }
    }

    /// A use of the parameter that is written so, in a `SELECT` whose `FROM` ended at `after_from`.
    ///
    /// PostgreSQL reads the select list after `FROM` and before `WHERE`. The binder reads it last,
    /// so a use there takes the type anew from the clauses in between.
    pub(super) fn mention(
        &mut self,
        written: &str,
        place: Location,
        after_from: usize,
    ) -> Result<Expr> {
        let number = match written.strip_prefix('$').and_then(|digits| digits.parse().ok()) {
            Some(0) => return Err(SqlError::invalid("parameters are numbered from 1")),
            Some(number) => number,
            None => {
                let error = SqlError::unsupported(format_args!("the parameter {written}"));
                return Err(error.with_help("number it, as in $1"));
            }
        };
        limits::check(number, limits::PARAMETERS, "parameters")?;
        self.typed.resize(self.typed.len().max(number), None);
        let holds =
            |first: &&Use| self.are_final || first.place < place || first.number < after_from;
        let known =
            self.typed[number - 1].as_ref().filter(holds).map(|first| first.data_type.clone());
        self.open.extend(known.is_none().then_some((number, place)));
        Ok(Expr::new(ExprKind::Parameter(number as u32), known.unwrap_or(DataType::Unknown)))
    }

    /// How many uses have given a type so far.
    pub(super) fn uses(&self) -> usize {
        self.uses
    }

    /// A mark from which to [`settle`](Self::settle).
    pub(super) fn mark(&self) -> usize {
        self.open.len()
    }

    /// Notes the types that `expr` gave the uses since `mark`.
    pub(super) fn settle(&mut self, mark: usize, expr: &Expr, columns: &Columns) {
        if self.open.len() <= mark {
            return;
        }
        let mut waiting: hashbrown::HashMap<_, _> = self.open.drain(mark..).rev().collect();
        let sample = std::cell::LazyCell::new(|| without_columns(expr, columns));
        for_each_use(expr, &mut |number, data_type| {
            if *data_type != DataType::Unknown
                && let Some(place) = waiting.remove(&number)
            {
                let typed_by = data_type.is_opaque().then(|| (*sample).clone()).flatten();
                self.set(number, data_type, place, typed_by);
            }
        });
    }

    /// The same for values that take their types from a column or a function, where they stay.
    pub(super) fn settle_in_place(&mut self, mark: usize, values: &[Expr]) {
        let mut waiting: hashbrown::HashMap<_, _> =
            self.open.drain(mark.min(self.open.len())..).rev().collect();
        for value in values {
            if let ExprKind::Parameter(number) = value.kind()
                && *value.data_type() != DataType::Unknown
                && let Some(place) = waiting.remove(&(*number as usize))
            {
                self.set(*number as usize, value.data_type(), place, None);
            }
        }
    }

    fn set(
        &mut self,
        number: usize,
        data_type: &DataType,
        place: Location,
        typed_by: Option<Expr>,
    ) {
        // A collation belongs to a use, and not to the parameter.
        let data_type = if data_type.is_text() { DataType::Text } else { data_type.clone() };
        if let Some(slot) = self.typed.get_mut(number.wrapping_sub(1)) {
            *slot = Some(Use { data_type, place, number: self.uses, typed_by });
            self.uses += 1;
        }
    }

    /// Notes the types that clauses such as `LIMIT` gave, and tells whether every use in the plan
    /// has its parameter's type. If not, the query is bound again with these.
    pub(super) fn conclude(&mut self, plan: &Rel) -> bool {
        if self.typed.is_empty() || std::mem::replace(&mut self.are_final, true) {
            return true;
        }
        let mut uses = Vec::new();
        let mut collect =
            |expr: &Expr| for_each_use(expr, &mut |number, own| uses.push((number, own.clone())));
        for rel in plan.walk() {
            rel.op().for_each_expr(&mut collect);
            let Op::Window(window) = rel.op() else { continue };
            for bound in
                window.calls.iter().flat_map(|(_, call)| [&call.frame.start, &call.frame.end])
            {
                if let FrameBound::Preceding(offset) | FrameBound::Following(offset) = bound {
                    collect(offset);
                }
            }
        }
        uses.sort_by_key(|(_, own)| *own == DataType::Unknown);
        let mut agree = true;
        for (number, own) in uses {
            if self.type_of(number).is_none() {
                self.set(
                    number,
                    if own == DataType::Unknown { &DataType::Text } else { &own },
                    Location::empty(),
                    None,
                );
            }
            agree &= self
                .type_of(number)
                .is_some_and(|one| *one == own || (one.is_text() && own.is_text()));
        }
        agree
    }

    fn type_of(&self, number: usize) -> Option<&DataType> {
        Some(&self.typed.get(number.wrapping_sub(1))?.as_ref()?.data_type)
    }

    pub(super) fn declared(&self) -> Vec<Parameter> {
        let declare = |first: &Option<Use>| {
            let data_type = first.as_ref().map_or(DataType::Unknown, |it| it.data_type.clone());
            let mut parameter = Parameter::new(None, data_type);
            parameter.typed_by = first.as_ref().and_then(|it| it.typed_by.clone());
            parameter
        };
        self.typed.iter().map(declare).collect()
    }
}

/// The expression with something of the same type in place of each column. For an opaque one that is
/// a subquery on its table, so it must have one.
fn without_columns(expr: &Expr, columns: &Columns) -> Option<Expr> {
    let stand_in = |id| {
        let column = columns.get(id);
        if !column.data_type.is_opaque() {
            return Some(Expr::null(column.data_type.clone()));
        }
        let table = quoted_table(&column.origin?.table.name).ok()?;
        let sql = format!("(SELECT {} FROM {table})", quoted(column.name).ok()?);
        form(sql, DataType::opaque()).call(Vec::new())
    };
    Some(expr.substitute(stand_in)).filter(|sample| sample.columns().is_empty())
}

fn for_each_use(expr: &Expr, visit: &mut impl FnMut(usize, &DataType)) {
    expr.contains(&mut |part| {
        if let ExprKind::Parameter(number) = part.kind() {
            visit(*number as usize, part.data_type());
        }
        false
    });
}
