//! SQLite has no `LATERAL`, but the argument of a table function may read the tables before it. So
//! the rows are packed into a JSON array, which `json_each` unpacks.

use eggplan_ir::DataType;

use super::sql::Sql;
use super::{Item, Printer, Result, Select};

pub(super) fn through_json(p: &mut Printer, right: Select) -> Result<Select> {
    let rows = p.derive(right)?;
    let mut unpacked =
        Select { columns: rows.columns.clone(), outer: rows.outer.clone(), ..Select::default() };
    let mut cells = Vec::new();
    for column in rows.columns.iter() {
        let value = p.column(column)?;
        cells.push(match p.columns.get(column).data_type {
            DataType::Bytes => return p.refuse("a lateral subquery that gives binary data"),
            plain if plain.is_text() => value.text,
            // JSON would keep only 15 digits of a float.
            _ => format!(
                "CASE typeof({value}) WHEN 'real' THEN json(quote({value})) ELSE {value} END"
            ),
        });
    }
    let packed = Sql::atom(format!("json_group_array(json_array({}))", cells.join(", ")));
    let query = p.subquery(&mut unpacked, rows, &[Item::unnamed(packed)])?;
    let alias = p.read_table(&mut unpacked, &format!("json_each({query})"), "each_row", &[])?;
    unpacked.from.outer = unpacked.outer.clone();
    for (position, column) in unpacked.columns.clone().iter().enumerate() {
        let path = Sql::atom(format!("'$[{position}]'"));
        let cell = Sql::call("json_extract", &[Sql::column(&alias, "value"), path]);
        let cell = p.collate(cell, &p.columns.get(column).data_type.clone())?;
        p.define(&mut unpacked, column, cell);
    }
    Ok(unpacked)
}
