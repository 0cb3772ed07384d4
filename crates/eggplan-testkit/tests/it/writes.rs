//! Writes, locks and table functions, on the reference executor.

use eggplan::ir::build::{QueryBuilder, col, lit};
use eggplan::ir::{
    Buffer, Column, DataType, LockMode, PhysicalOp, Query, TableFunction, Value, Volatility,
};
use eggplan::sql::{Dialect, bind};
use eggplan::{Optimizer, Options, Plan};
use eggplan_testkit::{Checker, Database, Executor};

use crate::fixtures::{SCHEMA, catalog, spelled};
use crate::serialize::assert_round_trip;

fn optimizer() -> Optimizer {
    let more = "CREATE TABLE log (who int, n int);
                CREATE TABLE sums (who int PRIMARY KEY, n int);
                CREATE MATERIALIZED VIEW copy AS SELECT * FROM orders;
                CREATE MATERIALIZED VIEW totals AS SELECT customer, sum(total) AS n FROM orders GROUP BY 1";
    let mut catalog = catalog(&format!("{SCHEMA} {more}"));
    let twice = TableFunction::new("twice", [Column::new("n", DataType::Int32)])
        .with_parameters([DataType::Int32])
        .with_volatility(Volatility::Immutable)
        .with_evaluation(|arguments| Ok(vec![arguments.to_vec(); 2]));
    catalog.functions_mut().add_table(twice);
    Optimizer::builder(catalog).build().unwrap()
}

fn plan(optimizer: &Optimizer, sql: &str) -> Plan {
    let query = bind(sql, optimizer.catalog()).unwrap();
    optimizer.plan_with(&query, &Options::new().prefer_views(true)).unwrap()
}

#[test]
fn every_plan_gives_the_same_rows_and_leaves_the_same_tables() {
    let optimizer = optimizer();
    for sql in [
        "INSERT INTO log VALUES (1, DEFAULT), ((SELECT max(id) FROM orders), 2) RETURNING n",
        "INSERT INTO log SELECT customer, sum(total) FROM orders GROUP BY customer",
        "INSERT INTO log SELECT l.* FROM log l JOIN customers c ON c.id = l.who",
        "INSERT INTO sums SELECT id, region FROM customers ON CONFLICT (who)
         DO UPDATE SET n = (SELECT count(*) FROM log WHERE n = excluded.n) WHERE sums.n > 0 RETURNING *",
        "UPDATE orders SET total = total + 1 WHERE total < 3 RETURNING total, total < 3",
        "UPDATE orders o SET total = c.region FROM customers c WHERE c.id = o.customer RETURNING c.name",
        "UPDATE orders SET total = 1 FROM log WHERE log.who = orders.id",
        "UPDATE log SET n = n + 1 WHERE who IN (SELECT customer FROM orders)",
        "UPDATE sums SET (n) = (SELECT sum(total) FROM orders WHERE customer = who)",
        "DELETE FROM log WHERE who NOT IN (SELECT customer FROM orders) RETURNING *",
        "DELETE FROM orders a USING orders b WHERE a.id = b.id AND b.total > 1",
        "WITH unread AS (DELETE FROM log RETURNING *) SELECT count(*) FROM log",
        "WITH gone AS (DELETE FROM log RETURNING *) SELECT * FROM gone WHERE who = 1 AND false",
        "WITH gone AS (DELETE FROM sums RETURNING *) INSERT INTO log SELECT * FROM gone WHERE n > 1",
        "DELETE FROM orders WHERE id IN (SELECT id FROM orders ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED)",
        "SELECT o.id FROM orders o JOIN customers c ON c.id = o.customer ORDER BY 1 LIMIT 2 FOR SHARE OF c",
        "SELECT c.id, t.* FROM customers c LEFT JOIN twice(c.region) WITH ORDINALITY t ON t.n > 1",
        "SELECT id, twice(region), generate_series(1, 3) FROM customers",
        "SELECT id FROM orders WHERE total IN (SELECT * FROM generate_series(1, 5, 2))",
    ] {
        let query = bind(sql, optimizer.catalog()).unwrap_or_else(|error| panic!("{sql}: {error}"));
        let report = Checker::new(&optimizer).check(&query);
        assert!(report.unwrap_or_else(|error| panic!("{sql}: {error}")).comparisons > 0, "{sql}");
        assert_round_trip(&query, optimizer.plan(&query).unwrap().physical());
    }
}

#[test]
fn a_view_gives_the_rows_that_are_read_and_never_those_that_are_written_or_locked() {
    let optimizer = optimizer();
    for (sql, views) in [
        ("SELECT * FROM orders", 1),
        ("INSERT INTO log SELECT customer, sum(total) FROM orders GROUP BY customer", 1),
        ("DELETE FROM log WHERE who IN (SELECT total FROM orders)", 1),
        ("SELECT * FROM orders FOR UPDATE", 0),
        ("UPDATE orders SET total = 0 WHERE customer = 1", 0),
        ("DELETE FROM orders RETURNING *", 0),
    ] {
        assert_eq!(plan(&optimizer, sql).views().len(), views, "{sql}");
    }
}

#[test]
fn a_plan_says_what_it_writes_and_how_long_to_hold_it_back() {
    let optimizer = Optimizer::builder(catalog(SCHEMA)).build().unwrap();
    for (sql, columns, buffer) in [
        ("UPDATE orders SET placed = NULL WHERE total = 1", &[3][..], Buffer::None),
        ("UPDATE orders SET total = total + 1 WHERE total BETWEEN 1 AND 2", &[2], Buffer::Input),
        ("INSERT INTO orders (id) SELECT id FROM customers", &[0, 1, 2, 3], Buffer::None),
        ("INSERT INTO orders (id) SELECT -id FROM orders", &[0, 1, 2, 3], Buffer::Input),
        (
            "INSERT INTO orders (id) SELECT max(id) FROM orders GROUP BY placed",
            &[0, 1, 2, 3],
            Buffer::None,
        ),
        (
            "WITH a AS (UPDATE orders SET placed = NULL) SELECT * FROM orders",
            &[3],
            Buffer::Statement,
        ),
    ] {
        let plan = plan(&optimizer, sql);
        let writes = plan.writes().map(|(it, _)| (it.written_columns(), it.buffer));
        assert_eq!(Vec::from_iter(writes), [(columns.to_vec(), buffer)], "{sql}");
    }
}

#[test]
fn the_builder_writes_locks_and_calls() -> Result<(), Box<dyn std::error::Error>> {
    let (optimizer, mut data) = (optimizer(), Database::new());
    let catalog = optimizer.catalog();
    data.insert("log", [[1, 10], [2, 20]].map(|row| row.map(Value::from).to_vec()));
    let mut apply = |query: Query| {
        let plan = optimizer.plan(&query).unwrap();
        bind(&plan.to_sql(Dialect::Postgres).unwrap(), catalog).unwrap();
        spelled(&Executor::new().apply(plan.physical(), &mut data).unwrap())
    };

    for expected in ["1 10; 2 20", "1 20; 2 40"] {
        let builder = QueryBuilder::new(catalog);
        let added = builder.scan("log")?.insert_into("sums", ["who", "n"])?;
        let added = added.on_conflict(["who"], [("n", col("sums.n") + col("excluded.n"))])?;
        assert_eq!(apply(added.returning().build()?), expected);
    }
    let builder = QueryBuilder::new(catalog);
    apply(builder.target("sums")?.filter(col("who").equals(lit(1)))?.delete()?.build()?);
    let builder = QueryBuilder::new(catalog);
    let locked = builder.target("sums")?.lock(LockMode::UPDATE, Some(5)).build()?;
    let plan = optimizer.plan(&locked)?;
    assert!(plan.physical().root.walk().any(|node| matches!(node.op, PhysicalOp::Lock(_))));
    assert_eq!(apply(locked), "2 40");
    let builder = QueryBuilder::new(catalog);
    assert_eq!(
        apply(builder.call(catalog.functions().table("twice").unwrap(), [lit(7)])?.build()?),
        "7; 7"
    );
    Ok(())
}
