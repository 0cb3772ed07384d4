//! Casts and collations.

use eggplan_ir::{DataType, Expr};

use super::sql::{Precedence, Sql, VOLATILE};
use super::{Printer, Result, decimal};
use crate::Dialect;

/// Rounds to the nearest whole number and a tie to the even one, as PostgreSQL does with floats.
pub(super) const ROUND_TO_EVEN: &str =
    "CASE WHEN abs({0} - round({0})) = 0.5 THEN 2 * round({0} / 2) ELSE round({0}) END";

const SQLITE_TEXT_TO_BOOLEAN: &str = "CASE \
    WHEN lower(trim({0})) IN ('t', 'tr', 'tru', 'true', 'y', 'ye', 'yes', 'on', '1') THEN TRUE \
    WHEN lower(trim({0})) IN ('f', 'fa', 'fal', 'fals', 'false', 'n', 'no', 'of', 'off', '0') \
    THEN FALSE END";

impl Printer {
    pub(super) fn cast(&mut self, operand: &Expr, target: &DataType) -> Result<Sql> {
        let source = operand.data_type();
        let sql = match self.dialect {
            Dialect::Postgres => self.typed_expr(operand)?,
            _ => self.expr(operand)?,
        };
        // Such a cast spells `COLLATE`, if the collation has a name.
        let is_derived = matches!(target, DataType::Collated(c) if c.name.is_empty());
        if source.is_text()
            && target.is_text()
            && !(is_derived && self.dialect == Dialect::Postgres)
        {
            return Ok(sql);
        }
        match self.dialect {
            Dialect::Postgres => self.plain_cast(&sql, target),
            Dialect::DuckDb => self.duckdb_cast(sql, source, target),
            Dialect::Sqlite => {
                match self.decimals.places(operand).and_then(|n| n.try_into().ok()) {
                    Some(places) if *source == DataType::NUMERIC => {
                        self.sqlite_cast(sql, &DataType::decimal(u16::MAX, places), target)
                    }
                    _ => self.sqlite_cast(sql, source, target),
                }
            }
        }
    }

    fn duckdb_cast(&mut self, sql: Sql, source: &DataType, target: &DataType) -> Result<Sql> {
        use DataType::*;
        match (source, target) {
            (Decimal(_), Decimal(None)) => Ok(sql),
            // With all 38 digits before the point, it would round any decimal that it is mixed with.
            (Int16 | Int32 | Int64, Decimal(None)) => {
                self.plain_cast(&sql, &DataType::decimal(19, 0))
            }
            // DuckDB computes some decimals as floats, whose ties it would cast to even.
            (Decimal(None), Int16 | Int32 | Int64) => {
                self.plain_cast(&Sql::call("round", &[sql]), target)
            }
            (Float32 | Float64, Text | Collated(_)) => {
                self.template("regexp_replace(CAST({0} AS TEXT), '[.]0$', '')", &[sql])
            }
            _ => self.plain_cast(&sql, target),
        }
    }

    fn sqlite_cast(&mut self, sql: Sql, source: &DataType, target: &DataType) -> Result<Sql> {
        use DataType::*;
        let template = match (source, target) {
            _ if *target == crate::types::dynamic() => return Ok(sql),
            (_, Other(_)) => return self.plain_cast(&sql, target),
            (_, Unknown) | (Unknown, Boolean | Date | Time | Timestamp) => return Ok(sql),
            (Int16 | Int32 | Int64 | Boolean, Int16 | Int32 | Int64)
            | (Int16 | Int32 | Int64 | Decimal(_) | Float32 | Float64 | Other(_), Decimal(None))
            | (Float32 | Float64, Float32 | Float64) => return Ok(sql),
            (Int16 | Int32 | Int64, Decimal(_)) => return Ok(sql),
            (Decimal(Some((_, from))), Decimal(Some((_, to)))) if from <= to => return Ok(sql),
            (_, Decimal(Some((_, scale)))) => &decimal::rounding((*scale).into()),
            (Float32 | Float64, Int16 | Int32 | Int64) if !sql.has(VOLATILE) => {
                &format!("CAST({ROUND_TO_EVEN} AS INTEGER)")
            }
            (Decimal(_) | Float32 | Float64, Int16 | Int32 | Int64) => {
                "CAST(round({0}) AS INTEGER)"
            }
            (Text | Collated(_), Boolean) => SQLITE_TEXT_TO_BOOLEAN,
            (_, Boolean) => "({0} <> 0)",
            (Boolean, Text | Collated(_)) => {
                "CASE {0} WHEN TRUE THEN 'true' WHEN FALSE THEN 'false' END"
            }
            (Decimal(Some((_, scale))), Text | Collated(_)) => {
                &format!("CASE WHEN {{0}} IS NOT NULL THEN printf('%.{scale}f', {{0}}) END")
            }
            (Decimal(None) | Float32 | Float64, Text | Collated(_)) => {
                "CASE WHEN {0} IS NOT NULL THEN printf('%.15g', {0}) END"
            }
            (Timestamp, Date) => "substr({0}, 1, 10)",
            (Timestamp, Time) => "substr({0}, 12)",
            (Date, Timestamp) => "datetime({0})",
            (Text | Collated(_) | Other(_), Date) => "date(trim({0}))",
            (Text | Collated(_) | Other(_), Time) => {
                "(time({0}) || rtrim(substr(strftime('%f', {0}), 3), '.0'))"
            }
            (Text | Collated(_) | Other(_), Timestamp) => {
                "(datetime({0}) || rtrim(substr(strftime('%f', {0}), 3), '.0'))"
            }
            (Interval, _) | (_, Date | Time | Timestamp | Interval) => {
                return self.refuse(format!("a cast from {source} to {target}"));
            }
            _ => return self.plain_cast(&sql, target),
        };
        self.template(template, &[sql])
    }

    /// `CAST(sql AS target)`, with whatever that means on the engine.
    pub(super) fn plain_cast(&self, sql: &Sql, target: &DataType) -> Result<Sql> {
        use DataType::*;
        let name = match (self.dialect, target) {
            (_, Unknown) => return Ok(sql.clone()),
            (_, Other(name)) if name.is_empty() => return Ok(sql.clone()),
            (_, Other(name)) if !is_type_name(name) => {
                return self.refuse(format!("the type {name:?}"));
            }
            (_, Other(name)) => name.to_string(),
            (_, Text | Collated(_)) => "TEXT".to_owned(),
            (Dialect::Sqlite, Int16 | Int32 | Int64 | Boolean) => "INTEGER".to_owned(),
            (Dialect::Sqlite, Decimal(_) | Float32 | Float64) => "REAL".to_owned(),
            (Dialect::Sqlite | Dialect::DuckDb, Bytes) => "BLOB".to_owned(),
            // DuckDB's bare NUMERIC has three places, and none has more than 38 digits.
            (Dialect::DuckDb, Decimal(None | Some((39.., _))) | Float64) => "DOUBLE".to_owned(),
            _ => target.to_string().to_uppercase(),
        };
        Ok(Sql::new(format!("CAST({sql} AS {name})"), Precedence::Atom, sql.holds))
    }

    /// Gives a NULL or an integer literal its type, without making exact numbers beside it floats.
    pub(super) fn null_or_integer_as(&self, sql: &Sql, target: &DataType) -> Result<Sql> {
        match (self.dialect, target) {
            (Dialect::DuckDb, DataType::Decimal(None)) => {
                self.plain_cast(sql, &DataType::decimal(1, 0))
            }
            _ => self.plain_cast(sql, target),
        }
    }
}

/// Whether the name can stand in a `CAST` without ending it.
fn is_type_name(name: &str) -> bool {
    let unquoted = || name.split('"').step_by(2).flat_map(str::chars);
    let depth = unquoted().try_fold(0_usize, |depth, c| match c {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => (c.is_alphanumeric() || "_ ,.[]".contains(c)).then_some(depth),
    });
    depth == Some(0) && name.matches('"').count().is_multiple_of(2) && !name.contains('\0')
}
