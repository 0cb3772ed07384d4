//! What operators cost.

mod inputs;
mod shared;
mod weights;

pub use inputs::{IndexRead, JoinSizes, Size, TableRead};
pub use weights::Weights;

use crate::ir::{Aggregate, Distribution, Expr, Extension, Project, Window};

/// The bytes assumed for a stored column whose own width is beside the point.
const STORED_WIDTH: f64 = 10.0;

/// Prices each physical operator, without its inputs. Override any method and keep the rest.
///
/// Any unit will do. A cost that is NaN or negative ends planning with an error.
///
/// ```
/// use eggplan::cost::{CostModel, IndexRead, Weights};
///
/// /// Indexes on a slow disk.
/// struct SlowSeeks;
///
/// impl CostModel for SlowSeeks {
///     fn index_scan(&self, read: &IndexRead<'_>) -> f64 {
///         5000.0 * read.seeks + Weights::row_store().index_scan(read)
///     }
/// }
/// ```
pub trait CostModel: Send + Sync {
    /// The prices that the other methods use unless overridden: a row store's, whatever the
    /// engine. Return a copy of [`Engine::weights`](crate::Engine::weights) to keep the engine's.
    fn weights(&self) -> &Weights {
        &Weights::ROW_STORE
    }

    /// Reading a table from one end.
    fn table_scan(&self, read: &TableRead<'_>) -> f64 {
        let price = self.weights();
        let stored = STORED_WIDTH * read.table.columns.len() as f64;
        let width = if price.columnar { read.size.width } else { stored.max(read.size.width) };
        read.size.rows * (price.scan_row + price.scan_byte * width)
    }

    /// Searching an index and reading what it finds.
    fn index_scan(&self, read: &IndexRead<'_>) -> f64 {
        let (price, IndexRead { read, index, seeks, covering, .. }) = (self.weights(), read);
        let search = seeks * price.seek_step * (read.table_rows + 2.0).log2();
        if index.clustered {
            return search + self.table_scan(read);
        }
        // An entry holds its row's address too.
        let width = STORED_WIDTH * (index.keys.len() + index.included.len() + 1) as f64;
        let fetch = if *covering { 0.0 } else { price.fetch(read.table_rows) };
        search + read.size.rows * (price.scan_row + price.scan_byte * width + fetch)
    }

    /// Combining the `entries` that several searches have found, and fetching the rows. Each search
    /// is priced apart, as a covering one.
    fn multi_index_scan(&self, read: &TableRead<'_>, entries: f64) -> f64 {
        entries * self.weights().hash_probe + read.size.rows * self.weights().fetch_row
    }

    /// Testing each row. A join's conjuncts beyond its keys are priced by this too.
    fn filter(&self, input: Size, conjuncts: &[Expr]) -> f64 {
        input.rows * self.weights().evaluate * conjuncts.iter().map(operators).sum::<f64>()
    }

    /// Computing columns.
    fn project(&self, input: Size, project: &Project) -> f64 {
        let computed = project.computed.iter().filter(|(_, expr)| expr.as_column().is_none());
        input.rows * self.weights().evaluate * computed.map(|(_, e)| operators(e)).sum::<f64>()
    }

    /// Building a hash table and probing it.
    fn hash_join(&self, join: &JoinSizes) -> f64 {
        let price = self.weights();
        // Engines have fast paths for a lone number, such as an array in place of the hash table.
        let probe = if join.conditions > 1 || join.has_text_key {
            2.0 * price.hash_probe
        } else {
            price.hash_probe
        };
        let hashing = join.build.rows * price.hash_insert + join.probe.rows * probe;
        hashing * price.cache_misses(join.build.rows)
            + join.build.bytes() * price.copy_byte
            + self.emit(join.output)
    }

    /// Merging two sorted inputs.
    fn merge_join(&self, join: &JoinSizes) -> f64 {
        (join.probe.rows + join.build.rows) * 2.0 * self.weights().compare + self.emit(join.output)
    }

    /// Testing every pair of rows.
    fn nested_loop_join(&self, join: &JoinSizes) -> f64 {
        // An input is seldom as small as estimated, and this is the join that punishes the error.
        let pairs = join.probe.rows * (join.build.rows + 1.0);
        pairs * 2.0 * self.weights().compare + self.emit(join.build) + self.emit(join.output)
    }

    /// Indexing the build side, then searching it for each row of the other.
    fn automatic_index_join(&self, join: &JoinSizes) -> f64 {
        let search = self.weights().seek_step * (join.build.rows + 2.0).log2();
        2.0 * self.sort(join.build) + join.probe.rows * search + self.emit(join.output)
    }

    /// An index-lookup join, apart from its lookups. `build` is what one lookup finds.
    fn index_lookup_join(&self, join: &JoinSizes) -> f64 {
        self.emit(join.output)
    }

    /// An Apply, apart from the runs of its right input. `build` is what one run gives.
    fn apply(&self, join: &JoinSizes) -> f64 {
        join.probe.rows * self.weights().rerun + self.emit(join.output)
    }

    /// Grouping in a hash table.
    fn hash_aggregate(&self, input: Size, output: Size, aggregate: &Aggregate) -> f64 {
        let price = self.weights();
        let probes = input.rows * aggregate.sets.len().max(1) as f64;
        let hashing = probes * price.hash_probe + output.rows * price.hash_insert;
        hashing * price.cache_misses(output.rows) + self.stream_aggregate(input, output, aggregate)
    }

    /// Grouping rows that arrive group by group.
    fn stream_aggregate(&self, input: Size, output: Size, aggregate: &Aggregate) -> f64 {
        let price = self.weights();
        let calls = aggregate.calls.iter().map(|(_, call)| {
            let computed = call.exprs().filter(|expr| expr.as_column().is_none());
            let distinct = if call.distinct { price.hash_probe } else { 0.0 };
            distinct + price.evaluate * (1.0 + computed.map(operators).sum::<f64>())
        });
        let keys = price.evaluate * aggregate.group.len() as f64;
        input.rows * (keys + calls.sum::<f64>()) + self.emit(output)
    }

    /// Window functions over sorted rows.
    fn window(&self, input: Size, window: &Window) -> f64 {
        input.rows * self.weights().compare * window.calls.len() as f64 + self.emit(input)
    }

    /// Sorting.
    fn sort(&self, input: Size) -> f64 {
        input.rows * self.weights().compare * (input.rows + 1.0).log2() + self.emit(input)
    }

    /// Keeping the first `count` rows of an unsorted input.
    fn top_n(&self, input: Size, count: f64) -> f64 {
        let kept = Size::new(count.min(input.rows), input.width);
        (input.rows * 2.0 * self.weights().compare + self.sort(kept)).min(self.sort(input))
    }

    /// Stopping after `input`.
    fn limit(&self, input: Size) -> f64 {
        input.rows * self.weights().evaluate
    }

    /// `UNION ALL`.
    fn append(&self, output: Size) -> f64 {
        output.rows * self.weights().evaluate
    }

    /// Any other set operation. `input` is all its inputs together.
    fn hash_set_op(&self, input: Size, output: Size) -> f64 {
        let price = self.weights();
        let hashing = input.rows * price.hash_probe + output.rows * price.hash_insert;
        hashing * price.cache_misses(output.rows) + self.emit(output)
    }

    /// Making rows: a join's, those of `VALUES`, and a common table expression's, both when they
    /// are stored and when they are read.
    fn emit(&self, output: Size) -> f64 {
        output.rows * self.weights().emit_row + output.bytes() * self.weights().copy_byte
    }

    /// Moving rows between `workers` workers.
    fn exchange(&self, input: Size, to: &Distribution, workers: u32) -> f64 {
        let price = self.weights();
        // The busiest worker sets the pace: it receives its share, or else every row.
        let share =
            if matches!(to, Distribution::Hashed(_)) { 2.0 / f64::from(workers) } else { 1.0 };
        price.round_trip + share * (input.bytes() * price.send_byte + self.emit(input))
    }

    /// Fetching rows from the named source.
    fn transfer(&self, _source: &str, input: Size) -> f64 {
        let price = self.weights();
        price.round_trip + input.bytes() * price.send_byte + input.rows * price.fetch_row
    }

    /// An operator of the embedder's own, or the enforcer of a property.
    fn extension(&self, _extension: &Extension, inputs: &[Size], output: Size) -> f64 {
        inputs.iter().map(|input| self.emit(*input)).sum::<f64>() + self.emit(output)
    }
}

/// About how many operators an expression has. A long one is a list or is cut short, so it is capped.
fn operators(expr: &Expr) -> f64 {
    (expr.size() / 2).clamp(1, 20) as f64
}
