//! The passes over all the tables.

use std::collections::BTreeSet;
use std::sync::Arc;

use eggplan_ir::{MemoryStatistics, Query, Table, TableName, Value, hash_value};
use foldhash::HashMap;
use itertools::Itertools;

use crate::domain::Domain;
use crate::join_keys::{self, Key};
use crate::sample;
use crate::table::{Row, Summary, TableBuilder, key_hash};

/// Gathers the statistics of several tables, with the buckets of the keys that join them.
///
/// It asks for the rows of each table once, and again if the table has a join key and more than
/// 10,000 rows. Its memory grows with the number of columns, and not with the number of rows.
pub struct StatisticsBuilder {
    tables: Vec<Arc<Table>>,
    positions: HashMap<TableName, usize>,
    logged: BTreeSet<[Key; 2]>,
    summaries: Vec<Summary>,
    /// The first pass that is under way.
    first: Option<TableBuilder>,
    /// Known once every table has had its first pass.
    domains: Option<Vec<Domain>>,
    /// The next table to be considered for a second pass.
    second: usize,
}

/// One reading of a table. Give it every row, and then drop it.
pub struct Pass<'a> {
    table: Arc<Table>,
    columns: Vec<usize>,
    progress: f64,
    work: Work<'a>,
}

enum Work<'a> {
    Tally(&'a mut TableBuilder),
    Count { summary: &'a Summary, domains: &'a mut [Domain], keys: Vec<(usize, usize)> },
}

/// A table's keys, each as a domain and its member.
fn keys_of(table: usize, domains: &[Domain]) -> Vec<(usize, usize)> {
    let members = domains.iter().enumerate().flat_map(|(at, domain)| {
        domain
            .members
            .iter()
            .positions(move |it| it.key.table == table)
            .map(move |member| (at, member))
    });
    members.collect()
}

impl StatisticsBuilder {
    /// A builder for these tables. Their keys, indexes, names and values tell it what is joined.
    pub fn new(tables: impl IntoIterator<Item = Arc<Table>>) -> Self {
        let tables = tables.into_iter().unique_by(|table| table.name.clone()).collect_vec();
        let positions = tables.iter().map(|table| table.name.clone()).zip(0..).collect();
        let (logged, summaries, first, domains, second) = Default::default();
        Self { tables, positions, logged, summaries, first, domains, second }
    }

    /// Tells it the joins of a query that is run. Call this before the passes.
    pub fn add_query(&mut self, query: &Query) {
        let fits =
            |key: &Key| key.columns.iter().all(|&it| it < self.tables[key.table].columns.len());
        let links = join_keys::joined_by(query, &self.positions);
        self.logged.extend(links.into_iter().filter(|link| link.iter().all(fits)));
    }

    /// The next reading that it needs, if any.
    pub fn next_pass(&mut self) -> Option<Pass<'_>> {
        self.summaries.extend(self.first.take().map(|first| first.summarize(0.0)));
        let progress = |done: usize| done as f64 / (2 * self.tables.len()) as f64;
        if let Some(table) = self.tables.get(self.summaries.len()).cloned() {
            let (columns, progress) =
                ((0..table.columns.len()).collect(), progress(self.summaries.len()));
            let work = Work::Tally(self.first.insert(TableBuilder::new(table.clone())));
            return Some(Pass { table, columns, progress, work });
        }
        let domains = self.domains.get_or_insert_with(|| domains(&self.summaries, &self.logged));
        while let Some(summary) = self.summaries.get(self.second) {
            let keys = keys_of(self.second, domains);
            let progress = progress(self.tables.len() + self.second);
            self.second += 1;
            if summary.rate() < 1.0 && !keys.is_empty() {
                let mut columns = Vec::from_iter(0..summary.columns.len());
                if keys.iter().all(|&(at, member)| domains[at].parent != Some(member)) {
                    let own = keys
                        .iter()
                        .flat_map(|&(at, member)| &domains[at].members[member].key.columns);
                    columns = own.copied().sorted().dedup().collect();
                }
                let work = Work::Count { summary, domains, keys };
                return Some(Pass { table: summary.table.clone(), columns, progress, work });
            }
            for (row, &(at, member)) in summary.candidates.iter().cartesian_product(&keys) {
                if let Some(key) = row.key(&domains[at].members[member].key.columns) {
                    domains[at].count(member, key, || row.clone());
                }
            }
        }
        None
    }

    /// The statistics. They have no buckets unless [`next_pass`](Self::next_pass) came to its end.
    pub fn finish(mut self) -> MemoryStatistics {
        self.summaries.extend(self.first.take().map(|first| first.summarize(0.0)));
        let mut keys = self.summaries.iter().map(|_| Vec::new()).collect_vec();
        let domains = self.domains.filter(|_| self.second == self.summaries.len());
        for (table, key) in domains.into_iter().flatten().flat_map(|it| it.finish(&self.summaries))
        {
            keys[table].push(key);
        }
        let mut statistics = MemoryStatistics::new();
        for (summary, keys) in self.summaries.into_iter().zip(keys) {
            statistics.tables.insert(summary.table.name.clone(), sample::finish(summary, keys));
        }
        statistics
    }
}

fn domains(tables: &[Summary], logged: &BTreeSet<[Key; 2]>) -> Vec<Domain> {
    let mut is_parent = vec![false; tables.len()];
    let found = join_keys::find(tables, &Vec::from_iter(logged.iter().cloned()));
    let domains = found.into_iter().map(|keys| {
        let parent =
            keys.iter().position(|it| !is_parent[it.table] && tables[it.table].is_key(&it.columns));
        parent.inspect(|&at| is_parent[keys[at].table] = true);
        Domain::new(keys, parent, tables)
    });
    domains.collect()
}

impl Pass<'_> {
    /// The table to read.
    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// The positions of the columns that it looks at. The others may be given as NULL.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// The share of all passes that came before it, from 0 to 1.
    pub fn progress(&self) -> f64 {
        self.progress
    }

    /// Adds a row, with a value for each of the table's columns. See [`TableBuilder::add`].
    pub fn add(&mut self, row: &[Value]) {
        match &mut self.work {
            Work::Tally(builder) => builder.add(row),
            Work::Count { summary, domains, keys } => {
                for &(at, member) in keys.iter() {
                    let columns = domains[at].members[member].key.columns.iter();
                    if let Some(key) =
                        key_hash(columns.map(|&it| row.get(it).map_or(0, hash_value)))
                    {
                        domains[at].count(member, key, || Row::new(row.iter(), &summary.binnings));
                    }
                }
            }
        }
    }
}
