//! `eggplan demo`.

use std::io::Write;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use eggplan::analysis::Analysis;
use eggplan::sql::Dialect;
use eggplan_sqlite::rusqlite::Connection;
use eggplan_sqlite::{Database, Settings};

use crate::progress;

const TABLES: &str = "
    CREATE TABLE stores (id INTEGER PRIMARY KEY, city TEXT NOT NULL);
    CREATE TABLE sales (
        id INTEGER PRIMARY KEY, sold_at TEXT NOT NULL, store_id INTEGER NOT NULL REFERENCES stores,
        product INTEGER NOT NULL, cents INTEGER NOT NULL);
    CREATE INDEX sales_sold_at ON sales (sold_at);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
    INSERT INTO stores SELECT i, 'City ' || char(65 + i % 8) FROM n;";

const SALES: &str = "
    WITH RECURSIVE n(i) AS (SELECT ?1 UNION ALL SELECT i + 1 FROM n WHERE i < ?2)
    INSERT INTO sales
    SELECT i, datetime(1700000000 + i * 31, 'unixepoch'), 1 + i * 7919 % 10007 % 100,
        i * 104729 % 1009 % 20, 100 + i * 1299709 % 99991
    FROM n";

const VIEW: &str = "CREATE MATERIALIZED VIEW product_totals AS
SELECT product, store_id, sum(cents) AS cents
FROM sales GROUP BY product, store_id";

const BATCH: u32 = 10_000;

struct Case {
    title: &'static str,
    /// A materialized view to store first.
    view: Option<&'static str>,
    sql: &'static str,
}

const CASES: [Case; 3] = [
    Case {
        title: "MIN and MAX together, from the two ends of an index",
        view: None,
        sql: "SELECT min(sold_at) AS earliest, max(sold_at) AS latest FROM sales",
    },
    Case {
        title: "A subquery for each store, turned into one join",
        view: None,
        sql: "SELECT id, (SELECT sum(cents) FROM sales WHERE store_id = stores.id AND product = 7) AS cents
FROM stores WHERE city IN ('City A', 'City B')",
    },
    Case {
        title: "A report, from a materialized view that it does not name",
        view: Some(VIEW),
        sql: "SELECT city, sum(cents) AS cents
FROM sales JOIN stores ON stores.id = store_id
WHERE product < 10 GROUP BY city",
    },
];

#[derive(Args)]
pub(crate) struct Demo {
    /// The number of sales to generate, in memory
    #[arg(long, value_name = "N", default_value = "500000", value_parser = value_parser!(u32).range(1..=50_000_000))]
    rows: u32,
}

impl Demo {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<()> {
        let mut database = Database::new(self.generate()?, Settings::new())?;
        writeln!(out, "SQLite holds {} sales in 100 stores, with an index on sold_at.", self.rows)?;
        for (number, case) in (1..).zip(CASES) {
            writeln!(out, "\n── {number}. {} ──\n", case.title)?;
            if let Some(view) = case.view {
                writeln!(out, "{view};\n")?;
                database.declare(view)?;
                database.refresh(drop)?;
            }
            let plan = database.plan(case.sql)?;
            writeln!(
                out,
                "{};\n\n{plan}\n\n{};\n",
                case.sql,
                plan.to_sql(Dialect::Sqlite)?.trim_end()
            )?;
            out.flush()?;
            let analysis = Analysis::compare(&mut database.store(), case.sql, &plan)?;
            write!(out, "{analysis}")?;
            ensure!(analysis.rows_agree, "the plan gave other rows than the query");
        }
        Ok(writeln!(out, "\nTry your own: eggplan explain --analyze --db FILE 'SELECT …'")?)
    }

    fn generate(&self) -> Result<Connection> {
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(TABLES)?;
        let bar = progress::bar(self.rows.into(), "generating sales");
        for first in (1..=self.rows).step_by(BATCH as usize) {
            let last = self.rows.min(first + BATCH - 1);
            bar.inc(connection.execute(SALES, [first, last])? as u64);
        }
        // SQLite's own planner gets its statistics too.
        connection.execute_batch("ANALYZE")?;
        Ok(connection)
    }
}
