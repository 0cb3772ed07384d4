//! Picks the candidates that save most for their size, within the budget.
//!
//! It is greedy: each round takes the best candidate, given those already taken. A candidate seldom
//! gains from another's being taken, so its last value is a bound, and only the leader is valued
//! again. What a later choice makes needless is given back.

use eggplan::{Error, Options};
use hashbrown::HashSet;

use crate::candidates::{Candidates, with_final_names};
use crate::design::{Design, Item, Object, Setting};
use crate::workload::{Entry, Outcome};
use crate::{Gain, Proposal};

const MOST_PROPOSALS: usize = 40;
/// The least share of the workload's remaining cost that is worth an index or a view.
const LEAST_SAVING: f64 = 0.002;
/// The same for a typical query's cost today, so that advice ends once everything is fast.
const LEAST_TYPICAL_SAVING: f64 = 0.01;
/// A query that gains less than this share of its cost gains nothing that estimates can tell.
const NOISE: f64 = 0.05;

/// The proposals, and the cost that they save together.
pub(crate) fn select(
    setting: Setting<'_>,
    entries: &[Entry],
    budget: u64,
    progress: &dyn Fn(f64),
) -> Result<(Vec<Proposal>, f64), Error> {
    let (taken, outcomes) = Default::default();
    let mut selection = Selection { setting, entries, budget, negligible: 0.0, taken, outcomes };
    let mut design = selection.replan()?;
    // The entries are in order of cost.
    let median = selection.outcomes.get(entries.len() / 2).map_or(0.0, |outcome| outcome.cost);
    selection.negligible = LEAST_TYPICAL_SAVING * median;
    let before = selection.cost();
    let (mut candidates, mut waiting) = (Candidates::new(setting), Vec::new());
    let unvalued = |item| Waiting { item, saving: f64::INFINITY };
    if setting.proposes_views {
        waiting.extend(candidates.views(entries, &design)?.into_iter().map(unvalued));
    }
    for round in 0..2 * MOST_PROPOSALS {
        progress(round as f64 / (round + 10) as f64);
        waiting.extend(candidates.indexes(entries, &design)?.into_iter().map(unvalued));
        let Some(best) = selection.take_best(&mut waiting)? else { break };
        selection.taken.push(best);
        selection.replan()?;
        selection.drop_needless()?;
        design = selection.replan()?;
        if selection.taken.len() >= MOST_PROPOSALS {
            break;
        }
    }
    let named = with_final_names(setting, &design, &selection.taken)?;
    let proposals = selection.taken.iter().zip(named).map(|(item, (name, ddl))| {
        let helps = selection.helped_by(item)?;
        Ok(Proposal { kind: item.kind(), name, ddl, bytes: item.bytes, helps })
    });
    Ok((proposals.collect::<Result<_, Error>>()?, before - selection.cost()))
}

struct Waiting {
    item: Item,
    /// What it saved when it was last valued.
    saving: f64,
}

struct Selection<'a> {
    setting: Setting<'a>,
    entries: &'a [Entry],
    budget: u64,
    /// A saving that is worth no upkeep.
    negligible: f64,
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
        let worth =
            |it: &Waiting| it.saving / (it.item.bytes as f64 + self.budget as f64 / 50.0 + 1.0);
        let mut valued = HashSet::new();
        loop {
            let open = waiting
                .iter()
                .enumerate()
                .filter(|(_, it)| it.item.bytes <= room && it.saving > least);
            let Some((leader, _)) = open.rev().max_by(|a, b| worth(a.1).total_cmp(&worth(b.1)))
            else {
                return Ok(None);
            };
            if !valued.insert(leader) {
                return Ok(Some(waiting.remove(leader).item));
            }
            waiting[leader].saving = self.saving_from(&waiting[leader].item)?;
        }
    }

    fn saving_from(&self, item: &Item) -> Result<f64, Error> {
        let design = Design::new(self.setting.optimizer, self.taken.iter().chain([item]))?;
        let mut saving = 0.0;
        for (entry, now) in self.entries.iter().zip(&self.outcomes) {
            if item.serves.iter().any(|it| entry.tables.contains(it) || now.views.contains(it)) {
                let then = entry.plan(&design, &Options::new())?;
                if reads(&then, item) && then.cost < (1.0 - NOISE) * now.cost {
                    saving += now.cost - then.cost;
                }
            }
        }
        Ok(saving)
    }

    /// The queries that would cost more without `item`, the greatest loss first.
    fn helped_by(&self, item: &Item) -> Result<Vec<Gain>, Error> {
        let others = self.taken.iter().filter(|other| !other.depends_on(item));
        let design = Design::new(self.setting.optimizer, others)?;
        let mut gains = Vec::new();
        for (entry, now) in
            self.entries.iter().zip(&self.outcomes).filter(|(_, now)| reads(now, item))
        {
            let before = entry.plan(&design, &Options::new())?.cost;
            gains.push(Gain { query: entry.position, before, after: now.cost });
        }
        gains.retain(|gain| gain.saving() > 0.0);
        gains.sort_by(|a, b| b.saving().total_cmp(&a.saving()));
        Ok(gains)
    }

    fn drop_needless(&mut self) -> Result<(), Error> {
        let mut position = 0;
        while let Some(item) = self.taken.get(position).cloned() {
            let gains = self.helped_by(&item)?;
            let clear = gains.iter().filter(|gain| gain.saving() > NOISE * gain.before);
            if clear.map(Gain::saving).sum::<f64>() > self.negligible {
                position += 1;
            } else {
                self.taken.retain(|other| !other.depends_on(&item));
                self.replan()?;
            }
        }
        Ok(())
    }
}

fn reads(outcome: &Outcome, item: &Item) -> bool {
    match &item.object {
        Object::Index(..) => outcome.indexes.contains(&item.name),
        Object::View(view) => outcome.views.contains(&view.table.name),
    }
}
