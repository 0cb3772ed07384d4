//! A saved plan gets its functions and operators back from a registry.

use eggplan::Optimizer;
use eggplan::ir::build::{QueryBuilder, col};
use eggplan::ir::{
    AggregateFunction, Catalog, Column, DataType, Extension, Functions, MemoryCatalog, Operator,
    PhysicalPlan, Query, Registry, ScalarFunction, TableFunction, Value, Volatility,
};
use eggplan::sql::{bind, load_schema};
use eggplan_testkit::{Database, Executor, RunError};
use serde_json::{from_str, to_string};

use crate::own_operators::{Best, best_orders};

/// Keeps as many rows as it says.
#[derive(Debug)]
struct Few(usize);

impl Operator for Few {
    fn name(&self) -> &str {
        "Few"
    }

    fn save(&self) -> Option<String> {
        Some(self.0.to_string())
    }
}

fn giving(name: &str, parameters: &[DataType], result: i32) -> ScalarFunction {
    let function = ScalarFunction::new(name, DataType::Int32).with_parameters(parameters);
    function.with_volatility(Volatility::Stable).with_evaluation(move |_| Ok(result.into()))
}

fn catalog() -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    let functions = catalog.functions_mut();
    functions.add_scalar(giving("tax", &[DataType::Int32], 19));
    functions.add_operator(giving("<->", &[DataType::Int32, DataType::Int32], 1));
    functions.add_operator(giving("<->", &[DataType::Date, DataType::Date], 2));
    let tally = AggregateFunction::new("tally", DataType::Int64);
    functions.add_aggregate(tally.with_evaluation(|rows| Ok((rows.len() as i64).into())));
    let once = TableFunction::new("once", [Column::new("n", DataType::Int32)]);
    functions.add_table(once.with_evaluation(|_| Ok(vec![vec![1.into()]])));
    load_schema("CREATE TABLE orders (id int, total int, day date)", &mut catalog).unwrap();
    catalog
}

fn saved(query: &Query) -> String {
    to_string(Optimizer::builder(catalog()).build().unwrap().plan(query).unwrap().physical())
        .unwrap()
}

fn data() -> Database {
    let mut data = Database::new();
    let day = Value::from("2020-01-01").cast(&DataType::Date).unwrap();
    data.insert("orders", (0..3).map(|id| vec![id.into(), 5.into(), day.clone()]));
    data
}

fn read(registry: &Registry, text: &str) -> Result<PhysicalPlan, String> {
    registry.read(|| from_str(text)).map_err(|error| error.to_string())
}

#[test]
fn functions_get_their_code_back() {
    let catalog = catalog();
    let sql =
        "SELECT max(tax(total)), max(id <-> total), max(day <-> day), tally(n) FROM orders, once()";
    let query = bind(sql, &catalog).unwrap();
    let (text, registry) = (saved(&query), Registry::new(catalog.functions()));
    let expected = [[19, 1, 2, 3].map(Value::from)];
    assert_eq!(Executor::new().run(&read(&registry, &text).unwrap(), &data()).unwrap(), expected);
    let restored: Query = registry.read(|| from_str(&to_string(&query).unwrap())).unwrap();
    assert_eq!(Executor::new().run_query(&restored, &data()).unwrap(), expected);

    let without = Executor::new().run(&from_str(&text).unwrap(), &data());
    assert!(matches!(without, Err(RunError::Unsupported(_))));
    let error = read(&Registry::new(Functions::builtin()), &text).unwrap_err();
    assert!(error.contains("the registry has no function"), "{error}");
    let mut changed = catalog.functions().clone();
    changed.add_scalar(giving("tax", &[DataType::Int32], 19).with_volatility(Volatility::Volatile));
    let error = read(&Registry::new(&changed), &text).unwrap_err();
    assert!(error.contains("the function tax is not declared as it was"), "{error}");

    // A function that is only carried through to the engine needs no entry.
    let carried = bind("SELECT to_tsvector('english', total::text) FROM orders", &catalog).unwrap();
    read(&registry, &saved(&carried)).unwrap();
}

#[test]
fn operators_get_their_types_back() {
    let catalog = catalog();
    let builder = QueryBuilder::new(&catalog);
    let orders = builder.scan("orders").unwrap();
    let mut few = Extension::new(Few(2));
    (few.arguments, few.passed) =
        (vec![col("id")], orders.column("total").unwrap().columns().clone());
    let text = saved(&orders.operator(few, []).unwrap().build().unwrap());

    let empty = Registry::new(catalog.functions());
    let registry = empty.clone().with_operator("Few", |saved| saved.parse().map(Few));
    let executor =
        Executor::new().with_operator(|it: &Few, _, inputs| Ok(inputs[0][..it.0].to_vec()));
    assert_eq!(executor.run(&read(&registry, &text).unwrap(), &data()).unwrap().len(), 2);
    assert!(read(&empty, &text).unwrap_err().contains("the registry has no operator Few"));
    let error = read(&registry, &text.replace(r#""saved":"2""#, r#""saved":"x""#)).unwrap_err();
    assert!(error.contains("the operator Few cannot be read: invalid digit"), "{error}");

    // One that saves nothing must come back with the same `Debug` text.
    let text = saved(&best_orders(&catalog, Best { claims_to_commute: false }));
    let making = |claims_to_commute| {
        let restore = move |_: &str| Ok::<_, String>(Best { claims_to_commute });
        read(&empty.clone().with_operator("Best", restore), &text)
    };
    assert!(making(false).is_ok());
    assert!(making(true).unwrap_err().contains("is not declared as it was"));
}
