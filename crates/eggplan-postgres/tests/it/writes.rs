//! Writes, locks, functions that give rows, and the system catalogs.

use std::time::Duration;

use eggplan::ir::MemoryCatalog;
use eggplan::sql::{Dialect, load_schema};
use eggplan_benches::server::Server;
use eggplan_postgres::postgres::{Client, NoTls};
use eggplan_postgres::{Database, Settings};

use crate::applications::{compare, data};

fn compare_in_the_office(file: &str) {
    let Some(server) = Server::start() else { return };
    server.execute(&data("office.sql"));
    let live = Database::new(server.client(), Settings::new()).unwrap().catalog();
    let mut dumped = MemoryCatalog::new();
    load_schema(&server.dump(), &mut dumped).unwrap();
    let catalogs = vec![("live", MemoryCatalog::clone(&live)), ("dump", dumped)];
    compare(&server, catalogs, &data(file), "SELECT contents()");
}

#[test]
fn rewritten_writes_return_the_same_rows_and_leave_the_same_tables() {
    compare_in_the_office("office_writes.sql");
}

#[test]
fn locks_table_functions_and_system_catalogs_give_the_same_rows() {
    compare_in_the_office("office_reads.sql");
}

fn rewritten(client: Client, sql: &str) -> String {
    let plan = Database::new(client, Settings::new()).unwrap().plan(sql);
    plan.unwrap_or_else(|error| panic!("{sql}: {error}")).to_sql(Dialect::Postgres).unwrap()
}

/// The count, and the first column as text.
fn outcome(client: &mut Client, sql: &str) -> Vec<String> {
    use eggplan_postgres::postgres::SimpleQueryMessage::*;
    let messages = client.simple_query(sql).unwrap_or_else(|error| panic!("{sql}: {error:?}"));
    let mut all = Vec::from_iter(messages.iter().filter_map(|message| match message {
        Row(row) => Some(format!("{:?}", row.get(0))),
        CommandComplete(count) => Some(count.to_string()),
        _ => None,
    }));
    all.sort();
    all
}

const TASKS: &str = "
    CREATE TABLE teams (id int PRIMARY KEY);
    CREATE TABLE tasks (id int PRIMARY KEY, team int NOT NULL REFERENCES teams, n int, taken boolean);
    INSERT INTO teams VALUES (1), (2);";
const FILL: &str =
    "TRUNCATE tasks; INSERT INTO tasks SELECT n, 1, n, false FROM generate_series(1, 3) n";

#[test]
fn a_row_that_another_has_changed_is_waited_for_and_tested_again() {
    let Some(server) = Server::start() else { return };
    server.execute(TASKS);
    let (mut other, mut own) = (server.client(), server.client());
    for sql in [
        "UPDATE tasks SET n = n + 1 WHERE NOT taken RETURNING n",
        "UPDATE tasks SET n = n + 1 WHERE id = 1 RETURNING n",
        "UPDATE tasks SET n = n + 1 WHERE id IN (SELECT id FROM tasks WHERE NOT taken) RETURNING n",
        "UPDATE tasks SET n = old.n + 1 FROM tasks old WHERE old.id = tasks.id RETURNING tasks.n",
        "UPDATE tasks SET n = (SELECT count(*) FROM teams WHERE id < tasks.n) RETURNING n",
        "DELETE FROM tasks USING teams WHERE teams.id = team AND teams.id = 1 RETURNING n",
        "DELETE FROM tasks WHERE EXISTS (SELECT FROM teams WHERE id = n) RETURNING n",
        "SELECT n FROM tasks WHERE NOT taken ORDER BY id LIMIT 1 FOR UPDATE",
        "SELECT n FROM tasks WHERE NOT taken ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED",
        "SELECT n FROM (SELECT * FROM tasks ORDER BY id LIMIT 2) t WHERE NOT taken FOR UPDATE",
        "SELECT n FROM (SELECT * FROM tasks FOR UPDATE) t ORDER BY n LIMIT 1",
        "SELECT n FROM tasks JOIN teams ON teams.id = team FOR UPDATE OF teams SKIP LOCKED",
    ] {
        let [expected, actual] = [sql.to_owned(), rewritten(server.client(), sql)].map(|sql| {
            other.batch_execute(FILL).unwrap();
            let change = "BEGIN; UPDATE tasks SET n = 50, taken = true, team = 2 WHERE id = 1;
                          SELECT FROM teams FOR UPDATE";
            other.batch_execute(change).unwrap();
            std::thread::scope(|scope| {
                let running = scope.spawn(|| outcome(&mut own, &sql));
                let waiting = "SELECT FROM pg_locks WHERE NOT granted";
                while !running.is_finished() && other.execute(waiting, &[]).unwrap() == 0 {
                    std::thread::sleep(Duration::from_millis(5));
                }
                other.batch_execute("COMMIT").unwrap();
                running.join().unwrap()
            })
        });
        assert_eq!(actual, expected, "{sql}");
    }
}

#[test]
fn row_security_picks_the_same_rows() {
    let Some(server) = Server::start() else { return };
    server.execute(&format!(
        "{TASKS} {FILL}; CREATE ROLE clerk LOGIN; GRANT ALL ON tasks, teams TO clerk;
         ALTER TABLE tasks ENABLE ROW LEVEL SECURITY;
         CREATE POLICY seen ON tasks FOR SELECT USING (id < 3);
         CREATE POLICY changed ON tasks FOR UPDATE USING (id > 1);
         CREATE POLICY removed ON tasks FOR DELETE USING (true)"
    ));
    let clerk = || Client::connect(&format!("{} user=clerk", server.address()), NoTls).unwrap();
    // The policy for `SELECT` applies only if the statement names a column.
    for sql in [
        "UPDATE tasks SET n = 0",
        "UPDATE tasks SET n = 0 WHERE id IS NOT NULL",
        "DELETE FROM tasks WHERE true OR n = 1",
        "DELETE FROM tasks USING teams WHERE teams.id = team",
        "WITH gone AS (DELETE FROM tasks RETURNING id) SELECT count(*) FROM gone",
        "WITH gone AS (DELETE FROM tasks RETURNING 1) SELECT count(*) FROM gone",
        "SELECT id FROM tasks FOR UPDATE",
    ] {
        let [expected, actual] = [sql.to_owned(), rewritten(clerk(), sql)]
            .map(|sql| outcome(&mut clerk(), &format!("BEGIN; {sql}; ROLLBACK")));
        assert_eq!(actual, expected, "{sql}");
    }
}
