//! Splits a stream of lines into statements, whether or not they end in semicolons.

use super::tokens::{Kind, is_one_of, tokens};

/// The words that open a statement when they open a line, once the one before is complete.
const OPENERS: &[&str] = &[
    "select", "with", "insert", "update", "delete", "begin", "commit", "rollback", "create",
    "drop", "alter", "explain", "pragma", "vacuum", "analyze", "show",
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
}

impl Splitter {
    /// Takes one more line, and hands each statement that it ends to `found`, with its first line.
    pub(super) fn push(&mut self, line: &str, number: u64, found: &mut impl FnMut(&str, u64)) {
        let is_open = self.scanned < self.text.len();
        let is_complete = !is_open && self.depth == 0 && !self.awaits_body && !self.awaits_more;
        // A quote that is never closed must not swallow the rest of the log.
        let is_broken = is_open && self.line.is_some() && self.text.trim_end().ends_with(';');
        if ((is_complete || is_broken) && opens_statement(line))
            || self.text.len() > super::STATEMENT_BYTES
        {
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

    fn note(&mut self, token: &str, number: u64) {
        if self.line.is_none() {
            (self.line, self.awaits_body) = (Some(number), is_one_of(token, PREAMBLES));
        }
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
