//! The TPC-H tables and queries, both from the `tpchgen` crate.

use std::sync::LazyLock;

use datafusion::error::Result;
use tpchgen::distribution::Distributions;
use tpchgen::generators::*;
use tpchgen::q_and_a::queries::query;
use tpchgen::text::TextPool;
use tpchgen_arrow::*;

use crate::{Query, Sessions};

/// What stands for `:1`, `:2` and so on in each query.
const PARAMETERS: [&str; 22] = [
    "90",
    "15|BRASS|EUROPE",
    "BUILDING|1995-03-15",
    "1993-07-01",
    "ASIA|1994-01-01",
    "1994-01-01|0.06|24",
    "FRANCE|GERMANY",
    "BRAZIL|AMERICA|ECONOMY ANODIZED STEEL",
    "green",
    "1993-10-01",
    "GERMANY|0.0001",
    "MAIL|SHIP|1994-01-01",
    "special|requests",
    "1995-09-01",
    "1996-01-01",
    "Brand#45|MEDIUM POLISHED|49|14|23|45|19|3|36|9",
    "Brand#23|MED BOX",
    "300",
    "Brand#12|Brand#23|Brand#34|1|10|20",
    "forest|1994-01-01|CANADA",
    "SAUDI ARABIA",
    "13|31|23|29|30|18|17",
];

const FOREIGN_KEYS: [(&str, &[&str], &str, &[&str]); 10] = [
    ("nation", &["n_regionkey"], "region", &["r_regionkey"]),
    ("supplier", &["s_nationkey"], "nation", &["n_nationkey"]),
    ("customer", &["c_nationkey"], "nation", &["n_nationkey"]),
    ("partsupp", &["ps_partkey"], "part", &["p_partkey"]),
    ("partsupp", &["ps_suppkey"], "supplier", &["s_suppkey"]),
    ("orders", &["o_custkey"], "customer", &["c_custkey"]),
    ("lineitem", &["l_orderkey"], "orders", &["o_orderkey"]),
    ("lineitem", &["l_partkey"], "part", &["p_partkey"]),
    ("lineitem", &["l_suppkey"], "supplier", &["s_suppkey"]),
    ("lineitem", &["l_partkey", "l_suppkey"], "partsupp", &["ps_partkey", "ps_suppkey"]),
];

/// Summaries by day, each with the query that it covers. None is that query's own result.
pub const VIEWS: [(&str, &str, &str); 5] = [
    (
        "q01",
        "daily_shipments",
        "SELECT l_shipdate, l_returnflag, l_linestatus, count(*) AS lines,
                sum(l_quantity) AS quantity, sum(l_discount) AS discount,
                sum(l_extendedprice) AS price, sum(l_extendedprice * (1 - l_discount)) AS net,
                sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS gross
         FROM lineitem GROUP BY l_shipdate, l_returnflag, l_linestatus",
    ),
    (
        "q05",
        "daily_domestic_sales",
        "SELECT o_orderdate, s_nationkey, sum(l_extendedprice * (1 - l_discount)) AS net
         FROM lineitem JOIN orders ON l_orderkey = o_orderkey
         JOIN customer ON o_custkey = c_custkey
         JOIN supplier ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey
         GROUP BY o_orderdate, s_nationkey",
    ),
    (
        "q06",
        "daily_small_discounts",
        "SELECT l_shipdate, l_discount, sum(l_extendedprice * l_discount) AS discounted
         FROM lineitem WHERE l_quantity < 24 GROUP BY l_shipdate, l_discount",
    ),
    (
        "q12",
        "daily_late_lines",
        "SELECT l_receiptdate, l_shipmode, o_orderpriority, count(*) AS lines
         FROM lineitem JOIN orders ON l_orderkey = o_orderkey
         WHERE l_shipdate < l_commitdate AND l_commitdate < l_receiptdate
         GROUP BY l_receiptdate, l_shipmode, o_orderpriority",
    ),
    (
        "q14",
        "daily_promotions",
        "SELECT l_shipdate, sum(l_extendedprice * (1 - l_discount)) AS net,
                sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_extendedprice * (1 - l_discount)
                    ELSE 0 END) AS promoted
         FROM lineitem JOIN part ON l_partkey = p_partkey GROUP BY l_shipdate",
    ),
];

/// The 22 queries, named `q01` to `q22`.
pub fn queries() -> Vec<Query> {
    let numbered = (1..).zip(PARAMETERS).filter_map(|(n, values)| Some((n, query(n)?, values)));
    numbered.map(|(n, template, values)| (format!("q{n:02}"), fill(template, values))).collect()
}

fn fill(template: &str, values: &str) -> String {
    let values: Vec<_> = values.split('|').collect();
    let mut sql = template.replace(":s", "").replace("day (3)", "day");
    // From the last, or `:1` would take the start of `:10`.
    for (position, value) in values.iter().enumerate().rev() {
        sql = sql.replace(&format!(":{}", position + 1), value);
    }
    // One query creates a view, reads it and drops it.
    match sql.split(';').collect::<Vec<_>>().as_slice() {
        [view, select, _drop, _] => {
            let view = view.replacen("create view", "with", 1).replacen(") as", ") as (", 1);
            format!("{view}) {select}")
        }
        _ => sql,
    }
}

/// Generates the tables, and declares their keys and foreign keys to eggplan.
pub async fn load(sessions: &mut Sessions, scale: f64) -> Result<()> {
    // Comments are cut from a pool of text. The full one takes longer to make than small tables.
    static SMALL_POOL: LazyLock<TextPool> =
        LazyLock::new(|| TextPool::new(1 << 20, Distributions::static_default()));
    let words = Distributions::static_default();
    let pool = if scale < 1.0 { &*SMALL_POOL } else { TextPool::get_or_init_default() };
    macro_rules! load {
        ($($name:literal $key:expr, $arrow:ident $generator:ident $arguments:tt;)*) => {$(
            let rows = $generator::new_with_distributions_and_text_pool $arguments;
            sessions.load($name, &$key, $arrow::new(rows)).await?;
        )*};
    }
    load! {
        "region" ["r_regionkey"], RegionArrow RegionGenerator(words, pool);
        "nation" ["n_nationkey"], NationArrow NationGenerator(words, pool);
        "part" ["p_partkey"], PartArrow PartGenerator(scale, 1, 1, words, pool);
        "supplier" ["s_suppkey"], SupplierArrow SupplierGenerator(scale, 1, 1, words, pool);
        "customer" ["c_custkey"], CustomerArrow CustomerGenerator(scale, 1, 1, words, pool);
        "orders" ["o_orderkey"], OrderArrow OrderGenerator(scale, 1, 1, words, pool);
        "lineitem" ["l_orderkey", "l_linenumber"],
            LineItemArrow LineItemGenerator(scale, 1, 1, words, pool);
    }
    let rows = PartSuppArrow::new(PartSuppGenerator::new_with_text_pool(scale, 1, 1, pool));
    sessions.load("partsupp", &["ps_partkey", "ps_suppkey"], rows).await?;
    for (table, columns, parent, parent_columns) in FOREIGN_KEYS {
        sessions.eggplan.add_foreign_key(table, columns, parent, parent_columns).await?;
    }
    Ok(())
}
