//! Physical plans as data, so that each change of plan shows in a diff.
//!
//! `INSTA_UPDATE=always cargo test -p eggplan-benches --test plans` accepts the new ones.

use eggplan::ir::{MemoryCatalog, MemoryStatistics};
use eggplan::{Optimizer, statistics_file};
use eggplan_benches::workloads;
use itertools::Itertools;
use serde_json::{Value, json};

#[test]
fn tpch() {
    let workload = workloads::generated(0.01);
    let plan = |(name, sql): &(String, String)| {
        format!("-- query {name}\n{}", workload.optimizer.plan_sql(sql).unwrap())
    };
    insta::assert_snapshot!(workload.queries.iter().map(plan).join("\n\n"));
}

/// Queries whose cheapest plan takes several rules, or a join order that knows the access paths.
#[test]
fn rivals() {
    let file: Value = toml::from_str(include_str!("rivals.toml")).unwrap();
    let plan = |case: &Value| {
        let text = |key: &str| case[key].as_str().unwrap();
        let (mut catalog, mut statistics) = (MemoryCatalog::new(), MemoryStatistics::new());
        eggplan::sql::load_schema(text("schema"), &mut catalog).unwrap();
        let figures = json!({ "tables": case["stats"] }).to_string();
        statistics_file::load(&figures, &catalog, &mut statistics).unwrap();
        let optimizer = Optimizer::builder(catalog).statistics(statistics).build().unwrap();
        format!("-- {}\n{}", text("name"), optimizer.plan_sql(text("query")).unwrap())
    };
    insta::assert_snapshot!(file["case"].as_array().unwrap().iter().map(plan).join("\n\n"));
}
