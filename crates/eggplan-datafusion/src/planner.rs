//! The hook in DataFusion. A `QueryPlanner` runs once for each statement, after the logical rules.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{RecordBatch, StringArray};
use datafusion::catalog::Session;
use datafusion::common::Result as DataFusionResult;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::source_as_provider;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{Analyze, Explain, LogicalPlan, WriteOp};
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{ExecutionPlan, collect};
use eggplan::{Options, Plan};

use crate::catalog::{Tables, Versions, Views};
use crate::error::Result;
use crate::rewrite::Rewriter;
use crate::session::SettledJoins;

type Physical = Arc<dyn ExecutionPlan>;

pub(crate) struct Planner {
    /// The planner that the session had, which still makes the physical plan.
    pub(crate) inner: Arc<dyn QueryPlanner + Send + Sync>,
    pub(crate) tables: Arc<Tables>,
    pub(crate) views: Views,
    pub(crate) versions: Option<Versions>,
    pub(crate) options: Options,
    pub(crate) strict: bool,
}

impl fmt::Debug for Planner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Eggplan");
        fields.field("inner", &self.inner).field("strict", &self.strict).finish_non_exhaustive()
    }
}

#[async_trait]
impl QueryPlanner for Planner {
    async fn create_physical_plan(
        &self,
        statement: &LogicalPlan,
        session: &dyn Session,
    ) -> DataFusionResult<Physical> {
        let query = match statement {
            LogicalPlan::Explain(explain) if !explain.logical_optimization_succeeded => {
                return self.inner.create_physical_plan(statement, session).await;
            }
            LogicalPlan::Explain(explain) => &explain.plan,
            LogicalPlan::Analyze(analyze) => &analyze.input,
            query => query,
        };
        let outcome = self.optimize(statement, query, session).await;
        // A `MemTable` updates and deletes while it is being planned, even for an `EXPLAIN`.
        if changes_rows(query) || !matches!(statement, LogicalPlan::Explain(_)) {
            self.note_write(query);
        }
        match outcome {
            Ok((physical, plans)) => {
                annotate(statement, physical, session, || describe(&plans)).await
            }
            Err(error) => {
                // If DataFusion cannot run the query either, its own error says why.
                let physical = self.inner.create_physical_plan(statement, session).await?;
                if self.strict {
                    return Err(error.into());
                }
                tracing::warn!(%error, "fell back to DataFusion's own plan");
                let note = || format!("fell back to DataFusion's own plan: {error}");
                annotate(statement, physical, session, note).await
            }
        }
    }
}

impl Planner {
    async fn optimize(
        &self,
        statement: &LogicalPlan,
        query: &LogicalPlan,
        session: &dyn Session,
    ) -> Result<(Physical, Vec<Plan>)> {
        // DataFusion reads the rows to change off the shape of these plans, so that must stay.
        if changes_rows(query) {
            return Ok((self.inner.create_physical_plan(statement, session).await?, Vec::new()));
        }
        let read = self.tables.meet_all(query, session).await?;
        if self.catch_up(read, session).await {
            self.tables.meet_all(query, session).await?;
        }
        let built = self.views.optimizer(&self.tables, session)?;
        let rewriter = Rewriter::new(session, &self.tables, built.templates.clone());
        let rewritten = rewriter.run(query, &built.optimizer, &self.options)?;
        tracing::debug!(plan = describe(&rewritten.plans), "planned a query");
        let statement = match statement {
            LogicalPlan::Explain(explain) => {
                LogicalPlan::Explain(Explain { plan: rewritten.logical.into(), ..explain.clone() })
            }
            LogicalPlan::Analyze(analyze) => {
                LogicalPlan::Analyze(Analyze { input: rewritten.logical.into(), ..analyze.clone() })
            }
            _ => rewritten.logical,
        };
        let session = SettledJoins::new(session, rewritten.build_sides);
        Ok((self.inner.create_physical_plan(&statement, &session).await?, rewritten.plans))
    }

    fn note_write(&self, query: &LogicalPlan) {
        if let LogicalPlan::Dml(write) = query
            && let Ok(provider) = source_as_provider(&write.target)
        {
            self.distrust(&provider, write.op == WriteOp::Insert(InsertOp::Append));
        }
    }
}

/// Whether this is a write other than an `INSERT`.
fn changes_rows(query: &LogicalPlan) -> bool {
    matches!(query, LogicalPlan::Dml(write) if !matches!(write.op, WriteOp::Insert(_)))
}

fn describe(plans: &[Plan]) -> String {
    if plans.is_empty() {
        return "nothing to optimize".to_owned();
    }
    plans.iter().rev().map(Plan::to_string).collect::<Vec<_>>().join("\n")
}

/// Adds a row named `eggplan` to the result of an `EXPLAIN`.
async fn annotate(
    statement: &LogicalPlan,
    physical: Physical,
    session: &dyn Session,
    note: impl FnOnce() -> String,
) -> DataFusionResult<Physical> {
    if !matches!(statement, LogicalPlan::Explain(_) | LogicalPlan::Analyze(_)) {
        return Ok(physical);
    }
    let schema = physical.schema();
    let cells =
        ["eggplan".to_owned(), note()].map(|text| Arc::new(StringArray::from(vec![text])) as _);
    let mut rows = vec![RecordBatch::try_new(schema.clone(), cells.into())?];
    if matches!(statement, LogicalPlan::Analyze(_)) {
        // This one runs the query, which must wait until the user asks for the rows.
        let note = MemorySourceConfig::try_new_exec(&[rows], schema, None)?;
        return UnionExec::try_new(vec![note, physical]);
    }
    rows.extend(collect(physical, session.task_ctx()).await?);
    Ok(MemorySourceConfig::try_new_exec(&[rows], schema, None)?)
}
