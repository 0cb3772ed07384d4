//! Which distributions let an operator run on every worker at once.

use smallvec::{SmallVec, smallvec};

use super::Search;
use super::goal::Goal;
use crate::ir::{ColumnId, ColumnSet, Distribution, JoinKind};

/// Where a join's inputs must be, and where its result then is, if not where its left input was.
pub(super) struct JoinPlaces {
    pub(super) left: Distribution,
    pub(super) right: Distribution,
    pub(super) result: Option<Distribution>,
}

impl Search<'_> {
    /// The distributions that meet the goal and keep together the rows that agree in `columns`.
    pub(super) fn grouping_places(
        &self,
        goal: &Goal,
        columns: &ColumnSet,
    ) -> SmallVec<[Distribution; 1]> {
        match &goal.place {
            Distribution::Scattered => {
                let hashed = self.hashings(columns).into_iter().map(Distribution::Hashed);
                hashed.chain([Distribution::Single]).collect()
            }
            place if goal.can_place(columns) => smallvec![place.clone()],
            _ => SmallVec::new(),
        }
    }

    /// The ways to bring the matching rows of a join together. `keys` pairs its equal columns.
    pub(super) fn join_places(
        &self,
        goal: &Goal,
        kind: &JoinKind,
        left_columns: &ColumnSet,
        keys: &[(ColumnId, ColumnId)],
    ) -> SmallVec<[JoinPlaces; 1]> {
        use Distribution::*;
        let mut places = SmallVec::new();
        if goal.accepts(&Single) {
            places.push(JoinPlaces { left: Single, right: Single, result: None });
        }
        if matches!(goal.place, Single | Broadcast) {
            return places;
        }
        // Each worker would pad the right rows that it alone finds no match for.
        if *kind != JoinKind::Full && goal.can_place(left_columns) {
            places.push(JoinPlaces { left: goal.place.clone(), right: Broadcast, result: None });
        }
        let mut hashings = self.hashings(&keys.iter().map(|key| key.0).collect());
        hashings.extend(self.hashings(&keys.iter().map(|key| key.1).collect()));
        if let Hashed(wanted) = &goal.place {
            hashings = vec![wanted.clone()];
        }
        for hashing in hashings {
            let pair = |&id: &ColumnId| keys.iter().copied().find(|key| key.0 == id || key.1 == id);
            let Some((left, right)): Option<(Vec<_>, Vec<_>)> = hashing.iter().map(pair).collect()
            else {
                continue;
            };
            let result = match kind {
                JoinKind::Full => Some(Scattered),
                JoinKind::Inner => Some(Hashed(hashing)),
                _ => None,
            };
            places.push(JoinPlaces { left: Hashed(left), right: Hashed(right), result });
        }
        places
    }

    /// The lists of `columns` that a stored table is hashed by, and then all of them.
    fn hashings(&self, columns: &ColumnSet) -> Vec<Vec<ColumnId>> {
        let stored = columns.iter().filter_map(|id| {
            let origin = self.session.columns.get(id).origin?;
            let Distribution::Hashed(keys) = &origin.table.distribution else { return None };
            let local = |key: &ColumnId| ColumnId::new(id.index() - origin.position + key.index());
            let keys: Vec<_> = keys.iter().map(local).collect();
            keys.iter().all(|&key| columns.contains(key)).then_some(keys)
        });
        let all = (!columns.is_empty()).then(|| columns.iter().collect());
        itertools::Itertools::unique(stored.chain(all)).collect()
    }
}
