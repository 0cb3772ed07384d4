import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

import eggplan
from shop import ops

TABLES = """
    CREATE TABLE p (id integer PRIMARY KEY);
    CREATE TABLE c (p integer NOT NULL REFERENCES p, x integer);
    INSERT INTO p VALUES (1);
    INSERT INTO c VALUES (1, 10), (1, 20);
"""
JOIN = "SELECT x FROM c JOIN p ON p.id = c.p ORDER BY x"


@pytest.fixture
def file(tmp_path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None, timeout=0)) as connection:
        connection.executescript(TABLES)
        yield connection


def test_sqlite_is_checked_again_after_a_write(file: sqlite3.Connection, tmp_path: Path) -> None:
    optimizer = eggplan.Optimizer.from_sqlite(tmp_path / "a.db")
    keyless = eggplan.Optimizer("CREATE TABLE p (id bigint); CREATE TABLE c (p bigint, x bigint)")
    data = keyless.plan(JOIN).to_substrait()
    assert (ops(optimizer.plan(JOIN)), optimizer.plan(JOIN).rows) == (["Sort", "TableScan"], 2)
    file.execute("INSERT INTO c VALUES (2, 30)")
    assert file.execute(optimizer.plan_substrait(data).to_sql()).fetchall() == [(10,), (20,)]
    assert file.execute(optimizer.plan(JOIN).to_sql()).fetchall() == [(10,), (20,)]


def test_a_table_of_sqlite_answers_only_on_trust(file: sqlite3.Connection, tmp_path: Path) -> None:
    view = "SELECT p, max(x) AS most FROM c GROUP BY p"
    file.execute(f"CREATE TABLE v AS {view}")
    for trusts in (False, True):
        optimizer = eggplan.Optimizer.from_sqlite(tmp_path / "a.db", trust_schema=trusts)
        for _ in range(2):
            optimizer.add_view("v", view)
            assert optimizer.plan(view, prefer_views=True).views == ["v"] * trusts
            sql = optimizer.plan(view, prefer_views=True).to_sql()
            assert file.execute(sql).fetchall() == [(1, 20)]
            optimizer.drop_view("v")
            assert optimizer.plan(view, prefer_views=True).views == []


def test_what_is_no_database_is_refused_and_not_made(tmp_path: Path) -> None:
    (tmp_path / "text").write_text("not a database, but long enough to be read as one" * 9)
    for name in ("absent", "text", ".", "a\0b"):
        with pytest.raises(eggplan.DatabaseError, match="cannot open"):
            eggplan.Optimizer.from_sqlite(tmp_path / name)
    assert [it.name for it in tmp_path.iterdir()] == ["text"]
    with pytest.raises(eggplan.DatabaseError) as caught:
        eggplan.Optimizer.from_postgres(f"host={tmp_path} user=me password=secret")
    assert "secret" not in str(caught.value)


def test_postgres_is_followed(postgres: tuple[str, list[str]]) -> None:
    address, psql = postgres

    def run(sql: str) -> list[str]:
        return subprocess.check_output([*psql, sql], text=True).split()

    view = "SELECT p, max(x) AS most FROM c GROUP BY p"
    run(f"{TABLES}; CREATE MATERIALIZED VIEW v AS {view}; ANALYZE")
    optimizer = eggplan.Optimizer.from_postgres(address)
    assert (ops(optimizer.plan(JOIN)), optimizer.plan(JOIN).rows) == (["Sort", "TableScan"], 2)
    assert optimizer.plan(view, prefer_views=True).views == []
    allowed = eggplan.Optimizer.from_postgres(address, allow_view="v")
    assert allowed.plan(view, prefer_views=True).views == ["public.v"]

    run("ALTER TABLE c DROP CONSTRAINT c_p_fkey; INSERT INTO c VALUES (2, 30)")
    assert run(optimizer.plan(JOIN).to_sql()) == ["10", "20"]
    run(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        " WHERE usename = 'test' AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    assert run(optimizer.plan(JOIN).to_sql()) == ["10", "20"]
