//! A SQLite without eggplan's functions decides and fails as PostgreSQL does.

use eggplan::ir::MemoryCatalog;
use eggplan::sql::{Dialect, bind, load_schema, print};
use eggplan_benches::server::Server;
use eggplan_sqlite::rusqlite::Connection;
use itertools::Itertools;

const TABLE: &str = "CREATE TABLE n (id int, p numeric(12, 2), d int, q numeric(8, 3), t text)";

#[test]
fn ties_and_errors_are_those_of_postgres() {
    let Some(server) = Server::start() else { return };
    let mut rng = fastrand::Rng::with_seed(1);
    let rows = (0..200).map(|id| {
        let cents = rng.i64(-500..10_i64.pow(2 + id % 8));
        format!(
            "({id}, {cents}e-2, {}, {}e-3, '{id}')",
            rng.i32(1..10_i32.pow(1 + id % 5)),
            rng.i32(1..9000)
        )
    });
    let script =
        format!("{TABLE}; INSERT INTO n VALUES {}, (200, NULL, 0, 0, NULL)", rows.format(", "));
    let (mut client, connection) = (server.client(), Connection::open_in_memory().unwrap());
    client.batch_execute(&script).unwrap();
    connection.execute_batch(&script).unwrap();
    eggplan_sqlite::add_math_functions(&connection).unwrap();
    let mut catalog = MemoryCatalog::new();
    load_schema(TABLE, &mut catalog).unwrap();

    let decided = "p / 3 * 3 = p; p / d * d < p; p / q * q >= p; p / 10 * 3 = p * 0.3; p / 3 + p * 2 / 3 <> p; \
        p / d * d BETWEEN p AND p + 1; floor(p / 7 * 7) = floor(p); round(p / 6 * 3, 2) = round(p * 0.5, 2); \
        CAST(d / 6.0 * 3 AS int) * 2 = d; d = 0 OR id / d > 1; CAST(t || '.5' AS numeric) > 9; CAST(' -' || t AS smallint) < -9";
    let failing = "id / d > 1; id % d > 1; id / q > 1; CAST(t || 'x' AS numeric) > 1; CAST(t || '.5' AS int) > 1; \
        CAST(d AS smallint) > 1; CAST(p AS numeric(4, 2)) > 1";
    for (conditions, runs) in [(decided, true), (failing, false)] {
        for condition in conditions.split("; ") {
            let sql = format!("SELECT {condition} FROM n ORDER BY id");
            let expected =
                client.query(&sql, &[]).map(|rows| rows.iter().map(|row| row.get(0)).collect_vec());
            let mut statement = connection
                .prepare(&print(&bind(&sql, &catalog).unwrap(), Dialect::Sqlite).unwrap())
                .unwrap();
            let found: Result<Vec<Option<bool>>, _> =
                statement.query_map([], |row| row.get(0)).unwrap().collect();
            assert_eq!(expected.is_ok(), runs, "{condition}");
            assert_eq!(found.ok(), expected.ok(), "{condition}");
        }
    }
}

#[test]
fn lengths_paddings_and_filters_are_those_of_postgres() {
    let schema = "CREATE TABLE w (id int, c char(3), v varchar(3))";
    let mut catalog = MemoryCatalog::new();
    load_schema(schema, &mut catalog).unwrap();
    for (sql, expected) in [
        ("SELECT v FROM w WHERE c = $1", Some("b")),
        ("UPDATE w SET v = $1 RETURNING v", Some("a  ")),
        ("UPDATE w SET v = v || 'xyz' RETURNING v", None),
        ("INSERT INTO w (c) VALUES ('abcd') RETURNING c", None),
        ("INSERT INTO w (v) SELECT v || 'xyz' FROM w RETURNING v", None),
        ("INSERT INTO w (c) VALUES ('a ') RETURNING c || '.'", Some("a.")),
        ("DELETE FROM w RETURNING c", Some("a  ")),
        ("SELECT coalesce(sum(1 / id) FILTER (WHERE id > 0) OVER (), 7)::text FROM w", Some("7")),
    ] {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch(&format!("{schema}; INSERT INTO w VALUES (0, 'a', 'b')")).unwrap();
        let printed = print(&bind(sql, &catalog).unwrap(), Dialect::Sqlite).unwrap();
        let arguments =
            eggplan_sqlite::rusqlite::params_from_iter(sql.contains('$').then_some("a    "));
        let found = connection
            .prepare(&printed)
            .unwrap()
            .query_row(arguments, |row| row.get::<_, String>(0));
        assert_eq!(found.as_deref().ok(), expected, "{printed}");
    }
}

#[test]
fn a_date_that_is_not_in_iso_form_is_never_misread() {
    let connection = Connection::open_in_memory().unwrap();
    for (cast, text, expected) in [
        ("date", "2024-03-15 10:00", Some("2024-03-15")),
        ("date", "0044-03-15 BC", None),
        ("date", "01-02-03", None),
        ("time", "10:00:00", Some("10:00:00")),
        ("time", "10:00:00 PM", None),
        ("timestamp", "2024-03-15 12:00:00 am", None),
    ] {
        let query = bind(&format!("SELECT $1::text::{cast}"), &MemoryCatalog::new()).unwrap();
        let sql = print(&query, Dialect::Sqlite).unwrap();
        let found = connection.query_row(&sql, [text], |row| row.get::<_, String>(0));
        assert_eq!(found.ok().as_deref(), expected, "{text}");
    }
}
