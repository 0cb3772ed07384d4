//! Finding the row that `REPLACE` would delete for a unique index, which fires no trigger.

use itertools::Itertools;
use regex::Match;

use super::{Field, Record};
use crate::schema::{Kind, Listed, Object, Objects};
use crate::text::{is_any, quoted, spanned, spells, string, tokens};
use crate::views::additions;

#[derive(Default)]
pub(super) struct Conflicts {
    pub(super) searches: Vec<Search>,
    /// Conditions on `NEW` under which the searches could miss.
    pub(super) surprises: Vec<String>,
    /// Columns whose update could miss, as a user's trigger may first change the rest of their key.
    pub(super) racing: Vec<String>,
    /// Whether a key depends on a generated column.
    pub(super) needs_whole_row: bool,
}

/// The search of one index.
pub(super) struct Search {
    /// The condition that a row of the table has the key of `NEW`.
    pub(super) conflict: String,
    /// The condition that the index has not been dropped, after which each search would be a scan.
    pub(super) is_indexed: Option<String>,
    /// The columns that an update must set to cause a conflict, if that is known.
    pub(super) columns: Option<Vec<String>>,
}

/// A `CREATE INDEX`, taken apart.
#[derive(Default)]
struct Definition<'a> {
    sql: &'a str,
    keys: Vec<Vec<Match<'a>>>,
    predicate: Vec<Match<'a>>,
}

/// What precedes an index's place in the schema. That saves a scan until `VACUUM` moves it.
pub(in crate::views) const ROW_HINT: &str = " AND sqlite_master.rowid = ";
const ALWAYS: &str = "1";
const COMPARISONS: [&str; 7] = ["=", "<", ">", "IN", "BETWEEN", "CASE", "IS"];

impl Conflicts {
    pub(super) fn of(record: &Record, objects: &Objects) -> Self {
        let mut conflicts = Self::default();
        let has_alias = |index: &Listed| {
            let mut keys = index.parts.iter().filter(|part| part.is_key);
            record.alias.is_some() && keys.any(|part| part.column == record.alias)
        };
        // Two rows that agree in such an index have one rowid.
        for index in record.indexes.iter().filter(|it| it.is_unique && !has_alias(it)) {
            conflicts.add(record, index, objects);
        }
        let triggers = additions::of_kind(objects, Kind::Trigger, &record.table);
        if !triggers.into_iter().any(writes_before_update) {
            conflicts.racing.clear();
        }
        conflicts
    }

    fn add(&mut self, record: &Record, index: &Listed, objects: &Objects) {
        let declared = objects.get(Kind::Index, &index.name).filter(|it| !it.sql.is_empty());
        let parts = index.parts.iter().filter(|part| part.is_key).collect_vec();
        let has_expressions = parts.iter().any(|part| part.column.is_none());
        let definition = declared.filter(|_| has_expressions || index.is_partial);
        let definition = definition.map(|it| Definition::of(&it.sql)).unwrap_or_default();
        let written = definition.keys.iter().flatten().chain(&definition.predicate).collect_vec();
        let is_input = |field: &&Field| {
            parts.iter().any(|part| part.column.as_ref() == Some(&field.name))
                || (has_expressions && written.iter().any(|token| spells(token, &field.name)))
        };
        let inputs = record.columns.iter().filter(is_input).collect_vec();
        let is_generated = inputs.iter().any(|field| field.is_generated);
        let sources = if is_generated { record.columns.iter().collect() } else { inputs.clone() };

        let defaulted = sources.iter().filter(|it| it.replaces_null);
        self.surprises.extend(defaulted.map(|it| format!("NEW.{} IS NULL", quoted(&it.name))));
        self.racing.extend(sources.iter().filter(|_| sources.len() > 1).map(|it| it.name.clone()));
        self.needs_whole_row |= is_generated;
        if index.is_clustered() {
            return;
        }
        // The rowid is not known yet, and a writer may have switched strings in double quotes off.
        let table = objects.get(Kind::Table, &record.table).map_or("", |table| &table.sql);
        let needs_rowid = record.alias.as_ref().is_some_and(|alias| {
            inputs.iter().any(|it| it.name == *alias)
                || (is_generated && computes_with(table, alias))
        });
        let names = || record.columns.iter().map(|it| &it.name).chain([&record.table]);
        let is_string =
            |it: &Match| it.as_str().starts_with('"') && !names().any(|n| spells(it, n));
        let needs_schema =
            written.windows(2).any(|it| spells(it[0], "main") && is_any(it[1], &["."]));
        if needs_rowid || needs_schema || written.iter().any(|it| is_string(it)) {
            return self.surprises.push(ALWAYS.into());
        }

        let predicate = spanned(definition.sql, &definition.predicate);
        let predicate = index.is_partial.then(|| format!("({predicate})"));
        let new = if has_expressions { self.new_row(&inputs, &written) } else { String::new() };
        let keys = parts.iter().enumerate().map(|(at, part)| {
            let collate = format!("COLLATE {}", quoted(&part.collation));
            if let Some(name) = part.column.as_deref().map(quoted) {
                return format!("{name} {collate} = NEW.{name}");
            }
            let key = definition.keys.get(at).map_or("", |key| spanned(definition.sql, key));
            // The key of a row that a partial index leaves out may be an error.
            let (table, is_in) = (quoted(&record.table), predicate.as_deref().unwrap_or(ALWAYS));
            format!("({key}) {collate} = (SELECT {key} FROM ({new}) AS {table} WHERE {is_in})")
        });
        // Other updates must not need the index's functions, which their writer may lack.
        let is_named = |name: &str| written.iter().any(|token| spells(token, name));
        let read = record.columns.iter().filter(|it| is_input(it) || is_named(&it.name));
        let read = read.collect_vec();
        let mut rowids = ["rowid", "oid", "_rowid_"].into_iter().chain(record.alias.as_deref());
        let is_known =
            !(read.is_empty() || read.iter().any(|it| it.is_generated) || rowids.any(is_named));
        self.searches.push(Search {
            conflict: keys.chain(predicate.clone()).join(" AND "),
            is_indexed: declared.map(|Object { row, sql, .. }| {
                let exists =
                    format!("EXISTS (SELECT 1 FROM sqlite_master WHERE sql = {}", string(sql));
                format!("({exists}{ROW_HINT}{row}) OR {exists}))")
            }),
            columns: is_known.then(|| read.iter().map(|it| it.name.clone()).collect()),
        });
    }

    /// A query for these columns of `NEW`. They have no affinity there, so for a comparison a cast must
    /// give it back, and a value that the cast would change is a surprise.
    fn new_row(&mut self, inputs: &[&Field], written: &[&Match<'_>]) -> String {
        let compares = written.iter().enumerate().any(|(at, token)| {
            let next = written.iter().skip(at + 1).find(|it| !is_any(it, &["NOT"]));
            let is_arrow = at > 0 && is_any(token, &[">"]) && is_any(written[at - 1], &["-", ">"]);
            is_any(token, &COMPARISONS)
                && !is_arrow
                && !next.is_some_and(|it| is_any(it, &["NULL"]))
        });
        let columns = inputs.iter().map(|field| {
            let name = quoted(&field.name);
            let (cast, changed) = match field.affinity {
                _ if !compares => return format!("NEW.{name} AS {name}, "),
                "TEXT" => ("TEXT", "IN ('blob')"),
                "" => ("BLOB", "IN ('integer', 'real', 'text')"),
                _ => ("NUMERIC", "IN ('text', 'blob')"),
            };
            self.surprises.push(format!("typeof(NEW.{name}) {changed}"));
            format!("CAST(NEW.{name} AS {cast}) AS {name}, ")
        });
        format!("SELECT {}1", { columns }.join(""))
    }
}

impl<'a> Definition<'a> {
    fn of(sql: &'a str) -> Self {
        let mut rest = tokens(sql).into_iter().skip_while(|it| !is_any(it, &["("])).skip(1);
        let (mut keys, mut key, mut depth) = (Vec::new(), Vec::new(), 0);
        for token in rest.by_ref() {
            if depth > 0 || !is_any(&token, &[",", ")"]) {
                depth += nesting(&token);
                key.push(token);
                continue;
            }
            key.pop_if(|last| is_any(last, &["ASC", "DESC"]));
            keys.push(std::mem::take(&mut key));
            if is_any(&token, &[")"]) {
                break;
            }
        }
        Self { sql, keys, predicate: rest.skip(1).collect() }
    }
}

fn nesting(token: &Match<'_>) -> i32 {
    i32::from(is_any(token, &["("])) - i32::from(is_any(token, &[")"]))
}

/// Whether a generated column of this `CREATE TABLE` reads `column`.
fn computes_with(table: &str, column: &str) -> bool {
    let tokens = tokens(table);
    tokens.iter().positions(|it| is_any(it, &["AS"])).any(|at| {
        let mut depth = 0;
        let mut expression = tokens[at + 1..].iter().take_while(|token| {
            depth += nesting(token);
            depth > 0
        });
        expression.any(|token| spells(token, column))
    })
}

fn writes_before_update(trigger: &Object) -> bool {
    let tokens = tokens(&trigger.sql);
    let event = tokens.iter().position(|it| is_any(it, &["INSERT", "UPDATE", "DELETE"]));
    let (head, body) = tokens.split_at(event.map_or(0, |at| at + 1));
    matches!(head, [.., time, event] if !is_any(time, &["AFTER"]) && is_any(event, &["UPDATE"]))
        && body.iter().any(|it| is_any(it, &["INSERT", "UPDATE", "REPLACE"]))
}
