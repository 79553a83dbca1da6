"""Runs spark_reads.py where the wheel and Spark are installed."""

import subprocess
from pathlib import Path

from databases import Postgres
from peers import JDBC_DRIVER, fetch_jars
from setting import Setting

HERE = Path(__file__).resolve().parent


def read(setting: Setting) -> None:
    fetch_jars((JDBC_DRIVER,), setting.folder)
    (jar,) = setting.folder.glob("*.jar")
    script = [HERE.parent / "scripts/with-packages", "python", HERE / "spark_reads.py"]
    arguments = [
        *script,
        setting.source.uri,
        Postgres("copy").uri,
        setting.rows,
        setting.rounds,
        jar,
    ]
    subprocess.run(list(map(str, arguments)), check=True)
