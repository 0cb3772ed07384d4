//! Writes, locks and table functions in words.

use itertools::Itertools;

use super::describe::{Describer, labelled, words};
use crate::ir::{Assignment, Buffer, FunctionScan, Lock, Write};

impl Describer<'_> {
    pub(super) fn write(self, write: &Write) -> String {
        let name = |at: usize| write.table.columns.get(at).map_or("?", |it| it.name.as_str());
        let set = |assignment: &Assignment| {
            let value = assignment.value.as_ref().map(|it| it.display(self.0).to_string());
            let part = if assignment.path.is_empty() { "" } else { "[…]" };
            format!("{}{part} = {}", name(assignment.column), value.as_deref().unwrap_or("DEFAULT"))
        };
        let (mut rows, mut conflict) = (String::new(), String::new());
        if let Some(insert) = write.insert() {
            rows = format!("({})", insert.columns.iter().map(|at| name(*at)).join(", "));
            if insert.rows.len() > 1 {
                rows += &format!(" {} rows", insert.rows.len());
            }
            conflict = match (insert.on_conflict.len(), write.assignments().next()) {
                (0, _) => String::new(),
                (_, None) => "on conflict do nothing".into(),
                (_, Some(_)) => "on conflict".into(),
            };
        }
        let violation = write.on_violation.map(|it| format!("{it:?}").to_lowercase());
        words([
            write.table.name.to_string(),
            rows,
            labelled("or", violation.unwrap_or_default()),
            conflict,
            labelled("set", write.assignments().map(set).join(", ")),
        ])
    }

    pub(super) fn buffer(self, write: &Write) -> String {
        match write.buffer {
            Buffer::None => String::new(),
            Buffer::Input => "(buffers its input)".into(),
            Buffer::Statement => "(buffers to the end of the statement)".into(),
        }
    }

    pub(super) fn lock(self, lock: &Lock) -> String {
        let table = |address| self.0.get(address).origin.map_or("?", |it| it.alias.as_str());
        let mut targets = lock.targets.iter().map(|(address, mode)| mode.clause(table(*address)));
        let limit = self.limit(&lock.limit);
        words([
            targets.join(" "),
            if lock.limit.count.is_some() { labelled("limit", limit) } else { limit },
        ])
    }

    pub(super) fn functions(self, scan: &FunctionScan) -> String {
        let mut calls = scan
            .calls
            .iter()
            .map(|it| format!("{}({})", it.function.name(), self.list(&it.arguments)));
        words([calls.join(", "), scan.ordinality.map_or("", |_| "with ordinality").into()])
    }
}
