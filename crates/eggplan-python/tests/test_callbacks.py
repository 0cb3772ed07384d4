import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

import eggplan
from shop import BY_STORE, DDL, JOIN, STATISTICS, ops, shop


class Sizes:
    def __init__(self, rows: Any = 1e6, column: Any = None) -> None:  # noqa: ANN401
        self.answers = {"rows": rows, "column": column}
        self.asked: list[str] = []

    def answer(self, kind: str) -> Any:  # noqa: ANN401
        if isinstance(self.answers[kind], BaseException):
            raise self.answers[kind]
        return self.answers[kind]

    def rows(self, table: str) -> Any:  # noqa: ANN401
        self.asked.append(table)
        return self.answer("rows")

    def column(self, table: str, column: str) -> Any:  # noqa: ANN401
        return self.answer("column")


def test_statistics_are_asked_once_for_each_query() -> None:
    sizes = Sizes(1000, {"distinct": 10, "nulls": 0})
    optimizer, sql = eggplan.Optimizer(DDL, statistics=sizes), "SELECT * FROM sales WHERE price = 3"
    assert optimizer.plan(sql).rows == pytest.approx(100)
    assert sizes.asked == ["sales"]
    sizes.answers["rows"] = 5000
    assert optimizer.plan(sql).rows == pytest.approx(500)


def test_a_count_is_found_again_by_its_fingerprint() -> None:
    counts: dict[str, float] = {}
    optimizer = eggplan.Optimizer(DDL, estimator=lambda it: counts.get(it.fingerprint))
    counts[optimizer.plan("SELECT * FROM sales WHERE price > 5").root.fingerprint] = 77
    assert optimizer.plan("SELECT id FROM sales x WHERE 5 < x.price").rows == 77


def test_an_estimator_sees_tables_and_conditions() -> None:
    seen: list[eggplan.Subplan] = []
    eggplan.Optimizer(DDL, estimator=seen.append).plan(JOIN)
    join = next(it for it in seen if it.op == "Join")
    assert (join.tables, join.aliases) == (["sales", "stores"], ["s", "t"])
    assert (join.conditions, len(join.inputs)) == (["s.store = t.id"], 2)


def test_a_cost_model_starts_from_the_engines_prices() -> None:
    same = eggplan.Optimizer(DDL, statistics=STATISTICS, cost_model=lambda step: step.default)
    assert same.plan(JOIN, dialect="duckdb").cost == shop().plan(JOIN, dialect="duckdb").cost
    dear = eggplan.Optimizer(DDL, cost_model=lambda it: 1e12 if it.index == "sales_pkey" else None)
    assert "IndexScan" not in ops(dear.plan("SELECT * FROM sales WHERE id = 1"))


@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt(), StopIteration()])
def test_an_exception_reaches_the_caller_as_itself(error: BaseException) -> None:
    def fail(_: object) -> None:
        raise error

    viewed = shop()
    viewed.add_view("by_store", BY_STORE)
    for optimizer, veto in [
        (eggplan.Optimizer(DDL, statistics=Sizes(rows=error)), None),
        (eggplan.Optimizer(DDL, statistics=Sizes(column=error)), None),
        (eggplan.Optimizer(DDL, estimator=fail), None),
        (eggplan.Optimizer(DDL, cost_model=fail), None),
        (viewed, fail),
    ]:
        with pytest.raises(type(error)) as caught:
            optimizer.plan(JOIN, veto_views=veto)
        assert caught.value is error


def test_a_failure_leaves_no_guess_behind() -> None:
    sizes, schema = Sizes(rows=OSError()), [DDL, "CREATE MATERIALIZED VIEW v AS TABLE sales"]
    optimizer = eggplan.Optimizer(schema, statistics=sizes)
    with pytest.raises(OSError):  # noqa: PT011
        optimizer.plan(JOIN)
    sizes.answers["rows"] = 1e6
    assert repr(optimizer.plan(JOIN)) == repr(
        eggplan.Optimizer(schema, statistics=sizes).plan(JOIN)
    )


@pytest.mark.parametrize(
    ("answer", "error"), [("7", TypeError), (-1, ValueError), (float("nan"), ValueError)]
)
def test_an_answer_that_is_no_figure_is_refused(answer: Any, error: type[Exception]) -> None:  # noqa: ANN401
    for optimizer in [
        eggplan.Optimizer(DDL, statistics=Sizes(answer)),
        eggplan.Optimizer(DDL, estimator=lambda _: answer),
        eggplan.Optimizer(DDL, cost_model=lambda _: answer),
    ]:
        with pytest.raises(error):
            optimizer.plan(JOIN)
    with pytest.raises(eggplan.StatisticsError, match=r"tables\.\w+\.columns\.\w+"):
        eggplan.Optimizer(DDL, statistics=Sizes(column={"distinc": 1})).plan(JOIN)


@pytest.mark.parametrize("figure", [0, 1e308, float("inf")])
def test_extreme_figures_still_give_a_plan(figure: float) -> None:
    for optimizer in [
        eggplan.Optimizer(DDL, statistics=Sizes(figure)),
        eggplan.Optimizer(DDL, estimator=lambda _: figure),
        eggplan.Optimizer(DDL, cost_model=lambda _: figure),
    ]:
        assert "stores" in optimizer.plan(JOIN).to_html()


def test_each_thread_gets_only_its_own_exception() -> None:
    own, all_inside = threading.local(), threading.Barrier(4, timeout=60)

    def estimate(_: eggplan.Subplan) -> None:
        if own.waits:
            own.waits = False
            all_inside.wait()
        if own.error:
            raise own.error

    def work(number: int) -> bool:
        own.waits, own.error = True, LookupError(number) if number % 2 else None
        try:
            return optimizer.plan(JOIN).stop_reason == "complete" and own.error is None
        except LookupError as error:
            return error is own.error

    optimizer = eggplan.Optimizer(DDL, estimator=estimate)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(40)))


def test_a_callback_may_call_back_in() -> None:
    def estimate(subplan: eggplan.Subplan) -> float | None:
        if subplan.tables == ["stores"]:
            raise LookupError
        if subplan.op == "Filter":
            optimizer.add_view("by_store", BY_STORE)
            optimizer.drop_view("by_store")
            with pytest.raises(LookupError):
                optimizer.plan("TABLE stores")
            return optimizer.plan("VALUES (1), (2), (3)").rows
        return None

    optimizer = eggplan.Optimizer(DDL, estimator=estimate)
    assert optimizer.plan("SELECT * FROM sales WHERE price > 1").rows == 3

    endless: eggplan.Optimizer = eggplan.Optimizer(DDL, estimator=lambda _: endless.plan(JOIN).rows)
    with pytest.raises(RecursionError):
        endless.plan(JOIN)


def test_planning_releases_the_interpreters_lock() -> None:
    optimizer, go, ran = shop(), threading.Lock(), threading.Event()

    def run() -> None:
        with go:
            ran.set()

    other = threading.Thread(target=run)
    interval = sys.getswitchinterval()
    go.acquire()
    other.start()
    # With so long an interval, the other thread runs only if this one lets it.
    sys.setswitchinterval(1000)
    try:
        go.release()
        assert any(optimizer.plan(JOIN) and ran.is_set() for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_cycle_through_a_callback_is_collected() -> None:
    sizes = Sizes()
    optimizer = eggplan.Optimizer(DDL, statistics=sizes)
    sizes.answers["cycle"] = [optimizer, optimizer.plan(JOIN)]
    alive = weakref.ref(sizes)
    del sizes, optimizer
    gc.collect()
    assert alive() is None
