"""Every type gives the same value by the binlog as by a SELECT."""

import json
import os
import random
import struct

import pytest

from command import counts

SEED = os.environ.get("TEST_SEED", "1")
ROWS = 150
LETTERS = "aZ 09'\"\\,{}[]~\t\n\x7f\x01éßñØ€ЖΩשع中文日本語한ｱ😀"
LABELS = ["", "a b", "it's", "back\\\\slash", "é", "7", *(f"l{i}" for i in range(300))]


def text(dice, most=12):
    return "".join(dice.choices(LETTERS, k=dice.randint(0, most)))


def quoted(value):
    return f"CONVERT(X'{value.encode().hex()}' USING utf8mb4)"


def blob(dice, most):
    return f"X'{bytes(dice.choices([0, 0, 32, 255, *range(256)], k=dice.randint(0, most))).hex()}'"


def digits(dice, most):
    return "".join(dice.choices("0123456789", k=dice.choice([most, dice.randint(0, most)]))) or "0"


def real(dice, code):
    while True:
        value = struct.unpack(code, dice.randbytes(struct.calcsize(code)))[0]
        if dice.random() < 0.6:
            value = float(f"{dice.choice('+-')}{digits(dice, 17)}e{dice.randint(-34, 18)}")
        if abs(value) < (1e38 if code == "f" else 1e308):
            return value


def clock(dice, hours=23):
    parts = [dice.choice([0, most, dice.randint(0, most)]) for most in (hours, 59, 59)]
    return "{:02}:{:02}:{:02}.".format(*parts) + digits(dice, 6)


def day(dice, first=1, last=9998):
    return f"{dice.randint(first, last):04}-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}"


def document(dice, depth=0):
    kind = dice.randrange(8 if depth < 3 else 6)
    if kind >= 6:
        items = [document(dice, depth + 1) for _ in range(dice.randint(0, 4))]
        return items if kind == 6 else {text(dice): item for item in items}
    whole = dice.choice([1, -1]) * 2 ** dice.randint(0, 63) - dice.randint(0, 1)
    long = "x" * dice.choice([200, 200, 70_000]) * (dice.random() < 0.2)
    return [
        dice.choice([None, True, False]),
        whole,
        abs(whole) * 2 - 1,
        real(dice, "d"),
        text(dice),
        long,
    ][kind]


def sql_document(dice):
    """JSON keeps these in SQL's own types."""
    decimal = f"CAST(-{digits(dice, 20)}.{digits(dice, 9)} AS DECIMAL(40, {dice.randint(0, 12)}))"
    times = f"TIME '-{clock(dice, 837)}', DATE '{day(dice)}', TIMESTAMP '{day(dice)} {clock(dice)}'"
    return f"JSON_ARRAY({decimal}, {times}, {blob(dice, 120)}, CAST(5 AS UNSIGNED), b'101')"


def address(dice):
    words = [dice.choice([0, 0, 0, 0xFFFF, dice.randrange(65536)]) for _ in range(8)]
    return "'" + ":".join(f"{word:x}" for word in words) + "'"


def numbers():
    types = {}
    for name, bits in {
        "tinyint": 8,
        "smallint": 16,
        "mediumint": 24,
        "int": 32,
        "bigint": 64,
    }.items():
        for sign, low in (("", -(2 ** (bits - 1))), (" unsigned", 0)):
            ends = [low, low + 2**bits - 1]
            types[name + sign] = lambda dice, ends=ends: dice.choice([*ends, dice.randint(*ends)])
    for bits in (1, 7, 8, 9, 33, 64):
        types[f"bit({bits})"] = lambda dice, bits=bits: dice.getrandbits(bits)
    for whole, scale in ((1, 0), (0, 5), (9, 9), (10, 2), (18, 0), (20, 18), (35, 30), (65, 0)):
        types[f"decimal({whole + scale}, {scale})"] = lambda dice, whole=whole, scale=scale: (
            f"{dice.choice('+-')}{digits(dice, whole)}.{digits(dice, scale)}"
        )
    types["decimal(8, 2) zerofill"] = lambda dice: f"{digits(dice, 6)}.{digits(dice, 2)}"
    types["decimal(3, 3) zerofill"] = lambda dice: f"0.{digits(dice, 3)}"
    types["int zerofill"] = types["float(7, 2)"] = lambda dice: digits(dice, 4)
    types["float"] = lambda dice: f"{real(dice, 'f'):.9e}"
    types["double"] = lambda dice: f"{real(dice, 'd'):.17e}"
    types["year"] = lambda dice: dice.choice([0, 1901, 2155, dice.randint(1901, 2155)])
    return types


def times(is_text):
    """Only text holds a zero date, or a time outside one day."""

    def odd(dice, usual, *others):
        return f"'{dice.choice([usual, usual, *others]) if is_text else usual}'"

    types = {"date": lambda dice: odd(dice, day(dice), "0000-00-00", "2024-05-00")}
    for places in range(7):
        types[f"time({places})"] = lambda dice: odd(
            dice, clock(dice, 22), f"-{clock(dice, 0)}", f"-{clock(dice, 837)}", "838:59:59"
        )
        types[f"datetime({places})"] = lambda dice: odd(dice, f"{day(dice)} {clock(dice)}", "0")
        types[f"timestamp({places}) NULL"] = lambda dice: odd(
            dice, f"{day(dice, 1971, 2037)} {clock(dice)}", "0"
        )
    return types


def strings(source):
    def labels(count):
        return ", ".join("'" + label.replace("'", "''") + "'" for label in LABELS[:count])

    types = {f"enum({labels(n)})": lambda dice, n=n: dice.randint(0, n) for n in (5, 300)}
    types |= {f"set({labels(n)})": lambda dice, n=n: dice.getrandbits(n) for n in (5, 20, 64)}
    for name in ("binary(9)", "varbinary(300)", "tinyblob", "blob", "mediumblob", "longblob"):
        types[name] = lambda dice: blob(dice, 9)
    for name in ("char(3)", "char(100)", "varchar(20)", "varchar(500)", "tinytext", "longtext"):
        types[f"{name} CHARSET utf8mb4"] = lambda dice: quoted(text(dice))
    types["json"] = lambda dice: quoted(json.dumps(document(dice)))
    types["geometry"] = lambda dice: f"LINESTRING(POINT({dice.random()}, 1), POINT(2, 3))"
    types["point"] = lambda dice: f"POINT({dice.random()}, {dice.random()})"
    if source.is_mariadb:
        types["uuid"] = lambda dice: (
            f"'{dice.randbytes(6).hex()}{dice.choice('147')}00080{digits(dice, 9):0<14}'"
        )
        types["inet4"] = lambda dice: f"'{dice.randrange(256)}.1.0.{dice.choice([0, 255])}'"
        types["inet6"] = address
        return types
    types["json NULL"] = sql_document
    if source.value("SELECT VERSION()") >= "9":
        types["vector(3)"] = lambda dice: f"STRING_TO_VECTOR('[{dice.random()}, -1e30, 0]')"
    return types


def charsets(source):
    """Half the values are any bytes, of which the server keeps those that are characters."""

    def value(dice, name):
        raw = f"CAST(X'{dice.randbytes(4).hex()}' AS CHAR CHARACTER SET {name})"
        return (
            quoted(text(dice))
            if (name.startswith(("u", "utf")) and name != "ujis") or dice.random() < 0.5
            else raw
        )

    types = {}
    for name, *_ in source.query("SHOW CHARACTER SET WHERE Charset <> 'binary'"):
        for kind in ("char(12)", "text"):
            types[f"{kind} CHARSET {name}"] = lambda dice, name=name: value(dice, name)
    return types


@pytest.mark.sampled
@pytest.mark.parametrize("is_text", [False, True], ids=["typed", "as text"])
@pytest.mark.parametrize("kind", ["numbers", "times", "strings", "charsets"])
def test_random_values_give_the_same_table_by_log_as_by_select(binlog, database, kind, is_text):
    source, dice = binlog.source, random.Random(f"{kind} {SEED}")
    binlog.dest = database("duckdb")
    makers = {"numbers": numbers, "times": lambda: times(is_text)}
    makers |= {"strings": lambda: strings(source), "charsets": lambda: charsets(source)}
    types = makers[kind]()
    declared = ", ".join(f"c{i} {name}" for i, name in enumerate(types))
    source.run(f"CREATE TABLE t (id int PRIMARY KEY, {declared})")
    textual = [
        i
        for i, name in enumerate(types)
        if not any(part in name for part in ("bin", "blob", "geo", "point"))
    ]
    # With no value to show its SRID, a geometry is binary in the table that the log fills.
    shapes = [f"c{i}:binary" for i, name in enumerate(types) if "geo" in name or "point" in name]
    options = {"columns": shapes + [f"c{i}:text" for i in textual if is_text]}
    binlog.load(**options)

    def row(key):
        values = ["NULL" if dice.random() < 0.1 else str(make(dice)) for make in types.values()]
        return f"({key}, {', '.join(values)})"

    source.run(*(f"INSERT IGNORE INTO t VALUES {row(key)}" for key in range(ROWS)))
    source.run("UPDATE t SET id = id + 1000 WHERE id % 3 = 0")
    report = binlog.load(**options)
    assert (report["method"], report["repairs"], counts(report)) == ("log", 0, (ROWS, 0, 0))
    binlog.load(source_uri=source.uri, dest_table="selected", **options)
    assert binlog.dest.types("t") == binlog.dest.types("selected")
    for i, name in enumerate(types):
        columns = f"id, CAST(c{i} AS VARCHAR)"
        assert binlog.dest.rows("t", columns) == binlog.dest.rows("selected", columns), name
        assert binlog.dest.value(f"SELECT count(c{i}) FROM t") > ROWS / 3, name


def test_the_values_that_other_readers_garble_arrive_as_the_server_gives_them(binlog):
    binlog.source.run(
        "CREATE TABLE t (id tinyint unsigned PRIMARY KEY, size enum('s', 'm'), "
        "latin text CHARSET latin1, wide text CHARSET utf16, price decimal(8, 2), at datetime(3))"
    )
    binlog.follows()
    binlog.source.run("INSERT t VALUES (222, 'm', 'é€', '😀', -0.5, '2024-02-29 01:02:03.456')")
    binlog.follows()
    question = "SELECT id, size, latin || wide, (price * 2)::text, extract(ms FROM at)::int FROM t"
    assert binlog.dest.query(question) == [(222, "m", "é€😀", "-1.00", 3456)]


def test_a_label_that_is_added_needs_no_repair_and_one_that_moves_does(binlog):
    binlog.source.run("CREATE TABLE t (id int PRIMARY KEY, e enum('a', 'b'))")
    binlog.follows()
    grow = "ALTER TABLE t MODIFY e enum('a', 'b', 'c')"
    binlog.source.run("INSERT t VALUES (1, 'b')", grow, "INSERT t VALUES (2, 'c')")
    binlog.follows()
    binlog.source.run("INSERT t VALUES (3, 'a')", "ALTER TABLE t MODIFY e enum('c', 'b', 'a')")
    binlog.repairs("redefined")


def test_a_zero_date_in_the_log_is_treated_as_in_a_select(binlog):
    binlog.source.run("CREATE TABLE t (id int PRIMARY KEY, day date)")
    binlog.follows()
    binlog.source.run("INSERT INTO t VALUES (1, '0000-00-00')")
    assert "zero_dates=null" in binlog.fails()
    report = binlog.load(source_uri=binlog.source.log_uri + "?zero_dates=null")
    assert report["repairs"] == 0 and "1 zero dates" in report["stderr"]
    assert binlog.dest.rows("t") == [(1, None)]
