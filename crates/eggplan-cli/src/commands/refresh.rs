//! `eggplan refresh`.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use clap::Args;
use eggplan::ir::Catalog;
use eggplan_sqlite::Refreshed;

use crate::progress;
use crate::source::SourceArgs;

#[derive(Args)]
pub(crate) struct Refresh {
    /// Drop this stored view, and refresh none (may repeat)
    #[arg(long, value_name = "VIEW")]
    drop: Vec<String>,

    /// Compute every view anew, as after writes that were made with triggers switched off
    #[arg(long, conflicts_with = "drop")]
    rebuild: bool,

    #[command(flatten)]
    source: SourceArgs,
}

impl Refresh {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<()> {
        let mut database = self.source.writable()?;
        for view in &self.drop {
            database.drop_view(view)?;
            writeln!(out, "dropped {view}")?;
        }
        if !self.drop.is_empty() {
            return Ok(());
        }
        let count = database.catalog().materialized_views().len();
        let (bar, mut done) = (progress::bar(count as u64, "refreshing views"), Vec::new());
        let report = |view| {
            bar.inc(1);
            done.push(view);
        };
        let refreshed =
            if self.rebuild { database.rebuild(report) } else { database.refresh(report) };
        drop(bar);
        let created = refreshed.context("nothing was changed")?;
        if count + created.len() == 0 {
            let advice = "declare them in a file for --schema";
            ensure!(self.source.has_schema(), "there are no materialized views: {advice}");
            writeln!(out, "there is no view to refresh, and no index to create")?;
        }
        for index in created {
            writeln!(out, "created the index {index}")?;
        }
        for Refreshed { view, rows, time, action, .. } in done {
            writeln!(out, "refreshed {view}: {rows} rows in {time:.1?}, {action}")?;
        }
        Ok(())
    }
}
