//! What the triggers under a materialized view cost a writer, in one transaction on a file.

use std::time::{Duration, Instant};

use eggplan_sqlite::{Database, Settings};
use rusqlite::Connection;

const ROWS: i64 = 200_000;
/// Too few to fill the record, after which the triggers cost less.
const WRITES: i64 = 10_000;

const COLUMNS: &str = "id INTEGER PRIMARY KEY, receipt INTEGER, shop INTEGER, cents INTEGER";
const INDEXES: &str = "CREATE UNIQUE INDEX sale_receipt ON sale (receipt);
    CREATE INDEX sale_shop ON sale (shop, cents)";
const VIEW: &str =
    "CREATE MATERIALIZED VIEW totals AS SELECT shop, sum(cents) FROM sale GROUP BY shop";

const STATEMENTS: [(&str, &str); 4] = [
    ("append", "INSERT INTO sale VALUES (NULL, -?1, ?1 % 1000, ?1 % 97)"),
    ("insert between", "INSERT INTO sale VALUES (2 * ?1 + 1, -?1, ?1 % 1000, ?1 % 97)"),
    ("update", "UPDATE sale SET cents = cents + 1 WHERE id = 2 * ?1"),
    ("delete", "DELETE FROM sale WHERE id = 2 * ?1"),
];

/// The least time for one row, in five tries.
fn time(connection: &Connection, sql: &str) -> Duration {
    let tries = (0..5).map(|_| {
        connection.execute_batch("BEGIN").unwrap();
        let (mut statement, start) = (connection.prepare(sql).unwrap(), Instant::now());
        for row in 1..=WRITES {
            statement.execute([1 + row * 7919 % ROWS]).unwrap();
        }
        let time = start.elapsed();
        connection.execute_batch("ROLLBACK").unwrap();
        time / WRITES as u32
    });
    tries.min().unwrap()
}

fn main() {
    println!("| Table | Write | Bare | Under a view | Ratio |\n| --- | --- | --- | --- | --- |");
    for (table, indexes) in [("no index", ""), ("two indexes", INDEXES)] {
        let directory = tempfile::tempdir().unwrap();
        let connection = Connection::open(directory.path().join("shop.db")).unwrap();
        let data = format!(
            "CREATE TABLE sale ({COLUMNS});
             WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
             INSERT INTO sale SELECT 2 * i, i, i % 1000, i % 97 FROM n; {indexes}"
        );
        connection.execute_batch(&data).unwrap();
        let bare = STATEMENTS.map(|(_, sql)| time(&connection, sql));
        let mut database = Database::new(connection, Settings::new()).unwrap();
        database.declare(VIEW).unwrap();
        database.refresh(drop).unwrap();
        for ((write, sql), bare) in STATEMENTS.into_iter().zip(bare) {
            let watched = time(database.connection(), sql);
            let ratio = watched.div_duration_f64(bare);
            println!("| {table} | {write} | {bare:.1?} | {watched:.1?} | {ratio:.1} |");
        }
    }
}
