//! `eggplan run`.

use std::io::Write;

use anyhow::{Context, Result};
use clap::Args;

use super::explain::Display;
use crate::planning::PlanArgs;
use crate::rows::{Format, Rows};

#[derive(Args)]
pub(crate) struct Run {
    /// How to show the rows
    #[arg(long, default_value = "table")]
    format: Format,

    #[command(flatten)]
    plan: PlanArgs,
}

impl Run {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<()> {
        let planner = self.plan.planner(None)?;
        if planner.statement.explain || planner.statement.analyze {
            return Display::plain(matches!(self.format, Format::Json)).write(&planner, out);
        }
        planner.require_runnable("run")?;
        let dialect = planner
            .source
            .dialect()
            .context("this needs data: pass --db, --model or --postgres")?;
        let plan = planner.plan(&planner.options)?;
        planner.require_sql(&plan)?;
        let sql = match planner.source.server() {
            Some(_) => plan.to_sql(dialect)?,
            None => planner.source.store()?.to_sql(&plan)?,
        };
        let rows = Rows::new(&planner.source, &sql, &planner.statement.query);
        rows.write(self.format, out).context("cannot run the query")
    }
}
