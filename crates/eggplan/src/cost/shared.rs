//! One cost model for several optimizers.

use std::sync::Arc;

use super::{CostModel, IndexRead, JoinSizes, Size, TableRead, Weights};
use crate::ir::{Aggregate, Distribution, Expr, Extension, Project, Window};

macro_rules! forward {
    ($(fn $method:ident(&self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {$(
        fn $method(&self $(, $argument: $type)*) -> $result {
            T::$method(self $(, $argument)*)
        }
    )*};
}

// A method left out here would lose its override.
#[deny(clippy::missing_trait_methods)]
impl<T: CostModel + ?Sized> CostModel for Arc<T> {
    forward! {
        fn weights(&self) -> &Weights;
        fn table_scan(&self, read: &TableRead<'_>) -> f64;
        fn index_scan(&self, read: &IndexRead<'_>) -> f64;
        fn multi_index_scan(&self, read: &TableRead<'_>, entries: f64) -> f64;
        fn filter(&self, input: Size, conjuncts: &[Expr]) -> f64;
        fn project(&self, input: Size, project: &Project) -> f64;
        fn hash_join(&self, join: &JoinSizes) -> f64;
        fn merge_join(&self, join: &JoinSizes) -> f64;
        fn nested_loop_join(&self, join: &JoinSizes) -> f64;
        fn automatic_index_join(&self, join: &JoinSizes) -> f64;
        fn index_lookup_join(&self, join: &JoinSizes) -> f64;
        fn apply(&self, join: &JoinSizes) -> f64;
        fn hash_aggregate(&self, input: Size, output: Size, aggregate: &Aggregate) -> f64;
        fn stream_aggregate(&self, input: Size, output: Size, aggregate: &Aggregate) -> f64;
        fn window(&self, input: Size, window: &Window) -> f64;
        fn sort(&self, input: Size) -> f64;
        fn top_n(&self, input: Size, count: f64) -> f64;
        fn limit(&self, input: Size) -> f64;
        fn append(&self, output: Size) -> f64;
        fn hash_set_op(&self, input: Size, output: Size) -> f64;
        fn emit(&self, output: Size) -> f64;
        fn exchange(&self, input: Size, to: &Distribution, workers: u32) -> f64;
        fn transfer(&self, source: &str, input: Size) -> f64;
        fn extension(&self, extension: &Extension, inputs: &[Size], output: Size) -> f64;
    }
}
