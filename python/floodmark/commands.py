"""`floodmark ingest` and `floodmark verify`. Each keyword is the flag of the same name."""

import dataclasses
import datetime
import json
import threading
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from floodmark import _core
from floodmark.arguments import ArrowStream, Distance, flags_of, stream_of
from floodmark.errors import ValidationError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Names = str | Sequence[str] | None
Bound = str | int | float | Decimal | datetime.date | None


class TransferOptions(TypedDict, total=False):
    source_uri: str
    source_table: str | None
    dest_uri: str
    dest_table: str | None
    primary_key: Names
    select: Names
    sql_exclude_columns: Names
    columns: Names | Mapping[str, str]
    schema_naming: str
    where: str | None
    scope: str | None
    interval_start: Bound
    interval_end: Bound
    validity_columns: Names
    strip_nul: bool
    flatten: int
    mask: Names | Mapping[str, str]
    without_children: bool
    source_is_complete: bool
    lock_timeout: Distance
    stall_timeout: Distance
    memory_limit: str


class IngestOptions(TransferOptions, total=False):
    incremental_strategy: str | None
    incremental_key: str | None
    step: Distance
    lookback: Distance
    null_cursor: str | None
    cursor_boundary: str
    sql_limit: int | None
    yield_limit: int | None
    page_size: int
    max_deletes: int | str | None
    schema_change: str
    state_name: str | None
    dest_is_masked: bool
    full_refresh: bool
    dry_run: bool
    extract_parallelism: int | None
    filesystem_incremental: bool
    partition_by: Names
    stream: bool
    flush_interval: Distance
    flush_records: int | None


class TablesOptions(IngestOptions, total=False):
    only: Names
    exclude: Names
    jobs: int


class VerifyOptions(TransferOptions, total=False):
    samples: int


@dataclasses.dataclass(frozen=True)
class IngestReport:
    """The fields of `ingest --json`."""

    strategy: str
    table: str
    key: list[str]
    rows_read: int
    rows_inserted: int
    rows_updated: int
    rows_deleted: int
    window: dict[str, Any] | None
    mark: int | str | None
    schema_changes: list[dict[str, str | None]]
    reads: list[str]
    creates: str | None
    atomicity: str
    commits: int
    dry_run: bool
    seconds: float
    method: str | None = None
    method_reason: str | None = None
    position: str | None = None
    repairs: int = 0
    text_columns: list[dict[str, str]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class VerifyReport:
    """The fields of `verify --json`. It is true if the two sides are equal."""

    equal: bool
    source_rows: int
    destination_rows: int
    missing: int
    extra: int
    different: int
    differing_columns: dict[str, int]
    missing_columns: list[str]
    samples: list[dict[str, Any]]

    def __bool__(self) -> bool:
        return self.equal


def _source_stream(source: ArrowStream | None, options: TransferOptions) -> object | None:
    if (source is None) == (options.get("source_uri") is None):
        raise ValidationError("give either source_uri, or an Arrow stream as source.")
    if source is not None and not options.get("dest_table"):
        raise ValidationError("an Arrow stream has no name for its table. Give dest_table.")
    return None if source is None else stream_of(source)


def run_ingest(
    *,
    source: ArrowStream | None = None,
    spark: "SparkSession | None" = None,
    stop: threading.Event | None = None,
    **options: Unpack[IngestOptions],
) -> IngestReport:
    """Loads one table, from `source_uri` or `source`. With `spark`, its executors move the rows.

    If it returns, no row was lost, doubled or changed. It raises ValidationError or IngestError.
    With `stream=True`, it returns once `stop` is set.
    """
    stream = _source_stream(source, options)
    if spark is None:
        return IngestReport(**json.loads(_core.ingest(flags_of(options), stream, stop)))
    if source is not None:
        raise ValidationError("Spark's executors cannot read a local stream. Drop spark.")
    from floodmark.spark import ingest_on

    return IngestReport(**json.loads(ingest_on(spark, flags_of(options), stop)))


def run_ingest_tables(
    *, stop: threading.Event | None = None, **options: Unpack[TablesOptions]
) -> dict[str, IngestReport]:
    """Loads the tables that `source_table` matches, and returns their reports by name.

    A table that fails does not stop the others. The error that is then raised names each one.
    """
    tables = json.loads(_core.ingest_tables(flags_of(options), stop))["tables"]
    fields = [field.name for field in dataclasses.fields(IngestReport)]
    return {
        table["source_table"]: IngestReport(**{name: table[name] for name in fields})
        for table in tables
    }


def verify(*, source: ArrowStream | None = None, **options: Unpack[VerifyOptions]) -> VerifyReport:
    """Compares a source with what was loaded from it, value by value."""
    return VerifyReport(
        **json.loads(_core.verify(flags_of(options), _source_stream(source, options)))
    )
