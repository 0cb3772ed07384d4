//! A query that is built by name gives the rows of the SQL that it spells.

use eggplan::Optimizer;
use eggplan::ir::BuiltinAggregate::{Grouping, Max, Sum};
use eggplan::ir::DataType::{Date, Int32, Text};
use eggplan::ir::build::{BuildError, QueryBuilder, Relation, col, lit, parameter};
use eggplan::ir::{
    AggregateCall, Catalog, CompareOp, DataType, Direction, Expr, Functions, JoinKind, SetKind,
    Table, Value, WindowCall, WindowFunction,
};
use eggplan::sql::bind;
use eggplan_testkit::{Checker, DataGenerator, Executor};

use crate::fixtures::{SCHEMA, catalog};

type Built<'b> = Result<Relation<'b>, BuildError>;

#[track_caller]
fn same_as(sql: &str, build: impl for<'b> Fn(&'b QueryBuilder<'b>) -> Built<'b>) {
    let catalog =
        catalog(&format!("{SCHEMA} CREATE VIEW big AS SELECT id FROM orders WHERE total > 1"));
    let built = build(&QueryBuilder::new(&catalog)).unwrap().build().unwrap();
    let bound = bind(sql, &catalog).unwrap();
    let executor = Executor::new().with_parameters([2.into()]);
    let mut generator = DataGenerator::new(&catalog);
    generator.add_query(&bound);
    let mut seen = 0;
    for data in (0..10).map(|seed| generator.generate(seed).unwrap()) {
        let [mut found, mut expected] =
            [&built, &bound].map(|q| executor.run_query(q, &data).unwrap());
        if bound.order.is_empty() {
            found.sort();
            expected.sort();
        }
        assert_eq!(found, expected, "{data}");
        seen += found.len();
    }
    assert!(seen > 0);
    let optimizer = Optimizer::builder(catalog).build().unwrap();
    Checker::new(&optimizer).executor(executor).databases(5).check(&built).unwrap();
}

#[test]
fn joins_groups_and_limits() {
    let sql =
        "SELECT name, sum(total) + 1 AS s FROM orders o LEFT JOIN customers c ON customer = c.id
               WHERE placed >= '2020-01-15' GROUP BY name ORDER BY s DESC, name LIMIT $1";
    same_as(sql, |b| {
        (b.scan("orders")?.alias("o"))
            .join(
                JoinKind::Left,
                b.scan("customers")?.alias("c"),
                col("customer").equals(col("c.id")),
            )?
            .filter(col("placed").at_least(lit("2020-01-15")))?
            .aggregate(["name"], [("sum", Sum.of(col("total")))])?
            .select([("name", col("c.name")), ("s", col("sum") + lit(1))])?
            .order_by([("s", Direction::DESC), ("name", Direction::ASC)])?
            .slice(Some(parameter(1)), None)
    });
}

#[test]
fn subqueries() {
    let sql = "SELECT id, (SELECT max(total) FROM orders WHERE customer = c.id) FROM customers c
               WHERE id IN (SELECT id FROM big) OR NOT EXISTS (SELECT 1 FROM orders WHERE id = region)";
    same_as(sql, |b| {
        let mut customers = b.scan("customers")?;
        let own = b.scan("orders")?.filter(col("customer").equals(customers.column("id")?))?;
        let most = customers.scalar(own.aggregate_all([("most", Max.of(col("total")))])?)?;
        let is_big = customers.any(col("id"), CompareOp::Eq, b.scan("big")?)?;
        let twins = b.scan("orders")?.filter(col("id").equals(customers.column("region")?))?;
        let has_twin = customers.exists(twins);
        customers.filter(is_big.or(!has_twin))?.select([("id", col("id")), ("most", most)])
    });
}

#[test]
fn shared_rows_and_set_operations() {
    let sql = "WITH w AS (SELECT DISTINCT total FROM orders)
               SELECT * FROM w UNION ALL (SELECT total + 0.5 FROM w EXCEPT VALUES (1.5), (NULL))";
    same_as(sql, |b| {
        let decimal = |text| lit(text).cast(DataType::NUMERIC);
        let totals = b.share("w", b.scan("orders")?.select(["total"])?.distinct());
        let shifted = b.read(&totals).select([("x", col("total") + decimal("0.5"))])?;
        let excluded = b.values(["x"], [[decimal("1.5")], [lit(Value::Null)]])?;
        b.read(&totals).union_all(shifted.set_op(SetKind::Except, false, excluded)?)
    });
}

#[test]
fn recursion_windows_grouping_sets_and_functions() {
    let sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5)
               SELECT i, rank() OVER (PARTITION BY i % 2 ORDER BY -i) FROM n";
    same_as(sql, |b| {
        let numbers = b.unit().select([("i", lit(1))])?.recursive("n", true, |n| {
            n.filter(col("n.i").less_than(lit(5)))?.select([("i", col("i") + lit(1))])
        })?;
        let rank = WindowCall::new(WindowFunction::Rank, vec![]);
        numbers.window("r", rank, &[("odd", col("i") % lit(2)).into()], &[(-col("i")).into()])
    });
    let sql = "SELECT upper(name), count(*), grouping(upper(name)) FROM customers
               WHERE name LIKE 'a%' OR id IN (1, 2) GROUP BY ROLLUP (upper(name))";
    same_as(sql, |b| {
        let upper = Functions::builtin().scalar("upper").unwrap().of([col("name")]);
        let calls = [("n", AggregateCall::count_rows()), ("g", Grouping.of(col("u")))];
        (b.scan("customers")?)
            .filter(col("name").like(lit("a%")).or(col("id").in_list(vec![lit(1), lit("2")])))?
            .grouping_sets([("u", upper)], &[&["u"], &[]], calls)
    });
}

#[test]
fn each_step_reports_its_own_mistake() {
    let catalog = catalog(SCHEMA);
    let b = QueryBuilder::new(&catalog);
    let orders = || b.scan("orders").unwrap();
    let refusal = |step: Built<'_>| step.unwrap_err().to_string();
    assert_eq!(refusal(b.scan("order")), "there is no table order; did you mean orders?");
    assert_eq!(refusal(orders().select(["totl"])), "there is no column totl; did you mean total?");
    assert_eq!(refusal(orders().filter(col("total"))), "expected boolean, found integer");
    assert!(
        refusal(orders().filter(col("placed").equals(lit("soon")))).contains("not a valid date")
    );
    let joined = orders().join(JoinKind::Inner, orders(), col("id").is_null());
    assert_eq!(refusal(joined), "more than one column is named id");
    let grouped = orders().aggregate(["customer"], [("n", AggregateCall::count_rows())]).unwrap();
    assert_eq!(refusal(grouped.select(["total"])), "there is no column total");
    let narrow = b.scan("customers").unwrap();
    assert_eq!(refusal(orders().union_all(narrow)), "a set operation: expected 4 columns, found 3");
    let stranger = orders().column("id").unwrap();
    assert!(matches!(
        orders().filter(stranger.is_null()).unwrap().build(),
        Err(BuildError::Invalid(_))
    ));
}

#[test]
fn a_built_table_is_the_one_that_ddl_gives() {
    let catalog = catalog(SCHEMA);
    let [customers, orders] =
        ["customers", "orders"].map(|name| catalog.table(&name.into()).unwrap());
    let built = Table::builder("orders")
        .column("id", Int32)
        .column("customer", Int32)
        .column("total", Int32)
        .column("placed", Date)
        .primary_key(["id"])
        .foreign_key(["customer"], &customers, ["id"])
        .index("orders_total", ["total"])
        .index("orders_customer", [("customer", Direction::ASC), ("total", Direction::DESC)])
        .build()
        .unwrap();
    assert_eq!(format!("{built:?}"), format!("{orders:?}"));
    let checked = |check: Expr| Table::builder("t").column("name", Text).check(check).build();
    assert_eq!(checked(col("name").is_not_null()).unwrap().checks.len(), 1);
    let refusal = checked(col("nam").is_null()).unwrap_err();
    assert_eq!(refusal.to_string(), "there is no column nam; did you mean name?");
}
