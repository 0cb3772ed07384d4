//! Answers queries from materialized views.
