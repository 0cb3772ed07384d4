//! `LIKE`, in time proportional to the text's length times the pattern's at worst.

use super::{EvalError, Evaluated, unsupported};
use crate::{LetterCase, LikeOptions};

#[derive(Clone, Copy, PartialEq)]
enum Token {
    AnyRun,
    AnyOne,
    Exactly(char),
}

pub(super) fn matches(text: &str, pattern: &str, options: LikeOptions) -> Evaluated<bool> {
    if options.case == LetterCase::Ignore && !(text.is_ascii() && pattern.is_ascii()) {
        return Err(unsupported("ILIKE outside ASCII, which depends on the locale"));
    }
    let fold = |c: char| if options.case == LetterCase::Exact { c } else { c.to_ascii_lowercase() };
    let tokens = tokenize(pattern, options.escape)?;
    let (mut rest, mut next) = (text.chars(), 0);
    // Only the latest `%` need ever take more: it can absorb whatever an earlier one could.
    let mut latest_run = None;
    loop {
        let token = tokens.get(next);
        next += 1;
        if token == Some(&Token::AnyRun) {
            latest_run = Some((rest.clone(), next));
            continue;
        }
        match (token, rest.next()) {
            (_, None) => return Ok(token.is_none()),
            (Some(Token::AnyOne), _) => {}
            (Some(Token::Exactly(wanted)), Some(found)) if fold(*wanted) == fold(found) => {}
            _ => {
                let Some((start, after)) = &mut latest_run else { return Ok(false) };
                start.next();
                (rest, next) = (start.clone(), *after);
            }
        }
    }
}

fn tokenize(pattern: &str, escape: Option<char>) -> Evaluated<Vec<Token>> {
    let dangling = || EvalError::Failed("a LIKE pattern must not end with its escape".into());
    let mut chars = pattern.chars();
    std::iter::from_fn(|| {
        Some(match chars.next()? {
            c if Some(c) == escape => chars.next().map(Token::Exactly).ok_or_else(dangling),
            '%' => Ok(Token::AnyRun),
            '_' => Ok(Token::AnyOne),
            c => Ok(Token::Exactly(c)),
        })
    })
    .collect()
}
