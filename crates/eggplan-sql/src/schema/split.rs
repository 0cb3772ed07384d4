//! Splits a script into statements.

use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::psql;
use crate::error::{Result, Source};
use crate::parse::{is_word, tokenize};
use crate::{Dialect, SqlError, SqlErrorKind, limits, types};

pub(super) type Tokens = Vec<TokenWithSpan>;

pub(super) struct Script {
    pub(super) statements: Vec<Tokens>,
    /// Whether `pg_dump` wrote it, which it shows by emptying the search path.
    pub(super) is_dump: bool,
}

impl Script {
    pub(super) fn split(text: &str, source: &Source, dialect: Dialect) -> Result<Self> {
        let text =
            if dialect == Dialect::Sqlite { text.into() } else { psql::without_commands(text)? };
        let mut tokens = tokenize(&text, dialect)?;
        tokens.retain(|each| !matches!(each.token, Token::CopyData { .. }));
        let mut script = Self { statements: Vec::new(), is_dump: false };
        let (mut rest, mut doubles_backslashes) = (&tokens[..], false);
        while !rest.is_empty() {
            let (statement, after) = rest.split_at(length(rest)?);
            rest = after.get(1..).unwrap_or_default();
            script.is_dump |= configured_path(statement) == Some("");
            if starts(statement, "set standard_conforming_strings") {
                doubles_backslashes = statement.last().is_some_and(|it| is_word(&it.token, "off"));
            }
            let mut statement =
                if script.is_dump { shallow(statement) } else { with_names(statement, source) };
            for each in statement.iter_mut().filter(|_| doubles_backslashes) {
                if let Token::SingleQuotedString(text) = &mut each.token {
                    *text = text.replace(r"\\", r"\");
                }
            }
            script.statements.extend((!statement.is_empty()).then_some(statement));
        }
        Ok(script)
    }
}

/// Whether the tokens begin with these words.
pub(super) fn starts(tokens: &[TokenWithSpan], words: &str) -> bool {
    let is = |(at, word)| tokens.get(at).is_some_and(|it: &TokenWithSpan| is_word(&it.token, word));
    words.split(' ').enumerate().all(is)
}

/// The value in `SELECT set_config('search_path', value, …)`.
pub(super) fn configured_path(statement: &[TokenWithSpan]) -> Option<&str> {
    let call = statement.iter().take(4).position(|it| is_word(&it.token, "set_config"))?;
    match [2, 4].map(|ahead| statement.get(call + ahead).map(|it| &it.token)) {
        [Some(Token::SingleQuotedString(name)), Some(Token::SingleQuotedString(value))]
            if name == "search_path" && starts(statement, "select") =>
        {
            Some(value)
        }
        _ => None,
    }
}

/// The number of tokens before the semicolon that ends the first statement.
fn length(tokens: &[TokenWithSpan]) -> Result<usize> {
    let creates =
        |what| starts(tokens, "create") && tokens.iter().take(4).any(|it| is_word(&it.token, what));
    let is_rule = starts(tokens, "create rule") || starts(tokens, "create or replace rule");
    let (is_trigger, mut level, mut in_body) = (creates("trigger"), 0_usize, false);
    for (at, each) in tokens.iter().enumerate() {
        let (before, rest) = tokens.split_at(at);
        match &each.token {
            // The `END` of a `CASE` follows a value.
            _ if in_body => {
                in_body = !is_word(&each.token, "end")
                    || !(tokens[at - 1] == Token::SemiColon
                        || starts(&tokens[at.saturating_sub(2)..], "begin atomic"));
            }
            Token::SemiColon if level == 0 || !is_rule => return Ok(at),
            Token::LParen => level += 1,
            Token::RParen => level = level.saturating_sub(1),
            Token::Word(_) if level == 0 && at > 0 => {
                in_body = opens_body(rest, is_trigger) && starts(tokens, "create");
                if is_next_statement(before, rest) {
                    let message = format!("expected a semicolon, found {each}");
                    return Err(SqlError::new(SqlErrorKind::Syntax, message).at(each.span));
                }
            }
            _ => {}
        }
    }
    if in_body || (is_rule && level > 0) {
        let message = "this statement's BEGIN or bracket is never closed";
        return Err(SqlError::new(SqlErrorKind::Syntax, message).at(tokens[0].span));
    }
    Ok(tokens.len())
}

/// Whether a function's `BEGIN ATOMIC` or the `BEGIN` of SQLite's trigger comes next. Elsewhere
/// `begin` is a name.
fn opens_body(rest: &[TokenWithSpan], is_trigger: bool) -> bool {
    const ACTIONS: [&str; 7] =
        ["select", "insert", "update", "delete", "replace", "with", "values"];
    starts(rest, "begin")
        && (starts(&rest[1..], "atomic")
            || (is_trigger && ACTIONS.iter().any(|word| starts(&rest[1..], word))))
}

/// Whether `rest` cannot continue the statement `before`, and starts one that bears on queries.
fn is_next_statement(before: &[TokenWithSpan], rest: &[TokenWithSpan]) -> bool {
    let is_any = |tokens, choices: &[&str]| choices.iter().any(|words| starts(tokens, words));
    let last = &before[before.len() - 1..];
    let is_start = is_any(rest, &["create", "alter table", "alter foreign", "alter materialized"])
        || (starts(rest, "grant") && !starts(rest, "grant option"))
        || (is_any(
            rest,
            &[
                "drop table",
                "drop view",
                "drop index",
                "drop materialized",
                "alter view",
                "set search_path",
            ],
        ) && !is_any(before, &["alter", "create function", "create procedure", "create or"]));
    let continues = matches!(last[0].token, Token::Comma | Token::Period)
        || is_any(last, &["grant", "revoke", "for", "as"])
        || (starts(before, "alter default") && starts(rest, "grant") && !has_privileges(before))
        || (starts(before, "create schema") && is_schema_element(rest));
    is_start && !continues
}

fn has_privileges(statement: &[TokenWithSpan]) -> bool {
    statement.iter().any(|it| is_word(&it.token, "grant") || is_word(&it.token, "revoke"))
}

/// Whether a `CREATE SCHEMA` may hold this statement.
fn is_schema_element(rest: &[TokenWithSpan]) -> bool {
    starts(rest, "grant") || (starts(rest, "create") && !starts(rest, "create materialized"))
}

/// The statement with an ellipsis for whatever is nested too deeply to be read. Only the check or
/// view that holds it is then lost.
fn shallow(statement: &[TokenWithSpan]) -> Tokens {
    let mut level = 0_usize;
    let keep = |each: &TokenWithSpan| {
        let outside = level;
        level = match each.token {
            Token::LParen => level + 1,
            Token::RParen => level.saturating_sub(1),
            _ => level,
        };
        match (outside > limits::NESTING, level > limits::NESTING) {
            (false, false) => Some(unquoted(each)),
            (false, true) => Some(TokenWithSpan::new(Token::Char('…'), each.span)),
            (true, _) => None,
        }
    };
    statement.iter().filter_map(keep).collect()
}

/// `--quote-all-identifiers` quotes even the names of built-in types, which a parser knows as keywords.
fn unquoted(token: &TokenWithSpan) -> TokenWithSpan {
    match &token.token {
        Token::Word(word)
            if ["bpchar", "btree", "bytea", "date", "text"].contains(&&*word.value)
                || types::is_ordered(&word.value) =>
        {
            TokenWithSpan::new(Token::make_word(&word.value, None), token.span)
        }
        _ => token.clone(),
    }
}

/// The statement with each of SQLite's `[names]` as one token.
fn with_names(statement: &[TokenWithSpan], source: &Source) -> Tokens {
    let (mut tokens, mut kept, mut arrays) = (statement.iter(), Tokens::new(), 0_usize);
    while let Some(next) = tokens.next() {
        if *next == Token::LBracket && arrays == 0 && opens_name(kept.last(), next.span) {
            let (mut inside, mut end) = (Span::empty(), next.span);
            for each in tokens.by_ref() {
                end = each.span;
                if each.token == Token::RBracket {
                    break;
                }
                inside = inside.union(&each.span);
            }
            let name = Token::make_word(source.text(inside), Some('"'));
            kept.push(TokenWithSpan::new(name, next.span.union(&end)));
            continue;
        }
        arrays += usize::from(*next == Token::LBracket);
        arrays = arrays.saturating_sub(usize::from(*next == Token::RBracket));
        kept.push(next.clone());
    }
    kept
}

/// Whether `[` starts a name, rather than following an array or its type.
fn opens_name(before: Option<&TokenWithSpan>, bracket: Span) -> bool {
    before.is_some_and(|before| match before.token {
        Token::LParen | Token::Comma | Token::Period => true,
        _ => before.span.end != bracket.start && !is_word(&before.token, "array"),
    })
}
