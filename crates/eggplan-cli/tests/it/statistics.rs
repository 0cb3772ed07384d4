//! `analyze`, and the counts that `explain --analyze` saves.

use eggplan_benches::server::Server;
use eggplan_sqlite::rusqlite::Connection;
use serde_json::Value;

use crate::Folder;

/// Half of all the rows of each table have one `a`.
const DATA: &str = "CREATE TABLE s (a int, b int, c int); CREATE TABLE t (x int, note char(9));
    INSERT INTO s WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 11000)
        SELECT i % 2 * i, i % 10, i % 10 * 2 FROM n;
    INSERT INTO t SELECT a, 'n' || b FROM s WHERE a < 200;";

fn analyzed(folder: &Folder, flags: &str) -> Value {
    serde_json::from_str(&folder.output(&format!("analyze {flags}"), "")).unwrap()
}

fn folder() -> Folder {
    let folder = Folder::with(&[("log.sql", "SELECT 1 FROM s, t WHERE a = x AND b = 7;")]);
    Connection::open(folder.0.path().join("d.db")).unwrap().execute_batch(DATA).unwrap();
    folder
}

#[test]
fn a_log_names_the_join_keys() {
    let folder = folder();
    assert_eq!(analyzed(&folder, "--db d.db")["tables"]["s"]["key_buckets"], Value::Null);
    assert_eq!(
        analyzed(&folder, "--db d.db --log log.sql")["tables"]["s"]["key_buckets"][0]["columns"][0],
        "a"
    );
    folder.assert_fails("analyze --db d.db --log log.sql -o log.sql", "", "is an input");
}

#[test]
fn saved_counts_serve_later_plans() {
    let (folder, sql) = (folder(), "SELECT * FROM s WHERE a + b + c = 3");
    folder.output("analyze --db d.db -o stats.json", "");
    let first = folder.json(
        "explain --db d.db --analyze --save-counts stats.json",
        "SELECT * FROM s WHERE a + b + c = 6",
    );
    let actual = &first["analysis"]["operators"][0]["actual_rows"];
    assert!(actual != &first["plan"]["rows"] && actual.as_f64() > Some(1000.0));
    folder.output("explain --db d.db --analyze --save-counts stats.json", sql);
    let later = folder
        .json("explain --db d.db --stats stats.json", "SELECT c FROM s z WHERE z.a + b + c = 6");
    assert_eq!(
        (&later["plan"]["rows"], &later["plan"]["fingerprint"]),
        (actual, &first["plan"]["fingerprint"])
    );
    assert!(
        std::fs::read_to_string(folder.0.path().join("stats.json"))
            .unwrap()
            .contains("sample_weights")
    );
    folder.write("model.json", r#"{"schemas": []}"#);
    for other in ["d.db", "log.sql", "model.json"] {
        folder.assert_fails(
            &format!("explain --db d.db --analyze --save-counts {other}"),
            sql,
            "cannot save",
        );
    }
}

#[test]
fn postgres_gives_its_rows_and_its_extended_statistics() {
    let Some(server) = Server::start() else { return };
    server.execute(DATA);
    server.execute(
        "CREATE MATERIALIZED VIEW unfilled AS SELECT a FROM s WITH NO DATA; CREATE TABLE \"no \"\"columns\" ();
         CREATE STATISTICS together ON b, c FROM s; CREATE STATISTICS mixed ON (a % 3), b FROM s; ANALYZE",
    );
    let (folder, host, port) = (folder(), server.folder().display(), server.port);
    let source = format!("--postgres postgres:///postgres?host={host}&port={port}&user=postgres");
    let rows =
        |sql| folder.json(&format!("explain {source}"), sql)["plan"]["rows"].as_f64().unwrap();
    assert_eq!(rows("SELECT * FROM s WHERE b = 3 AND c = 6").round(), 1100.0);
    assert_eq!(rows("SELECT DISTINCT b, c FROM s").round(), 10.0);
    assert!(rows("SELECT * FROM s, t WHERE a = x") > 2e7);

    let whole = &analyzed(&folder, &format!("{source} --log log.sql"))["tables"];
    assert_eq!(whole["public.t"]["key_buckets"][0]["columns"][0], "x");
    assert_eq!(whole["public.t"]["columns"]["note"]["most_common"][0][0], "n0");
    let quick = &analyzed(&folder, &format!("{source} --sample"))["tables"]["public.s"];
    assert_eq!(
        (&quick["sample"], &quick["column_groups"]),
        (&Value::Null, &whole["public.s"]["column_groups"])
    );
    assert_eq!(quick["column_groups"].as_array().unwrap().len(), 4);
}

/// Each secret has `secret` or `4242` in it, past any start that a bound may tell.
const SECRETS: &str = "
    CREATE TABLE boss (name text, card bigint, pay numeric);
    CREATE TABLE users (login text PRIMARY KEY, account numeric, town text);
    CREATE TABLE roles (who text, role int, PRIMARY KEY (who, role));
    CREATE TABLE visits (guest text REFERENCES users, mail text, token text, note text);
    CREATE VIEW n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) SELECT i FROM n;
    INSERT INTO boss VALUES ('Ann Topsecret', 99994242, 994242.5);
    INSERT INTO users SELECT 'usersecret' || i, 7700004242 + i * 1000000, 'Paris' FROM n;
    INSERT INTO roles SELECT 'rolesecret' || (i % 9), i FROM n;
    INSERT INTO visits SELECT 'usersecret' || (1 + i % 7), 'topsecret' || (i % 6) || '@example.org',
        'a0eebc99-9c0b-4ef8-bb6d-6bb9bd38424' || (i % 3), i || ' from topsecret@example.org' FROM n;";

#[track_caller]
fn assert_keeps_secrets(folder: &Folder, source: &str) {
    for flag in ["", " --sample"] {
        let text = folder.output(&format!("analyze {source}{flag}"), "");
        let told = text.lines().find(|line| line.contains("secret") || line.contains("4242"));
        assert_eq!(told, None, "{flag}");
        assert!(text.contains("Paris"), "{text}");
    }
}

#[test]
fn the_file_names_nobody() {
    let folder = Folder::with(&[]);
    Connection::open(folder.0.path().join("d.db")).unwrap().execute_batch(SECRETS).unwrap();
    assert_keeps_secrets(&folder, "--db d.db");

    let Some(server) = Server::start() else { return };
    server.execute(SECRETS);
    server.execute(
        "CREATE STATISTICS rare (mcv) ON account, town FROM users; CREATE STATISTICS common (mcv) ON guest, mail FROM visits;
         ANALYZE; CREATE ROLE clerk LOGIN; GRANT SELECT ON users TO clerk; ALTER TABLE users ENABLE ROW LEVEL SECURITY",
    );
    let (host, port) = (server.folder().display(), server.port);
    let source =
        |user| format!("--postgres postgres:///postgres?host={host}&port={port}&user={user}");
    assert_keeps_secrets(&folder, &source("postgres"));
    // The policy shows the clerk no row, but the table is not empty for that.
    assert_eq!(analyzed(&folder, &source("clerk"))["tables"]["public.users"]["rows"], 200);
}
