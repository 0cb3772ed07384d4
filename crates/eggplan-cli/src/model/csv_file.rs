//! A CSV file as a table.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use eggplan::ir::{Column, DataType, EvalError, Table, Value};
use eggplan_sqlite::Store;
use indicatif::ProgressBar;

use super::header;
use super::numbers::DecimalMark;
use super::records::{Record, Records, is_blank};
use crate::diagnostic::warn;
use crate::progress;

/// How many rows are looked at for a header that is not in the first.
const OPENING: usize = 8;

pub(super) struct CsvFile {
    records: Records,
    pub(super) columns: Vec<Column>,
    /// Whether a space follows each separator, as the header shows.
    is_spaced: bool,
}

impl CsvFile {
    /// Reads the header. Without a `separator`, it is the first usual one that splits the header.
    pub(super) fn open(path: &Path, separator: Option<u8>) -> Result<Self> {
        let splits = |separator: &u8| {
            let records = Records::new(path, *separator);
            let header =
                records.read(&ProgressBar::hidden()).ok().and_then(|mut rows| rows.next()?.ok());
            header.is_some_and(|header| header::fields(&header.cells).len() > 1)
        };
        let separator = separator.or_else(|| b",;\t|".iter().copied().find(splits));
        let records = Records::new(path, separator.unwrap_or(b','));
        let opening: Vec<_> =
            records.read(&ProgressBar::hidden())?.take(OPENING).collect::<Result<_>>()?;
        let (header, rows) =
            opening.split_first().with_context(|| format!("{} has no header", path.display()))?;
        if let Some(row) =
            rows.iter().find(|row| header::is_typed(&row.cells) && !header::is_typed(&header.cells))
        {
            bail!("{} is the header; remove the lines above it", records.place(row));
        }
        let (columns, warnings) =
            header::columns(&header.cells).with_context(|| records.place(header))?;
        let is_spaced = header.cells.len() > 1
            && header.cells.iter().skip(1).all(|field| field.starts_with(' '));
        let file = Self { records, columns, is_spaced };
        rows.iter().try_for_each(|row| file.check_width(row))?;
        warnings.iter().for_each(|warning| warn(format_args!("{}: {warning}", path.display())));
        Ok(file)
    }

    pub(super) fn path(&self) -> &Path {
        &self.records.path
    }

    /// For each of the table's columns, the position of the file's column of that name.
    pub(super) fn positions(&self, table: &Table) -> Result<Vec<usize>> {
        let position = |column: &Column| {
            let found = self.columns.iter().position(|c| c.name.eq_ignore_ascii_case(&column.name));
            found
                .with_context(|| format!("{} has no column {}", self.path().display(), column.name))
        };
        table.columns.iter().map(position).collect()
    }

    /// Copies the rows into `table`, whose columns are at `positions` in the file.
    pub(super) fn load(&self, table: &Table, positions: &[usize], store: Store<'_>) -> Result<()> {
        let bar =
            progress::bar(self.path().metadata()?.len(), format!("reading {}", table.name.name));
        let mark = self.decimal_mark(table, positions)?;
        let (mut inserter, mut row) = (store.inserter(table)?, Vec::new());
        for record in self.records.read(&bar)?.skip(1) {
            let record = record?;
            self.check_width(&record)?;
            let place = || self.records.place(&record);
            row.clear();
            for (column, &position) in table.columns.iter().zip(positions) {
                let text = record.cells.get(position).unwrap_or_default();
                let spaced = text.strip_prefix(' ').filter(|_| self.is_spaced);
                let text = spaced.map_or(text.into(), unquoted);
                let place = || format!("{}, column {} ({})", place(), position + 1, column.name);
                row.push(cell(&text, &column.data_type, mark).with_context(place)?);
            }
            inserter.insert(&row).with_context(place)?;
        }
        Ok(())
    }

    /// The mark that the first unambiguous fraction in the file has.
    fn decimal_mark(&self, table: &Table, positions: &[usize]) -> Result<Option<DecimalMark>> {
        let is_fractional = |it: &DataType| it.is_number() && !it.is_integer();
        let columns = table.columns.iter().zip(positions);
        let fractional: Vec<_> = columns
            .filter(|(column, _)| is_fractional(&column.data_type))
            .map(|(_, at)| *at)
            .collect();
        if fractional.is_empty() {
            return Ok(None);
        }
        let mut records = self.records.read(&ProgressBar::hidden())?.skip(1).map_while(Result::ok);
        Ok(records.find_map(|Record { cells, .. }| {
            fractional.iter().find_map(|at| DecimalMark::shown_by(cells.get(*at)?.trim()))
        }))
    }

    fn check_width(&self, record: &Record) -> Result<()> {
        let (cells, columns) = (record.cells.len(), self.columns.len());
        ensure!(
            cells >= columns && record.cells.iter().skip(columns).all(is_blank),
            "{}: the row has {cells} cells and the header has {columns}{}",
            self.records.place(record),
            if columns == 1 { "; if the first line is a title, remove it" } else { "" },
        );
        Ok(())
    }
}

/// CSV leaves on a cell the quotes that come after a space.
fn unquoted(text: &str) -> Cow<'_, str> {
    let inside = text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    let inside = inside.filter(|it| !it.replace("\"\"", "").contains('"'));
    inside.map_or(text.into(), |it| it.replace("\"\"", "\"").into())
}

fn cell(text: &str, data_type: &DataType, mark: Option<DecimalMark>) -> Result<Value> {
    match data_type {
        DataType::Text | DataType::Collated(_) | DataType::Other(_) => return Ok(text.into()),
        _ if is_blank(text) => return Ok(Value::Null),
        _ => {}
    }
    let plain = match data_type.is_number() {
        true => plain_number(text.trim(), mark)?,
        false => text.trim().into(),
    };
    // Programs that hold integers with NULLs as floats write 1 as 1.0.
    let whole = plain.strip_suffix(".0").filter(|_| data_type.is_integer());
    match Value::parse(whole.unwrap_or(&plain), data_type) {
        Ok(Value::Float(number)) if number.is_nan() => bail!("SQLite cannot store NaN"),
        Ok(Value::Decimal(number)) if number.normalize().mantissa().abs() >= 10_i128.pow(15) => {
            bail!("{text:?} has more than the 15 digits that SQLite stores")
        }
        Ok(value) => Ok(value),
        Err(EvalError::Failed(cause)) if cause.contains("range") => bail!("{text:?}: {cause}"),
        Err(_) => bail!("{text:?} is not {}, nor empty for NULL", expected(data_type)),
    }
}

fn plain_number(text: &str, mark: Option<DecimalMark>) -> Result<Cow<'_, str>> {
    let Some(mark) = mark.or_else(|| DecimalMark::shown_by(text)) else {
        ensure!(
            !text.contains(',') || DecimalMark::Point.plain(text).is_none(),
            "the comma in {text:?} may mark thousands or decimals; write 1234 or 1.234"
        );
        return Ok(DecimalMark::Point.plain(text).unwrap_or(text.into()));
    };
    let name = if mark == DecimalMark::Point { "point" } else { "comma" };
    mark.plain(text)
        .with_context(|| format!("{text:?} is not a number with this file's decimal {name}"))
}

fn expected(data_type: &DataType) -> String {
    match data_type {
        DataType::Boolean => "true or false".into(),
        DataType::Date => "a date such as 2024-12-31".into(),
        DataType::Time => "a time such as 23:59:00".into(),
        DataType::Timestamp => "a timestamp such as 2024-12-31 23:59:00".into(),
        number if number.is_integer() => "a whole number such as 1234".into(),
        number if number.is_number() => "a number such as 1234.5".into(),
        other => format!("of type {other}"),
    }
}
