//! DuckDB's catalog as eggplan's. Only what DuckDB enforces becomes a fact.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use eggplan::ir::{
    Column, DataType, Direction, Index, IndexOrigin, Key, MemoryCatalog, Overload, OverloadKind,
    Query, Table, TableName, View, Volatility,
};
use eggplan::sql::{Binder, Dialect};
use itertools::Itertools;

use crate::definition;
use crate::listing::{Constraint, Listing, Local, Relation};
use crate::types::data_type;

/// The relations, by the names that SQL has for them.
pub(crate) type Named = BTreeMap<TableName, Relation>;

/// What is found first has no schema, and an attached database stands in the place of its `main`.
/// A temporary table hides its namesake, since even `main.t` then means it.
pub(crate) fn name_relations(local: &Local, shared: &Listing) -> Named {
    let own = shared.relations.iter().filter(|it| it.database == local.database);
    let schemas: BTreeSet<_> = own.map(|it| it.schema.to_lowercase()).collect();
    let usual = [local.database.clone(), "main".to_owned()];
    let mut by_folded_name = BTreeMap::new();
    for relation in shared.relations.iter().chain(&local.temporary.relations) {
        let schema = match &relation.database {
            database if *database == local.database || relation.is_temporary() => &relation.schema,
            other if relation.schema == "main" && !schemas.contains(&other.to_lowercase()) => other,
            _ => continue,
        };
        let is_usual = schema == "main" && local.path.first() == Some(&usual);
        let name = match is_usual || relation.is_temporary() {
            true => TableName::from(relation.name.as_str()),
            false => TableName::in_schema(schema, &relation.name),
        };
        let folded = [schema, &relation.name].map(|part| part.to_lowercase());
        by_folded_name.insert(folded, (name, relation.clone()));
    }
    by_folded_name.into_values().collect()
}

pub(crate) fn read(local: &Local, shared: &Listing, named: &Named) -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    for name in shared.macros.iter().chain(&local.temporary.macros) {
        // A macro may hold an aggregate, so a call of it is refused.
        let mut call = Overload::new(None, vec![DataType::Unknown], DataType::opaque());
        (call.kind, call.variadic, call.defaults) = (OverloadKind::Other, true, 1);
        catalog.functions_mut().server_mut().add_overload(name.to_lowercase(), call);
    }

    let all = || shared.relations.iter().chain(&local.temporary.relations);
    let has_collations = all().any(|it| definition::mentions_collation(&it.sql));
    for (name, relation) in named {
        let table = table(name, relation, has_collations, &catalog);
        catalog.add_table(table);
    }

    // A view looks for a bare name in its own schema first, and then where its reader does.
    let namesakes = all().counts_by(|it| it.name.to_lowercase());
    let is_ambiguous = |name: &String| namesakes.get(name).is_some_and(|count| *count > 1);
    let views = named.iter().filter(|(_, it)| it.is_view && it.is_native && !it.is_temporary());
    let views = views.filter_map(|(name, view)| {
        let (sql, names) = definition::view_query(&view.sql)?;
        (!names.iter().any(is_ambiguous)).then_some((name, view, sql))
    });
    expand(views.collect(), &mut catalog);
    catalog.set_search_path(search_path(local, named));
    catalog
}

/// Replaces the tables of these views by their definitions, each after the views that it reads.
fn expand(mut waiting: Vec<(&TableName, &Relation, String)>, catalog: &mut MemoryCatalog) {
    let mut pending = BTreeSet::new();
    while pending.len() != waiting.len() {
        pending = waiting.iter().map(|(name, ..)| *name).collect();
        waiting.retain(|(name, view, sql)| {
            let Some(query) = query_of(view, sql, catalog) else { return false };
            let is_early = query.tables().iter().any(|it| pending.contains(&it.name));
            if !is_early {
                catalog.add_view(View::new((*name).clone(), query));
            }
            is_early
        });
    }
}

/// The schemas in which DuckDB looks for a bare name, from the first.
fn search_path(local: &Local, named: &Named) -> Vec<eggplan::ir::Name> {
    let first_of = |[database, schema]: &[String; 2]| {
        let mut within =
            named.iter().filter(|(_, it)| (&it.database, &it.schema) == (database, schema));
        within.next()?.0.schema.clone()
    };
    local.path.iter().filter_map(first_of).unique().collect()
}

fn table(
    name: &TableName,
    relation: &Relation,
    has_collations: bool,
    catalog: &MemoryCatalog,
) -> Table {
    let is_stored = relation.is_native && !relation.is_view;
    let is_doubtful = match is_stored {
        true => definition::mentions_collation(&relation.sql),
        false => has_collations,
    };
    let collated = (is_stored && is_doubtful).then(|| definition::collated_columns(&relation.sql));
    let collated = collated.flatten().unwrap_or_default();
    // Another temporary table may take this one's place unseen.
    let is_trusted = is_stored && !relation.is_temporary();
    let columns = relation.columns.iter().enumerate().map(|(at, (name, declared, nullable))| {
        let is_collated = collated.get(at).copied().unwrap_or(is_doubtful);
        let column = Column::new(name, data_type(declared, is_collated));
        if is_trusted && !nullable { column.not_null() } else { column }
    });
    let mut table = Table::new(name.clone(), columns);
    table.volatile = relation.is_view;
    if is_trusted {
        add_constraints(&mut table, relation, catalog);
    }
    table
}

fn add_constraints(table: &mut Table, relation: &Relation, catalog: &MemoryCatalog) {
    for constraint in &relation.constraints {
        match constraint {
            Constraint::Key { name, columns, primary } => {
                let key = if *primary { Key::primary } else { Key::unique }(columns.clone());
                add_index(table, name, columns, IndexOrigin::Key, Some(key));
            }
            Constraint::Check(sql) => {
                let binder = Binder::new(catalog).reading(Dialect::DuckDb);
                let check =
                    definition::expression(sql).and_then(|sql| binder.table_expr(table, &sql).ok());
                let is_agreed = |id: eggplan::ir::ColumnId| {
                    table.columns.get(id.index()).is_some_and(|it| computes_alike(&it.data_type))
                };
                let check = check.filter(|it| {
                    it.volatility() == Volatility::Immutable && it.columns().iter().all(is_agreed)
                });
                table.checks.extend(check);
            }
        }
    }
    for (name, unique, sql) in &relation.indexes {
        let position =
            |name: &String| table.columns.iter().position(|it| it.name.eq_ignore_ascii_case(name));
        let columns = definition::indexed_columns(sql)
            .and_then(|names| names.iter().map(position).collect::<Option<Vec<_>>>());
        if let Some(columns) = columns {
            let key = unique.then(|| Key::unique(columns.clone()));
            add_index(table, name, &columns, IndexOrigin::Database, key);
        }
    }
}

/// DuckDB searches an index of one column for single values, and never reads one in order.
fn add_index(
    table: &mut Table,
    name: &str,
    columns: &[usize],
    origin: IndexOrigin,
    key: Option<Key>,
) {
    // An index compares bytes, so under `NOCASE` a unique one takes both 'a' and 'A'.
    let is_exact = |at: &usize| {
        let data_type = table.columns.get(*at).map(|it| &it.data_type);
        data_type.is_some_and(|it| !it.is_opaque() && *it != DataType::Interval)
    };
    if !columns.iter().all(is_exact) {
        return;
    }
    table.keys.extend(key);
    if let [only] = columns {
        let mut index = Index::new(name, table.expr(*only).map(|it| (it, Direction::ASC)));
        (index.kind, index.origin) = ("hash".into(), origin);
        table.indexes.push(Arc::new(index));
    }
}

/// DuckDB rounds a constant to the `FLOAT` beside it, and compares intervals part by part.
fn computes_alike(data_type: &DataType) -> bool {
    !matches!(data_type, DataType::Float32 | DataType::Interval | DataType::Time)
}

fn query_of(view: &Relation, sql: &str, catalog: &MemoryCatalog) -> Option<Query> {
    let mut query = Binder::new(catalog).reading(Dialect::DuckDb).bind(sql).ok()?;
    let mut read = query.root.walk().flat_map(|rel| rel.op().reads().iter().collect_vec());
    let is_agreed = read.all(|column| computes_alike(query.columns.get(column).data_type));
    drop(read);
    (is_agreed && query.outputs.len() == view.columns.len()).then_some(())?;
    for (output, (name, ..)) in query.outputs.iter_mut().zip(&view.columns) {
        output.name = name.into();
    }
    Some(query)
}
