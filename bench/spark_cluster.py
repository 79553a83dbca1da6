"""A standalone Spark master and two workers on loopback, for the benchmark and the tests."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

import floodmark.spark


def wait_for(port: int) -> None:
    for _ in range(600):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise TimeoutError("Spark's master did not start.")


@contextlib.contextmanager
def daemon(log: Path, name: str, host: str, *arguments: str) -> Iterator[None]:
    launcher = Path(pyspark.__file__).with_name("bin") / "spark-class"
    command = [str(launcher), f"org.apache.spark.deploy.{name}", "--host", host]
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--webui-port", "0", *arguments],
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def session(folder: Path, settings: dict[str, str]) -> Iterator[SparkSession]:
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_DIRS=str(folder),
        SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false",
        SPARK_DAEMON_JAVA_OPTS="-XX:TieredStopAtLevel=1",
        PYSPARK_PYTHON=sys.executable,
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    master = f"spark://127.0.0.1:{port}"
    with contextlib.ExitStack() as stack:
        stack.enter_context(
            daemon(folder / "master.log", "master.Master", "127.0.0.1", "--port", str(port))
        )
        wait_for(port)
        # Spark runs a speculative task only on another host.
        for name, host in {"first": "127.0.0.1", "second": "127.0.0.2"}.items():
            size = ["--cores", "1", "--memory", "1g", "--work-dir", str(folder / name)]
            stack.enter_context(
                daemon(folder / f"{name}.log", "worker.Worker", host, *size, master)
            )
        usual = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.cores.max": "2",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
        }
        spark = SparkSession.builder.master(master).config(map=usual | settings).getOrCreate()
        stack.callback(spark.stop)
        floodmark.spark.register(spark)
        yield spark
