//! Tests of the IR through its public API.

mod validate;
