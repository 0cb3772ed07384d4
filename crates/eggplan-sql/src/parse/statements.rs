//! Respells the clauses of writes, locks and table functions that sqlparser has no place for.
//!
//! Each becomes one that it does take, around a name that starts with [`MARK`].

use sqlparser::ast::Ident;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::{EXCLUSION_MARK as MARK, is_keyword};

/// What follows the mark, if the name was made here.
pub(crate) fn marked(name: &Ident) -> Option<&str> {
    name.value.strip_prefix(MARK)
}

pub(super) fn mend(tokens: &mut Vec<TokenWithSpan>) {
    let is_odd = |three: &[TokenWithSpan]| match &three[0].token {
        Token::Word(word) => match word.keyword {
            Keyword::FOR | Keyword::CONFLICT | Keyword::SET => true,
            Keyword::ROWS => is_keyword(&three[1].token, Keyword::FROM),
            Keyword::REPLACE => is_keyword(&three[1].token, Keyword::INTO),
            _ => false,
        },
        Token::RParen => {
            (is_keyword(&three[1].token, Keyword::AS) && three[2].token == Token::LParen)
                || (three[1].token == Token::Period && three[2].token == Token::Mul)
        }
        _ => false,
    };
    if tokens.windows(3).any(is_odd) {
        let is_ddl =
            [Keyword::CREATE, Keyword::ALTER].iter().any(|it| is_keyword(&tokens[0].token, *it));
        let mut mender = Mender { rest: tokens, done: Vec::with_capacity(tokens.len()), is_ddl };
        while !mender.rest.is_empty() {
            mender.until_one_of(&[]);
            mender.pass(1);
        }
        *tokens = mender.done;
    }
}

struct Mender<'t> {
    rest: &'t [TokenWithSpan],
    done: Vec<TokenWithSpan>,
    is_ddl: bool,
}

impl Mender<'_> {
    /// Mends tokens up to one of `ends` outside all brackets, or else up to a closing bracket.
    fn until_one_of(&mut self, ends: &[&str]) {
        while let Some(next) = self.rest.first().filter(|_| !ends.iter().any(|it| self.sees(it))) {
            match &next.token {
                Token::RParen | Token::RBracket => return,
                Token::LParen | Token::LBracket => self.bracket(),
                Token::Word(word) => eggplan_ir::with_stack(|| self.word(word.keyword)),
                // `(x).*` becomes `(x).""`.
                Token::Period if self.is_after(&Token::RParen) && self.sees(". *") => {
                    self.pass(1);
                    self.mark("");
                    self.skip(1);
                }
                _ => self.pass(1),
            }
        }
    }

    fn bracket(&mut self) {
        self.pass(1);
        eggplan_ir::with_stack(|| self.until_one_of(&[]));
        self.pass(1);
    }

    fn word(&mut self, keyword: Keyword) {
        let follows = |earlier: &[Keyword]| {
            self.done
                .last()
                .is_some_and(|it| earlier.iter().any(|word| is_keyword(&it.token, *word)))
        };
        match keyword {
            Keyword::FOR => self.lock(),
            Keyword::ROWS
                if self.sees("rows from (")
                    && (follows(&[Keyword::FROM, Keyword::JOIN, Keyword::LATERAL])
                        || self.is_after(&Token::Comma)
                        || self.is_after(&Token::LParen))
                    && !self.starts_query(3) =>
            {
                self.rows_from()
            }
            _ if self.is_ddl => self.pass(1),
            Keyword::REPLACE if self.sees("replace into") && !follows(&[Keyword::OR]) => {
                self.add("INSERT OR");
                self.pass(1);
            }
            Keyword::ON if self.sees("on conflict") => self.conflicts(),
            Keyword::SET => self.assignments(),
            // `f(x) AS (a int)` gets an alias.
            Keyword::AS
                if self.is_after(&Token::RParen) && self.sees("as (") && !self.starts_query(2) =>
            {
                self.pass(1);
                self.mark("");
            }
            _ => self.pass(1),
        }
    }

    /// `FOR NO KEY UPDATE OF a, b` becomes `FOR UPDATE OF "key".a.b`.
    fn lock(&mut self) {
        if self.sees("for read only") {
            return self.skip(3);
        }
        let forms =
            [("for update", 0), ("for share", 0), ("for no key update", 2), ("for key share", 1)];
        let Some((_, extra)) = forms.into_iter().find(|(words, _)| self.sees(words)) else {
            return self.pass(1);
        };
        if self.is_ddl && extra == 0 {
            return self.pass(1);
        }
        self.pass(1);
        self.skip(extra);
        self.pass(1);
        self.add("OF");
        self.mark(if extra > 0 { "key" } else { "" });
        let mut has_name = self.sees("of");
        while has_name {
            self.skip(1);
            self.add(".");
            self.pass(1);
            has_name = self.sees(",");
        }
    }

    /// `ROWS FROM (f() AS (a int), g())` becomes `"rows"(f(), "as"(a::int), g())`.
    fn rows_from(&mut self) {
        self.mark("rows");
        self.skip(2);
        self.pass(1);
        loop {
            self.until_one_of(&["as"]);
            if !self.sees("as (") {
                return self.pass(1);
            }
            self.skip(1);
            self.add(",");
            self.mark("as");
            while self.sees("(") || self.sees(",") {
                self.pass(2);
                self.add("::");
                self.until_one_of(&[","]);
            }
            self.pass(1);
        }
    }

    /// Each clause after the first becomes `EXISTS (INSERT INTO "" DEFAULT VALUES clause)`, at the
    /// start of `RETURNING`.
    fn conflicts(&mut self) {
        self.conflict();
        let mut separator = "RETURNING";
        while self.sees("on conflict") {
            self.add(std::mem::replace(&mut separator, ","));
            self.add("EXISTS ( INSERT INTO");
            self.mark("");
            self.add("DEFAULT VALUES");
            self.conflict();
            self.add(")");
        }
        if separator == "," && self.sees("returning") {
            self.skip(1);
            self.add(",");
        }
    }

    /// `ON CONFLICT (lower(a), b) WHERE c` becomes `ON CONFLICT ("") WHERE (lower(a), b, c)`.
    fn conflict(&mut self) {
        self.pass(2);
        if self.sees("(") {
            self.add("(");
            self.mark("");
            self.add(") WHERE");
            self.pass(1);
            self.until_one_of(&[]);
            self.skip(1);
            self.add(",");
            if self.sees("where") {
                self.skip(1)
            } else {
                self.add("NULL")
            }
            self.until_one_of(&["do"]);
            self.add(")");
        }
        self.until_one_of(&["on conflict", "returning", ";"]);
    }

    /// `SET tags[1] = x` becomes `SET "" = tags[1], tags = x`.
    fn assignments(&mut self) {
        loop {
            self.pass(1);
            if let [name @ TokenWithSpan { token: Token::Word(_), .. }, next, ..] = self.rest
                && matches!(next.token, Token::LBracket | Token::Period)
            {
                self.mark("");
                self.add("=");
                self.until_one_of(&["="]);
                self.add(",");
                self.done.push(name.clone());
            }
            loop {
                self.until_one_of(&[
                    ",",
                    "distinct from",
                    "from",
                    "where",
                    "returning",
                    "on conflict",
                    ";",
                ]);
                if !self.sees("distinct") {
                    break;
                }
                self.pass(2);
            }
            if !self.sees(",") {
                return;
            }
        }
    }

    fn starts_query(&self, ahead: usize) -> bool {
        let openers =
            ["(", "select", "with", "values", "table", "insert", "update", "delete", "merge"];
        let later =
            Mender { rest: self.rest.get(ahead..).unwrap_or_default(), done: Vec::new(), ..*self };
        openers.iter().any(|word| later.sees(word))
    }

    fn is_after(&self, token: &Token) -> bool {
        self.done.last().is_some_and(|last| last.token == *token)
    }

    /// Whether these words and signs come next.
    fn sees(&self, words: &str) -> bool {
        let mut tokens = self.rest.iter().map(|each| &each.token);
        words.split(' ').all(|word| {
            tokens.next().is_some_and(|it| {
                sign(word).map_or_else(|| super::is_word(it, word), |sign| sign == *it)
            })
        })
    }

    fn pass(&mut self, count: usize) {
        self.done.extend(self.rest.iter().take(count).cloned());
        self.skip(count);
    }

    fn skip(&mut self, count: usize) {
        self.rest = self.rest.get(count..).unwrap_or_default();
    }

    fn add(&mut self, words: &str) {
        words
            .split(' ')
            .for_each(|word| self.push(sign(word).unwrap_or_else(|| Token::make_keyword(word))));
    }

    fn mark(&mut self, word: &str) {
        self.push(Token::make_word(&format!("{MARK}{word}"), Some('"')));
    }

    fn push(&mut self, token: Token) {
        let place = self.rest.first().or(self.done.last()).map_or(Span::empty(), |near| near.span);
        self.done.push(TokenWithSpan::new(token, place));
    }
}

fn sign(text: &str) -> Option<Token> {
    Some(match text {
        "(" => Token::LParen,
        ")" => Token::RParen,
        "," => Token::Comma,
        "." => Token::Period,
        "=" => Token::Eq,
        "*" => Token::Mul,
        ";" => Token::SemiColon,
        "::" => Token::DoubleColon,
        _ => return None,
    })
}
