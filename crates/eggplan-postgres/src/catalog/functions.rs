//! The server's functions that eggplan does not have, which plans carry through.

use eggplan::ir::{AggregateFunction, Functions, NullBehavior, ScalarFunction, Volatility};
use postgres::Transaction;
use postgres::types::Oid;

use super::types::{Types, unknown};
use crate::error::Result;

/// One row for each name, with the worst that holds for any function of that name. A name with a
/// function that gives a set has no row, since it would change the number of rows.
const FUNCTIONS: &str = "
    SELECT spelling, bool_or(prokind = 'a'), max(provolatile::text), bool_and(proisstrict AND provariadic = 0),
        CASE WHEN min(prorettype) = max(prorettype) THEN min(prorettype) END
    FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace,
        LATERAL (VALUES (nspname || '.' || proname, nspname <> 'pg_catalog'),
            (proname::text, nspname = 'pg_catalog' OR nspname = ANY ($1::text[]))) AS names (spelling, applies)
    WHERE applies AND prokind <> 'p' AND nspname <> 'information_schema'
    GROUP BY spelling
    HAVING NOT bool_or(proretset) AND (bool_and(prokind = 'a') OR bool_and(prokind = 'f'))";

/// The names that the binder turns into other functions.
const ALIASES: [&str; 14] = [
    "substr",
    "char_length",
    "character_length",
    "ceiling",
    "pow",
    "log10",
    "mod",
    "date",
    "every",
    "stddev",
    "variance",
    "transaction_timestamp",
    "position",
    "extract",
];

pub(super) fn read(
    transaction: &mut Transaction,
    types: &Types,
    path: &[String],
    functions: &mut Functions,
) -> Result<()> {
    for row in transaction.query(FUNCTIONS, &[&path])? {
        let name: &str = row.try_get(0)?;
        if functions.scalar(name).is_some()
            || functions.aggregate(name).is_some()
            || ALIASES.contains(&name)
        {
            continue;
        }
        let result =
            row.try_get::<_, Option<Oid>>(4)?.map_or_else(unknown, |oid| types.get(oid, -1, 0));
        if row.try_get(1)? {
            functions.add_aggregate(AggregateFunction::new(name, result));
            continue;
        }
        let volatility = match row.try_get(2)? {
            "i" => Volatility::Immutable,
            "s" => Volatility::Stable,
            _ => Volatility::Volatile,
        };
        let nulls = if row.try_get(3)? { NullBehavior::Strict } else { NullBehavior::Unknown };
        functions.add_scalar(
            ScalarFunction::new(name, result).with_volatility(volatility).with_null_behavior(nulls),
        );
    }
    Ok(())
}
