//! The columns that a function of the user's has in `FROM`.

use eggplan_ir::{Catalog, Column, Overload};
use sqlparser::parser::Parser;

use super::loader::Loader;
use super::script::{list, rewind, skip_item, take, take_any};
use crate::error::Result;

impl Loader<'_> {
    /// Reads the `OUT` parameters from the list at which `parser` stands, and goes back there.
    pub(super) fn out_parameters(&self, parser: &mut Parser) -> Result<Vec<Column>> {
        let start = parser.index();
        let all = list(parser, |parser| {
            let is_out = take_any(parser, &["out", "inout", "in out"]);
            let column = is_out.then(|| self.result_column(parser));
            skip_item(parser);
            Ok(column)
        })?;
        rewind(parser, start);
        let mut columns: Vec<_> = all.into_iter().flatten().collect();
        if columns.len() > 1 {
            let unnamed = (1..).zip(&mut columns).filter(|(_, column)| column.name.is_empty());
            unnamed.for_each(|(number, column)| column.name = format!("column{number}").into());
        }
        Ok(columns)
    }

    /// Reads what follows `RETURNS` or `RETURNS SETOF`.
    pub(super) fn result(&self, parser: &mut Parser, overload: &mut Overload) -> Result<()> {
        if take(parser, "table") {
            overload.columns = list(parser, |parser| {
                let column = self.result_column(parser);
                skip_item(parser);
                Ok(column)
            })?;
            return Ok(());
        }
        let start = parser.index();
        let (written, end) = (self.table_name(parser), parser.index());
        rewind(parser, start);
        overload.result = self.result_type(parser);
        // Any more makes it an array of such rows.
        let Some(written) =
            written.ok().filter(|_| parser.index() == end && overload.result.is_other())
        else {
            return Ok(());
        };
        let name = self.full_name(&written);
        match self.known.composites.get(&name) {
            Some(columns) => {
                overload.columns = columns
                    .iter()
                    .map(|it| Column::new(it.name.clone(), it.data_type.clone()))
                    .collect()
            }
            None if self.catalog.table(&name).is_some() || self.catalog.view(&name).is_some() => {
                overload.row_of = Some(name)
            }
            None => {}
        }
        Ok(())
    }

    /// Reads `[name] type`.
    fn result_column(&self, parser: &mut Parser) -> Column {
        let start = parser.index();
        let only = self.result_type(parser);
        if super::script::at_item_end(parser) {
            return Column::new("", only);
        }
        rewind(parser, start);
        let name = self.name(parser).map(|it| it.name).unwrap_or_default();
        Column::new(name, self.result_type(parser))
    }
}
