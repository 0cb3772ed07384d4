//! Why a plan cannot be read or written.

use std::fmt::{self, Display};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// The most steps of a place that are kept. They are the innermost.
const STEPS: usize = 16;

/// Why a plan cannot be read or written, and where in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// From the inside out.
    steps: Vec<String>,
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The plan breaks a rule of Substrait, or disagrees with the catalog.
    Invalid,
    /// The catalog lacks a table or a column.
    UnknownName,
    /// The plan holds something that cannot be carried.
    Unsupported,
    /// The plan is past one of the [`limits`](crate::limits).
    TooLarge,
}

impl Error {
    /// Its sort.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The way to the fault, such as `root.input.filter.condition`. It is empty for the whole plan.
    pub fn place(&self) -> String {
        Vec::from_iter(self.steps.iter().rev().map(String::as_str)).join(".")
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), steps: Vec::new() }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.steps.is_empty() {
            write!(f, "{}: ", self.place())?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub(crate) fn invalid(message: impl Display) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

pub(crate) fn unsupported(what: impl Display) -> Error {
    Error::new(ErrorKind::Unsupported, format_args!("{what} is not supported"))
}

pub(crate) fn required<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| invalid(format_args!("`{name}` is missing")))
}

pub(crate) fn at_most(count: usize, limit: usize, what: &str) -> Result<()> {
    let message = format_args!("the limit of {limit} {what} is exceeded");
    if count > limit { Err(Error::new(ErrorKind::TooLarge, message)) } else { Ok(()) }
}

/// Adds a step to an error's place, on its way out.
pub(crate) trait Within {
    fn within(self, step: impl Display) -> Self;
}

impl<T> Within for Result<T> {
    fn within(self, step: impl Display) -> Self {
        self.map_err(|mut error| {
            match error.steps.len() {
                ..STEPS => error.steps.push(step.to_string()),
                STEPS => error.steps.push("…".into()),
                _ => {}
            }
            error
        })
    }
}
