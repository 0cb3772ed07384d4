//! `CREATE INDEX`.

use eggplan_ir::{Columns, Index, IndexKey, Table};
use hashbrown::HashMap;

use super::sql::Sql;
use super::{PrintError, Printer, Result, names};
use crate::Dialect;

/// Writes the statement that creates `index` on `table`. Only PostgreSQL is told where NULLs go,
/// and of operator classes.
pub fn print_index(table: &Table, index: &Index, dialect: Dialect) -> Result<String, PrintError> {
    let mut columns = Columns::new();
    let mut bindings = HashMap::new();
    for column in &table.columns {
        let id = columns.add(column.name.clone(), column.data_type.clone());
        bindings.insert(id, Sql::atom(names::quote(&column.name)?));
    }
    let mut printer = Printer { bindings, ..Printer::new(dialect, dialect.writer(), columns) };
    let has_kinds = matches!(dialect, Dialect::Postgres | Dialect::Own(_));
    let using = match index.kind.as_str() {
        Index::BTREE => String::new(),
        kind if has_kinds => format!(" USING {}", names::quote(kind)?),
        kind => return printer.refuse(format!("an index of the kind {kind}")),
    };
    let keys = index.keys.iter().map(|key| printer.index_key(key, has_kinds));
    let mut keys = keys.collect::<Result<Vec<_>>>()?;
    let included = index.included.iter().filter_map(|&position| table.columns.get(position));
    let mut included = included.map(|c| names::quote(&c.name)).collect::<Result<Vec<_>>>()?;
    if !printer.can.included_columns {
        keys.append(&mut included);
    }
    let (name, on) = (names::quote(&index.name)?, names::table(&table.name)?);
    let mut text = match &table.name.schema {
        Some(schema) if printer.can.schema_on_index => {
            let (schema, on) = (names::quote(schema)?, names::quote(&table.name.name)?);
            format!("CREATE INDEX {schema}.{name} ON {on} ({})", keys.join(", "))
        }
        _ => format!("CREATE INDEX {name} ON {on}{using} ({})", keys.join(", ")),
    };
    if !included.is_empty() {
        text += &format!(" INCLUDE ({})", included.join(", "));
    }
    if let Some(predicate) = &index.predicate {
        if !printer.can.partial_indexes {
            return printer.refuse("a partial index");
        }
        text += &format!(" WHERE {}", printer.expr(predicate)?);
    }
    Ok(printer.finish(&text))
}

impl Printer {
    fn index_key(&mut self, key: &IndexKey, with_class: bool) -> Result<String> {
        self.indexed.insert(key.expr.clone());
        let sql = self.expr(&key.expr)?;
        let sql = if key.expr.as_column().is_some() { sql.text } else { format!("({sql})") };
        let sql = match key.class.as_ref().filter(|_| with_class) {
            Some(class) => format!("{sql} {}", names::quote(class)?),
            None => sql,
        };
        let direction = match key.direction.descending {
            _ if self.can.index_null_order => self.direction(key.direction),
            true => " DESC",
            false => "",
        };
        Ok(sql + direction)
    }
}
