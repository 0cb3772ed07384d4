//! Statements that differ only in their literals.

use std::hash::BuildHasher;

use super::parameters::runnable;
use super::tokens::{Kind, tokens};

/// The most statements that are kept of one shape.
const SAMPLES: usize = 8;

/// A statement with its literals blanked, and a hash of each of them.
pub(super) fn fingerprint(sql: &str) -> (String, Vec<u64>) {
    let (mut text, mut literals) = (String::with_capacity(sql.len()), Vec::<u64>::new());
    let hash = |token| foldhash::fast::FixedState::default().hash_one(token);
    for (kind, token) in tokens(sql) {
        match kind {
            Kind::Space => continue,
            Kind::Symbol if token == ";" => continue,
            Kind::Literal if token.parse::<u16>().is_ok() && awaits_position(&text) => {
                text.push_str(token)
            }
            Kind::Literal => {
                let is_negative = text.strip_suffix("- ").is_some_and(|before| {
                    before.trim_end().ends_with(['=', '<', '>', '(', ','])
                        || ["between ", "and "].iter().any(|word| before.ends_with(word))
                });
                text.truncate(text.len() - 2 * usize::from(is_negative));
                let literal = hash(token) ^ u64::from(is_negative);
                // A list is one literal, whatever its length.
                if let (true, Some(list)) = (text.ends_with("in ( ? , "), literals.last_mut()) {
                    *list = list.rotate_left(7) ^ literal;
                    text.truncate(text.len() - 2);
                    continue;
                }
                literals.push(literal);
                text.push('?');
            }
            Kind::Word => text.extend(token.chars().map(|letter| letter.to_ascii_lowercase())),
            _ => text.push_str(token),
        }
        text.push(' ');
    }
    (text, literals)
}

/// Whether a number after `text` is the position of a column, as in `ORDER BY 2, 1`.
fn awaits_position(text: &str) -> bool {
    let is_position = |word: &str| word.bytes().all(|digit| digit.is_ascii_digit());
    let mut before = text.split_whitespace().rev();
    text.ends_with(" by ")
        || (text.ends_with(", ")
            && before.find(|word| !is_position(word) && ![",", "asc", "desc"].contains(word))
                == Some("by"))
}

/// All the statements of one shape.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    /// Where it first appears.
    pub(crate) line: u64,
    pub(crate) calls: u64,
    /// The first statement, then enough others to show each literal that varies.
    pub(crate) samples: Vec<String>,
    /// The first statement's literals, while no other has differed in them.
    constant: Vec<Option<u64>>,
}

impl Shape {
    pub(super) fn new(sql: &str, literals: &[u64], line: u64) -> Self {
        let constant = literals.iter().copied().map(Some).collect();
        Self { line, calls: 0, samples: vec![runnable(sql)], constant }
    }

    /// Counts a statement, and gives the bytes that this added.
    pub(super) fn count(&mut self, sql: &str, literals: &[u64], calls: u64) -> usize {
        self.calls = self.calls.saturating_add(calls);
        let mut shows_more = false;
        for (first, literal) in self.constant.iter_mut().zip(literals) {
            shows_more |= first.take_if(|first| first != literal).is_some();
        }
        if !shows_more || self.samples.len() == SAMPLES {
            return 0;
        }
        self.samples.push(runnable(sql));
        sql.len()
    }
}
