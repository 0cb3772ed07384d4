//! Estimated rows, against what data with these statistics would give.

use std::sync::{Arc, Mutex};

use eggplan::Optimizer;
use eggplan::ir::{
    ColumnGroup, ColumnStatistics, DataType, MemoryCatalog, MemoryStatistics, Op, Rel,
    ScalarFunction, Statistics, Table, Value, Volatility,
};
use eggplan::sql::load_schema;
use itertools::Itertools;

const SCHEMA: &str = "
    CREATE TABLE days (id INT PRIMARY KEY, year INT NOT NULL, weekday INT NOT NULL);
    CREATE TABLE buyers (id INT PRIMARY KEY, country INT NOT NULL, name TEXT NOT NULL);
    CREATE TABLE stock (shop INT, item INT, amount INT, PRIMARY KEY (shop, item));
    CREATE TABLE sales (day INT NOT NULL, buyer INT REFERENCES buyers, shop INT NOT NULL,
        item INT NOT NULL, price INT NOT NULL, status INT NOT NULL, paid DATE NOT NULL);";

fn catalog() -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    load_schema(SCHEMA, &mut catalog).unwrap();
    catalog
}

fn row_counts() -> MemoryStatistics {
    let mut statistics = MemoryStatistics::new();
    for (table, rows) in [("days", 73_000.0), ("buyers", 1e4), ("stock", 5e4), ("sales", 1e6)] {
        statistics.set_rows(table, rows);
    }
    statistics
}

fn statistics() -> MemoryStatistics {
    let mut statistics = row_counts();
    for (table, column, min, max) in [
        ("days", "id", 1, 73_000),
        ("days", "year", 1901, 2100),
        ("days", "weekday", 1, 7),
        ("buyers", "id", 1, 10_000),
        ("buyers", "country", 1, 20),
        ("stock", "shop", 1, 1000),
        ("stock", "item", 1, 5000),
        ("sales", "day", 36_001, 37_825),
        ("sales", "buyer", 1, 10_000),
        ("sales", "shop", 1, 1000),
        ("sales", "item", 1, 5000),
        ("sales", "price", 1, 1000),
        ("sales", "status", 1, 11),
    ] {
        let column = statistics.column_mut(table, column);
        (column.distinct, column.nulls) = (Some(f64::from(max - min + 1)), Some(0.0));
        (column.min, column.max) = (Some(min.into()), Some(max.into()));
    }
    let buyer = statistics.column_mut("sales", "buyer");
    (buyer.distinct, buyer.nulls) = (Some(6000.0), Some(2e5));
    statistics.column_mut("sales", "status").most_common = vec![(1.into(), 9e5)];
    statistics.column_mut("sales", "price").histogram =
        [1, 10, 20, 50, 1000].map(Value::from).into();
    let date =
        |year, month, day| chrono::NaiveDate::from_ymd_opt(year, month, day).map(Value::from);
    let paid = statistics.column_mut("sales", "paid");
    (paid.min, paid.max) = (date(2020, 1, 1), date(2024, 12, 31));
    statistics
}

fn rows(optimizer: &Optimizer, sql: &str) -> f64 {
    optimizer.plan_sql(sql).unwrap().physical().root.rows
}

#[track_caller]
fn assert_near(statistics: impl Statistics + 'static, cases: &[(&str, f64)]) {
    let optimizer = Optimizer::builder(catalog()).statistics(statistics).build().unwrap();
    let estimates = cases.iter().map(|&(sql, truth)| (sql, truth, rows(&optimizer, sql)));
    let off: Vec<_> =
        estimates.filter(|(_, truth, rows)| (rows / truth).ln().abs() > 0.25).collect();
    assert!(off.is_empty(), "query, truth and estimate: {off:#?}");
}

#[test]
fn filters() {
    assert_near(
        statistics(),
        &[
            ("SELECT * FROM sales WHERE shop = 7", 1e3),
            ("SELECT * FROM sales WHERE shop = $1", 1e3),
            ("SELECT * FROM sales WHERE shop = 5000", 1.0),
            ("SELECT * FROM sales WHERE shop IN (1, 2, 3)", 3e3),
            ("SELECT * FROM sales WHERE shop > 500 AND shop <= 600", 1e5),
            ("SELECT * FROM sales WHERE shop < 101 OR shop > 900", 2e5),
            ("SELECT * FROM sales WHERE shop % 10 = 3", 1e5),
            ("SELECT * FROM sales WHERE buyer IS NULL", 2e5),
            ("SELECT * FROM sales WHERE buyer <> 5", 8e5),
            ("SELECT * FROM sales WHERE paid >= DATE '2024-01-01'", 2e5),
            ("SELECT * FROM sales WHERE extract(year FROM paid) = 2021", 2e5),
            ("SELECT * FROM sales WHERE shop < item", 9e5),
            ("SELECT * FROM stock WHERE shop = 1 AND item = 2", 1.0),
        ],
    );
}

#[test]
fn skew() {
    assert_near(
        statistics(),
        &[
            ("SELECT * FROM sales WHERE status = 1", 9e5),
            ("SELECT * FROM sales WHERE status = 2", 1e4),
            ("SELECT * FROM sales WHERE status <> 1", 1e5),
            ("SELECT * FROM sales WHERE status > 6", 5e4),
            ("SELECT * FROM sales WHERE price <= 20", 5e5),
            ("SELECT * FROM sales WHERE price > 525", 1.25e5),
        ],
    );
}

#[test]
fn common_values_show_skew_in_a_join() {
    let sql = "SELECT * FROM sales a, sales b WHERE a.status = b.status";
    assert_near(statistics(), &[(sql, 9e5 * 9e5 + 10.0 * 1e4 * 1e4)]);
}

#[test]
fn column_groups() {
    let with = |change: fn(&mut ColumnGroup)| {
        let (mut statistics, mut group) = (statistics(), ColumnGroup::default());
        group.columns = vec!["item".into(), "shop".into()];
        change(&mut group);
        statistics.tables.get_mut(&"sales".into()).unwrap().column_groups.push(group.into());
        statistics
    };
    let pair = "SELECT * FROM sales WHERE item = 7 AND shop = 1";
    assert_near(with(|group| group.dependency = Some(1.0)), &[(pair, 200.0)]);
    assert_near(
        with(|group| group.most_common = vec![(vec![7.into(), 1.into()], 5e4)]),
        &[(pair, 5e4)],
    );
    let cases = [
        ("SELECT DISTINCT shop, item FROM sales", 5000.0),
        ("SELECT * FROM sales a JOIN sales b USING (shop, item)", 2e8),
    ];
    assert_near(with(|group| group.distinct = Some(5000.0)), &cases);
}

#[test]
fn inner_joins() {
    assert_near(
        statistics(),
        &[
            ("SELECT * FROM sales, buyers WHERE buyer = id", 8e5),
            ("SELECT * FROM sales, buyers WHERE buyer = id AND country = 3", 4e4),
            ("SELECT * FROM sales JOIN stock USING (shop, item)", 1e6),
            ("SELECT * FROM sales, days WHERE day = id AND year = 2001", 2e5),
            ("SELECT * FROM sales, days WHERE day = id AND weekday = 1", 1e6 / 7.0),
            (
                "SELECT * FROM buyers a, buyers b, sales
             WHERE a.id = b.id AND b.id = buyer AND a.id = buyer",
                8e5,
            ),
        ],
    );
}

#[test]
fn other_joins() {
    assert_near(
        statistics(),
        &[
            ("SELECT * FROM buyers WHERE id IN (SELECT buyer FROM sales)", 6e3),
            ("SELECT * FROM buyers WHERE NOT EXISTS (SELECT 1 FROM sales WHERE buyer = id)", 4e3),
            ("SELECT * FROM sales LEFT JOIN buyers ON buyer = id AND country = 3", 1e6),
            ("SELECT * FROM buyers LEFT JOIN sales ON buyer = id WHERE price IS NULL", 4e3),
            ("SELECT * FROM buyers FULL JOIN sales ON buyer = id", 1.004e6),
        ],
    );
}

#[test]
fn groups_and_limits() {
    assert_near(
        statistics(),
        &[
            ("SELECT shop, status, count(*) FROM sales GROUP BY shop, status", 1.1e4),
            ("SELECT DISTINCT shop FROM sales WHERE shop <= 10", 10.0),
            ("SELECT DISTINCT date_trunc('month', paid) FROM sales", 60.0),
            ("SELECT DISTINCT name, country, id FROM sales, buyers WHERE buyer = id", 6e3),
            ("SELECT count(*) FROM days GROUP BY ROLLUP (year, weekday)", 1601.0),
            ("SELECT * FROM buyers LIMIT 100 OFFSET 9950", 50.0),
            ("SELECT id FROM buyers UNION ALL SELECT id FROM days", 8.3e4),
            (
                "SELECT * FROM (SELECT row_number() OVER (PARTITION BY shop) AS n FROM sales) s
             WHERE n <= 3",
                3e3,
            ),
            (
                "WITH s AS MATERIALIZED (SELECT shop, count(*) FROM sales GROUP BY shop)
             SELECT * FROM s a, s b WHERE a.shop = b.shop AND a.shop <= 100",
                100.0,
            ),
        ],
    );
}

#[test]
fn a_repeated_filter_counts_once() {
    let sql = "SELECT * FROM buyers, (SELECT buyer, max(price) FROM sales, buyers
        WHERE buyer = id AND country = 3 GROUP BY buyer) best WHERE id = buyer AND country = 3";
    assert_near(statistics(), &[(sql, 300.0)]);
}

#[test]
fn a_composite_key_drops_its_rows_once() {
    let sql = "SELECT DISTINCT s.shop, s.item FROM sales s JOIN stock USING (shop, item)
        JOIN buyers b ON b.id = stock.item WHERE b.id <= 5000 AND country = 3 AND amount = 7";
    let mut statistics = statistics();
    statistics.column_mut("stock", "amount").distinct = Some(10.0);
    let optimizer = Optimizer::builder(catalog()).statistics(statistics).build().unwrap();
    let groups = rows(&optimizer, sql);
    assert!((200.0..6000.0).contains(&groups), "{groups}");
}

#[test]
fn the_order_of_joins_does_not_change_the_estimate() {
    let joins = [
        "JOIN days ON s.day = days.id AND year = 2001",
        "LEFT JOIN stock ON stock.shop = s.shop AND amount < s.price",
        "JOIN buyers ON s.buyer = buyers.id AND country = 3",
        "LEFT JOIN sales t ON t.buyer = s.buyer AND t.day = s.day",
    ];
    let optimizer = Optimizer::builder(catalog()).statistics(statistics()).build().unwrap();
    let estimates = joins.iter().permutations(joins.len()).map(|order| {
        let joins = order.iter().join(" ");
        rows(&optimizer, &format!("SELECT * FROM sales s {joins} WHERE t.status IS NULL"))
    });
    let (least, most) = estimates.minmax().into_option().unwrap();
    assert!(most / least < 1.001, "{least} to {most}");
}

#[test]
fn what_an_or_implies_counts_once() {
    let sql = "SELECT * FROM sales, days WHERE day = id AND (
        weekday = 1 AND shop <= 100 AND item <= 2500 OR weekday = 2 AND shop > 900 AND item > 2500)";
    assert_near(statistics(), &[(sql, 1e6 * 2.0 / 7.0 / 20.0)]);
}

#[test]
fn a_calendar_may_be_narrowed_by_a_join() {
    let optimizer = Optimizer::builder(catalog()).statistics(statistics());
    let optimizer = optimizer.engine(eggplan::Engine::duckdb()).build().unwrap();
    let plan = optimizer.plan_sql(
        "SELECT * FROM stock, sales s, days a, days b WHERE stock.shop = s.shop
         AND day = a.id AND a.year = b.year AND b.id = 36500",
    );
    let plan = plan.unwrap();
    assert!(plan.physical().root.walk().any(|node| (1.5e5..2.5e5).contains(&node.rows)), "{plan}");
}

#[test]
fn keys_stand_in_for_column_statistics() {
    assert_near(
        row_counts(),
        &[
            ("SELECT * FROM sales, buyers WHERE buyer = id", 1e6),
            ("SELECT * FROM sales, days WHERE day = id", 1e6),
            ("SELECT * FROM sales JOIN stock USING (shop, item)", 1e6),
            ("SELECT * FROM sales WHERE buyer = 5", 100.0),
            ("SELECT * FROM buyers WHERE id IN (1, 2, 3)", 3.0),
        ],
    );
}

#[test]
fn absurd_statistics_give_finite_estimates() {
    for figure in [f64::NAN, f64::INFINITY, f64::MAX, -1.0, 0.0, 1e-9] {
        let mut statistics = statistics();
        for table in statistics.tables.values_mut() {
            table.rows = Some(figure);
            for column in table.columns.values_mut().map(Arc::make_mut) {
                (column.distinct, column.nulls, column.width) =
                    (Some(figure), Some(figure), Some(figure));
                (column.min, column.max) = (Some((-figure).into()), Some(figure.into()));
                column.most_common.push((1.into(), figure));
                column.histogram.reverse();
            }
        }
        let optimizer = Optimizer::builder(catalog()).statistics(statistics).build().unwrap();
        let plan = optimizer.plan_sql(
            "SELECT country, count(*) FROM sales s JOIN stock USING (shop, item)
             JOIN days d ON day = d.id LEFT JOIN buyers b ON buyer = b.id
             WHERE price < 30 AND status IN (1, 2) AND year > weekday GROUP BY country",
        );
        let plan = plan.unwrap();
        assert!(plan.physical().root.walk().all(|node| node.rows.is_finite()), "{figure}: {plan}");
    }
}

#[test]
fn asks_only_about_what_the_query_touches() {
    struct Spy(Arc<Mutex<Vec<String>>>);
    impl Statistics for Spy {
        fn rows(&self, table: &Table) -> Option<f64> {
            self.0.lock().unwrap().push(table.name.to_string());
            None
        }
        fn column(&self, table: &Table, position: usize) -> Option<Arc<ColumnStatistics>> {
            self.0.lock().unwrap().push(table.columns[position].name.to_string());
            None
        }
    }
    let asked = Arc::default();
    let optimizer = Optimizer::builder(catalog()).statistics(Spy(Arc::clone(&asked))).build();
    optimizer.unwrap().plan_sql("SELECT price FROM sales WHERE shop = 1").unwrap();
    let mut asked = asked.lock().unwrap().clone();
    asked.sort();
    asked.dedup();
    assert_eq!(asked, ["sales", "shop"]);
}

#[test]
fn an_own_function_declares_its_selectivity() {
    let mut catalog = catalog();
    let function = ScalarFunction::new("is_odd_deal", DataType::Boolean);
    catalog
        .functions_mut()
        .add_scalar(function.with_volatility(Volatility::Immutable).with_selectivity(0.002));
    let optimizer = Optimizer::builder(catalog).statistics(statistics()).build().unwrap();
    assert_eq!(rows(&optimizer, "SELECT * FROM sales WHERE is_odd_deal(price)").round(), 2000.0);
}

#[test]
fn an_overridden_count_carries_upward() {
    struct Observed(MemoryStatistics);
    impl Statistics for Observed {
        fn rows(&self, table: &Table) -> Option<f64> {
            self.0.rows(table)
        }
        fn subplan_rows(&self, subplan: &Rel) -> Option<f64> {
            matches!(subplan.op(), Op::Filter(_)).then_some(5000.0)
        }
    }
    assert_near(
        Observed(row_counts()),
        &[
            ("SELECT * FROM buyers WHERE name = 'x'", 5e3),
            ("SELECT * FROM sales, buyers WHERE buyer = id AND name = 'x'", 5e5),
        ],
    );
}
