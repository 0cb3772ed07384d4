//! Tests of the public API.

mod estimates;
mod join_order;
mod rewrites;
mod statistics_file;
mod views;
