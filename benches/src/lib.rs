//! Fixtures that the benchmarks share.

pub mod applications;
pub mod join_graphs;
pub mod large_queries;
pub mod server;
pub mod tpch;
pub mod workloads;
