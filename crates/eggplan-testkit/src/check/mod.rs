//! Runs many of a query's plans against the query as it is written.

mod expected;
mod report;

use std::sync::Arc;

use eggplan::ir::{MaterializedView, Name, PhysicalOp, Query};
use eggplan::{Optimizer, Options, Plan};
use expected::Expected;
pub use report::{CheckError, Counterexample, Fault, Report};

use crate::{DataGenerator, Database, Executor, RunError};

/// How many plans must pass before a fault counts as gone with a rule.
const PLANS_TO_ACQUIT: usize = 100;

/// Checks an optimizer's rules and search by running their plans.
///
/// It takes the cheapest plan and a sample of all the others in the memo, since a wrong plan that
/// loses today wins under other statistics. Each runs on generated data, and must give the rows
/// of the query as written, and the orders and distributions that its operators claim.
#[derive(Clone, Debug)]
#[must_use]
pub struct Checker<'a> {
    optimizer: &'a Optimizer,
    options: Options,
    executor: Executor,
    views: Vec<Arc<MaterializedView>>,
    data: Vec<Database>,
    plans: usize,
    databases: u64,
    max_rows: usize,
    seed: u64,
}

impl<'a> Checker<'a> {
    /// A checker that samples 20 plans and generates 20 databases.
    pub fn new(optimizer: &'a Optimizer) -> Self {
        Self {
            optimizer,
            options: Options::new(),
            executor: Executor::new(),
            views: Vec::new(),
            data: Vec::new(),
            plans: 20,
            databases: 20,
            max_rows: 8,
            seed: 0,
        }
    }

    /// Sets how many plans are drawn, beside the cheapest.
    pub fn plans(self, plans: usize) -> Self {
        Self { plans, ..self }
    }

    /// Sets how many databases are generated. The first is empty.
    pub fn databases(self, databases: u64) -> Self {
        Self { databases, ..self }
    }

    /// Sets the most rows in a generated table, which is 8 at first.
    pub fn max_rows(self, max_rows: usize) -> Self {
        Self { max_rows, ..self }
    }

    /// Draws other plans and other data.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Plans with these options.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Runs plans with this executor, which knows your operators and the parameters' values.
    /// Its number of workers follows the optimizer's engine.
    pub fn executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// Makes known a materialized view that the optimizer has and its catalog does not list.
    pub fn view(mut self, view: impl Into<Arc<MaterializedView>>) -> Self {
        self.views.push(view.into());
        self
    }

    /// Also checks on these rows, which must obey the catalog. Views are filled from them.
    pub fn data(mut self, data: Database) -> Self {
        self.data.push(data);
        self
    }

    /// Binds a query, read as PostgreSQL reads it, and checks its plans.
    pub fn check_sql(&self, sql: &str) -> Result<Report, CheckError> {
        let query = eggplan::sql::bind(sql, self.optimizer.catalog());
        self.check(&query.map_err(eggplan::Error::from)?)
    }

    /// Checks the plans of `query`.
    pub fn check(&self, query: &Query) -> Result<Report, CheckError> {
        let plans = self.draw(query, &self.options, self.plans)?;
        let executor =
            self.executor.clone().with_workers(self.optimizer.engine().workers() as usize);
        let generator = self.generator(query, &plans);
        let given = self.data.iter().map(|data| generator.completed(data.clone()));
        let seeds =
            (0..self.databases).map(|nth| nth.wrapping_mul(self.seed.wrapping_mul(1024) | 1));
        let mut report = Report::of(&plans);
        for data in given.chain(seeds.map(|seed| generator.generate(seed))) {
            let prepared = data.and_then(|data| Ok((Expected::of(query, &data, &executor)?, data)));
            let (expected, data) = match prepared {
                Ok(prepared) => prepared,
                Err(error @ (RunError::Failed(_) | RunError::TooLarge)) => {
                    report.skipped.push(error);
                    continue;
                }
                Err(error) => return Err(error.into()),
            };
            for plan in &plans {
                match expected.judge(plan, &data, &executor) {
                    Ok(None) => report.comparisons += usize::from(expected.is_settled()),
                    Ok(Some(fault)) => {
                        let found =
                            Counterexample { rules: vec![], plan: plan.clone(), data, fault };
                        return Err(self.explain(found, query, &generator, &executor).into());
                    }
                    Err(RunError::TooLarge) => report.skipped.push(RunError::TooLarge),
                    Err(error) => return Err(error.into()),
                }
            }
        }
        if report.comparisons == 0 { Err(CheckError::NothingCompared(report)) } else { Ok(report) }
    }

    /// The cheapest plan, then the different ones among `count` draws.
    fn draw(
        &self,
        query: &Query,
        options: &Options,
        count: usize,
    ) -> Result<Vec<Plan>, CheckError> {
        let mut plans = vec![self.optimizer.plan_with(query, options)?];
        for plan in self.optimizer.sample_plans(query, options, count, self.seed)? {
            if !plans.iter().any(|known| operators(known).eq(operators(&plan))) {
                plans.push(plan);
            }
        }
        Ok(plans)
    }

    fn generator(&self, query: &Query, plans: &[Plan]) -> DataGenerator<'a> {
        let mut generator = DataGenerator::new(self.optimizer.catalog())
            .max_rows(self.max_rows)
            .executor(self.executor.clone());
        self.views.iter().for_each(|view| generator.add_view(view.clone()));
        generator.add_query(query);
        for op in plans.iter().flat_map(operators) {
            match op {
                PhysicalOp::TableScan(read) => generator.add_table(&read.scan.table),
                PhysicalOp::IndexScan(read) => generator.add_table(&read.scan.table),
                PhysicalOp::MultiIndexScan(read) => generator.add_table(&read.scan.table),
                PhysicalOp::SkipScan(skip) => generator.add_table(&skip.rows.scan.table),
                _ => {}
            }
        }
        generator
    }

    /// Shrinks the data, then switches off each rule without which some plan still fails.
    fn explain(
        &self,
        mut found: Counterexample,
        query: &Query,
        generator: &DataGenerator<'_>,
        executor: &Executor,
    ) -> Counterexample {
        let fault = |plan: &Plan, data: &Database| {
            Expected::of(query, data, executor).ok()?.judge(plan, data, executor).ok()?
        };
        found.data = generator.shrink(found.data, |data| fault(&found.plan, data).is_some());
        found.fault = fault(&found.plan, &found.data).unwrap_or(found.fault);
        let mut options = self.options.clone();
        for rule in self.optimizer.rules() {
            let without = options.clone().disable_rule(rule);
            let plans = self.draw(query, &without, PLANS_TO_ACQUIT).unwrap_or_default();
            let failing = plans.iter().find_map(|plan| {
                // Another plan may read a view that the first did not.
                let generator = self.generator(query, &[found.plan.clone(), plan.clone()]);
                let data = generator.completed(found.data.clone()).ok()?;
                Some((plan.clone(), fault(plan, &data)?, data))
            });
            if let Some(failing) = failing {
                (found.plan, found.fault, found.data) = failing;
                options = without;
            } else if found.plan.rules().iter().any(|used| used == rule) {
                found.rules.push(Name::from(rule));
            }
        }
        found
    }
}

fn operators(plan: &Plan) -> impl Iterator<Item = &PhysicalOp> {
    plan.physical().root.walk().map(|node| &node.op)
}
