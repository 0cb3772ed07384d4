use eggplan::ir::{MemoryCatalog, MemoryStatistics, PhysicalOp, TableStatistics};
use eggplan::sql::load_schema;
use eggplan::{Engine, Method, Optimizer, Plan};

use super::{checked, operators, shop};

/// Whether an index is searched from a value that another input gives.
fn seeks(plan: &Plan) -> bool {
    plan.physical().root.walk().any(|node| match &node.op {
        PhysicalOp::IndexScan(read) => {
            read.seek.lower.iter().chain(&read.seek.upper).any(|it| !it.value.columns().is_empty())
        }
        _ => false,
    })
}

#[test]
fn a_page_after_a_subquery_is_read_from_there_in_order() {
    let optimizer = shop().build().unwrap();
    for rest in [
        "total > (SELECT total FROM orders WHERE id = 2) ORDER BY total LIMIT 2",
        "total <= (SELECT region FROM customers WHERE name = 'a') ORDER BY total DESC LIMIT 2",
        "total > (SELECT total FROM orders WHERE id = 2) AND placed > 1 ORDER BY total LIMIT 2",
        "total BETWEEN (SELECT total FROM orders WHERE id = 1) AND (SELECT total FROM orders WHERE id = 2)
         ORDER BY total LIMIT 2",
        "customer = 1 AND placed < (SELECT placed FROM orders WHERE id = 2) ORDER BY placed DESC LIMIT 2",
    ] {
        let plan = checked(&optimizer, &format!("SELECT total, placed FROM orders WHERE {rest}"));
        assert!(seeks(&plan) && plan.cost() < 1e5, "{rest}\n{plan}");
        assert!(!operators(&plan).iter().any(|it| ["Sort", "TopN"].contains(it)), "{rest}\n{plan}");
    }
}

#[test]
fn a_lookup_gives_no_order_for_several_rows_or_against_the_engine() {
    let several =
        "SELECT total FROM orders, customers WHERE total > region AND name = 'a' ORDER BY total";
    checked(&shop().build().unwrap(), several);
    let forward = shop().engine(Engine::default().without(Method::BackwardScan)).build().unwrap();
    let sql = "SELECT total FROM orders WHERE total < (SELECT max(id) FROM customers) ORDER BY total DESC LIMIT 2";
    assert!(operators(&checked(&forward, sql)).contains(&"TopN"));
}

#[test]
fn a_bound_near_the_end_is_searched_for() {
    let (mut catalog, mut statistics) = (MemoryCatalog::new(), MemoryStatistics::new());
    load_schema(
        "CREATE TABLE mail (sent int, body text); CREATE INDEX ON mail (sent)",
        &mut catalog,
    )
    .unwrap();
    let mut mail = TableStatistics::default();
    mail.rows = Some(1e7);
    let sent = std::sync::Arc::make_mut(mail.columns.entry("sent".into()).or_default());
    (sent.min, sent.max) = (Some(0.into()), Some(5_000_000.into()));
    statistics.tables.insert("mail".into(), mail);
    let optimizer = Optimizer::builder(catalog).statistics(statistics).build().unwrap();
    for (test, is_selective) in [
        ("sent >= (SELECT max(sent) FROM mail) - 2", true),
        ("sent < (SELECT min(sent) + 2 FROM mail)", true),
        ("sent > (SELECT min(sent) FROM mail)", false),
    ] {
        let plan = checked(&optimizer, &format!("SELECT * FROM mail WHERE {test}"));
        assert_eq!(seeks(&plan), is_selective, "{test}\n{plan}");
    }
}
