//! Types and collations, by their ids.

use std::collections::BTreeMap;

use eggplan::ir::{DataType, OwnType, Server};
use eggplan::sql::{collation, is_ordered};
use postgres::Transaction;
use postgres::types::{Oid, Type};

use crate::error::Result;

const DEFAULT_COLLATION: Oid = 100;

/// Row types and their arrays are left out: there are two for each table.
const TYPES: &str = "
    SELECT t.oid, format_type(t.oid, -1), t.typbasetype, t.typtypmod, t.typtype, nspname::text,
           t.typname::text, t.typcollation
    FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace LEFT JOIN pg_type item ON item.oid = t.typelem
    LEFT JOIN pg_class c ON c.oid = coalesce(nullif(t.typrelid, 0), item.typrelid)
    WHERE t.typtype <> 'p' AND coalesce(c.relkind, 'c') = 'c'";

const COLLATIONS: &str = "
    SELECT c.oid, nspname::text, collname::text, collisdeterministic
    FROM pg_collation c JOIN pg_namespace n ON n.oid = collnamespace";

/// The columns that name a provider have changed between releases.
const SORTS_BY_BYTES: &str = "
    SELECT pg_encoding_to_char(encoding) = 'UTF8' AND datcollate IN ('C', 'POSIX') AND datctype !~ '^(tr|az)'
        AND coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') = 'c'
    FROM pg_database d WHERE datname = current_database()";

pub(super) struct Types {
    types: BTreeMap<Oid, Defined>,
    collations: BTreeMap<Oid, Collation>,
    by_bytes: bool,
}

struct Defined {
    schema: String,
    name: String,
    /// The name as SQL writes it.
    sql: String,
    /// `d` for a domain, `e` for an enum and `r` for a range.
    kind: u8,
    /// A domain's base type, with its modifier and collation.
    base: (Oid, i32, Oid),
}

struct Collation {
    schema: String,
    name: String,
    deterministic: bool,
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
            let defined = Defined {
                schema: row.try_get(5)?,
                name: row.try_get(6)?,
                sql: row.try_get(1)?,
                kind: row.try_get::<_, i8>(4)? as u8,
                base: (row.try_get(2)?, row.try_get(3)?, row.try_get(7)?),
            };
            types.insert(row.try_get(0)?, defined);
        }
        for row in transaction.query(COLLATIONS, &[])? {
            let (schema, name, deterministic) = (row.try_get(1)?, row.try_get(2)?, row.try_get(3)?);
            collations.insert(row.try_get(0)?, Collation { schema, name, deterministic });
        }
        let by_bytes = transaction.query_one(SORTS_BY_BYTES, &[])?.try_get(0)?;
        Ok(Self { types, collations, by_bytes })
    }

    /// Tells `server` its locale, its collations, and the types that do not come with it.
    pub(super) fn declare(&self, server: &mut Server) {
        server.text = Some(self.collated(DEFAULT_COLLATION));
        for Collation { schema, name, deterministic } in self.collations.values() {
            server.add_collation(Some(schema.into()), name, *deterministic);
        }
        for (oid, own) in self.types.iter().filter(|(_, own)| own.schema != "pg_catalog") {
            let held = self.get(*oid, -1, own.base.2);
            let own_type = match own.kind {
                b'd' => OwnType::Domain(held),
                b'e' | b'r' => OwnType::Ordered(held),
                _ => OwnType::Opaque,
            };
            server.add_type(Some(own.schema.as_str().into()), &own.name, own_type);
        }
    }

    pub(super) fn collated(&self, oid: Oid) -> DataType {
        match self.collations.get(&oid).or(self.collations.get(&DEFAULT_COLLATION)) {
            Some(Collation { schema, name, .. })
                if self.by_bytes && schema == "pg_catalog" && name == "default" =>
            {
                DataType::Text
            }
            Some(Collation { schema, name, deterministic }) => {
                collation(Some(schema), name, *deterministic)
            }
            None => DataType::derived_text(),
        }
    }

    /// The type of a function's parameter, by what converts to it.
    pub(super) fn parameter(&self, oid: Oid) -> DataType {
        match Type::from_oid(oid).as_ref().map_or("", Type::name) {
            "any" | "anyelement" | "anynonarray" | "anycompatible" | "anycompatiblenonarray" => {
                DataType::Unknown
            }
            "name" => DataType::Text,
            "regclass" => DataType::other("regclass"),
            id if id.starts_with("reg") => DataType::other("oid"),
            _ => self.get(oid, -1, 0),
        }
    }

    pub(super) fn get(&self, oid: Oid, modifier: i32, collation: Oid) -> DataType {
        match (known_type(oid), self.types.get(&oid)) {
            (Some(DataType::Text), _) => self.collated(collation),
            // A negative scale, which came with release 15, has its eleventh bit set.
            (Some(DataType::Decimal(_)), _) if modifier >= 4 && (modifier - 4) & 0x400 == 0 => {
                DataType::decimal(((modifier - 4) >> 16) as u16, (modifier - 4) as u16)
            }
            (Some(known), _) => known,
            (_, Some(Defined { kind: b'd', base: (base, modifier, _), .. })) => {
                self.get(*base, *modifier, collation)
            }
            (_, Some(Defined { schema, name, .. })) if schema == "pg_catalog" => {
                match name.as_str() {
                    "bpchar" if self.collated(collation).is_default_text() => DataType::other(name),
                    name if name == "timestamptz" || is_ordered(name) => DataType::other(name),
                    _ => DataType::opaque(),
                }
            }
            (_, Some(Defined { kind: b'e' | b'r', sql, .. })) => DataType::other(sql),
            _ => DataType::opaque(),
        }
    }
}
