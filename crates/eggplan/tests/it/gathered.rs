//! Statistics that are gathered from skewed and correlated rows, against the true counts.

use std::sync::{Arc, LazyLock};

use eggplan::ir::{Catalog, Column, DataType, MemoryCatalog, MemoryStatistics, Table, Value};
use eggplan::sql::{bind, load_schema};
use eggplan::statistics::{StatisticsBuilder, TableBuilder};
use eggplan::{Optimizer, statistics_file};
use itertools::Itertools;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

/// No foreign key is declared. The early users are the busy ones, and they stay for more years.
const SCHEMA: &str = "
    CREATE TABLE users (id INT PRIMARY KEY, email TEXT, card BIGINT, karma INT, age INT, town TEXT);
    CREATE TABLE towns (code TEXT PRIMARY KEY, name TEXT);
    CREATE TABLE posts (author_user_id INT, year INT, score INT, views INT, title TEXT);
    CREATE TABLE badges (user_id INT, year INT, tier INT);
    CREATE TABLE years (year INT PRIMARY KEY, is_leap INT);";

const ROWS: &str = "
    CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 24000)
        SELECT i, i * 7919 % 1000 AS luck, 12000 / (1 + i * 104729 % 12000) AS busy FROM n;
    INSERT INTO users SELECT i, 'p' || hex(i * 7919) || '@example.org', 4000000000000001 + i * 71234567890,
        12000 / i, luck % 60, 'town' || (400 / (1 + luck % 400)) FROM n WHERE i <= 12000;
    INSERT INTO towns SELECT 'town' || i, 'Place' || (i * 31) FROM n WHERE i <= 400;
    INSERT INTO posts SELECT iif(i % 2, 1 + luck * luck * luck / 5000000, 1 + i / 2 % 12000), 2000 + luck / 50, i % 100, i % 100 * 10 + luck % 10,
        iif(i % 50, 'note ', 'urgent note ') || hex(i) FROM n;
    INSERT INTO badges SELECT author_user_id, year, score % 3 FROM posts WHERE rowid % 14 = 1;
    INSERT INTO years SELECT 1999 + i, i % 4 = 1 FROM n WHERE i <= 20;
    CREATE INDEX by_author ON posts (author_user_id); CREATE INDEX by_user ON badges (user_id)";

fn catalog() -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    load_schema(SCHEMA, &mut catalog).unwrap();
    catalog
}

fn data() -> Connection {
    let data = Connection::open_in_memory().unwrap();
    data.execute_batch(&[SCHEMA, ROWS].concat()).unwrap();
    data
}

fn gather(mut builder: StatisticsBuilder) -> MemoryStatistics {
    let data = data();
    while let Some(mut pass) = builder.next_pass() {
        let mut select = data.prepare(&format!("SELECT * FROM {}", pass.table().name)).unwrap();
        let (width, mut rows) = (select.column_count(), select.query([]).unwrap());
        while let Some(row) = rows.next().unwrap() {
            let value = |at| match row.get_ref_unwrap(at) {
                _ if !pass.columns().contains(&at) => Value::Null,
                ValueRef::Integer(number) => number.into(),
                text => text.as_str().unwrap().into(),
            };
            let row = (0..width).map(value).collect_vec();
            pass.add(&row);
        }
    }
    builder.finish()
}

static GATHERED: LazyLock<MemoryStatistics> =
    LazyLock::new(|| gather(StatisticsBuilder::new(catalog().tables())));

fn optimizer(statistics: MemoryStatistics) -> Optimizer {
    Optimizer::builder(catalog()).statistics(statistics).build().unwrap()
}

#[track_caller]
fn assert_near(cases: &[&str]) {
    let (data, optimizer) = (data(), optimizer(GATHERED.clone()));
    let measured = cases.iter().map(|from| {
        let sql = if from.starts_with("SELECT") {
            from.to_string()
        } else {
            format!("SELECT * FROM {from}")
        };
        let count = format!("SELECT count(*) FROM ({sql})");
        let truth: f64 = data.query_one(&count, [], |row| row.get(0)).unwrap();
        (from, truth, optimizer.plan_sql(&sql).unwrap().physical().root.rows)
    });
    let off = measured.filter(|(_, truth, rows)| (rows / truth).ln().abs() > 0.5).collect_vec();
    assert!(off.is_empty(), "query, truth and estimate: {off:#?}");
}

fn keys(statistics: &MemoryStatistics, table: &str) -> Vec<String> {
    let keys = statistics.tables[&table.into()].key_buckets.iter();
    keys.map(|key| key.columns.iter().sorted().join(" ")).sorted().collect()
}

#[test]
fn correlated_filters_and_words() {
    assert_near(&[
        "posts WHERE score >= 95 AND views >= 950",
        "posts WHERE score BETWEEN 10 AND 19 AND views < 150 AND year <> 2003",
        "posts WHERE score < 5 AND views < 50 OR score > 94 AND views > 949",
        "posts WHERE title LIKE '%urgent%'",
        "posts WHERE title NOT LIKE '%urgent%' AND score % 2 = 0",
        "users WHERE town = 'town1' AND age IS NOT NULL",
        "users WHERE email LIKE '%@example.%'",
        "SELECT DISTINCT karma FROM users WHERE age = 7",
    ]);
    let rare =
        optimizer(GATHERED.clone()).plan_sql("SELECT * FROM posts WHERE title LIKE '%seldom%'");
    assert!(rare.unwrap().physical().root.rows < 10.0);
}

#[test]
fn skewed_joins() {
    assert_near(&[
        "posts JOIN badges ON author_user_id = user_id",
        "posts p JOIN badges b ON author_user_id = user_id AND p.year = b.year",
        "posts p JOIN badges b ON author_user_id = user_id AND p.year = b.year WHERE p.year = 2000",
        "users JOIN posts ON author_user_id = id WHERE karma > 1000",
        "users JOIN posts ON author_user_id = id JOIN badges ON user_id = id WHERE karma < 1000",
        "users JOIN towns ON town = code WHERE name = 'Place31'",
        "users JOIN posts ON author_user_id = id WHERE id = 1",
        "posts LEFT JOIN badges ON author_user_id = user_id",
        "posts WHERE author_user_id IN (SELECT user_id FROM badges)",
        "posts WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = author_user_id AND karma > 50)",
    ]);
}

#[test]
fn one_set_of_rows_has_one_estimate() {
    let optimizer = optimizer(GATHERED.clone());
    let conditions = "author_user_id = id AND user_id = id AND p.year = b.year AND town = code
        AND b.year = 2001 AND karma > 10 AND karma < 5000 AND score < 50";
    let estimates =
        ["users", "posts p", "badges b", "towns"].into_iter().permutations(4).flat_map(|order| {
            let sql = format!("SELECT * FROM {} WHERE {conditions}", order.join(", "));
            let query = bind(&sql, optimizer.catalog()).unwrap();
            [optimizer.describe(&query).rows, optimizer.plan(&query).unwrap().physical().root.rows]
        });
    let (least, most) = estimates.minmax().into_option().unwrap();
    assert!(most / least < 1.001, "{least} to {most}");
}

#[test]
fn join_keys_are_found_by_names_values_and_queries() {
    assert_eq!(keys(&GATHERED, "users"), ["id", "town"]);
    assert_eq!(keys(&GATHERED, "posts"), ["author_user_id", "author_user_id year", "year"]);
    let catalog = catalog();
    let mut builder =
        StatisticsBuilder::new(["users", "badges"].map(|it| catalog.table(&it.into()).unwrap()));
    let sql = "SELECT 1 FROM (SELECT age AS a FROM users) u WHERE EXISTS (SELECT 1 FROM badges WHERE tier = a)";
    builder.add_query(&bind(sql, &catalog).unwrap());
    assert_eq!(keys(&gather(builder), "badges"), ["tier", "user_id"]);
}

#[test]
fn the_file_has_it_all_and_names_nobody() {
    let (text, mut read) = (statistics_file::write(&GATHERED), MemoryStatistics::new());
    assert_eq!(statistics_file::load(&text, &catalog(), &mut read).unwrap(), [""; 0]);
    assert!(read == *GATHERED);
    let words = text.split(['"', ',', ':', '[', ']']).collect::<std::collections::HashSet<_>>();
    let secrets = "SELECT email FROM users UNION ALL SELECT '' || card FROM users UNION ALL SELECT title FROM posts
        UNION ALL SELECT code FROM towns UNION ALL SELECT name FROM towns";
    let data = data();
    let mut secrets = data.prepare(secrets).unwrap();
    for secret in secrets.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap)
    {
        assert!(!words.contains(&*secret), "{secret}");
    }
}

#[test]
fn absurd_samples_and_buckets_give_finite_estimates() {
    for figure in [f32::NAN, f32::INFINITY, f32::MAX, -1.0, 0.0] {
        for part in 0..5 {
            let mut statistics = GATHERED.clone();
            for table in statistics.tables.values_mut() {
                let sample = Arc::make_mut(table.sample.as_mut().unwrap());
                let keys = table.key_buckets.iter_mut().map(Arc::make_mut);
                match part {
                    0 => sample.weights.fill(figure),
                    1 => sample
                        .columns
                        .values_mut()
                        .flat_map(|it| &mut it.bins)
                        .for_each(|it| it.1 = figure.into()),
                    2 => keys.for_each(|key| key.rows.fill(figure)),
                    3 => keys.for_each(|key| key.distinct.fill(figure)),
                    _ => keys
                        .for_each(|key| (key.codes, key.rows) = (vec![254; 3], vec![figure; 300])),
                }
            }
            let plan = optimizer(statistics).plan_sql(
                "SELECT town, count(*) FROM users JOIN posts p ON author_user_id = id JOIN years USING (year)
                 LEFT JOIN badges b ON user_id = id AND b.year = p.year
                 WHERE karma > 5 AND age < 30 AND p.year < 2005 AND is_leap = 1 GROUP BY town",
            );
            let plan = plan.unwrap();
            assert!(
                plan.physical().root.walk().all(|node| node.rows.is_finite()),
                "{figure}: {plan}"
            );
        }
    }
}

#[test]
fn odd_rows_do_no_harm() {
    let table = Arc::new(Table::new(
        "t",
        [Column::new("id", DataType::Int64), Column::new("day", DataType::Date)],
    ));
    assert_eq!(TableBuilder::new(table.clone()).finish().sample, None);
    let mut builder = TableBuilder::new(table);
    let odd = [
        i64::MIN.into(),
        i64::MAX.into(),
        f64::NAN.into(),
        "é".repeat(200).into(),
        "2020-01-01".into(),
        Value::Null,
    ];
    odd.iter().cartesian_product(&odd).for_each(|(a, b)| builder.add(&[a.clone(), b.clone()]));
    builder.add(&[]);
    let statistics = builder.finish();
    assert_eq!((statistics.rows, statistics.columns["day"].nulls), (Some(37.0), Some(7.0)));
}

#[test]
fn damaged_buckets_are_skipped_by_name() {
    for (key, fault) in [
        (r#""rows": [1, 2], "distinct": [1], "codes": "AA==""#, "rows and distinct"),
        (r#""rows": [1], "distinct": [1], "codes": "Bw==""#, "a bucket for each row"),
        (r#""rows": [1], "distinct": [1], "codes": "AAA=""#, "a bucket for each row"),
    ] {
        let text = format!(
            r#"{{"tables": {{"users": {{"sample_weights": [[1, 1]], "sample": {{"id": {{"bins": [[1, 1]], "codes": "AA=="}}}},
                "key_buckets": [{{"columns": ["id"], {key}}}]}}}}}}"#
        );
        let warnings = statistics_file::load(&text, &catalog(), &mut MemoryStatistics::new());
        let warning = warnings.unwrap().concat();
        assert!(warning.contains("key_buckets[0]") && warning.contains(fault), "{warning}");
    }
}
