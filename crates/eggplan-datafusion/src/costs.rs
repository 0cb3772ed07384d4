//! What DataFusion can do, and what that costs.

use eggplan::cost::{CostModel, Size, Weights};
use eggplan::ir::Aggregate;
use eggplan::{Engine, Method};

/// A vectorized engine that joins by hashing, on either side, and runs no subplan for each row.
/// Its windows are carried through as operators of its own.
pub(crate) fn engine() -> Engine {
    [Method::Apply, Method::BackwardScan, Method::Cte, Method::Window]
        .into_iter()
        .fold(Engine::duckdb().with(Method::RightSemiHashJoin), Engine::without)
}

pub(crate) struct Costs(pub(crate) Engine);

impl CostModel for Costs {
    fn weights(&self) -> &Weights {
        self.0.weights()
    }

    /// Each partition makes its own groups, which are then merged. Many groups over several keys
    /// take about twice as long for each row.
    fn hash_aggregate(&self, input: Size, output: Size, aggregate: &Aggregate) -> f64 {
        let hashing = |rows| self.weights().hash_aggregate(rows, output, aggregate);
        let parts = Size::new((2.0 * output.rows).min(input.rows), output.width);
        let slowdown = if aggregate.group.len() > 1 && output.rows > 10_000.0 { 2.0 } else { 1.0 };
        slowdown * hashing(input) + hashing(parts)
    }
}
