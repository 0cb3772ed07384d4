//! `eggplan analyze`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use eggplan::ir::{MemoryStatistics, Table};
use eggplan::sql::Binder;
use eggplan::statistics::{Pass, StatisticsBuilder, redact};
use eggplan::statistics_file;
use eggplan_advise::QueryLog;
use eggplan_sqlite::Effort;

use crate::diagnostic::warn;
use crate::progress;
use crate::server::Server;
use crate::source::{Source, SourceArgs};
use crate::text::is_same_file;

#[derive(Args)]
pub(crate) struct Analyze {
    /// Write to a file, and not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Read only a sample of each table, which tells nothing of skew in joins. From PostgreSQL, take
    /// only what its own ANALYZE found
    #[arg(long)]
    sample: bool,

    /// Queries that show which columns are joined, in any form that `advise` reads (may repeat)
    #[arg(long, value_name = "FILE", conflicts_with = "sample")]
    log: Vec<PathBuf>,

    #[command(flatten)]
    source: SourceArgs,
}

impl Analyze {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<()> {
        if let Some(path) = &self.output {
            ensure!(
                !self.source.has_data_in(path)
                    && !self.log.iter().any(|log| is_same_file(log, path)),
                "{} is an input; pick another output",
                path.display()
            );
        }
        let source = self.source.load(None)?;
        let statistics = match source.server() {
            Some(server) => self.read_server(&source, server)?,
            None => self.read_sqlite(&source)?,
        };
        let text = statistics_file::write(&statistics);
        match &self.output {
            Some(path) => std::fs::write(path, text)
                .with_context(|| format!("cannot write {}", path.display())),
            None => Ok(out.write_all(text.as_bytes())?),
        }
    }

    fn read_sqlite(&self, source: &Source) -> Result<MemoryStatistics> {
        let (store, mut tables) = (source.store()?, Vec::new());
        for table in source.catalog().tables() {
            tables.extend(store.has_table(&table.name)?.then_some(table));
        }
        let tables = store.with_declared_keys(&tables)?;
        if !self.sample {
            return self.gather(source, tables, |pass| Ok(store.feed(pass)?));
        }
        let (bar, mut statistics) =
            (progress::bar(tables.len() as u64, ""), MemoryStatistics::new());
        for table in bar.wrap_iter(tables.iter()) {
            bar.set_message(format!("analyzing {}", table.name));
            let figures = store.analyze(table, Effort::Sample);
            let figures = figures.with_context(|| format!("cannot analyze {}", table.name))?;
            statistics.tables.insert(table.name.clone(), figures);
        }
        Ok(statistics)
    }

    /// The server's own figures stand for the tables that are not read, and add their column groups.
    fn read_server(&self, source: &Source, server: &Server) -> Result<MemoryStatistics> {
        let mut statistics = source.all_statistics()?;
        let tables = source.catalog().tables();
        let tables = server.database().with_declared_keys(&tables)?;
        for table in &tables {
            if let Some(known) = statistics.tables.get_mut(&table.name) {
                redact(known, table);
            }
        }
        if !self.sample {
            let tables = server.database().readable(&tables)?;
            let gathered =
                self.gather(source, tables, |pass| Ok(server.database().feed(pass)?))?;
            for (name, mut figures) in gathered.tables {
                let known = statistics.tables.entry(name).or_default();
                figures.column_groups = std::mem::take(&mut known.column_groups);
                *known = figures;
            }
        }
        Ok(statistics)
    }

    fn gather(
        &self,
        source: &Source,
        tables: Vec<Arc<Table>>,
        feed: impl Fn(Pass<'_>) -> Result<()>,
    ) -> Result<MemoryStatistics> {
        let (mut builder, mut log) = (StatisticsBuilder::new(tables), QueryLog::new());
        for path in &self.log {
            super::advise::read(path, &mut log)
                .with_context(|| format!("cannot read {}", path.display()))?;
        }
        let catalog = source.catalog();
        let binder = Binder::new(&*catalog).reading(source.reading);
        let queries = log.examples().filter_map(|sql| binder.bind(sql).ok());
        let unread = log.shapes() - queries.map(|query| builder.add_query(&query)).count();
        if unread > 0 {
            warn(format_args!(
                "skipped {unread} of the log's statements, which are not queries of this catalog"
            ));
        }
        let bar = progress::bar(1000, "");
        while let Some(pass) = builder.next_pass() {
            let name = pass.table().name.clone();
            bar.set_position((pass.progress() * 1000.0) as u64);
            bar.set_message(format!("analyzing {name}"));
            feed(pass).with_context(|| format!("cannot analyze {name}"))?;
        }
        bar.set_message("drawing the samples");
        Ok(builder.finish())
    }
}
