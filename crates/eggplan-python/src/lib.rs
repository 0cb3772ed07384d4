//! The Python package. Its documentation is in `python/eggplan/_native.pyi` and `docs/python.md`.

#![cfg(feature = "python")]

mod callbacks;
mod costs;
mod duckdb;
mod errors;
mod keywords;
mod operator;
mod optimizer;
mod plan;
mod statistics;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<optimizer::Optimizer>()?;
    module.add_class::<optimizer::Cancel>()?;
    module.add_class::<plan::Plan>()?;
    module.add_class::<plan::ViewReport>()?;
    module.add_class::<operator::Operator>()?;
    module.add_class::<statistics::Subplan>()?;
    module.add_class::<costs::Step>()
}
