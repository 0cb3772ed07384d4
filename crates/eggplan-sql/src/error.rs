//! Errors and warnings, and the places in the SQL that they point at.

use std::fmt;
use std::ops::Range;

use sqlparser::tokenizer::{Location, Span};

pub(crate) type Result<T, E = SqlError> = std::result::Result<T, E>;

/// Why some SQL cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SqlError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: SqlErrorKind,
    message: String,
    help: Option<String>,
    place: Option<Span>,
    bytes: Option<Range<usize>>,
}

/// The sort of fault behind a [`SqlError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SqlErrorKind {
    /// The text is not SQL.
    Syntax,
    /// A name matches nothing.
    UnknownName,
    /// A name matches more than one thing.
    AmbiguousName,
    /// A value has the wrong type.
    Type,
    /// It breaks another of SQL's rules, as an aggregate in `WHERE` does.
    Invalid,
    /// It may be valid, but eggplan does not handle it.
    Unsupported,
    /// It is past one of the stated limits.
    TooLarge,
}

impl SqlError {
    /// The sort of fault.
    pub fn kind(&self) -> SqlErrorKind {
        self.0.kind
    }

    /// What is wrong, without the place or the help.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// A hint, such as the nearest name.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The bytes of the SQL that are at fault.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.bytes.clone()
    }

    /// The line where the fault starts, from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.place.map(|place| place.start.line as usize)
    }

    /// The column where the fault starts, in characters from 1.
    pub fn column(&self) -> Option<usize> {
        self.0.place.map(|place| place.start.column as usize)
    }

    /// An error without a place. The binder gives it that of the expression being bound.
    pub fn new(kind: SqlErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, message, help: None, place: None, bytes: None }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(SqlErrorKind::Invalid, message)
    }

    pub(crate) fn mistyped(message: impl Into<String>) -> Self {
        Self::new(SqlErrorKind::Type, message)
    }

    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(SqlErrorKind::Unsupported, format!("{what} is not supported"))
    }

    /// Points at `place`, unless the error already points somewhere more exact.
    pub(crate) fn at(mut self, place: Span) -> Self {
        if place.start.line > 0 {
            self.0.place.get_or_insert(place);
        }
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// The same, with this help if it has none.
    pub(crate) fn or_help(self, help: &str) -> Self {
        if self.0.help.is_some() { self } else { self.with_help(help) }
    }

    /// Turns the parser's lines and columns into bytes of `sql`.
    pub(crate) fn locate(mut self, sql: &Source<'_>) -> Self {
        self.0.bytes = self.0.place.map(|place| sql.bytes(place));
        self
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        if let (Some(line), Some(column)) = (self.line(), self.column()) {
            write!(f, " (line {line}, column {column})")?;
        }
        self.help().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl std::error::Error for SqlError {}

/// A part of a schema that was left out. The rest is loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// What was left out, such as `the index sales_note`.
    pub skipped: String,
    /// Why, and where.
    pub cause: SqlError,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "skipped {}: {}", self.skipped, self.cause)
    }
}

/// SQL text, indexed so that a line and a column lead to a byte without a scan.
pub(crate) struct Source<'a> {
    text: &'a str,
    /// The number of characters before each line.
    lines: Vec<usize>,
    /// For each character of several bytes, its position and the extra bytes up to its end.
    wide: Vec<(usize, usize)>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let (mut lines, mut wide) = (vec![usize::from(text.starts_with('\u{feff}'))], Vec::new());
        for (position, (byte, letter)) in text.char_indices().enumerate() {
            if letter == '\n' {
                lines.push(position + 1);
            } else if !letter.is_ascii() {
                wide.push((position, byte + letter.len_utf8() - position - 1));
            }
        }
        Self { text, lines, wide }
    }

    pub(crate) fn text(&self, place: Span) -> &'a str {
        &self.text[self.bytes(place)]
    }

    pub(crate) fn bytes(&self, place: Span) -> Range<usize> {
        let start = self.offset(place.start);
        start..self.offset(place.end).max(start)
    }

    fn offset(&self, location: Location) -> usize {
        let [line, column] = [location.line, location.column].map(|n| n.saturating_sub(1) as usize);
        let Some(position) = self.lines.get(line).map(|start| start + column) else {
            return self.text.len();
        };
        let before = self.wide.partition_point(|(wide, _)| *wide < position);
        let extra = self.wide[..before].last().map_or(0, |(_, extra)| *extra);
        (position + extra).min(self.text.len())
    }
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
