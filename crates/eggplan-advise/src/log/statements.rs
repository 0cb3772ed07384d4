//! Splits a stream of lines into statements, whether or not they end in semicolons.

use super::tokens::{Kind, is_one_of, tokens};

/// The words that open a statement when they open a line, once the one before is complete.
const OPENERS: &[&str] = &[
    "select",
    "with",
    "insert",
    "update",
    "delete",
    "begin",
    "commit",
    "rollback",
    "create",
    "drop",
    "alter",
    "explain",
    "pragma",
    "vacuum",
    "analyze",
    "show",
    "savepoint",
    "release",
    "start",
    "copy",
    "truncate",
    "grant",
    "reset",
    "deallocate",
];

/// The words after which a statement cannot be complete.
const JOINERS: &[&str] = &["union", "intersect", "except", "all", "distinct", "as", "for", "do"];

/// The words that open a statement whose body is still to come.
const PREAMBLES: &[&str] = &["with", "insert", "explain"];

pub(super) fn opens_statement(line: &str) -> bool {
    tokens(line).next().is_some_and(|(_, word)| is_one_of(word, OPENERS))
}

/// The statement that is being read.
#[derive(Default)]
pub(super) struct Splitter {
    text: String,
    /// How much of `text` has been scanned. The rest is an open quote or comment.
    scanned: usize,
    /// The line of its first token.
    line: Option<u64>,
    depth: usize,
    awaits_body: bool,
    awaits_more: bool,
    /// Whether a subquery could come next.
    awaits_query: bool,
    /// Whether it is a query, which has no `SET`.
    is_query: bool,
    open_cases: usize,
}

impl Splitter {
    /// Takes one more line, and hands each statement that it ends to `found`, with its first line.
    pub(super) fn push(&mut self, line: &str, number: u64, found: &mut impl FnMut(&str, u64)) {
        if self.ends_before(line, number) || self.text.len() > super::STATEMENT_BYTES {
            self.finish(found);
        }
        let mut text = std::mem::take(&mut self.text) + line;
        let (mut start, mut end) = (0, self.scanned);
        for (kind, token) in tokens(&text[end..]).take_while(|(kind, _)| *kind != Kind::Open) {
            end += token.len();
            match (kind, self.line) {
                (Kind::Symbol, first) if token == ";" => {
                    first.inspect(|&first| found(&text[start..end - 1], first));
                    (*self, start) = (Self::default(), end);
                }
                (Kind::Space, None) => start = end,
                (Kind::Space, _) => {}
                _ => self.note(token, number),
            }
        }
        text.drain(..start);
        (self.text, self.scanned) = (text, end - start);
    }

    fn ends_before(&self, line: &str, number: u64) -> bool {
        let Some((_, word)) = tokens(line).next() else { return false };
        let is = |wanted: &str| word.eq_ignore_ascii_case(wanted);
        let open = &self.text[self.scanned..];
        // A statement that was cut off must not swallow the rest of the log.
        if !open.is_empty() {
            let is_cut =
                open.starts_with('\'') && self.line == number.checked_sub(1) && is("select");
            return is_cut
                || (self.line.is_some()
                    && open.trim_end().ends_with(';')
                    && opens_statement(line));
        }
        if self.depth > 0 {
            return is("select") && !self.awaits_query;
        }
        let opens = opens_statement(line)
            || (self.is_query && (is("set") || (is("end") && self.open_cases == 0)));
        opens && !self.awaits_body && !self.awaits_more
    }

    fn note(&mut self, token: &str, number: u64) {
        if self.line.is_none() {
            (self.line, self.awaits_body) = (Some(number), is_one_of(token, PREAMBLES));
            self.is_query = is_one_of(token, &["select"]);
        }
        self.open_cases += usize::from(is_one_of(token, &["case"]));
        self.open_cases = self.open_cases.saturating_sub(is_one_of(token, &["end"]).into());
        self.awaits_query = matches!(token, "(" | ")") || is_one_of(token, JOINERS);
        match token {
            "(" => self.depth += 1,
            ")" => self.depth = self.depth.saturating_sub(1),
            _ if self.depth == 0 && self.awaits_body => {
                self.awaits_body = !is_one_of(token, &["select", "values", "update", "delete"]);
            }
            _ => {}
        }
        self.awaits_more = self.depth == 0 && is_one_of(token, JOINERS);
    }

    /// Ends the statement, if one has begun.
    pub(super) fn finish(&mut self, found: &mut impl FnMut(&str, u64)) {
        let Self { text, line, .. } = std::mem::take(self);
        line.inspect(|&line| found(&text, line));
    }
}
