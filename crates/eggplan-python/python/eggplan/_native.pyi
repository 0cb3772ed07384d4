import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, final, type_check_only

from typing_extensions import Self, Unpack

from ._types import Dialect, Statistics

__all__ = [
    "Cancel",
    "Operator",
    "Optimizer",
    "Plan",
    "Step",
    "Subplan",
    "ViewReport",
    "__version__",
]
__version__: str

_Texts: TypeAlias = str | Iterable[str] | None

@type_check_only
class _DuckDb(Protocol):
    def cursor(self) -> object: ...
    def sql(self, query: str, /) -> object: ...

@type_check_only
class _Settings(TypedDict, total=False):
    statistics: Mapping[str, Any] | str | Statistics | None
    estimator: Callable[[Subplan], float | None] | None
    cost_model: Callable[[Step], float | None] | None
    without: _Texts

@type_check_only
class _ForSchema(_Settings, total=False):
    read_as: Dialect | None
    allow_view: _Texts
    allow_views: bool

@type_check_only
class _ForPostgres(_Settings, total=False):
    schema: _Texts
    allow_view: _Texts
    allow_views: bool

@type_check_only
class _ForDuckDb(_Settings, total=False):
    schema: _Texts
    read_as: Dialect | None

@type_check_only
class _ForSqlite(_ForDuckDb, total=False):
    trust_schema: bool

@type_check_only
class _Options(TypedDict, total=False):
    dialect: Dialect | Literal["substrait"] | None
    prefer_views: bool
    force_view: _Texts
    forbid_view: _Texts
    veto_views: Callable[[str], str | None] | None
    force_index: _Texts
    forbid_index: _Texts
    force_join: _Texts
    keep_join_order: bool
    disable_rule: _Texts
    work_budget: int | None
    timeout: float | None
    cancel: Cancel | None
    keep_memo: bool
    report_views: bool

@final
class Optimizer:
    """Turns queries into their cheapest plans. Threads may share one."""

    def __new__(cls, schema: _Texts = None, **settings: Unpack[_ForSchema]) -> Self:
        """An optimizer for the tables, indexes and views of some DDL."""
    @staticmethod
    def from_sqlite(path: str | os.PathLike[str], **settings: Unpack[_ForSqlite]) -> Optimizer:
        """An optimizer for a SQLite file, which it only reads."""
    @staticmethod
    def from_postgres(address: str, **settings: Unpack[_ForPostgres]) -> Optimizer:
        """An optimizer for a PostgreSQL database, which it only reads."""
    @staticmethod
    def from_duckdb(connection: _DuckDb, **settings: Unpack[_ForDuckDb]) -> Optimizer:
        """An optimizer for a DuckDB connection, which it only reads."""
    def plan(self, sql: str, **options: Unpack[_Options]) -> Plan:
        """The cheapest plan for one statement."""
    def plan_substrait(
        self, data: bytes | bytearray | memoryview | str, **options: Unpack[_Options]
    ) -> Plan:
        """The cheapest plan for a Substrait plan, as protobuf or as JSON."""
    def add_view(self, name: str, sql: str) -> None:
        """Lets the table `name` answer for the query `sql`. You vouch that it holds those rows."""
    def drop_view(self, name: str) -> None:
        """Keeps a materialized view from answering queries. No database is changed."""
    @property
    def tables(self) -> list[str]:
        """All that a query may name: tables and views."""
    @property
    def views(self) -> list[str]:
        """The materialized views."""

@final
class Plan:
    """The chosen plan for one query. It prints as a tree, and shows as a page in a notebook."""

    @property
    def cost(self) -> float:
        """The estimated cost, in the cost model's unit."""
    @property
    def rows(self) -> float:
        """The estimated number of rows."""
    @property
    def columns(self) -> list[str]:
        """The names of the result's columns."""
    @property
    def views(self) -> list[str]:
        """The materialized views that it reads."""
    @property
    def indexes(self) -> list[str]:
        """The indexes that it reads."""
    @property
    def rules(self) -> list[str]:
        """The rules that it came from."""
    @property
    def stop_reason(self) -> Literal["complete", "work_budget", "timeout", "cancelled"]:
        """Why the search ended. The plan is right in every case."""
    @property
    def view_report(self) -> list[ViewReport]:
        """What became of each materialized view on the query's tables."""
    @property
    def root(self) -> Operator:
        """The top operator."""
    def walk(self) -> list[Operator]:
        """Every operator, each before its inputs."""
    def to_sql(self, dialect: Dialect | None = None) -> str:
        """One statement that keeps the join order, by default for the engine it was planned for."""
    def to_substrait(
        self, *, format: Literal["protobuf", "json"] = "protobuf", strict: bool = False
    ) -> bytes:
        """The plan as Substrait. With `strict`, in forms that DataFusion cannot all read."""
    def to_json(self) -> str:
        """The plan as JSON text."""
    def to_dot(self) -> str:
        """The plan in Graphviz's DOT language."""
    def to_html(self) -> str:
        """The explain page, as a whole document."""
    def _repr_html_(self) -> str: ...

@final
class Operator:
    """One operator of a plan."""

    @property
    def op(self) -> str:
        """Its name, such as `HashJoin`."""
    @property
    def detail(self) -> str:
        """What it does, in words."""
    @property
    def rows(self) -> float:
        """The estimated rows of one run."""
    @property
    def cost(self) -> float:
        """The estimated cost of one run, with its inputs."""
    @property
    def fingerprint(self) -> str:
        """What identifies its rows in every query."""
    @property
    def columns(self) -> list[str]:
        """The columns that it gives."""
    @property
    def table(self) -> str | None:
        """The table that it reads, if it is a scan."""
    @property
    def indexes(self) -> list[str]:
        """The indexes that it reads."""
    @property
    def inputs(self) -> list[Operator]:
        """Its inputs, from left to right."""
    def walk(self) -> list[Operator]:
        """This operator and all below it, each before its inputs."""

@final
class ViewReport:
    """What became of one materialized view."""

    @property
    def view(self) -> str: ...
    @property
    def outcome(self) -> Literal["chosen", "costlier", "rejected"]: ...
    @property
    def reason(self) -> str: ...
    @property
    def cost(self) -> float | None:
        """The cost of the best plan that reads it, unless it is rejected."""

@final
class Subplan:
    """A part of a query, whose rows an estimator is asked for."""

    @property
    def op(self) -> str:
        """Its top operator, such as `Scan`, `Filter`, `Join` or `Aggregate`."""
    @property
    def inputs(self) -> list[Subplan]: ...
    @property
    def tables(self) -> list[str]:
        """The table of each scan in it."""
    @property
    def aliases(self) -> list[str]:
        """What the query calls each of those."""
    @property
    def conditions(self) -> list[str]:
        """All its conjuncts, such as `s.price > 5`. A column that is computed or outer is `?`."""
    @property
    def fingerprint(self) -> str:
        """What identifies its rows in every query, as an operator's does."""

@final
class Step:
    """One operator to price, without its inputs."""

    @property
    def op(self) -> str:
        """Its name, such as `HashJoin`."""
    @property
    def default(self) -> float:
        """What it costs on the engine that is planned for."""
    @property
    def rows(self) -> float:
        """The rows that a scan reads, a join or a grouping gives, or another operator takes."""
    @property
    def width(self) -> float:
        """The bytes of each of those."""
    @property
    def input_rows(self) -> list[float]:
        """The rows of each input. For a join, those that probe and then those that are built."""
    @property
    def table(self) -> str | None: ...
    @property
    def index(self) -> str | None: ...

@final
class Cancel:
    """Stops the planning that it was given to, from any thread."""

    def __new__(cls) -> Self: ...
    def set(self) -> None:
        """Has planning end with the best plan so far."""
