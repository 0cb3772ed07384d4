//! From SQL to Substrait.

use eggplan::Options;
use eggplan_substrait::{ErrorKind, Format};
use serde_json::{Value as Json, json};

use crate::Shop;
use crate::plans::*;

fn written(shop: &Shop, sql: &str, strict: bool) -> Json {
    let chosen = shop.optimizer.plan_sql(sql).unwrap();
    serde_json::from_slice(&shop.writer().strict(strict).write(&chosen, Format::Json).unwrap())
        .unwrap()
}

fn functions(plan: &Json) -> Vec<&str> {
    find(plan, "extensionFunction").into_iter().filter_map(|it| it["name"].as_str()).collect()
}

#[test]
fn queries_keep_their_rows() {
    let shop = Shop::new();
    for sql in [
        "SELECT 1, 'a', NULL, 2.50, DATE '2024-02-29', TIMESTAMP '1969-12-31 23:59:59.5', TIME '10:00'",
        "SELECT price * 2 - id, -price, abs(id), id % 2, id / (id + 1) FROM sales",
        "SELECT item || '!', concat(item, 'x'), upper(item), length(item), substring(item, 0, 2) FROM sales",
        "SELECT item LIKE 'a!%' ESCAPE '!', item ILIKE 'b', item LIKE item FROM sales",
        "SELECT extract(year FROM day), extract(month FROM day), extract(dow FROM day) FROM sales",
        "SELECT count(*) FROM (SELECT FROM t UNION ALL SELECT FROM u) x",
        "SELECT a FROM t WHERE a NOT IN (SELECT a FROM u WHERE b < 20) OR b > 10",
        "SELECT a, count(*) FILTER (WHERE b > 10) OVER (PARTITION BY a) FROM t",
        "SELECT a, grouping(a), count(*) FROM empty GROUP BY ROLLUP (a)",
        "SELECT sum(b) OVER (ORDER BY a RANGE 1 PRECEDING) FROM t",
        "SELECT * FROM t, u, u v WHERE t.a = u.a AND t.b - u.b = v.a - 1",
        "SELECT * FROM t EXCEPT ALL SELECT * FROM u",
        "WITH c AS MATERIALIZED (SELECT a, sum(b) s FROM t GROUP BY a) SELECT * FROM c, c d WHERE c.s < d.s",
        "SELECT b AS x, b AS x FROM u ORDER BY a DESC LIMIT 3",
    ] {
        for strict in [false, true] {
            shop.assert_means(&written(&shop, sql, strict), sql);
        }
    }
}

#[test]
fn a_grouping_set_may_repeat() {
    let (shop, sql) = (Shop::new(), "SELECT a, count(*) FROM t GROUP BY GROUPING SETS (a, a, ())");
    shop.assert_means(&shop.answer(&written(&shop, sql, true)), sql);
}

#[test]
fn decimals_have_the_types_that_the_specification_derives() {
    let plan =
        written(&Shop::new(), "SELECT sum(price * (1 - price)), max(price / id) FROM sales", true);
    let types: Vec<_> = find(&plan, "outputType").into_iter().cloned().collect();
    for expected in [decimal(9, 2), decimal(18, 4), decimal(38, 4), decimal(38, 13)] {
        assert!(types.contains(&expected), "{expected} {types:?}");
    }
}

#[test]
fn only_a_strict_plan_has_what_datafusion_cannot_read() {
    let shop = Shop::new();
    let sql = "SELECT extract(year FROM day), count(*) FROM sales GROUP BY ROLLUP (1, item)";
    let (usual, strict) = (written(&shop, sql, false), written(&shop, sql, true));
    assert!(
        functions(&usual).contains(&"date_part:str_date")
            && functions(&strict).contains(&"extract:req_date")
    );
    let sets = |plan| find(plan, "groupings")[0].as_array().unwrap().len();
    assert_eq!((sets(&usual), sets(&strict)), (1, 3));
    assert!(functions(&shop.answer(&strict)).iter().all(|name| !name.starts_with("date_part")));
}

#[test]
fn a_view_answers_a_plan() {
    let shop = Shop::with(
        "CREATE MATERIALIZED VIEW daily AS SELECT day, item, sum(price * price) AS squares FROM sales GROUP BY day, item;",
    );
    let sql = "SELECT sum(price * price) FROM sales WHERE day >= DATE '2024-01-01'";
    let query = eggplan::sql::bind(sql, shop.optimizer.catalog()).unwrap();
    let given = shop.writer().write_query(&query, Format::Protobuf).unwrap();
    let imported = eggplan_substrait::read(&given, shop.optimizer.catalog()).unwrap();
    let chosen =
        shop.optimizer.plan_with(imported.query(), &Options::new().prefer_views(true)).unwrap();
    let answer = shop.writer().answering(&imported).write(&chosen, Format::Json).unwrap();
    let answer: Json = serde_json::from_slice(&answer).unwrap();
    assert_eq!(find(&answer, "namedTable"), [&json!({"names": ["daily"]})]);
    assert_eq!(find(&answer, "baseSchema")[0]["struct"]["types"][2], decimal(38, 4));
}

#[test]
fn a_view_answers_datafusions_average() {
    let shop = Shop::with(
        "CREATE MATERIALIZED VIEW parts AS SELECT item, sum(price) s, count(price) n FROM sales GROUP BY item;",
    );
    let mut given = plan(
        json!({"aggregate": {"input": sales(), "measures": [{"measure": applied("avg", &[field(1)])}]}}),
        1,
    );
    (given["version"], given["extensionUrns"]) = (json!({"producer": "datafusion"}), json!([]));
    let imported = shop.read(&given).unwrap();
    let chosen = shop.optimizer.plan_with(imported.query(), &Options::new().prefer_views(true));
    assert_eq!(chosen.unwrap().views()[0].name, "parts");
    assert_eq!(find(&shop.answer(&given), "cast")[0]["type"], decimal(12, 6));
}

#[test]
fn the_join_order_goes_out() {
    let shop = Shop::new();
    let query = eggplan::sql::bind(
        "SELECT 1 FROM t, sales, u WHERE t.a = u.a AND u.b = id",
        shop.optimizer.catalog(),
    )
    .unwrap();
    let chosen = shop.optimizer.plan(&query).unwrap();
    let expected: Vec<_> = chosen
        .to_query()
        .tables()
        .iter()
        .map(|table| json!({"names": [table.name.name.as_str()]}))
        .collect();
    let plan: Json =
        serde_json::from_slice(&shop.writer().write(&chosen, Format::Json).unwrap()).unwrap();
    assert_eq!(find(&plan, "namedTable"), Vec::from_iter(&expected));
    assert!(find(&plan, "cross").is_empty());
}

#[test]
fn what_substrait_cannot_say_is_refused_by_name() {
    let shop = Shop::with("CREATE TABLE loose (n numeric, k int);");
    for (sql, expected) in [
        (
            "WITH RECURSIVE c (n) AS (SELECT 1 UNION SELECT n FROM c) SELECT * FROM c",
            "the operator Recursive",
        ),
        ("DELETE FROM t", "the operator Delete"),
        ("SELECT n FROM loose", "loose.n, of type numeric without a precision"),
        ("SELECT to_char(day, 'YYYY') FROM sales", "the function to_char("),
        ("SELECT CAST(CAST(price AS real) AS text) FROM sales", "a cast from real to text"),
        ("SELECT sum(a) OVER (ORDER BY b GROUPS 1 PRECEDING) FROM t", "GROUPS"),
    ] {
        let refusal = shop
            .writer()
            .write(&shop.optimizer.plan_sql(sql).unwrap(), Format::Protobuf)
            .unwrap_err();
        assert!(
            refusal.kind() == ErrorKind::Unsupported && refusal.message().contains(expected),
            "{refusal}"
        );
    }
}
