//! `EXPLAIN ANALYZE`.

use std::path::Path;

use anyhow::{Context, Result};
use eggplan::analysis::{Analysis, Error, SqlRunner};
use eggplan::{Plan, statistics_file};

use crate::diagnostic::warn;
use crate::planning::Planner;
use crate::text::Text;

pub(crate) fn analyze(planner: &Planner, plan: &Plan) -> Result<Analysis> {
    match planner.source.server() {
        Some(server) => measure(&mut *server.database(), planner, plan),
        None => measure(&mut planner.source.store()?, planner, plan),
    }
}

/// Adds the counts to a statistics file, which need not exist. Any other file is refused.
pub(crate) fn save_counts(path: &Path, analysis: &Analysis) -> Result<()> {
    let place = || format!("cannot save the counts to {}", path.display());
    let known =
        if path.exists() { Text::read(path).with_context(place)?.content } else { "{}".into() };
    let text = statistics_file::add_observed(&known, analysis.observed()).with_context(place)?;
    std::fs::write(path, text).with_context(place)
}

/// The baseline is the user's own text, or its plain translation if the engine cannot read that.
fn measure<X>(engine: &mut X, planner: &Planner, plan: &Plan) -> Result<Analysis>
where
    X: SqlRunner<Error: Send + Sync + 'static>,
{
    let dialect = engine.dialect();
    if planner.source.reading == dialect {
        let written = planner.sql.content.get(planner.statement.start..).unwrap_or_default();
        match Analysis::measure(engine, written, plan) {
            Err(Error::Before(cause)) => {
                warn(format_args!(
                    "{dialect} cannot run the query as written ({cause}), so it is translated"
                ));
            }
            measured => return Ok(measured?),
        }
    }
    let translated = engine.print(&planner.statement.query)?;
    Ok(Analysis::measure(engine, &translated, plan)?)
}
