"""What can go wrong."""

from typing import Literal, TypeAlias

Kind: TypeAlias = Literal[
    "syntax", "unknown_name", "ambiguous_name", "type", "invalid", "unsupported", "too_large"
]


class Error(Exception):
    """The base of eggplan's exceptions."""


class SqlError(Error):
    """A query or a schema cannot be used. `sql[span[0]:span[1]]` is at fault."""

    def __init__(
        self,
        message: str,
        kind: Kind = "invalid",
        sql: str = "",
        line: int | None = None,
        column: int | None = None,
        span: tuple[int, int] | None = None,
        help: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.kind = kind
        self.sql = sql
        self.line = line
        self.column = column
        self.span = span
        self.help = help

    def __str__(self) -> str:
        place = "" if self.line is None else f" (line {self.line}, column {self.column})"
        return self.message + place + ("" if self.help is None else f"; {self.help}")


class SubstraitError(Error):
    """A Substrait plan cannot be read or written. `place` is the path of the field at fault."""

    def __init__(self, message: str, kind: Kind = "invalid", place: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.kind = kind
        self.place = place

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class PlanError(Error):
    """No plan meets the options, an option names nothing, or a view cannot be added."""


class UnsupportedError(Error):
    """A dialect has no way to say something that the plan does."""


class StatisticsError(Error):
    """The statistics are malformed. The message has the path of the field."""


class DatabaseError(Error):
    """A database cannot be opened or read."""


class SkippedWarning(UserWarning):
    """A part of the schema or the statistics was left out. The rest is used."""
