//! A short cut past sqlparser's tokenizer, for text that holds only the commonest tokens.
//!
//! That tokenizer makes a token of every space and grows each word letter by letter, which is a
//! sixth of the time from text to plan. Whatever is not plain is still left to it, whole.

use std::sync::LazyLock;

use hashbrown::HashMap;
use smallvec::SmallVec;
use sqlparser::keywords::{ALL_KEYWORDS, ALL_KEYWORDS_INDEX, Keyword};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Word};

/// The tokens that sqlparser would give, without spaces and comments. `None` unless all are plain.
pub(super) fn tokenize(sql: &str) -> Option<Vec<TokenWithSpan>> {
    if !sql.is_ascii() {
        return None;
    }
    let mut tokens = Vec::with_capacity((sql.len() / 4).min(1 << 12));
    let (mut at, mut line, mut line_start) = (0, 1, 0);
    while let Some(&first) = sql.as_bytes().get(at) {
        at += match first {
            b' ' | b'\t' | b'\r' => 1,
            b'\n' => {
                (line, line_start) = (line + 1, at + 1);
                1
            }
            b'-' if sql[at..].starts_with("--") => comment(&sql[at..])?,
            _ => {
                let (token, length) = token(&sql[at..], first)?;
                let place = |at: usize| Location::new(line, (at - line_start + 1) as u64);
                tokens.push(TokenWithSpan::new(token, Span::new(place(at), place(at + length))));
                length
            }
        };
    }
    Some(tokens)
}

/// The length of the comment at the start of `text`. Dialects differ on a lone carriage return.
fn comment(text: &str) -> Option<usize> {
    let line = &text[..run(text, |it| it != b'\n')];
    (!line.trim_end().contains('\r')).then_some(line.len())
}

/// The token at the start of `text`, and its length.
fn token(text: &str, first: u8) -> Option<(Token, usize)> {
    let next = |length: usize| text.as_bytes().get(length).copied().unwrap_or(b' ');
    Some(match first {
        b'a'..=b'z' | b'A'..=b'Z' => {
            let length = run(text, is_in_word);
            let word = word(&text[..length]);
            let is_prefix = matches!(next(length), b'\'' | b'"' | b'&' | b'$');
            // Data may follow a `COPY`.
            (!is_prefix && !super::is_keyword(&word, Keyword::COPY)).then_some((word, length))?
        }
        b'0'..=b'9' => {
            let number = &text[..run(text, |it| is_in_word(it) || it == b'.')];
            let is_plain = number
                .splitn(2, '.')
                .all(|part| !part.is_empty() && part.bytes().all(|digit| digit.is_ascii_digit()));
            is_plain.then(|| (Token::Number(number.to_owned(), false), number.len()))?
        }
        b'\'' | b'"' => {
            let end = 1 + run(&text[1..], |it| it != first && it != b'\n' && it != b'\r');
            (next(end) == first && next(end + 1) != first).then_some(())?;
            match first {
                b'"' => (Token::make_word(&text[1..end], Some('"')), end + 1),
                _ => (Token::SingleQuotedString(text[1..end].to_owned()), end + 1),
            }
        }
        b'.' if next(1).is_ascii_alphabetic() || matches!(next(1), b'*' | b'"') => {
            (Token::Period, 1)
        }
        b'(' => (Token::LParen, 1),
        b')' => (Token::RParen, 1),
        b',' => (Token::Comma, 1),
        b';' => (Token::SemiColon, 1),
        _ => {
            let length = run(text, |it| b"+-*/<>=!|%~^&#@?:`".contains(&it));
            (operator(&text[..length])?, length)
        }
    })
}

/// `Token::make_word`, whose binary search among the keywords takes longer than all the rest.
fn word(text: &str) -> Token {
    static KEYWORDS: LazyLock<HashMap<&[u8], Keyword>> = LazyLock::new(|| {
        ALL_KEYWORDS
            .iter()
            .map(|it| it.as_bytes())
            .zip(ALL_KEYWORDS_INDEX.iter().copied())
            .collect()
    });
    let mut upper = SmallVec::<[u8; 32]>::from_slice(text.as_bytes());
    upper.make_ascii_uppercase();
    let keyword = KEYWORDS.get(&upper[..]).copied().unwrap_or(Keyword::NoKeyword);
    Token::Word(Word { value: text.to_owned(), quote_style: None, keyword })
}

fn operator(text: &str) -> Option<Token> {
    Some(match text {
        "+" => Token::Plus,
        "-" => Token::Minus,
        "*" => Token::Mul,
        "/" => Token::Div,
        "=" => Token::Eq,
        "<" => Token::Lt,
        ">" => Token::Gt,
        "<=" => Token::LtEq,
        ">=" => Token::GtEq,
        "<>" | "!=" => Token::Neq,
        "||" => Token::StringConcat,
        "::" => Token::DoubleColon,
        _ => return None,
    })
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// How many bytes at the start of `text` belong.
fn run(text: &str, belongs: impl Fn(u8) -> bool) -> usize {
    text.bytes().position(|byte| !belongs(byte)).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use crate::Dialect;
    use crate::parse::tokens::tokenize_anything;

    #[test]
    fn the_tokens_and_their_places_are_sqlparsers() {
        let pieces = "select|FROM|copy|stdin|a|b|e|N|u|x|L|t_1|_|0|12|3.5|.|'|''|'a b'|'\\'|\"|\"Q\"|\
                      (|)|,|;|+|-|--|*|/|=|<|>|!|:|&|$|%|?|`|[| | | |\t|\n|\r";
        let pieces: Vec<_> = pieces.split('|').chain(["|", "||"]).collect();
        let (mut random, mut plain) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let sql: String =
                (0..random.u8(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let Some(tokens) = super::tokenize(&sql) else { continue };
            plain += 1;
            for dialect in [Dialect::Postgres, Dialect::Sqlite] {
                assert_eq!(
                    Some(&tokens),
                    tokenize_anything(&sql, dialect).as_ref().ok(),
                    "{sql:?}"
                );
            }
        }
        assert!(plain > 10_000, "{plain}");
    }
}
