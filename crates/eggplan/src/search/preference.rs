//! What counts for more than cost.

use super::Search;
use super::task::Reads;
use crate::Options;
use crate::config::JoinHint;
use crate::ir::{Index, Name, Op, Table, TableName, with_stack};
use crate::memo::MemberId;

/// The plan that meets most of these wins, and cost decides only among equals.
#[derive(Clone, Copy, Default)]
pub(crate) struct Preference<'a> {
    /// To read materialized views, and as few other tables as can be.
    pub(crate) all_views: bool,
    /// To read each of these views.
    pub(crate) views: &'a [TableName],
    /// To read each of these indexes.
    pub(crate) indexes: &'a [Name],
    /// The hints that no plan may break.
    pub(crate) joins: &'a [JoinHint],
    /// A seed from which to draw every cost.
    pub(crate) random: Option<u64>,
}

impl<'a> Preference<'a> {
    /// What the options put before cost.
    pub(crate) fn of(options: &'a Options) -> Self {
        let (views, indexes) = (&options.forced_views, &options.forced_indexes);
        Self {
            all_views: options.prefer_views,
            views,
            indexes,
            joins: &options.join_hints,
            random: None,
        }
    }

    pub(crate) fn is_by_cost(&self) -> bool {
        !self.all_views
            && self.views.is_empty()
            && self.indexes.is_empty()
            && self.joins.is_empty()
            && self.random.is_none()
    }
}

impl Search<'_> {
    /// The most preferences that a plan for the member could meet.
    pub(super) fn may_meet(&mut self, member: MemberId) -> u32 {
        if self.is_by_cost { 0 } else { self.preferences_under(member).count_ones() }
    }

    fn preferences_under(&mut self, member: MemberId) -> u64 {
        let memo = self.memo;
        if let Op::Scan(scan) = memo.rel(member).op() {
            let indexes = scan.table.indexes.iter().map(|index| Some(&**index)).chain([None]);
            return indexes.fold(0, |all, index| all | self.reads(&scan.table, index).preferred);
        }
        memo.inputs(member).fold(0, |all, class| {
            let known = self.kept.classes[class.index()].may_meet.unwrap_or_else(|| {
                let members = memo.members(class).iter();
                with_stack(|| members.fold(0, |all, &it| all | self.preferences_under(it)))
            });
            all | *self.kept.classes[class.index()].may_meet.insert(known)
        })
    }

    /// The preferences that reading `table` through `index` meets.
    pub(super) fn reads(&self, table: &Table, index: Option<&Index>) -> Reads {
        let Preference { all_views, views, indexes, .. } = self.preference;
        let is_view = all_views && self.session.views.contains(&table.name);
        let views = views.iter().map(|view| *view == table.name);
        let indexes = indexes.iter().map(|name| index.is_some_and(|index| index.name == *name));
        let fulfilled = [is_view].into_iter().chain(views).chain(indexes);
        let preferred = fulfilled.fold(0u64, |bits, yes| bits.rotate_left(1) | u64::from(yes));
        Reads { preferred, tables: u32::from(all_views && !is_view) }
    }
}
