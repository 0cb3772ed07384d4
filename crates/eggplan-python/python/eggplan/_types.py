"""Names for annotations."""

from typing import Literal, Protocol, TypeAlias

Dialect: TypeAlias = Literal["postgres", "sqlite", "duckdb"]


class Statistics(Protocol):
    """A source of statistics, which is asked only about what a query touches.

    It may also have `column(table, column)`, which gives None or a mapping such as
    `{"distinct": 50, "nulls": 0, "min": 1, "max": 50}`.
    """

    def rows(self, table: str, /) -> float | None:
        """The number of rows in a table, or None to leave that to the optimizer."""
