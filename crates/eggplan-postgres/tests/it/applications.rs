//! Statements as applications send them, planned from the server and from its dump.

use eggplan::ir::{Catalog, MemoryCatalog, OverloadKind};
use eggplan::sql::{Dialect, load_schema};
use eggplan::{Engine, Optimizer};
use eggplan_benches::server::Server;
use eggplan_postgres::postgres::{Client, Error, SimpleQueryMessage};
use eggplan_postgres::{Database, Settings};

pub(crate) fn data(file: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/it/data/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The types of the parameters, the columns, and then the rows, which are sorted unless `ordered`.
fn run(
    client: &mut Client,
    sql: &str,
    arguments: &str,
    afterwards: &str,
    ordered: bool,
) -> Result<Vec<String>, Error> {
    let statement = client.prepare(sql)?;
    let columns = statement.columns().iter().map(|it| format!("{} {}", it.name(), it.type_()));
    let header = format!("{:?} {:?}", statement.params(), Vec::from_iter(columns));

    let mut rows = Vec::new();
    let script =
        format!("SAVEPOINT tried; PREPARE tried AS {sql}; EXECUTE tried {arguments}; {afterwards}");
    for message in client.simple_query(&script)? {
        match message {
            SimpleQueryMessage::Row(row) => {
                rows.push(format!("{:?}", Vec::from_iter((0..row.len()).map(|at| row.get(at)))))
            }
            SimpleQueryMessage::CommandComplete(count) => rows.push(count.to_string()),
            _ => {}
        }
    }
    client.batch_execute("DEALLOCATE tried; ROLLBACK TO tried")?;
    if !ordered {
        rows.sort();
    }
    rows.insert(0, header.replace("varchar", "text").replace("Varchar", "Text"));
    Ok(rows)
}

/// Runs each line of `statements`, and its plan over each catalog. A line may end in `-- (arguments)`
/// or `-- fails`. The rows of `afterwards` count too.
pub(crate) fn compare(
    server: &Server,
    catalogs: Vec<(&str, MemoryCatalog)>,
    statements: &str,
    afterwards: &str,
) {
    // One transaction keeps `now()` still.
    let connect = || {
        let mut client = server.client();
        client.batch_execute("BEGIN").unwrap();
        client
    };
    let optimizer = |it| Optimizer::builder(it).engine(Engine::postgres()).build().unwrap();
    let optimizers = Vec::from_iter(catalogs.into_iter().map(|(name, it)| (name, optimizer(it))));
    let (mut client, mut faults) = (connect(), Vec::new());
    for line in statements.lines().filter(|line| !line.is_empty() && !line.starts_with("--")) {
        let (sql, arguments) = line.split_once(" -- ").unwrap_or((line, ""));
        let ordered = sql.rsplit(')').next().is_some_and(|end| end.contains("ORDER BY"));
        let mut rows = |sql: &str| {
            run(&mut client, sql, arguments.trim_start_matches("fails"), afterwards, ordered)
                .map_err(|error| {
                    client = connect();
                    client.batch_execute(afterwards).unwrap();
                    error.as_db_error().map_or(error.to_string(), ToString::to_string)
                })
        };
        let expected = rows(sql);
        for (name, optimizer) in &optimizers {
            let planned = optimizer.plan_sql(sql).map_err(|error| error.to_string());
            let planned =
                planned.and_then(|it| it.to_sql(Dialect::Postgres).map_err(|e| e.to_string()));
            let actual = planned.clone().and_then(|planned| rows(&planned));
            if actual != expected || expected.is_err() != (arguments == "fails") {
                let planned = planned.unwrap_or_default().replace('\n', " ");
                faults.push(format!("{name}: {sql}\n  {planned}\n  {actual:?}\n  {expected:?}"));
                break;
            }
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn rewritten_statements_take_the_same_parameters_and_give_the_same_rows() {
    let Some(server) = Server::start() else { return };
    server.execute(&data("application.sql"));
    let live = Database::new(server.client(), Settings::new()).unwrap().catalog();
    let mut dumped = MemoryCatalog::new();
    load_schema(&server.dump_with("postgres", "--schema-only"), &mut dumped).unwrap();
    let catalogs = vec![("live", MemoryCatalog::clone(&live)), ("dump", dumped)];
    compare(&server, catalogs, &data("application_reads.sql"), "");
}

#[test]
fn the_list_for_dumps_agrees_with_the_server() {
    let Some(server) = Server::start() else { return };
    let live = Database::new(server.client(), Settings::new()).unwrap().catalog();
    let mut compared = 0;
    for line in data("../../../../eggplan-sql/src/dialect/postgres/read/pg_catalog.txt").lines() {
        let (name, signatures) = line.split_once(' ').unwrap();
        for overload in live.functions().server().overloads(name) {
            let volatility = ["i", "s", "v"][overload.volatility as usize];
            let flags = match overload.kind {
                OverloadKind::Scalar => volatility.to_owned(),
                OverloadKind::Set => format!("R{volatility}"),
                OverloadKind::Aggregate => "A".to_owned(),
                _ => continue,
            };
            assert!(signatures.split(' ').any(|it| it.starts_with(&flags)), "{name}: {overload:?}");
            compared += 1;
        }
    }
    assert!(compared > 1000, "{compared}");
}
