//! Queries such as applications send, over a small shop.

/// The tables, their rows and their indexes, for PostgreSQL and SQLite alike.
pub const SCHEMA: &str = include_str!("../data/application_schema.sql");

/// The name and the text of each query.
pub fn queries() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../data/application_queries.sql")
        .split("-- ")
        .filter_map(|entry| entry.split_once('\n'))
}
