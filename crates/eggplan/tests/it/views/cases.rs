//! Runs `cases.txt`.

use eggplan::{Optimizer, Plan};
use eggplan_testkit::Checker;

use super::{bind, catalog, preferring, tables};

fn usage(plan: &Plan) -> &'static str {
    match (plan.views().is_empty(), tables(&plan.to_query()).iter().all(|table| table == "mv")) {
        (true, _) => "not",
        (false, true) => "alone",
        (false, false) => "with",
    }
}

#[test]
fn each_case_uses_its_view_as_stated_and_gives_the_right_rows() {
    let (mut optimizer, mut reason, mut failures) = (None, String::new(), Vec::new());
    for (number, line) in (1..).zip(include_str!("cases.txt").lines()) {
        let mut fail = |fault: String| failures.push(format!("line {number}: {line}\n{fault}"));
        match line.trim().split_once(' ') {
            None | Some(("#", _)) => {}
            Some(("view", sql)) => {
                let catalog = catalog(&format!("CREATE MATERIALIZED VIEW mv AS {sql}"));
                optimizer = Some(Optimizer::builder(catalog).build().unwrap());
            }
            Some(("because", part)) if reason.contains(part) => {}
            Some(("because", _)) => fail(format!("the reason is: {reason}")),
            Some((expected, sql)) => {
                let optimizer = optimizer.as_ref().unwrap();
                let query = bind(optimizer, sql);
                let plan = optimizer.plan_with(&query, &preferring().report_views(true)).unwrap();
                reason = plan.view_report()[0].reason.clone();
                let checker = Checker::new(optimizer).options(preferring()).plans(4).databases(12);
                if usage(&plan) != expected {
                    fail(plan.to_string());
                } else if expected != "not"
                    && let Err(error) = checker.check(&query)
                {
                    fail(error.to_string());
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
