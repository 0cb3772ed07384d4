//! `eggplan rewrite`.

use std::io::Write;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use eggplan_substrait::Format;

use crate::planning::PlanArgs;
use crate::source::DialectName;

#[derive(Args)]
pub(crate) struct Rewrite {
    /// The engine to plan for and to write SQL for
    #[arg(long, required_unless_present = "to")]
    dialect: Option<DialectName>,
    /// Write a Substrait plan in place of SQL
    #[arg(long, value_name = "FORMAT", conflicts_with = "db")]
    to: Option<Target>,
    /// Use the specification's own forms, even those that DataFusion cannot read
    #[arg(long, requires = "to")]
    strict: bool,
    #[command(flatten)]
    plan: PlanArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Substrait,
    SubstraitJson,
}

impl Rewrite {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<()> {
        let dialect = self.dialect.map(Into::into);
        let format = match (self.to, dialect) {
            (Some(Target::Substrait), _) => Format::Protobuf,
            (Some(Target::SubstraitJson), _) => Format::Json,
            (None, None) => bail!("pass --dialect or --to"),
            (None, Some(dialect)) => {
                let planner = self.plan.planner(Some(dialect))?;
                return Ok(writeln!(out, "{}", planner.rewrite(dialect)?.trim_end())?);
            }
        };
        let engine = dialect.map_or_else(eggplan_substrait::engine, eggplan::Engine::of);
        self.plan.planner_for(None, Some(engine))?.for_elsewhere().write_substrait(
            format,
            self.strict,
            out,
        )
    }
}
