//! Names and strings as SQL.

use std::sync::LazyLock;

use eggplan::ir::TableName;
use regex::{Match, Regex};

pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(crate) fn string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(crate) fn qualified(table: &TableName) -> String {
    match &table.schema {
        Some(schema) => format!("{}.{}", quoted(schema), quoted(&table.name)),
        None => quoted(&table.name),
    }
}

/// The one spelling of all the names that SQLite takes for the same.
pub(crate) fn folded(name: &str) -> String {
    name.to_ascii_lowercase()
}

/// The words, literals and signs of SQLite's SQL, without its comments.
pub(crate) fn tokens(sql: &str) -> Vec<Match<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let comment = r"--[^\n]*|/\*.*?(?:\*/|$)";
        let quoted = r#"(?:'[^']*')+|(?:"[^"]*")+|(?:`[^`]*`)+|\[[^\]]*\]"#;
        let pattern = format!(r"(?s){comment}|{quoted}|[0-9A-Za-z_$[^\x00-\x7F]]+|[!-~]");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let is_comment = |token: &Match| ["--", "/*"].iter().any(|it| token.as_str().starts_with(it));
    TOKEN.find_iter(sql).filter(|token| !is_comment(token)).collect()
}

/// The part of `sql` from the first of these tokens to the last.
pub(crate) fn spanned<'a>(sql: &'a str, tokens: &[Match<'_>]) -> &'a str {
    tokens.first().zip(tokens.last()).map_or("", |(first, last)| &sql[first.start()..last.end()])
}

/// Whether the token is one of these keywords or signs.
pub(crate) fn is_any(token: &Match<'_>, words: &[&str]) -> bool {
    words.iter().any(|word| token.as_str().eq_ignore_ascii_case(word))
}

/// Whether the token spells this name, with or without quotes.
pub(crate) fn spells(token: &Match<'_>, name: &str) -> bool {
    let ticked = format!("`{}`", name.replace('`', "``"));
    is_any(token, &[name, &quoted(name), &format!("[{name}]"), &ticked])
}
