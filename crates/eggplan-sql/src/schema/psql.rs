//! Takes psql's own commands out of a script. They are not SQL: no tokenizer of SQL can be relied on
//! to get past `\restrict 0Bk7` or `\echo it's done`.

use std::borrow::Cow;

use sqlparser::tokenizer::{Location, Span};

use crate::SqlError;
use crate::error::Result;

/// The script without each `\command`, which ends with its line. All else keeps its line and column.
pub(super) fn without_commands(script: &str) -> Result<Cow<'_, str>> {
    let is_dump = script.contains("pg_catalog.set_config('search_path', '', false)");
    if !is_dump && !script.contains('\\') {
        return Ok(script.into());
    }
    let (mut kept, mut rest) = (String::with_capacity(script.len()), script);
    let (mut first_word, mut has_data) = (None, false);
    while let Some(first) = rest.chars().next() {
        if first == '\\' {
            let (command, after) = rest.split_at(rest.find(['\r', '\n']).unwrap_or(rest.len()));
            // `\g` and its kin end a statement.
            if command.starts_with("\\g") {
                kept.push(';');
                first_word = None;
            }
            let words = command.to_ascii_lowercase();
            if let Some("\\i" | "\\ir" | "\\include" | "\\include_relative") =
                words.split_whitespace().next()
            {
                let start = Location::new(kept.matches('\n').count() as u64 + 1, 1);
                let error = SqlError::unsupported(format_args!("psql's {command}"));
                return Err(error
                    .with_help("load that file as a schema of its own")
                    .at(Span::new(start, start)));
            }
            let has_rows = words.starts_with("\\copy") && words.contains("from stdin");
            let (rows, after) =
                after.split_at(if has_rows { through(after, 0, "\n\\.") } else { 0 });
            kept.extend(rows.matches('\n'));
            rest = after;
            continue;
        }
        // In a dump it is part of an operator. SQLite's quote would take all up to the next one.
        if first == '`' && is_dump {
            kept.push('\u{7f}');
            rest = &rest[1..];
            continue;
        }
        let length = match first {
            ';' if std::mem::take(&mut has_data) => through(rest, 0, "\n\\."),
            _ => piece(rest, first),
        };
        let (piece, after) = rest.split_at(length);
        if first == ';' {
            first_word = None;
        } else if first.is_ascii_alphabetic() {
            has_data |= first_word.get_or_insert(piece).eq_ignore_ascii_case("copy")
                && piece.eq_ignore_ascii_case("stdin");
        }
        kept.push_str(piece);
        rest = after;
    }
    Ok(kept.into())
}

/// The length of the word, quoted text, comment or other character at the start of `text`.
fn piece(text: &str, first: char) -> usize {
    let word = |text: &str, extra| {
        text.find(|it: char| !it.is_alphanumeric() && it != '_' && it != extra)
            .unwrap_or(text.len())
    };
    match (first, text.as_bytes().get(1)) {
        ('\'' | '"' | '`', _) => through(text, 1, &text[..1]),
        ('e' | 'E', Some(b'\'')) => escaped_text(text),
        ('-', Some(b'-')) => text.find(['\r', '\n']).unwrap_or(text.len()),
        ('/', Some(b'*')) => block_comment(text),
        ('$', _) => {
            let end = 1 + word(&text[1..], '_');
            if text[end..].starts_with('$') { through(text, end + 1, &text[..=end]) } else { end }
        }
        _ if first.is_alphabetic() || first == '_' => word(text, '$'),
        _ => first.len_utf8(),
    }
}

/// The length up to and with the first `end` after `start`.
fn through(text: &str, start: usize, end: &str) -> usize {
    text[start..].find(end).map_or(text.len(), |at| start + at + end.len())
}

fn escaped_text(text: &str) -> usize {
    let mut at = 2;
    loop {
        at += match text.as_bytes().get(at..) {
            Some([b'\\', ..] | [b'\'', b'\'', ..]) => 2,
            Some([b'\'', ..]) => return at + 1,
            Some([_, ..]) => 1,
            _ => return text.len(),
        };
    }
}

fn block_comment(text: &str) -> usize {
    let (mut at, mut level) = (2, 1_usize);
    while level > 0 {
        (at, level) = match &text.as_bytes()[at..] {
            [b'/', b'*', ..] => (at + 2, level + 1),
            [b'*', b'/', ..] => (at + 2, level - 1),
            [_, ..] => (at + 1, level),
            [] => break,
        };
    }
    at
}
