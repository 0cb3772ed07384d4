//! A rule of one's own, and the testkit's check that it is right.
//!
//! ```text
//! before: Filter[a OR b](input)
//! after:  UnionAll(Filter[a](input), Filter[b AND a IS NOT TRUE](input))
//! ```
//!
//! Each side can then use its own index. `NOT a` would lose the rows for which `a` is NULL.

use eggplan::ir::{MemoryCatalog, MemoryStatistics, Op, Rel, SetKind, SetOp};
use eggplan::sql::load_schema;
use eggplan::{Optimizer, Rule, RuleContext, Trigger};
use eggplan_testkit::Checker;

fn split_or(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Filter(conjuncts), [_]) = rel.parts() else { return None };
    let [either] = conjuncts.as_slice() else { return None };
    let [a, b] = either.disjuncts() else { return None };
    if rel.is_volatile() {
        return None;
    }
    // A plan defines each column once, so each side reads a copy with ids of its own.
    let (mut sides, mut side_columns) = (Vec::new(), Vec::new());
    for conditions in [vec![a.clone()], vec![b.clone(), !a.clone().is_true()]] {
        let (side, ids) = rel.inputs()[0].clone().filter(conditions).duplicate(context.columns());
        side_columns.push(rel.columns().iter().map(|column| ids.column(column)).collect());
        sides.push(side);
    }
    let union = SetOp::new(SetKind::Union, true, rel.columns().iter().collect(), side_columns);
    Some(Rel::new(Op::SetOp(union), sides))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut catalog = MemoryCatalog::new();
    let ddl = "CREATE TABLE calls (caller int, callee int, seconds int);
               CREATE INDEX calls_caller ON calls (caller);
               CREATE INDEX calls_callee ON calls (callee)";
    load_schema(ddl, &mut catalog)?;
    let mut statistics = MemoryStatistics::new();
    statistics.set_rows("calls", 1e8);
    for column in ["caller", "callee"] {
        statistics.column_mut("calls", column).distinct = Some(1e6);
    }
    let optimizer = Optimizer::builder(catalog)
        .statistics(statistics)
        .rule(Rule::on("split-or", Trigger::Filter, split_or))
        .build()?;

    let sql = "SELECT seconds FROM calls WHERE caller = 1 OR callee = 1";
    let plan = optimizer.plan_sql(sql)?;
    println!("{plan}");
    assert_eq!(plan.rules(), ["split-or"]);

    // Runs a sample of all the memo's plans, on generated data, against the query as written.
    Checker::new(&optimizer).check_sql(sql)?;
    Ok(())
}
