//! The rows of a CSV file, as text.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use eggplan_csv::{Row, Rows, StringRecord};
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;

use crate::text::{decoded, not_utf8};

pub(super) struct Records {
    pub(super) path: PathBuf,
    separator: u8,
}

pub(super) struct Record {
    line: u64,
    pub(super) cells: StringRecord,
}

impl Records {
    pub(super) fn new(path: &Path, separator: u8) -> Self {
        Self { path: path.into(), separator }
    }

    /// The rows that are not blank, nor the `sep=;` with which Excel opens a file.
    pub(super) fn read(
        &self,
        bar: &ProgressBar,
    ) -> Result<impl Iterator<Item = Result<Record>> + use<'_>> {
        let records = Rows::new(self.bytes(bar)?, self.separator).map(|row| {
            let name = self.path.display();
            let Row { line, cells } = row.map_err(|e| anyhow!("cannot read {name}: {e}"))?;
            let cells = StringRecord::from_byte_record(cells).map_err(|_| not_utf8(name, line))?;
            Ok(Record { line, cells })
        });
        // In a file of one column, "" is a value.
        let is_filler =
            |Record { cells, .. }: &Record| cells.iter().all(is_blank) && !cells.iter().eq([""]);
        let is_hint = |Record { cells, .. }: &Record| {
            cells.as_slice().starts_with("sep=") && cells.as_slice().len() <= 5
        };
        let records = records.skip_while(move |record| record.as_ref().is_ok_and(is_hint));
        Ok(records.filter(move |record| !record.as_ref().is_ok_and(is_filler)))
    }

    pub(super) fn place(&self, record: &Record) -> String {
        format!("{}, line {}", self.path.display(), record.line)
    }

    fn bytes(&self, bar: &ProgressBar) -> Result<impl Read + use<>> {
        let file = File::open(&self.path);
        let file =
            bar.wrap_read(file.with_context(|| format!("cannot read {}", self.path.display()))?);
        let is_zipped = self.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz"));
        let bytes: Box<dyn Read> =
            if is_zipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        Ok(decoded(bytes))
    }
}

pub(super) fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}
