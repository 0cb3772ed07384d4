//! Reads SQL as PostgreSQL does. Every type, function and operator starts opaque.
//!
//! A call gets eggplan's own meaning only if it is the built-in overload for types that eggplan
//! has, and no overload of the user's may take its place. Any other is carried through as it was
//! written, with what the [`Server`](eggplan_ir::Server) grants about it.

mod casts;
mod functions;
mod operators;
mod overloads;
mod padding;

pub(super) use self::casts::Spellings;
pub(super) use self::functions::{is_keyword_function, time_unit};
pub(super) use self::overloads::Callee;
