//! Functions that give rows.

use eggplan_ir::{
    CallShape, ColumnId, CompareOp, CteScan, DataType, Expr, FunctionScan, Op, Recursive, Rel,
    ScalarFunction, SetKind, SetOp, TableCall, Value, Volatility,
};
use itertools::Itertools;

use super::names::{self, Scope};
use super::select::Select;
use super::sql::{Sql, VOLATILE};
use super::{Printer, Result};
use crate::Dialect;

impl Printer {
    pub(super) fn function_scan(&mut self, scan: &FunctionScan, rel: &Rel) -> Result<Select> {
        let mut select = match (&scan.calls[..], self.can.renames_function_columns) {
            ([call], false) if call.function.is_series() => {
                let counting = self.counting(call, scan.ordinality)?;
                return self.rel(&counting, rel.columns());
            }
            ([call], false) if scan.ordinality.is_none() && call.shape == CallShape::Declared => {
                self.by_own_names(call, &scan.alias)?
            }
            (_, false) => {
                return self.refuse(
                    "a table function with numbers, a list of columns or another beside it",
                );
            }
            (calls, true) if calls.iter().any(|it| it.shape == CallShape::Whole) => {
                self.in_select_list(scan, rel)?
            }
            (_, true) => self.in_from(scan)?,
        };
        // Elsewhere a function may read the tables before it, like no subquery.
        if !self.can.deep_correlation {
            select.from.outer = rel.outer_columns().clone();
        }
        if rel.volatility() == Volatility::Volatile {
            select.holds |= VOLATILE;
        }
        Ok(select)
    }

    fn table_call(&mut self, call: &TableCall) -> Result<String> {
        let (name, mut notation) = (call.function.name(), call.function.notation());
        let gives = |data_type: DataType| {
            call.function.columns().iter().any(|it| it.data_type == data_type)
        };
        if gives(crate::types::dynamic()) && !self.can.json_each {
            return self.refuse(format!("SQLite's {name}"));
        }
        let mut arguments = call.arguments.clone();
        if let (Dialect::DuckDb, "generate_series", [_, _, step]) =
            (self.dialect, name, &mut arguments[..])
            && gives(DataType::Timestamp)
            && let Ok(interval) = step.clone().convert(&DataType::Interval)
        {
            (*step, notation.is_postgres) = (interval, false);
        }
        let function = ScalarFunction::new(name, DataType::Unknown).with_notation(notation);
        Ok(self.opaque_call(&function, &arguments)?.text)
    }

    /// A name for each column, of which no two are alike.
    fn fresh_names(&self, scan: &FunctionScan) -> Result<Vec<(ColumnId, String)>> {
        let mut scope = Scope::default();
        scan.columns()
            .map(|column| Ok((column, scope.fresh(self.columns.get(column).name)?)))
            .collect()
    }

    fn by_own_names(&mut self, call: &TableCall, alias: &str) -> Result<Select> {
        let declared = call.columns.iter().zip(call.function.columns());
        let names: Vec<_> = declared
            .map(|(id, it)| names::quote(&it.name).map(|name| (*id, name)))
            .try_collect()?;
        let (mut select, text) = (Select::default(), self.table_call(call)?);
        self.read_table(&mut select, &text, alias, &names)?;
        Ok(select)
    }

    fn in_from(&mut self, scan: &FunctionScan) -> Result<Select> {
        let mut calls = Vec::new();
        for call in &scan.calls {
            calls.push(self.table_call(call)? + &self.definitions(call)?);
        }
        let mut text = match (&calls[..], &scan.calls[0].shape) {
            ([only], CallShape::Declared) => only.clone(),
            _ if self.can.rows_from => format!("ROWS FROM ({})", calls.join(", ")),
            _ => {
                return self.refuse("a table function with a list of columns or another beside it");
            }
        };
        if scan.ordinality.is_some() {
            text += " WITH ORDINALITY";
        }
        let (mut select, names) = (Select::default(), self.fresh_names(scan)?);
        let alias = self.read_table(&mut select, &text, &scan.alias, &names)?;
        // Values of a type that is not known may be rows, each of which has several columns here.
        // By a name that it then lacks, the statement fails instead of giving the first.
        if let [TableCall { function, columns, .. }] = &scan.calls[..]
            && let ([column], [declared]) = (&columns[..], function.columns())
            && declared.name.is_empty()
            && declared.data_type.is_opaque()
        {
            self.bindings.insert(*column, Sql::column(&alias, &alias));
            self.bindings.extend(scan.ordinality.map(|it| (it, Sql::column(&alias, "ordinality"))));
            return Ok(select);
        }
        select.from.first += &format!(" ({})", names.iter().map(|(_, name)| name).format(", "));
        // DuckDB counts in 64 bits.
        if let ([call], [(column, name), ..], Dialect::DuckDb) =
            (&scan.calls[..], &names[..], self.dialect)
            && call.function.is_series()
            && self.columns.get(*column).data_type == &DataType::Int32
        {
            self.define(
                &mut select,
                *column,
                Sql::atom(format!("CAST({alias}.{name} AS INTEGER)")),
            );
        }
        Ok(select)
    }

    /// ` AS (id integer, doc jsonb)`, if the query says what the function gives.
    fn definitions(&self, call: &TableCall) -> Result<String> {
        let CallShape::Defined(columns) = &call.shape else { return Ok(String::new()) };
        let mut texts = Vec::new();
        for (name, data_type) in columns {
            if !super::cast::is_type_name(data_type) {
                return self.refuse(format!("the type {data_type:?}"));
            }
            texts.push(format!("{} {data_type}", names::quote(name)?));
        }
        Ok(format!(" AS ({})", texts.join(", ")))
    }

    /// In a select list a row stays one value, where `FROM` would make columns of it.
    fn in_select_list(&mut self, scan: &FunctionScan, rel: &Rel) -> Result<Select> {
        let (names, mut items) = (self.fresh_names(scan)?, Vec::new());
        for (call, (_, name)) in scan.calls.iter().zip(&names) {
            if call.columns.len() != 1 || !self.can.rows_from {
                return self
                    .refuse(format!("the function {} in a select list", call.function.name()));
            }
            items.push(format!("{} AS {name}", self.table_call(call)?));
        }
        let mut text = format!("(SELECT {})", items.join(", "));
        if let Some((_, number)) = names.last().filter(|_| scan.ordinality.is_some()) {
            text =
                format!("(SELECT *, row_number() OVER () AS {number} FROM {text} AS unnumbered)");
        }
        if !rel.outer_columns().is_empty() {
            text.insert_str(0, "LATERAL ");
        }
        let mut select = Select::default();
        self.read_table(&mut select, &text, &scan.alias, &names)?;
        Ok(select)
    }

    /// A series as a recursive query.
    fn counting(&mut self, call: &TableCall, ordinality: Option<ColumnId>) -> Result<Rel> {
        let step = call.arguments.get(2).map_or(Some(&Value::Integer(1)), Expr::as_literal);
        let ([first, last, ..], &[number], Some(&Value::Integer(step @ (..=-1 | 1..)))) =
            (&call.arguments[..], &call.columns[..], step)
        else {
            return self.refuse("a series whose step is not a constant");
        };
        if first.is_volatile() || last.is_volatile() {
            return self.refuse("a series with a volatile end");
        }
        let [start, earlier, next] = [(); 3].map(|()| self.columns.add_like(number));
        let (cte, op) =
            (self.columns.add_cte(), if step > 0 { CompareOp::LtEq } else { CompareOp::GtEq });
        let round = |rows: Rel, column, value: Expr| {
            rows.filter(vec![value.clone().compare(op, last.clone())]).extend(vec![(column, value)])
        };
        let previous = Rel::new(Op::CteScan(CteScan::new(cte, vec![(earlier, number)])), []);
        let rounds = [
            round(Rel::unit(), start, first.clone()),
            round(previous, next, self.columns.expr(earlier) + Expr::literal(step)),
        ];
        let union = SetOp::new(SetKind::Union, true, vec![number], vec![vec![start], vec![next]]);
        let place =
            (self.columns.expr(number) - first.clone()) / Expr::literal(step) + Expr::literal(1);
        let series = Rel::new(Op::Recursive(Recursive::new(cte, "series", union)), rounds);
        Ok(series.extend(ordinality.map(|column| (column, place)).into_iter().collect()))
    }
}
