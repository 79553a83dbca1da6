"""Real APIs, loaded by floodmark and by dlt from one configuration."""

import json
import os
import time

import duckdb
import pytest

import web_apis
from command import floodmark, report_of
from database_servers import installed, quietly
from servers import SECRET

WITH_DLT = """
import json, sys, dlt
from dlt.sources.rest_api import rest_api_source
source = rest_api_source(json.load(open("api.json")), max_table_nesting=0)
copy = dlt.destinations.duckdb("theirs.duckdb")
dlt.pipeline("api", destination=copy, dataset_name="raw").run(source)
"""


@pytest.fixture
def load(tmp_path):
    """Loads every resource with both, and gives our counts of rows read."""

    def both(configuration):
        (tmp_path / "api.json").write_text(json.dumps(configuration))
        quiet = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": str(tmp_path / "dlt")}
        quietly(
            installed("more/web/bin/python"), "-c", WITH_DLT, cwd=tmp_path, env=os.environ | quiet
        )
        ends = ["--source-uri", "rest://api.json", "--dest-uri", "duckdb:///ours.duckdb"]
        tables = ["--source-table", "*", "--dest-table", "raw.*", "--json"]
        report = report_of(floodmark("ingest", *ends, *tables, cwd=tmp_path))
        return [table["rows_read"] for table in report["tables"]]

    return both


def ask_both(folder, query):
    answers = []
    for name in ("ours", "theirs"):
        with duckdb.connect(folder / f"{name}.duckdb", read_only=True) as copy:
            answers.append(sorted(copy.execute(query).fetchall()))
    assert answers[0] == answers[1]
    return answers[0]


def test_giteas_issues_and_their_comments_load_as_they_change(load, tmp_path):
    with web_apis.gitea() as gitea:
        issues = "repos/tester/shop/issues"
        gitea.call("POST", "user/repos", name="shop", private=True)
        token = gitea.call("POST", "users/tester/tokens", name="load", scopes=["read:issue"])
        for number in range(1, 13):
            if number == 12:
                time.sleep(1)  # Gitea's times are whole seconds.
            gitea.call("POST", issues, title=f"Issue {number}: é😀")
            for _ in range(number % 3 + (number == 12)):
                gitea.call("POST", f"{issues}/{number}/comments", body=f"On {number}")
        since = {"cursor_path": "updated_at", "initial_value": "2020-01-01T00:00:00Z"}
        params = {"state": "all", "limit": 5, "since": "{incremental.start_value}"}
        configuration = {
            "client": {"base_url": gitea.url, "auth": {"token": token["sha1"]}},
            "resource_defaults": {"primary_key": "id", "write_disposition": "merge"},
            "resources": [
                {
                    "name": "issues",
                    "endpoint": {"path": issues, "params": params, "incremental": since},
                },
                {
                    "name": "comments",
                    "endpoint": {
                        "path": issues + "/{resources.issues.number}/comments",
                        "auth": {"type": "http_basic", "username": "tester", "password": SECRET},
                    },
                    "include_from_parent": ["number"],
                },
            ],
        }
        time.sleep(2)
        assert load(configuration) == [13, 12]
        gitea.call("PATCH", f"{issues}/1", state="closed")
        gitea.call("POST", f"{issues}/3/comments", body="Later")
        assert load(configuration) == [3, 3]
    assert len(ask_both(tmp_path, "SELECT id, title, state, updated_at FROM raw.issues")) == 12
    assert len(ask_both(tmp_path, "SELECT id, body, _issues_number FROM raw.comments")) == 14
    by_state = """SELECT state, count(*), min(c.user->>'login')
        FROM raw.issues JOIN raw.comments c ON _issues_number = number GROUP BY state"""
    assert ask_both(tmp_path, by_state) == [("closed", 1, "tester"), ("open", 13, "tester")]


@pytest.mark.long
def test_datasettes_rows_load_by_each_of_its_ways_to_page(load, database, tmp_path):
    shop = database("sqlite")
    shop.run("CREATE TABLE t (id integer PRIMARY KEY, big integer, note text, at integer)")
    shop.insert("t", *[(n, 2**53 + n, f"é {n}", n // 2) for n in range(25)])
    paginators = {
        "by_token": {"type": "cursor", "cursor_path": "next", "cursor_param": "_next"},
        "by_url": {"type": "json_link", "next_url_path": "next_url"},
        "by_header": "auto",
    }
    endpoint = {"params": {"_shape": "objects", "_size": 10}, "data_selector": "rows"}
    endpoint["incremental"] = {"cursor_path": "at", "start_param": "at__gte", "initial_value": 0}
    with web_apis.datasette(shop.path) as url:
        path = f"{shop.path.stem}/t.json"
        configuration = {
            "client": {"base_url": url},
            "resource_defaults": {"primary_key": "id", "endpoint": endpoint},
            "resources": [
                {"name": name, "endpoint": {"path": path, "paginator": each}}
                for name, each in paginators.items()
            ],
        }
        assert load(configuration) == [25] * 3
        shop.insert("t", (25, -(2**63), "a tie", 12), (26, None, None, 13))
        assert load(configuration) == [3] * 3
    for name in paginators:
        assert ask_both(tmp_path, f'SELECT id, big, note, "at" FROM raw.{name}') == shop.rows("t")
