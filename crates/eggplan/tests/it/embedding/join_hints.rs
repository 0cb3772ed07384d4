use eggplan::Method::{self, *};
use eggplan::ir::PlanNode;
use eggplan::{Engine, Options, Plan};
use eggplan_testkit::Checker;

use super::{JOIN, plan_with, shop, shop_with};

/// The lowest operator that gives or reads both aliases.
fn meeting<'p>(plan: &'p Plan, aliases: [&str; 2]) -> &'p str {
    let reads = |node: &PlanNode, alias: &str| {
        let columns = node.walk().flat_map(|it| it.columns.iter());
        columns.filter_map(|id| plan.physical().columns.get(id).origin).any(|it| it.alias == alias)
    };
    let over_both = plan.physical().root.walk().filter(|it| aliases.iter().all(|a| reads(it, a)));
    over_both.last().unwrap().op.name()
}

#[test]
fn each_join_can_be_given_each_method() {
    const METHODS: [Method; 4] = [HashJoin, MergeJoin, NestedLoopJoin, IndexLookupJoin];
    let optimizer = shop().build().unwrap();
    let mut least = f64::INFINITY;
    for (first, second) in METHODS.into_iter().flat_map(|a| METHODS.map(|b| (a, b))) {
        let options =
            Options::new().force_join(["o", "c"], first).force_join(["items", "o"], second);
        let plan = plan_with(&optimizer, JOIN, options.clone()).unwrap();
        let methods = [meeting(&plan, ["o", "c"]), meeting(&plan, ["items", "o"])];
        assert_eq!(methods, [first, second].map(|it| format!("{it:?}")), "{plan}");
        Checker::new(&optimizer).options(options).plans(2).databases(3).check_sql(JOIN).unwrap();
        least = least.min(plan.cost());
    }
    assert!((least / optimizer.plan_sql(JOIN).unwrap().cost() - 1.0).abs() < 1e-6);
}

#[test]
fn a_hint_holds_for_subqueries_and_against_views() {
    let view = "CREATE MATERIALIZED VIEW named AS
                SELECT name, total FROM orders o JOIN customers c ON c.id = customer WHERE total = 1;";
    let optimizer = shop_with(view, |_| {}).build().unwrap();
    let stored = "SELECT name FROM orders o JOIN customers c ON c.id = customer WHERE total = 1";
    assert_eq!(optimizer.plan_sql(stored).unwrap().views().len(), 1);
    let count =
        "SELECT name, (SELECT count(*) FROM orders o WHERE customer = c.id) FROM customers c";
    for (sql, method) in [
        (stored, MergeJoin),
        (count, Apply),
        (count, HashJoin),
        (
            "SELECT 1 FROM customers c WHERE NOT EXISTS (SELECT FROM orders o WHERE customer = c.id)",
            NestedLoopJoin,
        ),
        (
            "SELECT name, note FROM customers c LEFT JOIN orders o ON customer = c.id",
            IndexLookupJoin,
        ),
    ] {
        let plan =
            plan_with(&optimizer, sql, Options::new().force_join(["c", "o"], method)).unwrap();
        assert!(
            plan.physical().root.walk().any(|it| it.op.name() == format!("{method:?}")),
            "{plan}"
        );
    }
}

#[test]
fn a_hint_that_names_nothing_or_cannot_be_met_is_an_error() {
    let optimizer = shop().engine(Engine::default().without(MergeJoin)).build().unwrap();
    let unequal = "SELECT 1 FROM orders o, customers c WHERE total < region";
    let needless = "SELECT total FROM orders o LEFT JOIN customers c ON c.id = customer";
    for (sql, aliases, method, expected) in [
        (
            JOIN,
            &["o", "typo"][..],
            HashJoin,
            "there is no alias named \"typo\"; there are: items, c, o",
        ),
        (JOIN, &["o", "c"], Sort, "there is no join method named \"Sort\""),
        (JOIN, &["o", "o"], HashJoin, "a join needs two aliases"),
        (JOIN, &[], HashJoin, "a join needs two aliases"),
        (JOIN, &["o", "c"], MergeJoin, "if it must join o with c by MergeJoin"),
        (unequal, &["o", "c"], HashJoin, "if it must join o with c by HashJoin"),
        (
            needless,
            &["o", "c"],
            HashJoin,
            "needs no such join, if it must join o with c by HashJoin",
        ),
    ] {
        let options = Options::new().force_join(aliases.iter().copied(), method);
        let error = plan_with(&optimizer, sql, options).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
