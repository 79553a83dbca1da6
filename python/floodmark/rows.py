"""Rows on their way to an Arrow consumer."""

from floodmark import _core
from floodmark.strategies import Strategy


class Rows:
    """The rows of one read, as a stream that can be consumed once. pyarrow, Polars, pandas and
    DuckDB take them without a copy."""

    def __init__(self, native: _core.Rows, strategy: Strategy | None = None) -> None:
        self.native, self.strategy = native, strategy

    def __arrow_c_schema__(self) -> object:
        return self.native.schema()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self.native.stream()
