//! TPC-H on SQLite, with data and query text from the `tpchgen` crate.

mod parameters;

use std::fmt::Display;

pub use parameters::random_parameters;
use rusqlite::{Connection, params_from_iter};
use tpchgen::distribution::Distributions;
use tpchgen::generators::*;
use tpchgen::text::TextPool;

/// The tables, with their primary and foreign keys.
pub const SCHEMA: &str = include_str!("schema.sql");

/// Six materialized views, in PostgreSQL's SQL.
pub const VIEWS: &str = include_str!("views.sql");

/// Indexes on the foreign keys. Without them SQLite needs minutes for queries 17, 20 and 22.
pub const INDEXES: &str = "
    CREATE INDEX lineitem_part ON lineitem (l_partkey, l_suppkey);
    CREATE INDEX orders_customer ON orders (o_custkey);
    CREATE INDEX partsupp_supplier ON partsupp (ps_suppkey);";

/// Each query's parameters, chosen so that it has rows at scale factor 0.01, and its `LIMIT`.
const PARAMETERS: [(&str, Option<u32>); 22] = [
    ("90", None),
    ("15,BRASS,EUROPE", Some(100)),
    ("BUILDING,1995-03-15", Some(10)),
    ("1993-07-01", None),
    ("ASIA,1994-01-01", None),
    ("1994-01-01,0.06,24", None),
    ("FRANCE,GERMANY", None),
    ("CANADA,AMERICA,ECONOMY ANODIZED STEEL", None),
    ("green", None),
    ("1993-10-01", Some(20)),
    ("GERMANY,0.0001", None),
    ("MAIL,SHIP,1994-01-01", None),
    ("special,requests", None),
    ("1995-09-01", None),
    ("1996-01-01", None),
    ("Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9", None),
    ("Brand#13,JUMBO PKG", None),
    ("300", Some(100)),
    ("Brand#12,Brand#23,Brand#34,1,10,20", None),
    ("forest,1994-01-01,CANADA", None),
    ("SAUDI ARABIA", Some(100)),
    ("13,31,23,29,30,18,17", None),
];

/// A database in memory, with no indexes but those of the primary keys.
pub fn generate(scale: f64) -> Connection {
    let db = Connection::open_in_memory().unwrap();
    db.execute_batch(&format!("PRAGMA foreign_keys = OFF; BEGIN; {SCHEMA}")).unwrap();
    let words = Distributions::static_default();
    // The standard pool of comment text has 300 MB, and takes longer to make than the tables.
    let text = TextPool::new(1 << 20, words);
    macro_rules! fill {
        ($($table:literal $generator:ident($($scale:expr),*);)*) => {$(
            let generator = $generator::new_with_distributions_and_text_pool($($scale,)* words, &text);
            insert(&db, $table, generator.iter());
        )*};
    }
    fill! {
        "region" RegionGenerator();
        "nation" NationGenerator();
        "part" PartGenerator(scale, 1, 1);
        "supplier" SupplierGenerator(scale, 1, 1);
        "customer" CustomerGenerator(scale, 1, 1);
        "orders" OrderGenerator(scale, 1, 1);
        "lineitem" LineItemGenerator(scale, 1, 1);
    }
    insert(&db, "partsupp", PartSuppGenerator::new_with_text_pool(scale, 1, 1, &text).iter());
    db.execute_batch("COMMIT").unwrap();
    db
}

/// Each row displays as its fields, each followed by `|`.
fn insert(db: &Connection, table: &str, rows: impl Iterator<Item = impl Display>) {
    let width = db.prepare(&format!("SELECT * FROM {table}")).unwrap().column_count();
    let sql = format!("INSERT INTO {table} VALUES ({})", vec!["?"; width].join(", "));
    let mut insert = db.prepare(&sql).unwrap();
    for row in rows {
        insert.execute(params_from_iter(row.to_string().split('|').take(width))).unwrap();
    }
}

/// Query 1 to 22, as PostgreSQL reads it.
pub fn query(number: usize) -> String {
    query_with(number, PARAMETERS[number - 1].0)
}

/// The query with these parameters, which commas separate.
pub fn query_with(number: usize, parameters: &str) -> String {
    let template = tpchgen::q_and_a::queries::query(number as i32).unwrap();
    let mut sql =
        template.split_whitespace().collect::<Vec<_>>().join(" ").replace(" day (3)", " day");
    if let Some(view) = sql.strip_prefix("create view ") {
        let statements: Vec<_> = view.split(';').collect();
        sql = format!("with {}) {}", statements[0].replacen(" as ", " as (", 1), statements[1]);
    }
    let limit = PARAMETERS[number - 1].1;
    let parameters: Vec<_> = parameters.split(',').collect();
    // Backward, so that :10 is not taken for :1.
    for (position, parameter) in parameters.iter().enumerate().rev() {
        sql = sql.replace(&format!(":{}", position + 1), parameter);
    }
    let limit = limit.map(|rows| format!(" limit {rows}")).unwrap_or_default();
    sql.replace("revenue:s", "revenue").replace(';', "") + &limit
}

/// The same query in SQLite's SQL. Only its spelling is changed, and not by eggplan.
pub fn sqlite_query(number: usize) -> String {
    in_sqlite(&query(number))
}

/// One of the queries, with any parameters, in SQLite's SQL.
pub fn in_sqlite(query: &str) -> String {
    let mut sql = query
        .replace("extract(year from l_shipdate)", "0 + strftime('%Y', l_shipdate)")
        .replace("extract(year from o_orderdate)", "0 + strftime('%Y', o_orderdate)")
        .replace("from 1 for 2", ", 1, 2")
        .replace("count(o_orderkey)", "count(o_orderkey) as c_count")
        .replace("(c_custkey, c_count)", "");
    // SQLite would add these in binary, and miss a bound.
    for cents in 2..=9 {
        let bounds = format!("0.{:02} and 0.{:02}", cents - 1, cents + 1);
        sql = sql.replace(&format!("0.0{cents} - 0.01 and 0.0{cents} + 0.01"), &bounds);
    }
    while let Some((before, rest)) = sql.split_once(" date '") {
        let (day, rest) = rest.split_once('\'').unwrap();
        sql = match rest.splitn(6, ' ').collect::<Vec<_>>()[..] {
            ["", sign, "interval", count, unit, ref rest @ ..] => {
                let (count, rest) = (count.trim_matches('\''), rest.concat());
                format!("{before} date('{day}', '{sign}{count} {unit}') {rest}")
            }
            _ => format!("{before} '{day}'{rest}"),
        };
    }
    sql
}
