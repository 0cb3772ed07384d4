//! Stored tables in `FROM`.

use eggplan_ir::{ColumnSet, Expr, Scan, Table};

use super::select::{From, Select};
use super::sql::Sql;
use super::{PrintError, Printer, Result, names};
use crate::Dialect;

impl Printer {
    /// A `SELECT` from the table, and the table's alias there.
    pub(super) fn scan(&mut self, scan: &Scan, needed: &ColumnSet) -> Result<(Select, String)> {
        let (mut text, alias) =
            (self.table_name(&scan.table)?, self.names.aliases.fresh(&scan.alias)?);
        if text != alias {
            text += &format!(" AS {alias}");
        }
        if let Some(sample) = scan.table.pin.as_ref().and_then(|pin| pin.sample.as_ref()) {
            if !self.can.table_clauses {
                return self.refuse("TABLESAMPLE");
            }
            let percent = self.expr(&Expr::literal(sample.percent.clone()))?;
            text += &format!(" TABLESAMPLE {} ({percent})", names::quote(&sample.method)?);
            if let Some(seed) = &sample.seed {
                text += &format!(" REPEATABLE ({})", self.expr(&Expr::literal(seed.clone()))?);
            }
        }
        text += &self.writer.index_hint(scan)?;
        let mut select = Select { from: From::table(text), ..Select::default() };
        self.bind_scan(&mut select, scan, needed, &alias)?;
        Ok((select, alias))
    }

    pub(super) fn bind_scan(
        &mut self,
        select: &mut Select,
        scan: &Scan,
        needed: &ColumnSet,
        alias: &str,
    ) -> Result<()> {
        let keys = scan.table.indexes.iter().flat_map(|index| &index.keys);
        let computed = keys.filter(|key| key.expr.as_column().is_none());
        self.indexed.extend(computed.map(|key| scan.localize(&key.expr)));
        for (column, position) in needed.iter().filter_map(|it| Some((it, scan.position(it)?))) {
            self.bindings
                .insert(column, Sql::column(alias, &self.stored_name(&scan.table, position)?));
            select.stored.insert(column);
            if self.columns.get(column).data_type.is_opaque() {
                self.opaque.insert(column, self.column(column)?.text);
            }
            if let Some(value) = self.writer.stored(scan, column) {
                let sql = self.expr(&value)?;
                self.define(select, column, sql);
            }
        }
        Ok(())
    }

    pub(super) fn table_name(&self, table: &Table) -> Result<String> {
        let is_only = table.pin.as_ref().is_some_and(|pin| pin.only);
        if is_only && !self.can.table_clauses {
            return self.refuse("ONLY");
        }
        Ok(format!("{}{}", if is_only { "ONLY " } else { "" }, names::table(&table.name)?))
    }

    /// The name of one of the table's columns. A system column means something only on its own engine.
    pub(super) fn stored_name(&self, table: &Table, position: usize) -> Result<String> {
        let missing = || PrintError::Invalid(format!("{} has no column {position}", table.name));
        let name = &table.columns.get(position).ok_or_else(missing)?.name;
        let is_known = match self.dialect {
            Dialect::Sqlite => name == "rowid",
            Dialect::DuckDb => false,
            _ => name != "rowid",
        };
        if position == table.stored_width() || (position > table.stored_width() && !is_known) {
            return self.refuse(format!("the system column {name}"));
        }
        names::quote(name)
    }
}
