//! The binder against PostgreSQL itself.

use eggplan::analysis::same_rows;
use eggplan::ir::{Op, Query, Value};
use eggplan::sql::{Dialect, print};
use eggplan_benches::server::Server;
use eggplan_postgres::{Database, Settings};

const FIXTURE: &str = include_str!("data/fixture.sql");

fn lines(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with("--"))
}

/// The values of a query of constants that eggplan works out itself, by position.
fn folded(query: &Query) -> Vec<(usize, Value)> {
    let (Op::Project(project), [input]) = query.root.parts() else { return Vec::new() };
    let value = |column| {
        project.definition(column).filter(|_| input.columns().is_empty())?.evaluate(&|_| None).ok()
    };
    query
        .outputs
        .iter()
        .enumerate()
        .filter_map(|(at, output)| Some((at, value(output.column)?)))
        .collect()
}

fn check_all(server: &Server, settings: &str) {
    let client = || eggplan_postgres::connect(&format!("{} {settings}", server.address())).unwrap();
    let mut oracle = client();
    oracle.batch_execute(FIXTURE).unwrap();
    let mut database = Database::new(client(), Settings::new()).unwrap();
    assert_eq!(database.warnings(), []);
    let mut faults = Vec::new();
    for sql in lines(include_str!("data/queries.sql")) {
        let query = database.binder().bind(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
        query.validate().unwrap_or_else(|error| panic!("{sql}: {error}"));
        let expected = database.rows(sql).unwrap();
        for (at, value) in folded(&query) {
            let (ours, theirs) =
                (value.to_string(), expected.first().map(|row| row[at].to_string()));
            faults.extend(
                theirs
                    .filter(|theirs| *theirs != ours)
                    .map(|theirs| format!("{sql}\n{ours} for {theirs}")),
            );
        }
        let mut header = |sql: &str| {
            let statement = oracle.prepare(sql).map_err(|error| format!("{error:?}"))?;
            let columns = statement
                .columns()
                .iter()
                .map(|column| format!("{} {}", column.name(), column.type_()));
            Ok::<_, String>(columns.collect::<Vec<_>>().join(", ").replace("varchar", "text"))
        };
        let planned =
            database.plan(sql).unwrap_or_else(|error| panic!("{sql}: {error}")).to_query();
        for printed in [&query, &planned].map(|form| print(form, Dialect::Postgres).unwrap()) {
            let (wanted, found) = (header(sql), header(&printed));
            let rows = database.rows(&printed);
            let same = rows.as_ref().is_ok_and(|rows| {
                if sql.contains("ORDER BY") && !query.order.is_empty() {
                    *rows == expected
                } else {
                    same_rows(rows.clone(), expected.clone())
                }
            });
            if !same || wanted != found {
                faults.push(format!(
                    "{sql}\n{printed}\n{wanted:?}\n{found:?}\n{expected:?}\n{rows:?}"
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn queries_give_the_same_columns_and_rows() {
    let Some(server) = Server::start() else { return };
    check_all(&server, "");
}

#[test]
fn so_they_do_where_text_does_not_sort_by_bytes() {
    let Some(server) = Server::start() else { return };
    let icu = "CREATE DATABASE english TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'";
    if server.client().batch_execute(icu).is_err() {
        return eprintln!("skipped: this PostgreSQL cannot sort a database by ICU");
    }
    check_all(&server, "dbname=english");
}

#[test]
fn what_postgres_refuses_is_refused() {
    let Some(server) = Server::start() else { return };
    server.execute(FIXTURE);
    let mut database = Database::new(server.client(), Settings::new()).unwrap();
    for sql in lines(include_str!("data/mistakes.sql")) {
        assert!(database.rows(sql).is_err(), "{sql}");
        assert!(database.binder().bind(sql).expect_err(sql).span().is_some(), "{sql}");
    }
}

/// A view's definition comes back in PostgreSQL's own spelling, here and from `pg_dump`.
#[test]
fn queries_are_understood_as_postgres_writes_them_back() {
    let Some(server) = Server::start() else { return };
    let mut client = server.client();
    client.batch_execute(FIXTURE).unwrap();
    let mut views = Vec::new();
    for sql in lines(include_str!("data/queries.sql")) {
        let width = client.prepare(sql).unwrap().columns().len();
        let (view, names) = (format!("v{}", views.len()), (0..width).map(|at| format!("c{at}")));
        client
            .batch_execute(&format!(
                "CREATE VIEW {view} ({}) AS {sql}",
                names.collect::<Vec<_>>().join(", ")
            ))
            .unwrap();
        views.push(view);
    }
    let mut database = Database::new(client, Settings::new()).unwrap();
    assert_eq!(database.warnings(), []);
    for view in &views {
        crate::check(&mut database, &format!("SELECT * FROM {view}"));
    }
    let mut dumped = eggplan::ir::MemoryCatalog::new();
    assert_eq!(eggplan::sql::load_schema(&server.dump(), &mut dumped).unwrap(), []);
    assert_eq!(eggplan::ir::Catalog::names(&dumped).len(), views.len() + 6);
}

#[test]
fn a_rewritten_statement_takes_the_same_parameters() {
    let Some(server) = Server::start() else { return };
    let mut oracle = server.client();
    oracle.batch_execute(FIXTURE).unwrap();
    oracle
        .batch_execute("CREATE TABLE own (key uuid, at timestamptz, code char(2), list int[])")
        .unwrap();
    let mut database = Database::new(server.client(), Settings::new()).unwrap();
    for sql in lines(include_str!("data/parameters.sql")) {
        let mut types = |sql: &str| {
            oracle.prepare(sql).map(|it| it.params().to_vec()).map_err(|e| format!("{e:?}"))
        };
        match (types(sql), database.plan(sql)) {
            (Err(_), Err(_)) => {}
            (wanted, plan) => {
                let planned = plan
                    .unwrap_or_else(|error| panic!("{sql}: {error}"))
                    .to_sql(Dialect::Postgres)
                    .unwrap();
                assert_eq!(wanted, types(&planned), "{sql}\n{planned}");
            }
        }
    }
}
