//! Types, expressions, plans, catalog and statistics of the eggplan optimizer.
