"""Reading and writing Arrow, for pipelines of your own."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

from floodmark import _core
from floodmark.arguments import ArrowStream, stream_of
from floodmark.commands import IngestOptions, run_ingest
from floodmark.errors import ValidationError
from floodmark.marks import HWM, Value, to_core
from floodmark.rows import Rows
from floodmark.strategies import current_strategy


@dataclasses.dataclass(frozen=True)
class Partitioning:
    """Splits a read into partitions. `mode` is range, hash or mod.

    `lower` and `upper` only decide where ranges are split. They filter no rows.
    """

    column: str
    count: int
    mode: str = "range"
    lower: Value | None = None
    upper: Value | None = None

    def to_core(self) -> _core.Partitioning:
        return _core.Partitioning(
            self.column, self.count, self.mode, to_core(self.lower), to_core(self.upper)
        )


class DBReader:
    """Reads a table or `query:SELECT ...` under the current strategy, for one thread at a time.

    With `read_only`, other processes can read a DuckDB file meanwhile, but this one cannot write.
    """

    AutoDetectHWM = HWM

    def __init__(
        self,
        *,
        connection: str,
        source: str,
        columns: Sequence[str] = (),
        where: str = "",
        hint: str = "",
        schema: Mapping[str, str] | None = None,
        hwm: HWM | None = None,
        partitioning: Partitioning | None = None,
        read_only: bool = False,
    ) -> None:
        self._make = functools.partial(
            _core.Reader,
            connection,
            source,
            [columns] if isinstance(columns, str) else list(columns),
            where or "",
            hint or "",
            dict(schema or {}),
            hwm.to_core() if hwm else None,
            partitioning.to_core() if partitioning else None,
            read_only,
        )
        self._native = self._make()

    def _reader(self) -> _core.Reader:
        if self._native.is_cancelled:
            self._native = self._make()
        return self._native

    def run(self) -> Rows:
        strategy = current_strategy()
        rows = Rows(self._reader().run(strategy.native), strategy)
        strategy.watch(rows)
        return rows

    def has_data(self) -> bool:
        """Reads one row at most, and moves no mark."""
        return self._reader().has_data(current_strategy().native)

    def raise_if_no_data(self) -> None:
        self._reader().raise_if_no_data(current_strategy().native)


@dataclasses.dataclass(frozen=True, kw_only=True)
class DBWriter:
    """Writes rows to a table. `if_exists` is append, ignore, error or replace_entire_table.

    `options` are run_ingest's keywords, such as a strategy, a key or masks.
    """

    connection: str = dataclasses.field(repr=False)
    target: str
    if_exists: str = "append"
    options: IngestOptions | None = dataclasses.field(default=None, repr=False)

    def run(self, data: ArrowStream) -> int:
        """Writes all the rows or none, and returns their number."""
        if self.options:
            return self._ingest(data, self.options)
        read = (
            data.native if isinstance(data, Rows) and isinstance(data.native, _core.Read) else None
        )
        return _core.write(self.connection, self.target, self.if_exists, read, stream_of(data))

    def _ingest(self, data: ArrowStream, given: IngestOptions) -> int:
        if self.if_exists not in ("append", "replace_entire_table"):
            raise ValidationError("with options, if_exists is append or replace_entire_table.")
        if taken := sorted(given.keys() & {"source_uri", "dest_uri", "dest_table", "dry_run"}):
            raise ValidationError(f"a DBWriter's options take no {taken[0]}.")
        options: IngestOptions = {"dest_uri": self.connection, "dest_table": self.target, **given}
        if self.if_exists == "replace_entire_table":
            options["full_refresh"] = True
        try:
            report = run_ingest(source=data, **options)
        except BaseException:
            if isinstance(data, Rows) and data.strategy:
                data.strategy.note_unwritten()
            raise
        return report.rows_read - report.rows_rejected
