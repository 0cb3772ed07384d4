//! Valid indexes, and the keys that the unique ones prove.

use std::sync::Arc;

use eggplan::ir::{Direction, Expr, Index, IndexOrigin, Key};
use postgres::types::Oid;
use postgres::{Row, Transaction};

use super::relations::Relation;
use super::types::Types;
use super::{Reading, Relations};
use crate::error::Result;

/// A definition names a class unless it is the column's own: `text_ops` is not that of `citext`. An
/// index proves no key if a transaction may defer it, or if it has another collation than its column.
const INDEXES: &str = "
    SELECT indrelid, relname::text AS name, indisprimary, indkey::int2[] AS numbers,
        indisunique AND indimmediate AND NOT EXISTS (
            SELECT FROM unnest(indkey::int2[], indcollation::oid[]) AS key (number, used)
            JOIN pg_attribute ON attrelid = indrelid AND attnum = number WHERE attcollation <> used) AS is_key,
        indoption::int2[] AS options, indcollation::oid[] AS collations,
        pg_get_expr(indpred, indrelid) AS predicate,
        ARRAY(SELECT pg_get_indexdef(indexrelid, n, false) FROM generate_series(1, indnkeyatts) n) AS keys,
        amname::text AS kind,
        ARRAY(SELECT CASE WHEN NOT opcdefault OR strpos(pg_get_indexdef(indexrelid), opcname) > 0
                THEN opcname::text END
            FROM unnest(indclass::oid[]) WITH ORDINALITY AS key (class, n)
            JOIN pg_opclass ON pg_opclass.oid = class ORDER BY n) AS classes
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
    WHERE indisvalid AND indislive AND indrelid = ANY ($1)
    ORDER BY indexrelid";

impl Reading {
    pub(super) fn read_indexes(
        &mut self,
        transaction: &mut Transaction,
        types: &Types,
        relations: &mut Relations,
    ) -> Result<()> {
        for row in transaction.query(INDEXES, &[&relations.keys().collect::<Vec<&Oid>>()])? {
            let relation = relations.get_mut(&row.try_get("indrelid")?);
            let Some(relation) = relation.filter(|relation| relation.enforced) else { continue };
            let index = match self.index(&row, types, relation)? {
                Ok(index) => index,
                Err(reason) => {
                    self.skip(
                        &relation.table.name,
                        format!("the index {}", row.try_get::<_, &str>("name")?),
                        reason,
                    );
                    continue;
                }
            };
            let positions: Option<Vec<_>> =
                index.keys.iter().map(|key| Some(key.expr.as_column()?.index())).collect();
            let (unique, primary) = (row.try_get("is_key")?, row.try_get("indisprimary")?);
            let positions =
                positions.filter(|_| unique && index.predicate.is_none() && index.is_plain());
            relation.table.keys.extend(
                positions.map(|key| if primary { Key::primary(key) } else { Key::unique(key) }),
            );
            relation.table.indexes.push(Arc::new(index));
        }
        Ok(())
    }

    /// The index, or why it cannot be used.
    fn index(
        &self,
        row: &Row,
        types: &Types,
        relation: &Relation,
    ) -> Result<Result<Index, String>> {
        let (kind, classes): (&str, Vec<Option<&str>>) =
            (row.try_get("kind")?, row.try_get("classes")?);
        let (name, predicate): (&str, Option<&str>) =
            (row.try_get("name")?, row.try_get("predicate")?);
        let (texts, numbers): (Vec<&str>, Vec<i16>) =
            (row.try_get("keys")?, row.try_get("numbers")?);
        let (options, collations): (Vec<i16>, Vec<Oid>) =
            (row.try_get("options")?, row.try_get("collations")?);
        let table = &relation.table;
        let key = |(((text, number), option), collation): (((&&str, &i16), i16), Oid)| {
            let column = relation.numbers.binary_search(number).ok().and_then(|at| table.expr(at));
            let mut key: Expr = column.map_or_else(|| self.fixed_expr(table, text), Ok)?;
            if key.data_type().is_text() {
                key = key.cast(types.collated(collation));
            }
            Ok((key, Direction { descending: option & 1 != 0, nulls_first: option & 2 != 0 }))
        };
        let keys: Result<Vec<_>, String> =
            texts.iter().zip(&numbers).zip(options).zip(collations).map(key).collect();
        Ok(keys.and_then(|keys| {
            let mut index = Index::new(name, keys);
            index.kind = kind.into();
            for (key, class) in index.keys.iter_mut().zip(classes) {
                key.class = class.map(Into::into);
                if let Some(class) =
                    class.filter(|_| kind == Index::BTREE && !key.is_for_patterns())
                {
                    return Err(format!("the operator class {class} is not supported"));
                }
            }
            index.included = numbers
                .get(texts.len()..)
                .and_then(|rest| relation.positions(rest))
                .unwrap_or_default();
            index.predicate = predicate.map(|sql| self.fixed_expr(table, sql)).transpose()?;
            index.origin = IndexOrigin::Database;
            Ok(index)
        }))
    }
}
