//! The SQL that DuckDB gives back for tables, indexes, checks and views.
//!
//! A stored definition has DuckDB's meaning, and eggplan reads most SQL with PostgreSQL's:
//! `round(2.5::double)` is 3 there and 2 here. So one is read only if it keeps to what both agree on.

use eggplan::sql::sqlparser::dialect::PostgreSqlDialect;
use eggplan::sql::sqlparser::tokenizer::{Token, Tokenizer};

/// The words that may stand before a bracket: syntax, and the functions that mean the same in both.
const BEFORE_BRACKET: &str = "all and any as between by distinct else exists except filter from \
    having in intersect join not on or select then union using when where \
    abs avg cast coalesce count max min nullif sum";

/// What sorts, cuts or compares in a way of DuckDB's own.
const REFUSED: &str = "asof collate escape ilike interval limit offset order over positional \
    qualify recursive sample tablesample";

/// The types to which a string may be cast, as DuckDB spells `DATE '2024-01-01'` and `true`.
const OF_CONSTANTS: &str = "boolean date";

fn tokens(sql: &str) -> Option<Vec<Token>> {
    let mut tokens = Tokenizer::new(&PostgreSqlDialect {}, sql).tokenize().ok()?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_) | Token::SemiColon));
    Some(tokens)
}

fn is_among(token: &Token, words: &str) -> bool {
    matches!(token, Token::Word(word) if words.split(' ').any(|it| word.value.eq_ignore_ascii_case(it)))
}

fn is_keyword(token: &Token, words: &str) -> bool {
    is_among(token, words) && matches!(token, Token::Word(word) if word.quote_style.is_none())
}

/// The items of the first bracketed list.
fn list(tokens: &[Token]) -> Option<Vec<&[Token]>> {
    let mut start = tokens.iter().position(|token| *token == Token::LParen)? + 1;
    let (mut items, mut depth) = (Vec::new(), 0);
    for (at, token) in tokens.iter().enumerate().skip(start) {
        match token {
            Token::LParen | Token::LBracket | Token::LBrace => depth += 1,
            Token::Comma | Token::RParen if depth == 0 => {
                items.push(&tokens[start..at]);
                if *token == Token::RParen {
                    return Some(items);
                }
                start = at + 1;
            }
            Token::RParen | Token::RBracket | Token::RBrace => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether the statement may give some text a collation.
pub(crate) fn mentions_collation(sql: &str) -> bool {
    sql.to_ascii_lowercase().contains("collate")
}

/// For each column of a `CREATE TABLE`, whether it has a collation or may take on another's.
pub(crate) fn collated_columns(create_table: &str) -> Option<Vec<bool>> {
    let is_collated = |item: &[Token]| item.iter().any(|it| is_keyword(it, "collate generated"));
    Some(list(&tokens(create_table)?)?.into_iter().map(is_collated).collect())
}

/// The columns of a `CREATE INDEX`, unless it has an expression or a kind.
pub(crate) fn indexed_columns(create_index: &str) -> Option<Vec<String>> {
    let tokens =
        tokens(create_index).filter(|all| !all.iter().any(|it| is_keyword(it, "using")))?;
    let column = |item: &[Token]| match item {
        [Token::Word(word)] => Some(word.value.clone()),
        _ => None,
    };
    list(&tokens)?.into_iter().map(column).collect()
}

/// The query of a `CREATE VIEW` as eggplan reads it, and the names in it, if both agree on its meaning.
pub(crate) fn view_query(create_view: &str) -> Option<(String, Vec<String>)> {
    let tokens = tokens(create_view)?;
    let query = &tokens[tokens.iter().position(|token| is_keyword(token, "as"))? + 1..];
    let names = query.iter().filter_map(|token| match token {
        Token::Word(word) => Some(word.value.to_lowercase()),
        _ => None,
    });
    Some((agreed(query)?, names.collect()))
}

/// The same for an expression.
pub(crate) fn expression(sql: &str) -> Option<String> {
    agreed(&tokens(sql)?)
}

fn agreed(mut rest: &[Token]) -> Option<String> {
    use Token::*;
    let mut words = Vec::new();
    while !rest.is_empty() {
        let (word, length) = match rest {
            [name, LParen, RParen, ..] if is_among(name, "count_star") => ("count(*)".into(), 3),
            [cast, LParen, text @ SingleQuotedString(_), _, to @ Word(name), RParen, ..]
                if is_keyword(cast, "cast") && is_among(to, OF_CONSTANTS) =>
            {
                (format!("CAST({} AS {})", spelled(text), name.value), 6)
            }
            [word, ..] if is_keyword(word, REFUSED) || is_keyword(word, "cast") => return None,
            [word @ Word(_), LParen, ..] if !is_among(word, BEFORE_BRACKET) => return None,
            [DoubleTilde, ..] => ("LIKE".into(), 1),
            [ExclamationMarkDoubleTilde, ..] => ("NOT LIKE".into(), 1),
            // DuckDB reads a number with an exponent as a float.
            [Number(digits, _), ..] if digits.contains(['e', 'E']) => return None,
            [
                token @ (Word(_)
                | Number(..)
                | SingleQuotedString(_)
                | LParen
                | RParen
                | Comma
                | Period
                | Eq
                | Neq
                | Lt
                | Gt
                | LtEq
                | GtEq
                | Plus
                | Minus
                | Mul),
                ..,
            ] => (spelled(token), 1),
            _ => return None,
        };
        words.push(word);
        rest = &rest[length..];
    }
    Some(words.join(" "))
}

fn spelled(token: &Token) -> String {
    match token {
        Token::Word(word) if word.quote_style.is_some() => crate::connection::quoted(&word.value),
        Token::SingleQuotedString(text) => format!("'{}'", text.replace('\'', "''")),
        _ => token.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_both_engines_agree_on_is_read() {
        let read = |sql| expression(sql);
        assert_eq!(read("(\"a\"\"b\" !~~ 'it''s')").unwrap(), "( \"a\"\"b\" NOT LIKE 'it''s' )");
        assert_eq!(read("CAST('2024-01-01' AS \"DATE\")").unwrap(), "CAST('2024-01-01' AS DATE)");
        assert_eq!(read("count_star()").unwrap(), "count(*)");
        for sql in
            ["round(x)", "main.\"round\"(x)", "CAST(x AS INT)", "(a / 2)", "(a || b)", "1e30"]
        {
            assert_eq!(read(sql), None, "{sql}");
        }
    }

    #[test]
    fn a_collation_is_told_from_the_word_in_a_string() {
        let sql = "CREATE TABLE t(a ENUM('x', 'y'), b VARCHAR DEFAULT('collate'), c VARCHAR COLLATE nocase);";
        assert_eq!(collated_columns(sql).unwrap(), [false, false, true]);
    }
}
