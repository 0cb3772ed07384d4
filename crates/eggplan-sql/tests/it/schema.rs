use std::fmt::Write;

use eggplan_ir::{Catalog, MemoryCatalog};
use eggplan_sql::{Dialect, SchemaReader, bind, load_schema};

/// All that loading `ddl` gives.
fn outline(ddl: &str, dialect: Dialect) -> String {
    let (mut catalog, mut text) = (MemoryCatalog::new(), String::new());
    let warnings = SchemaReader::new().reading(dialect).load(ddl, &mut catalog).unwrap();
    let mut line = |line: String| writeln!(text, "{line}").unwrap();
    for name in catalog.names() {
        let Some(table) = catalog.table(&name) else {
            line(format!("view {name}"));
            continue;
        };
        table.validate().unwrap();
        let view = catalog.materialized_view(&name);
        line(view.map_or(format!("table {name}"), |view| {
            format!("materialized {name} {:?}", view.disabled)
        }));
        for column in &table.columns {
            line(format!(
                "  {} {}{}",
                column.name,
                column.data_type,
                if column.nullable { "" } else { " not null" }
            ));
        }
        table.keys.iter().for_each(|key| line(format!("  {key:?}")));
        for key in &table.foreign_keys {
            line(format!("  {:?} references {} {:?}", key.columns, key.parent, key.parent_columns));
        }
        table.checks.iter().for_each(|check| line(format!("  check {check:?}")));
        for index in &table.indexes {
            let keys = index
                .keys
                .iter()
                .map(|key| (&key.expr, key.direction.descending, key.direction.nulls_first));
            let (keys, rest) =
                (keys.collect::<Vec<_>>(), (&index.included, &index.predicate, index.clustered));
            line(format!("  index {} {keys:?} {rest:?}", index.name));
        }
        for partition in table.partitioning.iter().flat_map(|all| &all.partitions) {
            line(format!("  partition {} {:?}", partition.name, partition.bound));
        }
    }
    warnings.iter().for_each(|warning| line(warning.to_string()));
    text
}

#[test]
fn postgres_ddl() {
    insta::assert_snapshot!(outline(include_str!("data/postgres_schema.sql"), Dialect::Postgres));
}

#[test]
fn sqlite_ddl() {
    let ddl = include_str!("data/sqlite_schema.sql");
    rusqlite::Connection::open_in_memory().unwrap().execute_batch(ddl).unwrap();
    insta::assert_snapshot!(outline(ddl, Dialect::Sqlite));
}

#[test]
fn sqlite_ddl_needs_no_flag() {
    let mut catalog = MemoryCatalog::new();
    load_schema(include_str!("data/sqlite_schema.sql"), &mut catalog).unwrap();
    let query =
        bind("SELECT title, albumid + 1 FROM album JOIN early USING (artistid)", &catalog).unwrap();
    assert_eq!(query.outputs[0].name, "Title");
}

#[test]
fn a_script_reads_the_same_however_it_was_saved() {
    let ddl = include_str!("data/postgres_schema.sql");
    let saved = format!("\u{feff}{}", ddl.trim_end().trim_end_matches(';').replace('\n', "\r\n"));
    assert_eq!(outline(&saved, Dialect::Postgres), outline(ddl, Dialect::Postgres));
}

#[test]
fn a_view_sees_an_index_that_comes_later() {
    let mut catalog = crate::catalog("CREATE TABLE t (a int); CREATE VIEW v AS SELECT a FROM t");
    load_schema("ALTER TABLE t ADD b int; CREATE INDEX i ON t (a)", &mut catalog).unwrap();
    let query = bind("SELECT * FROM v", &catalog).unwrap();
    query.validate().unwrap();
    assert_eq!(query.tables()[0].indexes[0].name, "i");
}

#[test]
fn a_fault_stops_the_load_and_changes_nothing() {
    for (ddl, culprit, message) in [
        ("CREATE TABLE t (a int)", "t", "defined twice"),
        ("CREATE TABLE x (a int b int)", "b", "expected a constraint"),
        ("CREATE TABLE x (a int NOT NULL b int)", "b", "expected a constraint"),
        ("CREATE TABLE x (a int PRIMARY KAY)", "KAY", "expected KEY"),
        ("CREATE TABLE x (a int, a text)", "a", "defined twice"),
        ("CREATE TABLE x (a int, PRIMARY KEY (b))", "b", "no column"),
        ("CREATE TABLE x (a int) CREATE TABLE y (a int)", "CREATE", "semicolon"),
        ("CREATE TABEL x (a int)", "TABEL", "expected TABLE"),
        ("CREATE INDEX i ON tt (a)", "tt", "no table"),
        ("CREATE INDEX i ON t (aa)", "aa", "no column"),
        ("ALTER TABLE t DROP CONSTRAINT t_pkey", "DROP", "not supported"),
        ("name,city", "name", "expected a statement"),
        (
            "CREATE TABLE p (a int) PARTITION BY RANGE (a);
             CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (1) TO (5);
             CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (4) TO (9)",
            "FOR",
            "overlaps",
        ),
    ] {
        let mut catalog = crate::catalog("CREATE TABLE t (a int PRIMARY KEY)");
        let ddl = format!("CREATE TABLE first (a int); {ddl}");
        let error = load_schema(&ddl, &mut catalog).expect_err(&ddl);
        assert!(error.message().contains(message), "{ddl}: {error}");
        assert_eq!((&ddl[error.span().unwrap()], catalog.names().len()), (culprit, 1));
    }
}
