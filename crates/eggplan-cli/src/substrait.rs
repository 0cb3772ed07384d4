//! Substrait plans, in place of the SQL that comes in or that goes out.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use eggplan::Plan;
use eggplan::ir::{Catalog, Query};
use eggplan_substrait::{Format, Imported, Writer, limits};

use crate::planning::Planner;

/// A plan that stands for the query.
pub(crate) struct Given {
    bytes: Vec<u8>,
    pub(crate) imported: Imported,
}

impl Given {
    /// Reads a file, or standard input for `-`.
    pub(crate) fn read(path: &Path, catalog: &dyn Catalog) -> Result<Self> {
        // One byte more than the limit is enough to be refused.
        let (most, mut bytes) = (limits::BYTES as u64 + 1, Vec::new());
        let read = match path.to_str() {
            Some("-") => io::stdin().take(most).read_to_end(&mut bytes),
            _ => File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)),
        };
        read.with_context(|| format!("cannot read {}", path.display()))?;
        let imported = eggplan_substrait::read(&bytes, catalog);
        Ok(Self { imported: imported.with_context(|| path.display().to_string())?, bytes })
    }

    /// The query, from the bytes once more.
    pub(crate) fn read_again(&self, catalog: &dyn Catalog) -> Result<Query> {
        Ok(eggplan_substrait::read(&self.bytes, catalog)?.query().clone())
    }
}

impl Planner {
    /// Refuses a plan that is about to become SQL, if it carries what only Substrait can say.
    pub(crate) fn require_sql(&self, plan: &Plan) -> Result<()> {
        let Some(given) = &self.given else { return Ok(()) };
        Ok(given.imported.require_sql(&plan.to_query())?)
    }

    pub(crate) fn write_substrait(
        &self,
        format: Format,
        strict: bool,
        out: &mut dyn Write,
    ) -> Result<()> {
        let is_text = format == Format::Json;
        ensure!(
            is_text || !io::stdout().is_terminal(),
            "protobuf is binary: redirect it to a file"
        );
        let mut writer = Writer::new(self.optimizer.catalog()).strict(strict);
        if let Some(given) = &self.given {
            writer = writer.answering(&given.imported);
        }
        let bytes = writer.write(&self.plan(&self.options)?, format);
        out.write_all(&bytes.context("cannot write the plan as Substrait")?)?;
        Ok(out.write_all(if is_text { b"\n" } else { b"" })?)
    }
}
