//! The checker catches rules that are wrong on purpose, names them, and shrinks the data.

use eggplan::ir::{BuiltinAggregate, Expr, JoinKind, Limit, Op, Rel, SortKey};
use eggplan::{Optimizer, Rule, Trigger};
use eggplan_testkit::{CheckError, Checker, Counterexample, Fault};

use crate::fixtures::{SCHEMA, catalog};

fn optimizer(trigger: Trigger, rewrite: fn(&Rel) -> Option<Rel>) -> Optimizer {
    let rule = Rule::on("suspect", trigger, move |rel, context| {
        rewrite(rel).filter(|_| !context.came_from("suspect"))
    });
    Optimizer::builder(catalog(SCHEMA)).rule(rule).build().unwrap()
}

/// Checks that the rule is named, and that the data has shrunk to `rows` rows.
#[track_caller]
fn caught(
    sql: &str,
    rows: usize,
    trigger: Trigger,
    rewrite: fn(&Rel) -> Option<Rel>,
) -> Counterexample {
    let found = match Checker::new(&optimizer(trigger, rewrite)).check_sql(sql) {
        Err(CheckError::Wrong(found)) => *found,
        other => panic!("{other:?}"),
    };
    assert_eq!(found.rules, ["suspect"], "{found}");
    assert_eq!(found.data.tables().map(|(_, rows)| rows.len()).sum::<usize>(), rows, "{found}");
    found
}

fn as_inner_join(rel: &Rel) -> Option<Rel> {
    let (Op::Join(join), [left, right]) = rel.parts() else { return None };
    Some(left.clone().join(JoinKind::Inner, right.clone(), join.on.clone()))
}

#[test]
fn a_left_join_is_not_an_inner_join() {
    let sql = "SELECT c.id, total FROM customers c LEFT JOIN orders o ON customer = c.id";
    let found = caught(sql, 1, Trigger::Join, as_inner_join);
    assert!(
        matches!(&found.fault, Fault::Rows { expected, found, .. } if expected.len() == 1 && found.is_empty())
    );
    assert!(found.to_string().starts_with("the rule suspect gives a wrong plan\nexpected: ("));
}

#[test]
fn a_semi_join_does_not_repeat_rows_and_shrinking_keeps_the_foreign_key() {
    let sql = "SELECT id FROM customers WHERE id IN (SELECT customer FROM orders)";
    caught(sql, 3, Trigger::Join, as_inner_join);
}

fn max_from_first_row(rel: &Rel, skips_nulls: bool) -> Option<Rel> {
    let (Op::Aggregate(aggregate), [input]) = rel.parts() else { return None };
    let [(_, call)] = &aggregate.calls[..] else { return None };
    let value = call.arguments.first().filter(|_| call.builtin() == Some(BuiltinAggregate::Max))?;
    let present =
        input.clone().filter(Vec::from_iter(skips_nulls.then(|| value.clone().is_not_null())));
    let first = present.limit(Limit::first(1, vec![SortKey::desc(value.as_column()?)]));
    Some(first.aggregate(aggregate.clone()))
}

#[test]
fn max_must_skip_nulls() {
    let sql = "SELECT max(total) FROM orders";
    caught(sql, 2, Trigger::Aggregate, |rel| max_from_first_row(rel, false));
    let right = optimizer(Trigger::Aggregate, |rel| {
        max_from_first_row(rel, true).map(|rel| {
            // Unlike the built-in rule's plan, so that it is this rule's own.
            rel.limit(Limit::first(1, vec![]))
        })
    });
    assert!(Checker::new(&right).check_sql(sql).unwrap().comparisons > 0);
}

#[test]
fn a_filter_does_not_move_below_a_limit() {
    let sql = "SELECT * FROM (SELECT id, total FROM orders ORDER BY id LIMIT 1) o WHERE total > 0";
    caught(sql, 2, Trigger::Filter, |rel| {
        let (Op::Filter(conjuncts), [input]) = rel.parts() else { return None };
        let (Op::Limit(limit), [rows]) = input.parts() else { return None };
        Some(rows.clone().filter(conjuncts.clone()).limit(limit.clone()))
    });
}

#[test]
fn a_bound_that_is_off_by_one_is_found_far_from_zero() {
    let found = caught("SELECT id FROM orders WHERE total > 98765", 1, Trigger::Filter, |rel| {
        let (Op::Filter(conjuncts), [input]) = rel.parts() else { return None };
        let column = conjuncts.first()?.children().next()?.clone();
        Some(input.clone().filter(vec![column.at_least(Expr::literal(98765))]))
    });
    assert_eq!(found.data.rows(&"orders".into())[0][2], 98765.into());
}

#[test]
fn ties_at_a_limit_may_fall_either_way_but_the_order_may_not() {
    let sql = "SELECT id FROM orders ORDER BY total LIMIT 1";
    let plain = Optimizer::builder(catalog(SCHEMA)).build().unwrap();
    assert!(Checker::new(&plain).check_sql(sql).unwrap().plans > 1);
    caught(sql, 2, Trigger::Limit, |rel| {
        let (Op::Limit(limit), [input]) = rel.parts() else { return None };
        Some(input.clone().limit(Limit::first(1, vec![SortKey::desc(limit.order.first()?.column)])))
    });
}

#[test]
fn a_new_error_is_a_fault() {
    let found = caught("SELECT id FROM orders WHERE total < 1", 1, Trigger::Filter, |rel| {
        let (Op::Filter(conjuncts), [input]) = rel.parts() else { return None };
        let total = conjuncts.first()?.children().next()?.clone();
        let risky = (Expr::literal(1) / total).is_not_null();
        Some(input.clone().filter([conjuncts.clone(), vec![risky]].concat()))
    });
    assert_eq!(found.fault, Fault::Failed("division by zero".into()));
}

#[test]
fn a_check_that_compared_nothing_does_not_pass() {
    let plain = Optimizer::builder(catalog(SCHEMA)).build().unwrap();
    let outcome = Checker::new(&plain).check_sql("SELECT 1 / (count(*) - count(*)) FROM orders");
    assert!(matches!(outcome, Err(CheckError::NothingCompared(_))), "{outcome:?}");
}
