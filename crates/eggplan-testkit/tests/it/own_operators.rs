//! The checker runs an embedder's operators, and catches a wrong promise about one.

use eggplan::Optimizer;
use eggplan::ir::build::{QueryBuilder, col, lit};
use eggplan::ir::{Catalog, Extension, Operator, Query};
use eggplan_testkit::{CheckError, Checker, Executor, Row, RunError};

use crate::fixtures::{SCHEMA, catalog};

/// Keeps the rows in which its argument is greatest.
#[derive(Debug)]
pub(crate) struct Best {
    pub(crate) claims_to_commute: bool,
}

impl Operator for Best {
    fn name(&self) -> &str {
        "Best"
    }

    fn commutes_with_filters(&self) -> bool {
        self.claims_to_commute
    }

    fn is_volatile(&self) -> bool {
        false
    }
}

fn best(_: &Best, used: &Extension, inputs: &[Vec<Row>]) -> Result<Vec<Row>, RunError> {
    let score = |row: &Row| row.evaluate(&used.arguments[0]);
    let top = inputs[0].iter().map(score).collect::<Result<Vec<_>, _>>()?.into_iter().max();
    Ok(inputs[0].iter().filter(|row| score(row).ok() == top).cloned().collect())
}

pub(crate) fn best_orders(catalog: &dyn Catalog, operator: Best) -> Query {
    let builder = QueryBuilder::new(catalog);
    let orders = builder.scan("orders").unwrap();
    let mut extension = Extension::new(operator);
    extension.arguments = vec![col("total")];
    extension.passed = orders.column("id").unwrap().columns().clone();
    let best = orders.operator(extension, []).unwrap();
    best.filter(col("id").greater_than(lit(1))).unwrap().build().unwrap()
}

#[test]
fn a_wrong_promise_about_an_operator_is_caught() {
    let optimizer = Optimizer::builder(catalog(SCHEMA)).build().unwrap();
    let query = |claims_to_commute| best_orders(optimizer.catalog(), Best { claims_to_commute });
    let unaware = Checker::new(&optimizer);
    assert!(matches!(
        unaware.check(&query(false)),
        Err(CheckError::Running(RunError::Unsupported(_)))
    ));

    let checker = unaware.executor(Executor::new().with_operator(best));
    assert!(checker.check(&query(false)).unwrap().operators.contains("Best"));
    let Err(CheckError::Wrong(found)) = checker.check(&query(true)) else { panic!("not caught") };
    assert!(found.rules.is_empty());
    assert_eq!(found.data.rows(&"orders".into()).len(), 2);
}
