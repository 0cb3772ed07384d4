//! What a log's writes pay for an index or a view.
//!
//! An index costs one entry for each row that is inserted or deleted, and two for each row that an
//! update changes one of its columns in. A view must be refreshed between a write and the next read,
//! so as often as the rarer of the two. On SQLite a refresh is the view's maintenance plan, and
//! triggers record each row for it. Other engines compute and store the whole view again.

use std::sync::Arc;

use eggplan::cost::{IndexRead, Size, TableRead};
use eggplan::ir::{
    Change, Columns, DataType, Direction, Expr, Index, Limit, MaterializedView, Op, Output, Query,
    Rel, Table, TableChanges, Violation, Write,
};
use eggplan::maintenance::{self, Maintenance};
use eggplan::sql::Dialect;
use eggplan::{Error, Optimizer, Options, Plan};
use itertools::Itertools;

use crate::design::{Design, Item, Object, table_rows};
use crate::workload::{VIEW_RULE, without_rules};
use crate::{Refresh, Upkeep};

/// Storing a row takes about as long as scanning this many.
const SCANS_PER_STORE: f64 = 10.0;

/// What one shape of statement does to one table.
#[derive(Clone)]
pub(crate) struct Written {
    table: Arc<Table>,
    /// The positions of the columns that it sets, if it is an update.
    set: Option<Vec<usize>>,
    only_inserts: bool,
    calls: f64,
    /// The rows that all its calls write.
    rows: f64,
}

impl Written {
    pub(crate) fn new(write: &Write, rows_per_call: f64, calls: f64) -> Self {
        let keeps_rows =
            write.assignments().next().is_none() && write.on_violation != Some(Violation::Replace);
        Self {
            table: write.table.clone(),
            set: matches!(write.change, Change::Update(..)).then(|| write.written_columns()),
            only_inserts: write.insert().is_some() && keeps_rows,
            calls,
            rows: rows_per_call * calls,
        }
    }

    /// The cost of storing its rows, and of the indexes that the table has today.
    pub(crate) fn cost(&self, optimizer: &Optimizer) -> f64 {
        let table = optimizer.catalog().table(&self.table.name).unwrap_or(self.table.clone());
        let prices = Prices::of(optimizer, &table);
        let indexes = table.indexes.iter().filter(|index| !index.clustered);
        let entries = indexes.map(|it| self.changes(&table, &index_columns(it)) * prices.entry(it));
        self.rows * prices.row() + entries.sum::<f64>()
    }

    /// How many rows it adds to these columns of `table` or takes from them. An update does both.
    fn changes(&self, table: &Table, columns: &[usize]) -> f64 {
        let share =
            match (partitions_if_of(&self.table, table), partitions_if_of(table, &self.table)) {
                (Some(partitions), _) => 1.0 / partitions as f64,
                (_, Some(_)) => 1.0,
                _ if self.table.name == table.name => 1.0,
                _ => return 0.0,
            };
        let is_read = |&set: &usize| {
            let name = self.table.columns.get(set).map(|column| &column.name);
            name.and_then(|name| table.position(name)).is_some_and(|at| columns.contains(&at))
        };
        match &self.set {
            Some(set) if set.iter().any(is_read) => 2.0 * share * self.rows,
            Some(_) => 0.0,
            None => share * self.rows,
        }
    }
}

/// The number of partitions of `parent`, if `child` is one.
fn partitions_if_of(parent: &Table, child: &Table) -> Option<usize> {
    let all = &parent.partitioning.as_ref().filter(|_| parent.name != child.name)?.partitions;
    all.iter().any(|partition| partition.name == child.name.name).then_some(all.len())
}

fn index_columns(index: &Index) -> Vec<usize> {
    let exprs = index.keys.iter().map(|key| &key.expr).chain(&index.predicate);
    let read = exprs.flat_map(|expr| expr.columns().iter()).map(|id| id.index());
    read.chain(index.included.iter().copied()).collect()
}

/// The prices of writing to one table.
struct Prices<'a> {
    optimizer: &'a Optimizer,
    one_row: TableRead<'a>,
}

impl<'a> Prices<'a> {
    fn of(optimizer: &'a Optimizer, table: &'a Arc<Table>) -> Self {
        let rows = table_rows(optimizer, table);
        Self { optimizer, one_row: TableRead::new(table, rows, Size::new(1.0, 0.0)) }
    }

    fn row(&self) -> f64 {
        SCANS_PER_STORE * self.optimizer.cost_model().table_scan(&self.one_row)
    }

    /// Finding an entry's page, and as much again for writing that.
    fn entry(&self, index: &Index) -> f64 {
        2.0 * self.optimizer.cost_model().index_scan(&IndexRead::new(self.one_row, index))
    }
}

/// The writes of a log, each with the position of its shape.
pub(crate) struct Writes {
    pub(crate) all: Vec<(usize, Written)>,
    pub(crate) target: Dialect,
}

/// The writes that reach some columns of one table.
struct Traffic {
    table: Arc<Table>,
    shapes: Vec<usize>,
    calls: f64,
    /// Those of the calls that do more than insert.
    removals: f64,
    changes: f64,
}

/// The refreshes of one view.
struct Refreshes {
    upkeep: Upkeep,
    /// The rows that they all add to the view or take from it.
    changes: f64,
}

impl Writes {
    /// The upkeep of an item in `design`, which the queries that it helps read `reads` times.
    pub(crate) fn upkeep(&self, item: &Item, design: &Design, reads: f64) -> Result<Upkeep, Error> {
        let (name, index) = match &item.object {
            Object::View(view) => return Ok(self.refreshes(view, design, reads)?.upkeep),
            Object::Index(table, index) => (table, index),
        };
        let Some(table) = design.table(name) else { return Ok(Upkeep::default()) };
        let (changes, writes) = match design.view(name) {
            Some(view) => {
                self.refreshes(view, design, reads).map(|it| (it.changes, it.upkeep.writes))?
            }
            None => {
                let traffic = self.traffic(&table, &index_columns(index));
                (traffic.changes, traffic.shapes)
            }
        };
        let cost = changes * Prices::of(&design.optimizer, &table).entry(index);
        Ok(Upkeep { cost, writes, refresh: None })
    }

    fn traffic(&self, table: &Arc<Table>, columns: &[usize]) -> Traffic {
        let mut traffic = Traffic {
            table: table.clone(),
            shapes: Vec::new(),
            calls: 0.0,
            changes: 0.0,
            removals: 0.0,
        };
        for (shape, written) in &self.all {
            let changes = written.changes(table, columns);
            if changes > 0.0 {
                traffic.shapes.push(*shape);
                traffic.calls += written.calls;
                traffic.changes += changes;
                traffic.removals += if written.only_inserts { 0.0 } else { written.calls };
            }
        }
        traffic.shapes.dedup();
        traffic
    }

    fn refreshes(
        &self,
        view: &MaterializedView,
        design: &Design,
        reads: f64,
    ) -> Result<Refreshes, Error> {
        let from_tables = without_rules(&design.optimizer, |rule| rule == VIEW_RULE);
        let rebuild = design.plan(&view.query, &from_tables)?;
        let traffic = read_columns(&rebuild).map(|(table, columns)| self.traffic(&table, &columns));
        let (written, quiet): (Vec<_>, Vec<_>) = traffic.partition(|it| it.calls > 0.0);
        let writes = written.iter().flat_map(|it| &it.shapes).copied().sorted().dedup().collect();
        let whole = Step::new(&rebuild, false, Prices::of(&design.optimizer, &view.table).row());
        // Each kind of refresh, with how often it runs.
        let (mut steps, mut triggers) = (Vec::new(), 0.0);
        if self.target != Dialect::Sqlite || maintenance::check(view).is_err() {
            steps.push((whole, written.iter().map(|it| it.calls).sum::<f64>().min(reads)));
        } else if written.is_empty() {
            for Traffic { table, .. } in &quiet {
                steps.push((maintain(view, design, (table, 1.0, false), &from_tables)?, 0.0));
            }
        } else {
            for Traffic { table, calls, removals, changes, .. } in &written {
                let (all, mixed) = (calls.min(reads), removals.min(reads));
                for (only_inserts, count) in [(true, all - mixed), (false, mixed)] {
                    if count > 0.0 {
                        let batch = (table, changes / all, only_inserts);
                        steps.push((maintain(view, design, batch, &from_tables)?, count));
                    }
                }
                // A trigger looks for the row among those that it has saved, and then saves it.
                triggers += 2.0 * changes * Prices::of(&design.optimizer, table).row();
            }
        }
        let total =
            |part: fn(&Step) -> f64| steps.iter().map(|(it, count)| part(it) * count).sum::<f64>();
        let (count, cost) = (total(|_| 1.0), total(|it| it.cost));
        let dearest = steps.iter().map(|(it, _)| *it).max_by(|a, b| a.cost.total_cmp(&b.cost));
        let dearest = dearest.unwrap_or(whole);
        let refresh = Refresh {
            count,
            cost: if count > 0.0 { cost / count } else { dearest.cost },
            is_incremental: dearest.is_incremental,
            triggers,
        };
        let upkeep = Upkeep { cost: cost + triggers, writes, refresh: Some(refresh) };
        Ok(Refreshes { upkeep, changes: total(|it| it.changes) })
    }
}

/// One refresh.
#[derive(Clone, Copy)]
struct Step {
    cost: f64,
    changes: f64,
    is_incremental: bool,
}

impl Step {
    /// Running `plan`, and storing each of its rows at this price.
    fn new(plan: &Plan, is_incremental: bool, price: f64) -> Self {
        let changes = plan.physical().root.rows;
        Self { cost: plan.cost() + changes * price, changes, is_incremental }
    }
}

/// Each table that the plan reads, with the positions of the columns.
fn read_columns(plan: &Plan) -> impl Iterator<Item = (Arc<Table>, Vec<usize>)> + use<> {
    let mut tables = Vec::<(Arc<Table>, Vec<usize>)>::new();
    for rel in plan.to_query().root.walk() {
        let Op::Scan(scan) = rel.op() else { continue };
        let positions = scan.columns.iter().filter_map(|id| scan.position(id));
        match tables.iter_mut().find(|(table, _)| table.name == scan.table.name) {
            Some((_, known)) => known.extend(positions),
            None => tables.push((scan.table.clone(), positions.collect())),
        }
    }
    tables.into_iter()
}

/// A refresh by SQLite's rules, after this many rows of a table were inserted or else changed.
fn maintain(
    view: &MaterializedView,
    design: &Design,
    (table, rows, only_inserts): (&Arc<Table>, f64, bool),
    options: &Options,
) -> Result<Step, Error> {
    let mut optimizer = design.optimizer.clone();
    // As a view, the record of changes gets its statistics from the table's.
    let record = MaterializedView::new("eggplan_changes", some_rows(table, rows));
    let changes = if only_inserts { TableChanges::inserted } else { TableChanges::weighted };
    let changes = changes(table.name.clone(), record.table.clone());
    optimizer.add_view(record)?;

    // The counts that a view's groups need are maintained in its place, and it is read off them.
    let counts = maintenance::auxiliary_view(view, "eggplan_counts");
    let tables_written = 1.0 + f64::from(counts.is_some());
    let mut view = counts.unwrap_or_else(|| view.clone()).with_changes([changes]);
    view.query.root = design.with_new_indexes(&view.query.root);
    let keys = maintenance::lookup_columns(&view).into_iter().filter_map(|at| view.table.expr(at));
    let lookup = Index::new("eggplan_lookup", keys.map(|key| (key, Direction::ASC)).collect_vec());
    if !lookup.keys.is_empty() {
        Arc::make_mut(&mut view.table).indexes.push(Arc::new(lookup.clone()));
    }
    let stored = view.table.clone();
    optimizer.add_view(view)?;
    let prices = Prices::of(&optimizer, &stored);
    let price = tables_written * (prices.row() + prices.entry(&lookup));
    Ok(match optimizer.plan_maintenance(stored.name.clone(), options)? {
        Maintenance::Apply(plan) => Step::new(&plan, true, price),
        Maintenance::Rebuild(plan, _) => Step::new(&plan, false, price),
        Maintenance::Fresh => Step { cost: 0.0, changes: 0.0, is_incremental: true },
    })
}

/// About this many rows of the table, each with a weight.
fn some_rows(table: &Arc<Table>, rows: f64) -> Query {
    let mut columns = Columns::new();
    let scan = columns.add_scan(table.clone(), "");
    let own =
        table.columns.iter().enumerate().map(|(at, it)| Output::new(it.name.clone(), scan.id(at)));
    let weight = columns.add("eggplan_weight", DataType::Int32);
    let outputs = own.chain([Output::new("eggplan_weight", weight)]).collect();
    let rel = Rel::scan(scan).limit(Limit::first(rows.ceil() as u64, Vec::new()));
    Query::new(rel.extend(vec![(weight, Expr::literal(1))]), outputs, columns)
}
