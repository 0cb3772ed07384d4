//! The prices behind the built-in cost formulas.

use super::CostModel;

/// The price of each elementary step. Scanning a typical row of a row store costs about 1.
///
/// It is a [`CostModel`] itself, so changing a price needs no new type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Weights {
    /// Stepping to the next row of a table or an index.
    pub scan_row: f64,
    /// Reading one stored byte.
    pub scan_byte: f64,
    /// Whether a scan reads only the columns that it gives.
    pub columnar: bool,
    /// One step of a binary search in an index.
    pub seek_step: f64,
    /// Fetching a table's row for an index entry, or a row from a source.
    pub fetch_row: f64,
    /// Whether that fetch searches the table, and so costs less in a small one.
    pub fetch_searches: bool,
    /// Evaluating one operator of an expression, or adding a row to an aggregate.
    pub evaluate: f64,
    /// Putting a row in a hash table.
    pub hash_insert: f64,
    /// Looking a row up in a hash table that fits the cache.
    pub hash_probe: f64,
    /// The rows of the largest hash table that fits the cache.
    pub cached_rows: f64,
    /// Comparing two rows.
    pub compare: f64,
    /// Giving or storing one row.
    pub emit_row: f64,
    /// Copying one byte in memory.
    pub copy_byte: f64,
    /// Starting a correlated subplan.
    pub rerun: f64,
    /// Sending one byte to another worker, or fetching it from a source.
    pub send_byte: f64,
    /// Starting an exchange, or a request to a source.
    pub round_trip: f64,
}

impl Weights {
    pub(super) const ROW_STORE: Self = Self {
        scan_row: 0.5,
        scan_byte: 0.005,
        columnar: false,
        seek_step: 0.3,
        fetch_row: 8.0,
        fetch_searches: false,
        evaluate: 0.1,
        hash_insert: 1.5,
        hash_probe: 0.5,
        cached_rows: 100_000.0,
        compare: 0.3,
        emit_row: 0.2,
        copy_byte: 0.005,
        rerun: 1.0,
        send_byte: 0.1,
        round_trip: 100.0,
    };

    /// A row store with B-trees.
    pub fn row_store() -> Self {
        Self::ROW_STORE
    }

    /// A vectorized column store: scans are cheap, and anything done row by row is dear.
    pub fn column_store() -> Self {
        Self {
            scan_row: 0.02,
            columnar: true,
            fetch_row: 20.0,
            evaluate: 0.02,
            hash_probe: 0.25,
            emit_row: 0.1,
            copy_byte: 0.01,
            rerun: 1000.0,
            ..Self::ROW_STORE
        }
    }

    /// A row store whose indexes hold keys, not addresses, so that each fetch searches the table.
    /// It sorts and compares rows in their stored form.
    pub(crate) fn sqlite() -> Self {
        Self {
            fetch_row: 16.0,
            fetch_searches: true,
            seek_step: 0.4,
            compare: 0.5,
            ..Self::ROW_STORE
        }
    }

    /// A column store's joins, with indexes that still pay as B-trees do.
    pub(crate) fn duckdb() -> Self {
        Self { scan_row: 0.1, evaluate: 0.05, fetch_row: 3.0, ..Self::column_store() }
    }

    /// Fetching the row for an index entry from a table of this many.
    pub(super) fn fetch(&self, rows: f64) -> f64 {
        match self.fetch_searches {
            true => {
                self.fetch_row.min(self.seek_step * (rows + 2.0).log2() * self.cache_misses(rows))
            }
            false => self.fetch_row,
        }
    }

    /// How much dearer a hash table of this many rows is to use than one that fits the cache.
    pub(super) fn cache_misses(&self, rows: f64) -> f64 {
        1.0 + 2.0 * rows / (rows + 10.0 * self.cached_rows)
    }
}

impl CostModel for Weights {
    fn weights(&self) -> &Weights {
        self
    }
}
