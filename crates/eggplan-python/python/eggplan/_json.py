"""Statistics as JSON text."""

import datetime
import json
import uuid
from collections.abc import Iterable, Mapping
from typing import SupportsFloat

from ._errors import StatisticsError


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime.date | datetime.time | uuid.UUID):
        return str(value)
    if isinstance(value, Iterable):
        return list(value)
    if isinstance(value, SupportsFloat):
        return float(value)
    raise TypeError(f"statistics cannot hold a {type(value).__name__}")


def dumps(statistics: object) -> str:
    try:
        return json.dumps(statistics, default=_plain, allow_nan=False)
    except ValueError as error:
        raise StatisticsError(f"the statistics are not JSON: {error}") from None
