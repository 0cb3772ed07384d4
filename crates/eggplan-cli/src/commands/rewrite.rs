//! `eggplan rewrite`.

use std::io::Write;

use anyhow::Result;
use clap::Args;

use crate::planning::PlanArgs;
use crate::source::DialectName;

#[derive(Args)]
pub(crate) struct Rewrite {
    /// The engine to plan for and to write SQL for
    #[arg(long)]
    dialect: DialectName,

    #[command(flatten)]
    plan: PlanArgs,
}

impl Rewrite {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<()> {
        let dialect = self.dialect.into();
        let planner = self.plan.planner(Some(dialect))?;
        let sql = planner.plan(&planner.options)?.to_sql(dialect)?;
        Ok(writeln!(out, "{}", sql.trim_end())?)
    }
}
