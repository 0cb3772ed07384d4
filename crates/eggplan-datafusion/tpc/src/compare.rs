//! Checks that a query gives the same result in both sessions.

use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{ScalarValue, exec_err};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::prelude::{DataFrame, SessionContext};

use crate::Sessions;

/// Sums of floats depend on the order of their terms.
const FLOAT_TOLERANCE: f64 = 1e-9;

/// Runs `sql` in both sessions, and gives the number of rows. Any difference in names, types,
/// nullability, values or order is an error.
pub async fn compare(sessions: &Sessions, sql: &str) -> Result<usize> {
    let stock =
        run(&sessions.stock, sql).await.map_err(|error| error.context("without eggplan"))?;
    let optimized = run(&sessions.optimized, sql).await?;
    // DataFusion's batches are sometimes more nullable than its plan said. Either will do.
    let plan = sessions.stock.sql(sql).await?.into_optimized_plan()?;
    if let (Some(expected), Some(found)) = (stock.first(), optimized.first()) {
        let (expected, found) = (expected.schema(), found.schema());
        let allowed = expected.fields().iter().zip(plan.schema().fields());
        if expected.fields().len() != found.fields().len()
            || allowed.zip(found.fields()).any(|((a, b), found)| found != a && found != b)
        {
            return exec_err!("the columns are {found}, not {expected}");
        }
    }
    let (stock, optimized) = (rows(&stock)?, rows(&optimized)?);
    if stock.len() != optimized.len() {
        return exec_err!("there are {} rows, not {}", optimized.len(), stock.len());
    }
    for (number, (expected, found)) in stock.iter().zip(&optimized).enumerate() {
        if !expected.iter().zip(found).all(|(expected, found)| is_same(expected, found)) {
            return exec_err!("row {} is {found:?}, not {expected:?}", number + 1);
        }
    }
    Ok(stock.len())
}

async fn run(context: &SessionContext, sql: &str) -> Result<Vec<RecordBatch>> {
    without_ties(context.sql(sql).await?)?.collect().await
}

/// Orders by every column after the query's own keys, so that only one result is right.
fn without_ties(query: DataFrame) -> Result<DataFrame> {
    let by_all = |plan: &LogicalPlan| -> Vec<_> {
        plan.schema().iter().map(|column| Expr::from(column).sort(true, false)).collect()
    };
    let (state, plan) = query.into_parts();
    let plan = plan.transform_down(|node| match node {
        LogicalPlan::Sort(mut sort) => {
            sort.expr.extend(by_all(&sort.input));
            Ok(Transformed::new(LogicalPlan::Sort(sort), true, TreeNodeRecursion::Stop))
        }
        LogicalPlan::Limit(_) | LogicalPlan::Projection(_) => Ok(Transformed::no(node)),
        _ => Ok(Transformed::new(node, false, TreeNodeRecursion::Stop)),
    })?;
    let keys = by_all(&plan.data);
    let query = DataFrame::new(state, plan.data);
    if plan.transformed { Ok(query) } else { query.sort(keys) }
}

fn rows(batches: &[RecordBatch]) -> Result<Vec<Vec<ScalarValue>>> {
    let all = batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
    all.map(|(batch, row)| {
        batch.columns().iter().map(|column| ScalarValue::try_from_array(column, row)).collect()
    })
    .collect()
}

fn is_same(expected: &ScalarValue, found: &ScalarValue) -> bool {
    match (expected, found) {
        (ScalarValue::Float64(Some(a)), ScalarValue::Float64(Some(b))) if a.is_finite() => {
            (a - b).abs() <= FLOAT_TOLERANCE * a.abs()
        }
        _ => expected == found,
    }
}
