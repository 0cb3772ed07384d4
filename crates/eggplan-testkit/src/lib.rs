//! Tests an [`eggplan`] optimizer, with your rules and operators in it, by running its plans.
//!
//! The [`Checker`] draws plans from all that the memo holds, and compares each with the query as
//! written, on data that a [`DataGenerator`] makes up and an [`Executor`] reads. If one is wrong,
//! it names the rule and shrinks the data.
//!
//! ```
//! use eggplan::ir::{JoinKind, MemoryCatalog, Op};
//! use eggplan::{Optimizer, Rule, Trigger};
//! use eggplan_testkit::{CheckError, Checker};
//!
//! let mut catalog = MemoryCatalog::new();
//! eggplan::sql::load_schema("CREATE TABLE t (a int); CREATE TABLE u (b int)", &mut catalog)?;
//! let careless = Rule::on("left-to-inner", Trigger::Join, |rel, _| {
//!     let (Op::Join(join), [left, right]) = rel.parts() else { return None };
//!     Some(left.clone().join(JoinKind::Inner, right.clone(), join.on.clone()))
//! });
//! let optimizer = Optimizer::builder(catalog).rule(careless).build()?;
//!
//! let outcome = Checker::new(&optimizer).check_sql("SELECT a, b FROM t LEFT JOIN u ON a = b");
//! let Err(CheckError::Wrong(found)) = outcome else { panic!("the rule loses rows") };
//! assert_eq!(found.rules, ["left-to-inner"]);
//! assert_eq!(found.data.to_string(), "t: (NULL)\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod data;
mod execute;
mod row;

pub use check::{CheckError, Checker, Counterexample, Fault, Report};
pub use data::{DataGenerator, Database};
pub use execute::{Executor, RunError};
pub use row::Row;
