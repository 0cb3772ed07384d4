//! Tests of the testkit, and of the optimizer by means of it.

mod access;
mod builder;
mod costed_rules;
mod executor;
mod fixtures;
mod own_operators;
mod random;
mod registry;
mod serialize;
mod writes;
mod wrong_rules;
