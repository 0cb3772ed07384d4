use std::sync::Arc;

use eggplan::cost::{CostModel, IndexRead, JoinSizes, Size, TableRead, Weights};
use eggplan::ir::MemoryStatistics;
use eggplan::{Engine, Error, Method};

use super::{JOIN, checked, operators, shop, shop_with};

struct Hashing(f64);

impl CostModel for Hashing {
    fn hash_join(&self, _: &JoinSizes) -> f64 {
        self.0
    }
}

#[test]
fn one_operator_is_overridden_and_the_rest_are_kept() {
    let sql = "SELECT note, price FROM orders JOIN items ON placed = price";
    let plan = |cost| checked(&shop().cost_model(Hashing(cost)).build().unwrap(), sql);
    assert_eq!(operators(&plan(0.0)), ["HashJoin", "TableScan", "TableScan"]);
    assert!(operators(&plan(1e30)).contains(&"MergeJoin"));
    assert!(plan(0.0).cost() > 1e7, "the scans keep their price");
}

#[test]
fn a_column_store_scans_where_a_row_store_seeks() {
    let mut statistics = MemoryStatistics::new();
    statistics.set_rows("orders", 1e7);
    statistics.column_mut("orders", "total").distinct = Some(50.0);
    let indexes = |weights| {
        let optimizer = shop().statistics(statistics.clone()).cost_model(weights).build().unwrap();
        optimizer.plan_sql("SELECT placed FROM orders WHERE total = 1").unwrap().indexes().len()
    };
    assert_eq!((indexes(Weights::row_store()), indexes(Weights::column_store())), (1, 0));
}

#[test]
fn an_unusable_cost_is_an_error_that_names_the_operator() {
    struct Broken;
    impl CostModel for Broken {
        fn table_scan(&self, read: &TableRead<'_>) -> f64 {
            if read.table.name.name == "items" { -1.0 } else { 1.0 }
        }
        fn sort(&self, _: Size) -> f64 {
            f64::NAN
        }
    }
    let blamed = |error| match error {
        Error::Cost { operator, .. } => operator,
        other => panic!("{other}"),
    };
    let broken = shop().cost_model(Broken).build().unwrap();
    assert_eq!(blamed(broken.plan_sql("SELECT * FROM items").unwrap_err()), "TableScan");
    assert_eq!(blamed(broken.plan_sql("SELECT * FROM orders ORDER BY note").unwrap_err()), "Sort");
    for cost in [f64::NAN, -1.0] {
        let optimizer = shop().cost_model(Hashing(cost)).build().unwrap();
        assert_eq!(blamed(optimizer.plan_sql(JOIN).unwrap_err()), "HashJoin");
    }
}

#[test]
fn an_infinite_cost_only_loses() {
    let plan = checked(&shop().cost_model(Hashing(f64::INFINITY)).build().unwrap(), JOIN);
    assert!(!operators(&plan).contains(&"HashJoin"));
}

#[test]
fn a_model_keeps_the_engines_prices_and_a_shared_one_its_overrides() {
    struct Same(Weights);
    impl CostModel for Same {
        fn weights(&self) -> &Weights {
            &self.0
        }
    }
    let cost = |builder: eggplan::OptimizerBuilder| {
        builder.engine(Engine::duckdb()).build().unwrap().plan_sql(JOIN).unwrap().cost()
    };
    assert_eq!(cost(shop().cost_model(Same(Engine::duckdb().weights().clone()))), cost(shop()));
    let shared: Arc<dyn CostModel> = Arc::new(Hashing(0.0));
    assert_eq!(cost(shop().cost_model(shared)), cost(shop().cost_model(Hashing(0.0))));
}

#[test]
fn a_transfer_costs_what_the_model_says() {
    struct Link(f64);
    impl CostModel for Link {
        fn transfer(&self, source: &str, input: Size) -> f64 {
            assert_eq!(source, "warehouse");
            self.0 * input.rows
        }
    }
    let plan = |per_row| {
        let remote = shop_with("", |table| table.source = Some("warehouse".into()));
        let engine = Engine::default().with_source("warehouse", [Method::Filter]);
        let optimizer = remote.engine(engine).cost_model(Link(per_row)).build().unwrap();
        optimizer.plan_sql("SELECT * FROM items WHERE price = 1").unwrap()
    };
    let (cheap, dear) = (plan(1.0), plan(1001.0));
    assert_eq!(operators(&dear), ["Remote", "Filter", "TableScan"]);
    let extra = (dear.cost() - cheap.cost()) / dear.physical().root.rows;
    assert!((extra - 1000.0).abs() < 1e-3, "{extra}");
}

#[test]
fn a_formula_can_be_called_on_its_own() {
    let orders = shop().build().unwrap().catalog().table(&"orders".into()).unwrap();
    let index = orders.indexes.iter().find(|index| index.name == "orders_total").unwrap();
    let mut read = IndexRead::new(TableRead::new(&orders, 1e6, Size::new(100.0, 8.0)), index);
    let fetching = Weights::row_store().index_scan(&read);
    read.covering = true;
    assert!(Weights::row_store().index_scan(&read) < fetching);
}
