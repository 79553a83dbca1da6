"""Writes the dumps in this folder with a floodmark binary. README.md gives the command."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

os.environ["TEST_BINARY"] = sys.argv[1]
sys.path.insert(0, str(Path(__file__).parents[2] / "e2e"))

import database_servers
import dumps
import released
from command import flags, floodmark, report_of
from released import FIRST, SECOND, fill, ingest
from topics import Topic


def save(name, text, places):
    for placeholder, place in places.items():
        text = text.replace(place, placeholder)
    assert tempfile.gettempdir() not in text and "127.0.0.1" not in text, name
    (released.DATA / name).write_text(text)


def load_twice(source, dest, table, **options):
    for rows in (FIRST, SECOND):
        fill(source, "t" if options.get("source_table") == "t" else table, rows)
        report_of(ingest(source, dest, table, **options))


def leave_a_mark_set_by_hand(source, dest):
    load_twice(source, dest, "by_hand", strategy="replace")
    where = flags(dest_uri=dest.uri, dest_table="by_hand", value=40)
    report_of(floodmark("state", "set", "--json", *where))


def leave_a_hold(source, dest):
    """Row 3 is in a transaction that is still open when the mark passes it."""
    fill(source, "held", [(1, "a", 10), (2, "b", 20)])
    report_of(ingest(source, dest, "held", **released.HELD))
    with source.session(autocommit=False) as slow:
        slow.execute("INSERT INTO held VALUES (3, 'late', 30)")
        source.insert("held", (4, "d", 40))
        assert report_of(ingest(source, dest, "held", **released.HELD))["mark"] == 4


def leave_a_backfill(source, dest):
    """Its third step fails."""
    fill(source, "backfill", [(1, "1", 10), (2, "2", 20), (3, "three", 30), (4, "4", 40)])
    assert "'three'" in ingest(source, dest, "backfill", **released.BACKFILL).stderr


def leave_a_ledger(inbox, source, dest):
    inbox.mkdir(exist_ok=True)
    for name, content in released.FILES.items():
        (inbox / name).write_text(content)
    report_of(ingest(source, dest, "by_file", source_uri=f"file://{inbox}/", **released.BY_FILE))


def write_destination(engine, new, folder):
    source, postgres, dest = new("sqlite"), new("postgres"), new(engine)
    for table in released.strategy_loads(engine):
        load_twice(source, dest, table, **released.STRATEGY_LOADS[table])
    load_twice(source, dest, "masked", **released.MASKED)
    load_twice(source, dest, "named", **released.NAMED)
    load_twice(source, dest, "by_time", **released.BY_TIME)
    leave_a_mark_set_by_hand(source, dest)
    leave_a_hold(postgres, dest)
    leave_a_backfill(source, dest)
    leave_a_ledger(folder / "inbox", source, dest)
    if engine == "delta":
        leave_a_delta_checkpoint(source, dest)
    places = released.places_of(source, postgres) | {"<inbox>": str(folder / "inbox")}
    save(dumps.file_name(engine), dumps.dump(dest), places)


def leave_a_delta_checkpoint(source, dest):
    """The log is cleaned up as other tools do it, so that only its checkpoint holds the state."""
    for ts in range(10, 21):
        fill(source, "checkpointed", [(1, "a", 5), (2, "b", ts)])
        report_of(ingest(source, dest, "checkpointed", **released.CHECKPOINTED))
    dest.path = f"{dest.root}/checkpointed"
    for commit in dest.log()[:-1]:
        os.remove(commit)
    live = [Path(uri).name for uri in dest.table().file_uris()]
    for part in dest.parts():
        if Path(part).name not in live:
            os.remove(part)


def write_sources(new, server):
    dest, sources = new("sqlite"), [new(engine) for engine in released.SOURCES]
    for source in sources:
        load_twice(source, dest, f"from_{source.engine}", **released.FROM_SOURCE)
    topic = Topic(server("kafka"))
    topic.send("a", "b")
    topic.send("c", partition=1)
    report_of(ingest(topic, dest, "from_kafka", source_table=topic.name))
    places = released.places_of(*sources) | released.places_of_topic(topic)
    save("sources.sql", dumps.dump(dest), places)


def write_types(new):
    for engine in released.TYPED_INTO:
        source, dest = new("postgres"), new(engine)
        source.run(*released.TYPED)
        for table, options in released.typed_loads(engine).items():
            report_of(ingest(source, dest, table, **released.FROM_TYPED, **options))
        save("types_" + dumps.file_name(engine), dumps.dump(dest), released.places_of(source))
    dest = new("sqlite")
    for engine, statement in released.OTHER_TYPED.items():
        source = new(engine)
        source.run(statement)
        report_of(ingest(source, dest, f"from_{engine}", **released.other_typed_load(source)))
    save("types_of_others.sql", dumps.dump(dest), {})


def write_run_files(new, folder):
    source, dest = new("sqlite"), new("sqlite")
    places = released.places_of(source)
    released.fill_shop(source, FIRST)
    discovered = floodmark("discover", "--yaml", "--source-uri", source.uri)
    save("discovered.yaml", discovered.stdout, places)
    for rows in (FIRST, SECOND):
        released.fill_shop(source, rows)
        for name in ("discovered.yaml", "by_hand.yaml"):
            (folder / name).write_text(released.read(name, places))
            report_of(floodmark("run", folder / name, "--json", "--dest-uri", dest.uri))
    save("run_files.sql", dumps.dump(dest), places)


def main():
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(database_servers.on_demand())

        def new(engine):
            return stack.enter_context(released.new_database(engine, folder, server))

        for engine in released.DESTINATIONS:
            write_destination(engine, new, folder)
        write_sources(new, server)
        write_run_files(new, folder)
        write_types(new)


main()
