//! Parameters. The printed statement takes the same ones as the query, read or not.

use eggplan_ir::DataType;
use hashbrown::HashSet;
use itertools::Itertools;

use super::sql::{self, Sql};
use super::{Printer, Result};

/// Fewer than any engine takes in one `SELECT` list.
const MAX_LISTED: usize = 1000;

impl Printer {
    pub(crate) fn parameter(&self, number: u32, data_type: &DataType) -> Result<Sql> {
        let declared = (number as usize).checked_sub(1).and_then(|at| self.parameters.get(at));
        let name = declared.and_then(|parameter| parameter.name.as_deref());
        self.writer.parameter(self, number, name, data_type)
    }

    /// Common table expressions that nothing reads, which mention the parameters that `statement`
    /// would lose or renumber.
    pub(crate) fn parameter_lists(&mut self, statement: &str) -> Result<Vec<String>> {
        if self.parameters.is_empty() {
            return Ok(Vec::new());
        }
        let all = 1..=self.parameters.len() as u32;
        let read = sql::parameters(statement).unique().collect_vec();
        let has_names = self.parameters.iter().any(|parameter| parameter.name.is_some());
        let is_renumbered =
            self.can.named_parameters && has_names && !all.clone().eq(read.iter().copied());
        let (uses, mut samples) = (sql::parameters(statement).counts(), HashSet::new());
        let mut mentions = Vec::new();
        for (number, parameter) in all.zip(self.parameters.clone()) {
            let uses = uses.get(&number).copied().unwrap_or(0);
            match parameter.typed_by.filter(|_| uses != 1 && self.can.postgres_library) {
                // The engine takes the type from the first use, which may have gone or moved.
                Some(sample) if samples.insert(sample.clone()) => {
                    mentions.push(self.expr(&sample)?.text)
                }
                None if is_renumbered || uses == 0 => {
                    mentions.push(self.parameter(number, &parameter.data_type)?.text);
                }
                _ => {}
            }
        }
        let list = |mentions: &[String]| {
            let name = self.names.relations.fresh("parameters")?;
            Ok(format!("{name} AS (SELECT {})", mentions.join(", ")))
        };
        mentions.chunks(MAX_LISTED).map(list).collect()
    }
}
