//! Finds the columns that queries are likely to join.
//!
//! A wrong guess does no harm beyond its bytes: buckets are counted from the data, so they are true
//! of any columns that are put in one domain.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use eggplan_ir::{ColumnId, Expr, ExprKind, Op, Query, Table, TableName, Value, with_stack};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::table::Summary;

/// The most keys of one domain, and of one table. A guessed composite key needs a table with half as many.
const MEMBERS: usize = 32;
const KEYS: usize = 16;

/// Some columns of a table, by position.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) table: usize,
    pub(crate) columns: Vec<usize>,
}

/// A table and a column, by position.
type Column = (usize, usize);

/// The keys that one query equates, for each two of its tables.
pub(crate) fn joined_by(query: &Query, tables: &HashMap<TableName, usize>) -> Vec<[Key; 2]> {
    fn equalities(expr: &Expr, found: &mut Vec<(ColumnId, ColumnId)>) {
        found.extend(expr.as_column_equality());
        if let ExprKind::And(parts) | ExprKind::Or(parts) = expr.kind() {
            parts.iter().for_each(|part| with_stack(|| equalities(part, found)));
        }
    }
    let (mut stored, mut renamed, mut equal) = (HashMap::default(), HashMap::default(), Vec::new());
    for rel in query.root.walk() {
        rel.op().for_each_expr(|expr| equalities(expr, &mut equal));
        match rel.op() {
            Op::Scan(scan) if let Some(&table) = tables.get(&scan.table.name) => {
                let columns = 0..scan.table.columns.len();
                stored.extend(columns.map(|at| (scan.id(at), (scan.first, table, at))));
            }
            Op::Project(it) => renamed
                .extend(it.computed.iter().filter_map(|(id, it)| Some((*id, it.as_column()?)))),
            Op::CteScan(scan) => renamed.extend(scan.columns.iter().copied()),
            _ => {}
        }
    }
    let origin = |id| {
        std::iter::successors(Some(id), |id| renamed.get(id).copied())
            .take(100)
            .find_map(|id| stored.get(&id).copied())
    };
    let pairs = equal.into_iter().filter_map(|(a, b)| origin(a).zip(origin(b)));
    let pairs = pairs.filter(|(a, b)| a.0 != b.0).map(|(a, b)| (a.min(b), a.max(b)));
    let pairs = pairs.sorted_by_key(|&(a, b)| (a.0, b.0, a, b)).dedup().collect_vec();
    let links = pairs.chunk_by(|x, y| (x.0.0, x.1.0) == (y.0.0, y.1.0)).map(|pairs| {
        let (left, right) = pairs.iter().map(|(a, b)| (a.2, b.2)).unzip();
        [Key { table: pairs[0].0.1, columns: left }, Key { table: pairs[0].1.1, columns: right }]
    });
    links.collect()
}

/// The domains, each as its keys. Their columns correspond by position.
pub(crate) fn find(tables: &[Summary], logged: &[[Key; 2]]) -> Vec<Vec<Key>> {
    let mut finder = Finder::new(tables);
    let declared = finder.foreign_keys();
    for [a, b] in logged.iter().chain(&declared) {
        a.columns
            .iter()
            .zip(&b.columns)
            .for_each(|(&x, &y)| finder.join((a.table, x), (b.table, y)));
    }
    finder.join_equal_names();
    finder.join_named_parents();
    finder.join_by_values();

    let is_logged = |&(table, column): &Column| {
        logged.iter().flatten().any(|it| it.table == table && it.columns == [column])
    };
    let groups =
        finder.groups().into_values().filter(|it| it.len() > 1 || it.iter().any(is_logged));
    let groups = groups.sorted_by_cached_key(|group| !group.iter().any(is_logged));
    let single = groups
        .map(|group| group.iter().map(|&(table, it)| Key { table, columns: vec![it] }).collect());
    let mut domains: Vec<(Vec<Key>, usize)> = single.map(|keys| (keys, KEYS)).collect();
    domains.extend(finder.composite_keys(logged.iter().chain(&declared).flatten()));

    let mut counts = vec![0; tables.len()];
    let chosen = domains.into_iter().filter_map(|(mut keys, most)| {
        let is_alone = keys.len() == 1;
        keys.retain(|key| counts[key.table] < most);
        keys.sort_by_key(|it| {
            (!tables[it.table].is_key(&it.columns), Reverse(tables[it.table].rows as u64))
        });
        keys.truncate(MEMBERS);
        (keys.len() > usize::from(!is_alone)).then_some(())?;
        keys.iter().for_each(|key| counts[key.table] += 1);
        Some(keys)
    });
    chosen.collect()
}

struct Finder<'a> {
    tables: &'a [Summary],
    /// The columns whose type a key may have, each with its name as [`stem`] gives it.
    stems: BTreeMap<Column, String>,
    /// A forest of the columns that have been joined.
    leaders: HashMap<Column, Column>,
}

/// A name without case and separators, and without a prefix that all the table's columns have:
/// `l_orderkey` and `o_orderkey` are both `orderkey`.
fn stem(table: &Table, position: usize) -> String {
    let name = table.columns[position].name.as_str();
    let is_shared =
        |prefix: &str| table.columns.iter().all(|it| it.name.split('_').next() == Some(prefix));
    match name.split_once('_') {
        Some((prefix, rest)) if prefix.len() <= 3 && is_shared(prefix) => plain(rest),
        _ => plain(name),
    }
}

fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_identifier(stem: &str) -> bool {
    ["id", "key", "code", "sk"].iter().any(|end| stem.ends_with(end))
}

/// What one row of the table may be called.
fn nouns(table: &Table) -> impl Iterator<Item = String> {
    let name = plain(&table.name.name);
    let endings = [("", ""), ("s", ""), ("es", ""), ("ies", "y")].into_iter();
    endings.filter_map(move |(plural, singular)| {
        Some(name.strip_suffix(plural)?.to_owned() + singular)
    })
}

impl<'a> Finder<'a> {
    fn new(tables: &'a [Summary]) -> Self {
        let mut stems = BTreeMap::new();
        for (at, summary) in tables.iter().enumerate().filter(|(_, it)| it.rows > 0.0) {
            let columns = summary.table.columns.iter().positions(|it| !it.data_type.is_float());
            stems.extend(columns.map(|column| ((at, column), stem(&summary.table, column))));
        }
        Self { tables, stems, leaders: HashMap::default() }
    }

    fn leader(&self, column: Column) -> Column {
        std::iter::successors(Some(column), |it| self.leaders.get(it).copied())
            .last()
            .unwrap_or(column)
    }

    fn join(&mut self, a: Column, b: Column) {
        let (a, b) = (self.leader(a), self.leader(b));
        self.leaders.extend((a != b).then_some((a.max(b), a.min(b))));
    }

    fn groups(&self) -> BTreeMap<Column, Vec<Column>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.stems.keys().for_each(|&it| groups.entry(self.leader(it)).or_default().push(it));
        groups
    }

    fn is_key(&self, (table, column): Column) -> bool {
        self.tables[table].is_key(&[column])
    }

    fn is_number(&self, (table, column): Column) -> bool {
        self.tables[table].table.columns[column].data_type.is_number()
    }

    /// The columns of each of a table's keys, foreign keys and indexes.
    fn declared(&self, table: usize) -> impl Iterator<Item = Vec<usize>> {
        let table = &self.tables[table].table;
        let indexed = table.indexes.iter().map(|index| {
            index.keys.iter().map_while(|key| Some(key.expr.as_column()?.index())).collect()
        });
        let keys = table.keys.iter().map(|key| key.columns.clone());
        keys.chain(table.foreign_keys.iter().map(|key| key.columns.clone())).chain(indexed)
    }

    fn is_declared(&self, (table, column): Column) -> bool {
        self.declared(table).any(|columns| columns.contains(&column))
    }

    fn foreign_keys(&self) -> Vec<[Key; 2]> {
        let positions: HashMap<_, _> =
            self.tables.iter().map(|it| &it.table.name).zip(0..).collect();
        let keys = self
            .tables
            .iter()
            .enumerate()
            .flat_map(|(at, it)| it.table.foreign_keys.iter().map(move |key| (at, key)));
        let links = keys.filter_map(|(table, key)| {
            let parent =
                Key { table: *positions.get(&key.parent)?, columns: key.parent_columns.clone() };
            Some([Key { table, columns: key.columns.clone() }, parent])
        });
        links.collect()
    }

    /// `batting.playerid` and `awards.playerid`, but not every table's `id` or `name`.
    fn join_equal_names(&mut self) {
        let alike = self.stems.iter().map(|(&it, stem)| ((stem.clone(), self.is_number(it)), it));
        for ((stem, _), columns) in alike.into_group_map() {
            let is_joined = is_identifier(&stem) || columns.iter().any(|&it| self.is_declared(it));
            if is_joined && !["id", "key", "code", "name", "uuid"].contains(&stem.as_str()) {
                columns.iter().for_each(|&column| self.join(columns[0], column));
            }
        }
    }

    /// `OwnerUserId` or `user` to `users.id`, and `ss_sold_date_sk` to `d_date_sk`.
    fn join_named_parents(&mut self) {
        let mut names = HashMap::default();
        for (&key, stem) in self.stems.iter().filter(|(key, _)| self.is_key(**key)) {
            let nouns = || nouns(&self.tables[key.0].table);
            let mut own = nouns().map(|noun| noun + stem).collect_vec();
            own.extend(nouns().filter(|_| stem == "id"));
            own.extend((stem.len() > 4 && is_identifier(stem)).then(|| stem.clone()));
            own.into_iter()
                .for_each(|name| _ = names.entry((name, self.is_number(key))).or_insert(key));
        }
        let links = self.stems.iter().filter_map(|(&column, stem)| {
            let endings =
                stem.char_indices().take(if is_identifier(stem) { stem.len() } else { 1 });
            let parent = { endings }
                .find_map(|(at, _)| names.get(&(stem[at..].to_owned(), self.is_number(column))));
            Some((column, *parent?))
        });
        links.collect_vec().into_iter().for_each(|(column, parent)| self.join(column, parent));
    }

    /// Gives a parent to the columns that have none yet, as `flights.dest` finds `airports.faa`.
    fn join_by_values(&mut self) {
        let keys = self.stems.keys().copied().filter(|&it| self.is_key(it)).collect_vec();
        let (numbers, texts): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|&it| self.is_number(it));
        let hashes = |(table, column): Column| {
            self.tables[table].candidates.iter().map(move |row| row.hashes[column])
        };
        let holders: HashMap<_, _> =
            texts.iter().flat_map(|&key| hashes(key).map(move |hash| (hash, key))).collect();
        let orphans =
            self.groups().into_values().filter(|group| !group.iter().any(|&it| self.is_key(it)));
        let links = orphans.filter_map(|group| {
            if self.is_number(group[0]) {
                return Some((group[0], self.parent_by_range(&group, &numbers)?));
            }
            let values: HashSet<_> = hashes(group[0]).filter(|hash| *hash != 0).collect();
            let hits = values.iter().filter_map(|hash| holders.get(hash)).counts();
            let contained = hits.into_iter().filter(|&(key, hits)| {
                hits > 2 && hits as f64 > 0.5 * values.len() as f64 * self.tables[key.0].rate()
            });
            Some((group[0], *contained.map(|(key, _)| key).min()?))
        });
        links.collect_vec().into_iter().for_each(|(column, parent)| self.join(column, parent));
    }

    /// Serial numbers all overlap, so `movie_id` takes the key whose range it fills best. A table
    /// whose name starts alike comes first, as `kind_type` for `kind_id`.
    fn parent_by_range(&self, group: &[Column], keys: &[Column]) -> Option<Column> {
        let range = |&(table, column): &Column| {
            let known = &self.tables[table].columns[column];
            known
                .min
                .as_ref()
                .and_then(Value::as_f64)
                .zip(known.max.as_ref().and_then(Value::as_f64))
        };
        let stem = group.iter().map(|it| &self.stems[it]).find(|stem| is_identifier(stem))?;
        let (low, high) =
            group.iter().filter_map(range).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let fits = keys.iter().filter_map(|key| {
            let (least, greatest) = range(key)?;
            let filled = (high - low + 1.0) / (greatest - least + 1.0);
            let name = plain(&self.tables[key.0].table.name.name);
            let is_named = name.starts_with(stem.strip_suffix("id").unwrap_or(stem));
            (least <= low && high <= greatest && (is_named || filled > 0.4))
                .then_some((is_named, filled, *key))
        });
        Some(fits.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?.2)
    }

    /// The domains of several columns, each with the most keys that a table in it may have already.
    ///
    /// Beside the keys that are known, two tables are guessed to join on all the join columns that
    /// they share, or on any two: `batting` and `fielding` on `(playerid, yearid)`.
    fn composite_keys<'k>(&self, known: impl Iterator<Item = &'k Key>) -> Vec<(Vec<Key>, usize)> {
        let groups = self.groups();
        let is_strong = |group: &Vec<Column>| {
            group.len() > 1 && group.iter().any(|&it| self.is_declared(it) || self.is_key(it))
        };
        let strong: HashSet<_> = groups.values().filter(|it| is_strong(it)).flatten().collect();
        let mut found = known.map(|key| (key.clone(), KEYS)).collect_vec();
        for (table, summary) in self.tables.iter().enumerate() {
            found.extend(self.declared(table).map(|columns| (Key { table, columns }, KEYS)));
            let all = 0..summary.columns.len();
            let own = all
                .filter(|&it| strong.contains(&(table, it)) && !self.is_key((table, it)))
                .collect_vec();
            let guessed = (2..=3)
                .filter(|_| own.len() <= 4)
                .flat_map(|size| own.iter().copied().combinations(size));
            found.extend(guessed.map(|columns| (Key { table, columns }, KEYS / 2)));
        }
        let mut domains = BTreeMap::<Vec<Column>, (Vec<Key>, usize)>::new();
        for (Key { table, columns }, most) in found.into_iter().filter(|it| it.0.columns.len() > 1)
        {
            let (leaders, columns) =
                columns.into_iter().map(|it| (self.leader((table, it)), it)).sorted().unzip();
            let domain = domains.entry(leaders).or_default();
            domain.0.push(Key { table, columns });
            domain.1 = domain.1.max(most);
        }
        for (leaders, (keys, _)) in
            domains.iter_mut().filter(|(it, (_, most))| *most == KEYS && it.iter().all_unique())
        {
            let members = |leader| groups.get(leader).into_iter().flatten();
            keys.extend(members(&leaders[0]).filter_map(|&(table, _)| {
                let own =
                    leaders.iter().map(|leader| Some(members(leader).find(|it| it.0 == table)?.1));
                Some(Key { table, columns: own.collect::<Option<_>>()? })
            }));
        }
        let domains = domains
            .into_values()
            .map(|(keys, most)| (keys.into_iter().sorted().dedup().collect_vec(), most));
        domains
            .filter(|it| it.0.len() > 1)
            .sorted_by_key(|it| (Reverse(it.1), it.0[0].columns.len()))
            .collect()
    }
}
