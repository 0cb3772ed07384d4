//! The way to DuckDB.

use crate::error::{Error, Result};

/// A driver's error.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A connection to DuckDB. It is only asked to read.
pub trait Connection: Send {
    /// The rows of a query whose columns are all `VARCHAR`.
    fn rows(&mut self, sql: &str) -> Result<Vec<Vec<Option<String>>>, Failure>;
}

/// The rows of a query of `N` columns of any type, as text. NULL is empty.
pub(crate) fn table<const N: usize>(
    connection: &mut dyn Connection,
    sql: &str,
) -> Result<Vec<[String; N]>> {
    let rows = connection.rows(&format!("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({sql})"))?;
    let row = |row: Vec<Option<String>>| {
        let row = <[_; N]>::try_from(row).map_err(|_| Error::Shape)?;
        Ok(row.map(Option::unwrap_or_default))
    };
    rows.into_iter().map(row).collect()
}

pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
