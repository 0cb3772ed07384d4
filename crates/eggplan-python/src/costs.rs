//! Costs from Python.

use eggplan::cost::{CostModel, IndexRead, JoinSizes, Size, TableRead, Weights};
use eggplan::ir::{Aggregate, Expr, Project, Window};
use pyo3::prelude::*;

use crate::callbacks::{Call, figure};

/// One operator to price, without its inputs.
#[pyclass(frozen, get_all, module = "eggplan")]
pub(crate) struct Step {
    op: &'static str,
    default: f64,
    rows: f64,
    width: f64,
    input_rows: Vec<f64>,
    table: Option<String>,
    index: Option<String>,
}

#[pymethods]
impl Step {
    fn __repr__(&self) -> String {
        format!("<Step {} of {} rows, at {}>", self.op, self.rows, self.default)
    }
}

impl Step {
    fn new(op: &'static str, default: f64, size: Size, inputs: &[Size]) -> Self {
        let input_rows = inputs.iter().map(|input| input.rows).collect();
        Self {
            op,
            default,
            rows: size.rows,
            width: size.width,
            input_rows,
            table: None,
            index: None,
        }
    }

    fn read(op: &'static str, default: f64, read: &TableRead<'_>) -> Self {
        Self { table: Some(read.table.name.to_string()), ..Self::new(op, default, read.size, &[]) }
    }

    fn cost(self) -> f64 {
        let default = self.default;
        let ask = |model: &Bound<'_, PyAny>| figure(&model.call1((self,))?, "a cost");
        Call::current().and_then(|call| call.ask(|it| &it.cost_model, ask)).unwrap_or(default)
    }
}

/// The user's prices, over the engine's.
pub(crate) struct Asked(pub(crate) Weights);

macro_rules! joins {
    ($($method:ident => $op:literal,)*) => {$(
        fn $method(&self, join: &JoinSizes) -> f64 {
            Step::new($op, self.0.$method(join), join.output, &[join.probe, join.build]).cost()
        }
    )*};
}

/// The operators that are priced by their one input.
macro_rules! passes {
    ($($method:ident($($more:ident: $type:ty)?) => $op:literal,)*) => {$(
        fn $method(&self, input: Size $(, $more: $type)?) -> f64 {
            Step::new($op, self.0.$method(input $(, $more)?), input, &[input]).cost()
        }
    )*};
}

impl CostModel for Asked {
    fn weights(&self) -> &Weights {
        &self.0
    }

    fn table_scan(&self, read: &TableRead<'_>) -> f64 {
        Step::read("TableScan", self.0.table_scan(read), read).cost()
    }

    fn index_scan(&self, read: &IndexRead<'_>) -> f64 {
        let step = Step::read("IndexScan", self.0.index_scan(read), &read.read);
        Step { index: Some(read.index.name.to_string()), ..step }.cost()
    }

    fn multi_index_scan(&self, read: &TableRead<'_>, entries: f64) -> f64 {
        Step::read("MultiIndexScan", self.0.multi_index_scan(read, entries), read).cost()
    }

    joins! {
        hash_join => "HashJoin",
        merge_join => "MergeJoin",
        nested_loop_join => "NestedLoopJoin",
        automatic_index_join => "AutomaticIndex",
        index_lookup_join => "IndexLookupJoin",
        apply => "Apply",
    }

    passes! {
        filter(conjuncts: &[Expr]) => "Filter",
        project(project: &Project) => "Project",
        window(window: &Window) => "Window",
        sort() => "Sort",
        top_n(count: f64) => "TopN",
        limit() => "Limit",
        append() => "Append",
    }

    fn hash_aggregate(&self, input: Size, output: Size, aggregate: &Aggregate) -> f64 {
        let default = self.0.hash_aggregate(input, output, aggregate);
        Step::new("HashAggregate", default, output, &[input]).cost()
    }

    fn stream_aggregate(&self, input: Size, output: Size, aggregate: &Aggregate) -> f64 {
        let default = self.0.stream_aggregate(input, output, aggregate);
        Step::new("StreamAggregate", default, output, &[input]).cost()
    }

    fn hash_set_op(&self, input: Size, output: Size) -> f64 {
        Step::new("HashSetOp", self.0.hash_set_op(input, output), output, &[input]).cost()
    }
}
