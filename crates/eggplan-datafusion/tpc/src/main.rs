//! Compares the results and the speed of DataFusion with and without eggplan.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, Subcommand};
use cpu_time::ProcessTime;
use datafusion::common::{exec_datafusion_err, exec_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::prelude::{SessionConfig, SessionContext};
use eggplan_datafusion::Eggplan;
use eggplan_tpc::{Query, Sessions, compare, tpcds, tpch};

/// Runs each query on DataFusion with and without eggplan, and fails if any result differs.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    suite: Suite,
    /// The scale factor.
    #[arg(long, global = true, default_value_t = 1.0)]
    scale: f64,
    /// Also time each query, from SQL text to last row, as the least of this many runs.
    #[arg(long, global = true, default_value_t = 0)]
    runs: usize,
    /// Measure processor time, which suffers less from a busy machine.
    #[arg(long, global = true)]
    cpu_time: bool,
    /// Leave eggplan with only the statistics that the tables' providers give.
    #[arg(long, global = true)]
    no_analyze: bool,
    /// Run only the queries with these names.
    #[arg(long, global = true, value_delimiter = ',')]
    only: Vec<String>,
    /// Print `EXPLAIN ANALYZE` of both plans.
    #[arg(long, global = true)]
    explain: bool,
}

#[derive(Subcommand)]
enum Suite {
    /// The 22 TPC-H queries.
    Tpch,
    /// The TPC-H queries that five materialized views cover.
    Views,
    /// TPC-DS.
    Tpcds {
        /// A folder with one statement in each `.sql` file.
        queries: PathBuf,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(&Arguments::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", error.strip_backtrace());
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: &Arguments) -> Result<()> {
    let queries = queries(arguments)?;
    let sessions = prepare(arguments).await?;
    let (mut failed, mut uncompared, mut ratios) = (0, 0, Vec::new());
    for (name, sql) in &queries {
        if arguments.explain {
            for context in [&sessions.stock, &sessions.optimized] {
                context.sql(&format!("EXPLAIN ANALYZE {sql}")).await?.show().await?;
            }
        }
        match compare(&sessions, sql).await {
            Err(error) if matches!(error.find_root(), DataFusionError::ResourcesExhausted(_)) => {
                // Only stock DataFusion may run out.
                let alone = time(&sessions.optimized, sql, arguments.cpu_time).await?;
                println!(
                    "{name}: stock runs out of memory, eggplan {alone:.1?}; try a smaller --scale"
                );
                uncompared += 1;
            }
            Err(error) => {
                failed += 1;
                println!("{name}: FAILED: {}", error.strip_backtrace());
            }
            Ok(rows) if arguments.runs == 0 => println!("{name}: the same {rows} rows"),
            Ok(_) => {
                let [stock, optimized] = time_both(&sessions, sql, arguments).await?;
                let ratio = optimized.div_duration_f64(stock);
                println!(
                    "{name}: stock {stock:>9.1?}, eggplan {optimized:>9.1?}, ratio {ratio:.3}"
                );
                ratios.push((ratio, name));
            }
        }
    }
    println!(
        "{} of {} queries give the same rows",
        queries.len() - failed - uncompared,
        queries.len()
    );
    if let Some((worst, name)) = ratios.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
        let mean = ratios.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / ratios.len() as f64;
        println!(
            "time with eggplan over stock: geomean {:.3}, worst {worst:.3} ({name})",
            mean.exp()
        );
    }
    if failed > 0 { exec_err!("{failed} queries failed") } else { Ok(()) }
}

fn queries(arguments: &Arguments) -> Result<Vec<Query>> {
    let is_covered = |(name, _): &Query| tpch::VIEWS.iter().any(|view| view.0 == name);
    let mut queries = match &arguments.suite {
        Suite::Tpch => tpch::queries(),
        Suite::Views => tpch::queries().into_iter().filter(is_covered).collect(),
        Suite::Tpcds { queries } => read_queries(queries)?,
    };
    if let Some(missing) = arguments.only.iter().find(|name| queries.iter().all(|q| q.0 != **name))
    {
        return exec_err!("there is no query named {missing}");
    }
    queries.retain(|(name, _)| arguments.only.is_empty() || arguments.only.contains(name));
    Ok(queries)
}

fn read_queries(folder: &Path) -> Result<Vec<Query>> {
    let failed = |path: &Path, error| exec_datafusion_err!("{}: {error}", path.display());
    let mut queries = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| failed(folder, error))? {
        let path = entry?.path();
        if let Some(name) = path.file_stem()
            && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql"))
        {
            let sql = fs::read_to_string(&path).map_err(|error| failed(&path, error))?;
            queries.push((name.display().to_string(), sql));
        }
    }
    if queries.is_empty() {
        return exec_err!("{} has no .sql files", folder.display());
    }
    queries.sort();
    Ok(queries)
}

async fn prepare(arguments: &Arguments) -> Result<Sessions> {
    let mut sessions = Sessions::new(SessionConfig::new(), Eggplan::builder());
    match arguments.suite {
        Suite::Tpch | Suite::Views => tpch::load(&mut sessions, arguments.scale).await?,
        Suite::Tpcds { .. } => tpcds::load(&mut sessions, arguments.scale).await?,
    }
    if !arguments.no_analyze {
        sessions.analyze().await?;
    }
    if let Suite::Views = arguments.suite {
        for (_, name, sql) in tpch::VIEWS {
            sessions.materialize(name, sql).await?;
        }
    }
    Ok(sessions)
}

/// The two take turns, so that a change in the machine's load falls on both.
async fn time_both(sessions: &Sessions, sql: &str, arguments: &Arguments) -> Result<[Duration; 2]> {
    let mut least = [Duration::MAX; 2];
    for _ in 0..arguments.runs {
        for (least, context) in least.iter_mut().zip([&sessions.stock, &sessions.optimized]) {
            *least = time(context, sql, arguments.cpu_time).await?.min(*least);
        }
    }
    Ok(least)
}

async fn time(context: &SessionContext, sql: &str, cpu_time: bool) -> Result<Duration> {
    let (wall, processor) = (Instant::now(), ProcessTime::try_now()?);
    context.sql(sql).await?.collect().await?;
    Ok(if cpu_time { processor.try_elapsed()? } else { wall.elapsed() })
}
