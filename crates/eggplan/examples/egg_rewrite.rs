//! A rule that is written as a plain `egg::Rewrite`.
//!
//! ```text
//! before: Limit[1000000000](?input)
//! after:  ?input
//! ```
//!
//! Valid only for an engine in which no result has a billion rows.

use eggplan::Optimizer;
use eggplan::egg::{ENodeOrVar, Pattern, RecExpr};
use eggplan::egraph::{Node, Rewrite};
use eggplan::ir::{Limit, MemoryCatalog, Op};
use eggplan::sql::load_schema;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut after = RecExpr::default();
    let input = after.add(ENodeOrVar::Var("?input".parse()?));
    let mut before = after.clone();
    let huge = Op::Limit(Limit::first(1_000_000_000, Vec::new()));
    before.add(ENodeOrVar::ENode(Node::new(huge, [input])));
    let rewrite = Rewrite::new("drop-huge-limit", Pattern::new(before), Pattern::new(after))?;

    let mut catalog = MemoryCatalog::new();
    load_schema("CREATE TABLE sales (id int PRIMARY KEY, price int)", &mut catalog)?;
    let optimizer = Optimizer::builder(catalog).egg_rule(rewrite).build()?;
    let plan = optimizer.plan_sql("SELECT * FROM sales LIMIT 1000000000")?;
    println!("{plan}");
    assert_eq!(plan.rules(), ["drop-huge-limit"]);
    Ok(())
}
