//! The rules that move aggregates, limits and semi joins: where each fires, where it must not, and
//! that every plan gives the rows of the query as written.

use eggplan::ir::MemoryStatistics;
use eggplan::{Engine, Optimizer, statistics_file};
use eggplan_testkit::Checker;

use crate::fixtures::catalog;

const SCHEMA: &str = "
    CREATE TABLE regions (id int PRIMARY KEY, name text);
    CREATE TABLE stores (
        id int PRIMARY KEY, region int REFERENCES regions, city text, size int
    );
    CREATE TABLE sales (
        id int PRIMARY KEY, store int REFERENCES stores, units int, price numeric(6, 2), tag int
    );
    CREATE TABLE returns (store int, units int, price numeric(6, 2), weight double precision);
    CREATE TABLE visits (store int, day int);
    CREATE INDEX sales_store ON sales (store);
";

const STATISTICS: &str = r#"{"tables": {
    "regions": {"rows": 10},
    "stores": {"rows": 1000, "columns": {"city": {"distinct": 100}, "size": {"distinct": 50}}},
    "visits": {"rows": 500, "columns": {"store": {"distinct": 20}}},
    "sales": {"rows": 1000000, "columns": {"store": {"distinct": 1000}, "tag": {"distinct": 3}}},
    "returns": {"rows": 200000, "columns": {"store": {"distinct": 1000}, "weight": {"distinct": 9}}}
}}"#;

#[track_caller]
fn check(engine: Engine, rule: &str, fires: &[&str], refuses: &[&str]) {
    let (catalog, mut statistics) = (catalog(SCHEMA), MemoryStatistics::new());
    assert!(statistics_file::load(STATISTICS, &catalog, &mut statistics).unwrap().is_empty());
    let optimizer =
        Optimizer::builder(catalog).statistics(statistics).engine(engine).build().unwrap();
    for sql in fires.iter().chain(refuses) {
        let report =
            Checker::new(&optimizer).check_sql(sql).unwrap_or_else(|e| panic!("{sql}\n{e}"));
        assert_eq!(report.rules.contains(rule), fires.contains(sql), "{sql}");
    }
}

#[test]
fn aggregate_below_join() {
    let fires = [
        "SELECT city, sum(units), count(*), count(price), avg(price), min(units)
         FROM sales JOIN stores ON store = stores.id GROUP BY city",
        "SELECT day, sum(units), count(*) FROM sales JOIN visits USING (store) GROUP BY day",
        "SELECT count(*), sum(units), avg(units) FROM sales JOIN visits USING (store)",
        "SELECT size / 2 + tag, sum(units * 2) FILTER (WHERE price > 1), count(DISTINCT city)
         FROM sales JOIN stores ON store = stores.id GROUP BY 1",
        "SELECT name, city, grouping(city), count(*), sum(units) FROM sales JOIN stores ON store = stores.id
         JOIN regions ON region = regions.id GROUP BY ROLLUP (name, city)",
        "SELECT day, sum(units) FROM sales s JOIN visits v ON s.store < v.store GROUP BY day",
        "SELECT day, count(units), avg(price) FROM visits LEFT JOIN sales USING (store) GROUP BY day",
    ];
    let refuses = [
        "SELECT day, count(*) FROM visits LEFT JOIN sales USING (store) GROUP BY day",
        "SELECT day, sum(coalesce(units, 1)) FROM visits LEFT JOIN sales USING (store) GROUP BY day",
        "SELECT day, sum(units) FROM visits CROSS JOIN sales GROUP BY day",
        "SELECT day, sum(10 / units) FROM visits JOIN sales USING (store) GROUP BY day",
        "SELECT day, sum(units * day) FROM visits JOIN sales USING (store) GROUP BY day",
        "SELECT day, var_pop(units) FROM visits JOIN sales USING (store) GROUP BY day",
        "SELECT day, sum(units) FROM visits JOIN returns ON day = weight GROUP BY day",
        "SELECT sales.id, day, sum(units) FROM visits JOIN sales USING (store) GROUP BY 1, 2",
    ];
    check(Engine::default(), "aggregate-below-join", &fires, &refuses);
}

#[test]
fn aggregate_below_union() {
    let over = |operator: &str, list: &str, grouping: &str| {
        format!(
            "SELECT {list} FROM (SELECT store, store AS again, units, price FROM sales {operator}
             SELECT store, 1, units, price FROM returns) u {grouping}"
        )
    };
    let fires = [
        over("UNION ALL", "store, again, count(*), avg(units), max(price)", "GROUP BY 1, 2"),
        over("UNION ALL", "count(*), count(units), sum(price)", ""),
        over("UNION ALL", "store / 2, sum(units + store)", "GROUP BY ROLLUP (store / 2)"),
        over("UNION ALL", "count(DISTINCT store), count(*)", ""),
    ];
    let refuses = [
        over("UNION", "store, count(*)", "GROUP BY store"),
        over("UNION ALL", "store, var_pop(units)", "GROUP BY store"),
        over("UNION ALL", "1, count(*)", "GROUP BY 1"),
    ];
    let (fires, refuses) = (fires.each_ref().map(|s| &**s), refuses.each_ref().map(|s| &**s));
    check(Engine::default(), "aggregate-below-union", &fires, &refuses);
}

#[test]
fn limit_below_join() {
    let fires = [
        "SELECT units, day FROM sales LEFT JOIN visits USING (store) ORDER BY units DESC LIMIT 2",
        "SELECT s.id, city FROM sales s JOIN stores ON store = stores.id ORDER BY -s.id LIMIT 2 OFFSET 1",
        "SELECT s.id, name FROM sales s JOIN stores ON store = stores.id
         LEFT JOIN regions ON region = regions.id ORDER BY s.id LIMIT 2",
        "SELECT id, store IN (SELECT store FROM visits) FROM sales ORDER BY id LIMIT 3",
    ];
    let refuses = [
        "SELECT units, day FROM sales LEFT JOIN visits USING (store) ORDER BY units, day LIMIT 2",
        "SELECT id, day FROM sales JOIN visits USING (store) ORDER BY id LIMIT 2",
        "SELECT id, day FROM sales FULL JOIN visits USING (store) ORDER BY id LIMIT 2",
        "SELECT s.id, city FROM sales s JOIN stores ON store = stores.id AND size > 1 ORDER BY s.id LIMIT 2",
        "SELECT s.id, city FROM sales s JOIN stores ON store = stores.id AND size > tag ORDER BY s.id LIMIT 2",
        "SELECT s.id, city FROM sales s JOIN stores ON tag = stores.id ORDER BY s.id LIMIT 2",
        "SELECT s.id, name FROM sales s JOIN stores ON store = stores.id
         JOIN regions ON region = regions.id ORDER BY s.id, name LIMIT 2",
    ];
    check(Engine::default(), "limit-below-join", &fires, &refuses);
}

#[test]
fn limit_below_union() {
    let fires = [
        "SELECT units, price FROM sales UNION ALL SELECT store, price FROM returns ORDER BY 2 DESC, 1 LIMIT 2 OFFSET 1",
        "SELECT units FROM sales UNION ALL SELECT 1 LIMIT 3",
    ];
    let refuses = [
        "SELECT units FROM sales UNION SELECT units FROM returns ORDER BY 1 LIMIT 2",
        "SELECT units FROM sales EXCEPT ALL SELECT units FROM returns ORDER BY 1 LIMIT 2",
        "SELECT units FROM sales UNION ALL SELECT units FROM returns ORDER BY 1 OFFSET 2",
    ];
    check(Engine::default(), "limit-below-union", &fires, &refuses);
}

#[test]
fn semi_join_to_inner_with_a_distinct_after() {
    let fires = [
        "SELECT id, city FROM stores WHERE id IN (SELECT store FROM returns)",
        "SELECT day FROM visits v WHERE EXISTS (SELECT 1 FROM sales WHERE store = v.store AND units <> day)",
    ];
    let refuses =
        ["SELECT id FROM sales s WHERE EXISTS (SELECT 1 FROM visits WHERE day / units > s.store)"];
    check(Engine::duckdb(), "semi-join-to-inner", &fires, &refuses);
}

#[test]
fn semi_join_to_inner_with_a_distinct_before() {
    let fires = ["SELECT units FROM sales WHERE store IN (SELECT store FROM visits)"];
    let refuses = [
        "SELECT units FROM sales s WHERE EXISTS (SELECT 1 FROM visits WHERE store = s.store AND day < units)",
        "SELECT units FROM sales WHERE store NOT IN (SELECT store FROM visits)",
    ];
    check(Engine::sqlite(), "semi-join-to-inner", &fires, &refuses);
}

#[test]
fn anti_join_to_left() {
    let fires = [
        "SELECT day FROM visits v WHERE NOT EXISTS (SELECT 1 FROM sales WHERE store = v.store AND units > day)",
    ];
    let refuses = [
        "SELECT day FROM visits v WHERE NOT EXISTS (SELECT 1 FROM sales WHERE store IS NOT DISTINCT FROM v.store)",
    ];
    check(Engine::duckdb(), "anti-join-to-left", &fires, &refuses);
}

#[test]
fn semi_join_reduction() {
    let fires = [
        "SELECT city, n FROM stores JOIN (SELECT store, count(*) AS n FROM sales GROUP BY store) s
         ON store = id WHERE size = 1",
        "SELECT day, n FROM visits LEFT JOIN (SELECT store, tag, sum(units) AS n FROM sales GROUP BY store, tag) s
         USING (store)",
        "SELECT day FROM visits v WHERE NOT EXISTS (SELECT 1 FROM sales WHERE store = v.store)",
    ];
    let refuses = [
        "SELECT day, n FROM visits FULL JOIN (SELECT store, count(*) AS n FROM sales GROUP BY store) s USING (store)",
        "SELECT day, n FROM visits RIGHT JOIN (SELECT store, count(*) AS n FROM sales GROUP BY store) s USING (store)",
        "SELECT day, n FROM visits JOIN (SELECT store, count(*) AS n FROM sales GROUP BY ROLLUP (store)) s
         ON s.store IS NOT DISTINCT FROM visits.store",
        "SELECT day, n FROM (SELECT * FROM visits ORDER BY day LIMIT 3) v
         JOIN (SELECT store, count(*) AS n FROM sales GROUP BY store) s USING (store)",
    ];
    check(Engine::duckdb(), "semi-join-reduction", &fires, &refuses);
}

#[test]
fn drop_implied_filter() {
    let either = "(tag = 1 AND day = 2 OR tag = 2 AND day IS NULL)";
    let fires = [
        format!("SELECT id, day FROM sales JOIN visits USING (store) WHERE {either}"),
        format!(
            "SELECT city FROM sales JOIN visits USING (store) JOIN stores ON size = units
             WHERE {either} AND price > 1"
        ),
    ];
    let refuses = [
        format!("SELECT id FROM sales JOIN visits USING (store) WHERE {either} AND 6 / tag > day"),
        format!("SELECT id, day FROM visits LEFT JOIN sales s ON s.store = day AND {either}"),
        "SELECT id FROM sales JOIN visits USING (store) WHERE tag = 1 AND (units = 1 OR day = 2)"
            .into(),
    ];
    let (fires, refuses) = (fires.each_ref().map(|s| &**s), refuses.each_ref().map(|s| &**s));
    check(Engine::duckdb(), "drop-implied-filter", &fires, &refuses);
}
