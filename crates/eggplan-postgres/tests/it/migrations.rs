//! A schema that is written as migrations, against what the server makes of them.

use eggplan::ir::{Catalog, MemoryCatalog, Table};
use eggplan::sql::SchemaReader;
use eggplan_benches::server::Server;
use eggplan_postgres::{Database, Settings};

use crate::applications::{compare, data};

/// The columns of each relation, and then every fact about the tables, by names.
fn outline(catalog: &MemoryCatalog) -> (Vec<String>, Vec<String>) {
    let (mut relations, mut facts) = (Vec::new(), Vec::new());
    let names = |table: &Table, positions: &[usize]| {
        Vec::from_iter(positions.iter().map(|at| table.columns[*at].name.clone()))
    };
    for name in catalog.names() {
        let own = format!("{}.{}", name.schema.as_deref().unwrap_or("public"), name.name);
        let Some(table) = catalog.table(&name) else {
            let outputs = &catalog.view(&name).unwrap().query.outputs;
            relations
                .push(format!("{own} {:?}", Vec::from_iter(outputs.iter().map(|it| &it.name))));
            continue;
        };
        table.validate().unwrap();
        relations
            .push(format!("{own} {:?}", Vec::from_iter(table.columns.iter().map(|it| &it.name))));
        let required = table.columns.iter().filter(|column| !column.nullable);
        facts.extend(required.map(|column| format!("{own} not null {}", column.name)));
        facts.extend(
            table.keys.iter().map(|key| format!("{own} key {:?}", names(&table, &key.columns))),
        );
        facts.extend(table.checks.iter().map(|check| format!("{own} check {:?}", check.columns())));
        for key in &table.foreign_keys {
            let parent = catalog.table(&key.parent).unwrap();
            let (from, to) = (names(&table, &key.columns), names(&parent, &key.parent_columns));
            facts.push(format!("{own} {from:?} references {} {to:?}", parent.name.name));
        }
        for index in &table.indexes {
            let columns = index.keys.iter().map(|key| key.expr.columns());
            facts.push(format!("{own} index {:?}", Vec::from_iter(columns)));
        }
    }
    relations.sort();
    facts.sort();
    (relations, facts)
}

#[test]
fn each_migration_leaves_what_the_server_has() {
    let Some(server) = Server::start() else { return };
    let (script, mut faults) = (data("migrations.sql"), Vec::new());
    let (migrations, reads) = script.split_once("-- Reads\n").unwrap();
    let (mut applied, mut loaded) = (String::new(), MemoryCatalog::new());
    for step in migrations.split("\n\n") {
        server.execute(step);
        applied += &format!("{step}\n");
        loaded = MemoryCatalog::new();
        SchemaReader::new().for_postgres(true).load(&applied, &mut loaded).expect(step);
        let live = Database::new(server.client(), Settings::new()).unwrap().catalog();
        let (ours, theirs) = (outline(&loaded), outline(&live));
        let beyond = |a: &[String], b: &[String]| {
            Vec::from_iter(a.iter().filter(|it| !b.contains(it)).cloned())
        };
        let wrong =
            [beyond(&ours.0, &theirs.0), beyond(&theirs.0, &ours.0), beyond(&ours.1, &theirs.1)];
        let lost = beyond(&theirs.1, &ours.1);
        if wrong.iter().any(|it| !it.is_empty()) || !lost.is_empty() {
            faults.push(format!("{step}\n  wrong {wrong:?}\n  lost {lost:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    compare(&server, vec![("migrations", loaded)], reads, "");
}
