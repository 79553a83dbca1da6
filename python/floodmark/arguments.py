"""Converts Python values to the text that the command's flags take. The library checks them."""

import datetime
import os
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Protocol

from floodmark.errors import ValidationError

Distance = str | int | float | Decimal | datetime.timedelta | None


class ArrowStream(Protocol):
    """A table or stream of pyarrow, Polars, pandas, DuckDB or floodmark."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...


def name_of(data: ArrowStream) -> str:
    """Returns what messages call it, such as "the pandas DataFrame"."""
    kind = type(data)
    return f"the {kind.__module__.split('.')[0].strip('_')} {kind.__name__}"


def stream_of(data: ArrowStream) -> object:
    if not hasattr(data, "__arrow_c_stream__"):
        raise ValidationError(f"a {type(data).__name__} has no __arrow_c_stream__ to read.")
    frame: Any = data
    # pandas would leave a named index of consecutive numbers out of the stream.
    if hasattr(type(frame), "reset_index") and any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    try:
        return frame.__arrow_c_stream__()
    except (TypeError, ValueError) as error:
        raise ValidationError(f"the {type(data).__name__} cannot be Arrow: {error}") from error


def text_of(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(microseconds=1)}us"
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def flags_of(keywords: Mapping[str, object]) -> dict[str, list[str]]:
    flags = {}
    for keyword, value in keywords.items():
        if isinstance(value, Mapping):
            values = [f"{name}:{each}" for name, each in value.items()]
        elif isinstance(value, list | tuple):
            values = [text_of(each) for each in value]
            values = [",".join(values)] if keyword == "validity_columns" else values
        else:
            values = [] if value is None else [text_of(value)]
        flags[keyword.replace("_", "-")] = values
    return flags
