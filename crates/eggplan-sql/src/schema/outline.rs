//! The columns of a view whose definition cannot be read.

use eggplan_ir::{Column, DataType, Table, TableName};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token};

use super::loader::Loader;
use super::script::{at_end, at_item_end, sees, sees_bracket, skip, take};
use crate::parse::is_word;

const AFTER_SELECT_LIST: [&str; 13] = [
    "from",
    "where",
    "group by",
    "having",
    "window",
    "union",
    "intersect",
    "except",
    "order",
    "limit",
    "offset",
    "with no data",
    "with cascaded",
];

impl Loader<'_> {
    /// Reads `… AS query` for the names alone: `pg_dump` ends each item with its name. By hand, an item
    /// must be a column or have `AS`.
    pub(super) fn outline(&self, parser: &mut Parser, name: &TableName) -> Option<Table> {
        if sees_bracket(parser) {
            return None;
        }
        while !take(parser, "as") && !at_end(parser) {
            skip(parser);
        }
        let mut has_ctes = false;
        while !take(parser, "select") {
            has_ctes |= take(parser, "with");
            // After `WITH`, a first operand in brackets cannot be told from a CTE.
            if at_end(parser) || AFTER_SELECT_LIST.iter().any(|words| sees(parser, words)) {
                return None;
            } else if has_ctes || !parser.consume_token(&Token::LParen) {
                skip(parser);
            }
        }
        if take(parser, "distinct") && take(parser, "on") {
            skip(parser);
        }
        let mut columns = Vec::new();
        loop {
            let start = parser.index();
            while !at_item_end(parser) && !AFTER_SELECT_LIST.iter().any(|it| sees(parser, it)) {
                skip(parser);
            }
            let last = Some(&parser.get_current_token().token).filter(|_| parser.index() > start);
            let Token::Word(word) = last? else { return None };
            let token = |at: usize| &parser.token_at(at).token;
            let is_named = match parser.index() - start {
                1 => !["null", "true", "false"].iter().any(|it| is_word(token(start), it)),
                3 if *token(start + 1) == Token::Period => true,
                length => is_word(token(start + length - 2), "as"),
            };
            if !is_named && !self.is_dump {
                return None;
            }
            let column = self.written(&word.to_ident(Span::empty())).name;
            columns.push(Column::new(column, DataType::opaque()));
            if !parser.consume_token(&Token::Comma) {
                return Some(Table::new(name.clone(), columns));
            }
        }
    }
}
