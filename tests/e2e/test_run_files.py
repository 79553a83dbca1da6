"""The YAML file of run and verify."""

import pytest

from command import error_of, floodmark, report_of

ENDS = "source-uri: ${SHOP}\ndest-uri: ${LAKE}\n"
FILE = """\
version: 1
jobs: 2
defaults:
  dest-table: raw.*
  incremental-strategy: merge
  incremental-key: id
  mask: v:stars
exclude: [tmp_*]
tables:
  - "*"
  - &whole
    source-table: b
    incremental_strategy: cdc
    incremental-key:
    strip-nul: yes
    mask: {w: "fixed:${WORD}"}
  - <<: *whole
    source-table: "query:SELECT id, '$${x}' AS w FROM a"
    dest-table: third
    primary-key: [id]
    mask: ~
"""


@pytest.fixture
def run(light, tmp_path):
    for name in ("a", "b", "tmp_c"):
        light.source.run(
            f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, v TEXT, w TEXT)",
            f"INSERT INTO {name} VALUES (1, 'xy', 'z')",
        )
    usual = {"SHOP": light.source.uri, "LAKE": light.dest.uri, "WORD": "gone"}

    def with_file(text, *flags, command="run", **variables):
        (tmp_path / "shop.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return floodmark(command, "shop.yaml", *flags, env=usual | variables, cwd=tmp_path)

    return with_file


def test_each_table_gets_the_defaults_and_its_own_settings(run, light):
    report = report_of(run(ENDS + FILE, "--json"))
    assert [(table["table"], table["strategy"]) for table in report["tables"]] == [
        ("raw_a", "merge"),
        ("raw_b", "cdc"),
        ("third", "cdc"),
    ]
    assert light.dest.rows("raw_a") == [(1, "**", "z")]
    assert light.dest.rows("raw_b") == [(1, "**", "gone")]
    assert light.dest.rows("third") == [(1, "${x}")]
    assert "3 of 3 tables equal" in run(ENDS + FILE, command="verify").stdout
    light.source.run("UPDATE a SET w = 'new'")
    result = run(ENDS + FILE, command="verify")
    assert result.returncode == 3 and "a: not equal" in result.stdout
    assert run(ENDS + FILE, "--only", "b,third", command="verify").returncode == 0
    assert run(ENDS + FILE, "--only", "a", "--full-refresh").returncode == 0
    assert light.dest.rows("raw_a", "w") == [("new",)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_file_is_read_however_it_was_saved(run, encoding, line_end):
    text = ("---\n" + ENDS + FILE).replace("\n", line_end).encode(encoding)
    assert len(report_of(run(text, "--json", "--dry-run"))["tables"]) == 3


def test_a_flag_wins_over_the_file_and_the_file_over_a_variable(run, light, database):
    other = database("sqlite")
    assert run(ENDS + "tables: [a]", DESTINATION_URI=other.uri).returncode == 0
    assert other.tables() == [] and light.dest.rows("a")
    assert run(ENDS + "tables: [b]", "--dest-uri", other.uri).returncode == 0
    assert other.rows("b") and ("b",) not in light.dest.tables()
    assert (
        run("tables: [a]", SOURCE_URI=light.source.uri, DESTINATION_URI=other.uri).returncode == 0
    )
    assert other.rows("a")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (
            "tables:\n  - source-table: a\n    incremental-kye: id",
            5,
            "Did you mean incremental-key",
        ),
        ("tabels: [a]", 3, "unknown key tabels"),
        ("where: x\ntables: [a]", 3, "belongs under defaults"),
        ("defaults:\n  jobs: 2\ntables: [a]", 4, "belongs at the top"),
        ("defaults:\n  step: 1\n  step: 2\ntables: [a]", 5, "given twice"),
        ("defaults:\n  incremental-strategy: marge\ntables: [a]", 4, "merge"),
        ("defaults:\n  mask: v:hsah\ntables: [a]", 4, "no known algorithm"),
        ("tables:\n  - source-table: a\n    where: ${NOT_SET}", 5, "NOT_SET"),
        ("tables:\n  - source-table: a\n    where: ''", 5, "empty"),
        ("tables:\n  - source-table: a\n    where: [x, y]", 5, "one value"),
        ("tables:\n  - source-table: a\n    full-refresh: maybe", 5, "true"),
        ("tables:\n  - dest-table: a", 4, "no source-table"),
        ("tables:\n  a: {}", 4, "must be a list"),
        ("tables:\n  - *.*", 4, "Put quotes around"),
        ("tables: [a\njobs: 1", 4, "not valid YAML"),
        ("version: 2\nnew-key: 1", 3, "reads version 1"),
    ],
)
def test_a_fault_is_refused_with_its_line(run, light, text, line, cause):
    message = error_of(run(ENDS + text), 2)
    assert f"shop.yaml, line {line}: " in message and cause in message
    assert light.dest.tables() == []


def test_only_and_exclude_reach_named_tables_and_queries(run):
    text = ENDS + "tables: [a, b, {source-table: 'query:SELECT 1 AS n', dest-table: raw.one}]"

    def taken(*flags):
        return [table["table"] for table in report_of(run(text, "--json", *flags))["tables"]]

    assert taken("--exclude", "b*") == ["a", "raw_one"]
    assert taken("--only", "one") == ["raw_one"]


def test_the_file_may_name_a_metrics_file_in_the_working_folder(run, tmp_path):
    assert report_of(run(ENDS + "metrics-file: shop.prom\ntables: ['*']", "--json"))["stderr"] == ""
    assert 'floodmark_run_success{run="shop"} 1' in (tmp_path / "shop.prom").read_text()


def test_other_misuse_is_refused(run):
    assert "line 1: source-uri uses ${NO}" in error_of(run("source-uri: ${NO}\ntables: [a]"), 2)
    assert "names no source" in error_of(run("tables: [a]"), 2)
    assert "must be a list" in error_of(run(""), 2)
    assert "first document" in error_of(run(ENDS + "tables: [a]\n---\ntables: [b]"), 2)
    assert "cannot be combined" in error_of(run(ENDS + FILE, "--where", "id", command="verify"), 2)
    assert "No such file" in error_of(floodmark("run", "/no/such.yaml"), 2)
    assert "needs a file" in error_of(floodmark("run"), 2)


@pytest.mark.parametrize(("name", "cause"), [("b*", "Put b* before it"), ("bb", "does not exist")])
def test_a_pattern_does_not_load_a_table_past_its_masks(run, light, name, cause):
    text = ENDS + "tables: ['*', {source-table: NAME, mask: 'v:redact'}]"
    assert cause in error_of(run(text.replace("NAME", name)), 2) and light.dest.tables() == []
    assert len(report_of(run(text.replace("NAME", "B"), "--json"))["tables"]) == 3
    assert light.dest.rows("b", "v") == [("REDACTED",)]


def test_a_run_names_the_tables_that_its_file_lacks_or_its_source_has_lost(run, light):
    listed = ENDS + "exclude: [tmp_*]\ntables: [a, b]\n"
    assert "warning" not in report_of(run(listed, "--json"))["stderr"]
    light.source.run("CREATE TABLE fresh (id INTEGER)")
    assert "the run file lacks: fresh." in report_of(run(listed, "--json"))["stderr"]
    light.source.run("DROP TABLE b")
    warnings = report_of(run(ENDS + "tables: ['*']\n", "--json"))["stderr"]
    assert "the destination still holds: b (in b)" in warnings and "lacks" not in warnings
