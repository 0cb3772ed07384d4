//! Tests of the testkit, and of the optimizer by means of it.

mod random;
