"""rest://, with dlt's configuration: logins, cursors, children and refusals."""

import base64
import contextlib
import datetime
import email.utils
import time
from decimal import Decimal

import pytest

from command import counts, error_of, floodmark, report_of
from web_apis import Api, Reply, records

SINCE = {"cursor_path": "at", "start_param": "since"}
MERGED = {"primary_key": "id", "write_disposition": "merge"}
SECRET = "s3cr3t/+value"


def day(number, zone="Z"):
    return f"2025-03-{number:02}T10:00:00{zone}"


def serve(rest, held):
    """The API compares its times as text."""
    rest.api.answer = lambda asked: [
        each for each in held if str(each["at"]) >= asked.query.get("since", "")
    ]


@pytest.mark.parametrize("disposition", ["merge", "append"])
@pytest.mark.parametrize("spell", [day, lambda n: day(n, ".120+05:30"), lambda n: day(n)[:10], int])
def test_the_mark_goes_back_as_the_api_spells_it_and_ties_come_once(rest, spell, disposition):
    held = records(1, at=spell(1)) + records(2, at=spell(2))
    serve(rest, held)
    rest.configure(incremental=SINCE, resource=MERGED | {"write_disposition": disposition})
    rest.load()
    held += records(3, at=spell(2)) + records(4, at=spell(3))
    assert counts(rest.load()) == (2, 0, 0) and rest.api.asked[-1].query == {"since": str(spell(2))}
    assert counts(rest.load()) == (0, 0, 0) and rest.ids() == [1, 2, 3, 4]


@pytest.mark.parametrize("form", ["zoned", "number", "western"])
def test_a_record_that_changes_after_its_page_was_read_is_not_hidden_by_a_later_one(rest, form):
    began = int(time.time())

    def at(seconds):
        moment = datetime.datetime.fromtimestamp(began + seconds, datetime.UTC)
        western = (moment - datetime.timedelta(hours=8)).replace(tzinfo=None).isoformat()
        return {"zoned": moment.isoformat(), "number": began + seconds, "western": western}[form]

    held = records(1, at=at(-60), v="old") + records(2, at=at(20), v="new")
    date = {"Date": email.utils.formatdate(began, usegmt=True)}
    rest.api.answer = lambda _: Reply(held, headers=date)
    rest.configure(incremental=SINCE, resource=MERGED)
    rest.load()
    held[0] |= {"at": at(10), "v": "new"}
    rest.load()
    assert rest.dest.rows("t", "id, v") == [(1, "new"), (2, "new")]


def test_placeholders_lag_and_the_initial_value_shape_each_request(rest):
    held = [{"id": n, "fields": {"at": day(n)}} for n in (1, 5, 6)]
    rest.api.answer = lambda _: held
    incremental = {"cursor_path": "fields.at", "initial_value": day(2), "lag": 86400}
    body = {"from": "{incremental.start_value}", "to": "{incremental.end_value}", "q": "{{a}}"}
    rest.configure(method="POST", json=body, incremental=incremental, resource=MERGED)
    rest.load()
    rest.load()
    assert rest.ids() == [5, 6]
    rest.load(interval_start="2025-03-01", interval_end="2025-03-03")
    assert [(each.json["from"], each.json["to"]) for each in rest.api.asked] == [
        (day(2), None),
        (day(5), None),
        ("2025-02-28T23:59:59Z", "2025-03-03T00:00:01Z"),
    ]
    assert rest.ids() == [1, 5, 6] and rest.api.asked[0].json["q"] == "{a}"


def test_a_run_in_steps_fetches_once(rest):
    serve(rest, [{"id": n, "at": n} for n in range(1, 7)])
    rest.configure(incremental=SINCE, resource=MERGED)
    assert rest.load(step=2)["commits"] == 3 and len(rest.api.asked) == 1


def test_a_fetch_with_no_records_or_without_a_masked_field_keeps_the_table(rest):
    held = records(1, at=1, email="a@b.c")
    rest.api.answer = lambda _: held
    rest.configure(incremental=SINCE, resource=MERGED)
    rest.load(mask="email:md5")
    for held[:] in ([], records(2, at=2)):
        rest.load(mask="email:md5")
    assert rest.ids() == [1, 2] and rest.mark() == 2


def test_a_mark_does_not_outlive_a_change_of_the_request(rest):
    rest.api.answer = lambda asked: records(1, at=5) if asked.query["state"] == "open" else []
    for params in ({"state": "open", "per_page": 5}, {"per_page": 50, "state": "open"}):
        rest.configure(params=params, incremental=SINCE, resource=MERGED)
        rest.load()
    rest.configure(params={"state": "all"}, incremental=SINCE, resource=MERGED)
    assert "another query" in rest.fails(2)
    rest.configure(
        params={"state": "open"}, headers={"X-Tenant": "b"}, incremental=SINCE, resource=MERGED
    )
    assert "another query" in rest.fails(2)


def test_a_backfill_has_its_ends_though_the_api_leaves_them_out(rest):
    held = [{"id": n, "at": day(n)} for n in range(1, 6)]
    rest.api.answer = lambda asked: [
        each for each in held if asked.query["since"] < each["at"] < asked.query["to"]
    ]
    incremental = SINCE | {"end_param": "to", "initial_value": "2020-01-01"}
    rest.configure(incremental=incremental, resource=MERGED)
    rest.load(interval_start=day(2), interval_end=day(4))
    assert rest.ids() == [2, 3, 4]


def test_a_table_name_holds_under_a_pattern(rest):
    rest.api.answer = lambda _: records(1)
    rest.configure(resource={"table_name": "people"})
    rest.load(source_table="*", dest_table="raw_*")
    assert rest.dest.rows("raw_people") == [(1,)]


def test_with_no_disposition_and_no_cursor_a_run_replaces(rest):
    rest.configure()
    for held in (records(1, 2), records(2), []):
        rest.api.answer = lambda _, held=held: held
        assert rest.load()["strategy"] == "replace" and rest.ids() == [each["id"] for each in held]


@pytest.mark.parametrize("strategy", ["cdc", "scd2"])
def test_deletes_are_inferred_only_from_a_source_that_is_declared_complete(rest, strategy):
    rest.api.answer = lambda _: records(1, 2)
    rest.configure(resource={"primary_key": "id"})
    assert "--source-is-complete" in rest.fails(2, strategy=strategy)
    rest.load(strategy=strategy, source_is_complete=True)
    rest.api.answer = lambda _: records(2)
    assert rest.load(strategy=strategy, source_is_complete=True)["rows_deleted"] == 1
    assert rest.verify(source_is_complete=True)["source_rows"] == 1


def test_numbers_keep_every_digit_also_on_their_way_into_a_request(rest):
    parent = b'[{"id": 9007199254740993, "price": 0.1234567890123456789012}]'
    rest.api.answer = lambda asked: parent if asked.path == "/p" else [asked.json]
    body = {"id": "{resources.p.id}"}
    rest.configure("p", method="POST", json=body, resource={"include_from_parent": ["price"]})
    rest.load()
    assert rest.dest.rows("t") == [(9007199254740993, Decimal("0.1234567890123456789012"))]


def test_a_child_is_read_only_for_the_parents_that_changed(rest):
    parents = [{"id": n, "at": day(n)} for n in (1, 2, 3)]

    def answer(asked):
        if asked.path == "/p":
            return parents
        return Reply(status=404) if asked.path == "/p/2/notes" else records(asked.path)

    rest.api.answer = answer
    rest.configure(
        {
            "name": "p",
            "endpoint": {"params": {"since": {"type": "incremental", "cursor_path": "at"}}},
        },
        path="p/{n}/notes",
        params={"n": {"type": "resolve", "resource": "p", "field": "id"}},
        response_actions=[{"status_code": 404, "action": "ignore"}],
        resource={"primary_key": "id", "include_from_parent": ["id"]},
    )
    rest.load()
    assert rest.dest.rows("t", "id, _p_id") == [("/p/1/notes", 1), ("/p/3/notes", 3)]
    parents[2:] = records(3, 4, at=day(4))
    rest.api.asked.clear()
    assert counts(rest.load()) == (1, 1, 0)
    assert sorted(each.path for each in rest.api.asked) == ["/p", "/p/3/notes", "/p/4/notes"]


def test_a_value_from_a_reply_stays_a_value(rest):
    value = "../a b?x=1&y=${HOME}#{z}"
    rest.api.answer = lambda asked: records(value) if asked.path == "/p" else []
    field = "{resources.p.id}"
    rest.configure("p", path=f"p/{field}/notes", params={"q": field}, headers={"X-Parent": field})
    rest.load()
    asked = rest.api.asked[-1]
    assert asked.path == "/p/..%2Fa%20b%3Fx%3D1%26y%3D%24%7BHOME%7D%23%7Bz%7D/notes"
    assert asked.query == {"q": value} and asked.headers["x-parent"] == value
    for bad, words in [("..", "another path"), ("a\r\nX-Admin: 1", "a line break")]:
        rest.api.answer = lambda _, bad=bad: records(bad)
        assert words in rest.fails() and rest.api.asked[-1].path == "/p"


BASIC = base64.b64encode(f"me:{SECRET}".encode()).decode()
LOGINS = [
    ({"token": "${KEY}"}, "authorization", f"Bearer {SECRET}"),
    ({"type": "api_key", "name": "X-Key", "api_key": SECRET}, "x-key", SECRET),
    ({"type": "api_key", "name": "k", "api_key": SECRET, "location": "query"}, "k", SECRET),
    (
        {"type": "http_basic", "username": "me", "password": SECRET},
        "authorization",
        f"Basic {BASIC}",
    ),
]


@pytest.mark.parametrize(("auth", "name", "sent"), LOGINS)
def test_a_secret_reaches_the_api_and_nothing_else(rest, monkeypatch, auth, name, sent):
    monkeypatch.setenv("KEY", SECRET)
    rest.configure(client={"auth": auth}, incremental=SINCE)
    rest.api.answer = lambda asked: (
        records(1, at=1) if asked.path == "/u" else Reply(status=302, headers={"Location": "/u"})
    )
    said = str(rest.load(verbose=True)) + str(rest.dest.rows("_floodmark_state"))
    assert [(each.headers | each.query)[name] for each in rest.api.asked] == [sent, sent]
    with contextlib.closing(Api()) as other:
        link = f"{other.url}/t?k={SECRET}"
        for answer in [
            lambda asked: Reply({"error": f"bad {asked.target} {asked.headers}"}, 401),
            lambda _: Reply(status=307, headers={"Location": link}),
            lambda _: {"items": records(2, at=2), "next": link},
        ]:
            rest.api.answer = answer
            said += rest.fails()
        assert other.asked == [] and said.count("sends nothing to another server") == 2
    assert "s3cr3t" not in said and BASIC not in said


@pytest.mark.parametrize("grant", ["client_credentials", "refresh_token"])
def test_an_oauth2_token_is_got_once_and_again_when_it_is_turned_down(rest, grant):
    forms = []

    def answer(asked):
        if asked.path == "/token":
            forms.append(asked.form)
            return {"access_token": f"token{len(forms)}", "refresh_token": "second"}
        page = int(asked.query["page"])
        if asked.headers["authorization"] != f"Bearer token{1 if page < 2 else 2}":
            return Reply(status=401)
        return records(page) if page < 4 else []

    rest.api.answer = answer
    auth = {"type": f"oauth2_{grant}", "access_token_url": f"{rest.api.url}/token"}
    auth |= {
        "client_id": "me",
        "client_secret": SECRET,
        "access_token_request_data": {"scope": "a b"},
    }
    auth |= {"refresh_token": "first"} if grant == "refresh_token" else {}
    rest.configure(client={"auth": auth}, paginator="page_number")
    rest.load()
    assert rest.ids() == [0, 1, 2, 3] and len(forms) == 2
    assert [forms[0][name] for name in ("grant_type", "client_secret", "scope")] == [
        grant,
        SECRET,
        "a b",
    ]
    assert [form.get("refresh_token") for form in forms] == (
        ["first", "second"] if grant == "refresh_token" else [None] * 2
    )


CONFIGURATION = """
client:
  base_url: ${API}
resource_defaults:
  primary_key: id
  write_disposition: merge
  endpoint:
    params: {per_page: 50}
resources:
  - users
  - name: posts
    endpoint:
      data_selector: data.edges[*].node
      params: {tag: [a, 007]}
  - name: hidden
    selected: false
"""


def test_resources_are_tables_for_patterns_discover_and_run_files(rest, tmp_path):
    posts = {"data": {"edges": [{"node": each} for each in records(7, 8)]}}
    rest.api.answer = lambda asked: posts if asked.path == "/posts" else records(1)
    (tmp_path / "api.yaml").write_text(CONFIGURATION)
    ends = ["--source-uri", "rest://api.yaml", "--dest-uri", rest.dest.uri]
    where = {"cwd": tmp_path, "env": {"API": rest.api.url}}
    report_of(floodmark("ingest", *ends, "--source-table", "*", "--json", **where))
    assert sorted(each.target for each in rest.api.asked) == [
        "/posts?tag=a&tag=007&per_page=50",
        "/users?per_page=50",
    ]
    assert rest.dest.rows("posts") == [(7,), (8,)] and rest.dest.rows("users") == [(1,)]
    found = floodmark("discover", *ends, "--yaml", **where)
    assert found.returncode == 0, found.stderr
    (tmp_path / "run.yaml").write_text(found.stdout)
    report = report_of(floodmark("run", "run.yaml", "--json", **where))
    assert [table["strategy"] for table in report["tables"]] == ["merge", "merge"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "selected: false",
            "processing_steps: []",
            "line 16: floodmark does not support the key processing_steps",
        ),
        (
            "data_selector",
            "data_selecter",
            "line 13: floodmark does not support the key data_selecter in endpoint. Did",
        ),
        ("edges[*]", "edges[?(@.a)]", "line 13: floodmark's JSONPath"),
        ("merge", "skip", "line 6: write_disposition takes one of"),
        ("007", "'{resources.posts.id}'", "line 14: the resource posts is its own ancestor"),
        ("007", "'{typo}'", "line 14: a placeholder in tag"),
        ("${API}", "${UNSET}", "line 3: base_url uses ${UNSET}, which is not set"),
        ("- users", "- users: [", "not valid YAML"),
    ],
)
def test_a_configuration_is_refused_by_its_key_and_line(rest, tmp_path, old, new, words):
    (tmp_path / "api.yaml").write_text(CONFIGURATION.replace(old, new))
    arguments = rest.arguments(source_uri="rest://api.yaml", source_table="users")
    assert words in error_of(floodmark(*arguments, cwd=tmp_path, env={"API": rest.api.url}), 2)
    assert rest.api.asked == []


def test_a_cursor_of_numbers_in_quotes_needs_its_type(rest):
    held = [{"id": 1, "at": "95"}]
    rest.api.answer = lambda _: held
    rest.configure(incremental=SINCE, resource=MERGED)
    assert "--columns 'at:bigint'" in rest.fails(2)
    rest.configure(
        incremental=SINCE, resource=MERGED | {"columns": {"at": {"data_type": "bigint"}}}
    )
    rest.load()
    held += records(2, at="100")
    assert counts(rest.load()) == (1, 0, 0)
