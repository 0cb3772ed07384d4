//! The choice of printer for each operator, and the simple operators.

use eggplan_ir::{ColumnId, ColumnSet, Expr, Op, Project, Rel, Values, with_stack};
use itertools::Itertools;

use super::names::Scope;
use super::select::{Select, Stage};
use super::sql::{self, MISPLACED, Sql, VOLATILE};
use super::{PrintError, Printer, Result};

impl Printer {
    /// A `SELECT` with the rows of `rel`, in which those of `needed` that it gives are bound.
    pub(crate) fn rel(&mut self, rel: &Rel, needed: &ColumnSet) -> Result<Select> {
        let needed = needed & rel.columns();
        let effects = rel.effects();
        let mut select = if effects.is_subset(&needed) {
            with_stack(|| self.operator(rel, &needed))?
        } else {
            let select = self.rel(rel, &(&needed | &effects))?;
            self.derive(select)?
        };
        select.pinned = &select.pinned & &needed;
        select.columns = needed;
        select.outer = rel.outer_columns().clone();
        Ok(select)
    }

    fn operator(&mut self, rel: &Rel, needed: &ColumnSet) -> Result<Select> {
        match rel.parts() {
            (Op::Scan(scan), []) => Ok(self.scan(scan, needed)?.0),
            (Op::FunctionScan(scan), []) => self.function_scan(scan, rel),
            (Op::Lock(lock), [input]) => self.lock(lock, input, needed),
            (Op::Values(values), [])
                if !self.can.values_table
                    && values.rows.len() > 1
                    && !rel.outer_columns().is_empty() =>
            {
                self.rel(&super::lower::union_of_rows(values), needed)
            }
            (Op::Values(values), []) => self.values(values, rel),
            (Op::Filter(conjuncts), [input]) => {
                let select = self.rel(input, &(needed | &rel.op().reads()))?;
                self.filter(select, conjuncts, Stage::Grouped)
            }
            (Op::Project(project), [input]) => self.project(project, input, needed),
            (Op::Join(join) | Op::Apply(join), [left, right]) => {
                self.join(join, left, right, needed)
            }
            (Op::Aggregate(aggregate), [input]) => self.aggregate(aggregate, input, needed),
            (Op::Window(window), [input]) => self.window(window, input, needed),
            (Op::Limit(limit), [input]) => self.limit(limit, input, needed),
            (Op::SetOp(set), inputs) => self.set_operation(set, inputs),
            (Op::With(with), [definition, body]) => self.with(with, definition, body, needed),
            (Op::CteScan(scan), []) => self.cte_scan(scan),
            (Op::Recursive(recursive), [first, step]) => self.recursive(recursive, first, step),
            (Op::Extension(extension), _) => {
                self.refuse(format!("the operator {}", extension.operator.name()))
            }
            (op, inputs) => {
                Err(PrintError::Invalid(format!("{} has {} inputs", op.name(), inputs.len())))
            }
        }
    }

    fn values(&mut self, values: &Values, rel: &Rel) -> Result<Select> {
        let mut select = Select::default();
        match values.rows.as_slice() {
            [] => {
                for &column in &values.columns {
                    let null = self
                        .exactly_typed(&Expr::null(self.columns.get(column).data_type.clone()))?;
                    self.define(&mut select, column, null);
                }
                select.restrict(vec![Sql::atom("FALSE")]);
            }
            [row] => {
                for (&column, expr) in values.columns.iter().zip(row) {
                    let sql = self.exactly_typed(expr)?;
                    self.places.note(column, [expr]);
                    self.define(&mut select, column, sql);
                }
            }
            rows => {
                self.values_table(&mut select, &values.columns, rows)?;
                for (position, &column) in values.columns.iter().enumerate() {
                    self.places.note(column, rows.iter().filter_map(|row| row.get(position)));
                }
                select.from.outer = rel.outer_columns().clone();
            }
        }
        Ok(select)
    }

    fn values_table(
        &mut self,
        select: &mut Select,
        columns: &[ColumnId],
        rows: &[Vec<Expr>],
    ) -> Result<()> {
        let mut texts = Vec::new();
        for row in rows {
            let row: Vec<_> = row.iter().map(|expr| self.exactly_typed(expr)).try_collect()?;
            texts.push(if row.is_empty() { "(1)".to_owned() } else { Sql::call("", &row).text });
        }
        let (mut scope, mut names) = (Scope::default(), Vec::new());
        for (position, &column) in columns.iter().enumerate() {
            let name = match self.can.values_table {
                true => scope.fresh(self.columns.get(column).name)?,
                false => format!("column{}", position + 1),
            };
            names.push((column, name));
        }
        self.read_table(select, &sql::parenthesize(&sql::list("VALUES", &texts)), "v", &names)?;
        if self.can.values_table && !names.is_empty() {
            select.from.first += &format!(" ({})", names.iter().map(|(_, name)| name).format(", "));
        }
        Ok(())
    }

    /// Keeps the rows for which the conjuncts hold, in a `SELECT` that is not past `stage`.
    pub(crate) fn filter(
        &mut self,
        mut select: Select,
        conjuncts: &[Expr],
        stage: Stage,
    ) -> Result<Select> {
        let reads = columns_of(conjuncts);
        if select.has(VOLATILE) && conjuncts.iter().any(Expr::is_volatile) {
            select = self.derive(select)?;
        }
        if self.needs_fence(&select, conjuncts) {
            select = self.fence(select)?;
        }
        let mut select = self.ready(select, stage, &reads)?;
        let filter = if select.stage == Stage::Rows { &select.filter[..] } else { &[] };
        let mut printed = self.after_filter(conjuncts, filter, &select.columns)?;
        if sql::holds(&printed) & MISPLACED != 0 {
            select = self.derive(select)?;
            printed = self.conjuncts(conjuncts)?;
        }
        select.restrict(printed);
        select.outer |= &(&reads - &select.columns);
        Ok(select)
    }

    fn project(&mut self, project: &Project, input: &Rel, needed: &ColumnSet) -> Result<Select> {
        let computed = project.computed.iter().filter(|(id, _)| needed.contains(*id)).collect_vec();
        let exprs = || computed.iter().map(|(_, expr)| expr);
        let reads = columns_of(exprs());
        let mut select = self.rel(input, &(&(needed & &project.keep) | &reads))?;
        if computed.is_empty() {
            return Ok(select);
        }
        // An engine may work out the list before it applies the limit.
        if select.stage == Stage::Limited && exprs().any(|e| e.is_volatile() || self.can_fail(e)) {
            select = match self.can.only_nested_loops {
                true => self.fence(select)?,
                false => self.derive(select)?,
            };
        }
        select = self.ready(select, Stage::Limited, &reads)?;
        let mut printed: Vec<_> = exprs().map(|expr| self.exactly_typed(expr)).try_collect()?;
        if sql::holds(&printed) & MISPLACED != 0 {
            select = self.derive(select)?;
            printed = exprs().map(|expr| self.exactly_typed(expr)).try_collect()?;
        }
        for ((column, expr), sql) in computed.into_iter().zip(printed) {
            self.places.note(*column, [expr]);
            if self.can_fail(expr) {
                self.fallible.insert(*column);
            }
            self.define(&mut select, *column, sql);
        }
        Ok(select)
    }
}

/// The columns that any of the expressions reads.
pub(crate) fn columns_of<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> ColumnSet {
    let mut columns = ColumnSet::new();
    exprs.into_iter().for_each(|expr| columns |= expr.columns());
    columns
}
