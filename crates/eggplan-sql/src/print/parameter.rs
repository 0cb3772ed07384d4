//! Parameters. The printed statement takes the same ones as the query, read or not.

use eggplan_ir::DataType;
use hashbrown::HashSet;
use itertools::Itertools;

use super::sql::{self, Sql};
use super::{PrintError, Printer, Result};
use crate::Dialect;

/// Fewer than any engine takes in one `SELECT` list.
const MAX_LISTED: usize = 1000;

impl Printer {
    pub(super) fn parameter(&self, number: u32, data_type: &DataType) -> Result<Sql> {
        let declared = (number as usize).checked_sub(1).and_then(|at| self.parameters.get(at));
        let spelling = match declared.and_then(|parameter| parameter.name.as_deref()) {
            _ if !self.is_sqlite() => format!("${number}"),
            None => format!("?{number}"),
            Some(name) if is_parameter_name(name) => name.to_owned(),
            Some(name) => {
                return Err(PrintError::Invalid(format!("a parameter is named {name:?}")));
            }
        };
        let parameter = Sql::parameter(number, &spelling);
        match (self.dialect, data_type) {
            // PostgreSQL would infer the type anew, from a context that may have changed.
            (Dialect::Postgres, DataType::Decimal(_)) => {
                self.plain_cast(&parameter, &DataType::NUMERIC)
            }
            (Dialect::Postgres, _) => self.plain_cast(&parameter, data_type),
            _ => Ok(parameter),
        }
    }

    /// Common table expressions that nothing reads, which mention the parameters that `statement`
    /// would lose or renumber.
    pub(super) fn parameter_lists(&mut self, statement: &str) -> Result<Vec<String>> {
        if self.parameters.is_empty() {
            return Ok(Vec::new());
        }
        let all = 1..=self.parameters.len() as u32;
        let read = sql::parameters(statement).unique().collect_vec();
        let has_names = self.parameters.iter().any(|parameter| parameter.name.is_some());
        // SQLite numbers named parameters as it meets them.
        let is_renumbered = self.is_sqlite() && has_names && !all.clone().eq(read.iter().copied());
        let read: HashSet<_> = read.into_iter().collect();
        let mut mentions = Vec::new();
        for (number, parameter) in all.zip(&self.parameters) {
            if is_renumbered || !read.contains(&number) {
                mentions.push(self.parameter(number, &parameter.data_type)?.text);
            }
        }
        let list = |mentions: &[String]| {
            let name = self.names.relations.fresh("parameters")?;
            Ok(format!("{name} AS (SELECT {})", mentions.join(", ")))
        };
        mentions.chunks(MAX_LISTED).map(list).collect()
    }
}

fn is_parameter_name(name: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || "_$".contains(c) || !c.is_ascii();
    name.strip_prefix([':', '@', '$', '?'])
        .is_some_and(|rest| !rest.is_empty() && rest.chars().all(is_letter))
}
