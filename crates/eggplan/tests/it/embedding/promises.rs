use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use eggplan::ir::{Expr, Limit};
use eggplan::{Optimizer, Options, Rule, StopReason, Trigger};
use eggplan_testkit::Checker;

use super::{JOIN, plan_with, shop};

#[test]
fn threads_share_one_optimizer_and_get_the_same_plan() {
    let optimizer = shop().build().unwrap();
    let plan = || optimizer.plan_sql(JOIN).unwrap().to_string();
    let alone = shop().build().unwrap().plan_sql(JOIN).unwrap().to_string();
    std::thread::scope(|scope| {
        for thread in [(); 4].map(|()| scope.spawn(|| [(); 10].map(|()| plan()))) {
            assert!(thread.join().unwrap().iter().all(|plan| *plan == alone));
        }
    });
}

#[track_caller]
fn stops(optimizer: &Optimizer, options: Options, reason: StopReason) {
    assert_eq!(plan_with(optimizer, JOIN, options.clone()).unwrap().stop_reason(), reason);
    Checker::new(optimizer).options(options).plans(2).databases(5).check_sql(JOIN).unwrap();
}

#[test]
fn stopping_early_gives_a_right_plan_and_the_reason() {
    let optimizer = shop().build().unwrap();
    stops(&optimizer, Options::new(), StopReason::Complete);
    stops(&optimizer, Options::new().work_budget(0), StopReason::WorkBudget);
    stops(&optimizer, Options::new().deadline(Instant::now()), StopReason::Deadline);
}

#[test]
fn an_offer_that_is_too_large_to_make_shows_in_the_reason() {
    let optimizer = shop().build().unwrap();
    for (readers, reason) in [(2, StopReason::Complete), (200, StopReason::WorkBudget)] {
        let readers = vec!["SELECT price FROM dear"; readers].join(" UNION ALL ");
        let sql = format!("WITH dear AS (SELECT price FROM items WHERE price > 9) {readers}");
        assert_eq!(optimizer.plan_sql(&sql).unwrap().stop_reason(), reason);
    }
}

#[test]
fn a_view_with_too_many_pairings_shows_in_the_reason() {
    for (uses, reason) in [(2, StopReason::Complete), (6, StopReason::WorkBudget)] {
        let from = (0..uses).map(|at| format!("t t{at}")).collect::<Vec<_>>().join(", ");
        let ddl = format!(
            "CREATE TABLE t (a int);
             CREATE MATERIALIZED VIEW v AS SELECT t0.a FROM {from} WHERE t0.a % 2 = 0"
        );
        let mut catalog = eggplan::ir::MemoryCatalog::new();
        eggplan::sql::load_schema(&ddl, &mut catalog).unwrap();
        let optimizer = Optimizer::builder(catalog).build().unwrap();
        let sql = format!("SELECT t0.a + t1.a FROM {from}");
        let plan = plan_with(&optimizer, &sql, Options::new().prefer_views(true)).unwrap();
        assert_eq!(plan.stop_reason(), reason);
    }
}

#[test]
fn cancelling_while_rules_run_keeps_what_they_found() {
    let flag = Arc::new(AtomicBool::new(false));
    let set = flag.clone();
    let cancel =
        Rule::new("cancel", [Trigger::Scan], move |_, _| set.store(true, Ordering::Relaxed));
    stops(
        &shop().rule(cancel).build().unwrap(),
        Options::new().cancel_on(flag),
        StopReason::Cancelled,
    );
}

#[test]
fn a_rule_that_never_ends_cannot_hang_it() {
    // Each copy has new column ids, so the memo never recognises it.
    let endless = Rule::on("endless", Trigger::Scan, |rel, context| {
        let (copy, ids) = rel.duplicate(context.columns());
        let aliases =
            rel.columns().iter().map(|id| (id, context.columns().expr(ids.column(id)))).collect();
        Some(copy.limit(Limit::new(vec![], Some(Expr::literal(i64::MAX)), None)).extend(aliases))
    });
    let optimizer = shop().rule(endless).build().unwrap();
    let plan =
        plan_with(&optimizer, "SELECT price FROM items", Options::new().work_budget(5000)).unwrap();
    assert_eq!(plan.stop_reason(), StopReason::WorkBudget);
    assert!(plan.rules().is_empty());
}
