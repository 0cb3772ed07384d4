//! Queries and plans come back from serde as they went in.

use eggplan::Optimizer;
use eggplan::ir::build::{QueryBuilder, col, lit};
use eggplan::ir::{AggregateFunction, DataType, PhysicalPlan, Query, ScalarFunction, Volatility};
use eggplan::sql::{Dialect, print};
use serde_json::{Value, from_str, from_value, json, to_value};

use crate::fixtures::{SCHEMA, catalog};
use crate::own_operators::{Best, best_orders};

#[track_caller]
pub(crate) fn assert_round_trip(query: &Query, plan: &PhysicalPlan) {
    let restored: Query = from_value(to_value(query).unwrap()).unwrap();
    assert_eq!((&restored.root, &restored.outputs), (&query.root, &query.outputs));
    assert_eq!(restored.root.volatility(), query.root.volatility());
    let restored: PhysicalPlan = from_value(to_value(plan).unwrap()).unwrap();
    assert_eq!((&restored.root, &restored.order), (&plan.root, &plan.order));
    assert_eq!(format!("{:?}", restored.columns), format!("{:?}", plan.columns));
}

#[test]
fn constants_and_the_embedders_own_parts_survive() {
    let optimizer = Optimizer::builder(catalog(SCHEMA)).build().unwrap();
    let sql = "SELECT 1.10, 'NaN'::float8, '-0'::float8, '-inf'::float8, '\\x00ff'::bytea,
               interval '1 month 2 hours', timestamp '2020-01-02 03:04:05.678', $1 + 1";
    let builder = QueryBuilder::new(optimizer.catalog());
    let tax = ScalarFunction::new("tax", DataType::Int32).with_volatility(Volatility::Stable);
    let sketch = AggregateFunction::new("sketch", DataType::other("hll")).rolls_up_by_itself();
    let call = sketch.call(vec![tax.of([col("total"), lit(19)])]);
    let own =
        builder.scan("orders").and_then(|orders| orders.aggregate_all([("s", call)])?.build());
    for query in [
        eggplan::sql::bind(sql, optimizer.catalog()).unwrap(),
        own.unwrap(),
        best_orders(optimizer.catalog(), Best { claims_to_commute: false }),
    ] {
        assert_round_trip(&query, optimizer.plan(&query).unwrap().physical());
    }
}

#[test]
fn a_document_that_cannot_be_trusted_is_refused() {
    let query = eggplan::sql::bind("SELECT lower(name) FROM customers", &catalog(SCHEMA)).unwrap();
    let refusal = |pointer: &str, value| {
        let mut document = to_value(&query).unwrap();
        *document.pointer_mut(pointer).unwrap() = value;
        from_value::<Query>(document).unwrap_err().to_string()
    };
    assert!(refusal("/version", json!(3)).contains("format version 3"));
    assert!(refusal("/root/inputs", json!([])).contains("expected 1 inputs"));
    assert!(refusal("/outputs/0/column", json!(4_000_000_000_u64)).contains("is over"));
}

/// Whether `new` has all that `old` has. It may have further fields.
fn holds_all(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old.iter().all(|(key, old)| {
            key == "version" || new.get(key).is_some_and(|new| holds_all(new, old))
        }),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds_all(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn a_query_and_a_plan_of_version_1_open_whole() {
    let stored: Value = from_str(include_str!("stored/plan_version_1.json")).unwrap();
    let plan: PhysicalPlan = from_value(stored.clone()).unwrap();
    assert!(holds_all(&to_value(&plan).unwrap(), &stored));

    // The one change is that `'english'` is marked as having no type, which it never had.
    let text = include_str!("stored/query_version_1.json");
    let english = r#"{"Text":"english"}},"data_type":"#;
    let migrated = text.replace(&format!(r#"{english}"Text""#), &format!(r#"{english}"Unknown""#));
    let query: Query = from_str(text).unwrap();
    assert!(holds_all(&to_value(&query).unwrap(), &from_str(&migrated).unwrap()));
    let sql = print(&query, Dialect::Postgres).unwrap();
    assert!(sql.contains("to_tsvector('english', ") && sql.contains("> '2024-01-01'"), "{sql}");
}
