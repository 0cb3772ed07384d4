//! Helps to read a statement.

use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use crate::error::Result;
use crate::parse::{Parsed, is_word};
use crate::{SqlError, SqlErrorKind};

/// Takes these words, if they all come next.
pub(super) fn take(parser: &mut Parser, words: &str) -> bool {
    let found = sees(parser, words);
    if found {
        words.split(' ').for_each(|_| parser.advance_token());
    }
    found
}

pub(super) fn sees(parser: &Parser, words: &str) -> bool {
    // In `public.options` the second word is a name, whatever it spells.
    (parser.index() == 0 || parser.get_current_token().token != Token::Period)
        && (words.split(' ').enumerate())
            .all(|(n, word)| is_word(&parser.peek_nth_token_ref(n).token, word))
}

pub(super) fn take_any(parser: &mut Parser, choices: &[&str]) -> bool {
    choices.iter().any(|words| take(parser, words))
}

pub(super) fn expect(parser: &mut Parser, words: &str) -> Result<()> {
    if take(parser, words) { Ok(()) } else { Err(expected(parser, &words.to_uppercase())) }
}

pub(super) fn expected(parser: &Parser, what: &str) -> SqlError {
    let next = parser.peek_token_ref();
    let found =
        if next.token == Token::EOF { "the end of the statement".into() } else { next.to_string() };
    SqlError::new(SqlErrorKind::Syntax, format!("expected {what}, found {found}")).at(next.span)
}

pub(super) fn sees_bracket(parser: &Parser) -> bool {
    parser.peek_token_ref().token == Token::LParen
}

pub(super) fn at_end(parser: &Parser) -> bool {
    parser.peek_token_ref().token == Token::EOF
}

/// Whether the current item of a list is over.
pub(super) fn at_item_end(parser: &Parser) -> bool {
    matches!(parser.peek_token_ref().token, Token::Comma | Token::RParen | Token::EOF)
}

/// Passes over one token, or all that a bracket or a `CASE` encloses.
pub(super) fn skip(parser: &mut Parser) {
    let (mut level, mut cases) = (0_usize, 0_usize);
    loop {
        if level == 0 {
            cases += usize::from(sees(parser, "case"));
            cases = cases.saturating_sub(usize::from(sees(parser, "end")));
        }
        parser.advance_token();
        match parser.get_current_token().token {
            Token::LParen | Token::LBracket => level += 1,
            Token::RParen | Token::RBracket => level = level.saturating_sub(1),
            Token::EOF => return,
            _ => {}
        }
        if level == 0 && cases == 0 {
            return;
        }
    }
}

pub(super) fn skip_item(parser: &mut Parser) {
    while !at_item_end(parser) {
        skip(parser);
    }
}

/// Returns to an earlier token.
pub(super) fn rewind(parser: &mut Parser, index: usize) {
    while parser.index() > index {
        parser.prev_token();
    }
}

/// Reads `(item, item, …)`.
pub(super) fn list<T>(
    parser: &mut Parser,
    mut item: impl FnMut(&mut Parser) -> Result<T>,
) -> Result<Vec<T>> {
    parser.expect_token(&Token::LParen).or_syntax_error()?;
    let mut items = Vec::new();
    if parser.consume_token(&Token::RParen) {
        return Ok(items);
    }
    loop {
        items.push(item(parser)?);
        if parser.consume_token(&Token::RParen) {
            return Ok(items);
        }
        if !parser.consume_token(&Token::Comma) {
            return Err(expected(parser, "a comma or a closing bracket"));
        }
    }
}

/// Reads `(name [= value], …)`. `read` is given each name in lower case, and may read its value.
pub(super) fn settings(
    parser: &mut Parser,
    mut read: impl FnMut(&mut Parser, &str) -> Result<()>,
) -> Result<()> {
    let setting = |parser: &mut Parser| {
        let name = parser.parse_identifier().or_syntax_error()?.value.to_ascii_lowercase();
        let _ = parser.consume_token(&Token::Eq);
        read(parser, &name).map(|()| skip_item(parser))
    };
    list(parser, setting).map(drop)
}

/// Whether the value of a setting, which comes next, is true. So is none.
pub(super) fn is_true(parser: &Parser) -> bool {
    let value = parser.peek_token_ref().to_string().to_ascii_lowercase();
    let value = value.trim_matches(['\'', '"']);
    at_item_end(parser) || value == "on" || value.starts_with(['t', 'y', '1'])
}
