//! Splits a query into tokens, and mends those that sqlparser would not take.

use eggplan_ir::Query;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan, Tokenizer};

use super::{Grammar, is_keyword};
use crate::error::{Result, without_bom};
use crate::{Dialect, SqlError, SqlErrorKind};

/// sqlparser has no place for a frame's `EXCLUDE`, so it travels in the name of the window that
/// the frame builds on, after this mark. No name in SQL can hold the mark.
pub(crate) const EXCLUSION_MARK: char = '\0';

/// The tokens of `sql`, without spaces and comments.
pub(crate) fn tokenize(sql: &str, dialect: Dialect) -> Result<Vec<TokenWithSpan>> {
    if sql.contains(EXCLUSION_MARK) {
        return Err(SqlError::new(SqlErrorKind::Syntax, "the text holds a NUL character"));
    }
    let sql = without_bom(sql);
    if let Some(plain) = super::plain::tokenize(sql) {
        return Ok(plain);
    }
    let mut tokens = tokenize_anything(sql, dialect)?;
    if dialect == Dialect::Sqlite {
        number_parameters(&mut tokens, dialect);
        return Ok(tokens);
    }
    Ok(super::operators::join(tokens))
}

/// Gives the parameters of `query` the names that SQLite knows them by: `:id`, `@id` or `$id`.
pub(crate) fn name_parameters(mut query: Query, sql: &str, dialect: Dialect) -> Result<Query> {
    if dialect == Dialect::Sqlite && !query.parameters.is_empty() && sql.contains([':', '@', '$']) {
        let mut tokens = tokenize_anything(without_bom(sql), dialect)?;
        for (name, number) in number_parameters(&mut tokens, dialect).named {
            let position = usize::try_from(number - 1).unwrap_or(usize::MAX);
            if let Some(parameter) = query.parameters.get_mut(position) {
                parameter.name = Some(name.into());
            }
        }
    }
    Ok(query)
}

pub(super) fn tokenize_anything(sql: &str, dialect: Dialect) -> Result<Vec<TokenWithSpan>> {
    let mut tokens = Vec::with_capacity(sql.len().min(1 << 12));
    Tokenizer::new(Grammar::of(dialect), sql)
        .tokenize_with_location_into_buf(&mut tokens)
        .map_err(|error| {
            let place = Span::new(error.location, error.location);
            SqlError::new(SqlErrorKind::Syntax, super::sentence(&error.message)).at(place)
        })?;
    tokens.retain(|each| !matches!(each.token, Token::Whitespace(_)));
    Ok(tokens)
}

/// Numbers each parameter as `$n`, and moves each frame's `EXCLUDE`.
pub(super) fn mend(tokens: &mut Vec<TokenWithSpan>) {
    // SQLite's are numbers already.
    number_parameters(tokens, Dialect::Postgres);
    let (mut excludes, mut counts, mut tops) = (false, false, false);
    for each in tokens.iter_mut() {
        match &mut each.token {
            // The tokenizer gives `0x10` and `x'10'` alike, but for their length.
            Token::HexStringLiteral(digits)
                if each.span.end.column == each.span.start.column + digits.len() as u64 + 2 =>
            {
                each.token = Token::Number(format!("0x{digits}"), false);
            }
            Token::Word(word) => {
                excludes |= word.keyword == Keyword::EXCLUDE;
                tops |= word.keyword == Keyword::TOP;
                counts |= matches!(
                    word.keyword,
                    Keyword::FETCH | Keyword::PRECEDING | Keyword::FOLLOWING
                );
            }
            _ => {}
        }
    }
    // sqlparser forgets `LIMIT ALL`, which is a fence, as `LIMIT NULL` is.
    for at in 1..tokens.len() {
        if is_keyword(&tokens[at].token, Keyword::ALL)
            && is_keyword(&tokens[at - 1].token, Keyword::LIMIT)
        {
            tokens[at].token = Token::make_keyword("NULL");
        }
    }
    if tops {
        free_top(tokens);
    }
    if counts {
        *tokens = respell_counts(std::mem::take(tokens));
    }
    if excludes {
        *tokens = move_exclusions(std::mem::take(tokens));
    }
}

/// Makes one token of each parameter, and spells it `$n`.
fn number_parameters(tokens: &mut Vec<TokenWithSpan>, dialect: Dialect) -> Parameters {
    let is_sqlite = dialect == Dialect::Sqlite;
    let mut in_subscript = false;
    tokens.dedup_by(|next, start| {
        match next.token {
            Token::LBracket => in_subscript = !is_keyword(&start.token, Keyword::ARRAY),
            Token::RBracket => in_subscript = false,
            _ => {}
        }
        let continues = match (&start.token, &next.token) {
            // `tags[1:n]` is a slice.
            (Token::Colon, _) if in_subscript => false,
            (Token::AtSign, _) if !is_sqlite => false,
            (Token::Colon | Token::AtSign, Token::Word(_)) => true,
            (Token::Colon | Token::AtSign, Token::Number(..)) => is_sqlite,
            // The rest of `:1st`.
            (Token::Placeholder(name), Token::Word(word)) => {
                is_sqlite && !name.starts_with('?') && word.quote_style.is_none()
            }
            _ => false,
        } && start.span.end == next.span.start;
        if continues {
            let name = Token::Placeholder(format!("{start}{next}"));
            *start = TokenWithSpan::new(name, start.span.union(&next.span));
        }
        continues
    });
    let mut parameters = Parameters::default();
    for each in tokens {
        if let Token::Placeholder(name) = &mut each.token {
            // To SQLite `$2` is a name like any other.
            let may_be_number = !is_sqlite || name.starts_with('?');
            *name = format!("${}", parameters.number(name, may_be_number));
        }
    }
    parameters
}

#[derive(Default)]
struct Parameters {
    highest: u64,
    named: hashbrown::HashMap<String, u64>,
}

impl Parameters {
    fn number(&mut self, name: &str, may_be_number: bool) -> u64 {
        let next = self.highest.saturating_add(1);
        let number = match name.get(1..).unwrap_or_default() {
            "" => next,
            digits if may_be_number && digits.bytes().all(|b| b.is_ascii_digit()) => {
                digits.parse().unwrap_or(u64::MAX)
            }
            _ => *self.named.entry_ref(name).or_insert(next),
        };
        self.highest = self.highest.max(number);
        number
    }
}

/// `top` is a name like any other, unless a count follows it.
fn free_top(tokens: &mut [TokenWithSpan]) {
    let mut is_before_count = false;
    for each in tokens.iter_mut().rev() {
        if let Token::Word(word) = &mut each.token
            && word.keyword == Keyword::TOP
            && !is_before_count
        {
            word.keyword = Keyword::NoKeyword;
        }
        is_before_count = matches!(each.token, Token::Number(..) | Token::LParen);
    }
}

/// PostgreSQL writes `FETCH FIRST (2)` and `'1 day'::interval PRECEDING`. sqlparser takes only
/// `FETCH FIRST 2` and `'1 day' PRECEDING`, so a longer count in brackets becomes a `LIMIT`.
fn respell_counts(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let is = |each: &TokenWithSpan, keywords: &[Keyword]| {
        keywords.iter().any(|keyword| is_keyword(&each.token, *keyword))
    };
    let mut mended = Vec::with_capacity(tokens.len());
    let (mut open, mut last_open) = (Vec::new(), 0);
    for each in tokens {
        match each.token {
            Token::LParen => open.push(mended.len()),
            Token::RParen => last_open = open.pop().unwrap_or(0),
            _ => {}
        }
        mended.push(each);
        let length = mended.len();
        match &mended[..] {
            [.., close, rows, only]
                if *close == Token::RParen
                    && is(rows, &[Keyword::ROW, Keyword::ROWS])
                    && is(only, &[Keyword::ONLY])
                    && let Some(fetch) = last_open.checked_sub(2)
                    && mended.get(fetch).is_some_and(|it| is(it, &[Keyword::FETCH])) =>
            {
                mended.truncate(length - 2);
                mended.remove(fetch);
                mended[fetch].token = Token::make_keyword("LIMIT");
            }
            [.., fetch, _, open, _, close]
                if is(fetch, &[Keyword::FETCH])
                    && *open == Token::LParen
                    && *close == Token::RParen =>
            {
                mended.pop();
                mended.remove(length - 3);
            }
            [.., text, cast, interval, side]
                if matches!(text.token, Token::SingleQuotedString(_))
                    && *cast == Token::DoubleColon
                    && is(interval, &[Keyword::INTERVAL])
                    && is(side, &[Keyword::PRECEDING, Keyword::FOLLOWING]) =>
            {
                mended.drain(length - 3..length - 1);
            }
            _ => {}
        }
    }
    mended
}

fn move_exclusions(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut mended: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    let mut open = Vec::new();
    for each in tokens {
        if each.token == Token::LParen {
            open.push(mended.len() + 1);
        } else if each.token == Token::RParen
            && let Some(start) = open.pop()
            && let Some((length, what)) = exclusion(&mended[start..])
        {
            mended.truncate(mended.len() - length);
            match &mut mended[start].token {
                Token::Word(name) if name.keyword == Keyword::NoKeyword => {
                    name.value = format!("{}{EXCLUSION_MARK}{what}", name.value);
                }
                _ => {
                    let name = Token::make_word(&format!("{EXCLUSION_MARK}{what}"), None);
                    mended.insert(start, TokenWithSpan::new(name, each.span));
                }
            }
        }
        mended.push(each);
    }
    mended
}

/// How many of the last tokens spell an exclusion after a frame's bound, and its last word.
fn exclusion(tokens: &[TokenWithSpan]) -> Option<(usize, &'static str)> {
    let forms: [&[&str]; 4] = [&["current", "row"], &["group"], &["ties"], &["no", "others"]];
    let is = |token: &TokenWithSpan, word: &str| super::is_word(&token.token, word);
    forms.into_iter().find_map(|words| {
        let [bound, exclude, rest @ ..] = &tokens[tokens.len().checked_sub(words.len() + 2)?..]
        else {
            return None;
        };
        let spelled = ["preceding", "following", "row"].iter().any(|word| is(bound, word))
            && is(exclude, "exclude")
            && rest.iter().zip(words).all(|(token, word)| is(token, word));
        spelled.then_some((words.len() + 1, *words.last()?))
    })
}
