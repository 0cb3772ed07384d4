//! Runs queries on DataFusion with and without eggplan, and compares what they give.

mod appends;
mod cluster;
mod declarations;
mod fallback;
mod fixture;
mod freshness;
mod queries;
mod tpch;
mod views;
