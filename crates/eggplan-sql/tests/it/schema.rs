use std::fmt::Write;

use eggplan_ir::{Catalog, DataType, MemoryCatalog, OverloadKind, Volatility};
use eggplan_sql::{Declarations, Dialect, SchemaReader, allow_view, bind, load_schema};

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
            if !index.is_plain() {
                let classes = Vec::from_iter(index.keys.iter().map(|key| &key.class));
                line(format!("    using {} {classes:?}", index.kind));
            }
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
        ("GRANT CREATE ON SCHEMA s TO me CREATE TABLE y (a int)", "CREATE", "semicolon"),
        ("COMMENT ON TABLE t IS '' ALTER TABLE t ALTER a DROP NOT NULL", "ALTER", "semicolon"),
        ("CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; DROP TABLE t", "CREATE", "closed"),
        (
            "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO me CREATE TABLE y (a int)",
            "CREATE",
            "semicolon",
        ),
        ("CREATE SCHEMA s CREATE MATERIALIZED VIEW y AS SELECT 1", "CREATE", "semicolon"),
        ("CREATE TABEL x (a int)", "TABEL", "expected TABLE"),
        ("CREATE INDEX i ON tt (a)", "tt", "no table"),
        ("CREATE INDEX i ON t (aa)", "aa", "no column"),
        ("ALTER TABLE t DROP COLUMN b", "b", "no column"),
        ("ALTER TABLE t RENAME TO first", "first", "defined twice"),
        ("DO $$ BEGIN ALTER TABLE t ADD b int; END $$", "DO", "DO block"),
        ("name,city", "name", "expected a statement"),
        (
            "CREATE TABLE p (a int) PARTITION BY RANGE (a);
             CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (1) TO (5);
             CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (4) TO (9)",
            "FOR",
            "overlaps",
        ),
        (
            "CREATE TABLE p (a int) PARTITION BY RANGE (a);
             CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (7) TO (8);
             CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (1) TO (2);
             CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (2) TO (MAXVALUE)",
            "FOR",
            "p3 overlaps",
        ),
        (
            "CREATE TABLE p (a int) PARTITION BY LIST (a);
             CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1, 1, NULL);
             CREATE TABLE p2 PARTITION OF p DEFAULT;
             CREATE TABLE p3 PARTITION OF p FOR VALUES IN (2, NULL)",
            "FOR",
            "p3 overlaps",
        ),
    ] {
        let mut catalog = crate::catalog("CREATE TABLE t (a int PRIMARY KEY)");
        let ddl = format!("CREATE TABLE first (a int); {ddl}");
        let error = load_schema(&ddl, &mut catalog).expect_err(&ddl);
        assert!(error.message().contains(message), "{ddl}: {error}");
        assert_eq!((&ddl[error.span().unwrap()], catalog.names().len()), (culprit, 1));
    }
}

#[test]
fn what_stands_between_statements_is_passed_over() {
    let (first, second) =
        ("CREATE TABLE t (a text CHECK (a <> '\n\\x'));", "CREATE TABLE u (b int)");
    let expected = outline(&format!("{first}{second}"), Dialect::Postgres);
    for between in [
        "\n\\restrict 0BkQ\n",
        "\\unrestrict 1e_0x\r\n",
        "\n\\echo it's \"done $$\n",
        "SELECT E'\\'', $a$ $$ \\ ' $a$ /* /* ' */ \\ */ \\gset\n",
        "\nCOPY t FROM stdin;\n\\N\nit's\n\\.\n\\connect \"it's\"\n",
        "\u{feff}\u{a0}\u{200b}\u{3000}",
        "REVOKE GRANT OPTION FOR CREATE ON SCHEMA public FROM me;",
        "ALTER EXTENSION e DROP TABLE t; ALTER DEFAULT PRIVILEGES GRANT CREATE ON SCHEMAS TO me;",
    ] {
        let actual = outline(&format!("{first}{between}{second}"), Dialect::Postgres);
        assert_eq!(actual, expected, "{between}");
    }
}

/// The counts of the keys, foreign keys and `NOT NULL` columns of `t`.
fn facts(scripts: &[&str]) -> [usize; 3] {
    let (mut catalog, mut known) =
        (crate::catalog("CREATE TABLE p (a int PRIMARY KEY)"), Declarations::default());
    for ddl in scripts {
        SchemaReader::new().load_part(ddl, &mut catalog, &mut known).expect(ddl);
    }
    let table = catalog.table(&"t".into()).unwrap();
    let filled = table.columns.iter().filter(|column| !column.nullable);
    [table.keys.len(), table.foreign_keys.len(), filled.count()]
}

#[test]
fn a_constraint_that_may_not_hold_is_no_fact() {
    const CHILD: &str = "CREATE TABLE t (a int NOT NULL REFERENCES p)";
    const SPLIT: &str = "CREATE TABLE t (a int) PARTITION BY HASH (a);
        CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)";
    const ONLY: &str = "ALTER TABLE ONLY t ADD CONSTRAINT whole UNIQUE (a)";
    const ATTACH: &str =
        "CREATE UNIQUE INDEX part ON t0 (a); ALTER INDEX whole ATTACH PARTITION part";
    for (scripts, expected) in [
        (&[CHILD][..], [0, 1, 1]),
        (&[CHILD, "ALTER TABLE p DISABLE TRIGGER ALL"], [0, 0, 1]),
        (&[CHILD, "ALTER TABLE t ALTER CONSTRAINT t_a_fkey NOT ENFORCED"], [0, 0, 1]),
        (&[CHILD, "DROP TABLE p CASCADE; CREATE TABLE p (a int PRIMARY KEY)"], [0, 0, 1]),
        (&[CHILD, "CREATE TABLE c () INHERITS (t)", "ALTER TABLE t ADD UNIQUE (a)"], [0, 0, 0]),
        (&[SPLIT, ONLY], [0, 0, 0]),
        (&[SPLIT, &format!("{ONLY}; {ATTACH}")], [1, 0, 0]),
        (
            &["CREATE TABLE t (a int UNIQUE); ALTER INDEX t_a_key RENAME TO k; DROP INDEX k"],
            [0, 0, 0],
        ),
        (&["CREATE TABLE t (a int DEFAULT CASE WHEN 1 IS NOT NULL THEN NULL END)"], [0, 0, 0]),
        (
            &["CREATE TABLE q (a int NOT NULL) PARTITION BY LIST (a);
               CREATE TABLE t PARTITION OF q DEFAULT; ALTER TABLE q ALTER a DROP NOT NULL"],
            [0, 0, 0],
        ),
        // As release 18 writes them.
        (&["CREATE TABLE t (a int CONSTRAINT n NOT NULL, b int NOT NULL NO INHERIT)"], [0, 0, 1]),
        (&["CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a) VIRTUAL, NOT NULL a)"], [0, 0, 1]),
        (
            &["CREATE TABLE t (a int); ALTER TABLE t ADD CONSTRAINT n NOT NULL a NOT VALID"],
            [0, 0, 0],
        ),
        (&["CREATE TABLE t (a int, FOREIGN KEY (a) REFERENCES p (a) NOT ENFORCED)"], [0, 0, 0]),
        (
            &["CREATE TABLE t (a int, b daterange, PRIMARY KEY (a, b WITHOUT OVERLAPS),
               FOREIGN KEY (a, PERIOD b) REFERENCES t (a, PERIOD b))"],
            [0, 0, 0],
        ),
    ] {
        assert_eq!(facts(scripts), expected, "{scripts:?}");
    }
}

#[test]
fn names_follow_the_search_path() {
    let catalog = crate::catalog(
        "CREATE TABLE t (a int PRIMARY KEY); CREATE TABLE child (a int REFERENCES t);
         CREATE SCHEMA inner_one CREATE TABLE u (c int) CREATE VIEW v AS SELECT c FROM u;
         SET search_path TO 'club', public; CREATE TABLE t (b int PRIMARY KEY)",
    );
    let names: Vec<_> = catalog.names().iter().map(ToString::to_string).collect();
    assert_eq!(names, ["public.t", "child", "inner_one.u", "inner_one.v", "club.t"]);
    assert_eq!(
        catalog.table(&"child".into()).unwrap().foreign_keys[0].parent.to_string(),
        "public.t"
    );
    assert_eq!(bind("SELECT * FROM t", &catalog).unwrap().outputs[0].name, "b");

    let catalog = crate::catalog("CREATE TABLE public.t (a int); CREATE TABLE old.t (a int)");
    assert!(bind("SELECT a FROM t", &catalog).unwrap_err().message().contains("ambiguous"));
}

#[test]
fn a_later_script_can_keep_a_view_from_being_expanded() {
    const VIEWS: &str = "CREATE TABLE t (a int); CREATE VIEW v AS SELECT a, random() FROM t;
        CREATE VIEW w AS SELECT a FROM v; CREATE MATERIALIZED VIEW m AS SELECT a FROM t WITH NO DATA";
    for (later, read, is_usable) in [
        ("GRANT SELECT ON ALL TABLES IN SCHEMA public TO ann", "t", true),
        ("GRANT SELECT ON v TO ann", "v", true),
        ("GRANT SELECT ON v, t TO ann; REVOKE ALL ON t FROM ann", "v", true),
        ("GRANT SELECT ON v TO ann; ALTER VIEW v SET (security_invoker)", "t", true),
        ("ALTER VIEW v SET (security_barrier = 'on')", "v", true),
        ("ALTER TABLE t ENABLE ROW LEVEL SECURITY", "w", false),
    ] {
        let (mut catalog, mut known) = (MemoryCatalog::new(), Declarations::default());
        for ddl in [VIEWS, later] {
            SchemaReader::new().load_part(ddl, &mut catalog, &mut known).unwrap();
        }
        let table = &bind("SELECT a FROM w", &catalog).unwrap().tables()[0];
        assert_eq!((&*table.name.name, table.volatile), (read, read != "t"), "{later}");
        assert!(allow_view(&mut catalog, &"m".into()));
        assert_eq!(catalog.materialized_views()[0].disabled.is_none(), is_usable, "{later}");
    }
}

#[test]
fn functions_are_recorded_as_they_are_declared() {
    use DataType::{Date, Float64, Int32, Int64, Text, Unknown};
    let catalog = crate::catalog(
        "CREATE DOMAIN code AS varchar(2) NOT NULL; CREATE TABLE t (a code, b char(3));
         CREATE FUNCTION f(begin date, OUT n int, double precision, c code DEFAULT 'a') RETURNS int
            SET search_path TO immutable, immutable STRICT LANGUAGE sql AS '';
         CREATE FUNCTION f(t.a%TYPE, VARIADIC rest bigint[]) RETURNS SETOF int STABLE AS '';
         CREATE FUNCTION g(int, int) RETURNS bigint IMMUTABLE RETURN 1;
         CREATE OPERATOR != (LEFTARG = int, RIGHTARG = int, FUNCTION = g)",
    );
    let server = catalog.functions().server();
    let ([one, set], [operator]) = (server.overloads("f"), server.overloads("<>")) else {
        panic!()
    };
    assert_eq!(
        (&*one.parameters, one.defaults, &one.result),
        (&[Date, Float64, Text][..], 1, &Int32)
    );
    assert_eq!((one.volatility, one.strict), (Volatility::Volatile, true));
    assert_eq!(
        (&*set.parameters, set.variadic, set.kind),
        (&[Unknown, Int64][..], true, OverloadKind::Set)
    );
    assert_eq!((&operator.result, operator.volatility), (&Int64, Volatility::Immutable));
    let columns = &catalog.table(&"t".into()).unwrap().columns;
    assert_eq!(
        (&columns[0].data_type, columns[0].padding, columns[1].padding),
        (&Text, None, Some(3))
    );
}

#[test]
fn what_is_passed_over_swallows_no_table() {
    for before in [
        "\\restrict 0Bk7\r-- it's a comment\r",
        "\\copy t from stdin\n1\tit's\n\\.\n",
        "ALTER DEFAULT PRIVILEGES GRANT SELECT, CREATE ON SCHEMAS TO me WITH GRANT OPTION;",
        "ALTER DEFAULT PRIVILEGES REVOKE GRANT OPTION FOR ALL ON TABLES FROM me;",
        "SAVEPOINT a; LOCK TABLE t; RELEASE a;",
    ] {
        let mut catalog = MemoryCatalog::new();
        load_schema(&format!("{before}CREATE TABLE x (a int)"), &mut catalog).expect(before);
        assert_eq!(catalog.tables().len(), 1, "{before}");
    }
}

#[test]
fn a_view_follows_its_table_or_goes_with_a_column_that_it_reads() {
    use eggplan_ir::{Column, Table};
    let mut catalog = MemoryCatalog::new();
    let ddl = "CREATE TABLE t (a int, b int, c int); CREATE VIEW of_a AS SELECT a FROM t WHERE a > 1;
               CREATE VIEW of_b AS SELECT a FROM t WHERE b > 1; CREATE VIEW of_c AS SELECT c FROM t";
    load_schema(ddl, &mut catalog).unwrap();
    let columns = [Column::new("b", DataType::Text), Column::new("a", DataType::Int32)];
    catalog.add_table(Table::new("t", columns));
    let query = bind("SELECT * FROM of_a", &catalog).unwrap();
    query.validate().unwrap();
    assert_eq!(query.tables()[0].columns.len(), 2);
    for gone in ["of_b", "of_c"] {
        assert!(catalog.view(&gone.into()).is_none(), "{gone}");
    }
}

#[test]
fn a_file_that_psql_would_include_is_not_passed_over() {
    let ddl = "CREATE TABLE t (a int NOT NULL);\n\\i loosen.sql\n";
    let error = eggplan_sql::load_schema(ddl, &mut eggplan_ir::MemoryCatalog::new()).unwrap_err();
    assert_eq!(
        (error.message(), error.line()),
        ("psql's \\i loosen.sql is not supported", Some(2))
    );
}
