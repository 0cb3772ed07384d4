//! Advice as a SQL script and as JSON.

use std::fmt;

use bytesize::ByteSize;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Advice, Gain, Kind, Proposal};

/// How many entries of a list the script shows. The JSON has them all.
const LISTED: usize = 10;
const EXCERPT: usize = 72;

/// One line of comment. Whatever `text` holds, it stays inside.
fn comment(f: &mut fmt::Formatter<'_>, indent: usize, text: impl fmt::Display) -> fmt::Result {
    let text = text.to_string().replace(|it: char| it.is_control() || it == '\u{2028}', " ");
    writeln!(f, "-- {}{text}", "  ".repeat(indent))
}

fn list<T>(
    f: &mut fmt::Formatter<'_>,
    items: &[T],
    mut lines: impl FnMut(&T) -> [String; 2],
) -> fmt::Result {
    for [figures, sql] in items.iter().take(LISTED).map(&mut lines) {
        comment(f, 1, figures)?;
        comment(f, 2, sql)?;
    }
    match items.len().saturating_sub(LISTED) {
        0 => Ok(()),
        more => comment(f, 1, format_args!("and {more} more")),
    }
}

fn excerpt(sql: &str) -> String {
    let flat = sql.split_whitespace().join(" ");
    match flat.char_indices().nth(EXCERPT) {
        Some((end, _)) => format!("{}…", &flat[..end]),
        None => flat,
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn place(line: u64, calls: u64) -> String {
    let calls = counted(calls, "call");
    if line == 0 { calls } else { format!("line {line}, {calls}") }
}

fn speedup(before: f64, after: f64) -> String {
    let times = if after > 0.0 { before / after } else { 1.0 };
    format!("{times:.*} times faster", usize::from(times < 10.0))
}

fn percent(part: f64, whole: f64) -> String {
    match 100.0 * part / whole {
        share if share < 0.1 => "under 0.1%".into(),
        share => format!("{share:.*}%", usize::from(share < 10.0)),
    }
}

fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

impl Advice {
    /// The estimated size of all the proposals.
    pub fn bytes(&self) -> u64 {
        self.proposals.iter().map(|proposal| proposal.bytes).sum()
    }

    fn gain(&self, gain: &Gain, by: &str) -> [String; 2] {
        let Some(query) = self.queries.get(gain.query) else { return Default::default() };
        let figures =
            format!("{}: {}{by}", place(query.line, query.calls), speedup(gain.before, gain.after));
        [figures, excerpt(&query.sql)]
    }

    fn upkeep(&self, f: &mut fmt::Formatter<'_>, proposal: &Proposal) -> fmt::Result {
        let (upkeep, saving) = (&proposal.upkeep, proposal.saving());
        if let Some(refresh) = upkeep.refresh {
            let how = match refresh.is_incremental {
                true => "applies the changes that triggers record",
                false => "computes it whole",
            };
            let share = percent(refresh.cost, saving);
            writeln!(f, "-- After a write, a refresh {how}, for {share} of all that it saves.")?;
        }
        let writes =
            upkeep.writes.iter().filter_map(|&query| self.queries.get(query)).collect_vec();
        if writes.is_empty() {
            return writeln!(f, "-- No write in the log touches it.");
        }
        let refreshes = upkeep.refresh.map_or(String::new(), |it| match it.count.round() as u64 {
            1 => ", with 1 refresh".into(),
            count => format!(", with {count} refreshes"),
        });
        let share = percent(upkeep.cost, saving);
        writeln!(f, "-- Keeping it takes {share} of what it saves{refreshes}. It slows:")?;
        list(f, &writes, |it| [place(it.line, it.calls), excerpt(&it.sql)])
    }

    /// An object with the same fields, and each gain's `query` as a position in `queries`.
    pub fn to_json(&self) -> Value {
        let gain = |it: &Gain| json!({"query": it.query, "before": it.before, "after": it.after});
        let names = |names: &mut dyn Iterator<Item = String>| names.collect::<Value>();
        let queries = self
            .queries
            .iter()
            .map(|it| json!({"sql": it.sql, "line": it.line, "calls": it.calls, "cost": it.cost}));
        let skipped = self.skipped.iter().map(
            |it| json!({"sql": it.sql, "line": it.line, "calls": it.calls, "reason": it.reason}),
        );
        let rewrites = self.rewrites.iter().map(|it| {
            let views = names(&mut it.views.iter().map(ToString::to_string));
            json!({"gain": gain(&it.gain), "min_max": it.min_max, "views": views})
        });
        let proposals = self.proposals.iter().map(|it| {
            let refresh = it.upkeep.refresh.map(|it| {
                json!({
                    "count": it.count,
                    "cost": it.cost,
                    "is_incremental": it.is_incremental,
                    "triggers": it.triggers,
                })
            });
            json!({
                "kind": if it.kind == Kind::View { "view" } else { "index" },
                "name": it.name.as_str(),
                "ddl": it.ddl,
                "bytes": it.bytes,
                "saving": it.saving(),
                "helps": it.helps.iter().map(gain).collect::<Value>(),
                "upkeep": {"cost": it.upkeep.cost, "writes": it.upkeep.writes, "refresh": refresh},
            })
        });
        let disabled = self.disabled_views.iter();
        let disabled = disabled.map(|(view, why)| json!({"view": view.to_string(), "reason": why}));
        json!({
            "disabled_views": disabled.collect::<Value>(),
            "queries": queries.collect::<Value>(),
            "skipped": skipped.collect::<Value>(),
            "rewrites": rewrites.collect::<Value>(),
            "unused_views": names(&mut self.unused_views.iter().map(ToString::to_string)),
            "unused_indexes": names(&mut self.unused_indexes.iter().map(ToString::to_string)),
            "proposals": proposals.collect::<Value>(),
            "budget": self.budget,
            "bytes": self.bytes(),
            "cost_before": self.cost_before,
            "cost_after": self.cost_after,
        })
    }

    fn findings(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = self.queries.iter().fold(0, |sum: u64, it| sum.saturating_add(it.calls));
        let shapes = counted(self.queries.len() as u64, "shape");
        comment(
            f,
            0,
            format_args!(
                "Planned {} in {shapes}. All gains are estimates.",
                counted(calls, "call")
            ),
        )?;
        if !self.skipped.is_empty() {
            let calls = self.skipped.iter().fold(0, |sum: u64, it| sum.saturating_add(it.calls));
            writeln!(f, "\n-- Could not plan {}:", counted(calls, "call"))?;
            list(f, &self.skipped, |it| {
                [format!("{}: {}", place(it.line, it.calls), it.reason), excerpt(&it.sql)]
            })?;
        }
        if !self.rewrites.is_empty() {
            writeln!(f, "\n-- Faster today, through `eggplan rewrite`:")?;
            list(f, &self.rewrites, |it| {
                let views = it.views.iter().map(|view| format!("the view {view}"));
                let means =
                    views.chain(it.min_max.then(|| "a limit for MIN or MAX".into())).join(" and ");
                self.gain(&it.gain, &format!(" with {means}"))
            })?;
        }
        if !self.disabled_views.is_empty() {
            writeln!(f, "\n-- The figures count on these views, which cannot be used yet:")?;
            list(f, &self.disabled_views, |(view, why)| [view.to_string(), why.clone()])?;
        }
        let unused = [
            ("Views", self.unused_views.iter().join(", ")),
            ("Indexes", self.unused_indexes.join(", ")),
        ];
        for (kind, names) in unused.iter().filter(|(_, names)| !names.is_empty()) {
            writeln!(f)?;
            comment(f, 0, format_args!("{kind} that no planned query uses: {names}"))?;
        }
        if !self.skipped.is_empty() && !self.unused_indexes.is_empty() {
            comment(f, 0, "A statement that was not planned may still need them.")?;
        }
        Ok(())
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings(f)?;
        let budget = size(self.budget);
        if self.proposals.is_empty() {
            return write!(f, "\n-- No index or view within {budget} would pay.");
        }
        for proposal in &self.proposals {
            writeln!(f, "\n-- About {}. It helps:", size(proposal.bytes))?;
            list(f, &proposal.helps, |gain| self.gain(gain, ""))?;
            self.upkeep(f, proposal)?;
            writeln!(f, "{};", proposal.ddl)?;
        }
        let (bytes, speedup) = (size(self.bytes()), speedup(self.cost_before, self.cost_after));
        write!(f, "\n-- Together: about {bytes} of a budget of {budget}, for a workload {speedup}.")
    }
}
