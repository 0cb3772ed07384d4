//! Statistics as JSON text, the format of the command line's `--stats`.
//!
//! ```
//! use eggplan::ir::{Column, DataType, MemoryCatalog, MemoryStatistics, Table};
//! use eggplan::statistics_file;
//!
//! let mut catalog = MemoryCatalog::new();
//! catalog.add_table(Table::new("sales", [Column::new("day", DataType::Date)]));
//!
//! let text = r#"{"tables": {"sales": {"rows": 500, "columns": {"day": {"min": "2020-01-01"}}}}}"#;
//! let mut statistics = MemoryStatistics::new();
//! let warnings = statistics_file::load(text, &catalog, &mut statistics)?;
//! assert!(warnings.is_empty());
//! assert!(statistics_file::write(&statistics).contains(r#""min":"2020-01-01""#));
//! # Ok::<(), statistics_file::Error>(())
//! ```

mod format;
mod read;
mod write;

use crate::ir::{Catalog, Fingerprint, MemoryStatistics};

/// The version that [`write()`] gives, and the newest that [`load`] reads.
const VERSION: u64 = 2;

/// Why a text is not a statistics file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is not JSON. The message has the line and column.
    #[error("not valid JSON: {0}")]
    Syntax(String),
    /// A field holds the wrong kind of thing.
    #[error("{place} must be {expected}")]
    #[non_exhaustive]
    Shape {
        /// The field's path, such as `tables.sales.rows`.
        place: String,
        /// What it should hold.
        expected: &'static str,
    },
    /// It has an unknown field, so [`add_observed`] takes it for some other file.
    #[error("a statistics file has no field {0}")]
    Field(String),
    /// It is in a later version of the format.
    #[error("the statistics are of version {0}, and this eggplan reads up to version {VERSION}")]
    Version(u64),
}

/// Adds the figures in `text` to `statistics`, over any that it has.
///
/// Names find the catalog's tables and columns in any letter case, and values take their column's
/// type. Returns a warning for each unknown name and each value of another type, which are left out.
/// A table that gets new figures for its columns loses the sample and buckets that it had.
pub fn load(
    text: &str,
    catalog: &dyn Catalog,
    statistics: &mut MemoryStatistics,
) -> Result<Vec<String>, Error> {
    Ok(read::add(format::parse(text)?, catalog, statistics))
}

/// The statistics as text, with a line for each column.
pub fn write(statistics: &MemoryStatistics) -> String {
    format::print(&write::file(statistics))
}

/// The statistics in `text`, with these counts of subplans over any that it has. It needs no catalog.
pub fn add_observed(
    text: &str,
    counts: impl IntoIterator<Item = (Fingerprint, f64)>,
) -> Result<String, Error> {
    let mut file = format::parse(text)?;
    if let Some(field) = file.unknown.keys().next() {
        return Err(Error::Field(field.clone()));
    }
    let counts = counts.into_iter().map(|(key, rows)| (key.to_string(), Some(format::Count(rows))));
    file.observed.get_or_insert_default().extend(counts);
    file.version = Some(format::Version(VERSION));
    Ok(format::print(&file))
}
