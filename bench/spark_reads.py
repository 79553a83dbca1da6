"""Reads and copies `orders` on a Spark cluster, by floodmark and by JDBC, in four partitions.

spark_reads.py URI COPY_URI ROWS ROUNDS JAR
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlparse

from pyspark.sql import DataFrame, SparkSession
from spark_cluster import session

import floodmark

PARTITIONS = 4


def jdbc_options(uri: str, table: str) -> dict[str, str]:
    address = urlparse(uri)
    return {
        "url": f"jdbc:postgresql://{address.hostname}:{address.port}{address.path}",
        "driver": "org.postgresql.Driver",
        "user": address.username or "",
        "password": address.password or "",
        "dbtable": table,
    }


def by_floodmark(spark: SparkSession, uri: str, table: str) -> DataFrame:
    return spark.read.format("floodmark").load(
        source_uri=uri, source_table=table, partition_column="id", num_partitions=PARTITIONS
    )


def by_jdbc(spark: SparkSession, uri: str, table: str, rows: int) -> DataFrame:
    return spark.read.format("jdbc").load(
        **jdbc_options(uri, table),
        partitionColumn="id",
        lowerBound=1,
        upperBound=rows,
        numPartitions=PARTITIONS,
        fetchsize=10_000,
    )


def expect_same(*frames: DataFrame) -> None:
    digests = {
        tuple(frame.selectExpr("count(*)", "bit_xor(xxhash64(*))").first()) for frame in frames
    }
    if len(digests) != 1:
        raise SystemExit(f"the rows differ: {digests}")


def compare(title: str, rounds: int, jobs: dict[str, Callable[[int], object]]) -> None:
    """Each is given the round's number. A first round, which is not timed, warms the executors."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for done in range(rounds + 1):
        for name, job in jobs.items():
            start = time.monotonic()
            job(done)
            seconds[name].append(time.monotonic() - start)
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    print(f"\n| {title} | Runs | Seconds | Ratio |\n|---|--:|--:|--:|")
    for name, median in medians.items():
        print(f"| {name} | {rounds} | {median:.2f} | {median / medians['floodmark']:.3g} |")


def main() -> None:
    uri, copy, rows, rounds, jar = sys.argv[1:]
    with (
        tempfile.TemporaryDirectory() as folder,
        session(Path(folder), {"spark.jars": jar}) as spark,
    ):
        ours = partial(by_floodmark, spark, uri, "orders")
        theirs = partial(by_jdbc, spark, uri, "orders", int(rows))
        expect_same(ours(), theirs())
        reads: dict[str, Callable[[int], object]] = {
            "floodmark": lambda _: ours().write.save(format="noop", mode="overwrite"),
            "Spark's JDBC reader": lambda _: theirs().write.save(format="noop", mode="overwrite"),
        }
        compare("PostgreSQL to Spark", int(rounds), reads)
        copies: dict[str, Callable[[int], object]] = {
            "floodmark": lambda done: floodmark.run_ingest(
                source_uri=uri,
                source_table="orders",
                dest_uri=copy,
                dest_table=f"ours{done}",
                incremental_strategy="append",
                extract_parallelism=PARTITIONS,
                spark=spark,
            ),
            "Spark's JDBC reader and writer": lambda done: (
                theirs()
                .write.format("jdbc")
                .save(
                    **jdbc_options(copy, f"theirs{done}"),
                    batchsize=10_000,
                    reWriteBatchedInserts=True,
                )
            ),
        }
        compare("PostgreSQL to PostgreSQL, on Spark", int(rounds), copies)
        expect_same(
            theirs(), *(by_jdbc(spark, copy, table, int(rows)) for table in ("ours1", "theirs1"))
        )


if __name__ == "__main__":
    main()
