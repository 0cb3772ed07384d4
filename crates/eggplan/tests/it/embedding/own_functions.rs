use eggplan::Optimizer;
use eggplan::ir::{
    DataType, JoinKind, MemoryCatalog, NullBehavior, Op, ScalarFunction, Volatility,
};
use eggplan::sql::load_schema;

use super::{SHOP, checked};

#[test]
fn a_function_that_rejects_nulls_makes_an_outer_join_inner() {
    let is_outer = |nulls| {
        let function = ScalarFunction::new("is_one", DataType::Boolean)
            .with_volatility(Volatility::Immutable)
            .with_null_behavior(nulls)
            .with_evaluation(|values| Ok(values[0].as_f64().is_none_or(|it| it == 1.0).into()));
        let mut catalog = MemoryCatalog::new();
        catalog.functions_mut().add_scalar(function);
        load_schema(SHOP, &mut catalog).unwrap();
        let sql = "SELECT note FROM orders LEFT JOIN items ON order_id = id WHERE is_one(price)";
        let query = checked(&Optimizer::builder(catalog).build().unwrap(), sql).to_query();
        query.root.walk().any(|rel| matches!(rel.op(), Op::Join(it) if it.kind == JoinKind::Left))
    };
    assert!(is_outer(NullBehavior::Unknown));
    assert!(!is_outer(NullBehavior::Propagates));
}
