//! Splits a script into statements, and helps to read one.

use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use crate::error::{Result, Source};
use crate::parse::{Parsed, is_keyword, is_word, tokenize};
use crate::{Dialect, SqlError, SqlErrorKind};

pub(super) type Tokens = Vec<TokenWithSpan>;

pub(super) fn statements(script: &str, dialect: Dialect) -> Result<Vec<Tokens>> {
    let source = Source::new(script);
    let mut tokens = tokenize(script, dialect)?.into_iter().peekable();
    let (mut all, mut statement, mut blocks) = (Vec::new(), Tokens::new(), 0_usize);
    while let Some(mut next) = tokens.next() {
        match &next.token {
            // A command of psql's, which ends with its line.
            Token::Backslash if statement.is_empty() => {
                while tokens.next_if(|each| each.span.start.line == next.span.start.line).is_some()
                {
                }
                continue;
            }
            Token::CopyData { .. } => continue,
            Token::SemiColon if blocks == 0 => {
                all.extend((!statement.is_empty()).then(|| std::mem::take(&mut statement)));
                continue;
            }
            Token::LBracket if opens_name(statement.last(), next.span) => {
                let (mut inside, mut end) = (Span::empty(), next.span);
                for each in tokens.by_ref() {
                    end = each.span;
                    if each.token == Token::RBracket {
                        break;
                    }
                    inside = inside.union(&each.span);
                }
                next = TokenWithSpan::new(
                    Token::make_word(source.text(inside), Some('"')),
                    next.span.union(&end),
                );
            }
            token if is_keyword(token, Keyword::BEGIN) && has_body(&statement) => blocks += 1,
            token if is_keyword(token, Keyword::CASE) && blocks > 0 => blocks += 1,
            token if is_keyword(token, Keyword::END) => blocks = blocks.saturating_sub(1),
            _ => {}
        }
        statement.push(next);
    }
    all.extend((!statement.is_empty()).then_some(statement));
    Ok(all)
}

/// Whether `[` starts one of SQLite's quoted names, rather than following an array or its type.
fn opens_name(before: Option<&TokenWithSpan>, bracket: Span) -> bool {
    before.is_some_and(|before| match before.token {
        Token::LParen | Token::Comma | Token::Period => true,
        _ => before.span.end != bracket.start && !is_keyword(&before.token, Keyword::ARRAY),
    })
}

/// Whether the statement may hold others between `BEGIN` and `END`.
fn has_body(statement: &[TokenWithSpan]) -> bool {
    let is_routine = |each: &TokenWithSpan| {
        ["trigger", "function", "procedure"].iter().any(|w| is_word(&each.token, w))
    };
    statement.iter().take(4).any(is_routine)
}

/// Takes these words, if they all come next.
pub(super) fn take(parser: &mut Parser, words: &str) -> bool {
    let found = sees(parser, words);
    if found {
        words.split(' ').for_each(|_| parser.advance_token());
    }
    found
}

pub(super) fn sees(parser: &Parser, words: &str) -> bool {
    words.split(' ').enumerate().all(|(n, word)| is_word(&parser.peek_nth_token_ref(n).token, word))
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

/// Whether the current item of a list is over.
pub(super) fn at_item_end(parser: &Parser) -> bool {
    matches!(parser.peek_token_ref().token, Token::Comma | Token::RParen | Token::EOF)
}

/// Passes over one token, or all that a bracket encloses.
pub(super) fn skip(parser: &mut Parser) {
    let mut level = 0_usize;
    loop {
        parser.advance_token();
        match parser.get_current_token().token {
            Token::LParen | Token::LBracket => level += 1,
            Token::RParen | Token::RBracket => level = level.saturating_sub(1),
            Token::EOF => return,
            _ => {}
        }
        if level == 0 {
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
