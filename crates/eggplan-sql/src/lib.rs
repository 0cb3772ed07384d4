//! SQL in and out for the eggplan optimizer.
