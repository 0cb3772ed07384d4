//! With its own functions, SQLite computes random expressions over edge values as PostgreSQL does.
//!
//! `EGGPLAN_SEED` and `EGGPLAN_ROUNDS` make a longer run.

use eggplan::ir::{MemoryCatalog, Value};
use eggplan::sql::{Dialect, bind, load_schema};
use eggplan_benches::server::Server;
use eggplan_sqlite::Store;
use eggplan_sqlite::rusqlite::Connection;
use fastrand::Rng;

const TABLE: &str = "CREATE TABLE x (id int, n int, big bigint, p numeric(10, 2), q numeric(8, 3),
    t text, u text, d date, a timestamp, b timestamp)";
const ROWS: &str = "INSERT INTO x VALUES
    (0, 0, 9007199254740993, 0.10, 0.200, '', 'a', '2024-01-31', '2023-12-31 23:59:59.999999', '2024-03-01 00:00:00'),
    (1, 3, -7, 0.29, 1.005, 'Zürich éA', 'ü', '2024-02-29', '2024-03-01 00:00:00.25', '2024-03-01 00:00:00.25'),
    (2, -2, 0, -2.50, 0.000, ' a,b,,c ', ',', '1969-07-20', '1969-12-31 23:59:58.5', '2000-01-01 00:00:00'),
    (3, 31, 5000000000, 99999999.99, -0.001, 'con concat', '', '2021-01-03', '2024-01-31 10:00:00', '2024-01-30 11:00:00'),
    (4, NULL, 3, NULL, 3.000, 'it''s 50%_x', NULL, NULL, '2000-02-29 12:30:45', NULL),
    (5, 1, NULL, 4.35, NULL, NULL, '%', '2000-01-01', NULL, '2022-06-15 18:00:00.0001')";

/// For each type, by its letter: the leaves, and the forms in which `#letter` is an operand.
const GRAMMAR: &[(char, &str, &str)] = &[
    (
        'i',
        "n;id;2;(-1)",
        "(#i + #i);(#i * #i);(#i / #i);(#i % #i);(#i << #i);(#i >> #i);length(#t);strpos(#t, #t);CAST(#n AS int);(#d - #d)",
    ),
    (
        'n',
        "p;q;0.1;1.50;CAST(big AS numeric)",
        "(#n + #n);(#n - #i);(#n * #n);(#n / #n);(#n % #n);(- #n);abs(#n);round(#n, 2);round(#n, -1);trunc(#n, 1);floor(#n);\
         ceil(#n);coalesce(#n, #n);CAST(#n AS numeric(14, 1));CASE WHEN #b THEN #n ELSE #n END;extract(epoch FROM #v);\
         extract(second FROM #a);extract(week FROM #d)",
    ),
    (
        't',
        "t;u;'a'",
        "(#t || #t);upper(#t);lower(#t);initcap(#t);reverse(#t);left(#t, #i);right(#t, #i);substring(#t, n, id);lpad(#t, n, #t);\
         split_part(#t, #t, n);btrim(#t, #t);md5(#t);CAST(#n AS text);CAST(#v AS text);to_char(#a, 'Dy YYYY-MM-DD HH24');\
         regexp_replace(#t, 'con|concat', '<\\&>', 'g');regexp_replace(#t, '(\\w+) (\\w+)', '\\2\\1');CASE WHEN #b THEN #t ELSE #t END",
    ),
    ('d', "d;DATE '2024-03-31'", "(#d + n);CAST(#a AS date)"),
    (
        'a',
        "a;b",
        "(#a + #v);(#d - #v);date_trunc('week', #a);date_trunc('second', #a);greatest(#a, #a)",
    ),
    (
        'v',
        "(a - b);INTERVAL '1 month';INTERVAL '-1.5 seconds';INTERVAL '30 days'",
        "(#a - #a);(#v - #v);(#v * n);(#v / 7);age(#a, #a);coalesce(#v, #v)",
    ),
    (
        'b',
        "(n > 0);(p + q = 0.3)",
        "(#n < #n);(#n = #n);(#a > #a);(#d = #d);(#v <= #v);(#v = #v);(#t = #t);(#t ILIKE #t);(#t ~ '\\y[a-c]+$');\
         (n = 0 OR #i / n > 0);(#b AND #b);(NOT #b)",
    ),
];

fn expression(letter: char, depth: usize, rng: &mut Rng) -> String {
    let (_, leaves, forms) = GRAMMAR.iter().find(|(each, ..)| *each == letter).unwrap();
    let choices = if depth == 0 || rng.u8(..5) == 0 { leaves } else { forms };
    let mut parts = rng.choice(choices.split(';').collect::<Vec<_>>()).unwrap().split('#');
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        text + &expression(part.chars().next().unwrap(), depth - 1, rng) + &part[1..]
    })
}

fn on_sqlite(connection: &Connection, sql: &str) -> Result<Option<String>, eggplan_sqlite::Error> {
    let mut catalog = MemoryCatalog::new();
    load_schema(TABLE, &mut catalog).unwrap();
    let query = bind(sql, &catalog).unwrap_or_else(|error| panic!("{sql}: {error}"));
    let store = Store::new(connection).reading(Dialect::Postgres);
    let rows = store.rows(&store.print(&query)?)?;
    Ok(Some(&rows[0][0]).filter(|value| !value.is_null()).map(Value::to_string))
}

fn filled() -> Connection {
    let connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(&format!("{TABLE}; {ROWS}")).unwrap();
    connection
}

#[test]
fn random_expressions_have_the_text_that_postgres_gives_them() {
    let Some(server) = Server::start() else { return };
    let mut client = server.client();
    // Under the cluster's own collation only ASCII letters would have a case.
    let table = TABLE.replace(" text", " text COLLATE \"C.utf8\"");
    client.batch_execute(&format!("{table}; {ROWS}")).unwrap();
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (connection, mut rng) = (filled(), Rng::with_seed(setting("EGGPLAN_SEED", 1)));
    let (rounds, mut compared, mut failures) = (setting("EGGPLAN_ROUNDS", 600), 0, Vec::new());
    for _ in 0..rounds {
        let (letter, ..) = rng.choice(GRAMMAR).unwrap();
        let (value, row) = (expression(*letter, 3, &mut rng), rng.u8(..6));
        let sql = format!("SELECT CAST({value} AS text) FROM x WHERE id = {row}");
        let Ok(expected) = client.query_one(&sql, &[]).map(|row| row.get::<_, Option<String>>(0))
        else {
            continue;
        };
        compared += 1;
        match on_sqlite(&connection, &sql) {
            Ok(actual) if actual == expected => {}
            other => failures.push(format!("{sql}\n  gave {other:?}, not {expected:?}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(compared > rounds / 2, "PostgreSQL computed only {compared}");
}

#[test]
fn what_is_an_error_in_postgres_is_one_here() {
    let connection = filled();
    for (value, cause) in [
        ("id / n", "division by zero"),
        ("p % n", "division by zero"),
        ("big * big", "bigint out of range"),
        ("CAST(big AS int)", "integer out of range"),
        ("CAST(p * 100 AS numeric(2, 1))", "out of range"),
        ("CAST(u AS int)", "not a valid integer"),
        ("CAST(u || '1e99999999999' AS numeric)", "not a finite number"),
        ("CAST(t || '1e99999999999' AS numeric)", "overflows"),
        ("sqrt(p - q)", "out of range"),
    ] {
        let error =
            on_sqlite(&connection, &format!("SELECT {value} FROM x WHERE id = 0")).unwrap_err();
        assert!(error.to_string().contains(cause), "{value}: {error}");
    }
}

#[test]
fn sums_are_exact_over_groups_and_windows() {
    let connection = filled();
    for (sql, expected) in [
        ("SELECT CAST(sum(big * 10000.0) AS text) FROM x", "90072042547409890000.0"),
        ("SELECT CAST(avg(q) AS text) FROM x", "0.84080000000000000000"),
        ("SELECT CAST(avg(a - b) AS text) FROM x WHERE id IN (1, 3)", "11:30:00"),
        (
            "SELECT CAST(sum(p) OVER (ORDER BY id ROWS 1 PRECEDING) AS text) FROM x ORDER BY id DESC",
            "4.35",
        ),
    ] {
        assert_eq!(on_sqlite(&connection, sql).unwrap().as_deref(), Some(expected), "{sql}");
    }
}
