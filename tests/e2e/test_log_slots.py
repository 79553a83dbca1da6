"""A slot keeps the log for every table that needs it, and for nobody else."""

import shutil

import pytest

from command import counts, floodmark, report_of
from logs import ALL, Capture


@pytest.fixture
def both(capture):
    made = capture("sqlite")
    made.source.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    return made


def test_two_copies_of_one_table_wait_for_each_other(both, tmp_path):
    mirror = "tables:\n- {source-table: t, dest-table: t}\n"
    changes = "- {source-table: t, dest-table: changes, incremental-strategy: append}\n"
    ends = ["--source-uri", both.source.log_uri, "--dest-uri", both.dest.uri, "--json"]
    for key, text in enumerate([mirror + changes, mirror, mirror + changes], 2):
        both.source.run(f"INSERT INTO t VALUES ({key})")
        (tmp_path / "shop.yaml").write_text(text)
        report_of(floodmark("run", tmp_path / "shop.yaml", *ends))
    assert both.dest.rows("changes", "id") == both.source.rows("t")


def test_a_full_refresh_that_is_refused_leaves_the_table_its_log(both):
    both.load(strategy="append")
    both.source.run("INSERT INTO t VALUES (2)")
    assert both.run(strategy="append", full_refresh=True, mask="nothing:hash").returncode == 2
    assert counts(both.load(strategy="append")) == (1, 0, 0)


def test_a_copied_destination_does_not_take_the_originals_changes(both, database):
    both.load()
    [slot] = both.source.slots()
    copy = Capture(both.source, database("sqlite"))
    shutil.copy(both.dest.path, copy.dest.path)
    both.source.run("INSERT INTO t VALUES (2)")
    assert f"add slot={slot}" in copy.refuses()
    copy.repairs("it followed the slot", source_uri=both.source.log_uri + "?slot=second")
    both.follows()


def test_a_destination_that_has_moved_keeps_its_slot_once_that_is_named(both, database):
    both.load()
    [slot] = both.source.slots()
    named = {"source_uri": f"{both.source.log_uri}?slot={slot}"}
    moved = Capture(both.source, database("sqlite"))
    assert "serves another destination" in moved.refuses(**named)
    shutil.move(both.dest.path, moved.dest.path)
    moved.follows(**named)
    moved.follows()


def test_a_slot_that_is_left_without_tables_is_named(both):
    both.load()
    [slot] = both.source.slots()
    both.dest.path.unlink()
    assert f"capture drop --slot {slot}" in both.load(**ALL)["stderr"]
    report_of(both.capture("drop", "--slot", slot))
    [slot] = both.source.slots()
    plain = {"source_uri": both.source.uri, "strategy": "cdc"}
    assert f"capture drop --slot {slot}" in both.load(**plain)["stderr"]


def test_a_damaged_table_does_not_cost_a_left_out_one_its_log(capture):
    both = capture("delta")
    both.source.run(*(f"CREATE TABLE {name} (id int PRIMARY KEY)" for name in "tu"))
    every = ALL | {"strategy": "append"}
    both.load(**every)
    both.dest.store.system.create_dir(f"{both.dest.root}/damaged/_delta_log")
    both.dest.store.put(f"{both.dest.root}/damaged/_delta_log/{0:020}.json", b"not JSON")
    both.source.run("INSERT INTO t VALUES (1)")
    both.load(only="u", **every)
    both.load(**every)
    assert both.dest.rows("t", "id") == [(1,)]
