//! Queries read as SQLite reads them, on loosely typed files, against SQLite's own rows.

mod file;
mod queries;

use std::panic::{AssertUnwindSafe, catch_unwind};

use eggplan::ir::MemoryStatistics;
use eggplan::sql::Dialect;
use eggplan::{Engine, Optimizer, Options};
use file::File;
use queries::{Case, Generator};
use rusqlite::Connection;
use rusqlite::types::Value;

use super::{Dice, Outcome, QUERIES_PER_WORLD, Tally, schema, seeds};

#[test]
fn loosely_typed_files_give_sqlites_own_rows() {
    const USUAL: u64 = 300;
    let seeds = seeds(USUAL);
    let (mut tally, mut failures) = (Tally::default(), Vec::new());
    let mut file = File::new(seeds.start / QUERIES_PER_WORLD);
    for seed in seeds.clone() {
        if seed > seeds.start && seed % QUERIES_PER_WORLD == 0 {
            file = File::new(seed / QUERIES_PER_WORLD);
        }
        let case = Generator::case(&Dice::new(seed), &file.summaries);
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&mut file, &case, seed, &mut tally)));
        if let Err(error) = outcome.unwrap_or_else(|_| Err("it panicked".into())) {
            println!("=== seed {seed}\n{}\n{error}", case.sql);
            failures.push(seed);
        }
    }
    tally.conclude(seeds, USUAL, &file.script, &failures, &["with rows", "from a view"]);
}

fn check(file: &mut File, case: &Case, seed: u64, tally: &mut Tally) -> Outcome {
    let own = [file.database.connection(), &file.mirror].map(|db| rows(db, &case.sql, case));
    let expected = match own {
        [Ok(expected), Ok(mirrored)] if agree(&expected, &mirrored, case) => expected,
        [Err(error @ rusqlite::Error::SqlInputError { .. }), _] => return Err(error.into()),
        _ => {
            tally.add("fails or is left open as written");
            return Ok(());
        }
    };
    file.forget();
    let query = file.database.bind(&case.sql)?.query;
    let dice = Dice::new(seed.rotate_left(32));
    let mut statistics = MemoryStatistics::new();
    query.tables().iter().for_each(|table| schema::add_statistics(&mut statistics, table, &dice));
    let builder = Optimizer::builder(file.database.catalog()).engine(Engine::sqlite());
    let optimizer = builder.statistics(statistics).build()?;
    let mut plans = optimizer.sample_plans(&query, &Options::new(), 1, seed)?;
    plans.push(optimizer.plan_with(&query, &Options::new().prefer_views(true))?);
    for plan in plans {
        let sql = plan.to_sql(Dialect::Sqlite)?;
        let found = match rows(file.database.connection(), &sql, case) {
            // Like any arithmetic, a sum may be taken over rows that a join then drops.
            Err(error) if case.sql.contains("sum(") && error.to_string().contains("overflow") => {
                tally.add("a partial sum overflowed");
                continue;
            }
            found => found.map_err(|error| format!("{sql}\nSQLite fails: {error}"))?,
        };
        if !agree(&expected, &found, case) {
            return Err(format!("{sql}\nexpected: {expected:?}\nfound:    {found:?}").into());
        }
        tally.add(if expected.is_empty() { "without rows" } else { "with rows" });
        plan.rules().iter().for_each(|rule| tally.add(rule));
        plan.views().iter().for_each(|_| tally.add("from a view"));
    }
    Ok(())
}

/// The rows, in an order that equal results share. `?1` is text and `?2` a number.
fn rows(connection: &Connection, sql: &str, case: &Case) -> rusqlite::Result<Vec<Vec<Value>>> {
    let mut statement = connection.prepare(sql)?;
    let (width, parameters) = (statement.column_count(), statement.parameter_count());
    let values = [Value::Text("1".into()), Value::Integer(1)].into_iter().take(parameters);
    let rows = statement.query_map(rusqlite::params_from_iter(values), |row| {
        (0..width).map(|at| Ok(plain(row.get_ref(at)?, case.has_ties))).collect()
    })?;
    let mut rows: Vec<Vec<Value>> = rows.collect::<Result<_, _>>()?;
    if !case.is_ordered {
        let rounded = |value: &Value| match value {
            Value::Real(number) => format!("{number:.6e}"),
            other => format!("{other:?}"),
        };
        rows.sort_by_cached_key(|row| Vec::from_iter(row.iter().map(rounded)));
    }
    Ok(rows)
}

/// The value or, with `ties`, the one that stands for all that could equal it.
fn plain(value: rusqlite::types::ValueRef<'_>, ties: bool) -> Value {
    use rusqlite::types::ValueRef::*;
    match value {
        Null => Value::Null,
        Integer(number) => number.into(),
        Real(number) if ties && number.fract() == 0.0 && number.abs() < 1e9 => {
            (number as i64).into()
        }
        Real(number) => (number + 0.0).into(),
        Text(text) if ties => String::from_utf8_lossy(text).trim_end().to_ascii_lowercase().into(),
        Text(text) => String::from_utf8_lossy(text).into_owned().into(),
        Blob(bytes) => bytes.to_vec().into(),
    }
}

/// Reals may differ in their last digits, since sums are taken in any order.
fn agree(expected: &[Vec<Value>], found: &[Vec<Value>], case: &Case) -> bool {
    let same = |pair: (&Value, &Value)| match pair {
        (Value::Real(a), Value::Real(b)) => a == b || (a / b - 1.0).abs() < 1e-12,
        (Value::Real(a), Value::Integer(b)) | (Value::Integer(b), Value::Real(a)) => {
            case.has_ties && *a as i128 == i128::from(*b) && a.fract() == 0.0
        }
        (a, b) => a == b,
    };
    expected.len() == found.len() && expected.iter().flatten().zip(found.iter().flatten()).all(same)
}
