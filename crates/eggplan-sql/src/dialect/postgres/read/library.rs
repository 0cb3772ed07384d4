//! The functions and operators that come with PostgreSQL, for where no server lists them.
//!
//! `pg_catalog.txt` has one line for each name, sorted, with all its signatures:
//!
//! ```text
//! jsonb_set in(jsonb,_,jsonb,bool?)jsonb
//! ```
//!
//! Before the bracket, `A` is an aggregate and `R` gives rows; `i`, `s` and `v` are the volatility;
//! `n` is strict and `l` leakproof. `_` is an opaque type and `any` takes every type. A parameter
//! with `?` has a default, and one with `...` repeats. A name that is not listed is never guessed.

use std::sync::{LazyLock, OnceLock};

use eggplan_ir::{DataType, Name, Overload, OverloadKind, Volatility};

/// A name and its signatures, which are parsed when a query first calls it.
type Entry = (&'static str, &'static str, OnceLock<Vec<Overload>>);

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let lines = include_str!("pg_catalog.txt").lines().filter_map(|line| line.split_once(' '));
    lines.map(|(name, signatures)| (name, signatures, OnceLock::new())).collect()
});

/// All of `pg_catalog`'s overloads of this name, or none if it is not listed.
pub(super) fn named(name: &str) -> &'static [Overload] {
    let Ok(position) = ENTRIES.binary_search_by_key(&name, |entry| entry.0) else { return &[] };
    let (_, signatures, parsed) = &ENTRIES[position];
    parsed.get_or_init(|| overloads(Some(&"pg_catalog".into()), signatures).collect())
}

pub(crate) fn names<'a>() -> impl Iterator<Item = &'a str> {
    ENTRIES.iter().map(|entry| entry.0)
}

pub(crate) fn overloads(schema: Option<&Name>, signatures: &str) -> impl Iterator<Item = Overload> {
    signatures.split(' ').filter_map(move |signature| {
        let (flags, rest) = signature.split_once('(')?;
        let (list, result) = rest.split_once(')')?;
        let parameters = list.split_terminator(',').map(data_type).collect();
        let mut overload = Overload::new(schema.cloned(), parameters, data_type(result));
        (overload.defaults, overload.variadic) = (list.matches('?').count(), list.ends_with('.'));
        for flag in flags.chars() {
            match flag {
                'A' => overload.kind = OverloadKind::Aggregate,
                'R' => overload.kind = OverloadKind::Set,
                'i' => overload.volatility = Volatility::Immutable,
                's' => overload.volatility = Volatility::Stable,
                'n' => overload.strict = true,
                'l' => overload.leakproof = true,
                _ => {}
            }
        }
        Some(overload)
    })
}

fn data_type(name: &str) -> DataType {
    match name.trim_end_matches(['?', '.']) {
        "_" => DataType::opaque(),
        "any" => DataType::Unknown,
        "bool" => DataType::Boolean,
        "int2" => DataType::Int16,
        "int" => DataType::Int32,
        "int8" => DataType::Int64,
        "numeric" => DataType::NUMERIC,
        "real" => DataType::Float32,
        "float" => DataType::Float64,
        "text" => DataType::Text,
        "bytea" => DataType::Bytes,
        "date" => DataType::Date,
        "time" => DataType::Time,
        "timestamp" => DataType::Timestamp,
        "interval" => DataType::Interval,
        other => DataType::other(other),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_name_is_found_with_all_its_signatures() {
        for (name, signatures, _) in super::ENTRIES.iter() {
            assert_eq!(super::named(name).len(), signatures.split(' ').count(), "{name}");
        }
    }
}
