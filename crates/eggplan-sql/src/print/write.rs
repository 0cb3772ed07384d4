//! `INSERT`, `UPDATE` and `DELETE`: their target, `SET` and `RETURNING`.

use eggplan_ir::{
    Assignment, Change, ColumnId, ColumnSet, DataType, Expr, ExprKind, Join, JoinKind, Op, Rel,
    Subscript, Table, Write,
};
use itertools::Itertools;

use super::rel::columns_of;
use super::select::{Item, Select, Stage};
use super::spine::{Spine, Step, Tables};
use super::sql::{self, LINE, Sql};
use super::{PrintError, Printer, Result, names};
use crate::Dialect;

/// Whether the rows of `rel` are those that a write returns.
pub(crate) fn is_write(mut rel: &Rel) -> bool {
    while rel.writes() && !matches!(rel.op(), Op::Write(_)) {
        let inputs = rel.inputs().iter().skip(matches!(rel.op(), Op::With(_)).into());
        let Some(input) = inputs.into_iter().find(|input| input.writes()) else { return false };
        rel = input;
    }
    rel.writes()
}

/// Whether a correlated subquery in `rel` reads a column of `table` that is assigned. SQLite runs
/// one that is in `SET` between the rows that it changes, unless the update has `FROM`.
pub(crate) fn rereads_assigned(rel: &Rel, table: &Table, assignments: &[Assignment]) -> bool {
    let rereads = |subquery: &Rel, join: &Join| {
        let mut read = columns_of(join.exprs());
        subquery.walk().for_each(|part| read |= &part.op().reads());
        subquery.walk().any(|part| matches!(part.op(), Op::Scan(scan) if scan.table.name == table.name
            && assignments.iter().any(|it| read.contains(scan.id(it.column)) || subquery.columns().contains(scan.id(it.column)))))
    };
    rel.walk().any(|part| match part.parts() {
        (Op::Join(join) | Op::Apply(join), [_, right])
            if matches!(join.kind, JoinKind::Single | JoinKind::Mark { .. }) =>
        {
            (!join.on.is_empty() || !right.outer_columns().is_empty()) && rereads(right, join)
        }
        _ => false,
    })
}

impl Printer {
    /// The statement, which returns each of `outputs` under its name. Without `returns` it has no
    /// `RETURNING` at all.
    pub(super) fn write_statement(
        &mut self,
        root: &Rel,
        outputs: &[(ColumnId, String)],
        paddings: &[Option<u32>],
        returns: bool,
    ) -> Result<String> {
        let spine = Spine::of(root, &is_write);
        let Some((Op::Write(write), inputs @ [_, ..])) =
            spine.bases.first().map(|base| base.parts())
        else {
            return Err(PrintError::Invalid(
                "a write stands under an operator that may drop it".into(),
            ));
        };
        let write = &self.within_lengths(write)?;
        // First, since in SQLite's `RETURNING` a table has only its own name.
        let alias = self.names.aliases.fresh(&write.table.name.name)?;
        self.names.aliases.fresh("excluded")?;
        self.hoist_ctes(&spine)?;
        let needed: ColumnSet = outputs.iter().map(|(column, _)| *column).collect();
        let passed = &spine.reads(&needed) & &write.passed;
        if !passed.is_empty() && !self.can.returns_joined {
            return self.refuse("RETURNING a column of another table");
        }
        let mut text = match &write.change {
            Change::Insert(insert) => self.insert(write, insert, inputs, &alias)?,
            _ => self.update_or_delete(write, &inputs[0], &alias, &passed)?,
        };
        if returns {
            let own_name = names::quote(&write.table.name.name)?;
            self.bind_row(
                &write.table,
                &write.returned,
                if self.can.returns_joined { &alias } else { &own_name },
            )?;
            let mut select = Select::default();
            self.unroll(&mut select, &spine.steps, &needed, (Tables::Nowhere, &ColumnSet::new()))?;
            let items = outputs.iter().enumerate().map(|(at, (column, name))| {
                let padding = paddings.get(at).copied().flatten();
                Ok(self.shown(&select, *column, padding, Some(name.clone()))?.text())
            });
            let mut items = items.collect::<Result<Vec<_>>>()?;
            items.extend(items.is_empty().then(|| "1".to_owned()));
            text.extend([LINE, &sql::list("RETURNING", &items)]);
        }
        Ok(text)
    }

    /// Binds columns of a row of `table` that no scan gives.
    pub(super) fn bind_row(
        &mut self,
        table: &Table,
        row: &[(ColumnId, usize)],
        alias: &str,
    ) -> Result<()> {
        for (column, position) in row {
            let name = self.stored_name(table, *position)?;
            let mut value = Sql::column(alias, &name);
            if table.columns[*position].padding.is_some()
                && matches!(self.dialect, Dialect::Sqlite | Dialect::DuckDb)
            {
                value = self.template("rtrim({0}, ' ')", &[value])?;
            }
            self.bindings.insert(*column, value);
        }
        Ok(())
    }

    /// The statement's first words, up to and with the table.
    pub(super) fn head(
        &self,
        write: &Write,
        [verb, link]: [&str; 2],
        alias: &str,
    ) -> Result<String> {
        let violation = match write.on_violation {
            Some(_) if !self.can.violation_clause => return self.refuse(format!("{verb} OR …")),
            Some(violation) => format!(" OR {violation:?}").to_uppercase(),
            None => String::new(),
        };
        let is_own_name = names::quote(&write.table.name.name)? == alias;
        let alias = if is_own_name { String::new() } else { format!(" AS {alias}") };
        Ok(format!("{verb}{violation} {link}{}{alias}", self.table_name(&write.table)?))
    }

    fn update_or_delete(
        &mut self,
        write: &Write,
        input: &Rel,
        alias: &str,
        passed: &ColumnSet,
    ) -> Result<String> {
        let address: ColumnSet = write.address().into_iter().collect();
        let mut spine = Spine::of(input, &|rel| rel.columns().intersects(&address));
        self.hoist_ctes(&spine)?;
        let assignments = write.assignments().cloned().collect_vec();
        let is_update = matches!(write.change, Change::Update(..));
        let needed = &columns_of(assignments.iter().flat_map(Assignment::exprs)) | passed;
        if !self.can.delete_using {
            spine.without_idle_tables(&needed, || self.columns.add("any", DataType::Boolean));
        }
        let (mut select, mut hint) = (Select::default(), String::new());
        let base = match spine.bases[..] {
            [base] => base,
            _ => input,
        };
        match base.op() {
            Op::Scan(scan) => {
                self.bind_scan(&mut select, scan, &(&spine.reads(&needed) & &scan.columns), alias)?;
                hint = self.writer.index_hint(scan)?;
            }
            Op::Values(values) if values.rows.is_empty() => {
                select = self.rel(base, &(base.columns() - &address))?
            }
            _ => {
                return self
                    .refuse(format!("a write to rows that come out of {}", base.op().name()));
            }
        }
        let of_target = spine.dependent_on(base.columns().clone());
        if is_update && passed.intersects(&of_target) {
            return self.refuse("RETURNING a value that a row had before it was updated");
        }
        let rows = self.row_subqueries(&mut spine, &assignments, passed);
        self.unroll(&mut select, &spine.steps, &needed, (Tables::Beside, &of_target))?;
        let mut from = format!("{}{}", select.from.first, select.from.joins);
        // The index may have been chosen for a join, which the engine need not make.
        if !from.is_empty() || spine.steps.iter().any(|step| matches!(step, Step::Join(..))) {
            hint.clear();
        }
        let mut text =
            self.head(write, if is_update { ["UPDATE", ""] } else { ["DELETE", "FROM "] }, alias)?
                + &hint;
        if is_update {
            text.extend([LINE, &self.set_clause(&write.table, &assignments, rows)?]);
            let sees_own_changes = self.can.only_nested_loops && !input.facts().at_most_one_row();
            if from.is_empty()
                && sees_own_changes
                && rereads_assigned(input, &write.table, &assignments)
            {
                from = "(SELECT 1)".into();
            }
        }
        if !from.is_empty() && !is_update && !self.can.delete_using {
            let query = self.render(select, &[]);
            return Ok(format!("{text}{LINE}WHERE EXISTS {}", sql::parenthesize(&query)));
        }
        if !from.is_empty() {
            text.extend([LINE, if is_update { "FROM " } else { "USING " }, &from]);
        }
        if !select.filter.is_empty() {
            text.extend([LINE, "WHERE ", &sql::conjunction(&select.filter)]);
        }
        Ok(text)
    }

    /// Takes out the subqueries whose columns go to several assignments, and nowhere else.
    pub(super) fn row_subqueries(
        &self,
        spine: &mut Spine<'_>,
        assignments: &[Assignment],
        passed: &ColumnSet,
    ) -> Vec<(Join, Rel)> {
        let is_plain = |it: &&Assignment| {
            it.path.is_empty() && it.value.iter().any(|it| it.as_column().is_some())
        };
        let (plain, others): (Vec<_>, Vec<_>) = assignments.iter().partition(is_plain);
        let elsewhere =
            spine.reads(&(&columns_of(others.into_iter().flat_map(Assignment::exprs)) | passed));
        let is_row = |step: &mut Step| {
            let Step::Join(join @ Join { kind: JoinKind::Single, .. }, right) = step else {
                return false;
            };
            let readers = plain
                .iter()
                .filter(|it| it.exprs().any(|it| it.columns().intersects(right.columns())));
            readers.count() > 1
                && !elsewhere.intersects(right.columns())
                && !self.can.unnests_subqueries
                && (self.can.checks_scalar_subquery || right.facts().matches_at_most_once(&join.on))
        };
        let taken = spine.steps.extract_if(.., is_row).filter_map(|step| match step {
            Step::Join(join, right) => Some((join, right)),
            _ => None,
        });
        let taken: Vec<_> = taken.collect();
        // What they read must still be bound.
        let read = taken
            .iter()
            .map(|(join, right)| Step::Mention(&columns_of(&join.on) | right.outer_columns()));
        spine.steps.extend(read.collect_vec());
        taken
    }

    pub(super) fn set_clause(
        &mut self,
        table: &Table,
        assignments: &[Assignment],
        rows: Vec<(Join, Rel)>,
    ) -> Result<String> {
        let (mut items, mut rest) = (Vec::new(), assignments.iter().collect_vec());
        for (join, right) in rows {
            let source = |it: &Assignment| {
                it.value.as_ref()?.as_column().filter(|it| right.columns().contains(*it))
            };
            let own = rest.extract_if(.., |it| source(it).is_some()).collect_vec();
            let columns = own.iter().filter_map(|it| source(it)).collect_vec();
            let select =
                self.rel(&right.clone().filter(join.on), &columns.iter().copied().collect())?;
            let select = self.ready(select, Stage::Limited, &ColumnSet::new())?;
            let select = self.ready_to_list(select, &columns)?;
            let listed: Vec<Item> =
                columns.iter().map(|column| self.item(&select, *column, None)).try_collect()?;
            let targets: Vec<_> =
                own.iter().map(|it| self.stored_name(table, it.column)).try_collect()?;
            items.push(format!(
                "({}) = {}",
                targets.join(", "),
                sql::parenthesize(&self.render(select, &listed))
            ));
        }
        for assignment in rest {
            let mut target = self.stored_name(table, assignment.column)?;
            if !assignment.path.is_empty() && !self.can.assigns_parts {
                return self.refuse(format!("an assignment to a part of {target}"));
            }
            for step in &assignment.path {
                let mut index = |it: Option<&Expr>| {
                    it.map_or(Ok(String::new()), |it| self.expr(it).map(|sql| sql.text))
                };
                target += &match step {
                    Subscript::Index(it) => format!("[{}]", index(Some(it))?),
                    Subscript::Slice(from, to) => {
                        format!("[{}:{}]", index(from.as_ref())?, index(to.as_ref())?)
                    }
                    Subscript::Field(name) => format!(".{}", names::quote(name)?),
                    _ => return self.refuse(format!("an assignment to a part of {target}")),
                };
            }
            let value = self
                .assigned(assignment.value.as_ref(), &table.columns[assignment.column].data_type)?;
            items.push(format!("{target} = {value}"));
        }
        Ok(sql::list("SET", &items))
    }

    /// A value for a column. A parameter of the column's type stays bare, and so gets the very type
    /// that the column has, with its domain or its length.
    pub(super) fn assigned(&mut self, value: Option<&Expr>, stored: &DataType) -> Result<Sql> {
        let Some(value) = value else {
            return if self.can.default_as_value {
                Ok(Sql::atom("DEFAULT"))
            } else {
                self.refuse("DEFAULT as a value")
            };
        };
        match value.kind() {
            ExprKind::Parameter(number)
                if self.can.untyped_text && is_alike(value.data_type(), stored) =>
            {
                self.parameter(*number, &DataType::Unknown)
            }
            _ => self.expr(value),
        }
    }
}

fn is_alike(a: &DataType, b: &DataType) -> bool {
    a == b
        || (a.is_text() && b.is_text())
        || matches!((a, b), (DataType::Decimal(_), DataType::Decimal(_)))
}
