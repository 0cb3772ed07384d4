use eggplan::ir::{Catalog, MemoryCatalog};
use eggplan::sql::load_schema;
use eggplan_benches::server::Server;
use eggplan_postgres::{Database, Settings};

/// Each relation with its columns, and the counts of the facts about it.
fn outline(catalog: &MemoryCatalog) -> Vec<String> {
    let line = |name| match (catalog.table(&name), catalog.view(&name)) {
        (Some(table), _) => {
            let columns: Vec<_> = table.columns.iter().map(|column| &column.name).collect();
            format!("{name} {columns:?} {} {}", table.keys.len(), table.foreign_keys.len())
        }
        (_, view) => {
            let outputs = &view.unwrap().query.outputs;
            format!("{name} {:?} 0 0", Vec::from_iter(outputs.iter().map(|output| &output.name)))
        }
    };
    let mut lines: Vec<_> = catalog.names().into_iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn a_dump_of_every_kind_of_object_gives_the_servers_relations() {
    let Some(server) = Server::start() else { return };
    server.execute(include_str!("data/everything.sql"));
    let expected = outline(&Database::new(server.client(), Settings::new()).unwrap().catalog());
    for options in [
        "--schema-only",
        "--clean --if-exists --create",
        "--inserts --quote-all-identifiers --disable-dollar-quoting --use-set-session-authorization",
    ] {
        let mut dumped = MemoryCatalog::new();
        load_schema(&server.dump_with("postgres", options), &mut dumped).expect(options);
        dumped.tables().iter().for_each(|table| table.validate().unwrap());
        let actual = outline(&dumped);
        let lacks = |all: &[String], other: &[String]| {
            Vec::from_iter(all.iter().filter(|line| !other.contains(line)).cloned())
        };
        assert_eq!((lacks(&expected, &actual), lacks(&actual, &expected)), (vec![], vec![]));
    }
    for part in ["child", "by_day", "by_hash_1", "over_circular", "booking", "kept", "typed"] {
        let dump = server.dump_with("postgres", &format!("--schema-only --table={part}"));
        load_schema(&dump, &mut MemoryCatalog::new()).expect(part);
    }
}
