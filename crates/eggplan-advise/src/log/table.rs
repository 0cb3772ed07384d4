//! Logs that are tables, such as an export of `pg_stat_statements`.

use std::borrow::Cow;
use std::io::Read;

use eggplan_csv::{ByteRecord, Row, Rows};
use itertools::Itertools;

use super::statements::opens_statement;
use super::tokens::{Kind, tokens};
use super::{LogError, QueryLog, STATEMENT_BYTES};

pub(super) const QUERY_COLUMNS: &[&str] = &[
    "query",
    "query text",
    "sql",
    "sql text",
    "statement",
    "query sample text",
    "digest text",
    "query string",
    "normalized query",
    "sql statement",
    "sql fulltext",
    "stmt",
];
const CALL_COLUMNS: &[&str] = &[
    "calls",
    "num calls",
    "total calls",
    "sum calls",
    "exec count",
    "runs",
    "hits",
    "cnt",
    "count",
    "call count",
    "executions",
    "execution count",
    "count star",
    "count *",
    "ncalls",
    "frequency",
];

/// Words that show a column of whole numbers to be something other than calls.
const OTHER_NUMBERS: &[&str] = &[
    "id",
    "userid",
    "dbid",
    "queryid",
    "pid",
    "oid",
    "session",
    "line",
    "rank",
    "time",
    "timestamp",
    "date",
    "duration",
    "latency",
    "elapsed",
    "ms",
    "seconds",
    "rows",
    "row",
    "bytes",
    "blks",
    "plans",
];

/// Where a table's header is, and what it says.
pub(super) struct Header {
    separator: u8,
    width: usize,
    query: usize,
    calls: Option<usize>,
    /// Whether `psql` has padded it, and so ends with `+` each line of a query but the last.
    is_aligned: bool,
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
        let lines = after_comments
            .split(['\r', '\n'])
            .filter(|it| !it.is_empty())
            .take(50)
            .take_while(|line| !is_sql(line));
        let tries = lines.cartesian_product(*b",;\t|");
        // A title may be one word such as "Query", so a line with more columns counts for more.
        tries
            .filter_map(|(line, separator)| Self::read(line, separator))
            .min_by_key(|it| it.width == 1)
    }

    fn read(line: &str, separator: u8) -> Option<Self> {
        let row = Rows::new(line.as_bytes(), separator).next()?.ok()?;
        let names: Vec<_> = row.cells.iter().map(plain).collect();
        let position = |wanted: &[&str]| {
            wanted.iter().find_map(|wanted| names.iter().position(|name| name == wanted))
        };
        let (query, calls) = (position(QUERY_COLUMNS)?, position(CALL_COLUMNS));
        let is_aligned = separator == b'|' && line.starts_with(' ');
        Some(Self { separator, width: names.len(), query, calls, is_aligned })
    }

    /// Reads the rows under the header. `input` starts at the file's start.
    pub(super) fn read_rows(&self, input: impl Read, log: &mut QueryLog) -> Result<(), LogError> {
        let (mut header, mut is_first, mut unfinished) = (None, true, None);
        for row in Rows::new(input, self.separator) {
            let Row { line, cells: row } = row?;
            let cells: Vec<_> = row.iter().map(String::from_utf8_lossy).collect();
            match &header {
                None => {
                    let text = cells.join(&char::from(self.separator).to_string());
                    let found = Self::read(&text, self.separator);
                    header = found.filter(|it| it.width == self.width).map(|_| row.clone());
                }
                Some(header) if unfinished.is_none() && (*header == row || is_filler(&cells)) => {}
                Some(header) => {
                    if std::mem::take(&mut is_first) {
                        self.require_no_hidden_calls(header, &cells)?;
                    }
                    let mut entry = self.entry(&cells, line);
                    if let Some(Entry { sql, calls, line }) = unfinished.take() {
                        entry = Entry { sql: sql + "\n" + &entry.sql, calls, line };
                    }
                    if self.is_aligned
                        && entry.sql.ends_with('+')
                        && entry.sql.len() <= STATEMENT_BYTES
                    {
                        entry.sql.pop();
                        unfinished = Some(entry);
                    } else {
                        entry.add_to(log);
                    }
                }
            }
        }
        unfinished.into_iter().for_each(|entry| entry.add_to(log));
        Ok(())
    }

    /// To count each query once would spoil the advice, if a column of another name has its calls.
    fn require_no_hidden_calls(
        &self,
        header: &ByteRecord,
        cells: &[Cow<'_, str>],
    ) -> Result<(), LogError> {
        let surplus = self.surplus(cells);
        let may_be_calls = |&(at, name): &(usize, &[u8])| {
            let cell = cells.get(if at > self.query { at + surplus } else { at });
            let name = plain(name);
            at != self.query
                && cell.is_some_and(|cell| count(cell.trim()).is_some())
                && !name.is_empty()
                && !name.split(' ').any(|word| OTHER_NUMBERS.contains(&word))
        };
        match header.iter().enumerate().find(may_be_calls).filter(|_| self.calls.is_none()) {
            Some((_, name)) => {
                Err(LogError::UnknownNumbers(String::from_utf8_lossy(name).trim().into()))
            }
            None => Ok(()),
        }
    }

    /// How many cells a row has too many.
    fn surplus(&self, cells: &[Cow<'_, str>]) -> usize {
        // A query that was saved without quotes falls apart at its commas.
        let filled =
            cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
        filled.saturating_sub(self.width)
    }

    fn entry(&self, cells: &[Cow<'_, str>], line: u64) -> Entry {
        let surplus = self.surplus(cells);
        let parts = cells.iter().skip(self.query).take(1 + surplus);
        let sql = parts.format(&char::from(self.separator).to_string()).to_string();
        let cell = |at| cells.get(if at > self.query { at + surplus } else { at });
        let calls = self.calls.map(|at| cell(at).map_or("", |cell| cell.trim()).to_owned());
        Entry { sql, calls, line }
    }
}

/// A query, and the cell of its calls if the table has those.
struct Entry {
    sql: String,
    calls: Option<String>,
    line: u64,
}

impl Entry {
    fn add_to(self, log: &mut QueryLog) {
        let (sql, line) = (self.sql.trim(), self.line);
        let sql = sql.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(sql);
        match self.calls.as_deref() {
            _ if sql.is_empty() => {}
            None => log.add_at(sql, 1, line),
            Some("") => log.reject(sql, line, "its number of calls is blank".into()),
            Some(cell) => match count(cell) {
                Some(calls) => log.add_at(sql, calls, line),
                None => log.reject(sql, line, format!("\"{cell}\" is not a number of calls")),
            },
        }
    }
}

/// A column's name in lower case, with single spaces between its words.
fn plain(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name).to_lowercase();
    let is_gap = |letter: char| letter.is_whitespace() || "_-\"()\u{feff}".contains(letter);
    name.split(is_gap).filter(|word| !word.is_empty()).join(" ")
}

/// Whether a row is blank, a rule, or the `(2 rows)` with which `psql` ends a table.
fn is_filler(cells: &[Cow<'_, str>]) -> bool {
    let text = cells.concat();
    let inside = text.trim().strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    let count = inside.and_then(|it| it.split_once(' ')).map(|(count, _)| count.parse::<u64>());
    text.chars().all(|it| it.is_whitespace() || "-+".contains(it))
        || count.is_some_and(|count| count.is_ok())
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
