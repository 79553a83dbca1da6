"""The write strategies and the mark, as plainly as they can be said. Rows are (id, v, ts)."""

from collections import Counter

STRATEGIES = ["replace", "append", "merge", "upsert", "delete+insert", "scd2", "cdc"]
TAKE_A_CURSOR = ["append", "merge", "upsert", "delete+insert"]


def in_full(strategy):
    """The options of a load of every row. delete+insert needs a cursor, so it looks far back."""
    needs_cursor = {"cursor": "id", "lookback": 1000} if strategy == "delete+insert" else {}
    return {"strategy": strategy, **needs_cursor}


class Model:
    def __init__(self):
        self.rows = []  # Under scd2, the current versions.
        self.retired = []
        self.mark = None
        self.former_mark = None  # From before the source went back.

    def follow_back(self, source, strategy):
        """Returns the strategy that a source below its mark is read by."""
        top = max((row[2] for row in source if row[2] is not None), default=None)
        if None in (self.mark, self.former_mark) or self.mark > self.former_mark:
            self.former_mark = None
        if None in (top, self.mark) or top >= self.mark:
            return strategy
        self.former_mark = max(self.mark, self.former_mark or self.mark)
        is_held = all(row in self.rows for row in source if row[2] == top)
        self.mark = top if strategy == "append" and is_held else None
        return "append" if strategy == "append" else "upsert"

    def read(self, source, cursor):
        """With a cursor: above the mark, its ties, and the rows with no cursor."""
        if not cursor:
            return list(source)
        rows = [row for row in source if None in (row[2], self.mark) or row[2] >= self.mark]
        self.mark = max((row[2] for row in rows if row[2] is not None), default=self.mark)
        return rows

    def load(self, source, strategy, cursor=False):
        """Returns the rows inserted, updated and deleted."""
        if strategy == "replace" or (strategy == "append" and not cursor):
            self.mark = None
        if cursor:
            strategy = self.follow_back(source, strategy)
        read = self.read(source, cursor)
        before = self.rows
        held = {row[0]: row for row in before}
        keys = {row[0] for row in read}
        if strategy == "replace":
            self.rows = read
            return len(read), 0, len(before)
        if strategy == "append":
            seen = Counter((row[0], row[2]) for row in before) if cursor else Counter()
            new = [row for row in read if not seen[row[0], row[2]]]
            if cursor and self.former_mark is not None:
                new = [row for row in read if row not in before]
            self.rows = before + new
            return len(new), 0, 0
        if strategy == "delete+insert":
            values = {row[2] for row in read}
            kept = [row for row in before if row[0] not in keys and row[2] not in values]
            self.rows = kept + read
            return len(read), 0, len(before) - len(kept)
        unread = [row for row in before if row[0] not in keys]
        changed = [held[row[0]] for row in read if held.get(row[0], row) != row]
        gone = unread if strategy in ("cdc", "scd2") else []
        self.rows = read + [row for row in unread if row not in gone]
        if strategy == "scd2":
            self.retired += changed + gone
        return len(keys - set(held)), len(changed), len(gone)

    def check(self, dest, history):
        if history:
            assert Counter(dest.rows("t WHERE _valid_to IS NULL", "id, v, ts")) == Counter(
                self.rows
            )
            retired = dest.rows("t WHERE _valid_to IS NOT NULL", "id, v, ts")
            assert Counter(retired) == Counter(self.retired)
        else:
            assert Counter(dest.rows("t")) == Counter(self.rows)
