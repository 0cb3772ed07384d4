//! On SQLite no rewrite of an application's query gives other rows, or takes many more steps.

use eggplan::analysis::same_rows;
use eggplan::sql::Dialect;
use eggplan_benches::applications::{SCHEMA, queries};
use eggplan_sqlite::{Database, Settings};
use rusqlite::{Connection, StatementStatus};

/// Steps differ in length, so this catches only a seek that has become a scan, and the like.
const MAX_RATIO: i32 = 8;

#[test]
fn no_rewrite_takes_many_more_steps() {
    let mut database =
        Database::new(Connection::open_in_memory().unwrap(), Settings::new()).unwrap();
    database.connection().execute_batch(SCHEMA).unwrap();
    for (name, written) in queries() {
        let rewritten = database.plan(written).unwrap().to_sql(Dialect::Sqlite).unwrap();
        let [(expected, before), (found, after)] = [written, &rewritten].map(|sql| {
            let mut statement = database.connection().prepare(sql).unwrap();
            assert!(statement.query_map([], |_| Ok(())).unwrap().all(|row| row.is_ok()), "{sql}");
            (database.store().rows(sql).unwrap(), statement.get_status(StatementStatus::VmStep))
        });
        assert!(same_rows(expected, found), "{name}:\n{rewritten}");
        assert!(after / MAX_RATIO <= before, "{name}: {before} steps became {after}:\n{rewritten}");
    }
}
