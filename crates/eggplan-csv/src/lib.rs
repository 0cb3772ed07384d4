//! Rows of CSV, for eggplan's tables and query logs.
//!
//! The `csv` crate lets an unclosed quote take in the lines after it, and its count of lines lags
//! after a CR or an empty line. This reader holds each row against the bytes that it came from.
//!
//! ```
//! use eggplan_csv::{Error, Rows};
//!
//! let mut rows = Rows::new(&b"id,note\r\n\r\n1,\"a\r\nb\"\r\n2,\"big box\r\n3,tall"[..], b',');
//! assert_eq!(rows.next().unwrap()?.line, 1);
//! assert_eq!(rows.next().unwrap()?.line, 3);
//! assert!(matches!(rows.next(), Some(Err(Error::OpenQuote { line: 5 }))));
//! # Ok::<(), Error>(())
//! ```

use std::collections::VecDeque;
use std::io::{self, Read};

pub use csv::{ByteRecord, StringRecord};

/// Why a row could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A cell opens with a quote, and runs past its line or the input to no proper closing one.
    #[error("line {line} has a quote that is not closed")]
    OpenQuote {
        /// The row's first line.
        line: u64,
    },
}

/// One row. It may have any number of cells.
#[derive(Debug)]
pub struct Row {
    /// Its first line, from 1. A line ends in LF, CRLF or CR.
    pub line: u64,
    /// Its cells, without their quotes.
    pub cells: ByteRecord,
}

/// The rows of an input, the header among them. Empty lines are passed over.
#[derive(Debug)]
pub struct Rows<R> {
    reader: csv::Reader<Recorder<R>>,
    separator: u8,
    line: u64,
    last_byte: u8,
}

impl<R: Read> Rows<R> {
    /// Reads `input`, whose cells are split by `separator`.
    pub fn new(input: R, separator: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator);
        let reader = builder.from_reader(Recorder { input, unclaimed: VecDeque::new() });
        Self { reader, separator, line: 1, last_byte: 0 }
    }

    fn read(&mut self) -> Result<Option<Row>, Error> {
        let (start, mut cells) = (self.reader.position().byte(), ByteRecord::new());
        if !self.reader.read_byte_record(&mut cells).map_err(io::Error::from)? {
            return Ok(None);
        }
        let length = (self.reader.position().byte() - start) as usize;
        let written: Vec<_> = self.reader.get_mut().unclaimed.drain(..length).collect();
        let (empty_lines, written) = written.split_at(written.iter().take_while(is_break).count());
        self.count_lines(empty_lines);
        let line = self.line;
        self.count_lines(written);
        let mut spanning = cells.iter().filter(|cell| cell.iter().any(|byte| is_break(&byte)));
        match spanning.all(|cell| is_quoted_in(written, cell)) && !self.is_cut_off(written) {
            true => Ok(Some(Row { line, cells })),
            false => Err(Error::OpenQuote { line }),
        }
    }

    /// Whether the input ends inside quotes, as a file does that was not written to its end.
    fn is_cut_off(&self, row: &[u8]) -> bool {
        if row.last().is_some_and(|byte| is_break(&byte)) {
            return false;
        }
        let (mut is_open, mut may_open) = (false, true);
        for &byte in row {
            let is_quote = byte == b'"' && (is_open || may_open);
            is_open ^= is_quote;
            may_open = is_quote || byte == self.separator;
        }
        is_open
    }

    fn count_lines(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.line += u64::from(byte == b'\r' || (byte == b'\n' && self.last_byte != b'\r'));
            self.last_byte = byte;
        }
    }
}

impl<R: Read> Iterator for Rows<R> {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

fn is_break(byte: &&u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Whether the row has the cell as CSV spells it. Spaces after the closing quote end up in the cell.
fn is_quoted_in(row: &[u8], cell: &[u8]) -> bool {
    let (row, cell) = (String::from_utf8_lossy(row), String::from_utf8_lossy(cell));
    let cell = cell.replace('"', "\"\"");
    [&*cell, cell.trim_end_matches(' ')].iter().any(|cell| row.contains(&format!("\"{cell}\"")))
}

/// Keeps what is read until a row claims it.
#[derive(Debug)]
struct Recorder<R> {
    input: R,
    unclaimed: VecDeque<u8>,
}

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.unclaimed.extend(&buffer[..length]);
        Ok(length)
    }
}
