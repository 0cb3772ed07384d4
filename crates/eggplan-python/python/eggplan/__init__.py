"""A cost-based SQL optimizer.

>>> optimizer = Optimizer("CREATE TABLE sales (id int PRIMARY KEY, price int)")
>>> optimizer.plan("SELECT price FROM sales WHERE id = 7").indexes
['sales_pkey']
"""

from ._errors import (
    DatabaseError,
    Error,
    PlanError,
    SkippedWarning,
    SqlError,
    StatisticsError,
    SubstraitError,
    UnsupportedError,
)
from ._native import Cancel, Operator, Optimizer, Plan, Step, Subplan, ViewReport, __version__
from ._types import Dialect, Statistics

__all__ = [
    "Cancel",
    "DatabaseError",
    "Dialect",
    "Error",
    "Operator",
    "Optimizer",
    "Plan",
    "PlanError",
    "SkippedWarning",
    "SqlError",
    "Statistics",
    "StatisticsError",
    "Step",
    "Subplan",
    "SubstraitError",
    "UnsupportedError",
    "ViewReport",
    "__version__",
]
