//! From the names of types and collations to [`DataType`].

use eggplan_ir::{DataType, Name, OwnType, Server};
use sqlparser::ast::{self, ExactNumberInfo, ObjectName, TimezoneInfo};

use crate::error::Result;
use crate::names::Written;
use crate::{Dialect, SqlError};

/// The type that PostgreSQL means. The usual spellings of other engines are taken too.
pub(crate) fn data_type(written: &ast::DataType) -> Result<DataType> {
    use ast::DataType::*;
    Ok(match written {
        Bool | Boolean => DataType::Boolean,
        SmallInt(_) | Int2(_) | TinyInt(_) => DataType::Int16,
        Int(_) | Integer(_) | Int4(_) | MediumInt(_) | Signed | SignedInteger => DataType::Int32,
        BigInt(_) | Int8(_) | Int64 => DataType::Int64,
        Numeric(size) | Decimal(size) | Dec(size) => decimal(size)?,
        Real | Float4 | Float(ExactNumberInfo::Precision(..=24)) => DataType::Float32,
        Float(_) | Float8 | Float64 | Double(_) | DoublePrecision => DataType::Float64,
        Character(_) | Char(_) | CharacterVarying(_) | CharVarying(_) | Varchar(_)
        | Nvarchar(_) | Text | String(_) | Clob(_) | TinyText | MediumText | LongText => {
            DataType::Text
        }
        Bytea | Blob(_) | Binary(_) | Varbinary(_) => DataType::Bytes,
        Date => DataType::Date,
        Time(_, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => DataType::Time,
        Timestamp(_, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) | Datetime(_) => {
            DataType::Timestamp
        }
        Timestamp(..) => DataType::timestamp_with_zone(),
        Interval { .. } => DataType::Interval,
        Collate(inner, name) => collated(&data_type(inner)?, name, Dialect::Postgres)?,
        Custom(name, _) => {
            match name.to_string().to_lowercase().trim_start_matches("pg_catalog.") {
                "smallserial" | "serial2" => DataType::Int16,
                "serial" | "serial4" => DataType::Int32,
                "bigserial" | "serial8" => DataType::Int64,
                "bpchar" | "nchar" => DataType::Text,
                _ => other(written),
            }
        }
        _ => other(written),
    })
}

/// The type as PostgreSQL spells it, where `dialect` has another default for its size.
pub(crate) fn with_default_size(written: &ast::DataType, dialect: Dialect) -> &ast::DataType {
    use ExactNumberInfo::{None, PrecisionAndScale};
    use ast::DataType::*;
    match (dialect, written) {
        (Dialect::DuckDb, Numeric(None) | Decimal(None) | Dec(None)) => {
            &Numeric(PrecisionAndScale(18, 3))
        }
        (Dialect::DuckDb, Float(None)) => &Real,
        _ => written,
    }
}

pub(crate) fn other(written: &ast::DataType) -> DataType {
    let name = written.to_string();
    DataType::other(if name.contains(['"', '\'']) { name } else { name.to_ascii_lowercase() })
}

fn decimal(size: &ExactNumberInfo) -> Result<DataType> {
    Ok(match *size {
        ExactNumberInfo::None => DataType::NUMERIC,
        ExactNumberInfo::Precision(digits @ 1..=1000) => DataType::decimal(digits as u16, 0),
        ExactNumberInfo::PrecisionAndScale(digits @ 1..=1000, scale @ 0..=1000) => {
            DataType::decimal(digits as u16, scale as u16)
        }
        _ => return Err(SqlError::unsupported(format_args!("the type numeric{size}"))),
    })
}

/// The most characters that the type holds, and whether it ignores spaces at the end.
pub(crate) fn length_limit(written: &ast::DataType) -> Option<(u64, bool)> {
    use ast::CharacterLength::IntegerLength;
    use ast::DataType::*;
    match written {
        Char(None) | Character(None) => Some((1, true)),
        Char(Some(IntegerLength { length, .. }))
        | Character(Some(IntegerLength { length, .. })) => Some((*length, true)),
        Varchar(Some(IntegerLength { length, .. }))
        | CharVarying(Some(IntegerLength { length, .. }))
        | CharacterVarying(Some(IntegerLength { length, .. })) => Some((*length, false)),
        _ => None,
    }
}

/// The type of a value that SQLite may hold as a number or as text.
pub(crate) fn dynamic() -> DataType {
    DataType::other("any")
}

/// The collation that ends the name of one of SQLite's own types, as in `any collate NOCASE`.
pub(crate) fn loose_collation(data_type: &DataType) -> Option<&str> {
    let DataType::Other(name) = data_type else { return None };
    name.strip_prefix("any collate ").or_else(|| name.strip_prefix("numeric collate "))
}

/// The type of a column that SQLite declares so, by its rules of affinity.
pub(crate) fn sqlite_type(declared: &str) -> DataType {
    let declared = declared.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    if has(&["int"]) {
        DataType::Int64
    } else if has(&["char", "clob", "text"]) {
        DataType::Text
    } else if has(&["blob"]) || declared.is_empty() || declared == "any" {
        dynamic()
    } else if has(&["real", "floa", "doub"]) {
        DataType::Float64
    } else {
        DataType::other("numeric")
    }
}

/// `base COLLATE name`.
pub(crate) fn collated(base: &DataType, name: &ObjectName, dialect: Dialect) -> Result<DataType> {
    let last = name.0.last().and_then(|part| part.as_ident());
    let last = last.ok_or_else(|| SqlError::unsupported(format_args!("the collation {name}")))?;
    if !base.is_text() && *base != DataType::Unknown {
        let error = SqlError::unsupported(format_args!("a collation on the type {base}"));
        return Err(error.at(last.span));
    }
    let name = Written::new(last, dialect).name;
    Ok(match name.to_ascii_lowercase().as_str() {
        "c" | "posix" | "ucs_basic" | "binary" | "default" => DataType::Text,
        sqlite @ ("nocase" | "rtrim") => DataType::collated(sqlite.to_ascii_uppercase(), false),
        // Those that come with PostgreSQL are deterministic. One made by its user may not be.
        lower => {
            let shipped = lower.ends_with("-x-icu") || name.as_bytes().get(2) == Some(&b'_');
            DataType::collated(name.clone(), shipped || lower == "unicode")
        }
    })
}

/// PostgreSQL's own types, beyond those that eggplan has, whose values compare by one order.
const ORDERED: [&str; 15] = [
    "uuid",
    "jsonb",
    "inet",
    "macaddr",
    "macaddr8",
    "money",
    "oid",
    "pg_lsn",
    "timetz",
    "int4range",
    "int8range",
    "numrange",
    "daterange",
    "tsrange",
    "tstzrange",
];

/// Whether `pg_catalog`'s type of this name is one of those.
pub fn is_ordered(name: &str) -> bool {
    ORDERED.contains(&name)
}

/// Whether the type, as it is written, is a `varchar`.
pub fn is_varying(declared: &str) -> bool {
    let words = declared.split(|letter: char| !letter.is_alphanumeric());
    words.take(3).any(|word| ["varchar", "varying"].iter().any(|it| it.eq_ignore_ascii_case(word)))
}

/// `char(n)` on a server, whatever its length.
pub(crate) fn padded() -> DataType {
    DataType::other("bpchar")
}

/// The type of the values in a column, or of a parameter, that is declared so on `server`.
pub(crate) fn stored(written: &ast::DataType, server: &Server) -> Result<DataType> {
    if let Some(own) = own_type(written, server) {
        return Ok(match own {
            OwnType::Domain(held) | OwnType::Ordered(held) => held.clone(),
            _ => DataType::opaque(),
        });
    }
    let portable = data_type(written)?;
    let Some(text) = &server.text else { return Ok(portable) };
    Ok(match (written, portable) {
        (ast::DataType::Collate(inner, name), _) => under(&stored(inner, server)?, name, server)?,
        _ if is_padded(written) => padded(),
        (_, DataType::Text) => text.clone(),
        (ast::DataType::Time(..), DataType::Other(_)) => DataType::other("timetz"),
        (ast::DataType::Timestamp(..), zoned) => zoned,
        (_, DataType::Other(name)) => match name.trim_start_matches("pg_catalog.") {
            "timestamptz" => DataType::timestamp_with_zone(),
            "unknown" => DataType::Unknown,
            ordered if is_ordered(ordered) => DataType::other(ordered),
            _ => DataType::opaque(),
        },
        (_, known) => known,
    })
}

/// What `server` defines under this name.
pub(crate) fn own_type<'s>(written: &ast::DataType, server: &'s Server) -> Option<&'s OwnType> {
    let ast::DataType::Custom(name, _) = written else { return None };
    let (schema, name) = schema_and_name(name)?;
    server.own_type(schema.as_deref(), &name)
}

/// Whether it is `char`, `char(n)` or `bpchar`.
pub(crate) fn is_padded(written: &ast::DataType) -> bool {
    match written {
        ast::DataType::Custom(name, _) => schema_and_name(name).is_some_and(|(schema, name)| {
            schema.is_none_or(|schema| schema == "pg_catalog")
                && (name == "bpchar" || name == "nchar")
        }),
        _ => matches!(written, ast::DataType::Char(_) | ast::DataType::Character(_)),
    }
}

/// The last two parts of a name, as PostgreSQL stores them.
pub(crate) fn schema_and_name(name: &ObjectName) -> Option<(Option<Name>, Name)> {
    let parts = name.0.iter().rev().filter_map(|part| part.as_ident());
    let mut parts = parts.map(|part| Written::new(part, Dialect::Postgres).name);
    let name = parts.next()?;
    Some((parts.next(), name))
}

/// `base COLLATE name` on `server`. What is not text becomes opaque.
pub(crate) fn under(base: &DataType, name: &ObjectName, server: &Server) -> Result<DataType> {
    let (Some(text), Some((schema, last))) = (&server.text, schema_and_name(name)) else {
        return collated(base, name, Dialect::Postgres);
    };
    if base.is_other() {
        return Ok(DataType::opaque());
    }
    let portable = collated(base, name, Dialect::Postgres)?;
    let (schema, deterministic) = match server.collation(schema.as_deref(), &last) {
        Some(known) => known,
        None => (
            schema.as_deref(),
            schema.as_deref() == Some("pg_catalog") || portable.equal_means_identical(),
        ),
    };
    Ok(match (schema, last.as_str()) {
        (None | Some("pg_catalog"), "default") => text.clone(),
        _ => collation(schema, &last, deterministic),
    })
}

/// Text under the collation that PostgreSQL stores by this name.
pub fn collation(schema: Option<&str>, name: &str, deterministic: bool) -> DataType {
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    match schema.filter(|schema| *schema != "pg_catalog") {
        Some(schema) => {
            DataType::collated(format!("{}.{}", quoted(schema), quoted(name)), deterministic)
        }
        None if name.starts_with('"') => DataType::collated(quoted(name), deterministic),
        None => DataType::collated(name, deterministic),
    }
}
