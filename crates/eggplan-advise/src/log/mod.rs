//! A query log, grouped by shape as it is read.

mod parameters;
mod shape;
mod statements;
mod table;
mod tokens;

use std::io::{BufRead, BufReader, Read};

use hashbrown::HashMap;
pub(crate) use shape::Shape;
use statements::Splitter;
use table::Header;
use tokens::{Kind, tokens};

use crate::Skipped;

/// The longest statement that is kept.
const STATEMENT_BYTES: usize = 1 << 20;
/// The most that is kept of all shapes together, counting an allowance for each.
const KEPT_BYTES: usize = 128 << 20;
const SHAPE_ALLOWANCE: usize = 400;
/// How much of a file is looked at to find a header.
const START_BYTES: u64 = 1 << 16;

/// Why a log could not be read at all. A statement that cannot be used is only [`Skipped`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LogError {
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A table has no header that names its queries.
    #[error("no header names a query column, which may be called: {}", table::QUERY_COLUMNS.join(", "))]
    NoQueryColumn,
    /// It holds NUL bytes, as a compressed file or a workbook does.
    #[error("it is not text; unpack it, or export it as CSV")]
    NotText,
    /// A table has an unclosed quote in the row that starts on this line.
    #[error("line {0} has a quote that is not closed")]
    OpenQuote(u64),
    /// A table has no column of calls, but this one, whose numbers could be that.
    #[error("the column {0:?} holds numbers; name it calls if it counts them, or else remove it")]
    UnknownNumbers(String),
}

impl From<eggplan_csv::Error> for LogError {
    fn from(error: eggplan_csv::Error) -> Self {
        match error {
            eggplan_csv::Error::Io(error) => Self::Io(error),
            eggplan_csv::Error::OpenQuote { line } => Self::OpenQuote(line),
        }
    }
}

/// The statements of a workload. Those that differ only in their literals are counted together,
/// so its size depends on how many shapes there are, and not on how many statements.
#[derive(Clone, Debug, Default)]
pub struct QueryLog {
    pub(crate) shapes: Vec<Shape>,
    pub(crate) rejected: Vec<Skipped>,
    positions: HashMap<String, usize>,
    bytes: usize,
}

impl QueryLog {
    /// An empty log.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a statement that was run `calls` times.
    pub fn add(&mut self, sql: &str, calls: u64) {
        self.add_at(sql, calls, 0);
    }

    /// Adds UTF-8 text: a table if it has a header that names a query column, or else statements.
    pub fn read(&mut self, input: impl Read) -> Result<(), LogError> {
        match peek(input)? {
            (Some(header), input) => header.read_rows(input, self),
            (None, input) => self.read_statements(BufReader::new(input)),
        }
    }

    /// Adds UTF-8 text that must be a table with a query column.
    pub fn read_csv(&mut self, input: impl Read) -> Result<(), LogError> {
        let (header, input) = peek(input)?;
        header.ok_or(LogError::NoQueryColumn)?.read_rows(input, self)
    }

    /// The number of calls of all statements.
    pub fn calls(&self) -> u64 {
        let counts =
            self.shapes.iter().map(|it| it.calls).chain(self.rejected.iter().map(|it| it.calls));
        counts.fold(0, u64::saturating_add)
    }

    /// The number of different shapes.
    pub fn shapes(&self) -> usize {
        self.shapes.len()
    }

    /// One statement of each shape.
    pub fn examples(&self) -> impl Iterator<Item = &str> {
        self.shapes.iter().filter_map(|shape| Some(shape.samples.first()?.as_str()))
    }

    fn read_statements(&mut self, mut input: impl BufRead) -> Result<(), LogError> {
        let (mut splitter, mut line, mut number) = (Splitter::default(), Vec::new(), 1);
        let mut found = |sql: &str, line| self.add_at(sql, 1, line);
        // A log may be one long line, so no more than a statement's worth is taken at a time.
        while input.by_ref().take(STATEMENT_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
            let text = String::from_utf8_lossy(&line).replace("\r\n", "\n").replace('\r', "\n");
            for line in text.split_inclusive('\n') {
                splitter.push(line, number, &mut found);
                number += u64::from(line.ends_with('\n'));
            }
            line.clear();
        }
        splitter.finish(&mut found);
        Ok(())
    }

    fn add_at(&mut self, sql: &str, calls: u64, line: u64) {
        if sql.len() > STATEMENT_BYTES {
            return self.reject(sql, line, "it is longer than 1 MiB".into());
        }
        let is_garbled = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
        if is_garbled(sql)
            && tokens(sql).any(|(kind, text)| kind != Kind::Space && is_garbled(text))
        {
            return self.reject(sql, line, "it is not UTF-8".into());
        }
        let (text, literals) = shape::fingerprint(sql);
        let position = match self.positions.get(&text) {
            _ if text.is_empty() => return,
            Some(&position) => position,
            None if self.bytes > KEPT_BYTES => {
                return self.reject(sql, line, "the shapes before it already fill 128 MiB".into());
            }
            None => {
                self.bytes += SHAPE_ALLOWANCE + text.capacity() + sql.len() + 16 * literals.len();
                self.positions.insert(text, self.shapes.len());
                self.shapes.push(Shape::new(sql, &literals, line));
                self.shapes.len() - 1
            }
        };
        self.bytes += self.shapes[position].count(sql, &literals, calls);
    }

    /// Counts a statement that cannot be kept, under the first with the same reason.
    fn reject(&mut self, sql: &str, line: u64, reason: String) {
        const REASONS: usize = 1000;
        let is_full = self.rejected.len() >= REASONS;
        let reason = if is_full { "it and others could not be read".into() } else { reason };
        match self.rejected.iter_mut().rev().find(|it| it.reason == reason) {
            Some(same) => same.calls += 1,
            None => {
                let sql = sql.chars().take(200).collect();
                self.rejected.push(Skipped { sql, line, calls: 1, reason });
            }
        }
    }
}

/// The header that the input starts with, if any, and all of the input.
fn peek(mut input: impl Read) -> Result<(Option<Header>, impl Read), LogError> {
    let mut start = Vec::new();
    input.by_ref().take(START_BYTES).read_to_end(&mut start)?;
    if start.contains(&0) {
        return Err(LogError::NotText);
    }
    Ok((Header::find(&String::from_utf8_lossy(&start)), std::io::Cursor::new(start).chain(input)))
}
