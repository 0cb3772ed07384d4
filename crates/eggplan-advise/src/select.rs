//! Picks the candidates that save most for their size, within the budget.
//!
//! It is greedy: each round takes the best candidate, given those already taken. A candidate seldom
//! gains from another's being taken, so its last value is a bound, and only the leader is valued
//! again. What a later choice makes needless is given back. A candidate's value is what it saves the
//! queries, less its upkeep.
//!
//! A view is more trouble than an index, so it gets no credit for a query that an index serves about
//! as well. For `SELECT max(price) FROM sales` a view reads one row, and an index a few pages.

use eggplan::sql::Dialect;
use eggplan::{Error, Options};
use hashbrown::HashSet;

use crate::candidates::{Candidates, with_final_names};
use crate::design::{Design, Item, Object, Setting};
use crate::upkeep::Writes;
use crate::workload::{Entry, Outcome};
use crate::{Gain, Kind, Proposal, Upkeep};

const MOST_PROPOSALS: usize = 40;
/// The least share of the workload's remaining cost that is worth an index or a view.
const LEAST_SAVING: f64 = 0.002;
/// The same for a typical query's cost today, so that advice ends once everything is fast.
const LEAST_TYPICAL_SAVING: f64 = 0.01;
/// A query that gains less than this share of its cost gains nothing that estimates can tell.
const NOISE: f64 = 0.05;
/// An index serves a query about as well as a view if it takes at most this many times as long.
const ABOUT_EQUAL: f64 = 2.0;
/// A view must save this many times its upkeep. One that is rebuilt for each read saves nothing, though
/// two estimates of the same work may differ.
const VIEW_MARGIN: f64 = 2.0;
/// Once a query is down to this share of its cost today, it is not worth a view to go further.
const FAST_ENOUGH: f64 = 0.001;

/// The proposals, and the cost that they save together after their upkeep.
pub(crate) fn select(
    setting: Setting<'_>,
    entries: &[Entry],
    writes: &Writes,
    budget: u64,
    progress: &dyn Fn(f64),
) -> Result<(Vec<Proposal>, f64), Error> {
    let (today, taken, outcomes) = Default::default();
    let mut selection =
        Selection { setting, entries, writes, budget, negligible: 0.0, today, taken, outcomes };
    let mut design = selection.replan()?;
    selection.today = selection.outcomes.iter().map(|outcome| outcome.cost).collect();
    // The entries are in order of cost.
    let median = selection.today.get(entries.len() / 2).copied().unwrap_or(0.0);
    selection.negligible = LEAST_TYPICAL_SAVING * median;
    let before = selection.cost();
    let (mut candidates, mut waiting) = (Candidates::new(setting), Vec::new());
    let unvalued = |item| Waiting { item, value: None };
    if setting.proposes_views {
        waiting.extend(candidates.views(entries, &design)?.into_iter().map(unvalued));
    }
    for round in 0..2 * MOST_PROPOSALS {
        progress(round as f64 / (round + 10) as f64);
        waiting.extend(candidates.indexes(entries, &design)?.into_iter().map(unvalued));
        let Some(best) = selection.take_best(&mut waiting)? else { break };
        // An index may spare a view's refreshes a scan, and so make the view pay after all.
        for view in waiting.iter_mut().filter(|it| it.item.kind() == Kind::View) {
            let is_near = best.serves.iter().any(|table| view.item.serves.contains(table));
            let is_dear = view.saving(|_| true) < 0.0 && setting.target == Dialect::Sqlite;
            view.value.take_if(|_| best.kind() == Kind::Index && is_near && is_dear);
        }
        selection.taken.push(best);
        design = selection.drop_needless()?;
        if selection.taken.len() >= MOST_PROPOSALS {
            break;
        }
    }
    let named = with_final_names(setting, &design, &selection.taken)?;
    let proposals = selection.taken.iter().zip(named).map(|(item, (name, ddl))| {
        let helps = selection.helped_by(item)?;
        let upkeep = selection.upkeep(item, &design, &helps)?;
        Ok(Proposal { kind: item.kind(), name, ddl, bytes: item.bytes, helps, upkeep })
    });
    let proposals = proposals.collect::<Result<Vec<_>, Error>>()?;
    let upkeep: f64 = proposals.iter().map(|proposal| proposal.upkeep.cost).sum();
    Ok((proposals, before - selection.cost() - upkeep))
}

struct Waiting {
    item: Item,
    /// As it was last found.
    value: Option<Value>,
}

struct Value {
    gains: Vec<Gain>,
    upkeep: f64,
}

impl Waiting {
    /// What it saves after its upkeep, by the gains that count.
    fn saving(&self, counts: impl Fn(&&Gain) -> bool) -> f64 {
        let net =
            |it: &Value| it.gains.iter().filter(counts).map(Gain::saving).sum::<f64>() - it.upkeep;
        self.value.as_ref().map_or(f64::INFINITY, net)
    }
}

struct Selection<'a> {
    setting: Setting<'a>,
    entries: &'a [Entry],
    writes: &'a Writes,
    budget: u64,
    /// A saving that is worth no upkeep.
    negligible: f64,
    /// What each entry costs as things are.
    today: Vec<f64>,
    taken: Vec<Item>,
    /// How each entry is planned with what is taken.
    outcomes: Vec<Outcome>,
}

impl Selection<'_> {
    fn cost(&self) -> f64 {
        self.outcomes.iter().map(|outcome| outcome.cost).sum()
    }

    fn replan(&mut self) -> Result<Design, Error> {
        let design = Design::new(self.setting.optimizer, &self.taken)?;
        let outcomes = self.entries.iter().map(|entry| entry.plan(&design, &Options::new()));
        self.outcomes = outcomes.collect::<Result<_, _>>()?;
        Ok(design)
    }

    fn take_best(&self, waiting: &mut Vec<Waiting>) -> Result<Option<Item>, Error> {
        let room = self.budget.saturating_sub(self.taken.iter().map(|item| item.bytes).sum());
        let least = self.negligible.max(LEAST_SAVING * self.cost());
        // Everything takes some upkeep, so the smallest is not taken for its smallness alone.
        let worth = |it: &Waiting, saving: f64| {
            saving / (it.item.bytes as f64 + self.budget as f64 / 50.0 + 1.0)
        };
        let mut valued = HashSet::new();
        loop {
            let fitting = waiting.iter().enumerate().filter(|(_, it)| it.item.bytes <= room);
            let indexes =
                fitting.clone().map(|(_, it)| it).filter(|it| it.item.kind() == Kind::Index);
            let by_index = self.least_by_index(indexes.filter(|it| it.saving(|_| true) > least));
            let open = fitting.filter_map(|(position, it)| {
                let counts = |gain: &&Gain| {
                    it.item.kind() == Kind::Index || self.is_far_better(gain, by_index[gain.query])
                };
                let saving = it.saving(counts);
                (saving > least).then(|| (position, worth(it, saving)))
            });
            let Some((leader, _)) = open.rev().max_by(|a, b| a.1.total_cmp(&b.1)) else {
                return Ok(None);
            };
            if !valued.insert(leader) {
                return Ok(Some(waiting.remove(leader).item));
            }
            waiting[leader].value = Some(self.value(&waiting[leader].item)?);
        }
    }

    /// For each entry, its least cost with an index that it reads now or with one of `indexes`.
    fn least_by_index<'w>(&self, indexes: impl Iterator<Item = &'w Waiting>) -> Vec<f64> {
        let now = |it: &Outcome| if it.indexes.is_empty() { f64::INFINITY } else { it.cost };
        let mut least: Vec<_> = self.outcomes.iter().map(now).collect();
        for gain in indexes.flat_map(|it| &it.value).flat_map(|value| &value.gains) {
            least[gain.query] = least[gain.query].min(gain.after);
        }
        least
    }

    /// Whether a view's gain is worth having where an index would leave this cost.
    fn is_far_better(&self, gain: &Gain, by_index: f64) -> bool {
        // Any call takes some time, whatever its plan.
        let calls = self.entries[gain.query].calls as f64;
        let overhead = calls * self.setting.optimizer.cost_model().weights().round_trip;
        let overhead = overhead.max(FAST_ENOUGH * self.today[gain.query]);
        ABOUT_EQUAL * (gain.after + overhead) < by_index + overhead
    }

    fn value(&self, item: &Item) -> Result<Value, Error> {
        let design = Design::new(self.setting.optimizer, self.taken.iter().chain([item]))?;
        let mut gains = Vec::new();
        for (query, (entry, now)) in self.entries.iter().zip(&self.outcomes).enumerate() {
            if item.serves.iter().any(|it| entry.tables.contains(it) || now.views.contains(it)) {
                let then = entry.plan(&design, &Options::new())?;
                if reads(&then, item) && then.cost < (1.0 - NOISE) * now.cost {
                    gains.push(Gain { query, before: now.cost, after: then.cost });
                }
            }
        }
        Ok(Value { upkeep: self.cost_to_writes(item, &design, &gains)?, gains })
    }

    /// What the gains must make up for. It is not worked out where it cannot matter.
    fn cost_to_writes(&self, item: &Item, design: &Design, gains: &[Gain]) -> Result<f64, Error> {
        let is_moot = gains.is_empty() || self.writes.all.is_empty();
        let margin = if item.kind() == Kind::View { VIEW_MARGIN } else { 1.0 };
        Ok(if is_moot { 0.0 } else { margin * self.upkeep(item, design, gains)?.cost })
    }

    fn upkeep(&self, item: &Item, design: &Design, gains: &[Gain]) -> Result<Upkeep, Error> {
        let reads = gains.iter().map(|gain| self.entries[gain.query].calls as f64);
        self.writes.upkeep(item, design, reads.sum::<f64>().max(1.0))
    }

    /// The queries that would cost more without `item`, the greatest loss first.
    fn helped_by(&self, item: &Item) -> Result<Vec<Gain>, Error> {
        let others = self.taken.iter().filter(|other| !other.depends_on(item));
        let design = Design::new(self.setting.optimizer, others)?;
        let mut gains = Vec::new();
        let planned = self.entries.iter().zip(&self.outcomes).enumerate();
        for (query, (entry, now)) in planned.filter(|(_, (_, now))| reads(now, item)) {
            let before = entry.plan(&design, &Options::new())?.cost;
            gains.push(Gain { query, before, after: now.cost });
        }
        gains.retain(|gain| gain.saving() > 0.0);
        gains.sort_by(|a, b| b.saving().total_cmp(&a.saving()));
        Ok(gains)
    }

    /// Gives back what no longer pays, and plans with the rest.
    fn drop_needless(&mut self) -> Result<Design, Error> {
        let (mut position, mut design) = (0, self.replan()?);
        while let Some(item) = self.taken.get(position).cloned() {
            let mut gains = self.helped_by(&item)?;
            gains.retain(|gain| gain.saving() > NOISE * gain.before);
            let upkeep = self.cost_to_writes(&item, &design, &gains)?;
            if gains.iter().map(Gain::saving).sum::<f64>() - upkeep > self.negligible {
                position += 1;
            } else {
                self.taken.retain(|other| !other.depends_on(&item));
                design = self.replan()?;
            }
        }
        Ok(design)
    }
}

fn reads(outcome: &Outcome, item: &Item) -> bool {
    match &item.object {
        Object::Index(..) => outcome.indexes.contains(&item.name),
        Object::View(view) => outcome.views.contains(&view.table.name),
    }
}
