//! A query's rows. They travel as text, which every type has.

use std::io::{BufRead, BufReader};

use eggplan::ir::{DataType, Value};
use eggplan::sql::sqlparser::dialect::PostgreSqlDialect;
use eggplan::sql::sqlparser::tokenizer::{Token, Tokenizer};
use postgres::{SimpleQueryMessage, Transaction};

use crate::Error;
use crate::catalog::known_type;
use crate::error::Result;

/// Whether the session spells dates, intervals and bytes as eggplan reads them. If not, they stay text.
const USUAL_STYLES: &str = "SELECT current_setting('DateStyle') LIKE 'ISO%',
    current_setting('IntervalStyle') = 'postgres', current_setting('bytea_output') = 'hex'";

/// The result's types. The server also refuses here all but exactly one statement.
fn describe(transaction: &mut Transaction, sql: &str) -> Result<Vec<DataType>> {
    let statement = transaction.prepare(sql)?;
    let styles = transaction.query_typed(USUAL_STYLES, &[])?;
    let is_usual = |style: usize| styles.iter().all(|row| row.try_get(style).unwrap_or(false));
    let types = statement.columns().iter().map(|column| match known_type(column.type_().oid()) {
        Some(DataType::Date | DataType::Timestamp) if !is_usual(0) => DataType::Text,
        Some(DataType::Interval) if !is_usual(1) => DataType::Text,
        Some(DataType::Bytes) if !is_usual(2) => DataType::Text,
        // Widening a real would turn 0.1 into 0.10000000149.
        Some(DataType::Float32) => DataType::Float64,
        known => known.unwrap_or(DataType::Text),
    });
    Ok(types.collect())
}

/// A value that [`Value`] cannot hold, such as `infinity` for a date, stays text.
fn value(text: &str, data_type: &DataType) -> Value {
    Value::parse(text, data_type).unwrap_or_else(|_| text.into())
}

pub(crate) fn fetch(transaction: &mut Transaction, sql: &str) -> Result<Vec<Vec<Value>>> {
    let types = describe(transaction, sql)?;
    let rows = transaction.simple_query(sql)?.into_iter().filter_map(|message| {
        let SimpleQueryMessage::Row(row) = message else { return None };
        let cell = |(at, data_type)| {
            Ok(row.try_get::<usize>(at)?.map_or(Value::Null, |text| value(text, data_type)))
        };
        Some(types.iter().enumerate().map(cell).collect())
    });
    rows.collect()
}

/// `COPY` streams, and unlike a cursor it lets the server use parallel workers.
pub(crate) fn stream<E: From<Error>>(
    transaction: &mut Transaction,
    sql: &str,
    mut visit: impl FnMut(&[Value]) -> Result<(), E>,
) -> Result<(), E> {
    let types = describe(transaction, sql)?;
    let sql = without_semicolon(sql);
    let copy = transaction.copy_out(&format!("COPY (\n{sql}\n) TO STDOUT")).map_err(Error::from)?;
    for line in BufReader::new(copy).lines() {
        let line = line.map_err(Error::Transfer)?;
        let cells = line.split('\t').zip(&types).map(|(cell, data_type)| match cell {
            r"\N" => Value::Null,
            _ => value(&unescaped(cell), data_type),
        });
        visit(&Vec::from_iter(cells))?;
    }
    Ok(())
}

/// One statement, without the semicolon that may end it and the comments after that.
fn without_semicolon(sql: &str) -> &str {
    let tokens = Tokenizer::new(&PostgreSqlDialect {}, sql).tokenize().unwrap_or_default();
    let is_padding = |token: &&Token| matches!(token, Token::SemiColon | Token::Whitespace(_));
    let start = tokens.len() - tokens.iter().rev().take_while(is_padding).count();
    let end = tokens[start..].iter().skip_while(|token| **token != Token::SemiColon);
    let semicolons = end.map(|token| token.to_string().matches(';').count()).sum();
    sql.rmatch_indices(';').take(semicolons).last().map_or(sql, |(end, _)| &sql[..end])
}

fn unescaped(cell: &str) -> String {
    let mut letters = cell.chars();
    std::iter::from_fn(|| match letters.next()? {
        '\\' => Some(match letters.next()? {
            'b' => '\u{8}',
            'f' => '\u{c}',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\u{b}',
            itself => itself,
        }),
        plain => Some(plain),
    })
    .collect()
}

#[test]
fn only_the_semicolon_that_ends_a_statement_is_cut() {
    for sql in ["SELECT ';'", "SELECT $$;$$ /* ; */", "SELECT 1 -- a; b\n"] {
        for end in ["", ";", ";; -- c;", "; /* ; */\n"] {
            assert_eq!(without_semicolon(&format!("{sql}{end}")), sql);
        }
    }
}
