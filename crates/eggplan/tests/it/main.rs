//! Tests of the public API.

mod estimates;
mod join_order;
mod statistics_file;
