//! Cost-based join ordering and materialized views for [DataFusion](datafusion), by [`eggplan`].
//!
//! ```
//! use datafusion::prelude::SessionContext;
//! use eggplan_datafusion::Eggplan;
//!
//! # #[tokio::main]
//! # async fn main() -> datafusion::error::Result<()> {
//! let context = SessionContext::new();
//! let eggplan = Eggplan::install(&context);
//!
//! let totals = "SELECT shop, day, sum(amount) AS total FROM sales GROUP BY shop, day";
//! context.sql("CREATE TABLE sales (shop INT, day INT, amount INT) AS VALUES (1, 1, 5)").await?;
//! context.sql(&format!("CREATE TABLE daily AS {totals}")).await?;
//! eggplan.add_view("daily", context.sql(totals).await?).await?;
//!
//! // This may now read `daily`.
//! context.sql("SELECT shop, sum(amount) FROM sales GROUP BY shop").await?.show().await?;
//! # Ok(())
//! # }
//! ```

mod aggregates;
mod catalog;
mod costs;
mod declare;
mod error;
mod export;
mod freshness;
mod import;
mod install;
mod opaque;
mod planner;
mod rewrite;
mod session;
mod types;

pub use declare::Eggplan;
pub use eggplan;
pub use error::Error;
pub use install::Builder;
