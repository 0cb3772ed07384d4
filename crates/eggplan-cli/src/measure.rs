//! `EXPLAIN ANALYZE`.

use anyhow::Result;
use eggplan::Plan;
use eggplan::analysis::{Analysis, Error, SqlRunner};

use crate::diagnostic::warn;
use crate::planning::Planner;

pub(crate) fn analyze(planner: &Planner, plan: &Plan) -> Result<Analysis> {
    match planner.source.server() {
        Some(server) => measure(&mut *server.database(), planner, plan),
        None => measure(&mut planner.source.store()?, planner, plan),
    }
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
