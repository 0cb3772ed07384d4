//! Common table expressions.

use eggplan_ir::{
    ColumnId, ColumnSet, CteId, CteScan, DataType, Op, Recursive, Rel, Sharing, With,
};
use hashbrown::HashMap;
use itertools::Itertools;

use super::names::Scope;
use super::select::{Select, Stage};
use super::sql::{self, LINE};
use super::write::is_write;
use super::{PrintError, Printer, Result, set};

/// The common table expressions of a statement.
#[derive(Default)]
pub(crate) struct Ctes {
    /// Those at the top of the statement, each after the ones that it reads.
    top: Vec<String>,
    is_recursive: bool,
    defined: HashMap<CteId, Cte>,
}

#[derive(Clone)]
struct Cte {
    name: String,
    columns: Vec<(ColumnId, String)>,
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Top,
    /// In a subquery, since it reads outer columns.
    Local,
    /// It is the recursive query that is being printed.
    Recursing,
}

impl Ctes {
    pub(crate) fn is_empty(&self) -> bool {
        self.top.is_empty()
    }

    /// The statement with its `WITH` clause, which starts with `leading`.
    pub(crate) fn prefix(&self, leading: &[String], body: &str) -> String {
        if self.top.is_empty() && leading.is_empty() {
            return body.to_owned();
        }
        let keyword = if self.is_recursive { "WITH RECURSIVE" } else { "WITH" };
        let definitions = leading.iter().chain(&self.top).join(&format!(",{LINE}"));
        format!("{keyword} {definitions}{LINE}{body}")
    }
}

impl Printer {
    /// Moves a query to the top of the statement, and gives its name there.
    pub(crate) fn hoist(&mut self, name: &str, query: &str, hint: &str) -> Result<String> {
        let name = self.names.relations.fresh(name)?;
        self.ctes.top.push(format!("{name} AS {hint}{}", sql::parenthesize(query)));
        Ok(name)
    }

    /// A `SELECT` from the rows of a self-contained `select`, which are computed once.
    pub(crate) fn materialize(&mut self, select: Select) -> Result<Select> {
        let mut reader = Select { columns: select.columns.clone(), ..Select::default() };
        let (text, names) = self.with_names(select)?;
        let name = self.hoist("kept", &text, "MATERIALIZED ")?;
        self.read_table(&mut reader, &name, &name, &names)?;
        Ok(reader)
    }

    pub(crate) fn with(
        &mut self,
        with: &With,
        definition: &Rel,
        body: &Rel,
        needed: &ColumnSet,
    ) -> Result<Select> {
        let local = self.define_cte(with, definition, body)?;
        let body = self.rel(body, needed)?;
        let Some((clause, reads_local_cte)) = local else { return Ok(body) };
        let mut body = if body.with.is_some() { self.derive(body)? } else { body };
        body.with = Some(clause);
        body.reads_local_cte |= reads_local_cte;
        Ok(body)
    }

    /// Makes the definition known to the readers in `body`. If it cannot move to the top of the
    /// statement, this gives its clause, and whether that reads another such.
    pub(super) fn define_cte(
        &mut self,
        with: &With,
        definition: &Rel,
        body: &Rel,
    ) -> Result<Option<(String, bool)>> {
        if is_write(definition) {
            return self.define_write(with, definition, body).map(|()| None);
        }
        let select = self.rel(definition, definition.columns())?;
        self.check_nestable(&select)?;
        let place = if select.is_self_contained() { Place::Top } else { Place::Local };
        let reads_local_cte = select.reads_local_cte;
        let (text, columns) = self.with_names(select)?;
        let hint = match with.sharing {
            _ if place == Place::Local && !definition.is_volatile() => "",
            Sharing::Inlined => "NOT MATERIALIZED ",
            _ => "MATERIALIZED ",
        };
        let name = match place {
            Place::Top => self.hoist(&with.name, &text, hint)?,
            _ => self.names.relations.fresh(&with.name)?,
        };
        self.ctes.defined.insert(with.cte, Cte { name: name.clone(), columns, place });
        let clause = || format!("WITH {name} AS {hint}{}", sql::parenthesize(&text));
        Ok((place != Place::Top).then(|| (clause(), reads_local_cte)))
    }

    fn define_write(&mut self, with: &With, definition: &Rel, body: &Rel) -> Result<()> {
        if !self.can.writes_in_with {
            return self.refuse("a write in WITH");
        }
        let (mut scope, mut columns) = (Scope::default(), Vec::new());
        for column in definition.columns().iter() {
            columns.push((column, scope.fresh(self.columns.get(column).name)?));
        }
        let is_read =
            body.walk().any(|it| matches!(it.op(), Op::CteScan(scan) if scan.cte == with.cte));
        let text = self.write_statement(definition, &columns, &[], is_read)?;
        let name = self.hoist(&with.name, &text, "")?;
        self.ctes.defined.insert(with.cte, Cte { name, columns, place: Place::Top });
        Ok(())
    }

    pub(crate) fn cte_scan(&mut self, scan: &CteScan) -> Result<Select> {
        let invalid = |what: &str| PrintError::Invalid(format!("a CteScan reads {what}"));
        let cte = self.ctes.defined.get(&scan.cte).ok_or_else(|| invalid("nothing around it"))?;
        let Cte { name, columns, place } = cte.clone();
        let columns: HashMap<_, _> = columns.into_iter().collect();
        let mut names = Vec::new();
        for (column, source) in &scan.columns {
            let name = columns.get(source).ok_or_else(|| invalid("a column that is not there"))?;
            names.push((*column, name.clone()));
            self.places.note(*column, [&self.columns.expr(*source)]);
        }
        let mut select = Select { reads_local_cte: place != Place::Top, ..Select::default() };
        self.read_table(&mut select, &name, name.trim_matches('"'), &names)?;
        select.from.has_query = true;
        select.from.is_recursive = place == Place::Recursing;
        Ok(select)
    }

    pub(crate) fn recursive(
        &mut self,
        recursive: &Recursive,
        first: &Rel,
        step: &Rel,
    ) -> Result<Select> {
        let union = &recursive.union;
        let [first_columns, step_columns] = union.inputs.as_slice() else {
            return Err(PrintError::Invalid("a recursive union needs two inputs".to_owned()));
        };
        let (mut scope, mut columns) = (Scope::default(), Vec::new());
        for &column in &union.columns {
            columns.push((column, scope.fresh(self.columns.get(column).name)?));
        }
        let name = self.names.relations.fresh(&recursive.name)?;

        let (start, mut items) = self.operand(first, first_columns)?;
        let is_top = start.is_self_contained()
            && step.outer_columns().is_empty()
            && !self.reads_local_cte(step);
        // The first SELECT alone sets the types, which may be narrower than the plan's.
        for (item, &column) in
            items.iter_mut().zip(&union.columns).filter(|_| self.can.static_types)
        {
            let data_type = self.columns.get(column).data_type;
            item.sql = match data_type {
                DataType::Collated(_) if !self.can.derives_collations => continue,
                DataType::Collated(_) => {
                    self.state_collation(self.plain_cast(&item.sql, data_type)?, data_type)?
                }
                _ => self.plain_cast(&item.sql, data_type)?,
            };
        }
        let mut text = self.render(start, &items);

        let cte = Cte { name: name.clone(), columns: columns.clone(), place: Place::Recursing };
        self.ctes.defined.insert(recursive.cte, cte);
        let (select, items) = self.operand(step, step_columns)?;
        if self.must_stay_flat(&select) && select.stage != Stage::Rows {
            return self.refuse("an aggregate or window function in a recursive query");
        }
        text.extend([LINE, set::keyword(union), LINE, &self.render(select, &items)]);
        self.ctes.defined.remove(&recursive.cte);

        let names = columns.iter().map(|(_, name)| name).join(", ");
        let header = if names.is_empty() { name.clone() } else { format!("{name} ({names})") };
        let definition = format!("{header} AS {}", sql::parenthesize(&text));
        let mut select = Select::default();
        self.read_table(&mut select, &name, &recursive.name, &columns)?;
        if is_top && self.can.mixes_recursive_ctes {
            self.ctes.top.push(definition);
            self.ctes.is_recursive = true;
        } else {
            select.with = Some(format!("WITH RECURSIVE {definition}"));
            select.reads_local_cte = !is_top;
        }
        Ok(select)
    }

    fn reads_local_cte(&self, rel: &Rel) -> bool {
        let is_local = |cte| self.ctes.defined.get(cte).is_some_and(|cte| cte.place != Place::Top);
        rel.walk().any(|rel| matches!(rel.op(), Op::CteScan(scan) if is_local(&scan.cte)))
    }
}
