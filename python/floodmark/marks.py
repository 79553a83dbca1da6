"""High-water marks, and the values of cursors."""

import dataclasses
import datetime
import json
from collections.abc import Callable
from decimal import Decimal

from floodmark import _core

Value = int | float | Decimal | datetime.date | str | dict[int, int] | list[str]

_PARSERS: dict[str, Callable[[str], Value]] = {
    "integer": int,
    "decimal": Decimal,
    "float": float,
    "date": datetime.date.fromisoformat,
    "timestamp": datetime.datetime.fromisoformat,
    "timestamptz": datetime.datetime.fromisoformat,
    "file_time": datetime.datetime.fromisoformat,
    "offsets": lambda text: {int(name): offset for name, offset in json.loads(text).items()},
    "file_list": json.loads,
}


def from_core(value: _core.Value | None) -> Value | None:
    """Converts a cursor value. A time that Python cannot hold exactly stays text."""
    if value is None:
        return None
    fraction = value.text.partition(".")[2].partition("+")[0]
    if value.kind.startswith("timestamp") and len(fraction) > 6:
        return value.text
    try:
        return _PARSERS.get(value.kind, str)(value.text)
    except ValueError:
        return value.text


def to_core(value: Value | None, kind: str | None = None) -> _core.Value | None:
    if value is None:
        return None
    if isinstance(value, dict | list):
        text = json.dumps(value, separators=(",", ":"))
        return _core.Value("offsets" if isinstance(value, dict) else "file_list", text)
    if isinstance(value, datetime.datetime):
        return _core.Value(kind or ("timestamptz" if value.tzinfo else "timestamp"), str(value))
    kinds = {int: "integer", float: "float", Decimal: "decimal", datetime.date: "date"}
    found = (name for each, name in kinds.items() if isinstance(value, each))
    return _core.Value(kind or next(found, "text"), str(value))


@dataclasses.dataclass(frozen=True)
class Edge:
    """One end of a window. With no value, that end is open."""

    value: Value | None = None
    including: bool = True

    @classmethod
    def of(cls, edge: _core.Edge) -> "Edge":
        return cls(from_core(edge.value), edge.included)


@dataclasses.dataclass(frozen=True, kw_only=True)
class HWM:
    """A high-water mark.

    `kind` is integer, date, timestamptz and so on. A reader detects it if it is not given.
    """

    name: str
    expression: str = ""
    entity: str = ""
    description: str = ""
    kind: str | None = None
    value: Value | None = None

    @classmethod
    def of(cls, mark: _core.Hwm) -> "HWM":
        return cls(
            name=mark.name,
            expression=mark.expression,
            entity=mark.entity,
            description=mark.description,
            kind=mark.kind or None,
            value=from_core(mark.value),
        )

    def to_core(self) -> _core.Hwm:
        return _core.Hwm(
            self.name,
            self.expression,
            self.entity,
            self.description,
            self.kind or "",
            to_core(self.value, self.kind),
        )


AutoDetectHWM = HWM
