"""Reads `orders` on a Spark cluster, by floodmark and by JDBC, in the same four partitions.

spark_reads.py URI ROWS ROUNDS JAR
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlparse

from pyspark.sql import DataFrame, SparkSession
from spark_cluster import session


def frames(spark: SparkSession, uri: str, rows: int) -> dict[str, DataFrame]:
    address = urlparse(uri)
    ours = spark.read.format("floodmark").options(
        source_uri=uri, source_table="orders", partition_column="id", num_partitions=4
    )
    jdbc = spark.read.format("jdbc").options(
        url=f"jdbc:postgresql://{address.hostname}:{address.port}{address.path}",
        driver="org.postgresql.Driver",
        user=address.username,
        password=address.password,
        dbtable="orders",
        partitionColumn="id",
        lowerBound=1,
        upperBound=rows,
        numPartitions=4,
        fetchsize=10_000,
    )
    return {"floodmark": ours.load(), "Spark's JDBC reader": jdbc.load()}


def main() -> None:
    uri, rows, rounds, jar = sys.argv[1:]
    seconds: dict[str, list[float]] = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        session(Path(folder), {"spark.jars": jar}) as spark,
    ):
        # This also warms the executors.
        digests = {
            tuple(frame.selectExpr("count(*)", "bit_xor(xxhash64(*))").first())
            for frame in frames(spark, uri, int(rows)).values()
        }
        if len(digests) != 1:
            raise SystemExit(f"the two readers differ: {digests}")
        for _ in range(int(rounds)):
            for name, frame in frames(spark, uri, int(rows)).items():
                start = time.monotonic()
                frame.write.format("noop").mode("overwrite").save()
                seconds.setdefault(name, []).append(time.monotonic() - start)
    print("\n| PostgreSQL to Spark | Runs | Seconds | Ratio |\n|---|--:|--:|--:|")
    ours = statistics.median(seconds["floodmark"])
    for name, times in seconds.items():
        median = statistics.median(times)
        print(f"| {name} | {len(times)} | {median:.2f} | {median / ours:.3g} |")


if __name__ == "__main__":
    main()
