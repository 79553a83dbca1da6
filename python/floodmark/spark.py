"""floodmark as a Spark 4 data source, and as a job whose rows Spark's executors move."""

import ast
import dataclasses
import json
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow
from pyspark.sql import SparkSession
from pyspark.sql.datasource import (
    DataSource,
    DataSourceArrowWriter,
    DataSourceReader,
    InputPartition,
    WriterCommitMessage,
)
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from floodmark import _core
from floodmark.errors import FloodmarkError, ValidationError, error_of
from floodmark.rows import Rows

Flags = dict[str, list[str]]

# A read accepts these flags of ingest, and then its own options, shown with their defaults.
READ_FLAGS = {
    "source-uri",
    "source-table",
    "select",
    "sql-exclude-columns",
    "columns",
    "schema-naming",
    "rename",
    "where",
    "strip-nul",
    "flatten",
    "incremental-key",
    "interval-start",
    "interval-end",
    "lock-timeout",
    "stall-timeout",
    "memory-limit",
}
LIST_FLAGS = {"mask", "before-sql", "after-sql", "rename", "columns", "sql-exclude-columns"}
READ_OPTIONS = {
    "num-partitions": "8",
    "partition-column": "",
    "partition-mode": "range",
    "snapshot-timeout": "3600",
}


def register(spark: SparkSession) -> None:
    """Makes format("floodmark") known to this session."""
    spark.dataSource.register(FloodmarkDataSource)


def _values_of(flag: str, text: str) -> list[str]:
    """Spark keeps one text for each option, and has printed a list as Python does."""
    if flag not in LIST_FLAGS or not text.startswith(("['", '["')):
        return [text]
    try:
        return [str(each) for each in ast.literal_eval(text)]
    except (SyntaxError, ValueError):
        raise ValidationError(f"{flag} begins as a list, but is not a list of texts.") from None


def _flags_of(options: Mapping[str, str]) -> Flags:
    given = {name.lower().replace("_", "-"): text for name, text in options.items()}
    return {flag: _values_of(flag, text) for flag, text in given.items()}


def _in_spark(columns: pyarrow.Schema) -> StructType:
    return from_arrow_schema(columns, prefer_timestamp_ntz=True)


def _kind_of(error: FloodmarkError) -> str:
    return getattr(error, "kind", "refused")


def _run_task(task: str) -> tuple[str, str]:
    """Returns ("", receipt), or (kind, message) for a failure that a retry would not fix."""
    try:
        return "", _core.run_task(task)
    except FloodmarkError as error:
        if _kind_of(error) not in ("refused", "data"):
            raise
        return _kind_of(error), str(error)


def cluster_of(spark: SparkSession, flags: Flags) -> "_core.Cluster":
    """Takes extract-parallelism out of the flags, as the number of tasks."""
    context = spark.sparkContext

    def run_tasks(tasks: list[str]) -> list[str]:
        try:
            results = context.parallelize(tasks, len(tasks)).map(_run_task).collect()
        except Exception as error:
            lines = [
                line for line in str(error).splitlines() if line.startswith("floodmark.errors")
            ]
            raise error_of(
                "destination", f"a Spark task failed: {lines[0] if lines else error}".encode()
            ) from error
        for kind, message in results:
            if kind:
                raise error_of(kind, message.encode())
        return [receipt for _, receipt in results]

    given = flags.pop("extract-parallelism", None)
    if given and not (given[0].isdecimal() and int(given[0]) > 0):
        raise ValidationError("extract_parallelism must be a whole number above 0.")
    return int(given[0]) if given else 2 * context.defaultParallelism, run_tasks


class _Reader(DataSourceReader):
    def __init__(self, flags: Flags, own: dict[str, str], schema: StructType) -> None:
        self.flags, self.own, self.schema = flags, own, schema

    def partitions(self) -> Sequence[InputPartition]:
        """Spark may end this process before the tasks begin, so another holds the snapshot."""
        command = [sys.executable, "-m", "floodmark.spark_planner"]
        planner = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        assert planner.stdin is not None and planner.stdout is not None
        with planner.stdin, planner.stdout:
            print(json.dumps([self.flags, self.own]), file=planner.stdin, flush=True)
            kind, answer = json.loads(
                planner.stdout.readline()
                or '["source", "the planner process ended with no answer."]'
            )
        if kind:
            raise error_of(kind, answer.encode())
        # Spark would take the columns by position, and round them to its own types.
        found = _in_spark(
            pyarrow.ipc.read_schema(pyarrow.py_buffer(bytes.fromhex(answer["columns"])))
        )
        if found.simpleString() != self.schema.simpleString():
            planner.terminate()
            raise ValidationError(
                f"the data frame has the columns {self.schema.simpleString()}, and the source has "
                f"{found.simpleString()}. Load it again with no schema, and cast in Spark."
            )
        return [InputPartition(task) for task in answer["tasks"]]

    def read(self, partition: InputPartition) -> Iterator[pyarrow.RecordBatch]:
        yield from pyarrow.RecordBatchReader.from_stream(Rows(_core.open_task(partition.value)))


@dataclasses.dataclass
class _Receipt(WriterCommitMessage):
    text: str


class _Writer(DataSourceArrowWriter):
    def __init__(self, flags: Flags, schema: pyarrow.Schema) -> None:
        self.flags, self.schema = flags, schema
        self.ticket = _core.plan_frame(flags, schema.__arrow_c_schema__())

    def write(self, iterator: Iterator[pyarrow.RecordBatch]) -> WriterCommitMessage:
        rows = pyarrow.RecordBatchReader.from_batches(
            self.schema, (batch.cast(self.schema) for batch in iterator)
        )
        return _Receipt(_core.stage_frame(self.ticket, rows.__arrow_c_stream__()))

    def commit(self, messages: list[Any]) -> None:
        """Spark gives one message for each partition, however many attempts it took."""
        _core.commit_frame(
            self.flags,
            self.schema.__arrow_c_schema__(),
            self.ticket,
            [message.text for message in messages],
        )


class FloodmarkDataSource(DataSource):
    @classmethod
    def name(cls) -> str:
        return "floodmark"

    def _read_options(self) -> tuple[Flags, dict[str, str]]:
        flags = _flags_of(self.options)
        own = {name: flags.pop(name, [usual])[0] for name, usual in READ_OPTIONS.items()}
        if unknown := sorted(flags.keys() - READ_FLAGS):
            known = ", ".join(sorted(READ_FLAGS | READ_OPTIONS.keys())).replace("-", "_")
            raise ValidationError(f"a read does not take {unknown[0]}. It takes: {known}.")
        return flags, own

    def schema(self) -> StructType:
        return _in_spark(pyarrow.schema(_core.SplitRead(self._read_options()[0])))

    def reader(self, schema: StructType) -> DataSourceReader:
        return _Reader(*self._read_options(), schema)

    def writer(self, schema: StructType, overwrite: bool) -> DataSourceArrowWriter:
        flags = _flags_of(self.options)
        if overwrite and flags.setdefault("incremental-strategy", ["replace"]) != ["replace"]:
            raise ValidationError(
                'mode "overwrite" is replace. For another strategy, use "append".'
            )
        if {"source-uri", "source-table", "dry-run"} & flags.keys():
            raise ValidationError("a write takes no source_uri, source_table or dry_run.")
        return _Writer(flags, to_arrow_schema(schema))
