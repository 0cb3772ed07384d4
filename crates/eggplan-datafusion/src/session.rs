//! Makes DataFusion's physical planner keep eggplan's joins as they are.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{CatalogProviderList, Session};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::config::{ConfigOptions, TableOptions};
use datafusion::execution::TaskContext;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::registry::ExtensionTypeRegistryRef;
use datafusion::logical_expr::{
    AggregateUDF, Expr, HigherOrderUDF, LogicalPlan, ScalarUDF, WindowUDF,
};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::operator_statistics::StatisticsRegistry;
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use datafusion::prelude::SessionConfig;

/// Says which hash joins should build one table for all partitions, which saves repartitioning the
/// probe side. DataFusion would judge that by its own estimates, which are poor above a join.
///
/// A join is recognized by the names of its first keys. A mix-up can cost time, but not rows.
#[derive(Debug)]
pub(crate) struct BuildSides {
    is_small: HashMap<(String, String), bool>,
    small_rows: f64,
    partitions: f64,
}

impl BuildSides {
    pub(crate) fn new(config: &ConfigOptions) -> Self {
        Self {
            is_small: HashMap::new(),
            small_rows: config.optimizer.hash_join_single_partition_threshold_rows as f64,
            partitions: config.execution.target_partitions as f64,
        }
    }

    pub(crate) fn note(&mut self, on: &[(Expr, Expr)], build_rows: f64, probe_rows: f64) {
        let Some((build, probe)) = on.first() else { return };
        let name =
            |key: &Expr| key.try_as_col().map_or_else(|| key.to_string(), |c| c.name.clone());
        // One thread builds a shared table, so it may take as long as one partition's probing.
        let limit = self.small_rows.max(probe_rows / self.partitions);
        let small = self.small_rows > 0.0 && build_rows < limit;
        *self.is_small.entry((name(build), name(probe))).or_insert(true) &= small;
    }

    fn shares_table(&self, join: &HashJoinExec) -> Option<bool> {
        let name = |key: &Arc<dyn PhysicalExpr>| Some(key.downcast_ref::<Column>()?.name().into());
        let (build, probe) = join.on().first()?;
        self.is_small.get(&(name(build)?, name(probe)?)).copied()
    }
}

impl PhysicalOptimizerRule for BuildSides {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let settled = plan.transform_up(|node| match node.downcast_ref::<HashJoinExec>() {
            Some(join)
                if *join.partition_mode() == PartitionMode::Auto
                    && self.shares_table(join) == Some(true) =>
            {
                let join = join.builder().with_partition_mode(PartitionMode::CollectLeft);
                Ok(Transformed::yes(Arc::new(join.build()?) as _))
            }
            _ => Ok(Transformed::no(node)),
        })?;
        Ok(settled.data)
    }

    fn name(&self) -> &str {
        "eggplan_build_sides"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// The user's session as the physical planner sees it for one of eggplan's plans. The session
/// itself keeps its settings, so a fallback gets exactly the plan of stock DataFusion.
pub(crate) struct SettledJoins<'a> {
    inner: &'a dyn Session,
    config: SessionConfig,
    rules: Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>>,
    table_options: TableOptions,
}

impl<'a> SettledJoins<'a> {
    pub(crate) fn new(inner: &'a dyn Session, build_sides: BuildSides) -> Self {
        let mut config = inner.config().clone();
        config.options_mut().optimizer.join_reordering = false;
        let mut rules = inner.physical_optimizers().to_vec();
        rules.insert(0, Arc::new(build_sides));
        Self { inner, config, rules, table_options: inner.table_options().clone() }
    }
}

macro_rules! delegate {
    ($(fn $method:ident(&self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {$(
        fn $method(&self $(, $argument: $type)*) -> $result {
            self.inner.$method($($argument),*)
        }
    )*};
}

#[async_trait]
impl Session for SettledJoins<'_> {
    fn config(&self) -> &SessionConfig {
        &self.config
    }

    fn physical_optimizers(&self) -> &[Arc<dyn PhysicalOptimizerRule + Send + Sync>] {
        &self.rules
    }

    fn table_options(&self) -> &TableOptions {
        &self.table_options
    }

    fn table_options_mut(&mut self) -> &mut TableOptions {
        &mut self.table_options
    }

    async fn create_physical_plan(&self, plan: &LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
        self.inner.create_physical_plan(plan).await
    }

    delegate! {
        fn session_id(&self) -> &str;
        fn catalog_list(&self) -> Arc<dyn CatalogProviderList>;
        fn query_planner(&self) -> Arc<dyn QueryPlanner + Send + Sync>;
        fn optimize(&self, plan: &LogicalPlan) -> Result<LogicalPlan>;
        fn statistics_registry(&self) -> Option<&StatisticsRegistry>;
        fn create_physical_expr(&self, expr: Expr, on: &DFSchema) -> Result<Arc<dyn PhysicalExpr>>;
        fn scalar_functions(&self) -> &HashMap<String, Arc<ScalarUDF>>;
        fn higher_order_functions(&self) -> &HashMap<String, Arc<HigherOrderUDF>>;
        fn aggregate_functions(&self) -> &HashMap<String, Arc<AggregateUDF>>;
        fn window_functions(&self) -> &HashMap<String, Arc<WindowUDF>>;
        fn extension_type_registry(&self) -> &ExtensionTypeRegistryRef;
        fn runtime_env(&self) -> &Arc<RuntimeEnv>;
        fn execution_props(&self) -> &ExecutionProps;
        fn as_any(&self) -> &dyn Any;
        fn task_ctx(&self) -> Arc<TaskContext>;
    }
}
