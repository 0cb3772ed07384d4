//! Ways to read a table: which index, which part of it, and in which direction.

mod combine;
mod lookup;
mod operator;
mod order;
mod partitions;
mod path;
mod periods;
mod skip;
mod spelling;

use std::rc::Rc;

use combine::Combination;
pub(super) use lookup::IndexLookup;
pub(super) use path::Path;
use path::Via;

use super::Search;
use super::goal::Goal;
use super::task::{Algorithm, Proposal, Reads, Task};
use crate::Method;
use crate::cost::{IndexRead, Size, TableRead};
use crate::ir::{ColumnSet, Direction, Distribution, Expr, Op, Project, Rel, Scan, SortKey};

/// `Project?(Filter?(Scan))`, which is planned as a whole.
#[derive(Clone, Copy)]
pub(super) struct Access<'r> {
    pub(super) project: Option<&'r Project>,
    /// The part under the projection.
    pub(super) filtered: &'r Rel,
    pub(super) conjuncts: &'r [Expr],
    /// The part under the filter.
    table: &'r Rel,
    pub(super) scan: &'r Scan,
}

impl<'r> Access<'r> {
    pub(super) fn of(rel: &'r Rel) -> Option<Self> {
        let (project, filtered) = match rel.parts() {
            (Op::Project(project), [input]) => (Some(project), input),
            _ => (None, rel),
        };
        let (conjuncts, table) = match filtered.parts() {
            (Op::Filter(conjuncts), [input]) => (conjuncts.as_slice(), input),
            _ => (&[][..], filtered),
        };
        let Op::Scan(scan) = table.op() else { return None };
        Some(Self { project, filtered, conjuncts, table, scan })
    }

    /// The columns that the scan must give if only `residual` is left to test.
    fn columns(&self, residual: &[Expr]) -> ColumnSet {
        let Some(project) = self.project else { return self.scan.columns.clone() };
        let mut read = project.keep.clone();
        let computed = project.computed.iter().map(|(_, expr)| expr);
        computed.chain(residual).for_each(|expr| read |= expr.columns());
        &read & &self.scan.columns
    }
}

/// A [`Path`] as one plan uses it.
pub(super) struct Read {
    pub(super) path: Rc<Path>,
    pub(super) direction: Traversal,
    /// The columns that the scan gives.
    pub(super) columns: ColumnSet,
    pub(super) covering: bool,
    pub(super) costs: ReadCosts,
}

/// The cost of a scan, then with its filter, then with its projection too.
pub(super) struct ReadCosts {
    pub(super) scan: f64,
    pub(super) filtered: f64,
    pub(super) total: f64,
}

/// How to go through a path to get an order.
#[derive(Default)]
pub(super) struct Traversal {
    pub(super) backward: bool,
    /// The partitions in the order in which to read them, if that matters.
    pub(super) partitions: Option<Vec<usize>>,
    /// What to sort each partition by, if it is not stored in that order.
    pub(super) sort: Vec<SortKey>,
    /// What is asked of an index other than a B-tree.
    pub(super) order: Vec<(Expr, Direction)>,
}

impl Search<'_> {
    /// Proposes each path, if the member is a table access. Tells whether that covers every way to
    /// run it, so that its operators need not be planned one by one.
    pub(super) fn access(&mut self, task: &mut Task<'_>) -> bool {
        let Some(access) = Access::of(self.memo.rel(task.member)) else { return false };
        let goal = task.goal;
        let place = self.stored_place(&access, self.memo.rel(task.member).columns());
        if self.can_run(goal, &access) && goal.accepts(&place) {
            for path in self.paths(&access).iter() {
                self.propose_path(task, &access, path, &place);
            }
        }
        self.is_local() && self.has_only_itself(task)
    }

    fn has_only_itself(&self, task: &Task<'_>) -> bool {
        let mut below = self.memo.inputs(task.member).next();
        while let Some(class) = below {
            let &[only] = self.memo.members(class) else { return false };
            below = self.memo.inputs(only).next();
        }
        true
    }

    /// Whether the goal runs where the table is, and can filter and project there.
    fn can_run(&self, goal: &Goal, access: &Access<'_>) -> bool {
        let table = &access.scan.table;
        let only_drops = |project: &Project| project.computed.is_empty() && goal.properties == 0;
        goal.source.map(|source| &self.sources[source].0) == table.source.as_ref()
            && self.properties_of(goal).all(|(_, property)| (property.stored_in)(table))
            && (access.conjuncts.is_empty() || self.allows(goal, Method::Filter))
            && access.project.is_none_or(|it| only_drops(it) || self.allows(goal, Method::Project))
            // The copies of a broadcast table must stay alike.
            && !(goal.place == Distribution::Broadcast && self.is_volatile(access))
    }

    fn is_volatile(&self, access: &Access<'_>) -> bool {
        let mut computed = access.project.iter().flat_map(|project| &project.computed);
        access.filtered.volatility() == crate::ir::Volatility::Volatile
            || computed.any(|(_, expr)| expr.is_volatile())
    }

    /// Where the table's rows are, as far as `visible` columns can say.
    pub(super) fn stored_place(&self, access: &Access<'_>, visible: &ColumnSet) -> Distribution {
        let scan = access.scan;
        if self.env.engine.workers == 1 || scan.table.source.is_some() {
            return Distribution::Single;
        }
        let Distribution::Hashed(keys) = &scan.table.distribution else {
            return scan.table.distribution.clone();
        };
        let keys =
            keys.iter().map(|key| Some(scan.id(key.index())).filter(|&id| visible.contains(id)));
        keys.collect::<Option<_>>().map_or(Distribution::Scattered, Distribution::Hashed)
    }

    fn propose_path(
        &mut self,
        task: &mut Task<'_>,
        access: &Access<'_>,
        path: &Rc<Path>,
        place: &Distribution,
    ) {
        let goal = task.goal;
        let methods = goal.plain();
        let is_allowed = match path.via {
            Via::Table => self.session.options.allows(access.scan, None),
            _ => self.allows(&methods, Method::IndexScan),
        };
        if !is_allowed {
            return;
        }
        let Some(direction) = self.traversal(access, path, &goal.order) else { return };
        if (direction.backward && !self.allows(&methods, Method::BackwardScan))
            || (!direction.sort.is_empty() && !self.allows(&methods, Method::Sort))
        {
            return;
        }
        let (streamed, _) = task.streamed(Size::new(path.rows, 0.0));
        let rows = streamed.rows + path.probe().map_or(0.0, |probe| probe.passed_over);
        let read = self.price(access, path, direction, rows.min(path.rows), task.output());
        let cost = read.costs.total;
        let proposal = Proposal::new(path.name(), Algorithm::Read(Rc::new(read)), cost);
        self.consider(
            task,
            proposal.delivering(place.clone()).reading(self.reads_of(access, path)),
        );
    }

    /// The preferences that the path meets.
    fn reads_of(&self, access: &Access<'_>, path: &Path) -> Reads {
        if self.is_by_cost {
            return Reads::default();
        }
        let table = &access.scan.table;
        path.probes().fold(self.reads(table, None), |all, probe| {
            let preferred = all.preferred | self.reads(table, Some(&probe.index)).preferred;
            Reads { preferred, ..all }
        })
    }

    /// What `read` costs through the one index of `path`, which is searched in so many partitions.
    fn probing(
        &self,
        path: &Path,
        read: TableRead<'_>,
        partitions: f64,
        covering: bool,
    ) -> Option<f64> {
        let probe = path.probe()?;
        let (index, seeks) = (&*probe.index, probe.seeks() * partitions);
        let read = IndexRead { read, index, seeks, covering, matches: path.rows };
        Some(self.env.index_kinds.of(index)?.cost(&read, self.cost))
    }

    /// Reads `rows` of the path's rows, of which `output` pass the filter.
    fn price(
        &mut self,
        access: &Access<'_>,
        path: &Rc<Path>,
        direction: Traversal,
        mut rows: f64,
        output: Size,
    ) -> Read {
        let columns = access.columns(&path.residual);
        let width = self.session.estimator.width(&columns, &self.session.columns);
        let partitions = path.searched;
        // Only the partitions that are reached are searched or sorted.
        let reached = (partitions * rows / path.rows.max(1.0)).ceil().max(1.0);
        let mut sorting = 0.0;
        if !direction.sort.is_empty() {
            sorting = reached * self.cost.top_n(Size::new(path.rows / partitions, width), rows);
            rows = path.rows * reached / partitions;
        }
        let size = Size::new(rows, width);
        let read = TableRead { table: &access.scan.table, table_rows: path.table_rows, size };
        let covering = path.covers(access.scan, &columns);
        let scan = sorting
            + match &path.via {
                Via::Indexes(all) => all.searching + self.cost.multi_index_scan(&read, all.entries),
                _ => (self.probing(path, read, reached, covering))
                    .unwrap_or_else(|| self.cost.table_scan(&read)),
            };
        let filter =
            if path.residual.is_empty() { 0.0 } else { self.cost.filter(size, &path.residual) };
        let project = access.project.map_or(0.0, |project| self.cost.project(output, project));
        for (operator, cost) in [("Filter", filter), ("Project", project)] {
            self.is_valid(operator, cost);
        }
        self.is_valid(path.name(), scan);
        let costs = ReadCosts { scan, filtered: scan + filter, total: scan + filter + project };
        Read { path: path.clone(), direction, columns, covering, costs }
    }
}
