//! The server's functions, operators and casts, with what it grants about each.

use std::collections::BTreeMap;

use eggplan::ir::{Column, Overload, OverloadKind, Server, Volatility};
use postgres::Transaction;
use postgres::types::Oid;

use super::types::Types;
use crate::error::Result;

/// An operator is listed as its function under its symbol. A function that takes `internal` cannot
/// be called from SQL.
const OVERLOADS: &str = "
    SELECT name::text, nspname::text, prokind, proretset, proargtypes::oid[], provariadic,
           pronargdefaults, prorettype, provolatile, proisstrict, proleakproof, code
    FROM (SELECT proname, pronamespace, oid FROM pg_proc
          UNION ALL SELECT oprname, oprnamespace, oprcode FROM pg_operator) named (name, schema, code)
    JOIN pg_proc p ON p.oid = code JOIN pg_namespace n ON n.oid = schema
    WHERE prokind <> 'p' AND nspname <> 'information_schema'
      AND 'internal'::regtype <> ALL (proargtypes)";

/// The columns that functions have in `FROM`: their `OUT` parameters, or those of a composite result.
const COLUMNS: &str = "
SELECT p.oid, name, type, place FROM pg_proc p,
       unnest(proargnames, proallargtypes, proargmodes) WITH ORDINALITY a (name, type, mode, place)
WHERE proargmodes IS NOT NULL AND mode IN ('o', 'b', 't') AND prorettype NOT IN (SELECT reltype FROM pg_class)
UNION ALL
SELECT p.oid, attname::text, atttypid, attnum FROM pg_proc p JOIN pg_class c ON reltype = prorettype
JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
ORDER BY 1, 4";

/// What `initdb` makes has an id below 16384.
const OWN_CASTS: &str = "SELECT castsource, casttarget FROM pg_cast WHERE oid >= 16384";

pub(super) fn read(
    transaction: &mut Transaction,
    types: &Types,
    path: &[String],
    server: &mut Server,
) -> Result<()> {
    let mut columns = BTreeMap::<Oid, Vec<Column>>::new();
    for row in transaction.query(COLUMNS, &[])? {
        let (name, data_type) =
            (row.try_get::<_, Option<&str>>(1)?, types.get(row.try_get(2)?, -1, 0));
        columns
            .entry(row.try_get(0)?)
            .or_default()
            .push(Column::new(name.unwrap_or_default(), data_type));
    }
    for all in columns.values_mut().filter(|all| all.len() > 1) {
        let unnamed = (1..).zip(all).filter(|(_, column)| column.name.is_empty());
        unnamed.for_each(|(number, column)| column.name = format!("column{number}").into());
    }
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
        overload.columns = columns.get(&row.try_get(11)?).cloned().unwrap_or_default();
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
