//! The rows of an `INSERT`, and its conflicts.

use eggplan_ir::{
    Assignment, ColumnId, ColumnSet, Columns, ConflictTarget, Expr, ExprKind, Insert, Overriding,
    Query, Rel, Table, Write,
};
use itertools::Itertools;

use super::rel::columns_of;
use super::select::{Grouping, Item, Select, Stage};
use super::spine::{Spine, Tables};
use super::sql::{self, LINE, Sql};
use super::{Printer, Result, names};

impl Printer {
    pub(super) fn insert(
        &mut self,
        write: &Write,
        insert: &Insert,
        inputs: &[Rel],
        alias: &str,
    ) -> Result<String> {
        let (table, rows) = (&*write.table, &inputs[0]);
        let is_plain = |row: &Vec<Option<Expr>>| !row.is_empty() && row.iter().all(Option::is_some);
        let is_query = *rows != Rel::unit() && insert.rows.len() == 1;
        // A column that only ever gets its default need not be listed, unless that leaves none.
        let is_given = |at: &usize| insert.rows.iter().any(|row| row[*at].is_some());
        let mut given = (0..insert.columns.len()).filter(is_given).collect_vec();
        if given.is_empty() && insert.rows.len() > 1 {
            given.push(0);
        }
        let columns = given.iter().map(|at| insert.columns[*at]).collect_vec();
        let cells = insert
            .rows
            .iter()
            .map(|row| given.iter().map(|at| row[*at].clone()).collect_vec())
            .collect_vec();
        let mut text = self.head(write, ["INSERT", "INTO "], alias)?;
        if !columns.is_empty() {
            let names: Vec<_> =
                columns.iter().map(|at| self.stored_name(table, *at)).try_collect()?;
            text += &format!(" ({})", names.join(", "));
        }
        text += match insert.overriding.filter(|_| !columns.is_empty()) {
            Some(_) if !self.can.overriding => return self.refuse("OVERRIDING"),
            Some(Overriding::System) => " OVERRIDING SYSTEM VALUE",
            Some(Overriding::User) => " OVERRIDING USER VALUE",
            None => "",
        };
        let source = match &cells[..] {
            [row] if is_query && is_plain(row) => {
                self.inserted_query(table, &columns, row, insert, rows)?
            }
            _ => self.inserted_values(table, &columns, &cells, rows)?,
        };
        text.extend([LINE, &source]);
        if insert.on_conflict.len() > 1 && !self.can.violation_clause {
            return self.refuse("a second ON CONFLICT");
        }
        let mut inputs = inputs.iter().skip(1);
        for conflict in &insert.on_conflict {
            text.extend([LINE, "ON CONFLICT", &self.conflict_target(table, &conflict.target)?]);
            let Some((assignments, input)) =
                conflict.update.as_ref().and_then(|it| Some((it, inputs.next()?)))
            else {
                text += " DO NOTHING";
                continue;
            };
            self.bind_row(table, &insert.existing, alias)?;
            self.bind_row(table, &insert.excluded, "excluded")?;
            text.extend([" DO UPDATE", LINE, &self.conflict_update(table, assignments, input)?]);
        }
        Ok(text)
    }

    fn inserted_values(
        &mut self,
        table: &Table,
        columns: &[usize],
        rows: &[Vec<Option<Expr>>],
        input: &Rel,
    ) -> Result<String> {
        let (spine, mut select) = (Spine::over_unit(input), Select::default());
        let needed = columns_of(rows.iter().flatten().flatten());
        self.unroll(&mut select, &spine.steps, &needed, (Tables::Nowhere, &ColumnSet::new()))?;
        if !select.filter.is_empty() {
            return self.refuse("several rows or none but defaults, for each row of a query,");
        }
        if columns.is_empty() {
            return Ok("DEFAULT VALUES".into());
        }
        let mut texts = Vec::new();
        for row in rows {
            let cells = row
                .iter()
                .zip(columns)
                .map(|(cell, at)| self.assigned(cell.as_ref(), &table.columns[*at].data_type));
            texts.push(Sql::call("", &cells.collect::<Result<Vec<_>>>()?).text);
        }
        Ok(sql::list("VALUES", &texts))
    }

    /// A constant stands in the outermost select list, where it takes its column's type.
    fn inserted_query(
        &mut self,
        table: &Table,
        columns: &[usize],
        row: &[Option<Expr>],
        insert: &Insert,
        input: &Rel,
    ) -> Result<String> {
        // PostgreSQL types a bare parameter in the list last, and fails if another use has done that.
        let is_read = |parameter: &Expr| {
            let mut found = false;
            for part in input.walk() {
                part.op().for_each_expr(|it| {
                    found |= it.contains(&mut |it| it.kind() == parameter.kind())
                });
            }
            found
        };
        let (mut computed, mut sources) = (Vec::new(), Vec::<Option<ColumnId>>::new());
        for value in row.iter().flatten() {
            sources.push(match value.kind() {
                ExprKind::Column(column) => Some(*column),
                ExprKind::Literal(_) => None,
                ExprKind::Parameter(_) if !is_read(value) => None,
                _ => {
                    let column = self.columns.add("value", value.data_type().clone());
                    computed.push((column, value.clone()));
                    Some(column)
                }
            });
        }
        let listed = sources.iter().flatten().copied().collect_vec();
        let query = Query::new(input.clone().extend(computed), Vec::new(), Columns::new())
            .ordered_by(insert.order.clone());
        let mut select =
            self.rel(&query.root, &(&query.needed_columns() | &listed.iter().copied().collect()))?;
        let needs_where = self.can.violation_clause && !insert.on_conflict.is_empty();
        if needs_where && matches!(select.grouping, Some(Grouping::Whole)) {
            select = self.derive(select)?;
        }
        select = self.ready(select, Stage::Limited, &ColumnSet::new())?;
        select = self.ready_to_list(select, &listed)?;
        select = self.order_result(select, &query)?;
        // SQLite would take the `ON` for that of a join.
        if needs_where && select.filter.is_empty() {
            select.filter.push(Sql::atom("TRUE"));
        }
        let mut items = Vec::new();
        for ((source, value), at) in sources.into_iter().zip(row).zip(columns) {
            items.push(match source {
                Some(column) => self.item(&select, column, None)?,
                None => {
                    Item::unnamed(self.assigned(value.as_ref(), &table.columns[*at].data_type)?)
                }
            });
        }
        Ok(self.render(select, &items))
    }

    fn conflict_target(&mut self, table: &Table, target: &ConflictTarget) -> Result<String> {
        let (keys, predicate) = match target {
            ConflictTarget::Any => return Ok(String::new()),
            ConflictTarget::Constraint(name) if self.can.overriding => {
                return Ok(format!(" ON CONSTRAINT {}", names::quote(name)?));
            }
            ConflictTarget::Index(keys, predicate) => (keys, predicate),
            _ => return self.refuse("ON CONFLICT ON CONSTRAINT"),
        };
        // As in the index, a column has no table before it.
        let mut own = hashbrown::HashMap::new();
        for position in columns_of(keys.iter().chain(predicate)).iter() {
            let name = self.stored_name(table, position.index())?;
            let column =
                self.columns.add(name.as_str(), table.columns[position.index()].data_type.clone());
            self.bindings.insert(column, Sql::atom(name));
            own.insert(position, column);
        }
        let mut print = |expr: &Expr| {
            let expr = expr.rename(|position| own.get(&position).copied().unwrap_or(position));
            self.indexed.insert(expr.clone());
            self.expr(&expr)
        };
        let mut texts = Vec::new();
        for key in keys {
            let sql = print(key)?;
            let is_bare = key.as_column().is_some() || (key.states_collation() && key.depth() == 2);
            texts.push(if is_bare { sql.text } else { format!("({sql})") });
        }
        let predicate = predicate.as_ref().map(print).transpose()?;
        Ok(format!(
            " ({}){}",
            texts.join(", "),
            predicate.map(|it| format!(" WHERE {it}")).unwrap_or_default()
        ))
    }

    fn conflict_update(
        &mut self,
        table: &Table,
        assignments: &[Assignment],
        input: &Rel,
    ) -> Result<String> {
        let (mut spine, mut select, nothing) =
            (Spine::over_unit(input), Select::default(), ColumnSet::new());
        let rows = self.row_subqueries(&mut spine, assignments, &nothing);
        let needed = columns_of(assignments.iter().flat_map(Assignment::exprs));
        self.unroll(&mut select, &spine.steps, &needed, (Tables::Nowhere, &nothing))?;
        let mut text = self.set_clause(table, assignments, rows)?;
        if !select.filter.is_empty() {
            text.extend([LINE, "WHERE ", &sql::conjunction(&select.filter)]);
        }
        Ok(text)
    }
}
