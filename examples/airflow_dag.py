"""Two ways to load from Airflow 3. Its workers need the floodmark wheel, and the variables
SOURCE_URI and DESTINATION_URI."""

import datetime
import os
import subprocess
from pathlib import Path

from airflow.sdk import dag, task
from airflow.sdk.exceptions import AirflowFailException

import floodmark

REFUSED = 2


@dag(
    schedule="@hourly",
    start_date=datetime.datetime(2025, 1, 1, tzinfo=datetime.UTC),
    catchup=False,
    max_active_runs=1,
    default_args={"retries": 2},
)
def shop() -> None:
    @task
    def all_tables() -> None:
        run = subprocess.run(["floodmark", "run", Path(__file__).with_name("shop.yaml")])
        if run.returncode == REFUSED:
            raise AirflowFailException("floodmark refused the run; see the log.")
        run.check_returncode()

    @task
    def orders() -> int:
        try:
            report = floodmark.run_ingest(
                source_uri=os.environ["SOURCE_URI"],
                source_table="public.orders",
                dest_uri=os.environ["DESTINATION_URI"],
                dest_table="raw.orders",
                incremental_strategy="merge",
                incremental_key="updated_at",
            )
        except floodmark.ValidationError as refusal:
            raise AirflowFailException(str(refusal)) from refusal
        return report.rows_inserted

    all_tables() >> orders()


shop()
