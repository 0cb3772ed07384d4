//! The flags that `explain`, `rewrite` and `run` share, and the planning that they ask for.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use eggplan::ir::{MemoryCatalog, MemoryStatistics};
use eggplan::sql::{Binder, Dialect, Statement};
use eggplan::{Engine, Optimizer, Options, Plan};
use eggplan_session::{Hints, JoinHint, Target, declared_views, views_behind};

use crate::source::{Source, SourceArgs};
use crate::substrait::Given;
use crate::text::Text;

#[derive(Args)]
pub(crate) struct PlanArgs {
    #[command(flatten)]
    query: QueryArgs,

    #[command(flatten)]
    choices: ChoiceArgs,

    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct QueryArgs {
    /// The query
    sql: Option<String>,

    /// Read the query from a file, or from standard input for `-`
    #[arg(long, short, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Read the query from a Substrait plan, as protobuf or JSON, or from standard input for `-`
    #[arg(long, value_name = "FILE", conflicts_with = "db")]
    substrait: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Planning")]
struct ChoiceArgs {
    /// Take a materialized view wherever one can answer, whatever it costs
    #[arg(long)]
    prefer_views: bool,

    /// Join the tables in the order written
    #[arg(long)]
    keep_join_order: bool,

    /// Read this materialized view, whatever it costs (may repeat)
    #[arg(long, value_name = "VIEW")]
    force_view: Vec<String>,

    /// Never use this materialized view (may repeat)
    #[arg(long, value_name = "VIEW")]
    forbid_view: Vec<String>,

    /// Read this index whatever it costs, or read one alias only through it (may repeat)
    #[arg(long, value_name = "[ALIAS:]INDEX")]
    force_index: Vec<String>,

    /// Never read this index, or never for one alias (may repeat)
    #[arg(long, value_name = "[ALIAS:]INDEX")]
    forbid_index: Vec<String>,

    /// Join these aliases by hash, merge, loop, lookup or apply, as in `hash:o,c` (may repeat)
    #[arg(long, value_name = "METHOD:ALIASES")]
    force_join: Vec<JoinHint>,

    /// Switch a rule off (may repeat)
    #[arg(long, value_name = "RULE")]
    disable_rule: Vec<String>,

    /// Stop exploring after this much work, and take the best plan so far
    #[arg(long, value_name = "N")]
    work_budget: Option<u64>,
}

/// A query that binds, and an optimizer that is ready to plan it.
pub(crate) struct Planner {
    pub(crate) source: Source,
    /// It is empty if a plan is `given`.
    pub(crate) sql: Text,
    pub(crate) given: Option<Given>,
    pub(crate) statement: Statement,
    pub(crate) options: Options,
    pub(crate) optimizer: Optimizer,
    disabled_rules: Vec<String>,
}

impl PlanArgs {
    /// Loads the catalog and the query. Without a `dialect` it plans for the engine that holds the
    /// data, or else for one that has every operator.
    pub(crate) fn planner(&self, dialect: Option<Dialect>) -> Result<Planner> {
        self.planner_for(dialect, None)
    }

    /// The same, perhaps for an engine that has no dialect.
    pub(crate) fn planner_for(
        &self,
        dialect: Option<Dialect>,
        own: Option<Engine>,
    ) -> Result<Planner> {
        let sql = self.query.text()?;
        let mut source = self.source.load(dialect)?;
        let given = self.query.substrait.as_ref().map(|path| Given::read(path, &*source.catalog()));
        let given = given.transpose()?;
        let statement = match &given {
            Some(given) => given.imported.query().clone().into(),
            None => source.bind(&sql)?,
        };
        let statistics = source.statistics(&statement.query)?;
        let engine = own.unwrap_or_else(|| engine(dialect.or(source.dialect())));
        let disabled_rules = self.choices.disable_rule.clone();
        let optimizer = optimizer(source.catalog(), statistics, engine, &disabled_rules)?;
        let options = self.choices.options(&source.catalog())?;
        Ok(Planner { source, sql, given, statement, options, optimizer, disabled_rules })
    }
}

fn optimizer(
    catalog: Arc<MemoryCatalog>,
    statistics: MemoryStatistics,
    engine: Engine,
    disabled_rules: &[String],
) -> Result<Optimizer> {
    let builder = Optimizer::builder(catalog).statistics(statistics).engine(engine);
    Ok(disabled_rules.iter().fold(builder, |builder, rule| builder.disable_rule(rule)).build()?)
}

impl QueryArgs {
    fn text(&self) -> Result<Text> {
        match &self.file {
            Some(path) => Text::read(path),
            None => {
                Ok(Text { name: "query".into(), content: self.sql.clone().unwrap_or_default() })
            }
        }
    }
}

impl ChoiceArgs {
    fn options(&self, catalog: &MemoryCatalog) -> Result<Options> {
        let mut hints = Hints::default();
        (hints.force_view, hints.forbid_view) = (self.force_view.clone(), self.forbid_view.clone());
        (hints.force_index, hints.forbid_index) =
            (self.force_index.clone(), self.forbid_index.clone());
        hints.force_join = self.force_join.clone();
        let options =
            self.work_budget.into_iter().fold(hints.options(catalog)?, Options::work_budget);
        Ok(options.prefer_views(self.prefer_views).keep_join_order(self.keep_join_order))
    }
}

pub(crate) fn engine(dialect: Option<Dialect>) -> Engine {
    dialect.map_or(Target::Any, Target::Sql).engine()
}

impl Planner {
    /// Refuses a statement that would write or lock, or has parameters, on behalf of `what`.
    pub(crate) fn require_runnable(&self, what: &str) -> Result<()> {
        let query = &self.statement.query;
        let locks = query.root.walk().any(|rel| matches!(rel.op(), eggplan::ir::Op::Lock(_)));
        let write = query.writes().next().map(|write| write.name().to_uppercase());
        match write.or(locks.then(|| "FOR UPDATE or FOR SHARE".into())) {
            Some(clause) => {
                anyhow::bail!("{what} only reads, and refuses {clause}: use explain or rewrite")
            }
            None if query.parameters.is_empty() => Ok(()),
            None => anyhow::bail!("{what} has no values for parameters: write them as constants"),
        }
    }

    pub(crate) fn plan(&self, options: &Options) -> Result<Plan> {
        Ok(self.optimizer.plan_with(&self.statement.query, options)?)
    }

    /// The query as optimized SQL.
    pub(crate) fn rewrite(self, dialect: Dialect) -> Result<String> {
        if let Some(file) = self.source.file().filter(|_| dialect == Dialect::Sqlite) {
            return file.rewrite(
                &self.sql.content,
                &self.statement,
                &self.options,
                |catalog, sampled| {
                    let statistics = self.source.with_statistics_files(sampled)?;
                    optimizer(catalog, statistics, Engine::of(dialect), &self.disabled_rules)
                },
            );
        }
        let planner = self.for_elsewhere();
        let plan = planner.plan(&planner.options)?;
        planner.require_sql(&plan)?;
        Ok(plan.to_sql(dialect)?)
    }

    /// Keeps plans from reading a SQLite file's pending changes, which no other engine has.
    pub(crate) fn for_elsewhere(self) -> Self {
        let behind = views_behind(&self.source.catalog());
        let options = self.options.veto_views(move |view| {
            behind.contains(&view.table.name).then(|| "only SQLite can read its changes".into())
        });
        Self { options, ..self }
    }

    /// The views that a plan reads, and those whose counts it reads.
    pub(crate) fn views(&self, plan: &Plan) -> Vec<String> {
        declared_views(&*self.source.catalog(), plan.views())
    }

    /// The least time, in `repeat` tries, from the query's text to its plan.
    pub(crate) fn time(&self, repeat: u32) -> Result<Duration> {
        let binder = Binder::new(self.optimizer.catalog()).reading(self.source.reading);
        let mut least = Duration::MAX;
        for _ in 0..repeat {
            let start = Instant::now();
            let query = match &self.given {
                Some(given) => given.read_again(self.optimizer.catalog())?,
                None => binder.bind(&self.sql.content)?,
            };
            let _plan = self.optimizer.plan_with(&query, &self.options)?;
            least = least.min(start.elapsed());
        }
        Ok(least)
    }
}
