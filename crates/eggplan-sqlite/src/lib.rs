//! SQLite catalog, statistics and execution for the eggplan optimizer.
