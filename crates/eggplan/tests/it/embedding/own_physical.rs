use eggplan::ir::{Extension, JoinKind, Op, Operator, SortKey};
use eggplan::sql::Dialect;
use eggplan::{Error, Implementation, Method, Options, Properties, Property};

use super::{operators, plan_with, shop};

#[derive(Debug)]
struct Named(&'static str);

impl Operator for Named {
    fn name(&self) -> &str {
        self.0
    }
}

#[test]
fn an_own_join_competes_with_the_built_in_ones_and_gets_its_orders() {
    let builder = shop().implementation(|rel| {
        let (Op::Join(join), [left, right]) = rel.parts() else { return None };
        let ([condition], JoinKind::Inner) = (join.on.as_slice(), &join.kind) else { return None };
        let sorted = |input: &eggplan::ir::Rel| {
            let key = (condition.columns() & input.columns()).first()?;
            Some(Properties::new().ordered_by([SortKey::asc(key)]))
        };
        let mut band = Extension::new(Named("BandJoin"));
        (band.arguments, band.passed) = (join.on.clone(), rel.columns().clone());
        Some(Implementation::new(band).needing([sorted(left)?, sorted(right)?]))
    });
    let optimizer = builder.build().unwrap();
    let plan =
        optimizer.plan_sql("SELECT total, price FROM orders JOIN items ON total < price").unwrap();
    let mut used = operators(&plan);
    used.sort();
    assert_eq!(used, ["BandJoin", "IndexScan", "Sort", "TableScan"]);
    assert!(
        plan.to_sql(Dialect::Postgres).unwrap().contains("JOIN"),
        "it prints as the join that it runs"
    );
}

#[test]
fn an_own_property_is_enforced_where_that_is_cheapest() {
    let on_gpu = Property::new("on-gpu", Named("Upload"))
        .kept_by([Method::Filter, Method::Project, Method::NestedLoopJoin])
        .stored_in(|table| table.name.name == "items");
    let optimizer = shop().property(on_gpu).build().unwrap();
    let plan = |sql| plan_with(&optimizer, sql, Options::new().require("on-gpu")).unwrap();
    assert_eq!(operators(&plan("SELECT * FROM items WHERE price = 1")), ["Filter", "TableScan"]);
    assert_eq!(
        operators(&plan("SELECT * FROM orders WHERE note = 'x'")),
        ["Upload", "Filter", "TableScan"]
    );
    let product = plan("SELECT a.name, b.name FROM customers a, customers b");
    assert_eq!(operators(&product), ["NestedLoopJoin", "Upload", "TableScan", "TableScan"]);

    let unknown = plan_with(&optimizer, "SELECT 1", Options::new().require("on-tape"));
    assert!(matches!(unknown, Err(Error::UnknownName { kind: "property", .. })));
}
