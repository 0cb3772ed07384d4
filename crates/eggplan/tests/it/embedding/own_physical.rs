use eggplan::ir::{ColumnId, Distribution, Extension, JoinKind, Op, Operator, Rel, SortKey};
use eggplan::sql::Dialect;
use eggplan::{Engine, Error, Implementation, Method, Options, Properties, Property};

use super::{operators, plan_with, shop, shop_with};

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
        let sorted = |input: &Rel| {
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

/// Runs a filter as `operator`, and gives the column that the filter reads.
fn own_filter(rel: &Rel, operator: impl Operator) -> Option<(Implementation, ColumnId)> {
    let Op::Filter(conjuncts) = rel.op() else { return None };
    let mut filter = Extension::new(operator);
    (filter.arguments, filter.passed) = (conjuncts.clone(), rel.columns().clone());
    Some((Implementation::new(filter), conjuncts.first()?.columns().first()?))
}

#[test]
fn what_an_own_operator_gives_needs_no_enforcer() {
    let plan = |sorts: bool| {
        let builder = shop().implementation(move |rel| {
            let (filter, column) = own_filter(rel, Named("SortingFilter"))?;
            let order = Vec::from_iter(sorts.then(|| SortKey::asc(column)));
            Some(filter.giving(Properties::new().ordered_by(order)))
        });
        let optimizer = builder.engine(Engine::default().without(Method::Filter)).build().unwrap();
        optimizer.plan_sql("SELECT * FROM items WHERE price > 1 ORDER BY price").unwrap()
    };
    assert_eq!(operators(&plan(true)), ["SortingFilter", "TableScan"]);
    assert_eq!(operators(&plan(false)), ["Sort", "SortingFilter", "TableScan"]);
}

#[test]
fn an_own_operator_runs_where_it_asks_to() {
    let by_first = Distribution::Hashed(vec![ColumnId::new(0)]);
    let builder =
        shop_with("", |table| table.distribution = by_first.clone()).implementation(|rel| {
            let (filter, column) = own_filter(rel, Named("ShardFilter"))?;
            let spread = Properties::new().distributed(Distribution::Hashed(vec![column]));
            Some(filter.needing([spread.clone()]).giving(spread))
        });
    let optimizer = builder.engine(Engine::new([]).with_workers(4)).build().unwrap();
    let plan =
        |column| optimizer.plan_sql(&format!("SELECT * FROM items WHERE {column} > 1")).unwrap();
    assert_eq!(operators(&plan("order_id")), ["Exchange", "ShardFilter", "TableScan"]);
    assert_eq!(operators(&plan("price")), ["Exchange", "ShardFilter", "Exchange", "TableScan"]);
}

#[test]
fn only_an_own_operator_that_does_not_block_reads_a_stream() {
    #[derive(Debug, Clone, Copy)]
    struct Sieve {
        blocks: bool,
    }
    impl Operator for Sieve {
        fn name(&self) -> &str {
            "Sieve"
        }
        fn is_blocking(&self) -> bool {
            self.blocks
        }
    }
    let plan = |sieve: Sieve| {
        let builder = shop_with("", |table| table.unbounded = true).engine(Engine::new([]));
        let optimizer = builder.implementation(move |rel| Some(own_filter(rel, sieve)?.0)).build();
        optimizer.unwrap().plan_sql("SELECT * FROM items WHERE price > 1")
    };
    assert_eq!(operators(&plan(Sieve { blocks: false }).unwrap()), ["Sieve", "TableScan"]);
    let error = plan(Sieve { blocks: true }).unwrap_err().to_string();
    assert!(error.ends_with("would have to read all of items, which never ends"), "{error}");
}

#[test]
fn properties_have_distinct_names_and_are_at_most_64() {
    let build = |names: &mut dyn Iterator<Item = usize>| {
        let properties = names.map(|n| Property::new(format!("p{n}"), Named("Enforce")));
        properties.fold(shop(), |builder, property| builder.property(property)).build()
    };
    let full = build(&mut (0..64)).unwrap();
    let plan = plan_with(&full, "SELECT * FROM items", Options::new().require("p63")).unwrap();
    assert_eq!(operators(&plan), ["Enforce", "TableScan"]);
    let error = build(&mut (0..65)).unwrap_err();
    assert_eq!(error.to_string(), "an optimizer takes at most 64 properties");
    let error = build(&mut [1, 1].into_iter()).unwrap_err();
    assert_eq!(error.to_string(), "more than one property is named \"p1\"");
}
