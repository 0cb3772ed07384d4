//! `= ANY` over an array that is a parameter.

use eggplan::ir::Value;
use eggplan_testkit::{Checker, Executor};

use super::shop;

#[test]
fn any_of_a_parameter_seeks_and_is_estimated_as_a_short_list() {
    let optimizer = shop().build().unwrap();
    for (sql, index) in [
        ("SELECT note FROM orders WHERE id = ANY($1)", "orders_pkey"),
        (
            "SELECT note FROM orders WHERE customer = ANY($1::bigint[]) AND placed > 1 ORDER BY placed",
            "orders_customer",
        ),
        (
            "SELECT name FROM customers c LEFT JOIN orders ON c.id = customer WHERE total = ANY($1)",
            "orders_total",
        ),
    ] {
        assert!(optimizer.plan_sql(sql).unwrap().indexes().iter().any(|it| *it == index), "{sql}");
        for array in ["{2, 1, NULL, 2, 3}".into(), "{}".into(), Value::Null] {
            let executor = Executor::new().with_parameters([array]);
            let checked =
                Checker::new(&optimizer).executor(executor).plans(6).databases(6).check_sql(sql);
            checked.unwrap_or_else(|wrong| panic!("{sql}\n{wrong}"));
        }
    }
    let rows = |sql| optimizer.plan_sql(sql).unwrap().physical().root.rows;
    assert_eq!(rows("SELECT note FROM orders WHERE id = ANY($1)").round(), 10.0);
    assert!(rows("SELECT note FROM orders WHERE id <> ALL($1)") > 9e6);
}
