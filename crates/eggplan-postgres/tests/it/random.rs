//! Random queries over awkward types, locales, settings and overloads give the server's own rows,
//! whether the catalog comes from the server or from its dump.
//!
//! `EGGPLAN_QUERIES` sets the number of queries for each database, and `EGGPLAN_SEED` the first.

use std::collections::BTreeMap;

use eggplan::ir::MemoryCatalog;
use eggplan::sql::{Dialect, load_schema};
use eggplan::{Engine, Optimizer};
use eggplan_benches::server::Server;
use eggplan_postgres::{Database, Settings};
use fastrand::Rng;
use postgres::{Client, SimpleQueryMessage};

/// For each symbol, the forms that end the recursion, and the others.
struct Grammar(BTreeMap<&'static str, [Vec<&'static str>; 2]>);

impl Grammar {
    fn read() -> Self {
        let mut symbols = BTreeMap::<_, [Vec<_>; 2]>::new();
        let lines = include_str!("data/grammar.txt").lines();
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (symbol, forms) = line.split_at(line.find([':', '=']).unwrap());
            let kind = usize::from(forms.starts_with(':'));
            symbols.entry(symbol).or_default()[kind].extend(forms[2..].split(" | "));
        }
        Self(symbols)
    }

    fn expand(&self, symbol: &str, depth: u32, rng: &mut Rng, sql: &mut String) {
        let [leaves, branches] = &self.0[symbol];
        let goes_on = leaves.is_empty() || (!branches.is_empty() && rng.u32(0..=depth) > 0);
        let mut rest = *rng.choice(if goes_on { branches } else { leaves }).unwrap();
        while let Some(letter) = rest.chars().next() {
            let hole = rest.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            match hole.filter(|(name, _)| self.0.contains_key(name)) {
                Some((name, after)) => {
                    self.expand(name, depth.saturating_sub(goes_on.into()), rng, sql);
                    rest = after;
                }
                None => {
                    sql.push(if letter != '@' {
                        letter
                    } else if rng.bool() {
                        'a'
                    } else {
                        'b'
                    });
                    rest = &rest[letter.len_utf8()..];
                }
            }
        }
    }
}

/// The names and types of the columns, and the rows as the server spells them.
fn answer(client: &mut Client, sql: &str, is_ordered: bool) -> Result<Vec<String>, String> {
    let mut fetch = || {
        let statement = client.prepare(sql)?;
        let header =
            statement.columns().iter().map(|each| format!("{} {}", each.name(), each.type_()));
        // A cast between these two changes no value, and eggplan has one type for them.
        let mut lines = vec![header.collect::<Vec<_>>().join(", ").replace("varchar", "text")];
        for message in client.simple_query(sql)? {
            if let SimpleQueryMessage::Row(row) = message {
                lines.push(format!(
                    "{:?}",
                    (0..row.len()).map(|at| row.get(at)).collect::<Vec<_>>()
                ));
            }
        }
        if !is_ordered {
            lines[1..].sort();
        }
        Ok::<_, postgres::Error>(lines)
    };
    fetch().map_err(|error| error.as_db_error().map_or(error.to_string(), ToString::to_string))
}

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

fn compare(options: &str, definitions: &str, settings: &[&str]) {
    let Some(server) = Server::start() else { return };
    let mut admin = server.client();
    if admin
        .batch_execute(&format!("CREATE DATABASE awkward TEMPLATE template0 {options}"))
        .is_err()
    {
        return eprintln!("skipped: this PostgreSQL has no ICU");
    }
    for setting in settings {
        admin.batch_execute(&format!("ALTER DATABASE awkward SET {setting}")).unwrap();
    }
    let connect =
        || eggplan_postgres::connect(&format!("{} dbname=awkward", server.address())).unwrap();
    let mut oracle = connect();
    oracle.batch_execute(&[include_str!("data/awkward.sql"), definitions].concat()).unwrap();
    let mut dumped = MemoryCatalog::new();
    load_schema(&server.dump_of("awkward"), &mut dumped).unwrap();
    let live = Database::new(connect(), Settings::new()).unwrap().catalog();
    let optimizers = [("live", live), ("dump", dumped.into())].map(|(name, catalog)| {
        (name, Optimizer::builder(catalog).engine(Engine::postgres()).build().unwrap())
    });

    let (grammar, first) = (Grammar::read(), number("EGGPLAN_SEED", 0));
    let (mut valid, mut refused, mut faults) = (0, [0; 2], Vec::new());
    // The first two mix two named collations.
    for seed in [10756, 12344].into_iter().chain(first..first + number("EGGPLAN_QUERIES", 600)) {
        let mut sql = String::new();
        grammar.expand("query", 2 + seed as u32 % 3, &mut Rng::with_seed(seed), &mut sql);
        let is_ordered = sql.ends_with(", 1, 2");
        let Ok(expected) = answer(&mut oracle, &sql, is_ordered) else { continue };
        valid += 1;
        for ((name, optimizer), refused) in optimizers.iter().zip(&mut refused) {
            let plan = optimizer.plan_sql(&sql).map_err(|error| error.to_string());
            let planned = match plan
                .and_then(|plan| plan.to_sql(Dialect::Postgres).map_err(|e| e.to_string()))
            {
                Ok(planned) => planned,
                Err(refusal) => {
                    *refused += 1;
                    println!("refused from {name}: {refusal}: {sql}");
                    continue;
                }
            };
            let found = answer(&mut oracle, &planned, is_ordered);
            if found.as_ref() != Ok(&expected) {
                let differs =
                    |a: &[String], b: &[String]| a.iter().find(|line| !b.contains(line)).cloned();
                let how =
                    found.map(|found| (differs(&expected, &found), differs(&found, &expected)));
                faults.push(format!("seed {seed}, {name}: {how:?}\n{sql}\n{planned}"));
                break;
            }
        }
    }
    println!(
        "{valid} valid queries, {refused:?} refused live and from the dump, {} wrong",
        faults.len()
    );
    faults.sort_by_key(String::len);
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    // A dump does not list PostgreSQL's own functions, such as `to_json`.
    assert!(refused[0] * 20 < valid && refused[1] * 3 < valid);
}

#[test]
fn where_text_sorts_by_bytes() {
    compare("", "", &[]);
}

#[test]
fn in_another_locale_with_other_settings() {
    compare(
        "LOCALE_PROVIDER icu ICU_LOCALE 'tr-TR'",
        "",
        &[
            "DateStyle = 'German, DMY'",
            "IntervalStyle = sql_standard",
            "TimeZone = 'America/Chicago'",
            "extra_float_digits = 0",
            "bytea_output = escape",
        ],
    );
}

#[test]
fn among_the_users_own_overloads() {
    let path = "search_path = public, compat, pg_catalog";
    compare("LOCALE_PROVIDER icu ICU_LOCALE 'en-US'", include_str!("data/overloads.sql"), &[path]);
}
