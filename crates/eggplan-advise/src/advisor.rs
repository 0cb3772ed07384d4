//! From a log to advice.

use std::cmp::Reverse;

use eggplan::ir::{IndexOrigin, Table, TableName};
use eggplan::sql::{Binder, Dialect};
use eggplan::{Error, Optimizer, Options};
use hashbrown::HashSet;

use crate::design::{Design, OURS, Setting, table_bytes};
use crate::log::Shape;
use crate::select::select;
use crate::upkeep::Writes;
use crate::workload::{Entry, MIN_MAX_RULE, Outcome, VIEW_RULE, without_rules};
use crate::{Advice, Gain, Logged, QueryLog, Rewrite, Skipped};

/// Proposals are sought for this many of the costliest shapes.
const TUNED: usize = 200;

/// Values indexes and views by planning a workload with them in the optimizer's catalog.
#[must_use]
pub struct Advisor<'a> {
    optimizer: &'a Optimizer,
    reading: Dialect,
    target: Option<Dialect>,
    budget: Option<u64>,
    proposes_views: bool,
    progress: &'a dyn Fn(f64),
}

impl<'a> Advisor<'a> {
    /// An advisor for the optimizer's catalog, statistics, engine and cost model.
    pub fn new(optimizer: &'a Optimizer) -> Self {
        Self {
            optimizer,
            reading: Dialect::Postgres,
            target: None,
            budget: None,
            proposes_views: true,
            progress: &|_| {},
        }
    }

    /// Whose SQL the log is. The default is PostgreSQL's.
    pub fn reading(self, reading: Dialect) -> Self {
        Self { reading, ..self }
    }

    /// The engine that is to hold the proposals. The default is the one whose SQL the log is.
    ///
    /// The DDL is in its SQL. SQLite has none for a materialized view, so there it is in the log's
    /// SQL, for `eggplan-sqlite` to run, unless no views are wanted.
    pub fn targeting(self, target: Dialect) -> Self {
        Self { target: Some(target), ..self }
    }

    /// The bytes that the proposals may take. The default is half the size of the tables read.
    pub fn budget(self, bytes: u64) -> Self {
        Self { budget: Some(bytes), ..self }
    }

    /// Whether to propose materialized views as well as indexes, as it does by default.
    pub fn propose_views(self, proposes_views: bool) -> Self {
        Self { proposes_views, ..self }
    }

    /// Has `progress` hear, now and then, what share of the work is done.
    pub fn on_progress(self, progress: &'a dyn Fn(f64)) -> Self {
        Self { progress, ..self }
    }

    /// The advice for `log`. A statement that cannot be planned is listed, and is no error.
    pub fn advise(&self, log: &QueryLog) -> Result<Advice, Error> {
        let mut advice = Advice { skipped: log.rejected.clone(), ..Advice::default() };
        let (mut planned, today) = (Vec::new(), Design::with_every_view(self.optimizer)?);
        for (done, shape) in log.shapes.iter().enumerate() {
            (self.progress)(0.5 * done as f64 / log.shapes.len() as f64);
            match self.plan(shape, &today) {
                Ok((outcome, as_written)) => planned.push((shape, outcome, as_written)),
                Err(error) => advice.skipped.push(skipped(shape, &error)),
            }
        }
        planned.sort_by(|a, b| b.1.cost.total_cmp(&a.1.cost));
        advice.skipped.sort_by_key(|it| (Reverse(it.calls), it.line));
        for (query, (shape, outcome, as_written)) in planned.iter().enumerate() {
            let (sql, line, calls) = (shape.samples[0].clone(), shape.line, shape.calls);
            advice.queries.push(Logged { sql, line, calls, cost: outcome.cost });
            let gain = Gain { query, before: *as_written, after: outcome.cost };
            if gain.saving() > 0.0 {
                let min_max = outcome.rules.iter().any(|rule| rule == MIN_MAX_RULE);
                advice.rewrites.push(Rewrite { gain, min_max, views: outcome.views.clone() });
            }
        }
        advice.rewrites.sort_by(|a, b| b.gain.saving().total_cmp(&a.gain.saving()));
        self.find_unused(planned.iter().map(|(_, outcome, _)| outcome), &mut advice);

        // Bound queries are large, so only those that are tuned are bound again and kept.
        let entries =
            planned.iter().take(TUNED).map(|(shape, ..)| Entry::bind(shape, self.binder()));
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        advice.budget = self.budget.unwrap_or_else(|| self.half_the_data(&entries));
        let target = self.target();
        let is_translated = target == Dialect::Sqlite && self.proposes_views;
        let setting = Setting {
            optimizer: &today.optimizer,
            target,
            dialect: if is_translated { self.reading } else { target },
            proposes_views: self.proposes_views,
        };
        let progress = |share: f64| (self.progress)(0.5 + 0.5 * share);
        // Every write pays, however cheap it is today.
        let writes = planned.iter().enumerate().flat_map(|(position, (_, outcome, _))| {
            outcome.writes.iter().map(move |written| (position, written.clone()))
        });
        let writes = Writes { all: writes.collect(), target };
        let (proposals, saving) = select(setting, &entries, &writes, advice.budget, &progress)?;
        advice.proposals = proposals;
        advice.cost_before = advice.queries.iter().fold(0.0, |sum, query| sum + query.cost);
        advice.cost_after = advice.cost_before - saving;
        Ok(advice)
    }

    fn target(&self) -> Dialect {
        self.target.unwrap_or(self.reading)
    }

    fn binder(&self) -> Binder<'_> {
        Binder::new(self.optimizer.catalog()).reading(self.reading)
    }

    /// The shape's plan, and its cost without the rewrites that engines seldom do themselves.
    fn plan(&self, shape: &Shape, today: &Design) -> Result<(Outcome, f64), Error> {
        let entry = Entry::bind(shape, self.binder())?;
        let outcome = entry.plan(today, &Options::new())?;
        let is_ours = |rule: &str| [MIN_MAX_RULE, VIEW_RULE].contains(&rule);
        let as_written = match outcome.rules.iter().any(|rule| is_ours(rule)) {
            true => entry.plan(today, &without_rules(self.optimizer, is_ours))?.cost,
            false => outcome.cost,
        };
        Ok((outcome, as_written))
    }

    fn find_unused<'o>(
        &self,
        outcomes: impl Iterator<Item = &'o Outcome> + Clone,
        advice: &mut Advice,
    ) {
        let catalog = self.optimizer.catalog();
        let views: HashSet<_> = outcomes.clone().flat_map(|it| &it.views).collect();
        let indexes: HashSet<_> = outcomes.flat_map(|it| &it.indexes).collect();
        for view in catalog.materialized_views() {
            let name = view.table.name.clone();
            let counts = format!("{OURS}counts_{}", name.name.to_ascii_lowercase());
            match views.contains(&name) || views.contains(&TableName::from(&*counts)) {
                _ if name.name.starts_with(OURS) => {}
                true => advice.disabled_views.extend(view.disabled.clone().map(|why| (name, why))),
                false => advice.unused_views.push(name),
            }
        }
        for table in catalog.names().iter().filter_map(|name| catalog.table(name)) {
            let theirs = table.indexes.iter().filter(|index| !index.name.starts_with(OURS));
            let unused = theirs.filter(|index| !indexes.contains(&index.name));
            // One of another kind may serve operators that eggplan does not know.
            let spare = unused.filter(|index| index.is_plain() && !enforces_key(&table, index));
            advice.unused_indexes.extend(spare.map(|index| index.name.clone()));
        }
        advice.disabled_views.sort();
        advice.unused_views.sort();
        advice.unused_indexes.sort();
    }

    fn half_the_data(&self, entries: &[Entry]) -> u64 {
        let names: HashSet<_> = entries.iter().flat_map(|entry| &entry.tables).collect();
        let tables = names.into_iter().filter_map(|name| self.optimizer.catalog().table(name));
        tables
            .map(|table| table_bytes(self.optimizer, self.target(), &table, 0..table.columns.len()))
            .fold(0, u64::saturating_add)
            / 2
    }
}

fn enforces_key(table: &Table, index: &eggplan::ir::Index) -> bool {
    let columns = || index.keys.iter().map(|key| key.expr.as_column().map(|id| id.index()));
    let is_key = |key: &[usize]| {
        key.len() == index.keys.len() && columns().all(|it| it.is_some_and(|it| key.contains(&it)))
    };
    index.origin == IndexOrigin::Key
        || index.clustered
        || table.keys.iter().any(|it| is_key(&it.columns))
}

fn skipped(shape: &Shape, error: &Error) -> Skipped {
    let reason = match error {
        Error::Sql(error) => error.message().to_owned(),
        other => other.to_string(),
    };
    Skipped { sql: shape.samples[0].clone(), line: shape.line, calls: shape.calls, reason }
}
