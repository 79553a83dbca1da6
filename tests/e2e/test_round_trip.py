"""Random values of every supported type, through each pair of engines and back."""

import random
import struct
import uuid

import pytest

from command import Pipe, counts

ROWS = 200


def digits(dice, count):
    return "".join(
        dice.choice("0019" if dice.random() < 0.5 else "0123456789") for _ in range(count)
    )


def integer(bits):
    def make(dice):
        top = 2 ** dice.choice([3, bits - 1])
        return dice.choice([-top, top - 1, dice.randrange(-top, top)])

    return make


def decimal(whole, scale):
    def make(dice):
        number = int("0" + digits(dice, dice.randint(0, whole + scale)))
        text = str(number).zfill(scale + 1)
        sign = dice.choice(["", "-"]) if number else ""
        return sign + (f"{text[:-scale]}.{text[-scale:]}" if scale else text)

    return make


def floating(code):
    def make(dice):
        value = struct.unpack(code, dice.randbytes(struct.calcsize(code)))[0]
        value = dice.choice(
            [value, value, value, 0.0, 0.5, float("inf"), float("-inf"), float("nan")]
        )
        return "NaN" if value != value else value

    return make


def text(dice):
    return "".join(dice.choices("a7 '\"\\\t\n,{}é名😀\x7f\ufeff", k=dice.randrange(8)))


def date(dice):
    year = dice.choice([1, 1582, 1969, 2000, 9999, 12000, dice.randint(1, 9999)])
    return f"{year:04}-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}"


def time(dice):
    fraction = dice.choice(["", f".{dice.randrange(1, 10**6):06}"])
    return f"{dice.randrange(24):02}:{dice.randrange(60):02}:{dice.randrange(60):02}{fraction}"


def or_infinite(make):
    return lambda dice: (
        dice.choice(["infinity", "-infinity"]) if dice.random() < 0.05 else make(dice)
    )


def interval(dice, engine):
    months, days, seconds = (dice.randint(-9999, 9999) for _ in range(3))
    if engine == "sqlite":
        return f"P{months}M{days}DT{seconds}.000001S"
    return f"{months} months {days} days {seconds} seconds 1 microseconds"


def columns(engine):
    """The type in each engine, and a maker of values in the spelling that floodmark keeps."""
    pick = ["postgres", "sqlite", "duckdb"].index(engine)
    table = [
        (["boolean"] * 3, lambda dice: dice.random() < 0.5),
        (["smallint"] * 3, integer(16)),
        (["integer"] * 3, integer(32)),
        (["bigint"] * 3, integer(64)),
        (["real"] * 3, floating("f")),
        (["float8", "real", "double"], floating("d")),
        (["numeric(12,2)", "decimal_text(12,2)", "decimal(12,2)"], decimal(10, 2)),
        (["numeric(38,7)", "decimal_text(38,7)", "decimal(38,7)"], decimal(31, 7)),
        (["numeric(5,5)", "decimal_text(5,5)", "decimal(5,5)"], decimal(0, 5)),
        (
            ["numeric", "decimal_text", "hugeint"],
            decimal(38, 0) if engine == "duckdb" else decimal(50, 21),
        ),
        (["text"] * 3, text),
        (["bytea", "blob", "blob"], lambda dice: dice.randbytes(dice.randrange(5))),
        (["date"] * 3, or_infinite(date)),
        (["time"] * 3, time),
        (["timestamp"] * 3, or_infinite(lambda dice: f"{date(dice)} {time(dice)}")),
        (["timestamptz"] * 3, or_infinite(lambda dice: f"{date(dice)} {time(dice)}+00:00")),
        (["interval", "duration_text", "interval"], lambda dice: interval(dice, engine)),
        (["uuid"] * 3, lambda dice: str(uuid.UUID(bytes=dice.randbytes(16)))),
        (["jsonb", "json_text", "json"], lambda dice: f'{{"n": [{decimal(25, 9)(dice)}, null]}}'),
    ]
    return [(kinds[pick], make) for kinds, make in table]


@pytest.mark.sampled(count=3)
def test_random_values_come_back_unchanged(pair, database, request):
    dice = random.Random(request.node.name)
    home = pair.source
    kinds, makers = zip(*columns(home.engine), strict=True)
    names = [f"c{i}" for i in range(len(kinds))]
    definition = ", ".join(f"{name} {kind}" for name, kind in zip(names, kinds, strict=True))
    home.run(f"CREATE TABLE t (id integer PRIMARY KEY, {definition})")
    home.insert(
        "t",
        *[
            (row, *[None if dice.random() < 0.1 else make(dice) for make in makers])
            for row in range(ROWS)
        ],
    )

    pair.load()
    pair.verify()
    assert counts(pair.load(strategy="cdc")) == (0, 0, 0)
    back = Pipe(pair.dest, database(home.engine))
    back.load()

    def as_stored(where):
        if home.engine == "sqlite":
            return where.query("SELECT * FROM t ORDER BY id")
        # A type may come back wider, or as text. Its values must be the original type's.
        cast = [
            f"CAST(CAST({name} AS {kind}) AS TEXT)" for name, kind in zip(names, kinds, strict=True)
        ]
        return where.query(f"SELECT {', '.join(cast)} FROM t ORDER BY id")

    assert as_stored(back.dest) == as_stored(home)


def plain_types(dice):
    """DuckDB's types, and makers of their values as SQL."""
    skipped = ("hugeint", "json", "interval", "time", "date", "timestamp", "timestamptz")
    makers = {kind: make for kind, make in columns("duckdb") if kind not in skipped}
    makers |= {"date": lambda dice: f"19{dice.randint(10, 99)}-02-28", "time": time}
    makers |= {"timestamptz": lambda dice: f"2025-03-01 {time(dice)}+00"}
    makers |= {"json": lambda dice: f'{{"n":[{dice.randrange(9)},null]}}'}
    makers |= {"interval": lambda dice: interval(dice, "duckdb")}
    return dice.choice(list(makers.items()))


def nested(dice, depth):
    """A random type, and a maker of its values as SQL."""
    shape = (
        dice.choice(["list", "struct", "map"] + ["plain"] * depth * depth) if depth < 3 else "plain"
    )
    if shape == "plain":
        kind, make = plain_types(dice)

        def spell(value):
            printed = "".join(f"\\x{byte:02x}" for byte in value) if kind == "blob" else str(value)
            return "'" + printed.replace("'", "''") + f"'::{kind}"

        return kind, lambda: spell(make(dice))
    parts = [nested(dice, depth + 1) for _ in range(dice.randint(1, 3) if shape == "struct" else 1)]

    def part(i=0):
        return "NULL" if dice.random() < 0.15 else parts[i][1]()

    def some():
        return range(dice.randrange(3))

    if shape == "list":
        return f"{parts[0][0]}[]", lambda: f"[{', '.join(part() for _ in some())}]"
    if shape == "map":
        return (
            f"map(int, {parts[0][0]})",
            lambda: f"MAP {{{', '.join(f'{i}: {part()}' for i in some())}}}",
        )
    names = ['"order"', '"Ü b"', "n"][: len(parts)]
    fields = ", ".join(f"{name} {kind}" for name, (kind, _) in zip(names, parts, strict=True))
    return (
        f"struct({fields})",
        lambda: f"{{{', '.join(f'{name}: {part(i)}' for i, name in enumerate(names))}}}",
    )


@pytest.mark.sampled(count=3)
@pytest.mark.parametrize(
    "there",
    ["duckdb", "postgres", "sqlite", "delta", "iceberg", "parquet", "arrow", "mysql", "clickhouse"],
)
def test_random_nested_values_come_back_unchanged(pipe, database, there):
    dice = random.Random(there)
    out = pipe("duckdb", there)
    kinds, makers = zip(*(nested(dice, 0) for _ in range(25)), strict=True)
    definition = ", ".join(f"c{i} {kind}" for i, kind in enumerate(kinds))
    out.source.run(f"CREATE TABLE t (id int PRIMARY KEY, {definition})")
    for_row = [lambda make=make: "NULL" if dice.random() < 0.01 else make() for make in makers]
    out.source.run(
        *(
            f"INSERT INTO t VALUES ({row}, {', '.join(make() for make in for_row)})"
            for row in range(30)
        )
    )

    out.load()
    out.verify()
    if there not in ("parquet", "arrow"):
        assert counts(out.load(strategy="cdc")) == (0, 0, 0)
    back = Pipe(out.dest, database("duckdb"))
    back.load(columns=[f"c{i}:{kind}" for i, kind in enumerate(kinds)])
    # JSON's spaces may differ.
    printed = ", ".join(
        f"regexp_replace(c{i}::text, '([:,]) ', '\\1', 'g')" for i in range(len(kinds))
    )
    assert back.dest.rows("t", f"id, {printed}") == out.source.rows("t", f"id, {printed}")
