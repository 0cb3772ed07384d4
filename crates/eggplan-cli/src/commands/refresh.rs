//! `eggplan refresh`.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use clap::Args;
use eggplan::ir::Catalog;

use crate::progress;
use crate::source::SourceArgs;

#[derive(Args)]
pub(crate) struct Refresh {
    /// Drop this stored view, and refresh none (may repeat)
    #[arg(long, value_name = "VIEW")]
    drop: Vec<String>,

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
        let (bar, mut done) = (progress::bar(count as u64, "computing views"), Vec::new());
        let refreshed = database.refresh(|view| {
            bar.inc(1);
            done.push(view);
        });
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
        for view in done {
            writeln!(out, "refreshed {}: {} rows in {:.1?}", view.view, view.rows, view.time)?;
        }
        Ok(())
    }
}
