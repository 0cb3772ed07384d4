use std::sync::{Arc, Mutex};

use eggplan::egg::{ENodeOrVar, Pattern, RecExpr};
use eggplan::egraph::{Node, Rewrite};
use eggplan::ir::{ColumnId, Limit, Op, Rel};
use eggplan::{Error, Options, Rule, Trigger};

use super::{checked, operators, plan_with, shop};

#[test]
fn a_rule_is_switched_off_by_name_and_a_wrong_name_is_refused() {
    let optimizer = shop().disable_rule("min-max-to-limit").build().unwrap();
    assert!(optimizer.plan_sql("SELECT max(total) FROM orders").unwrap().rules().is_empty());
    let error = shop().disable_rule("min-max").build().unwrap_err().to_string();
    assert!(
        error.starts_with("there is no rule named \"min-max\"")
            && error.contains("min-max-to-limit")
    );
}

#[test]
fn an_offer_with_the_wrong_columns_is_an_error_that_names_the_rule() {
    let careless = Rule::on("careless", Trigger::Scan, |_, _| Some(Rel::unit()));
    let error =
        shop().rule(careless).build().unwrap().plan_sql("SELECT price FROM items").unwrap_err();
    assert_eq!(error.to_string(), "the rule careless offered a plan that lacks items.price");
}

#[test]
fn a_rule_that_makes_a_cycle_does_no_harm() {
    let absorb = Rule::on("absorb", Trigger::Filter, |rel, _| {
        Some(rel.clone().limit(Limit::new(
            vec![],
            Some(eggplan::ir::Expr::literal(i64::MAX)),
            None,
        )))
    });
    let plan =
        checked(&shop().rule(absorb).build().unwrap(), "SELECT * FROM items WHERE price = 1");
    assert_eq!(operators(&plan), ["Filter", "TableScan"]);
}

fn pattern(op: Option<Op>) -> Pattern<Node> {
    let mut tree = RecExpr::default();
    let input = tree.add(ENodeOrVar::Var("?input".parse().unwrap()));
    op.map(|op| tree.add(ENodeOrVar::ENode(Node::new(op, [input]))));
    Pattern::new(tree)
}

#[test]
fn a_plain_egg_rewrite_adds_alternatives() {
    // For an engine whose tables never hold a billion rows.
    let huge = Op::Limit(Limit::first(1_000_000_000, vec![]));
    let rewrite = Rewrite::new("drop-huge-limit", pattern(Some(huge)), pattern(None)).unwrap();
    let optimizer = shop().egg_rule(rewrite).build().unwrap();
    let plan = checked(&optimizer, "SELECT * FROM items LIMIT 1000000000");
    assert_eq!(operators(&plan), ["TableScan"]);
    assert_eq!(plan.rules(), ["drop-huge-limit"]);
    assert_eq!(
        operators(&checked(&optimizer, "SELECT * FROM items LIMIT 1000")),
        ["Limit", "TableScan"]
    );
}

#[test]
fn a_plain_egg_rewrite_that_changes_the_columns_is_an_error() {
    let price = eggplan::ir::ColumnSet::of(ColumnId::new(1));
    let project = Op::Project(eggplan::ir::Project::new(price, vec![]));
    let rewrite = Rewrite::new("drop-project", pattern(Some(project)), pattern(None)).unwrap();
    let outcome = shop()
        .egg_rule(rewrite)
        .build()
        .unwrap()
        .plan_sql("SELECT price FROM items WHERE order_id > 1");
    assert!(matches!(outcome, Err(Error::Rule { rule, .. }) if rule == "drop-project"));
}

#[test]
fn options_may_disable_a_rule_that_is_already_off() {
    let optimizer = shop().disable_rule("decorrelate").build().unwrap();
    let plan = |rule| plan_with(&optimizer, "SELECT 1", Options::new().disable_rule(rule));
    assert!(plan("decorrelate").is_ok());
    assert!(matches!(plan("decorate"), Err(Error::UnknownName { .. })));
}

#[test]
fn two_rules_cannot_share_a_name() {
    let typed = shop().rule(Rule::on("decorrelate", Trigger::Apply, |_, _| None));
    let plain = shop().egg_rule(Rewrite::new("decorrelate", pattern(None), pattern(None)).unwrap());
    for builder in [typed, plain] {
        let error = builder.build().unwrap_err();
        assert_eq!(error.to_string(), "more than one rule is named \"decorrelate\"");
    }
}

#[test]
fn a_rule_makes_several_offers_and_sees_them_as_alternatives() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let rule = Rule::new("cap", [Trigger::Scan], move |rel, context| {
        assert_eq!(context.alternatives(rel), std::slice::from_ref(rel));
        for rows in [1_000_000_000, 2_000_000_000] {
            context.offer(rel.clone().limit(Limit::first(rows, vec![])));
        }
        record.lock().unwrap().extend(context.alternatives(rel));
    });
    let optimizer = shop().rule(rule).build().unwrap();
    optimizer.plan_sql("SELECT * FROM items").unwrap();
    let mut names = Vec::from_iter(seen.lock().unwrap().iter().map(|it| it.op().name().to_owned()));
    names.sort();
    assert_eq!(names, ["Limit", "Limit", "Scan"]);
}
