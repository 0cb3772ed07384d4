//! The server's functions, operators and casts, with what it grants about each.

use eggplan::ir::{Overload, OverloadKind, Server, Volatility};
use postgres::Transaction;
use postgres::types::Oid;

use super::types::Types;
use crate::error::Result;

/// An operator is listed as its function under its symbol. A function that takes `internal` cannot
/// be called from SQL.
const OVERLOADS: &str = "
    SELECT name::text, nspname::text, prokind, proretset, proargtypes::oid[], provariadic,
           pronargdefaults, prorettype, provolatile, proisstrict, proleakproof
    FROM (SELECT proname, pronamespace, oid FROM pg_proc
          UNION ALL SELECT oprname, oprnamespace, oprcode FROM pg_operator) named (name, schema, code)
    JOIN pg_proc p ON p.oid = code JOIN pg_namespace n ON n.oid = schema
    WHERE prokind <> 'p' AND nspname <> 'information_schema'
      AND 'internal'::regtype <> ALL (proargtypes)";

/// What `initdb` makes has an id below 16384.
const OWN_CASTS: &str = "SELECT castsource, casttarget FROM pg_cast WHERE oid >= 16384";

pub(super) fn read(
    transaction: &mut Transaction,
    types: &Types,
    path: &[String],
    server: &mut Server,
) -> Result<()> {
    for row in transaction.query(OVERLOADS, &[])? {
        let schema: &str = row.try_get(1)?;
        let mut parameters: Vec<Oid> = row.try_get(4)?;
        let repeated: Oid = row.try_get(5)?;
        if let Some(last) = parameters.last_mut().filter(|_| repeated != 0) {
            *last = repeated;
        }
        let parameters = parameters.into_iter().map(|oid| types.parameter(oid)).collect();
        let mut overload =
            Overload::new(Some(schema.into()), parameters, types.get(row.try_get(7)?, -1, 0));
        overload.on_path = overload.is_builtin() || path.iter().any(|each| each == schema);
        overload.kind = match (row.try_get::<_, i8>(2)? as u8, row.try_get(3)?) {
            (b'f', false) => OverloadKind::Scalar,
            (b'a', false) => OverloadKind::Aggregate,
            (b'f', true) => OverloadKind::Set,
            _ => OverloadKind::Other,
        };
        overload.variadic = repeated != 0;
        overload.defaults = row.try_get::<_, i16>(6)?.unsigned_abs().into();
        overload.volatility = match row.try_get::<_, i8>(8)? as u8 {
            b'i' => Volatility::Immutable,
            b's' => Volatility::Stable,
            _ => Volatility::Volatile,
        };
        (overload.strict, overload.leakproof) = (row.try_get(9)?, row.try_get(10)?);
        server.add_overload(row.try_get::<_, &str>(0)?, overload);
    }
    for row in transaction.query(OWN_CASTS, &[])? {
        server.add_cast(types.get(row.try_get(0)?, -1, 0), types.get(row.try_get(1)?, -1, 0));
    }
    server.lists_builtins = true;
    Ok(())
}
