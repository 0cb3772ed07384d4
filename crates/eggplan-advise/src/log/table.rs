//! Logs that are tables, such as an export of `pg_stat_statements`.

use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};
use itertools::Itertools;

use super::statements::opens_statement;
use super::tokens::{Kind, tokens};
use super::{LogError, QueryLog};

pub(super) const QUERY_COLUMNS: &[&str] =
    &["query", "query text", "sql", "sql text", "statement", "query sample text", "digest text"];
const CALL_COLUMNS: &[&str] = &[
    "calls",
    "num calls",
    "total calls",
    "exec count",
    "runs",
    "hits",
    "cnt",
    "count",
    "call count",
    "executions",
    "execution count",
    "count star",
    "frequency",
];

/// Where a table's header is, and what it says.
pub(super) struct Header {
    separator: u8,
    width: usize,
    query: usize,
    calls: Option<usize>,
}

impl Header {
    /// The first line of `start` that names a query column, if no statement comes before it.
    pub(super) fn find(start: &str) -> Option<Self> {
        let is_sql = |line: &str| {
            let mut words = line.split_whitespace().map(str::to_lowercase);
            words.next().is_some_and(|first| {
                opens_statement(&first) && first.chars().all(char::is_alphabetic)
            })
        };
        let blank = tokens(start).take_while(|(kind, _)| *kind == Kind::Space);
        let blank: usize = blank.map(|(_, text)| text.len()).sum();
        let after_comments = &start[start[..blank].trim_end().len()..];
        let lines = after_comments.lines().take(50).take_while(|line| !is_sql(line));
        let tries = lines.cartesian_product(*b",;\t|");
        // A title may be one word such as "Query", so a line with more columns counts for more.
        tries
            .filter_map(|(line, separator)| Self::read(line, separator))
            .min_by_key(|it| it.width == 1)
    }

    fn read(line: &str, separator: u8) -> Option<Self> {
        let mut reader = ReaderBuilder::new().delimiter(separator).from_reader(line.as_bytes());
        let plain =
            |name: &str| name.trim().trim_matches('"').to_lowercase().replace(['_', '-'], " ");
        let names: Vec<_> = reader.headers().ok()?.iter().map(plain).collect();
        let position = |wanted: &[&str]| {
            wanted.iter().find_map(|wanted| names.iter().position(|name| name == wanted))
        };
        let (query, calls) = (position(QUERY_COLUMNS)?, position(CALL_COLUMNS));
        Some(Self { separator, width: names.len(), query, calls })
    }

    /// Reads the rows under the header. `input` starts at the file's start.
    pub(super) fn read_rows(&self, input: impl Read, log: &mut QueryLog) -> Result<(), LogError> {
        let mut builder = ReaderBuilder::new();
        let mut reader =
            builder.delimiter(self.separator).has_headers(false).flexible(true).from_reader(input);
        let (mut row, mut header) = (ByteRecord::new(), None);
        while reader.read_byte_record(&mut row).map_err(std::io::Error::from)? {
            let line = row.position().map_or(0, csv::Position::line);
            let cells: Vec<_> = row.iter().map(String::from_utf8_lossy).collect();
            if header.is_none() {
                let text = cells.join(&char::from(self.separator).to_string());
                header = Self::read(&text, self.separator)
                    .filter(|it| it.width == self.width)
                    .map(|_| row.clone());
            } else if header.as_ref() != Some(&row) {
                self.read_row(&cells, line, log);
            }
        }
        Ok(())
    }

    fn read_row(&self, cells: &[std::borrow::Cow<'_, str>], line: u64, log: &mut QueryLog) {
        // A query that was saved without quotes falls apart at its commas.
        let filled =
            cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
        let surplus = filled.saturating_sub(self.width);
        let parts = cells.iter().skip(self.query).take(1 + surplus);
        let sql = parts.format(&char::from(self.separator).to_string()).to_string();
        let sql = sql.trim();
        let sql = sql.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(sql);
        let calls =
            self.calls.and_then(|at| cells.get(if at > self.query { at + surplus } else { at }));
        match calls.map(|cell| cell.trim()).filter(|cell| !cell.is_empty()) {
            _ if sql.is_empty() => {}
            None => log.add_at(sql, 1, line),
            Some(cell) => match count(cell) {
                Some(calls) => log.add_at(sql, calls, line),
                None => log.reject(sql, line, format!("\"{cell}\" is not a number of calls")),
            },
        }
    }
}

/// A whole number as a spreadsheet may write it: `1234`, `1,234`, `1.234`, `1 234`, `1234.0`, `1.2E3`.
fn count(cell: &str) -> Option<u64> {
    let mut groups = cell.split([',', '.', ' ', '\'', '_', '\u{a0}', '\u{202f}']);
    let is_grouped = groups.next()?.len() <= 3 && groups.all(|group| group.len() == 3);
    let digits = cell.chars().filter(|letter| letter.is_alphanumeric() || *letter == '-');
    if let (true, Ok(number)) = (is_grouped, digits.collect::<String>().parse()) {
        return Some(number);
    }
    let number: f64 = cell.replace(',', ".").parse().ok()?;
    (number.is_finite() && number >= 0.0).then(|| number.round() as u64)
}
