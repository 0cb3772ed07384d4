//! A session over a SQLite file that another connection writes to.

use eggplan::sql::Dialect;
use eggplan_session::sqlite::rusqlite::Connection;
use eggplan_session::sqlite::{self, Database};
use eggplan_session::{Hints, Session, Settings, Target, declared_view};

const VIEW: &str = "CREATE MATERIALIZED VIEW totals AS SELECT a, sum(b) AS s FROM t GROUP BY a";
const QUERY: &str = "SELECT sum(b) FROM t WHERE a = 1";

fn views(session: &Session, target: Option<Target>, hints: &Hints) -> Vec<String> {
    let (query, context) = session.bind(QUERY, target).unwrap();
    let options = hints.options(context.catalog()).unwrap().prefer_views(true);
    let plan = context.builder().build().unwrap().plan_with(&query, &options).unwrap();
    plan.views().iter().map(|it| declared_view(context.catalog(), it).to_string()).collect()
}

#[test]
fn a_stored_view_answers_rightly_on_another_connection() {
    let folder = tempfile::tempdir().unwrap();
    let (path, none) = (folder.path().join("a.db"), Hints::default());
    let own = Connection::open(&path).unwrap();
    own.execute_batch(
        "CREATE TABLE t (a int, b int); INSERT INTO t VALUES (1, 1), (1, 2), (2, NULL)",
    )
    .unwrap();
    let mut database = Database::open(&path, sqlite::Settings::new().writable(true)).unwrap();
    database.declare(VIEW).unwrap();
    database.refresh(drop).unwrap();

    let session = Session::sqlite(&path, Settings::default()).unwrap();
    let options = eggplan::Options::new().prefer_views(true);
    let write =
        || session.lasting_sql(QUERY, &options, |it| it.builder().build()).unwrap().unwrap();
    let run = |sql: &str| own.query_one(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    let before = write();
    assert!(before.contains("totals") && run(&before) == 3);
    assert_eq!(views(&session, Some(Dialect::DuckDb.into()), &none), ["totals"]);

    own.execute_batch("INSERT INTO t VALUES (1, 4)").unwrap();
    assert_eq!((run(&before), run(&write())), (7, 7));
    assert_eq!(views(&session, None, &none), ["totals"]);
    assert_eq!(views(&session, Some(Dialect::DuckDb.into()), &none), [""; 0]);
    let mut forbidding = Hints::default();
    forbidding.forbid_view.push("totals".into());
    assert_eq!(views(&session, None, &forbidding), [""; 0]);

    session.drop_view("totals").unwrap();
    assert_eq!(views(&session, None, &none), [""; 0]);
    assert!(!write().contains("totals"));
}
