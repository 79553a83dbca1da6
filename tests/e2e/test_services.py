"""Dune, Allium and Google Ads, against mocks that follow their documents and SDKs."""

import base64
import datetime
import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from command import Pipe, counts, finish
from database_servers import certificate, installed
from web_apis import Reply

KEY = "s3cr3t-key"
TODAY = datetime.datetime.now(datetime.UTC).date()
UINT256 = 2**256 - 1


class Dune:
    def __init__(self, api):
        self.api, api.answer, self.uri = (
            api,
            self.answer,
            f"dune://?api_key={KEY}&endpoint={api.url}",
        )
        self.states, self.total = ["PENDING", "COMPLETED"], 3
        self.types = {
            "n": "bigint",
            "wei": "uint256",
            "at": "timestamp(3) with time zone",
            "tags": "array(varchar)",
        }
        self.rows = [
            {"n": n, "wei": wei, "at": "2024-03-02 12:51:19.000 UTC", "tags": ["a"]}
            for n, wei in enumerate([UINT256, str(UINT256), None])
        ]

    def answer(self, asked):
        if asked.headers["x-dune-api-key"] != KEY:
            return Reply({"error": "invalid API Key"}, 401)
        start = int(asked.query.get("offset", 0))
        if asked.path == "/queries":
            return {
                "queries": [{"id": n} for n in range(start, min(start + 100, 150))],
                "total": 150,
            }
        if asked.method == "POST":
            return {"execution_id": "01HKZ", "state": "QUERY_STATE_PENDING"}
        state = {
            "state": "QUERY_STATE_" + (self.states.pop(0) if self.states[1:] else self.states[0])
        }
        if "FAILED" in state["state"]:
            return state | {
                "error": {"type": "FAILED_TYPE_EXECUTION_FAILED", "message": "line 1:8: no column"}
            }
        if asked.path.endswith("/status"):
            return state
        metadata = {"column_names": list(self.types), "column_types": list(self.types.values())}
        result = {
            "rows": self.rows[start : start + 2],
            "metadata": metadata | {"total_row_count": self.total},
        }
        return (
            state
            | {"result": result}
            | ({"next_offset": start + 2} if self.rows[start + 2 :] else {})
        )


class Allium:
    def __init__(self, api):
        self.api, api.answer, self.uri = (
            api,
            self.answer,
            f"allium://?api_key={KEY}&endpoint={api.url}",
        )
        self.states, self.rows = ["created", {"status": "success"}], [{"n": 1, "wei": 10**30}]

    def answer(self, asked):
        if asked.headers["x-api-key"] != KEY:
            return Reply({"detail": "Invalid API key"}, 401)
        if asked.path.endswith("/status"):
            return self.states.pop(0) if self.states[1:] else self.states[0]
        columns = [{"name": name, "data_type": "NUMBER"} for name in ("n", "wei")]
        replies = {"run-async": {"run_id": "01HKZ"}, "cancel": None, "error": "Warehouse timeout"}
        return replies.get(
            asked.path.split("/")[-1], {"data": self.rows, "meta": {"columns": columns}}
        )


@pytest.fixture
def dune(api, database):
    return Pipe(Dune(api), database("postgres"))


@pytest.fixture
def allium(api, database):
    return Pipe(Allium(api), database("postgres"))


@pytest.fixture(params=["dune", "allium"])
def service(request):
    return request.getfixturevalue(request.param)


def test_dunes_result_comes_whole_with_its_types(dune, api):
    report = dune.load(
        source_table="query:12:a=x y&end_date=2030-01-01",
        interval_start="2025-03-01",
        interval_end="2025-03-02",
    )
    moment = datetime.datetime(2024, 3, 2, 12, 51, 19, tzinfo=datetime.UTC)
    assert dune.dest.rows("t", "n, wei, at") == [
        (0, UINT256, moment),
        (1, UINT256, moment),
        (2, None, moment),
    ]
    assert report["stderr"] == "" and api.asked[0].path == "/query/12/execute"
    dates = {"start_date": "2025-03-01", "end_date": "2030-01-01"}
    dates |= {"start_timestamp": "1740787200", "end_timestamp": "1740873600"}
    assert api.asked[0].json == {"performance": "medium", "query_parameters": dates | {"a": "x y"}}
    assert "allow_partial_results" not in api.asked[-1].query


def test_dune_runs_sql_and_lists_its_queries(dune, api):
    sql = 'SELECT * FROM "ethereum".blocks'
    dune.source.rows, dune.source.total = [], 0
    dune.load(source_table=f"sql:{sql}", dest_table=None)
    assert api.asked[0].json["sql"] == sql and dune.dest.rows("sql", "n, wei") == []
    assert dune.load(source_table="queries")["rows_inserted"] == 150


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"states": ["COMPLETED_PARTIAL"]}, "cut the query's result short"),
        ({"states": ["COMPLETED", "EXPIRED"]}, "QUERY_STATE_EXPIRED"),
        ({"states": ["FAILED"]}, "line 1:8: no column"),
        ({"total": 4}, "counts 4 records"),
    ],
)
def test_a_result_of_dunes_that_is_not_whole_is_an_error_and_is_not_run_again(
    dune, api, change, words
):
    vars(dune.source).update(change)
    assert words in dune.fails(source_table="query:12") and dune.dest.tables() == []
    assert sum(each.path.endswith("/execute") for each in api.asked) == 1


@pytest.mark.parametrize("status", [402, 422, 502])
def test_a_query_that_may_have_started_is_not_sent_twice(service, api, status):
    api.answer = lambda _: Reply({"error": f"no, {KEY}"}, status)
    assert f"{status}, 'no, ***'" in service.fails(source_table="query:12") and len(api.asked) == 1


def test_a_wrong_key_and_a_strategy_that_infers_deletes_are_refused(service):
    uri = service.source.uri.replace(KEY, "wrong")
    assert "cannot connect to the source" in service.fails(source_uri=uri, source_table="query:12")
    for strategy in ("cdc", "scd2"):
        options = {"strategy": strategy, "key": "n", "source_is_complete": True}
        asked = len(service.source.api.asked)
        assert "Use upsert" in service.fails(2, source_table="query:12", **options)
        assert len(service.source.api.asked) == asked


def test_a_run_that_is_stopped_cancels_its_query(service, api):
    service.source.states = ["EXECUTING" if isinstance(service.source, Dune) else "running"]
    run = service.start(source_table="query:12")
    while len(api.asked) < 2:
        assert run.poll() is None
        time.sleep(0.01)
    run.send_signal(signal.SIGTERM)
    assert finish(run).returncode != 0
    assert api.asked[-1].method == "POST" and api.asked[-1].path.endswith("/01HKZ/cancel")


def test_alliums_result_comes_unless_it_failed_or_reached_the_cap(allium, api):
    allium.load(source_table="query:abc:chain=base&limit=10&compute_profile=large")
    assert api.asked[0].json["run_config"] == {"limit": 10, "compute_profile": "large"}
    parameters = api.asked[0].json["parameters"]
    assert (parameters["chain"], parameters["end_date"]) == (
        "base",
        str(TODAY - datetime.timedelta(1)),
    )
    allium.source.rows = [{"n": 2}] * 250_000
    assert "250,000 rows" in allium.fails(source_table="query:abc")
    allium.source.states = ["failed"]
    assert "Warehouse timeout" in allium.fails(source_table="query:abc")
    assert allium.dest.rows("t") == [(1, 10**30)]


class GoogleAds:
    """Each customer has a row for each of the last 40 days, in pages of 25."""

    def __init__(self, api):
        self.api, api.answer, self.clicks, self.failures = api, self.answer, 2**53 + 1, []
        self.base = (
            f"googleads://123-456,789?dev_token={KEY}&endpoint={api.url}&token_url={api.url}/token"
        )
        self.uri = (
            self.base + "&client_id=me&client_secret=mine&refresh_token=again&login_customer_id=1"
        )

    def queries(self):
        return [each.json["query"] for each in self.api.asked if "/customers/789/" in each.path]

    def answer(self, asked):
        if asked.path == "/token":
            return {"access_token": "ya29", "expires_in": 3599}
        assert (asked.headers["authorization"], asked.headers["developer-token"]) == (
            "Bearer ya29",
            KEY,
        )
        query = asked.json["query"]
        if asked.path == "/v25/googleAdsFields:search":
            types = {"clicks": "INT64", "id": "INT64", "conversions": "DOUBLE", "date": "DATE"}
            fields = [
                {
                    "name": name,
                    "dataType": types.get(name.split(".")[-1], "ENUM"),
                    "isRepeated": name.endswith("_types"),
                }
                for name in re.findall("'(.*?)'", query)
                if "typo" not in name
            ]
            return {"results": fields}
        if self.failures:
            return self.failures.pop()
        bounds = re.findall("'(.*?)'", query) or [str(TODAY)]
        days = [
            day
            for day in (str(TODAY - datetime.timedelta(n)) for n in range(40))
            if bounds[0] <= day <= bounds[-1]
        ]
        metrics = {
            "clicks": str(self.clicks),
            "conversions": 0.1,
            "interactionEventTypes": ["CLICK", "VIDEO_VIEW"],
        }
        start = int(asked.json.get("pageToken", 0))
        results = [
            {"adGroup": {"id": "7"}, "segments": {"date": day}, "metrics": metrics}
            for day in days[start : start + 25]
        ]
        reply = {"fieldMask": "adGroup.id"} | ({"results": results} if results else {})
        return reply | ({"nextPageToken": str(start + 25)} if days[start + 25 :] else {})


def google_failure(status, code, **details):
    errors = [{"errorCode": code, "message": "It went wrong.", "details": details}]
    return Reply(
        {"error": {"code": status, "details": [{"errors": errors, "requestId": "r1"}]}}, status
    )


@pytest.fixture
def ads(api, database):
    return Pipe(GoogleAds(api), database("duckdb"))


def test_a_report_merges_and_takes_the_revisions_of_the_last_thirty_days(ads):
    table = {"source_table": "ad_group_report_daily"}
    assert counts(ads.load(**table, interval_start=TODAY - datetime.timedelta(30))) == (62, 0, 0)
    columns = "customer_id, ad_group_id, segments_device, metrics_clicks, metrics_conversions"
    assert set(ads.dest.rows("t", columns + ", metrics_interaction_event_types")) == {
        (customer, "7", "-", 2**53 + 1, 0.1, "CLICK,VIDEO_VIEW") for customer in ("123456", "789")
    }
    ads.source.clicks = 5
    assert counts(ads.load(**table)) == (0, 62, 0)
    assert ads.dest.rows("t", "sum(metrics_clicks), max(segments_date)") == [(310, TODAY)]
    assert counts(ads.load(**table, interval_end=TODAY - datetime.timedelta(35))) == (10, 0, 0)


@pytest.mark.parametrize(
    ("table", "rows", "ending"),
    [
        ("daily:ad_group:ad_group.id:clicks,metrics.conversions:789", 31, f"AND '{TODAY}'"),
        ("click_report_daily:789", 31, f"segments.date = '{TODAY}'"),
        ("local_services_lead_report_daily", 2, "FROM local_services_lead"),
    ],
)
def test_each_kind_of_report_asks_for_its_own_days(ads, table, rows, ending):
    assert ads.load(source_table=table)["rows_inserted"] == rows
    assert ads.source.queries()[-1].endswith(ending)


def test_a_query_of_the_users_appends_only_once_unless_told_to(ads):
    query = "SELECT ad_group.id, metrics.clicks FROM ad_group"
    query += " WHERE segments.date BETWEEN :interval_start AND :interval_end"
    options = {"source_table": f"gaql_query:{query}", "interval_start": TODAY}
    ads.load(**options)
    assert ads.dest.rows("t") == [(7, 2**53 + 1, "123456"), (7, 2**53 + 1, "789")]
    assert "Name a strategy" in ads.fails(2, **options)
    assert counts(ads.load(strategy="append", **options)) == (2, 0, 0)


def test_googles_errors_are_waited_out_or_named(ads):
    table = {"source_table": "ad_group_report_daily"}
    quota = {"quotaError": "RESOURCE_EXHAUSTED"}
    ads.source.failures = [google_failure(429, quota, quotaErrorDetails={"retryDelay": "0.6s"})]
    assert "in 600 ms" in ads.load(**table)["stderr"]
    ads.source.failures = [google_failure(400, {"requestError": "UNSUPPORTED_VERSION"})]
    assert "UNSUPPORTED_VERSION" in ads.fails(**table)
    assert "no field metrics.typo" in ads.fails(2, source_table="daily:ad_group:ad_group.id:typo")
    assert "Did you mean ad_report_daily" in ads.fails(2, source_table="ad_report_dayly")
    assert "Use upsert" in ads.fails(2, strategy="cdc", **table)


def test_a_service_accounts_key_signs_its_login(ads, api, tmp_path):
    _, key = certificate(tmp_path)
    account = {"client_email": "loader@example.com", "private_key": Path(key).read_text()}
    encoded = base64.b64encode(json.dumps(account).encode()).decode()
    (tmp_path / "key.json").write_text(json.dumps(account))
    for option in (f"credentials_base64={encoded}", f"credentials_path={tmp_path}/key.json"):
        api.asked.clear()
        ads.load(source_uri=f"{ads.source.base}&{option}", source_table="ad_group_report_daily")
        signed, _, signature = api.asked[0].form["assertion"].rpartition(".")
        sign = [installed("bin/openssl"), "dgst", "-sha256", "-sign", key]
        assert base64.urlsafe_b64decode(signature + "==") == subprocess.check_output(
            sign, input=signed.encode()
        )
        claims = json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))
        assert (claims["iss"], claims["scope"]) == (
            "loader@example.com",
            "https://www.googleapis.com/auth/adwords",
        )
