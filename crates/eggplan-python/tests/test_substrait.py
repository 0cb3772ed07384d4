import json

import pytest
from datafusion import DataFrame, SessionContext, substrait

import eggplan
from shop import BY_STORE, JOIN, shop


def answer(engine: SessionContext, plan: eggplan.Plan) -> DataFrame:
    written = substrait.Serde.deserialize_bytes(plan.to_substrait())
    logical = substrait.Consumer.from_substrait_plan(engine, written)
    return engine.create_dataframe_from_logical_plan(logical)


def test_a_view_answers_datafusions_plan() -> None:
    engine, optimizer = SessionContext(), shop()
    sales = "(1, 1, NULL, 5), (2, 1, NULL, 5), (3, 2, NULL, 1), (4, 3, NULL, NULL), (5, 7, NULL, 9)"
    for statement in [
        "CREATE TABLE stores (id int, city varchar) AS VALUES (1, 'Oslo'), (2, 'Oslo'), (3, NULL)",
        f"CREATE TABLE sales (id int, store int, sold date, price int) AS VALUES {sales}",
        f"CREATE TABLE by_store AS {BY_STORE}",
    ]:
        engine.sql(statement).collect()
    optimizer.add_view("by_store", BY_STORE)
    sql = f"{JOIN} ORDER BY city"
    given = substrait.Producer.to_substrait_plan(engine.sql(sql).optimized_logical_plan(), engine)
    for plan in (optimizer.plan_substrait(given.encode()), optimizer.plan(sql)):
        rows = answer(engine, plan).to_pylist()
        assert (plan.views, rows) == (["by_store"], engine.sql(sql).to_pylist())


def test_times_unread_columns_and_decimals_on_datafusion() -> None:
    engine = SessionContext()
    optimizer = eggplan.Optimizer(schema="CREATE TABLE t (at time, n numeric(8, 2), extra jsonb)")
    at = "arrow_cast(column1, 'Time64(Microsecond)')"
    rows = "VALUES ('10:00:00', 1.5), ('10:00:00', 1.5), ('12:00:00', 2), (NULL, NULL)"
    engine.sql(
        f"CREATE TABLE t AS SELECT {at} AS at, column2::decimal(8, 2) AS n, '1' extra FROM ({rows})"
    ).collect()
    sql = "SELECT sum(n) AS total FROM t WHERE at < TIME '11:00:00'"
    found = answer(engine, optimizer.plan(sql))
    assert found.to_pylist() == [{"total": 3}]
    assert str(found.schema().field(0).type) == "decimal128(38, 2)"


@pytest.mark.parametrize("keys", ["ROLLUP (a, b)", "a, b"])
def test_datafusions_plan_before_it_is_optimized(keys: str) -> None:
    engine, table = SessionContext(), "CREATE TABLE t (a int, b int)"
    engine.sql(f"{table} AS VALUES (1, 1), (1, 1), (2, NULL), (NULL, 3)").collect()
    sql = f"SELECT a, b, grouping(b, a) AS g FROM t GROUP BY {keys} ORDER BY g, a, b"
    given = substrait.Producer.to_substrait_plan(engine.sql(sql).logical_plan(), engine)
    plan = eggplan.Optimizer(schema=table).plan_substrait(given.encode())
    assert answer(engine, plan).to_pylist() == engine.sql(sql).to_pylist()


def test_json_and_any_bytes_are_read() -> None:
    optimizer = shop()
    plan = optimizer.plan(JOIN, dialect="substrait")
    data, text = plan.to_substrait(), plan.to_substrait(format="json").decode()
    assert "relations" in json.loads(text)
    for given in (bytearray(data), memoryview(data), text):
        assert repr(optimizer.plan_substrait(given)) == repr(optimizer.plan_substrait(data))
    assert "stores" in optimizer.plan_substrait(data).to_html()


def test_an_error_has_its_place() -> None:
    with pytest.raises(eggplan.SubstraitError, match="sales") as caught:
        eggplan.Optimizer().plan_substrait(shop().plan("TABLE sales").to_substrait())
    assert caught.value.kind == "unknown_name"
    assert "read" in caught.value.place
