//! `eggplan explain`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, value_parser};

use crate::measure::{analyze, save_counts};
use crate::planning::{PlanArgs, Planner};
use crate::source::DialectName;

#[derive(Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    display: Display,

    /// The engine to plan for [default: the one with the data, or else one with every operator]
    #[arg(long)]
    dialect: Option<DialectName>,

    #[command(flatten)]
    plan: PlanArgs,
}

/// What to show of a plan, and how.
#[derive(Args)]
pub(super) struct Display {
    /// How to show the plan
    #[arg(long, default_value = "text")]
    format: Format,

    /// Run the query as written and as planned, and count each operator's rows
    #[arg(long)]
    analyze: bool,

    /// Add the counts to this statistics file, so that plans made with --stats use them
    #[arg(long, value_name = "FILE", requires = "analyze")]
    save_counts: Option<PathBuf>,

    /// Show the alternatives that the plan beat, and what each rule did
    #[arg(long)]
    memo: bool,

    /// Plan the query N times from its text, and report the least time
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u32).range(1..))]
    repeat: u32,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Dot,
    Html,
}

impl Explain {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<()> {
        self.display.write(&self.plan.planner(self.dialect.map(Into::into))?, out)
    }
}

impl Display {
    pub(super) fn plain(as_json: bool) -> Self {
        let format = if as_json { Format::Json } else { Format::Text };
        Self { format, analyze: false, save_counts: None, memo: false, repeat: 1 }
    }

    pub(super) fn write(&self, planner: &Planner, out: &mut dyn Write) -> Result<()> {
        let analyzes = self.analyze || planner.statement.analyze;
        let is_picture = matches!(self.format, Format::Dot | Format::Html);
        ensure!(!(analyzes && is_picture), "an analysis is shown only as text or JSON");
        if analyzes {
            ensure!(planner.given.is_none(), "an analysis needs the query as SQL");
            planner.require_runnable("an analysis")?;
        }
        let keeps_memo = self.memo || self.format == Format::Html;
        let plan =
            planner.plan(&planner.options.clone().report_views(true).keep_memo(keeps_memo))?;
        let planning_ms = planner.time(self.repeat)?.as_secs_f64() * 1e3;
        let analysis = analyzes.then(|| analyze(planner, &plan)).transpose()?;
        if let Some((path, analysis)) = self.save_counts.as_ref().zip(analysis.as_ref()) {
            save_counts(path, analysis)?;
        }
        let before = planner.optimizer.describe(&planner.statement.query);
        match self.format {
            Format::Text => {
                writeln!(
                    out,
                    "before:\n{before}\n\nafter:\n{plan}\nplanning: {planning_ms:.3} ms"
                )?;
                plan.memo()
                    .map_or(Ok(()), |memo| writeln!(out, "\n{}", memo.to_string().trim_end()))?;
                analysis.map_or(Ok(()), |analysis| write!(out, "\n{analysis}"))?;
            }
            Format::Json => {
                let mut json = plan.to_json();
                json["views"] = planner.views(&plan).into();
                json["before"] = before.to_json().into_value();
                json["planning_ms"] = planning_ms.into();
                if let Some(analysis) = analysis {
                    json["analysis"] = analysis.to_json();
                }
                writeln!(out, "{json:#}")?;
            }
            Format::Dot => write!(out, "{}", plan.to_dot())?,
            Format::Html => write!(out, "{}", plan.to_html(&planner.sql.content))?,
        }
        Ok(())
    }
}
