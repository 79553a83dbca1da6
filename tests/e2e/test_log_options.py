"""The flags and commands of a load, as they work on a log."""

import signal

import pytest

from command import counts, error_of, floodmark, report_of
from logs import ALL, LARGE
from servers import SECRET

TABLE = [
    'CREATE TABLE t (id int PRIMARY KEY, "fullName" text, card text, v int)',
    "INSERT INTO t VALUES (1, 'CANARY one', 'CANARY', 1), (2, 'CANARY two', 'CANARY', 2)",
]
OTHER = ["CREATE TABLE u (id int PRIMARY KEY, v int)", "INSERT INTO u VALUES (1, 1)"]


@pytest.fixture
def filled(log):
    log.source.run(*TABLE, *OTHER)
    return log


def test_masks_names_types_and_chosen_columns_apply_to_changes(capture):
    both = capture("sqlite")
    both.source.run(*TABLE)
    options = {"mask": ["fullName:hash", "id:hash"], "select": 'id, "fullName", v AS w'}
    options |= {"schema_naming": "snake_case", "columns": "w:text"}
    both.load(**options)
    both.source.run(
        f"INSERT INTO t VALUES (3, 'CANARY' || {LARGE.format('a')}, 'CANARY', 3)",
        "DELETE FROM t WHERE id = 1",
    )
    assert counts(both.load(**options)) == (1, 0, 1)
    both.source.run("UPDATE t SET id = 4 WHERE id = 3")
    report = both.load(**options)
    assert (counts(report), report["method"], report["repairs"]) == ((1, 0, 1), "log", 0)
    assert both.dest.columns("t") == ["id", "full_name", "w"]
    assert both.verify(**options)["equal"]
    assert b"CANARY" not in both.dest.path.read_bytes()


def test_a_column_that_is_no_longer_left_out_is_filled_in(filled):
    filled.load(sql_exclude_columns="card")
    assert filled.load(mask="card:none")["repairs"] == 1
    assert filled.dest.rows("t", "id, card") == filled.source.rows("t", "id, card")


def test_a_dry_run_makes_nothing_and_takes_no_change(filled):
    plan = floodmark(*filled.arguments(dry_run=True)).stdout
    assert "changes by:  log, after reading every row, since it has no position" in plan
    assert filled.source.slots() == filled.source.published() == filled.dest.tables() == []
    position = filled.load()["position"]
    filled.source.run("DELETE FROM t")
    plan = floodmark(*filled.arguments(dry_run=True)).stdout
    assert f"changes by:  log\nposition:    {position}" in plan
    assert counts(filled.load()) == (0, 0, 2)


def test_max_deletes_counts_the_whole_run_and_changes_nothing(filled):
    filled.load()
    filled.source.run("DELETE FROM t WHERE id = 1", "DELETE FROM t WHERE id = 2")
    assert "--max-deletes" in filled.fails(max_deletes=1, flush_records=1)
    assert len(filled.dest.rows("t")) == 2
    assert counts(filled.load(max_deletes=2)) == (0, 0, 2)


def test_drift_can_be_refused(filled):
    filled.load()
    filled.source.run("ALTER TABLE t ADD more int", "UPDATE t SET more = 1")
    assert "more" in filled.run(schema_change="fail").stderr
    assert "more" not in filled.dest.columns("t")
    assert filled.load()["schema_changes"][0]["column"] == "more"
    assert filled.dest.rows("t") == filled.source.rows("t")


@pytest.mark.parametrize(
    "options",
    [{"strategy": "replace"}, {"cursor": "v"}, {"where": "v > 1"}, {"sql_limit": 1}],
    ids=lambda options: next(iter(options)),
)
def test_flags_that_a_log_cannot_honour_are_refused(filled, options):
    assert "log" in filled.refuses(**options)
    assert filled.source.slots() == []


def test_a_stream_needs_a_log(filled):
    assert "postgresql+cdc://" in filled.refuses(source_uri=filled.source.uri, stream=True)
    assert "--stream" in filled.refuses(metrics_addr=":9464")


def test_the_default_strategy_does_not_delete_rows_that_others_loaded(filled):
    filled.dest.run(TABLE[0], "INSERT INTO t VALUES (9)")
    assert "did not load" in filled.refuses()
    assert filled.source.slots() == []


@pytest.mark.parametrize("edit", ["DROP TABLE t", "TRUNCATE t"])
def test_a_copy_that_was_dropped_or_emptied_is_made_again(filled, edit):
    filled.load()
    filled.dest.run(edit)
    assert counts(filled.load()) == (2, 0, 0)
    assert len(filled.source.slots()) == 1


def test_a_change_to_a_row_that_the_copy_has_lost_is_repaired(filled):
    filled.source.run(f"UPDATE t SET card = {LARGE.format('a')}")
    filled.load()
    filled.dest.run("DELETE FROM t WHERE id = 1")
    filled.source.run("UPDATE t SET v = 0 WHERE id = 1")
    assert filled.load()["repairs"] == 1
    assert filled.dest.rows("t") == filled.source.rows("t")


def test_ingestrs_options_are_taken(filled):
    options = "?dest_schema=raw&state_id=shop&slot=shop&binary=true&mode=batch&discover_interval=5s"
    uri = filled.source.log_uri.replace("postgresql", "postgres") + options
    filled.load(source_uri=uri, source_table=None, dest_table=None)
    assert filled.dest.rows("raw.u") == [(1, 1)]
    assert filled.source.slots() == ["shop"]
    assert filled.state("show", dest_table="raw.u")["states"][0]["source"] == "shop#public.u"


def test_the_users_publication_chooses_the_tables_and_is_left_alone(filled):
    filled.source.run("CREATE PUBLICATION theirs FOR TABLE u")
    theirs = ALL | {"source_uri": filled.source.log_uri + "?publication=theirs"}
    filled.follows("u", **theirs)
    filled.source.run("UPDATE u SET v = 2")
    filled.follows("u", **theirs)
    assert ("t",) not in filled.dest.tables()
    report_of(filled.capture("drop"))
    assert (filled.source.slots(), filled.source.published()) == ([], ["u"])


def test_a_killed_first_copy_resumes_table_by_table(filled):
    floodmark(*filled.arguments(jobs=1, **ALL), env={"KILL_AT": "after-commit"})
    assert filled.dest.tables() == [("_floodmark_state",), ("t",)]
    filled.source.run("DELETE FROM t WHERE id = 1")
    assert [counts(each) for each in filled.load(**ALL)["tables"]] == [(0, 0, 1), (1, 0, 0)]
    assert len(filled.source.slots()) == 1


def test_a_run_killed_before_its_first_commit_leaves_no_second_slot(filled):
    killed = floodmark(*filled.arguments(), env={"KILL_AT": "after-write"})
    assert killed.returncode == -signal.SIGKILL
    filled.load()
    assert len(filled.source.slots()) == 1


def test_a_table_that_fails_is_left_behind_and_catches_up(filled):
    filled.load(**ALL)
    filled.dest.run("ALTER TABLE t ADD CONSTRAINT small CHECK (v < 10)")
    filled.source.run("UPDATE t SET v = 10; UPDATE u SET v = 10")
    report = report_of(filled.run(**ALL), 1)
    assert [each["status"] for each in report["tables"]] == ["failed", "done"]
    filled.check("u")
    filled.dest.run("ALTER TABLE t DROP CONSTRAINT small")
    filled.follows("u", **ALL)
    assert filled.dest.rows("t", "v") == [(10,), (10,)]


def test_capture_status_and_drop(filled):
    position = filled.load(**ALL)["tables"][0]["position"]
    filled.source.run("UPDATE t SET v = 0")
    result = filled.capture("status")
    [slot] = report_of(result)["slots"]
    assert (slot["position"], slot["tables"]) == (position, ["public.t", "public.u"])
    assert 0 < slot["lag_bytes"] <= slot["retained_bytes"] and not slot["active"]
    assert filled.dest.name in slot["destination"] and SECRET not in result.stdout
    shown = floodmark("capture", "status", "--source-uri", filled.source.log_uri).stdout
    assert f"  position:    {position}" in shown

    filled.load(dest_table="second")
    assert "Choose one with --slot" in error_of(filled.capture("drop"), 2)
    report_of(filled.capture("drop", "--slot", slot["slot"]))
    report_of(filled.capture("drop"))
    assert filled.source.slots() == filled.source.rows("pg_publication") == []
    assert report_of(filled.capture("status"))["slots"] == []


def test_discover_says_each_tables_way_and_its_file_runs(filled, tmp_path):
    filled.source.run("CREATE TABLE bare (v int)")

    def ways(uri, *more):
        found = report_of(floodmark("discover", "--source-uri", uri, "--json", *more))
        return [table["method"] for table in found["tables"]]

    assert ways(filled.source.log_uri) == ["comparison", "log", "log"]
    assert ways(filled.source.uri) == [None, "row versions", "row versions"]
    assert ways(filled.source.uri, "--dest-uri", "mysql://localhost/x")[1] == "comparison"
    notes = floodmark("discover", "--source-uri", filled.source.uri).stderr
    assert "REPLICA IDENTITY FULL" in notes and "add +cdc" in notes

    file, env = tmp_path / "shop.yaml", {"SOURCE_URI": filled.source.log_uri}
    floodmark("discover", "--yaml", file, env=env)
    file.write_text(file.read_text() + "flush-records: 1\n")
    run = ["run", file, "--dest-uri", filled.dest.uri, "--json"]
    report_of(floodmark(*run, env=env))
    filled.source.run("UPDATE u SET v = 2", "UPDATE u SET v = 3")
    tables = report_of(floodmark(*run, env=env))["tables"]
    assert [table["method"] for table in tables] == ["comparison", "log", "log"]
    assert tables[2]["commits"] == 2
    assert floodmark("verify", file, "--dest-uri", filled.dest.uri, env=env).returncode == 0
    runs = report_of(floodmark("history", "--json", "--dest-uri", filled.dest.uri))["runs"]
    assert [run["rows_updated"] for run in runs if run["table"] == "public.u"] == [2, 0]


@pytest.mark.parametrize("strategy", ["cdc", "scd2"])
def test_a_bad_value_that_stays_in_the_log_does_not_block_the_table(capture, strategy):
    both = capture("duckdb")
    both.source.run("CREATE TABLE t (id int PRIMARY KEY, v numeric(9,2))")
    both.load(strategy=strategy)
    both.source.run("INSERT INTO t VALUES (1, 'NaN')")
    assert "id" in both.fails(strategy=strategy)
    both.source.run("UPDATE t SET v = 1")
    if strategy == "scd2":
        assert "floodmark state reset --dest-table t" in both.fails(strategy=strategy)
        both.state("reset")
    both.load(strategy=strategy)
    both.check()


def test_keys_that_a_conversion_makes_one_fail_the_run(log):
    log.source.run("CREATE TABLE t (id text PRIMARY KEY)", "INSERT INTO t VALUES ('1')")
    log.load(columns="id:int")
    log.source.run("INSERT INTO t VALUES ('01')")
    assert "--columns" in log.fails(columns="id:int")


def test_a_deferrable_foreign_key_holds_at_the_commit(filled):
    filled.load(**ALL)
    filled.dest.run("ALTER TABLE u ADD FOREIGN KEY (v) REFERENCES t DEFERRABLE")
    filled.source.run("INSERT INTO t VALUES (3); UPDATE u SET v = 3; DELETE FROM t WHERE id = 1")
    filled.follows("u", **ALL)
    assert filled.dest.rows("t", "id") == [(2,), (3,)]
