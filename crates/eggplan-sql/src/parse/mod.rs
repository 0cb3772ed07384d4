//! From text to sqlparser's syntax trees, within the stated limits and on enough stack.

mod grammar;
mod operators;
mod place;
mod plain;
mod statements;
mod tokens;

use sqlparser::ast;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};

use self::grammar::{Grammar, INVISIBLE};
pub(crate) use self::place::{name_place, place};
pub(crate) use self::statements::marked;
pub(crate) use self::tokens::{EXCLUSION_MARK, name_parameters};
use crate::error::Result;
use crate::{Dialect, SqlError, SqlErrorKind, limits};

/// The tokens of `sql`, without comments and without spaces of any kind.
pub(crate) fn tokenize(sql: &str, dialect: Dialect) -> Result<Vec<TokenWithSpan>> {
    let mut tokens = tokens::tokenize(sql, dialect)?;
    if !sql.is_ascii() {
        tokens.retain(|each| !matches!(each.token, Token::Char(it) if INVISIBLE.contains(&it)));
    }
    Ok(tokens)
}

/// Runs `read` on a parser of one statement. Every syntax tree must be dropped inside it.
///
/// `a + b + …` is parsed in a loop but dropped by recursion, so the stack is sized to the text.
pub(crate) fn with_parser<T>(
    mut tokens: Vec<TokenWithSpan>,
    dialect: Dialect,
    read: impl FnOnce(&mut Parser<'static>) -> Result<T>,
) -> Result<T> {
    const SPARE: usize = 256 << 10;
    const PER_LINK: usize = if cfg!(debug_assertions) { 4 << 10 } else { 1 << 10 };
    const PER_LEVEL: usize = if cfg!(debug_assertions) { 256 << 10 } else { 32 << 10 };
    let (links, levels) = measure(&tokens);
    limits::check(links, limits::OPERATORS, "keywords and operators")?;
    limits::check(levels, limits::NESTING, "levels of nesting")?;
    tokens::mend(&mut tokens);
    statements::mend(&mut tokens);
    let last = tokens.last().map_or(Span::empty(), |token| token.span);
    let mut parser = Parser::new(Grammar::of(dialect))
        .with_recursion_limit(limits::NESTING)
        .with_tokens_with_locations(tokens);
    let needed = SPARE + links * PER_LINK + levels * PER_LEVEL;
    stacker::maybe_grow(needed, needed + limits::NESTING * PER_LEVEL, || read(&mut parser))
        .map_err(|error| if error.kind() == SqlErrorKind::Syntax { error.at(last) } else { error })
}

/// The tokens that can each deepen a syntax tree by one, and the deepest nesting of brackets.
fn measure(tokens: &[TokenWithSpan]) -> (usize, usize) {
    let (mut links, mut level, mut deepest) = (0, 0_usize, 0);
    for each in tokens {
        match &each.token {
            Token::LParen => {
                level += 1;
                deepest = deepest.max(level);
            }
            Token::RParen => level = level.saturating_sub(1),
            Token::Word(word) if matches!(word.keyword, Keyword::NoKeyword | Keyword::NULL) => {}
            Token::Comma | Token::Period | Token::Number(..) | Token::SingleQuotedString(_) => {}
            Token::Placeholder(_) => {}
            _ => links += 1,
        }
    }
    (links, deepest)
}

/// Skips `EXPLAIN` and its options. Gives whether it was there, and whether it said `ANALYZE`.
pub(crate) fn explain(parser: &mut Parser) -> (bool, bool) {
    if !parser.parse_keyword(Keyword::EXPLAIN) {
        return (false, false);
    }
    let _ = parser.parse_keywords(&[Keyword::PLAN, Keyword::FOR])
        || parser.parse_keywords(&[Keyword::QUERY, Keyword::PLAN]);
    let mut analyze = parser.parse_keyword(Keyword::ANALYZE);
    let _ = parser.parse_keyword(Keyword::VERBOSE);
    if parser.peek_token_ref().token == Token::LParen && !starts_query(parser, 1) {
        loop {
            match parser.next_token().token {
                Token::RParen | Token::EOF => break,
                token if is_keyword(&token, Keyword::ANALYZE) => {
                    let next = &parser.peek_token_ref().token;
                    analyze = !is_word(next, "false") && !is_word(next, "off");
                }
                _ => {}
            }
        }
    }
    (true, analyze)
}

fn starts_query(parser: &Parser, ahead: usize) -> bool {
    let token = &parser.peek_nth_token_ref(ahead).token;
    *token == Token::LParen
        || [
            Keyword::SELECT,
            Keyword::WITH,
            Keyword::VALUES,
            Keyword::TABLE,
            Keyword::INSERT,
            Keyword::UPDATE,
            Keyword::DELETE,
        ]
        .into_iter()
        .any(|keyword| is_keyword(token, keyword))
}

/// Reads the one query that the rest of the text must be.
pub(crate) fn only_query(parser: &mut Parser) -> Result<Box<ast::Query>> {
    if !starts_query(parser, 0) {
        let first = parser.peek_token_ref();
        return Err(match &first.token {
            Token::EOF | Token::SemiColon => {
                SqlError::new(SqlErrorKind::Syntax, "there is no query")
            }
            Token::Word(word) if word.keyword != Keyword::NoKeyword => {
                SqlError::unsupported(word.value.to_uppercase())
                    .with_help("eggplan plans queries, INSERT, UPDATE and DELETE")
            }
            other => {
                SqlError::new(SqlErrorKind::Syntax, format!("expected a query, found {other}"))
            }
        }
        .at(first.span));
    }
    let query = parser.parse_query().or_syntax_error()?;
    let ended = parser.peek_token_ref().token == Token::SemiColon;
    while parser.consume_token(&Token::SemiColon) {}
    match expect_end(parser) {
        Err(error) if ended => Err(error.with_help("give one statement at a time")),
        end => end.map(|()| query),
    }
}

pub(crate) fn expect_end(parser: &Parser) -> Result<()> {
    let next = parser.peek_token_ref();
    if next.token == Token::EOF {
        return Ok(());
    }
    let message = format!("expected the end of the statement, found {}", next.token);
    Err(SqlError::new(SqlErrorKind::Syntax, message).at(next.span))
}

pub(crate) fn is_keyword(token: &Token, keyword: Keyword) -> bool {
    matches!(token, Token::Word(word) if word.keyword == keyword)
}

/// Whether the token is this word without quotes, which need not be one of sqlparser's keywords.
pub(crate) fn is_word(token: &Token, text: &str) -> bool {
    matches!(token, Token::Word(w) if w.quote_style.is_none() && w.value.eq_ignore_ascii_case(text))
}

/// sqlparser's message in the style of eggplan's.
fn sentence(message: &str) -> String {
    let message = message.replacen("Expected: ", "expected ", 1);
    let message = message.replacen("found: EOF", "found the end of the text", 1);
    let mut message = message.replacen("found: ", "found ", 1);
    message.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
    message
}

/// Splits the place off the end of sqlparser's message.
fn split_place(message: &str) -> Option<(&str, Span)> {
    let (message, place) = message.rsplit_once(" at Line: ")?;
    let (line, column) = place.split_once(", Column: ")?;
    let start = Location::new(line.parse().ok()?, column.parse().ok()?);
    let found = message.rsplit_once("found: ").map_or(1, |(_, token)| token.chars().count());
    Some((message, Span::new(start, Location::new(start.line, start.column + found as u64))))
}

/// Converts sqlparser's errors, where a `From` would put sqlparser in the public API.
pub(crate) trait Parsed<T> {
    fn or_syntax_error(self) -> Result<T>;
}

impl<T> Parsed<T> for std::result::Result<T, ParserError> {
    fn or_syntax_error(self) -> Result<T> {
        self.map_err(|error| match error {
            ParserError::RecursionLimitExceeded => {
                limits::exceeded(limits::NESTING, "levels of nesting")
            }
            ParserError::TokenizerError(message) | ParserError::ParserError(message) => {
                let (message, place) = split_place(&message).unwrap_or((&message, Span::empty()));
                SqlError::new(SqlErrorKind::Syntax, sentence(message)).at(place)
            }
        })
    }
}
