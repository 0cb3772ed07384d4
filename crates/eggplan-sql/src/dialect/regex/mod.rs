//! PostgreSQL's regular expressions in the syntax of RE2, which Rust's `regex` shares.

mod longest;
mod syntax;

use eggplan_ir::{Expr, Value};
use itertools::Itertools;

use self::syntax::{Atom, Branch, Piece, WORD};

/// A call of `regexp_like` or `regexp_replace`.
pub(super) struct Regex {
    /// The pattern, with its flags in it.
    pub pattern: String,
    /// What replaces a match, in which `\0` is the match, `\1` a group and `\\` a backslash.
    pub replacement: String,
    /// Whether every match is replaced.
    pub global: bool,
    /// Whether the pattern captures anything.
    pub has_group: bool,
}

/// How the engine's `\b` tells words apart.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Words {
    Ascii,
    Unicode,
}

/// The call with these arguments after its text, or else what cannot be translated.
pub(super) fn translate(replaces: bool, arguments: &[Expr], words: Words) -> Result<Regex, String> {
    let constants: Option<Vec<_>> =
        arguments.iter().map(|each| each.as_literal().and_then(Value::as_str)).collect();
    let (written, replacement, flags) = match (replaces, constants.as_deref()) {
        (false, Some([pattern, flags @ ..])) => (*pattern, "", flags.concat()),
        (true, Some([pattern, replacement, flags @ ..])) => {
            (*pattern, *replacement, flags.concat())
        }
        _ => {
            return Err(
                "a regular expression, its flags or its replacement that is not a constant"
                    .to_owned(),
            );
        }
    };
    let refusal = || format!("the regular expression {written:?}");
    let mut speller = Speller { words, replaces, by_line: false, groups: 0 };
    let (mut ignores_case, mut global) = (false, false);
    for flag in flags.chars() {
        match flag {
            'i' | 'c' => ignores_case = flag == 'i',
            'n' | 'm' | 's' => speller.by_line = flag != 's',
            'g' if replaces => global = true,
            _ => return Err(format!("the flag {flag:?} of a regular expression")),
        }
    }
    let plain = written.strip_prefix("(?i)").inspect(|_| ignores_case = true).unwrap_or(written);
    let mut branches = syntax::parse(plain).ok_or_else(refusal)?;
    // Only PostgreSQL replaces an empty match right after another match.
    let repeats_empty = global && !replacement.is_empty() && can_be_empty(&branches);
    if replaces && (repeats_empty || !longest::put_first(&mut branches)) {
        return Err(refusal() + ", whose match could be another,");
    }
    let body = speller.branches(&branches, true).ok_or_else(refusal)?;
    let flags =
        [if speller.by_line { "m" } else { "s" }, if ignores_case { "i" } else { "" }].concat();
    let replacement = respelled(replacement, speller.groups);
    Ok(Regex {
        pattern: format!("(?{flags}){body}"),
        replacement,
        global,
        has_group: speller.groups > 0,
    })
}

/// The pattern of `substring(text FROM pattern)`, which must find the match that a replacement would.
pub(super) fn search(pattern: &Expr, words: Words) -> Result<Regex, String> {
    translate(true, &[pattern.clone(), Expr::literal("")], words)
}

fn can_be_empty(branches: &[Branch]) -> bool {
    let is_skipped = |piece: &Piece| match &piece.atom {
        Atom::Group { branches, .. } if can_be_empty(branches) => true,
        _ => piece.is_optional() || piece.is_empty_width(),
    };
    branches.iter().any(|branch| branch.iter().all(is_skipped))
}

fn respelled(replacement: &str, groups: u32) -> String {
    let (mut text, mut rest) = (String::new(), replacement.chars());
    while let Some(letter) = rest.next() {
        if letter != '\\' {
            text.push(letter);
            continue;
        }
        match rest.next() {
            Some('&') => text += r"\0",
            Some(digit @ '1'..='9') if digit.to_digit(10) > Some(groups) => {}
            Some(digit @ '1'..='9') => text.extend(['\\', digit]),
            other => text.extend(r"\\".chars().chain(other.filter(|other| *other != '\\'))),
        }
    }
    text
}

struct Speller {
    words: Words,
    replaces: bool,
    by_line: bool,
    groups: u32,
}

impl Speller {
    fn branches(&mut self, branches: &[Branch], is_whole: bool) -> Option<String> {
        let mut texts = Vec::new();
        for branch in branches {
            let pieces = (0..branch.len()).map(|at| self.piece(branch, at, is_whole));
            texts.push(pieces.collect::<Option<String>>()?);
        }
        Some(texts.iter().join("|"))
    }

    fn piece(&mut self, branch: &[Piece], at: usize, is_whole: bool) -> Option<String> {
        let Piece { atom, quantifier } = &branch[at];
        let atom = match atom {
            Atom::Letter(letter) => syntax::escaped(*letter),
            Atom::Any => ".".to_owned(),
            Atom::Anchor(anchor) => (*anchor).to_owned(),
            Atom::Class { members, negated: false } => format!("[{members}]"),
            // `\D` and `\W` take a newline even then, and this cannot tell them from `[^0-9]`.
            Atom::Class { .. } if self.by_line => return None,
            Atom::Class { members, .. } => format!("[^{members}]"),
            Atom::Group { branches, captures } => {
                self.groups += u32::from(*captures);
                format!(
                    "({}{})",
                    if *captures { "" } else { "?:" },
                    self.branches(branches, false)?
                )
            }
            Atom::Boundary(kind) if self.words == Words::Unicode => match kind {
                'm' => r"\<",
                'M' => r"\>",
                'y' => r"\b",
                _ => r"\B",
            }
            .to_owned(),
            // At either end of a mere test, the character beside the word may be part of the match.
            Atom::Boundary(_) if self.replaces || !is_whole => return None,
            Atom::Boundary('m' | 'y') if at == 0 && is_word(branch.get(1), <[_]>::first) => {
                format!("(?:^|[^{WORD}])")
            }
            Atom::Boundary('M' | 'y')
                if at + 1 == branch.len() && is_word(branch[..at].last(), <[_]>::last) =>
            {
                format!("(?:$|[^{WORD}])")
            }
            Atom::Boundary(_) => return None,
        };
        Some(atom + quantifier)
    }
}

/// Whether the piece has a letter or a digit at the given end, whatever it matches.
fn is_word(piece: Option<&Piece>, end: fn(&[Piece]) -> Option<&Piece>) -> bool {
    piece.filter(|piece| !piece.is_optional()).is_some_and(|piece| match &piece.atom {
        Atom::Letter(letter) => letter.is_alphabetic() || letter.is_ascii_digit(),
        Atom::Class { members, negated: false } => {
            [WORD, r"\pL", "0-9", "a-z", "A-Z", "A-Za-z", "a-zA-Z"].contains(&members.as_str())
        }
        Atom::Group { branches, .. } => branches.iter().all(|branch| is_word(end(branch), end)),
        _ => false,
    })
}
