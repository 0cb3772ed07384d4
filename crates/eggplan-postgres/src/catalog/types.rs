//! Types and collations, by their ids.

use std::collections::BTreeMap;

use eggplan::ir::DataType;
use postgres::Transaction;
use postgres::types::{Oid, Type};

use crate::error::Result;

const DEFAULT_COLLATION: Oid = 100;

/// Row types and their arrays are left out: there are two for each table.
const TYPES: &str = "
    SELECT t.oid, format_type(t.oid, -1), t.typbasetype, t.typtypmod
    FROM pg_type t LEFT JOIN pg_type item ON item.oid = t.typelem
    LEFT JOIN pg_class c ON c.oid = coalesce(nullif(t.typrelid, 0), item.typrelid)
    WHERE t.typtype <> 'p' AND coalesce(c.relkind, 'c') = 'c'";

/// The columns that name a provider have changed between releases.
const SORTS_BY_BYTES: &str = "
    SELECT pg_encoding_to_char(encoding) IN ('UTF8', 'SQL_ASCII') AND datcollate IN ('C', 'POSIX')
        AND coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') = 'c'
    FROM pg_database d WHERE datname = current_database()";

pub(super) struct Types {
    /// The name of each, and a domain's base type with its modifier.
    types: BTreeMap<Oid, (String, Oid, i32)>,
    collations: BTreeMap<Oid, DataType>,
}

/// The type with this id, if it is one that eggplan has.
pub(crate) fn known_type(oid: Oid) -> Option<DataType> {
    Some(match Type::from_oid(oid)? {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::Int16,
        Type::INT4 => DataType::Int32,
        Type::INT8 => DataType::Int64,
        Type::NUMERIC => DataType::NUMERIC,
        Type::FLOAT4 => DataType::Float32,
        Type::FLOAT8 => DataType::Float64,
        Type::TEXT | Type::VARCHAR => DataType::Text,
        Type::BYTEA => DataType::Bytes,
        Type::DATE => DataType::Date,
        Type::TIME => DataType::Time,
        Type::TIMESTAMP => DataType::Timestamp,
        Type::INTERVAL => DataType::Interval,
        _ => return None,
    })
}

impl Types {
    pub(super) fn read(transaction: &mut Transaction) -> Result<Self> {
        let (mut types, mut collations) = (BTreeMap::new(), BTreeMap::new());
        for row in transaction.query(TYPES, &[])? {
            types.insert(row.try_get(0)?, (row.try_get(1)?, row.try_get(2)?, row.try_get(3)?));
        }
        let by_bytes: bool = transaction.query_one(SORTS_BY_BYTES, &[])?.try_get(0)?;
        for row in transaction
            .query("SELECT oid, collname::text, collisdeterministic FROM pg_collation", &[])?
        {
            let text = match row.try_get(1)? {
                "default" | "C" | "POSIX" if by_bytes => DataType::Text,
                name => DataType::collated(name, row.try_get(2)?),
            };
            collations.insert(row.try_get(0)?, text);
        }
        Ok(Self { types, collations })
    }

    pub(super) fn text(&self) -> DataType {
        self.collated(DEFAULT_COLLATION)
    }

    pub(super) fn collated(&self, collation: Oid) -> DataType {
        let known = self.collations.get(&collation).or(self.collations.get(&DEFAULT_COLLATION));
        known.cloned().unwrap_or(DataType::Text)
    }

    pub(super) fn get(&self, oid: Oid, modifier: i32, collation: Oid) -> DataType {
        match (known_type(oid), self.types.get(&oid)) {
            (Some(DataType::Text), _) => self.collated(collation),
            // A negative scale, which came with release 15, has its eleventh bit set.
            (Some(DataType::Decimal(_)), _) if modifier >= 4 && (modifier - 4) & 0x400 == 0 => {
                DataType::decimal(((modifier - 4) >> 16) as u16, (modifier - 4) as u16)
            }
            (Some(known), _) => known,
            _ if oid == Type::TIMESTAMPTZ.oid() => DataType::timestamp_with_zone(),
            (_, Some((name, 0, _))) => DataType::other(name),
            (_, Some((_, base, modifier))) => self.get(*base, *modifier, collation),
            (_, None) => unknown(),
        }
    }
}

/// For a value whose type only the server can work out.
pub(super) fn unknown() -> DataType {
    DataType::other("anyelement")
}
