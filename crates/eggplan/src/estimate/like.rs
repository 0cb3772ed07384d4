//! The share of rows that match a `LIKE` pattern.

use std::borrow::Cow;

use super::column_estimate::{Range, text_position};
use super::stored::Frequencies;
use super::{ColumnEstimate, Estimator};
use crate::ir::{LetterCase, LikeOptions, Name, Value};

/// The chance that a letter of some text is a given one, and that the next then is too.
const FIRST_LETTER: f64 = 0.05;
const NEXT_LETTER: f64 = 0.17;

/// A pattern, taken loosely: `_` counts as `%`, and nothing is escaped.
pub(super) struct Pattern<'a> {
    /// The letters between the wildcards. The first and the last run may be empty.
    runs: Vec<Cow<'a, str>>,
    ignores_case: bool,
}

impl<'a> Pattern<'a> {
    pub(super) fn new(text: &'a str, options: LikeOptions) -> Self {
        let mut pattern =
            Self { runs: Vec::new(), ignores_case: options.case != LetterCase::Exact };
        pattern.runs = text.split(['%', '_']).map(|run| pattern.folded(run)).collect();
        pattern
    }

    fn folded<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.ignores_case { text.to_lowercase().into() } else { text.into() }
    }

    pub(super) fn matches(&self, value: &Value) -> bool {
        let text = self.folded(value.as_str().unwrap_or_default());
        let [first, between @ .., last] = &self.runs[..] else { return self.runs[0] == text };
        let inner = text.strip_prefix(&**first).and_then(|rest| rest.strip_suffix(&**last));
        let mut between = between.iter();
        inner.and_then(|rest| between.try_fold(rest, |rest, run| after(rest, run))).is_some()
    }

    /// The share of the rows without a common value that have a run. Its rarest word decides.
    fn share_with(&self, run: &str, words: &[(Name, f64)], all: &Frequencies) -> f64 {
        let parts = run.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty());
        let shares = parts.map(|part| {
            let having = words.iter().filter(|(word, _)| self.folded(word).contains(part));
            let common: f64 = having.filter_map(|(_, rows)| super::count(Some(*rows))).sum();
            let places = (all.width() - part.len() as f64 + 1.0).max(1.0);
            common / all.uncommon_rows() + places * by_chance(part)
        });
        shares.fold(1.0, f64::min)
    }
}

/// The chance that these letters stand at a given place of some text.
fn by_chance(letters: &str) -> f64 {
    FIRST_LETTER * NEXT_LETTER.powf(letters.len() as f64 - 1.0)
}

/// What follows the first `run` in `text`. Most texts lack it, which `contains` is quick to tell.
fn after<'t>(text: &'t str, run: &str) -> Option<&'t str> {
    Some(text.contains(run).then(|| text.split_once(run))??.1)
}

impl Estimator {
    /// The share of the rows without NULL, for a pattern that has a wildcard.
    pub(super) fn pattern_share(&self, column: &ColumnEstimate, pattern: &Pattern<'_>) -> f64 {
        let all = self.frequencies(column);
        let words = all.and_then(|all| Some((all.common_words()?, all)));
        let run_share = |run: &str| match (run.len(), words) {
            (0, _) => 1.0,
            (_, Some((words, all))) => pattern.share_with(run, words, all),
            (1 | 2, _) => 0.25,
            _ if column.domain < 1000.0 && !column.guessed => 0.15,
            _ => 0.05,
        };
        let Some((prefix, rest)) = pattern.runs.split_first() else { return 1.0 };
        let least = if words.is_some() { 0.0 } else { 0.005 };
        let rest_share = rest.iter().map(|run| run_share(run)).product::<f64>().max(least);
        let Some(all) = all else {
            let one_value = if column.guessed { 0.0 } else { 1.0 / column.domain };
            return (run_share(prefix) * rest_share).max(one_value);
        };
        let is_placed = !prefix.is_empty() && !pattern.ignores_case && all.whole.range.is_some();
        let prefix_share = if is_placed {
            let low = text_position(prefix.as_bytes());
            let reach = 256f64.powi(-(prefix.len().min(6) as i32));
            let between = all.rest_within(Range { low, high: (low + reach).next_down() });
            // Within a bucket the histogram takes every byte to be as likely as a letter.
            between.max(by_chance(prefix).min(all.bucket_share().unwrap_or(0.0))).min(1.0)
        } else {
            run_share(prefix)
        };
        let uncommon = (prefix_share * rest_share).max(1.0 / all.uncommon_values());
        all.passing(|value| pattern.matches(value), uncommon)
    }
}
