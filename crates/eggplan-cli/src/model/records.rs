//! The rows of a CSV file, as text.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use csv::{ErrorKind, Position, ReaderBuilder, StringRecord};
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;

use crate::text::decoded;

pub(super) struct Records {
    pub(super) path: PathBuf,
    separator: u8,
}

impl Records {
    pub(super) fn new(path: &Path, separator: u8) -> Self {
        Self { path: path.into(), separator }
    }

    /// The rows that are not blank, nor the `sep=;` with which Excel opens a file.
    pub(super) fn read(
        &self,
        bar: &ProgressBar,
    ) -> Result<impl Iterator<Item = Result<StringRecord>>> {
        let mut reader = ReaderBuilder::new();
        reader.has_headers(false).flexible(true).delimiter(self.separator);
        let records = reader.from_reader(self.bytes(bar)?).into_records().map(|record| {
            record.map_err(|error| match error.kind() {
                ErrorKind::Utf8 { pos, .. } => {
                    anyhow!("{}: this is not UTF-8; save it as that", self.place(pos.as_ref()))
                }
                _ => anyhow!("cannot read {}: {error}", self.path.display()),
            })
        });
        // In a file of one column, "" is a value.
        let is_filler = |row: &StringRecord| row.iter().all(is_blank) && !row.iter().eq([""]);
        let is_hint =
            |row: &StringRecord| row.as_slice().starts_with("sep=") && row.as_slice().len() <= 5;
        let records = records.skip_while(move |record| record.as_ref().is_ok_and(is_hint));
        Ok(records.filter(move |record| !record.as_ref().is_ok_and(is_filler)))
    }

    /// The file and line of a row. The reader's own count lags after a CRLF or an empty line.
    pub(super) fn place(&self, row: Option<&Position>) -> String {
        let start = row.map_or(0, Position::byte);
        let line = self.bytes(&ProgressBar::hidden()).map_or(0, |bytes| {
            let bytes = (0..).zip(BufReader::new(bytes).bytes().map_while(Result::ok));
            let before = bytes.take_while(|(at, byte)| *at < start || b"\r\n".contains(byte));
            let ends = |(lines, last), (_, byte)| {
                (lines + u64::from(byte == b'\r' || (byte == b'\n' && last != b'\r')), byte)
            };
            before.fold((1, 0), ends).0
        });
        format!("{}, line {line}", self.path.display())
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
