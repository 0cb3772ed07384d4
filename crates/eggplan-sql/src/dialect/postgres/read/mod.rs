//! Reads SQL as PostgreSQL does. Every type, function and operator starts opaque.
//!
//! A call gets eggplan's own meaning only if it is the built-in overload for types that eggplan
//! has, and no overload of the user's may take its place. Any other is carried through as it was
//! written, with what the [`Server`](eggplan_ir::Server) grants about it.

mod aggregates;
mod casts;
mod functions;
pub(crate) mod library;
mod operators;
mod overloads;
mod padding;
mod rows;

pub(crate) use self::casts::{Spellings, with_stated_collation};
pub(crate) use self::functions::{is_keyword_function, time_unit};
pub(crate) use self::overloads::Callee;
use crate::dialect::{Reader, Syntax};

pub(crate) const SYNTAX: Syntax = Syntax {
    ignores_case: false,
    names_by_text: false,
    looks_past_tables: false,
    dynamic_types: false,
    loose_joins: false,
    loose_order: false,
    loose_grouping: false,
    sorts_groups: false,
    keeps_condition_order: false,
    first_row: false,
    always_recursive: false,
    flat_set_operations: false,
    negative_limit: false,
};

impl Reader for super::Postgres {}
