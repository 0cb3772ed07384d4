//! What the plans for a large table and a small change look like.

use eggplan::ir::{Catalog, MaterializedView, MemoryStatistics, PhysicalOp, Table, TableChanges};
use eggplan::maintenance::{Maintenance, RebuildReason, auxiliary_view, check, lookup_columns};
use eggplan::sql::Dialect;
use eggplan::{Engine, Optimizer, Options, Plan, ViewOutcome};

use super::{add_index, catalog, log_of, stale, view};

const SCHEMA: &str = "
    CREATE TABLE shop (id int PRIMARY KEY, city text);
    CREATE TABLE sale (id int PRIMARY KEY, shop int REFERENCES shop, item int NOT NULL, cents int, tax float8);
    CREATE INDEX sale_shop ON sale (shop, cents);
    CREATE INDEX sale_item ON sale (item)";

const VIEWS: [&str; 7] = [
    "SELECT item, cents FROM sale WHERE cents > 98",
    "SELECT count(*) AS n, sum(cents) AS cents FROM sale",
    "SELECT item, sum(cents) AS cents, avg(cents) AS mean FROM sale GROUP BY item",
    "SELECT shop, min(cents) AS low, max(cents) AS high FROM sale GROUP BY shop",
    "SELECT city, count(*) AS n, sum(cents) AS cents FROM shop JOIN sale ON sale.shop = shop.id GROUP BY city",
    "SELECT shop, count(DISTINCT item) AS items FROM sale GROUP BY shop",
    "SELECT shop.id, count(sale.id) AS n FROM shop LEFT JOIN sale ON sale.shop = shop.id GROUP BY shop.id",
];

/// An optimizer for a million sales, of which so many were written.
fn optimizer(written: f64, views: impl IntoIterator<Item = MaterializedView>) -> Optimizer {
    let mut statistics = MemoryStatistics::new();
    for (table, rows) in [("sale", 1e6), ("shop", 5e3), ("sale_log", written), ("shop_log", 1.0)] {
        statistics.set_rows(table, rows);
    }
    for (table, column, distinct) in [
        ("sale", "shop", 5e3),
        ("sale", "item", 97.0),
        ("sale", "cents", 99.0),
        ("shop", "city", 5.0),
    ] {
        let known = statistics.column_mut(table, column);
        (known.distinct, known.nulls) = (Some(distinct), Some(0.0));
    }
    let cents = statistics.column_mut("sale", "cents");
    (cents.min, cents.max) = (Some(1.into()), Some(99.into()));
    let builder = Optimizer::builder(catalog(SCHEMA)).statistics(statistics);
    let mut optimizer = builder.engine(Engine::of(Dialect::Sqlite)).build().unwrap();
    views.into_iter().for_each(|view| optimizer.add_view(view).unwrap());
    optimizer
}

fn v(sql: &str) -> MaterializedView {
    let mut view = view("v", sql, &catalog(SCHEMA));
    add_index(&mut view);
    view
}

/// The view, after any auxiliary one.
fn with_auxiliary(sql: &str) -> Vec<MaterializedView> {
    let mut auxiliary = auxiliary_view(&v(sql), "auxiliary");
    auxiliary.iter_mut().for_each(add_index);
    auxiliary.into_iter().chain([v(sql)]).collect()
}

fn scans_sales(plan: &Plan) -> bool {
    let mut all = plan.physical().root.walk();
    all.any(
        |it| matches!(&it.op, PhysicalOp::TableScan(read) if read.scan.table.name.name == "sale"),
    )
}

#[test]
fn a_small_change_costs_a_small_share_of_a_rebuild() {
    for sql in VIEWS {
        let (views, whole) =
            (with_auxiliary(sql), optimizer(0.0, []).plan_sql(sql).unwrap().cost());
        let mut optimizer = optimizer(20.0, views.iter().cloned().map(stale));
        let answer = optimizer.plan_sql(sql).unwrap();
        assert!(!scans_sales(&answer) && answer.cost() < whole / 5.0, "{sql}\n{answer}");
        for view in views {
            let name = view.table.name.clone();
            let (Maintenance::Apply(plan) | Maintenance::Rebuild(plan, _)) =
                optimizer.plan_maintenance(name, &Options::new()).unwrap()
            else {
                panic!("{sql} has changes");
            };
            assert!(!scans_sales(&plan) && plan.cost() < whole / 50.0, "{sql}\n{plan}");
            plan.to_sql(Dialect::Sqlite).unwrap();
            optimizer.add_view(view).unwrap();
        }
    }
}

#[test]
fn a_large_change_loses_by_cost() {
    let optimizer = optimizer(5e6, [stale(v(VIEWS[3]))]);
    let maintenance = optimizer.plan_maintenance("v", &Options::new()).unwrap();
    assert!(matches!(maintenance, Maintenance::Rebuild(_, RebuildReason::Cheaper { .. })));

    let query = v(VIEWS[3]).query;
    let plan = optimizer.plan_with(&query, &Options::new().report_views(true)).unwrap();
    assert_eq!(plan.view_report()[0].outcome, ViewOutcome::Costlier);
    let plan = optimizer.plan_with(&query, &Options::new().prefer_views(true)).unwrap();
    assert_eq!(plan.views(), ["v".into()]);
}

#[test]
fn inserts_alone_need_no_counts_and_no_table() {
    let sale = catalog(SCHEMA).table(&"sale".into()).unwrap();
    let sql = "SELECT cents, sum(item), max(shop) FROM sale GROUP BY cents";
    let view = v(sql).with_changes([TableChanges::inserted("sale", log_of(&sale))]);
    let plan = optimizer(200.0, [view]).plan_view_change("v", &Options::new()).unwrap();
    assert!(!plan.to_query().tables().iter().any(|table| table.name.name == "sale"), "{plan}");
}

#[test]
fn changes_of_other_tables_leave_a_view_fresh() {
    let shop = catalog(SCHEMA).table(&"shop".into()).unwrap();
    let optimizer = optimizer(200.0, [v(VIEWS[1]).with_changes([super::weighted(&shop)])]);
    assert!(matches!(optimizer.plan_maintenance("v", &Options::new()), Ok(Maintenance::Fresh)));
    assert_eq!(optimizer.plan_sql(VIEWS[1]).unwrap().rules(), ["materialized-view"]);
}

#[test]
fn a_stale_view_is_never_taken_for_fresh() {
    let (view, options) = (v(VIEWS[3]), Options::new().prefer_views(true));
    let prepared = optimizer(200.0, [view.clone()]).prepare_sql(VIEWS[3]).unwrap();
    let optimizer = optimizer(200.0, [stale(view.clone())]);
    assert!(!prepared.is_valid(&optimizer));
    let substituted = optimizer.substitute_views(&view.query, &options).unwrap();
    assert_eq!(substituted.tables()[0].name.name, "sale");
    for rule in ["materialized-view", "stale-view"] {
        let plan = optimizer.plan_with(&view.query, &options.clone().disable_rule(rule)).unwrap();
        assert!(plan.views().is_empty());
    }
}

#[test]
fn any_other_view_says_why_it_is_rebuilt() {
    for (sql, reason) in [
        ("SELECT id, now() FROM sale", "it calls a clock or a volatile function"),
        ("SELECT id, rank() OVER (ORDER BY cents) FROM sale", "it has a window function"),
        ("SELECT id FROM sale ORDER BY cents LIMIT 3", "it has a limit, or an order that matters"),
        ("SELECT shop, count(*) FROM sale GROUP BY ROLLUP (shop)", "it has grouping sets"),
        ("SELECT shop FROM sale EXCEPT SELECT id FROM shop", "it has INTERSECT or EXCEPT"),
        (
            "SELECT sum(tax) FROM sale GROUP BY shop",
            "its sum may not give the same result twice, and its groups are not stored",
        ),
        ("SELECT count(*) FROM sale GROUP BY tax", "equal values of sale.tax may not be identical"),
        (
            "SELECT city, item FROM shop LEFT JOIN sale ON cents / shop.id > 1",
            "the condition of its left join can fail",
        ),
    ] {
        assert_eq!(check(&v(sql)).unwrap_err().to_string(), reason);
        let mut optimizer = optimizer(1.0, [stale(v(sql))]);
        let maintenance = optimizer.plan_maintenance("v", &Options::new()).unwrap();
        assert!(matches!(maintenance, Maintenance::Rebuild(_, why) if why.to_string() == reason));
        optimizer.enable_view("v").unwrap();
        let options = Options::new().prefer_views(true).report_views(true);
        let plan = optimizer.plan_with(&v(sql).query, &options).unwrap();
        assert_eq!(plan.view_report()[0].reason, format!("it is stale, and {reason}"));
    }
}

#[test]
fn malformed_changes_are_refused() {
    let shop = catalog(SCHEMA).table(&"shop".into()).unwrap();
    let with = |changes: &[TableChanges]| v(VIEWS[1]).with_changes(changes.to_vec());
    let of_shops = TableChanges::weighted("sale", log_of(&shop));
    let error = optimizer(1.0, [with(std::slice::from_ref(&of_shops))])
        .plan_view_change("v", &Options::new());
    assert!(error.unwrap_err().to_string().contains("shop_log lack the column cents"));
    for (changes, fault) in [
        (vec![of_shops.clone(), of_shops], "lists the changes of sale twice"),
        (vec![TableChanges::weighted("sale", shop)], "weight is no integer"),
        (vec![TableChanges::weighted("sale", Table::new("none", []))], "weight is no integer"),
    ] {
        let error = optimizer(1.0, []).add_view(with(&changes)).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn an_auxiliary_view_has_what_the_groups_lack() {
    let columns = |sql| {
        let auxiliary = auxiliary_view(&v(sql), "auxiliary")?;
        Some(itertools::join(auxiliary.table.columns.iter().map(|it| &it.name), " "))
    };
    assert_eq!(columns(VIEWS[1]).unwrap(), "n cents count");
    assert_eq!(columns(VIEWS[2]).unwrap(), "item cents mean count count_2");
    assert_eq!(columns("SELECT DISTINCT item FROM sale").unwrap(), "item count");
    assert_eq!(
        columns("SELECT 1 FROM sale GROUP BY item HAVING count(*) > 9").unwrap(),
        "item count"
    );
    for sql in [VIEWS[0], VIEWS[3], VIEWS[5], "SELECT shop, sum(tax) FROM sale GROUP BY shop"] {
        assert_eq!(columns(sql), None);
    }
    assert_eq!(VIEWS.map(|sql| lookup_columns(&v(sql)).len()), [2, 0, 1, 1, 1, 1, 1]);
}
