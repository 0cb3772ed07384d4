//! A CSV file as a table.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ErrorKind, ReaderBuilder, StringRecord};
use eggplan::ir::{Column, DataType, EvalError, Table, Value};
use eggplan_sqlite::Store;
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;

use super::header;
use crate::diagnostic::warn;
use crate::progress;
use crate::text::decoded;

const SEPARATORS: [u8; 4] = *b",;\t|";

pub(super) struct CsvFile {
    pub(super) path: PathBuf,
    pub(super) columns: Vec<Column>,
    separator: u8,
}

impl CsvFile {
    /// Reads the header. Without a `separator`, it is the first usual one that splits the header.
    pub(super) fn open(path: &Path, separator: Option<u8>) -> Result<Self> {
        let read_header = |separator| {
            let header = records(path, separator, &ProgressBar::hidden())?.next();
            let header = header.with_context(|| format!("{} has no header", path.display()))??;
            let place = || format!("{}, line {}", path.display(), line(&header));
            anyhow::Ok((separator, header::columns(&header).with_context(place)?))
        };
        let mut read = read_header(separator.unwrap_or(b','))?;
        for other in SEPARATORS.into_iter().skip(1).filter(|_| separator.is_none()) {
            if read.1.0.len() == 1 {
                read = Some(read_header(other)?).filter(|read| read.1.0.len() > 1).unwrap_or(read);
            }
        }
        let (separator, (columns, warnings)) = read;
        warnings.iter().for_each(|warning| warn(format_args!("{}: {warning}", path.display())));
        Ok(Self { path: path.into(), columns, separator })
    }

    /// For each of the table's columns, the position of the file's column of that name.
    pub(super) fn positions(&self, table: &Table) -> Result<Vec<usize>> {
        let position = |column: &Column| {
            let found = self.columns.iter().position(|c| c.name.eq_ignore_ascii_case(&column.name));
            found.with_context(|| format!("{} has no column {}", self.path.display(), column.name))
        };
        table.columns.iter().map(position).collect()
    }

    /// Copies the rows into `table`, whose columns are at `positions` in the file.
    pub(super) fn load(&self, table: &Table, positions: &[usize], store: Store<'_>) -> Result<()> {
        let bar =
            progress::bar(self.path.metadata()?.len(), format!("reading {}", table.name.name));
        let (mut inserter, mut row) = (store.inserter(table)?, Vec::new());
        for record in records(&self.path, self.separator, &bar)?.skip(1) {
            let record = record?;
            let place = || format!("{}, line {}", self.path.display(), line(&record));
            self.check_width(&record).with_context(place)?;
            row.clear();
            for (column, &position) in table.columns.iter().zip(positions) {
                let value = cell(record.get(position).unwrap_or_default(), &column.data_type);
                let place = || format!("{}, column {} ({})", place(), position + 1, column.name);
                row.push(value.with_context(place)?);
            }
            inserter.insert(&row).with_context(place)?;
        }
        Ok(())
    }

    fn check_width(&self, record: &StringRecord) -> Result<()> {
        let (cells, columns) = (record.len(), self.columns.len());
        let fits = cells >= columns && record.iter().skip(columns).all(is_blank);
        let hint = match &self.columns[..] {
            [only] => {
                format!("; if \"{}\" is a title, remove the lines above the header", only.name)
            }
            _ => String::new(),
        };
        ensure!(fits, "the row has {cells} cells and the header has {columns}{hint}");
        Ok(())
    }
}

/// The rows that are not blank.
fn records(
    path: &Path,
    separator: u8,
    bar: &ProgressBar,
) -> Result<impl Iterator<Item = Result<StringRecord>>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let bytes: Box<dyn Read> =
        match path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz")) {
            true => Box::new(MultiGzDecoder::new(bar.wrap_read(file))),
            false => Box::new(bar.wrap_read(file)),
        };
    let mut reader = ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(separator);
    let records = reader.from_reader(decoded(bytes)).into_records().map(move |record| {
        record.map_err(|error| match error.kind() {
            ErrorKind::Utf8 { pos: Some(place), .. } => {
                anyhow!(
                    "{}, line {}: this is not UTF-8; save it as that",
                    path.display(),
                    place.line()
                )
            }
            _ => anyhow!("cannot read {}: {error}", path.display()),
        })
    });
    // In a file of one column, "" is a value.
    let is_filler = |row: &StringRecord| row.iter().all(is_blank) && row != &vec![""];
    Ok(records.filter(move |record| !record.as_ref().is_ok_and(is_filler)))
}

fn line(record: &StringRecord) -> u64 {
    record.position().map_or(0, csv::Position::line)
}

fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

fn cell(text: &str, data_type: &DataType) -> Result<Value> {
    match data_type {
        DataType::Text | DataType::Collated(_) | DataType::Other(_) => return Ok(text.into()),
        _ if is_blank(text) => return Ok(Value::Null),
        _ => {}
    }
    match Value::parse(text.trim(), data_type) {
        Ok(Value::Float(number)) if number.is_nan() => bail!("SQLite cannot store NaN"),
        Ok(Value::Decimal(number)) if number.normalize().mantissa().abs() >= 10_i128.pow(15) => {
            bail!("{text:?} has more than the 15 digits that SQLite stores")
        }
        Ok(value) => Ok(value),
        Err(EvalError::Failed(cause)) if cause.contains("range") => bail!("{text:?}: {cause}"),
        Err(_) => bail!("{text:?} is not {}, nor empty for NULL", expected(data_type)),
    }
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
