//! Tests of reading and writing Substrait. Plans are judged by their rows on the reference executor.

mod carried;
mod limits;
mod older;
mod plans;
mod random;
mod reading;
mod writing;

use eggplan::Optimizer;
use eggplan::ir::{MemoryCatalog, Query, Value};
use eggplan_substrait::{Error, Format, Imported, Writer, read};
use eggplan_testkit::{Database, Executor, RunError};
use serde_json::Value as Json;

/// Tables with NULLs and duplicates, and an empty one.
struct Shop {
    optimizer: Optimizer,
    data: Database,
}

const DDL: &str = "
    CREATE TABLE t (a int, b int);
    CREATE TABLE u (a int, b int);
    CREATE TABLE empty (a int, b int);
    CREATE TABLE sales (id bigint PRIMARY KEY, price numeric(8, 2), item text, day date);
    CREATE VIEW positive AS SELECT a, b FROM t WHERE a > 1;";

impl Shop {
    fn new() -> Self {
        Self::with("")
    }

    fn with(ddl: &str) -> Self {
        let mut catalog = MemoryCatalog::new();
        eggplan::sql::load_schema(&format!("{DDL}{ddl}"), &mut catalog).unwrap();
        let mut data = Database::new();
        for (table, rows) in [
            ("t", "(1, 10), (1, 10), (2, 20), (3, NULL), (NULL, 30)"),
            ("u", "(1, 10), (3, 5), (4, 40), (NULL, 30)"),
            (
                "sales",
                "(1, 2.50, 'a%', DATE '2024-01-31'), (2, 3.25, 'B', DATE '2023-05-01'), (3, NULL, NULL, NULL)",
            ),
        ] {
            let values = eggplan::sql::bind(&format!("VALUES {rows}"), &catalog).unwrap();
            data.insert(table, Executor::new().run_query(&values, &data).unwrap());
        }
        let builder = Optimizer::builder(catalog).engine(eggplan_substrait::engine());
        Self { optimizer: builder.build().unwrap(), data }
    }

    fn read(&self, plan: &Json) -> Result<Imported, Error> {
        read(plan.to_string().as_bytes(), self.optimizer.catalog())
    }

    fn writer(&self) -> Writer<'_> {
        Writer::new(self.optimizer.catalog())
    }

    /// The optimized plan.
    #[track_caller]
    fn answer(&self, plan: &Json) -> Json {
        let imported = self.read(plan).unwrap();
        let chosen = self.optimizer.plan(imported.query()).unwrap();
        let written = self.writer().answering(&imported).write(&chosen, Format::Json).unwrap();
        serde_json::from_slice(&written).unwrap()
    }

    /// Demands that the plan, as it is read and after each kind of round trip, gives the rows of `sql`.
    #[track_caller]
    fn assert_means(&self, plan: &Json, sql: &str) {
        let expected = eggplan::sql::bind(sql, self.optimizer.catalog()).unwrap();
        let imported = self.read(plan).unwrap_or_else(|error| panic!("{sql}: {error}"));
        let chosen = self.optimizer.plan(imported.query()).unwrap();
        let mut queries = vec![imported.query().clone()];
        for (strict, format) in [(false, Format::Protobuf), (true, Format::Json)] {
            let written = self.writer().answering(&imported).strict(strict).write(&chosen, format);
            queries
                .push(read(&written.unwrap(), self.optimizer.catalog()).unwrap().query().clone());
        }
        for query in &queries {
            let is_ordered = !expected.order.is_empty();
            let [expected, found] =
                [&expected, query].map(|it| rows(it, &self.data, is_ordered).expect(sql));
            assert_eq!(found, expected, "{sql}\n{:?}", query.root);
        }
    }

    #[track_caller]
    fn assert_refuses(&self, plan: &Json, expected: &str) {
        let error = self.read(plan).expect_err(expected).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

/// The rows as text, with numbers cut to the digits on which any two ways to sum them agree.
fn rows(query: &Query, data: &Database, is_ordered: bool) -> Result<Vec<String>, RunError> {
    let spell = |value: &Value| match value.as_f64() {
        Some(number) => format!("{:.8e}", (number * 1e9).round() + 0.0),
        None => format!("{value:?}"),
    };
    let rows = Executor::new().with_parameters([1.into()]).run_query(query, data)?;
    let mut rows: Vec<_> =
        rows.iter().map(|row| Vec::from_iter(row.iter().map(spell)).join(", ")).collect();
    if !is_ordered {
        rows.sort();
    }
    Ok(rows)
}
