//! `eggplan advise`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use eggplan::Optimizer;
use eggplan::sql::Dialect;
use eggplan_advise::{Advisor, QueryLog};

use crate::planning::engine;
use crate::progress;
use crate::source::{DialectName, SourceArgs};
use crate::text::decoded;

#[derive(Args)]
pub(crate) struct Advise {
    /// SQL statements, or a CSV with a query column and optional calls; `-` for standard input
    /// (may repeat)
    #[arg(long, value_name = "FILE", required = true)]
    log: Vec<PathBuf>,

    /// The storage that the proposals may take, such as 500MB [default: half the tables' size]
    #[arg(long, value_name = "SIZE")]
    budget: Option<ByteSize>,

    /// Propose only indexes
    #[arg(long)]
    no_views: bool,

    /// The engine to advise for [default: the one that holds the data, or else postgres]
    #[arg(long)]
    dialect: Option<DialectName>,

    /// A SQL script with the findings in comments, or JSON
    #[arg(long, default_value = "text")]
    format: Format,

    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Advise {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<()> {
        let source = self.source.load(self.dialect.map(Dialect::from))?;
        let mut log = QueryLog::new();
        for path in &self.log {
            read(path, &mut log).with_context(|| format!("cannot read {}", path.display()))?;
        }
        ensure!(log.calls() > 0, "the log holds no statements");

        let dialect = self.dialect.map(Dialect::from).or(source.dialect()).unwrap_or_default();
        let builder = Optimizer::builder(source.catalog()).engine(engine(Some(dialect)));
        let optimizer = builder.statistics(source.all_statistics()?).build()?;
        let bar = progress::bar(1000, "valuing indexes and views");
        let show = |share: f64| bar.set_position((share * 1000.0) as u64);
        let mut advisor = Advisor::new(&optimizer).reading(source.reading).targeting(dialect);
        // DuckDB has no materialized views, and eggplan stores none there.
        advisor = advisor.propose_views(!self.no_views && dialect != Dialect::DuckDb);
        if let Some(budget) = self.budget {
            advisor = advisor.budget(budget.as_u64());
        }
        let advice = advisor.on_progress(&show).advise(&log)?;
        bar.finish_and_clear();

        if let Format::Json = self.format {
            return Ok(writeln!(out, "{:#}", advice.to_json())?);
        }
        writeln!(out, "{advice}")?;
        if dialect == Dialect::Sqlite && !self.no_views && !advice.proposals.is_empty() {
            let reading = match source.reading {
                Dialect::Postgres => " --read-as postgres",
                Dialect::DuckDb => " --read-as duckdb",
                _ => "",
            };
            let command = "eggplan refresh --db DATABASE --schema SCRIPT";
            writeln!(out, "-- Run this script with: {command}{reading}")?;
        }
        Ok(())
    }
}

pub(super) fn read(path: &Path, log: &mut QueryLog) -> Result<()> {
    let (bytes, input): (u64, Box<dyn Read>) = match path.to_str() {
        Some("-") => (0, Box::new(io::stdin())),
        _ => (path.metadata()?.len(), Box::new(File::open(path)?)),
    };
    let bar = progress::bar(bytes, format!("reading {}", path.display()));
    let text = decoded(bar.wrap_read(input));
    let is = |wanted| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
    Ok(if is("csv") || is("tsv") { log.read_csv(text) } else { log.read(text) }?)
}
