import json

import pytest
from datafusion import SessionContext, substrait

import eggplan
from shop import BY_STORE, JOIN, shop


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
        written = substrait.Serde.deserialize_bytes(plan.to_substrait())
        logical = substrait.Consumer.from_substrait_plan(engine, written)
        rows = engine.create_dataframe_from_logical_plan(logical).to_pylist()
        assert (plan.views, rows) == (["by_store"], engine.sql(sql).to_pylist())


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
