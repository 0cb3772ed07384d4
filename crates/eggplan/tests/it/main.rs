//! Tests of the public API.

mod embedding;
mod estimates;
mod feedback;
mod gathered;
mod join_order;
mod layers;
mod maintenance;
mod properties;
mod rewrites;
mod statistics_file;
mod views;
