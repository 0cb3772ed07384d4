//! The commands, one to a file.

mod advise;
mod analyze;
mod demo;
mod explain;
mod refresh;
mod rewrite;
mod run;

use std::io::Write;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Watch three slow queries become fast, on generated data
    Demo(demo::Demo),
    /// Show a query's plan before and after optimization, and why it won
    Explain(explain::Explain),
    /// Print the chosen plan as SQL for an engine
    Rewrite(rewrite::Rewrite),
    /// Plan a query and run it
    Run(run::Run),
    /// Write statistics from the data, for --stats
    Analyze(analyze::Analyze),
    /// Say which rewrites, indexes and views would make a query log faster
    Advise(advise::Advise),
    /// Create or rebuild the materialized views in a SQLite file
    Refresh(refresh::Refresh),
}

impl Command {
    pub(crate) fn run(&self, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(out),
            Self::Explain(command) => command.run(out),
            Self::Rewrite(command) => command.run(out),
            Self::Run(command) => command.run(out),
            Self::Analyze(command) => command.run(out),
            Self::Advise(command) => command.run(out),
            Self::Refresh(command) => command.run(out),
        }
    }
}
