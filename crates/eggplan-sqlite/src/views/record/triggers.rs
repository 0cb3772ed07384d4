//! The triggers that fill the log. SQLite 3.15 can run them.
//!
//! They fire before the write, since another trigger can keep those after it from firing. No statement
//! in them can break a constraint, since the writer's `OR REPLACE` or `OR IGNORE` would apply to it.
//!
//! SQLite refuses to drop a column that a trigger names, unless the name then resolves to something
//! else. So a column is always named in a subquery of a query over the log or the state, which have
//! columns of the same names. Only the table's own triggers name it, so that it can be replaced.

use itertools::Itertools;

use super::conflicts::Conflicts;
use super::{NO_MARK, Record};
use crate::schema::Objects;
use crate::text::{quoted, string};
use crate::views::triggers::Trigger;

impl Record {
    /// Those without which a write could go unnoticed. They do not depend on the table's indexes.
    pub(in crate::views) fn noticing_triggers(&self) -> Vec<Trigger> {
        let [_, log, state] = self.names();
        let noticing = [("insert", "NEW"), ("update", "OLD"), ("delete", "OLD")].map(|(event, row)| {
            let identity = self.identity_of(row);
            let mut is_due = self.is_unlogged(&identity);
            if self.has_rowid && row == "NEW" {
                // That is what it reads as when SQLite is to pick it.
                is_due = format!("CASE WHEN {} <> -1 THEN {is_due} END", identity.concat());
            }
            let when = format!(
                "(SELECT CASE eggplan_state WHEN 'recorded' THEN {is_due} WHEN 'unchanged' THEN 1 END \
                 FROM {state} WHERE {})",
                is_valid(&identity)
            );
            self.trigger(event, &format!("BEFORE {event}"), &when, &self.log(&identity))
        });
        let on_state = format!(
            "AFTER UPDATE OF eggplan_state ON {state} WHEN NEW.eggplan_state <> OLD.eggplan_state \
             BEGIN DELETE FROM eggplan_unchanged WHERE source = {}; \
             DELETE FROM {log} WHERE NEW.eggplan_state <> 'recorded'; END",
            string(&self.table)
        );
        noticing.into_iter().chain([Trigger::new("turn", &self.table, &on_state)]).collect()
    }

    /// Those that log the further rows that a write may replace, or give up where they cannot tell.
    pub(in crate::views) fn replacing_triggers(&self, objects: &Objects) -> Vec<Trigger> {
        let ([table, _, state], new) = (self.names(), self.identity_of("NEW"));
        let is_open = "eggplan_state IN ('unchanged', 'recorded')";
        let give_up = format!("UPDATE {state} SET eggplan_state = 'missed' WHERE eggplan_id = 1;");
        let is_due = format!(
            "(SELECT {} FROM {state} WHERE {is_open} AND {})",
            self.is_unlogged(&new),
            is_valid(&new)
        );
        let names = self.identity.iter().map(|it| &*it.name).chain(self.alias.as_deref());
        let other_names = ["rowid", "oid"].into_iter().filter(|_| self.has_rowid);
        let moves = update_of(Some(names.chain(other_names)));
        let mut triggers = vec![self.trigger("move", &moves, &is_due, &self.log(&new))];
        // SQLite may compute `VALUES (random(), …)` once for the triggers and again for the row.
        triggers.push(self.trigger("check", "AFTER INSERT", &is_due, &give_up));
        let Conflicts { searches, surprises, racing, needs_whole_row } =
            Conflicts::of(self, objects);
        let about_new = |value: &str| format!("(SELECT (SELECT {value}) FROM {state} AS new)");
        // An update leaves out the columns that no trigger names, even to compute a generated one.
        let whole_row =
            self.columns.iter().map(|it| format!("NEW.{}", quoted(&it.name))).join(", ");
        let whole_row = format!(" SELECT {};", about_new(&format!("0 IN ({whole_row})")));
        let whole_row = if needs_whole_row { &whole_row } else { "" };
        for (at, search) in searches.iter().enumerate() {
            let (row, conflict) = (self.identity_of(&table), &search.conflict);
            let when = format!(
                "(SELECT CASE WHEN {is_open}{} THEN (SELECT {} FROM {table} WHERE {conflict}) END \
                 FROM {state} AS new)",
                search.is_indexed.as_ref().map_or(String::new(), |it| format!(" AND {it}")),
                self.is_unlogged(&row),
            );
            let found =
                row.iter().map(|it| about_new(&format!("{it} FROM {table} WHERE {conflict}")));
            let body = self.log(&found.collect_vec()) + whole_row;
            let update = update_of(search.columns.as_ref().map(|it| it.iter().map(|it| &**it)));
            triggers.push(self.trigger(&format!("insert{at}"), "BEFORE INSERT", &when, &body));
            triggers.push(self.trigger(&format!("update{at}"), &update, &when, &body));
        }
        if !surprises.is_empty() {
            let when = about_new(&surprises.iter().unique().join(" OR "));
            for event in ["insert", "update"] {
                let role = format!("odd{event}");
                triggers.push(self.trigger(&role, &format!("BEFORE {event}"), &when, &give_up));
            }
        }
        if !racing.is_empty() {
            let event = update_of(Some(racing.iter().unique().map(|it| &**it)));
            triggers.push(self.trigger("race", &event, "1", &give_up));
        }
        triggers
    }

    fn trigger(&self, role: &str, event: &str, when: &str, body: &str) -> Trigger {
        let table = quoted(&self.table);
        Trigger::new(role, &self.table, &format!("{event} ON {table} WHEN {when} BEGIN {body} END"))
    }

    /// The condition, in a query over the state, that nothing tells yet what this row was.
    fn is_unlogged(&self, identity: &[String]) -> String {
        let is_unlogged = format!("NOT {}", self.is_logged(identity));
        match self.has_rowid {
            true => {
                format!("CASE WHEN {} <= eggplan_mark THEN {is_unlogged} END", identity.concat())
            }
            false => is_unlogged,
        }
    }

    /// The statements that log a row. `INSERT … SELECT` would go through a temporary table.
    fn log(&self, identity: &[String]) -> String {
        let ([table, log, state], columns) = (self.names(), self.column_list());
        let row = self.identity_of(&table);
        let lower_mark = format!(
            ", eggplan_mark = CASE WHEN {} THEN ifnull((SELECT {rowid} FROM {table} \
             WHERE {rowid} < eggplan_mark AND NOT {} ORDER BY 1 DESC LIMIT 1), {NO_MARK}) \
             ELSE eggplan_mark END",
            self.is_logged(&["eggplan_mark".into()]),
            self.is_logged(&row),
            rowid = row.concat(),
        );
        // Behind `SELECT *` a column keeps its old name when it is renamed, and can still be dropped.
        // But such a subquery needs every column's collation, and a writer may have only SQLite's own.
        let is_built_in = |name: &str| {
            ["BINARY", "NOCASE", "RTRIM"].iter().any(|it| it.eq_ignore_ascii_case(name))
        };
        let mut source = format!("{table} WHERE {}", self.is_entry_for(&row));
        if self.columns.iter().all(|column| is_built_in(&column.collation)) {
            source = format!("(SELECT * FROM {source})");
        }
        format!(
            "INSERT INTO {log} ({}) VALUES ({}); \
             UPDATE {log} SET (eggplan_existed, {columns}) = \
             (SELECT 1, {columns} FROM {source}) WHERE {}; \
             UPDATE {state} SET eggplan_room = eggplan_room - 1, \
             eggplan_state = CASE WHEN eggplan_room > 0 THEN 'recorded' ELSE 'overflowed' END{} \
             WHERE eggplan_id = 1;",
            self.keys().join(", "),
            identity.join(", "),
            self.is_entry_for(identity),
            if self.has_rowid { &lower_mark } else { "" },
        )
    }
}

/// A write that puts NULL in a primary key fails, and should do so in its own words.
fn is_valid(identity: &[String]) -> String {
    identity.iter().map(|part| format!("{part} IS NOT NULL")).join(" AND ")
}

fn update_of<'a>(columns: Option<impl Iterator<Item = &'a str>>) -> String {
    let columns = columns.map(|columns| format!(" OF {}", columns.map(quoted).join(", ")));
    format!("BEFORE UPDATE{}", columns.unwrap_or_default())
}
