//! Plain and materialized views. One whose definition is not used can still be read as a table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use eggplan::ir::{MaterializedView, Query, View, Volatility};
use postgres::Transaction;
use postgres::types::Oid;

use super::relations::Relation;
use super::{Reading, Relations};
use crate::error::Result;
use crate::{Error, Settings};

/// The last two columns say whether the user may name all that the definition names, and is its owner.
const VIEWS: &str = "
    SELECT oid, relkind = 'm', relispopulated, pg_get_viewdef(oid),
        EXISTS (SELECT FROM pg_options_to_table(reloptions)
            WHERE option_name = 'security_barrier' AND option_value ~* '^(t|y|on|1)'),
        ARRAY(SELECT DISTINCT refobjid FROM pg_rewrite r JOIN pg_depend ON objid = r.oid
            WHERE ev_class = c.oid AND ev_type = '1' AND refobjid <> c.oid
                AND classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass),
        NOT EXISTS (SELECT FROM pg_rewrite r JOIN pg_depend ON objid = r.oid,
                pg_identify_object(refclassid, refobjid, 0) named
            WHERE ev_class = c.oid AND ev_type = '1' AND classid = 'pg_rewrite'::regclass
                AND NOT has_schema_privilege(to_regnamespace(named.schema), 'USAGE')),
        pg_get_userbyid(relowner) = current_user
    FROM pg_class c WHERE relkind IN ('v', 'm') AND oid = ANY ($1)";

struct Definition {
    materialized: bool,
    populated: bool,
    sql: String,
    barrier: bool,
    reads: Vec<Oid>,
    nameable: bool,
    owned: bool,
}

/// The views that the settings name.
pub(super) fn allowed(transaction: &mut Transaction, settings: &Settings) -> Result<BTreeSet<Oid>> {
    const FIND: &str = "SELECT oid FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass($1) AND relkind = 'm'";
    const ALL: &str =
        "SELECT oid::regclass::text FROM pg_catalog.pg_class WHERE relkind = 'm' ORDER BY 1";
    let find = |name: &String| match transaction.query_opt(FIND, &[name])? {
        Some(row) => Ok(row.try_get(0)?),
        None => {
            let known = transaction
                .query(ALL, &[])?
                .iter()
                .map(|row| row.try_get(0))
                .collect::<Result<_, _>>()?;
            Err(Error::UnknownView { name: name.clone(), known })
        }
    };
    settings.views.iter().map(find).collect()
}

impl Reading {
    pub(super) fn read_views(
        &mut self,
        transaction: &mut Transaction,
        relations: &Relations,
        allowed: impl Fn(Oid) -> bool,
    ) -> Result<()> {
        let mut waiting = BTreeMap::<Oid, _>::new();
        for row in transaction.query(VIEWS, &[&relations.keys().collect::<Vec<&Oid>>()])? {
            let sql = row.try_get::<_, Option<String>>(3)?.unwrap_or_default();
            let (materialized, populated) = (row.try_get(1)?, row.try_get(2)?);
            let definition = Definition {
                materialized,
                populated,
                sql,
                barrier: row.try_get(4)?,
                reads: row.try_get(5)?,
                nameable: row.try_get(6)?,
                owned: row.try_get(7)?,
            };
            waiting.insert(row.try_get(0)?, definition);
        }
        let mut secured: BTreeSet<_> = relations
            .iter()
            .filter(|(_, each)| each.table.row_security)
            .map(|(oid, _)| *oid)
            .collect();
        // Each view comes after those that it reads. Any in a cycle stay tables.
        loop {
            let is_ready =
                |view: &Definition| view.reads.iter().all(|read| !waiting.contains_key(read));
            let ready: Vec<_> =
                waiting.iter().filter(|(_, view)| is_ready(view)).map(|(oid, _)| *oid).collect();
            if ready.is_empty() {
                return Ok(());
            }
            for oid in ready {
                let (Some(view), Some(relation)) = (waiting.remove(&oid), relations.get(&oid))
                else {
                    continue;
                };
                let is_secured = view.reads.iter().any(|read| secured.contains(read));
                secured.extend(is_secured.then_some(oid));
                // A foreign server may show the user other rows than it shows the view's owner.
                let can_read = |read| {
                    relations.get(read).is_none_or(|it| it.readable && (view.owned || !it.foreign))
                };
                if view.materialized {
                    self.add_materialized(relation, view, is_secured, allowed(oid));
                } else {
                    // Otherwise only the server can apply the rights of the view's owner.
                    let is_open =
                        relation.readable && view.nameable && view.reads.iter().all(can_read);
                    self.add_plain(relation, &view.sql, is_open && !view.barrier, is_secured);
                }
            }
        }
    }

    fn add_plain(&mut self, relation: &Relation, sql: &str, is_open: bool, is_secured: bool) {
        let expands = is_open && !is_secured;
        match self.definition(relation, sql, expands) {
            Some(query) if expands => {
                self.catalog.add_view(View::new(relation.table.name.clone(), query));
            }
            query => {
                let mut table = relation.table.clone();
                table.volatile =
                    query.is_none_or(|it| it.root.volatility() != Volatility::Immutable);
                table.row_security = is_secured;
                self.catalog.add_table(table);
            }
        }
    }

    fn add_materialized(
        &mut self,
        relation: &Relation,
        view: Definition,
        is_secured: bool,
        allowed: bool,
    ) {
        let name = &relation.table.name;
        let Some(query) = self.definition(relation, &view.sql, allowed) else { return };
        let faults = [
            (!view.populated, "it is not populated"),
            (is_secured, "it reads a table with row security"),
            (!relation.readable, "this user may not read it"),
        ];
        let fault = faults.into_iter().find_map(|(has, fault)| has.then_some(fault));
        if let Some(fault) = fault.filter(|_| allowed) {
            self.skip(name, format!("the materialized view {name}"), fault);
        }
        let mut stored = MaterializedView::stored_in(Arc::new(relation.table.clone()), query);
        stored.disabled = fault
            .or((!allowed).then_some("it may be stale, and has not been allowed"))
            .map(String::from);
        stored.sql = Some(view.sql);
        self.catalog.add_materialized_view(stored);
    }

    fn definition(&mut self, relation: &Relation, sql: &str, warns: bool) -> Option<Query> {
        let table = &relation.table;
        let reason = match self.binder().bind(sql) {
            Ok(mut query) if query.outputs.len() == table.columns.len() => {
                query
                    .outputs
                    .iter_mut()
                    .zip(&table.columns)
                    .for_each(|(output, column)| output.name = column.name.clone());
                return Some(query);
            }
            Ok(_) => "its query has other columns than it does".into(),
            Err(error) => error.message().to_owned(),
        };
        if warns {
            self.skip(&table.name, format!("the definition of {}", table.name), reason);
        }
        None
    }
}
