"""A REST API's pages: each way to follow them, and each way for them not to add up."""

import gzip
import json
import threading
import time

import pytest

from command import measures_memory, peak_kilobytes
from web_apis import Reply, records

ALL = records(*range(1, 24))
IDS = [each["id"] for each in ALL]
KEYED = {"primary_key": "id"}


def five_from(start):
    """Gives the records, and where the next ones start."""
    start = int(start)
    return ALL[start : start + 5], start + 5 if start + 5 < len(ALL) else None


def by_link(asked):
    page, after = five_from(asked.query.get("from", 0))
    return {"items": page, "paging": {"next": after and f"/t?from={after}"}}


def by_link_header(asked):
    page, after = five_from(asked.query.get("from", 0))
    return Reply(page, headers={"Link": f'</t?from={after}>; rel="next"'} if after else {})


def by_cursor(asked):
    page, after = five_from((asked.json["at"] if asked.body else asked.query).get("cursor", 0))
    return {"data": page, "cursors": {"next": after}}


def by_last_id(asked):
    page, after = five_from(asked.query.get("starting_after", 0))
    return {"data": page, "has_more": bool(after)}


def by_cursor_header(asked):
    page, after = five_from(asked.query.get("cursor", 0))
    return Reply(page, headers={"Next": after} if after else {})


def by_offset(asked):
    given = asked.json if asked.body else asked.query
    return {"rows": five_from(given["offset"])[0], "total": len(ALL)}


def by_number(asked):
    number = int(asked.query.get("page", 1))
    return {"results": five_from((number - 1) * 5)[0], "page": number, "total_pages": 5}


NUMBERED = {"type": "page_number", "base_page": 1}
OFFSET = {"type": "offset", "limit": 5}
STRIPE = {
    "cursor_path": "data[-1].id",
    "cursor_param": "starting_after",
    "has_more_path": "has_more",
}
POST = {"method": "POST", "json": {"at": {}}}


@pytest.mark.parametrize(
    ("answer", "paginator", "more"),
    [
        (by_link, {"type": "json_link", "next_url_path": "paging.next"}, {}),
        (by_link_header, "header_link", {}),
        (by_cursor, "cursor", {}),
        (by_cursor, {"type": "cursor", "cursor_body_path": "at.cursor"}, POST),
        (by_last_id, {"type": "cursor"} | STRIPE, {}),
        (by_cursor_header, "header_cursor", {}),
        (by_offset, OFFSET, {}),
        (by_offset, OFFSET | {"limit": 100}, {}),
        (by_offset, OFFSET | {"total_path": None}, {}),
        (by_offset, OFFSET | {"offset_body_path": "offset", "limit_body_path": "limit"}, POST),
        (by_number, NUMBERED, {}),
        (by_number, NUMBERED | {"total_path": "total_pages"}, {}),
        (lambda _: ALL, "single_page", {}),
        *[(each, "auto", {}) for each in (by_link, by_link_header, by_cursor, by_number)],
    ],
)
def test_each_paginator_gives_every_record_once(rest, answer, paginator, more):
    rest.api.answer = answer
    rest.configure(paginator=paginator, resource=KEYED, **more)
    assert rest.load()["stderr"] == "" and rest.ids() == IDS


def from_one(asked):
    return {"rows": five_from(int(asked.query["offset"]) - 1)[0][:2], "total": len(ALL)}


def with_own_total(asked):
    page = five_from(asked.query["offset"])[0]
    return {"rows": page, "total": len(page)}


def wrapped(asked):
    page = five_from(asked.query["offset"])[0]
    return {"hits": [{"doc": each} for each in page], "total": len(ALL)}


@pytest.mark.parametrize(
    ("answer", "paginator", "selector"),
    [
        (from_one, OFFSET | {"offset": 1, "limit": 2}, None),
        (by_number, {"type": "page_number", "page": 1, "total_path": "total_pages"}, None),
        (with_own_total, OFFSET, None),
        (wrapped, OFFSET | {"limit": 9}, "hits[*].doc"),
    ],
)
def test_an_api_that_counts_in_another_way_loses_no_record(rest, answer, paginator, selector):
    rest.api.answer = answer
    rest.configure(paginator=paginator, data_selector=selector)
    rest.load()
    assert rest.ids() == IDS


def test_an_ignored_status_does_not_end_pages_that_promised_more(rest):
    rest.api.answer = lambda asked: Reply(status=404) if asked.query else by_cursor(asked)
    rest.configure(response_actions=[{"status_code": 404, "action": "ignore"}])
    assert "would ignore page 2" in rest.fails()


def test_a_maximum_ends_the_pages(rest):
    rest.api.answer = by_offset
    rest.configure(paginator=OFFSET | {"offset": 5, "maximum_offset": 15})
    rest.load()
    assert rest.ids() == IDS[5:15]


def at_offset(offset, reply):
    return lambda asked: reply if int(asked.query["offset"]) >= offset else by_offset(asked)


@pytest.mark.parametrize(
    ("answer", "paginator", "words"),
    [
        (at_offset(10, Reply({"message": "no"}, 400)), OFFSET, "HTTP status 400, 'no'"),
        (at_offset(10, Reply(status=500)), OFFSET, "HTTP status 500"),
        (at_offset(10, b'{"rows": [{"id": 11}'), OFFSET, "cut short"),
        (at_offset(10, Reply(b"[]", headers={"Content-Length": 99})), OFFSET, "partial file"),
        (at_offset(10, b"<html>Log in</html>"), OFFSET, "not JSON"),
        (at_offset(10, {"error": "quota"}), OFFSET, "the error 'quota'"),
        (
            at_offset(10, {"rows": [], "total": 23}),
            OFFSET,
            "counts 23 records, but its pages have 10",
        ),
        (lambda _: {"items": ALL, "next": "/t"}, "json_link", "already read"),
        (lambda _: {"items": ALL}, NUMBERED, "repeats an earlier page"),
        (lambda _: {"data": ALL, "has_more": True}, "auto", "more pages seem to follow"),
        (lambda _: {"data": ALL, "total": 99}, "auto", "more pages seem to follow"),
        (lambda _: Reply(ALL, headers={"X-Total-Count": 99}), "auto", "counts 99 records"),
        (lambda _: {"data": {"items": ALL}, "errors": ["timeout"]}, "auto", "has the error"),
        (lambda _: {"a": [], "b": ALL}, "auto", "Give data_selector"),
        (lambda _: {"id": 7, "roles": ["a"]}, "auto", "Give data_selector"),
        (lambda _: {"message": "Too many", "status": "fail"}, "auto", "only a status or a message"),
        (at_offset(10, {"rows": None, "error": {"code": 7}}), OFFSET, "has the error"),
        (at_offset(10, {"rows": [], "ok": False}), OFFSET, "says that it failed"),
        (at_offset(10, Reply({}, 202)), OFFSET, "has not finished"),
        (by_cursor, {"type": "cursor", "cursor_path": "nextCursor"}, "finds no way to them"),
        (by_cursor, "header_link", "finds no way to them"),
        (lambda _: {"records": ALL, "offset": "itr1"}, "auto", "by offset"),
        (lambda _: {"values": ALL, "isLast": False}, "auto", "by isLast"),
        (lambda _: Reply(ALL, headers={"X-Next-Page": 2}), "auto", "by the header x-next-page"),
        (by_offset, OFFSET | {"limit": 100, "total_path": None}, "Lower the limit"),
    ],
)
def test_pages_that_do_not_add_up_fail_the_run_and_change_nothing(rest, answer, paginator, words):
    rest.api.answer = lambda _: records(99)
    rest.configure()
    rest.load()
    rest.api.answer = answer
    rest.configure(paginator=paginator)
    assert words in rest.fails(source_uri=rest.uri + "?retries=0") and rest.ids() == [99]


@pytest.mark.parametrize("parallel", [1, 4])
@pytest.mark.parametrize("change", ["moves", "goes", "comes"])
def test_a_record_that_shifts_the_pages_costs_no_other(rest, change, parallel):
    held = records(*IDS, v=0)

    def answer(asked):
        start = int(asked.query["offset"])
        reply = {"rows": held[start : start + 5], "total": len(held)}
        if len(rest.api.asked) == 1:
            changed = {"moves": [*held[1:], {"id": 1, "v": 1}], "goes": held[1:]}
            held[:] = changed.get(change, records(0, v=0) + held)
        return reply

    rest.api.answer = answer
    rest.configure(paginator=OFFSET, resource=KEYED)
    rest.load(source_uri=f"{rest.uri}?parallel={parallel}", strategy="append")
    assert [n for n in rest.ids() if n > 1] == IDS[1:]


def test_numbered_pages_and_children_are_fetched_side_by_side(rest):
    together = threading.Barrier(4, timeout=20)

    def answer(asked):
        if asked.path != "/parents":
            together.wait()
            return records(asked.path)
        if asked.query["offset"] != "0":
            together.wait()
        start = int(asked.query["offset"])
        return {"rows": ALL[start : start + 4], "total": 20}

    rest.api.answer = answer
    parents = {"name": "parents", "endpoint": {"paginator": OFFSET | {"limit": 4}}}
    rest.configure(parents, path="parents/{resources.parents.id}/children")
    assert rest.load()["rows_inserted"] == 20


def test_a_busy_api_is_asked_again_no_sooner_than_it_says(rest):
    replies, times = [ALL, Reply(status=502), Reply(status=429, headers={"Retry-After": 1})], []
    rest.api.answer = lambda _: (times.append(time.monotonic()), replies.pop())[1]
    rest.configure()
    assert "Retry 2 of 5" in rest.load()["stderr"] and rest.ids() == IDS
    assert times[1] - times[0] >= 1
    replies.append(Reply(status=429, headers={"Retry-After": 3600}))
    assert "at most 15 minutes" in rest.fails()


def test_the_rate_limit_spaces_the_requests(rest):
    rest.api.answer, started = by_offset, time.monotonic()
    rest.configure(paginator=OFFSET)
    rest.load(source_uri=rest.uri + "?requests_per_minute=300")
    assert time.monotonic() - started >= 0.8 and len(rest.api.asked) == 5


def test_a_reply_has_limits_of_size_and_time(rest):
    packed = gzip.compress(b"[" + b" " * 2**21 + b"]")
    rest.api.answer = lambda _: Reply(packed, headers={"Content-Encoding": "gzip"})
    rest.configure()
    assert "over 1 MB" in rest.fails(source_uri=rest.uri + "?reply_megabytes=1")
    rest.api.answer = lambda _: time.sleep(2)
    assert "over 1 s" in rest.fails(source_uri=rest.uri + "?reply_seconds=1")


@measures_memory
def test_memory_does_not_grow_with_the_pages(rest, tmp_path):
    filler = json.dumps(records(*range(1000), text="x" * 1000))[:-1].encode()

    def peak(pages):
        rest.api.answer = lambda asked: filler + b',{"id":%s}]' % asked.query["page"].encode()
        rest.configure(paginator=NUMBERED | {"maximum_page": pages})
        run = rest.start(dest_uri=f"file://{tmp_path}/{pages}.parquet")
        kilobytes = peak_kilobytes(run)
        assert run.returncode == 0, run.communicate()
        return kilobytes

    assert peak(250) < peak(80) + 60_000
