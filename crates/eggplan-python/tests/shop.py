"""The schema that most tests plan over."""

import eggplan

DDL = """
    CREATE TABLE stores (id int PRIMARY KEY, city text);
    CREATE TABLE sales (id int PRIMARY KEY, store int, sold date, price int);
    CREATE INDEX sales_sold ON sales (sold);
"""
STATISTICS = {"tables": {"sales": {"rows": 1e7}, "stores": {"rows": 500}}}
JOIN = "SELECT city, sum(price) AS total FROM sales s JOIN stores t ON t.id = s.store GROUP BY city"
BY_STORE = "SELECT store, sum(price) AS total FROM sales GROUP BY store"


def shop() -> eggplan.Optimizer:
    return eggplan.Optimizer(schema=DDL, statistics=STATISTICS)


def ops(plan: eggplan.Plan) -> list[str]:
    return [operator.op for operator in plan.walk()]
