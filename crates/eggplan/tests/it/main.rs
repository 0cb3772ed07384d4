//! Tests of the public API.

mod statistics_file;
