//! PostgreSQL's operators, which are any run of certain characters.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::is_word;

const CHARACTERS: &str = "+-*/<>=~!@#%^&|?";

/// The words after which `?` is a parameter, since an operand must follow them.
const BEFORE_OPERAND: &str = "all and between both by case distinct else escape first for from \
    having ilike in interval leading like limit next not offset on or placing range returning rows \
    select symmetric then to trailing variadic when where zone";

/// Joins the tokens that PostgreSQL reads as one operator, such as `<` and `->`.
pub(super) fn join(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let touch = |pair: &[TokenWithSpan]| {
        pair[0].span.end == pair[1].span.start && pair.iter().all(may_be_symbol)
    };
    if !tokens.windows(2).any(touch) && !tokens.iter().any(is_mark) {
        return tokens;
    }
    let (mut joined, mut rest) = (Vec::<TokenWithSpan>::with_capacity(tokens.len()), &tokens[..]);
    while let [first, others @ ..] = rest {
        let (symbol, length) = operator(joined.last(), rest);
        if length > 1 || (length == 1 && is_mark(first)) {
            // JDBC doubles the `?` of an operator.
            let symbol = Token::CustomBinaryOperator(symbol.replace("??", "?"));
            joined.push(TokenWithSpan::new(symbol, first.span.union(&rest[length - 1].span)));
            rest = &rest[length..];
        } else {
            joined.push(first.clone());
            rest = others;
        }
    }
    joined
}

/// The operator at the start of `tokens`, and how many of them it takes.
fn operator(before: Option<&TokenWithSpan>, tokens: &[TokenWithSpan]) -> (String, usize) {
    /// PostgreSQL's limit on a name.
    const LONGEST: usize = 63;
    let (mut symbol, mut length) = (String::new(), 0);
    for (at, each) in tokens.iter().enumerate().take(LONGEST) {
        let is_operator = match &each.token {
            _ if !may_be_symbol(each) && !is_mark(each) => false,
            _ if at > 0 && tokens[at - 1].span.end != each.span.start => false,
            // In `id=?` it is a parameter, and in `doc ? 'a'` and `doc @? '$.a'` it is not.
            _ if is_mark(each) => {
                ["", "?", "@"].contains(&&*symbol) && before.is_some_and(ends_operand)
            }
            token => token.to_string().chars().all(|letter| CHARACTERS.contains(letter)),
        };
        if !is_operator {
            break;
        }
        (symbol, length) = (symbol + &each.to_string(), at + 1);
    }
    // `a<-1` is `a < -1`: only an operator that the standard lacks may end in a sign.
    while !symbol.contains(|letter| "~!@#%^&|?".contains(letter))
        && length > 1
        && matches!(tokens[length - 1].token, Token::Plus | Token::Minus)
    {
        symbol.pop();
        length -= 1;
    }
    (symbol, length)
}

/// A quick test that rules out the commonest other tokens.
fn may_be_symbol(token: &TokenWithSpan) -> bool {
    use Token::*;
    !matches!(
        token.token,
        Word(_)
            | Number(..)
            | SingleQuotedString(_)
            | Placeholder(_)
            | Comma
            | Period
            | LParen
            | RParen
            | DoubleColon
            | SemiColon
    )
}

fn is_mark(token: &TokenWithSpan) -> bool {
    matches!(&token.token, Token::Placeholder(name) if name == "?")
}

fn ends_operand(token: &TokenWithSpan) -> bool {
    match &token.token {
        word @ Token::Word(_) => !BEFORE_OPERAND.split(' ').any(|each| is_word(word, each)),
        Token::RParen | Token::RBracket | Token::SingleQuotedString(_) => true,
        Token::Placeholder(_) => true,
        _ => false,
    }
}
