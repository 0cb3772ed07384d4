//! Functions, each described by what an optimizer must know about it.

mod aggregate;
mod builtin;
mod notation;
mod registry;
mod scalar;
mod server;
pub(crate) mod table;

pub use aggregate::{AggregateCall, AggregateFunction, BuiltinAggregate};
pub use notation::Notation;
pub use registry::Functions;
pub use scalar::{NullBehavior, ScalarFunction, Volatility};
pub use server::{Overload, OverloadKind, OwnType, Server};

pub use table::TableFunction;

/// Makes functions equal, and ordered, by name and by whether they are built in.
macro_rules! identified_by_name {
    ($function:ty) => {
        impl PartialEq for $function {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl Eq for $function {}

        impl $function {
            /// Whether the two are clones of one definition, and not only namesakes.
            pub fn ptr_eq(&self, other: &Self) -> bool {
                std::sync::Arc::ptr_eq(&self.0, &other.0)
            }

            /// Whether it was given an implementation.
            pub fn has_evaluation(&self) -> bool {
                self.0.evaluate.is_some()
            }
        }

        impl PartialOrd for $function {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl Ord for $function {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                (self.name(), &self.0.builtin).cmp(&(other.name(), &other.0.builtin))
            }
        }

        impl std::hash::Hash for $function {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.name().hash(state);
            }
        }

        impl std::fmt::Debug for $function {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}
use identified_by_name;
