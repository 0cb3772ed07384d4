use eggplan_benches::server::Server;
use eggplan_postgres::{Database, Error, Settings, connect};

use crate::check;

const SALES: &str = "
    CREATE TABLE sales (id int PRIMARY KEY, day date NOT NULL, status char(6) NOT NULL, note varchar(9),
        quantity int NOT NULL, price numeric(8, 2) NOT NULL);
    INSERT INTO sales SELECT n, DATE '2024-01-01' + n % 90, (ARRAY['paid', 'open'])[1 + n % 2], 'n' || n % 3, n % 7, n / 100.0
        FROM generate_series(1, 20000) n;
    CREATE MATERIALIZED VIEW by_note AS SELECT note, count(*) AS n FROM sales GROUP BY note;
    ANALYZE;";
const COUNT: &str = "SELECT count(*) FROM sales WHERE note = 'n1'";

fn open(server: &Server, user: &str, settings: Settings) -> Database {
    Database::new(connect(&format!("{} user={user}", server.address())).unwrap(), settings).unwrap()
}

#[test]
fn a_view_is_used_only_if_it_is_allowed_and_populated() {
    let Some(server) = Server::start() else { return };
    server.execute(SALES);
    let views = |settings| check(&mut open(&server, "postgres", settings), COUNT);
    assert!(views(Settings::new()).is_empty());
    assert_eq!(views(Settings::new().allow_view("BY_NOTE")), ["public.by_note"]);
    assert_eq!(views(Settings::new().allow_all_views(true)), ["public.by_note"]);
    let unknown = Database::new(server.client(), Settings::new().allow_view("sales")).err();
    assert!(matches!(unknown, Some(Error::UnknownView { known, .. }) if known == ["by_note"]));

    server.execute("REFRESH MATERIALIZED VIEW by_note WITH NO DATA");
    assert!(views(Settings::new().allow_view("public.by_note")).is_empty());
}

#[test]
fn a_view_matches_the_query_that_it_was_made_from() {
    let Some(server) = Server::start() else { return };
    server.execute(SALES);
    for sql in [
        "SELECT note, sum(quantity * price) AS a, sum(price * (1 - quantity)) AS b, sum(price * 2) AS c FROM sales GROUP BY 1",
        "SELECT date_trunc('month', day) AS month, avg(price) FROM sales WHERE status = 'paid' GROUP BY 1",
        "SELECT status, upper(status), max(price) FROM sales WHERE note IN ('n1', 'n2') AND price > 5 GROUP BY 1",
        "SELECT extract(year FROM day), sum(CASE WHEN note LIKE 'n%' THEN price ELSE 0 END) FROM sales
         WHERE day < DATE '2024-03-01' - INTERVAL '9' DAY AND quantity > -1 GROUP BY 1",
    ] {
        server.execute(&format!("DROP MATERIALIZED VIEW IF EXISTS v; CREATE MATERIALIZED VIEW v AS {sql}; ANALYZE v"));
        assert_eq!(check(&mut open(&server, "postgres", Settings::new().allow_view("v")), sql), ["public.v"], "{sql}");
    }
}

#[test]
fn a_user_sees_what_the_server_lets_them_see() {
    let Some(server) = Server::start() else { return };
    server.execute(&format!(
        "{SALES} CREATE USER clerk; GRANT SELECT ON sales TO clerk;
         CREATE TABLE pay (amount int); INSERT INTO pay VALUES (1), (2);
         CREATE VIEW low_pay AS SELECT * FROM pay WHERE amount < 2;
         CREATE TABLE returns (sale int NOT NULL REFERENCES sales); INSERT INTO returns VALUES (1), (500);
         CREATE VIEW all_sales AS SELECT * FROM sales;
         CREATE MATERIALIZED VIEW indirect AS SELECT note, count(*) FROM all_sales GROUP BY note;
         GRANT SELECT ON low_pay, returns, all_sales TO clerk"
    ));
    let as_clerk = || open(&server, "clerk", Settings::new().allow_all_views(true));
    assert!(check(&mut as_clerk(), COUNT).is_empty());
    check(&mut as_clerk(), "SELECT * FROM low_pay");

    server.execute("GRANT SELECT ON by_note, indirect TO clerk");
    assert_eq!(check(&mut as_clerk(), COUNT).len(), 1);

    server.execute(
        "ALTER TABLE sales ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON sales USING (id < 9)",
    );
    for sql in [
        COUNT,
        "SELECT count(*) FROM all_sales",
        "SELECT count(*) FROM returns JOIN sales ON id = sale",
    ] {
        assert!(check(&mut as_clerk(), sql).is_empty(), "{sql}");
    }
    assert!(as_clerk().warnings().iter().all(|each| each.reason.contains("row security")));
    assert_eq!(as_clerk().warnings().len(), 2);
}
