//! sqlparser's dialects, with the engines' precedences and a short cut for common operands.

use std::any::TypeId;

use sqlparser::ast::{BinaryOperator, DataType, Expr, UnaryOperator};
use sqlparser::dialect::{self, PostgreSqlDialect, Precedence, SQLiteDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use crate::Dialect;

/// In SQLite `||`, `->` and `->>` bind tighter than `*`, and a sign tighter still.
const SQLITE_CONCATENATION: u8 = 42;

/// Reserved words that sqlparser would take for a column, where an operand is missing before them.
const CLAUSES: [Keyword; 9] = [
    Keyword::FROM,
    Keyword::WHERE,
    Keyword::GROUP,
    Keyword::HAVING,
    Keyword::ORDER,
    Keyword::AND,
    Keyword::OR,
    Keyword::THEN,
    Keyword::ELSE,
];

/// The byte order mark, the space of no width and the word joiner, which count as spaces.
pub(super) const INVISIBLE: [char; 3] = ['\u{feff}', '\u{200b}', '\u{2060}'];

#[derive(Debug)]
pub(crate) struct Grammar {
    sqlite: bool,
}

impl Grammar {
    pub(crate) fn of(dialect: Dialect) -> &'static Self {
        if dialect == Dialect::Sqlite { &Self { sqlite: true } } else { &Self { sqlite: false } }
    }

    fn base(&self) -> &'static dyn dialect::Dialect {
        if self.sqlite { &SQLiteDialect {} } else { &PostgreSqlDialect {} }
    }

    /// Whether `IS NULL` or the like is next, and then an operator that binds tighter. SQLite reads
    /// `x IS NULL > 3` as `x IS (NULL > 3)`.
    fn continues_after_is(&self, parser: &Parser) -> bool {
        use Token::*;
        let token = |n| &parser.peek_nth_token_ref(n).token;
        let at = 1 + usize::from(super::is_keyword(token(1), Keyword::NOT));
        super::is_keyword(token(0), Keyword::IS)
            && [Keyword::NULL, Keyword::TRUE, Keyword::FALSE]
                .into_iter()
                .any(|constant| super::is_keyword(token(at), constant))
            && matches!(
                token(at + 1),
                Lt | LtEq
                    | Gt
                    | GtEq
                    | Plus
                    | Minus
                    | Mul
                    | Div
                    | Mod
                    | StringConcat
                    | Ampersand
                    | Pipe
                    | ShiftLeft
                    | ShiftRight
                    | Arrow
                    | LongArrow
            )
    }

    /// `left op ANY (…)` or `ALL`, if that is next. sqlparser takes only a few operators there.
    fn quantified(&self, parser: &mut Parser, left: &Expr) -> Option<Result<Expr, ParserError>> {
        use BinaryOperator::{Custom, PGILikeMatch, PGLikeMatch, PGNotILikeMatch, PGNotLikeMatch};
        let token = |n| &parser.peek_nth_token_ref(n).token;
        let negated = super::is_keyword(token(0), Keyword::NOT);
        let at = usize::from(negated);
        let Token::Word(quantifier) = token(at + 1) else { return None };
        let all = quantifier.keyword == Keyword::ALL;
        if !(all || matches!(quantifier.keyword, Keyword::ANY | Keyword::SOME)) {
            return None;
        }
        let compare_op = match token(at) {
            Token::Word(word) => match (word.keyword, negated) {
                (Keyword::LIKE, false) => PGLikeMatch,
                (Keyword::LIKE, true) => PGNotLikeMatch,
                (Keyword::ILIKE, false) => PGILikeMatch,
                (Keyword::ILIKE, true) => PGNotILikeMatch,
                _ => return None,
            },
            Token::DoubleTilde => PGLikeMatch,
            Token::DoubleTildeAsterisk => PGILikeMatch,
            Token::ExclamationMarkDoubleTilde => PGNotLikeMatch,
            Token::ExclamationMarkDoubleTildeAsterisk => PGNotILikeMatch,
            Token::Eq | Token::Neq | Token::Lt | Token::LtEq | Token::Gt | Token::GtEq
                if !continues_bracketed_query(parser, at + 2) =>
            {
                return None;
            }
            Token::Eq => BinaryOperator::Eq,
            Token::Neq => BinaryOperator::NotEq,
            Token::Lt => BinaryOperator::Lt,
            Token::LtEq => BinaryOperator::LtEq,
            Token::Gt => BinaryOperator::Gt,
            Token::GtEq => BinaryOperator::GtEq,
            symbol => Custom(symbol.to_string()),
        };
        (0..at + 2).for_each(|_| parser.advance_token());
        let left = Box::new(left.clone());
        Some(parser.parse_prefix().map(Box::new).map(|right| match all {
            true => Expr::AllOp { left, compare_op, right },
            false => Expr::AnyOp { left, compare_op, right, is_some: false },
        }))
    }

    /// A prefix operator of PostgreSQL's, which ranks with its other operators.
    fn prefixed(&self, op: UnaryOperator, parser: &mut Parser) -> Result<Expr, ParserError> {
        parser.advance_token();
        let operand = parser.parse_subexpr(self.base().prec_value(Precedence::PgOther))?;
        Ok(Expr::UnaryOp { op, expr: Box::new(operand) })
    }

    /// `VARIADIC value` or `SYMMETRIC value`, for which sqlparser has no place of its own.
    fn marked(&self, parser: &mut Parser) -> Result<Expr, ParserError> {
        let prefix = parser.parse_identifier()?;
        let value = parser.parse_subexpr(self.base().prec_value(Precedence::Between))?;
        Ok(Expr::Prefixed { prefix, value: Box::new(value) })
    }

    fn signed(&self, op: UnaryOperator, parser: &mut Parser) -> Result<Expr, ParserError> {
        let caret = self.base().prec_value(Precedence::Caret);
        parser.advance_token();
        let operand =
            parser.parse_subexpr(if self.sqlite { SQLITE_CONCATENATION } else { caret })?;
        Ok(Expr::UnaryOp { op, expr: Box::new(operand) })
    }
}

macro_rules! as_base {
    ($($flag:ident)*) => {$(
        fn $flag(&self) -> bool {
            self.base().$flag()
        }
    )*};
}

macro_rules! always {
    ($($flag:ident)*) => {$(
        fn $flag(&self) -> bool {
            true
        }
    )*};
}

impl dialect::Dialect for Grammar {
    as_base! {
        allow_extract_custom allow_extract_single_quotes supports_array_typedef_with_brackets
        supports_cast_empty_data_type_to_unspecified supports_comma_join_constraint
        supports_dollar_placeholder supports_empty_projections supports_group_by_expr
        supports_interval_options supports_is_operator supports_limit_comma
        supports_left_associative_joins_without_parens supports_national_string_literal
        supports_nested_comments supports_non_decimal_integer_literals supports_indexed_by
        supports_order_by_using_operator supports_string_escape_constant
        supports_table_inheritance_markers supports_tilde_like_match_operator
        supports_unicode_string_literal supports_unterminated_block_comments
        supports_in_table_expression supports_double_eq_assignment supports_copy_from_stdin_data
        supports_named_fn_args_with_assignment_operator
    }

    always! {
        supports_cross_join_constraint supports_insert_table_alias
        supports_bitwise_shift_operators supports_comma_separated_trim supports_cte_materialization
        supports_filter_during_aggregation supports_in_empty_list supports_notnull_operator
        supports_numeric_literal_underscores supports_parens_around_table_factor
    }

    fn dialect(&self) -> TypeId {
        self.base().dialect()
    }

    fn is_delimited_identifier_start(&self, letter: char) -> bool {
        letter == '"' || letter == '`' || (self.sqlite && letter == '[')
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        letter.is_ascii_alphabetic() || letter == '_' || is_wide_letter(letter)
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        letter.is_ascii_alphanumeric() || letter == '_' || letter == '$' || is_wide_letter(letter)
    }

    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        // Otherwise a fault after one of these makes sqlparser try it as a column, and blame that.
        matches!(keyword, Keyword::NOT | Keyword::CASE | Keyword::CAST)
            || self.base().is_reserved_for_identifier(keyword)
    }

    fn is_interval_qualifier(&self, keyword: Keyword) -> bool {
        self.base().is_interval_qualifier(keyword)
    }

    fn is_column_alias(&self, keyword: &Keyword, parser: &mut Parser) -> bool {
        use Keyword::{CLUSTER, EXCLUDE, EXPLAIN, MINUS, SORT, VIEW};
        let ends_item =
            parser.peek_token_ref().token == Token::Comma || parser.peek_keyword(Keyword::FROM);
        (ends_item && matches!(*keyword, CLUSTER | EXCLUDE | EXPLAIN | MINUS | SORT | VIEW))
            || (!matches!(*keyword, Keyword::ON | Keyword::FOR)
                && self.base().is_column_alias(keyword, parser))
    }

    fn is_table_alias(&self, keyword: &Keyword, parser: &mut Parser) -> bool {
        use Keyword::{CONNECT, FORMAT, GLOBAL, OPEN, OUTPUT, SETTINGS};
        matches!(*keyword, FORMAT | GLOBAL | OPEN | OUTPUT | SETTINGS)
            || (*keyword == CONNECT && !parser.peek_keyword(Keyword::BY))
            || self.base().is_table_alias(keyword, parser)
    }

    fn is_custom_type_typed_string(&self, first: Keyword, qualified: bool) -> bool {
        self.base().is_custom_type_typed_string(first, qualified)
    }

    fn is_table_factor(&self, keyword: &Keyword, parser: &mut Parser) -> bool {
        self.base().is_table_factor(keyword, parser)
    }

    fn supports_string_literal_column_alias(&self, _explicit: bool) -> bool {
        self.sqlite
    }

    fn supports_string_literal_table_alias(&self, _explicit: bool) -> bool {
        self.sqlite
    }

    fn parse_data_type(&self, parser: &mut Parser) -> Option<Result<DataType, ParserError>> {
        self.base().parse_data_type(parser)
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        match precedence {
            Precedence::Is | Precedence::Like if self.sqlite => self.prec_value(Precedence::Eq),
            _ => self.base().prec_value(precedence),
        }
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match &parser.peek_token_ref().token {
            Token::Comma | Token::RParen => Some(Ok(self.prec_unknown())),
            token if super::is_word(token, "isnull") => Some(Ok(self.prec_value(Precedence::Is))),
            Token::StringConcat | Token::Arrow | Token::LongArrow if self.sqlite => {
                Some(Ok(SQLITE_CONCATENATION))
            }
            Token::Word(word) => match word.keyword {
                Keyword::OPERATOR if parser.peek_nth_token_ref(1).token == Token::LParen => {
                    Some(Ok(self.prec_value(Precedence::PgOther)))
                }
                // Other engines' operators are names here, as in `SELECT id member`.
                Keyword::MEMBER | Keyword::DIV | Keyword::XOR | Keyword::OPERATOR => {
                    Some(Ok(self.prec_unknown()))
                }
                Keyword::MATCH if !self.sqlite => Some(Ok(self.prec_unknown())),
                _ => self.base().get_next_precedence(parser),
            },
            Token::Tilde
            | Token::TildeAsterisk
            | Token::ExclamationMarkTilde
            | Token::ExclamationMarkTildeAsterisk
            | Token::DoubleTilde
            | Token::DoubleTildeAsterisk
            | Token::ExclamationMarkDoubleTilde
            | Token::ExclamationMarkDoubleTildeAsterisk
            | Token::Spaceship => Some(Ok(self.prec_value(Precedence::PgOther))),
            _ => self.base().get_next_precedence(parser),
        }
    }

    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        if super::is_word(&parser.peek_token_ref().token, "isnull") {
            parser.advance_token();
            return Some(Ok(Expr::IsNull(left.clone().into())));
        }
        if !self.sqlite {
            return self.quantified(parser, left);
        }
        if self.continues_after_is(parser) {
            parser.advance_token();
            let is_not = parser.parse_keyword(Keyword::NOT);
            let test = if is_not { Expr::IsDistinctFrom } else { Expr::IsNotDistinctFrom };
            let right = parser.parse_subexpr(precedence);
            return Some(right.map(|right| test(left.clone().into(), right.into())));
        }
        let negated = parser.peek_keyword(Keyword::NOT);
        let operator = &parser.peek_nth_token_ref(negated.into()).token;
        let op = match operator {
            Token::Word(word) if word.keyword == Keyword::GLOB => BinaryOperator::Glob,
            Token::Word(word) if word.keyword == Keyword::REGEXP => BinaryOperator::Regexp,
            Token::Word(word) if word.keyword == Keyword::MATCH => BinaryOperator::Match,
            _ => return None,
        };
        (0..=usize::from(negated)).for_each(|_| parser.advance_token());
        Some(parser.parse_subexpr(precedence).map(|right| {
            let (left, right) = (Box::new(left.clone()), Box::new(right));
            let test = Expr::BinaryOp { left, op, right };
            if negated { Expr::UnaryOp { op: UnaryOperator::Not, expr: test.into() } } else { test }
        }))
    }

    /// sqlparser first tries to read every operand as a type, which is most of its time.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let token = |n| &parser.peek_nth_token_ref(n).token;
        let ends_name = |token: &Token| {
            !matches!(token, Token::LParen | Token::Period | Token::LBracket | Token::Arrow)
                && !matches!(token, Token::SingleQuotedString(_))
        };
        Some(match token(0) {
            Token::LParen if continues_bracketed_query(parser, 0) => subquery(parser),
            Token::Minus => self.signed(UnaryOperator::Minus, parser),
            Token::Plus => self.signed(UnaryOperator::Plus, parser),
            Token::Tilde if !self.sqlite => self.prefixed(UnaryOperator::BitwiseNot, parser),
            Token::AtSign => self.prefixed(UnaryOperator::PGAbs, parser),
            Token::PGSquareRoot => self.prefixed(UnaryOperator::PGSquareRoot, parser),
            Token::PGCubeRoot => self.prefixed(UnaryOperator::PGCubeRoot, parser),
            Token::DoubleExclamationMark => self.prefixed(UnaryOperator::PGPrefixFactorial, parser),
            Token::AtAt => self.prefixed(UnaryOperator::DoubleAt, parser),
            Token::Sharp => self.prefixed(UnaryOperator::Hash, parser),
            Token::Word(word)
                if !self.sqlite
                    && matches!(word.keyword, Keyword::VARIADIC | Keyword::SYMMETRIC) =>
            {
                self.marked(parser)
            }
            Token::Number(..) | Token::SingleQuotedString(_) => {
                parser.parse_value().map(Expr::Value)
            }
            Token::Word(word) => match (token(1), token(2)) {
                (Token::Period, Token::Word(_)) if ends_name(token(3)) => qualified(parser),
                _ if CLAUSES.contains(&word.keyword) => {
                    parser.expected_ref("an expression", parser.peek_token_ref())
                }
                (next, _) if word.keyword == Keyword::NoKeyword && ends_name(next) => {
                    parser.parse_identifier().map(Expr::Identifier)
                }
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// Whether a character beyond ASCII may be part of a name. Text copied from a web page or joined from
/// several files has no-break spaces and byte order marks between its words.
fn is_wide_letter(letter: char) -> bool {
    !letter.is_ascii() && !letter.is_whitespace() && !INVISIBLE.contains(&letter)
}

fn qualified(parser: &mut Parser) -> Result<Expr, ParserError> {
    let table = parser.parse_identifier()?;
    parser.advance_token();
    Ok(Expr::CompoundIdentifier(vec![table, parser.parse_identifier()?]))
}

/// Whether `((SELECT …) UNION …` or the like stands so far `ahead`. sqlparser would take the first
/// query for the whole value.
fn continues_bracketed_query(parser: &Parser, ahead: usize) -> bool {
    use Keyword::{EXCEPT, FETCH, INTERSECT, LIMIT, OFFSET, ORDER, UNION};
    let token = |n| &parser.token_at(parser.index() + ahead + n).token;
    let brackets = (0..).take_while(|n| *token(*n) == Token::LParen).count();
    if brackets < 2 || !super::starts_query(parser, ahead + brackets) {
        return false;
    }
    let (mut at, mut level) = (brackets, brackets);
    while level > 1 {
        match token(at) {
            Token::LParen => level += 1,
            Token::RParen => level -= 1,
            Token::EOF => return false,
            _ => {}
        }
        at += 1;
    }
    [UNION, INTERSECT, EXCEPT, ORDER, LIMIT, OFFSET, FETCH]
        .into_iter()
        .any(|keyword| super::is_keyword(token(at), keyword))
}

fn subquery(parser: &mut Parser) -> Result<Expr, ParserError> {
    parser.advance_token();
    let query = parser.parse_query()?;
    parser.expect_token(&Token::RParen)?;
    Ok(Expr::Subquery(query))
}
