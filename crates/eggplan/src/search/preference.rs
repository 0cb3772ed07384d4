//! What counts for more than cost.

use super::Search;
use super::contest::Reads;
use crate::ir::{Index, Name, Table, TableName};

/// The plan that fulfils most of these wishes wins, and cost decides only among equals.
#[derive(Clone, Copy, Default)]
pub(crate) struct Preference<'a> {
    /// To read materialized views, and as few other tables as can be.
    pub(crate) all_views: bool,
    /// To read each of these views.
    pub(crate) views: &'a [TableName],
    /// To read each of these indexes.
    pub(crate) indexes: &'a [Name],
    /// A seed from which to draw every cost.
    pub(crate) random: Option<u64>,
}

impl Preference<'_> {
    pub(super) fn is_by_cost(&self) -> bool {
        !self.all_views && self.views.is_empty() && self.indexes.is_empty() && self.random.is_none()
    }
}

impl Search<'_, '_> {
    /// The wishes that reading `table` through `index` fulfils.
    pub(super) fn reads(&self, table: &Table, index: Option<&Index>) -> Reads {
        let Preference { all_views, views, indexes, .. } = self.preference;
        let is_view = all_views && self.session.optimizer.is_view(&table.name);
        let views = views.iter().map(|view| *view == table.name);
        let indexes = indexes.iter().map(|name| index.is_some_and(|index| index.name == *name));
        let fulfilled = [is_view].into_iter().chain(views).chain(indexes);
        let wishes = fulfilled.fold(0u64, |bits, yes| bits.rotate_left(1) | u64::from(yes));
        Reads { wishes, tables: u32::from(all_views && !is_view) }
    }
}
