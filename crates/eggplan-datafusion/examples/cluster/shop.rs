//! A shop's tables, as files that every worker can read.

use std::path::Path;

use datafusion::error::Result;
use datafusion::prelude::{CsvReadOptions, SessionContext};

/// The definition of the table `daily_sales`.
pub(crate) const DAILY_SALES: &str =
    "SELECT day, store, sum(amount) AS amount, count(*) AS sales FROM sales GROUP BY day, store";

/// A query that `daily_sales` can answer.
pub(crate) const BY_REGION: &str = "
    SELECT region, sum(amount) AS amount FROM sales JOIN stores ON store = stores.id
    WHERE day < 10 GROUP BY region ORDER BY region";

/// A query that it cannot.
pub(crate) const BY_CATEGORY: &str = "
    SELECT category, count(*) AS sales FROM sales, stores, products
    WHERE store = stores.id AND product = products.id AND region = 1
    GROUP BY category ORDER BY category";

const TABLES: [(&str, &str); 4] = [
    ("stores", "SELECT value AS id, value % 3 AS region FROM range(12)"),
    ("products", "SELECT value AS id, value % 4 AS category FROM range(100)"),
    (
        "sales",
        "SELECT value % 31 AS day, value % 12 AS store, value * 7 % 100 AS product,
                value % 97 AS amount FROM range(20000)",
    ),
    ("daily_sales", DAILY_SALES),
];

pub(crate) async fn write(folder: &Path) -> Result<()> {
    let context = SessionContext::new();
    for (name, sql) in TABLES {
        let rows = context.sql(sql).await?;
        context.register_table(name, rows.clone().into_view())?;
        rows.write_csv(&file(folder, name), Default::default(), None).await?;
    }
    Ok(())
}

pub(crate) async fn register(context: &SessionContext, folder: &Path) -> Result<()> {
    for (name, _) in TABLES {
        context.register_csv(name, file(folder, name), CsvReadOptions::new()).await?;
    }
    Ok(())
}

fn file(folder: &Path, table: &str) -> String {
    folder.join(table).with_extension("csv").display().to_string()
}
