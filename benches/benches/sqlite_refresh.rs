//! How the time of a refresh grows with the number of views, and with the rows under one.

use std::time::{Duration, Instant};

use eggplan_sqlite::{Database, Settings};
use itertools::Itertools;
use rusqlite::Connection;

/// The time to open the file and refresh it: at first, after 100 updates, and after none.
fn times(rows: usize, views: usize) -> [Duration; 3] {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("shop.db");
    let writer = Connection::open(&path).unwrap();
    let data = format!(
        "CREATE TABLE sale (id INTEGER PRIMARY KEY, shop INTEGER, cents INTEGER);
         WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
         INSERT INTO sale SELECT i, i % 20, i % 997 FROM n"
    );
    let mut ddl = (0..views).map(|at| {
        let query =
            format!("SELECT shop, sum(cents) AS cents FROM sale WHERE cents <> {at} GROUP BY shop");
        format!("CREATE MATERIALIZED VIEW totals_{at} AS {query};")
    });
    let update = format!("UPDATE sale SET cents = cents + 1 WHERE id % {} = 0", rows / 100);
    [(data, ddl.join("\n")), (update, String::new()), Default::default()].map(|(write, ddl)| {
        writer.execute_batch(&write).unwrap();
        let start = Instant::now();
        let mut database = Database::open(&path, Settings::new().writable(true)).unwrap();
        if !ddl.is_empty() {
            database.declare(&ddl).unwrap();
        }
        database.refresh(drop).unwrap();
        start.elapsed()
    })
}

fn main() {
    println!("| Rows | Views | First | After 100 updates | After none |");
    println!("| --- | --- | --- | --- | --- |");
    for (rows, views) in [(2_000, 100), (2_000, 1_000), (100_000, 1), (1_000_000, 1)] {
        let times = times(rows, views).map(|time| format!("{time:.2?}")).join(" | ");
        println!("| {rows} | {views} | {times} |");
    }
}
