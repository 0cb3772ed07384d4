use eggplan::ChangeKind::{self, *};
use eggplan::ir::{
    Catalog, DataType, MemoryCatalog, MemoryStatistics, ScalarFunction, Table, Value,
};
use eggplan::sql::{Binder, Dialect, load_schema};
use eggplan::{Error, Optimizer, Options};
use eggplan_testkit::{DataGenerator, Executor};

use super::{SHOP, shop_with};

#[test]
fn parameters_have_the_types_that_are_declared_or_that_their_uses_give() {
    let optimizer = shop_with("", |_| {}).build().unwrap();
    let sql = "SELECT id FROM orders WHERE total = $1 AND note = $2 LIMIT $3";
    let types = |declared: &[DataType]| {
        let bind =
            |catalog: &dyn Catalog| Binder::new(catalog).with_parameter_types(declared).bind(sql);
        optimizer.prepare(&Options::new(), bind).map(|it| it.parameter_types())
    };
    use DataType::{Date, Int32, Int64, Text, Unknown};
    assert_eq!(types(&[]).unwrap(), [Int32, Text, Int64]);
    assert_eq!(types(&[Int64, Unknown, Int32, Date]).unwrap(), [Int64, Text, Int32, Date]);
    assert!(types(&[Date]).is_err());
}

#[test]
fn a_plan_for_values_gives_the_rows_of_the_plan_for_all() {
    let ddl = "CREATE INDEX recent ON orders (placed) WHERE placed > 2;";
    let optimizer = shop_with(ddl, |_| {}).build().unwrap();
    let numbers = [Value::Null, 0.into(), 1.into(), "3".into()];
    for sql in [
        "SELECT id FROM orders WHERE placed = $1 AND ($2::int IS NULL OR total = $2) ORDER BY 1",
        "SELECT id FROM orders ORDER BY id LIMIT $1 OFFSET $2",
        "SELECT CASE WHEN $1 <> 0 THEN id / $1 END, $2 + 1 FROM orders ORDER BY id",
        "SELECT id FROM customers c WHERE id NOT IN (SELECT $1::int FROM orders WHERE total > $2) ORDER BY 1",
        "SELECT sum(id + $1) OVER (ORDER BY id ROWS coalesce($2::int, 0) PRECEDING) FROM orders ORDER BY id",
    ] {
        let prepared = optimizer.prepare_sql(sql).unwrap();
        let mut generator = DataGenerator::new(optimizer.catalog());
        generator.add_query(prepared.query());
        for values in
            numbers.iter().flat_map(|a| numbers.iter().map(move |b| [a.clone(), b.clone()]))
        {
            let plan = prepared.plan_for(&optimizer, &values).unwrap();
            let typed = values.clone().map(|it| it.cast(&DataType::Int32).unwrap());
            for data in (0..4).map(|seed| generator.generate(seed).unwrap()) {
                let for_all = Executor::new().with_parameters(typed.clone());
                assert_eq!(
                    Executor::new().run(plan.physical(), &data).unwrap(),
                    for_all.run(prepared.plan().physical(), &data).unwrap(),
                    "{sql} {values:?}"
                );
            }
        }
    }
    let prepared = optimizer.prepare_sql("SELECT id FROM orders WHERE placed = $1").unwrap();
    assert!(prepared.plan().indexes().is_empty());
    assert_eq!(prepared.plan_for(&optimizer, &[3.into()]).unwrap().indexes(), ["recent"]);
}

#[test]
fn values_are_checked_and_those_that_only_the_engine_reads_stay_parameters() {
    let ddl = "CREATE TABLE log (n smallint, at timestamptz);";
    let optimizer = shop_with(ddl, |_| {}).build().unwrap();
    let sql = "SELECT 1 FROM log WHERE n > $1 AND at > $2 AND n = ANY ($3)";
    let prepared = optimizer.prepare_sql(sql).unwrap();
    let with = |first: Value| prepared.plan_for(&optimizer, &[first, "now".into(), "{4,7}".into()]);
    let written = with(1.into()).unwrap().to_sql(Dialect::Postgres).unwrap();
    assert!(written.contains("$2") && written.contains("IN (4, 7)"), "{written}");
    for wrong in [1.5.into(), 40_000.into(), "x".into(), true.into()] {
        assert!(with(wrong).unwrap_err().to_string().starts_with("$1: "));
    }
    let error = prepared.plan_for(&optimizer, &[]).unwrap_err();
    assert_eq!(error.to_string(), "the statement takes 3 values, not 0");
}

const VIEWS: &str = "
    CREATE VIEW dear AS SELECT id, total FROM orders WHERE total > 100;
    CREATE MATERIALIZED VIEW sums AS
    SELECT price, count(*) AS n FROM items JOIN orders ON id = order_id GROUP BY price;";

fn catalog() -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    catalog.functions_mut().add_scalar(ScalarFunction::new("tax", DataType::Int32));
    load_schema(&format!("{SHOP} {VIEWS}"), &mut catalog).unwrap();
    catalog
}

fn optimizer(catalog: MemoryCatalog, orders: f64) -> Optimizer {
    let mut statistics = MemoryStatistics::new();
    statistics.set_rows("orders", orders);
    Optimizer::builder(catalog).statistics(statistics).build().unwrap()
}

/// What `change` means for the prepared `sql`.
fn changes(sql: &str, change: impl FnOnce(&mut MemoryCatalog)) -> Vec<(String, ChangeKind)> {
    let mut catalog = catalog();
    let prepared = optimizer(catalog.clone(), 1e6).prepare_sql(sql).unwrap();
    change(&mut catalog);
    let after = optimizer(catalog, 1e6);
    let changes = prepared.changes(&after);
    let is_valid = !changes.iter().any(|it| it.kind.invalidates());
    assert_eq!(prepared.is_valid(&after), is_valid);
    assert_eq!(matches!(prepared.plan_for(&after, &[]), Err(Error::Outdated(_))), !is_valid);
    changes.into_iter().map(|it| (it.name.to_string(), it.kind)).collect()
}

fn ddl(sql: &str) -> impl FnOnce(&mut MemoryCatalog) {
    move |catalog| drop(load_schema(sql, catalog).unwrap())
}

fn edit(table: &str, change: impl FnOnce(&mut Table)) -> impl FnOnce(&mut MemoryCatalog) {
    move |catalog| {
        let mut table = Table::clone(&catalog.table(&table.into()).unwrap());
        change(&mut table);
        catalog.add_table(table);
    }
}

#[test]
fn a_cache_learns_what_has_changed() {
    let one = |name: &str, kind| vec![(name.to_owned(), kind)];
    let by_total = "SELECT note, tax(id) FROM orders WHERE total = 1";
    let without =
        |index: &'static str| edit("orders", move |it| it.indexes.retain(|it| it.name != index));
    assert_eq!(changes(by_total, edit("orders", |_| {})), []);
    assert_eq!(changes(by_total, ddl("ALTER TABLE customers ADD COLUMN age int")), []);
    assert_eq!(changes(by_total, without("orders_customer")), []);
    assert_eq!(
        changes(by_total, without("orders_total")),
        one("orders", IndexDropped("orders_total".into()))
    );
    assert_eq!(
        changes(by_total, ddl("CREATE INDEX i ON orders (note)")),
        one("orders", IndexAdded("i".into()))
    );
    assert_eq!(
        changes(by_total, ddl("ALTER TABLE orders ADD CHECK (id > 0)")),
        one("orders", ConstraintAdded)
    );
    assert_eq!(
        changes(by_total, ddl("ALTER TABLE orders ADD COLUMN age int")),
        one("orders", Redefined)
    );
    let view = "CREATE MATERIALIZED VIEW v AS SELECT id, note FROM orders WHERE total = 1";
    assert_eq!(changes(by_total, ddl(view)), one("v", ViewAdded));
    let tax = ScalarFunction::new("tax", DataType::Int32);
    assert_eq!(changes(by_total, |it| it.functions_mut().add_scalar(tax)), one("tax", Redefined));

    let insert = "INSERT INTO items VALUES (1, 2)";
    assert_eq!(changes(insert, ddl("CREATE INDEX i ON items (price)")), one("items", Redefined));

    let dear = "SELECT id FROM dear";
    let other = "CREATE OR REPLACE VIEW dear AS SELECT id, total FROM orders WHERE total > 200";
    assert_eq!(changes(dear, ddl(other)), one("dear", Redefined));
    assert_eq!(
        changes(dear, ddl("CREATE INDEX i ON orders (note)")),
        one("orders", IndexAdded("i".into()))
    );
}

#[test]
fn a_plan_depends_on_tables_that_it_does_not_read() {
    let joined = "SELECT total FROM orders LEFT JOIN customers c ON c.id = customer";
    let summed = "SELECT price, count(*) FROM items GROUP BY price";
    for (sql, unread, all) in
        [(joined, "customers", "customers orders"), (summed, "orders", "items orders sums")]
    {
        let prepared = optimizer(catalog(), 1e6).prepare_sql(sql).unwrap();
        assert!(!prepared.plan().to_string().contains(unread), "{}", prepared.plan());
        assert_eq!(
            Vec::from_iter(prepared.depends_on().iter().map(|it| it.to_string())).join(" "),
            all
        );
        let found = changes(sql, edit(unread, |table| table.keys.clear()));
        assert!(found.contains(&(unread.into(), ConstraintDropped)), "{found:?}");
    }

    let mut optimizer = optimizer(catalog(), 1e6);
    let prepared = optimizer.prepare_sql(summed).unwrap();
    optimizer.disable_view("sums", "it is stale").unwrap();
    assert_eq!(prepared.changes(&optimizer)[0].to_string(), "the view sums may no longer be used");
}

#[test]
fn a_name_that_now_finds_another_table_is_a_change() {
    let mut catalog = MemoryCatalog::new();
    load_schema("CREATE TABLE b.t (x int)", &mut catalog).unwrap();
    catalog.set_search_path(["a", "b"]);
    let prepared = optimizer(catalog.clone(), 1.0).prepare_sql("SELECT x FROM t").unwrap();
    load_schema("CREATE TABLE a.t (x int)", &mut catalog).unwrap();
    assert!(!prepared.is_valid(&optimizer(catalog, 1.0)));
}

#[test]
fn new_statistics_and_indexes_leave_a_plan_valid() {
    let mut catalog = catalog();
    let sql = "SELECT id FROM orders WHERE placed = $1";
    let prepared = optimizer(catalog.clone(), 1e6).prepare_sql(sql).unwrap();
    assert_eq!(prepared.changes(&optimizer(catalog.clone(), 1.5e6)), []);
    let grown = optimizer(catalog.clone(), 3e6);
    assert_eq!(prepared.changes(&grown)[0].to_string(), "the statistics of orders have changed");
    assert!(prepared.is_valid(&grown));

    load_schema("CREATE INDEX orders_placed ON orders (placed)", &mut catalog).unwrap();
    let plan = prepared.plan_for(&optimizer(catalog, 1e6), &[1.into()]).unwrap();
    assert_eq!(plan.indexes(), ["orders_placed"]);
}
