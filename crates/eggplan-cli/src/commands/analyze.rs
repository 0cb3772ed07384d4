//! `eggplan analyze`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use eggplan::ir::MemoryStatistics;
use eggplan::statistics_file;
use eggplan_sqlite::Effort;

use crate::progress;
use crate::source::{Source, SourceArgs};

#[derive(Args)]
pub(crate) struct Analyze {
    /// Write to a file, and not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Read only a sample of each table
    #[arg(long)]
    sample: bool,

    #[command(flatten)]
    source: SourceArgs,
}

impl Analyze {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<()> {
        if let Some(path) = &self.output {
            ensure!(
                !self.source.has_data_in(path),
                "{} is an input; pick another output",
                path.display()
            );
        }
        let source = self.source.load(None)?;
        let statistics = match source.server() {
            Some(_) => source.all_statistics()?,
            None => self.read_data(&source)?,
        };
        let text = statistics_file::write(&statistics);
        match &self.output {
            Some(path) => std::fs::write(path, text)
                .with_context(|| format!("cannot write {}", path.display())),
            None => Ok(out.write_all(text.as_bytes())?),
        }
    }

    fn read_data(&self, source: &Source) -> Result<MemoryStatistics> {
        let (store, tables) = (source.store()?, source.catalog().tables());
        let effort = if self.sample { Effort::Sample } else { Effort::Full };
        let (bar, mut statistics) =
            (progress::bar(tables.len() as u64, ""), MemoryStatistics::new());
        for table in bar.wrap_iter(tables.iter()) {
            bar.set_message(format!("analyzing {}", table.name));
            if store.has_table(&table.name)? {
                let figures = store.analyze(table, effort);
                let figures = figures.with_context(|| format!("cannot analyze {}", table.name))?;
                statistics.tables.insert(table.name.clone(), figures);
            }
        }
        Ok(statistics)
    }
}
