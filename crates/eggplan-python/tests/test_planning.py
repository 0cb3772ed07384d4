import datetime
import json
import pickle
import threading
from collections.abc import Callable
from decimal import Decimal
from types import MappingProxyType
from typing import Any

import pytest

import eggplan
from shop import BY_STORE, DDL, JOIN, ops, shop


def test_each_dialect_has_its_own_operators_and_sql() -> None:
    optimizer, sql = shop(), "SELECT price / 2 FROM sales s JOIN stores t ON t.id = s.store"
    on_duckdb, on_sqlite = (
        optimizer.plan(sql, dialect="duckdb"),
        optimizer.plan(sql, dialect="sqlite"),
    )
    assert "HashJoin" in ops(on_duckdb)
    assert "HashJoin" not in ops(on_sqlite)
    assert "//" in on_duckdb.to_sql()
    assert "//" not in on_duckdb.to_sql("postgres")


def test_text_has_no_assumed_order_on_postgres() -> None:
    sql = "SELECT id FROM stores WHERE city > 'a' AND city < 'B'"
    assert ops(shop().plan(sql, dialect="duckdb")) == ["Values"]
    assert "TableScan" in ops(shop().plan(sql, dialect="postgres"))


def test_the_walk_agrees_with_the_json() -> None:
    def agree(operator: eggplan.Operator, node: dict[str, Any]) -> None:
        assert (operator.op, operator.detail) == (node["op"], node["detail"])
        assert (operator.cost, operator.fingerprint) == (node["cost"], node["fingerprint"])
        for pair in zip(operator.inputs, node["inputs"], strict=True):
            agree(*pair)

    plan = shop().plan(JOIN)
    agree(plan.root, json.loads(plan.to_json())["plan"])
    assert {it.table for it in plan.walk()} == {None, "sales", "stores"}
    assert (plan.cost, plan.rows, plan.columns) == (
        plan.root.cost,
        plan.root.rows,
        ["city", "total"],
    )


def test_options_steer_the_plan() -> None:
    optimizer, latest = shop(), "SELECT max(sold) FROM sales s"
    assert optimizer.plan(latest).indexes == ["sales_sold"]
    assert optimizer.plan(latest, forbid_index="SALES_SOLD").indexes == []
    assert optimizer.plan(latest, forbid_index=["s:sales_sold"]).indexes == []
    assert optimizer.plan(latest, disable_rule={"min-max-to-limit"}).rules == []
    assert optimizer.plan(JOIN, force_index="sales_sold").indexes == ["sales_sold"]
    assert "NestedLoopJoin" in ops(optimizer.plan(JOIN, force_join="loop:s,t"))
    assert "join-order" not in optimizer.plan(JOIN, keep_join_order=True).rules
    assert "memo" in json.loads(optimizer.plan(JOIN, keep_memo=True).to_json())
    assert "HashJoin" not in ops(eggplan.Optimizer(DDL, without="HashJoin").plan(JOIN))


def test_planning_can_be_cut_short() -> None:
    optimizer, cancel = shop(), eggplan.Cancel()
    assert optimizer.plan(JOIN, cancel=cancel, timeout=1e300).stop_reason == "complete"
    cancel.set()
    assert optimizer.plan(JOIN, cancel=cancel).stop_reason == "cancelled"
    assert optimizer.plan(JOIN, timeout=0).stop_reason == "timeout"
    assert optimizer.plan(JOIN, work_budget=0).stop_reason == "work_budget"
    assert "stopped early" in optimizer.plan(JOIN, timeout=0).to_html()


def test_views_come_and_go() -> None:
    optimizer = shop()
    before = optimizer.plan(JOIN, dialect="duckdb")
    optimizer.add_view("by_store", BY_STORE)
    assert (before.views, optimizer.views) == ([], ["by_store"])
    for dialect in (None, "duckdb", "postgres"):
        assert optimizer.plan(JOIN, dialect=dialect).views == ["by_store"]
    assert optimizer.plan(JOIN, forbid_view="by_store").views == []
    (report,) = optimizer.plan(JOIN, veto_views=lambda view: f"{view} is old").view_report
    assert (report.outcome, report.reason) == ("rejected", "by_store is old")

    optimizer.drop_view("by_store")
    assert optimizer.plan(JOIN, dialect="duckdb").views == []
    assert optimizer.tables == ["stores", "sales"]
    with pytest.raises(eggplan.PlanError, match="no materialized view by_store"):
        optimizer.drop_view("by_store")


@pytest.mark.parametrize(
    ("name", "sql"),
    [
        ("v", "SELECT 1; DROP TABLE sales"),
        ("v", "DELETE FROM sales RETURNING id"),
        ("v", "SELECT id FROM sales WHERE id = $1"),
        ("stores", "SELECT id FROM sales"),
        ("stores", "SELECT id, city FROM stores"),
        ("sales", "SELECT 1 AS store, 2 AS id, DATE '2024-01-01' AS sold, 4 AS price"),
    ],
)
def test_a_view_that_is_refused_changes_nothing(name: str, sql: str) -> None:
    optimizer = shop()
    with pytest.raises(eggplan.Error):
        optimizer.add_view(name, sql)
    assert optimizer.views == []
    assert optimizer.plan(JOIN).cost == shop().plan(JOIN).cost


def test_an_unfilled_view_answers_only_if_allowed() -> None:
    schema = [DDL, f"CREATE MATERIALIZED VIEW v AS {BY_STORE} WITH NO DATA"]
    assert eggplan.Optimizer(schema).plan(BY_STORE).views == []
    assert eggplan.Optimizer(schema, allow_view="v").plan(BY_STORE).views == ["v"]


def test_statistics_take_pythons_values() -> None:
    sold = {"min": datetime.date(2020, 1, 1), "max": datetime.date(2020, 12, 31)}
    sales = MappingProxyType({"rows": Decimal(1000), "columns": {"sold": sold}})
    optimizer = eggplan.Optimizer(DDL, statistics={"tables": {"sales": sales}})
    assert 450 < optimizer.plan("SELECT * FROM sales WHERE sold < '2020-07-01'").rows < 550
    with pytest.warns(eggplan.SkippedWarning, match="tables.sale: there is no such table"):
        eggplan.Optimizer(DDL, statistics='{"tables": {"sale": {"rows": 1}}}')
    with pytest.raises(eggplan.StatisticsError, match=r"tables\.sales\.rows"):
        eggplan.Optimizer(DDL, statistics={"tables": {"sales": {"rows": -1}}})


def test_an_error_has_its_place_in_characters() -> None:
    with pytest.raises(eggplan.SqlError) as caught:
        shop().plan("SELECT 'ü𝄞',\n  prize FROM sales")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column, error.sql[slice(*error.span)]) == (2, 3, "prize")
    assert str(error) == 'there is no column "prize" (line 2, column 3); did you mean "price"?'
    with pytest.raises(eggplan.SqlError) as caught:
        eggplan.Optimizer([DDL, "CREATE INDEX i ON sales (nothing)"])
    assert caught.value.sql.startswith("CREATE INDEX i")
    with pytest.raises(eggplan.UnsupportedError, match="SQLite"):
        shop().plan("SELECT ARRAY[id] FROM sales").to_sql("sqlite")


def test_a_misspelt_keyword_is_refused() -> None:
    with pytest.raises(TypeError, match=r"'prefer_view'.*prefer_views"):
        shop().plan(JOIN, prefer_view=True)  # type: ignore[call-arg]


@pytest.mark.filterwarnings("ignore::eggplan.SkippedWarning")
def test_no_argument_panics() -> None:
    cycle: dict[str, object] = {}
    cycle["tables"] = cycle
    values: list[Any] = [None, True, -1, 2**70, float("nan"), float("inf"), "", "\0", "\ud800", ":"]
    values += ["hash:", b"\xff", [], [None], ["a", 1], {1: 2}, cycle, object(), len, "x" * 10_000]
    optimizer = shop()
    plan = optimizer.plan(JOIN)

    def keywords(call: Callable[..., object]) -> list[str]:
        with pytest.raises(TypeError) as caught:
            call("", nothing=1)
        return str(caught.value).split("there are: ")[1].split(", ")

    def attempt(call: Callable[..., object], /, *arguments: object, **options: object) -> int:
        try:
            call(*arguments, **options)
        except (eggplan.Error, TypeError, ValueError, OverflowError):
            return 1
        return 0

    calls: list[Callable[..., object]] = [eggplan.Optimizer, optimizer.plan, optimizer.drop_view]
    calls += [eggplan.Optimizer.from_duckdb, optimizer.plan_substrait, plan.to_sql]
    refused = sum(attempt(call, value) for call in calls for value in values)
    refused += sum(attempt(shop().add_view, value, BY_STORE) for value in values)
    for call, text in [(calls[0], DDL), (calls[1], JOIN)]:
        refused += sum(attempt(call, text, **{key: it}) for key in keywords(call) for it in values)
    assert refused > 300


def test_a_deep_plan_is_walked_shown_and_dropped_on_a_thread() -> None:
    def work() -> None:
        plan = shop().plan("SELECT id FROM sales" + " EXCEPT ALL SELECT id FROM sales" * 150)
        seen.extend([len(plan.walk()) > 300, "<svg" in plan._repr_html_()])

    seen: list[bool] = []
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert seen == [True, True]


def test_a_notebook_gets_an_element_and_a_file_a_document() -> None:
    plan = shop().plan(JOIN)
    assert plan._repr_html_().startswith("<div")
    assert plan.to_html().startswith("<!doctype html>")
    assert "As written" in plan._repr_html_()
