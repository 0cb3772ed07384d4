from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import eggplan
from shop import ops

SETUP = """
    CREATE TABLE p (id int PRIMARY KEY, n int NOT NULL CHECK (n > 0), "Odd ""name" text UNIQUE);
    INSERT INTO p VALUES (1, 5, 'a'), (2, 5, NULL), (3, 7, NULL);
    CREATE TABLE c (p int REFERENCES p, x double, r float);
    INSERT INTO c VALUES (1, 2.5, 1.1), (1, 2.5, 1.1), (NULL, NULL, NULL);
    CREATE TABLE odd (
        ci text COLLATE nocase UNIQUE NOT NULL, plain text DEFAULT 'collate', copy text AS (ci),
        e enum('z', 'a'), h hugeint, u ubigint, t tinyint, l int[], s struct(a int), j json,
        id uuid, ns timestamp_ns, d decimal(38, 2), b blob, i interval
    );
    INSERT INTO odd VALUES
        ('a', 'a', 'z', 1e30, 5, 1, [1], {a: 1}, '{}', uuid(), '2024-01-01 00:00:00.000000001', 1, 'x', '1 day'),
        ('A', 'A', 'a', -1, 0, 2, [], NULL, '1', NULL, NULL, 2.5, NULL, NULL);
    CREATE SCHEMA s;
    CREATE TABLE s.twin AS SELECT 1 AS a;
    CREATE TABLE twin AS SELECT 2 AS a;
    CREATE VIEW s.of_twin AS SELECT a FROM twin;
    CREATE VIEW totals (who, many) AS
        SELECT id, count(*) FROM p JOIN c ON c.p = id WHERE n < 9 AND 'a' LIKE 'a%' GROUP BY id;
    CREATE VIEW above AS SELECT who FROM totals;
    CREATE VIEW rounded AS SELECT round(x) AS x, x::int AS whole FROM c;
    CREATE VIEW of_float AS SELECT p FROM c WHERE r = 1.1;
    CREATE VIEW lowered AS SELECT ci || '' AS ci FROM odd;
    ATTACH ':memory:' AS other;
    CREATE TABLE other.far AS SELECT 3 AS a;
    CREATE TABLE hidden (a int PRIMARY KEY);
    CREATE TEMP TABLE hidden AS FROM (VALUES (1), (1), (NULL)) v(a);
"""


@pytest.fixture(scope="module")
def shared() -> tuple[duckdb.DuckDBPyConnection, eggplan.Optimizer]:
    connection = duckdb.connect().execute(SETUP)
    return connection, eggplan.Optimizer.from_duckdb(connection)


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT DISTINCT "odd ""NAME" FROM P',
        "SELECT n / 2 FROM main.p ORDER BY n DESC",
        "SELECT * FROM odd",
        "SELECT count(*) FROM (SELECT DISTINCT ci FROM odd) x",
        "SELECT plain FROM odd WHERE ci = 'a' AND ci = 'A'",
        "SELECT plain FROM odd WHERE copy = 'a' AND copy = 'A'",
        "SELECT count(*) FROM odd a JOIN odd b ON a.ci = b.plain WHERE b.plain = 'a'",
        "SELECT upper(ci), length(ci) FROM odd WHERE ci LIKE 'a%'",
        "SELECT ci FROM lowered WHERE ci = 'a' AND ci = 'A'",
        "SELECT min(e), max(h), sum(u), sum(t), max(ns), sum(d) FROM odd",
        "SELECT plain FROM odd WHERE e > 'b' AND e < 'zz'",
        "SELECT a.u + 1, a.h FROM odd a JOIN odd b ON a.u = b.u AND a.id = b.id WHERE a.u > 3",
        "SELECT l, count(*) FROM odd WHERE s IS NOT NULL GROUP BY l",
        "SELECT * FROM s.of_twin, twin, other.far",
        "SELECT * FROM above JOIN totals USING (who)",
        "SELECT * FROM rounded, of_float",
        "SELECT round(x), round(x / 3, 1), r = 1.1, r IN (1.1, p), r + 1.25, r / 3 FROM c",
        "SELECT substr('abc', -n + 3), substr('abc', 3, -2), split_part('abc', '', id) FROM p",
        "SELECT plain ~ 'a*b?', 'ab' ~ 'a', 'ab' !~ 'a', concat(t > 1), 'abc'::char(2) FROM odd",
        "SELECT extract(second FROM TIME '10:11:12.5'), date_trunc('century', DATE '2000-03-05')",
        "SELECT (x / 7)::numeric, 1.23456::decimal, (x / 7)::float, 0.1::float = 0.1::double FROM c",
        "SELECT DISTINCT a, count(a) OVER () FROM main.hidden",
    ],
)
def test_a_plan_gives_duckdbs_rows(
    shared: tuple[duckdb.DuckDBPyConnection, eggplan.Optimizer], sql: str
) -> None:
    connection, optimizer = shared
    expected = Counter(map(repr, connection.execute(sql).fetchall()))
    assert (
        Counter(map(repr, connection.execute(optimizer.plan(sql).to_sql()).fetchall())) == expected
    )


def test_what_is_enforced_is_used(shared: tuple[object, eggplan.Optimizer]) -> None:
    plan = shared[1].plan
    assert ops(plan("SELECT DISTINCT id FROM p")) == ["TableScan"]
    assert ops(plan("SELECT id FROM p WHERE n < 0 OR n IS NULL")) == ["Values"]
    assert ops(plan("SELECT 1 FROM odd WHERE plain = 'a' AND plain = 'A'")) == ["Values"]
    assert {it.table for it in plan("SELECT * FROM above").walk()} >= {"p", "c"}


def test_statistics_and_indexes() -> None:
    connection = duckdb.connect()
    connection.execute("CREATE TABLE t AS SELECT i, i % 10 AS tenth FROM range(40000) r(i)")
    connection.execute("CREATE UNIQUE INDEX by_i ON t (i); CREATE VIEW v AS FROM range(777) r(i)")
    plan = eggplan.Optimizer.from_duckdb(connection).plan
    assert plan("SELECT * FROM t").rows == 40_000
    assert plan("SELECT * FROM v").rows == 777
    assert 3000 < plan("SELECT * FROM t WHERE tenth = 3").rows < 5000
    assert plan("SELECT * FROM t WHERE i = 3").indexes == ["by_i"]
    assert plan("SELECT max(i) FROM t").indexes == []


def test_a_foreign_key_is_a_fact_only_if_declared() -> None:
    connection, sql = duckdb.connect().execute(SETUP), "SELECT x FROM c JOIN p ON id = c.p"
    connection.execute("BEGIN; INSERT INTO c VALUES (2, 9, 9)")
    connection.cursor().execute("DELETE FROM p WHERE id = 2")
    connection.execute("COMMIT")
    plan = eggplan.Optimizer.from_duckdb(connection).plan(sql)
    assert connection.execute(plan.to_sql()).fetchall() == [(2.5,), (2.5,)]
    trusted = "ALTER TABLE c ADD FOREIGN KEY (p) REFERENCES p"
    assert "HashJoin" not in ops(
        eggplan.Optimizer.from_duckdb(connection, schema=trusted).plan(sql)
    )


def test_the_catalog_is_followed_without_touching_an_open_result() -> None:
    connection = duckdb.connect().execute("CREATE VIEW v AS SELECT 1 AS a")
    optimizer = eggplan.Optimizer.from_duckdb(connection)
    connection.execute(
        "CREATE TABLE t AS SELECT 2 AS a; CREATE OR REPLACE VIEW v AS SELECT a FROM t"
    )
    result = connection.execute("FROM range(100000)")
    with ThreadPoolExecutor(4) as pool:
        (sql,) = set(pool.map(lambda _: optimizer.plan("SELECT * FROM v").to_sql(), range(8)))
    assert len(result.fetchall()) == 100_000
    assert connection.execute(sql).fetchall() == [(2,)]
    connection.close()
    with pytest.raises(duckdb.ConnectionException):
        optimizer.plan("SELECT 1")


def test_the_search_path_decides() -> None:
    connection = duckdb.connect().execute(SETUP)
    for use, expected in [("USE s", 1), ("USE other; CREATE TABLE twin AS SELECT 4 AS a", 4)]:
        plan = eggplan.Optimizer.from_duckdb(connection.execute(use)).plan("SELECT a FROM twin")
        assert connection.execute(plan.to_sql()).fetchall() == [(expected,)]


def test_a_view_answers_from_its_table() -> None:
    view = "SELECT n, sum(id) AS total FROM p GROUP BY n"
    connection = duckdb.connect().execute(f"{SETUP}; CREATE TABLE by_n AS {view}")
    declared = eggplan.Optimizer.from_duckdb(
        connection, schema=f"CREATE MATERIALIZED VIEW by_n AS {view}"
    )
    added = eggplan.Optimizer.from_duckdb(connection)
    added.add_view("by_n", view)
    connection.execute("CREATE TABLE unrelated (a int)")
    for optimizer in (declared, added):
        plan = optimizer.plan("SELECT sum(id) FROM p WHERE n = 5", force_view="by_n")
        assert connection.execute(plan.to_sql()).fetchall() == [(3,)]
    with pytest.raises(eggplan.PlanError, match="needs a table"):
        added.add_view("absent", view)


def test_a_view_can_be_dropped_after_its_table() -> None:
    connection = duckdb.connect()
    query = "SELECT max(i) AS most FROM t"
    connection.execute(f"CREATE TABLE t AS FROM range(9000) t(i); CREATE TABLE top AS {query}")
    optimizer = eggplan.Optimizer.from_duckdb(connection)
    optimizer.add_view("top", query)
    connection.execute("DROP TABLE top")
    with pytest.warns(UserWarning, match="skipped the materialized view top"):
        assert optimizer.plan(query).views == []
    optimizer.drop_view("top")
    connection.execute("CREATE TABLE top AS SELECT 1::bigint AS most")
    assert connection.execute(optimizer.plan(query).to_sql()).fetchall() == [(8999,)]


@pytest.mark.parametrize("call", ["lower('A')", "total(1)", "max(1)", "one()"])
def test_a_macro_is_refused(call: str) -> None:
    macros = ["lower(x) AS x", "total(x) AS sum(x)", "max(x) AS x", "one() AS 1"]
    connection = duckdb.connect().execute(";".join(f"CREATE MACRO {it}" for it in macros))
    with pytest.raises(eggplan.SqlError, match=call.split("(")[0]):
        eggplan.Optimizer.from_duckdb(connection).plan(f"SELECT {call}")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("default_collation", "nocase"),
        ("default_null_order", "nulls_last_on_asc_first_on_desc"),
        ("default_order", "desc"),
        ("integer_division", "true"),
    ],
)
def test_a_setting_that_changes_meaning_is_refused(name: str, value: str) -> None:
    with pytest.raises(eggplan.DatabaseError, match=name):
        eggplan.Optimizer.from_duckdb(duckdb.connect().execute(f"SET {name} = '{value}'"))


def test_a_date_that_is_not_in_iso_form_is_never_misread() -> None:
    def read(kind: str, text: str) -> object:
        plan = eggplan.Optimizer().plan(f"SELECT $1::text::{kind}::text", dialect="duckdb")
        return duckdb.connect().execute(plan.to_sql(), [text]).fetchall()

    for kind, text in [("date", "2024-03-15"), ("time", "10:00:00")]:
        assert read(kind, text) == [(text,)]
    for kind, text in [("date", "0044-03-15 BC"), ("date", "01-02-03"), ("time", "10:00:00 PM")]:
        with pytest.raises(duckdb.Error, match="ISO form"):
            read(kind, text)
