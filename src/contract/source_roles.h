// The optional roles of a source. A Source has an accessor for each, which may return null.
#pragma once

#include "contract/query.h"

namespace floodmark {

// A source with state of its own, such as an inferred schema, which is stored with the rows.
class Resumable {
 public:
  virtual ~Resumable() = default;

  virtual std::string state() const = 0;
  // Call before any use of the source's columns. A read that finds the state out of date fails as
  // transient, and the next Source of the same Connector has the updated state.
  virtual void resume(const std::string& state) = 0;
};

struct FetchWindow {
  std::string cursor;  // The run's. The bounds are for this one, and include both ends.
  std::optional<Value> start;
  std::optional<Value> end;
  bool is_typed = false;  // The bounds are text as the user typed it, of any kind.
  std::optional<Value> mark;
  std::string memo;  // What the last load stored.
  bool starts_over = false;
  // It is the same for each attempt at one load, until some run commits. If empty, nothing is
  // reused.
  std::string occasion;
};

// A source that must fetch its rows before its columns are known, as a web API must.
class Fetching {
 public:
  virtual ~Fetching() = default;

  // Returns false if there are no rows, and no columns are known.
  virtual bool fetch(const FetchWindow& window) = 0;
  virtual std::string memo() const = 0;
  // A row may have changed after its page was read, so the mark must not pass the time at which the
  // fetch began. Returns that, unless the cursor is no time.
  virtual std::optional<Value> ceiling(ValueKind kind) const = 0;
};

// A transaction that may yet commit rows below a MAX that was just taken.
struct OpenTransaction {
  std::string id;
  bool renamed = false;  // It may have been listed before under another id.
};

struct ServerClock {
  std::int64_t micros = 0;      // Counted from 1970, in UTC.
  std::int64_t utc_offset = 0;  // The offset of the sessions' time zone, in seconds.
};

// The role of a server that others write to while it is read.
class OpenTransactions {
 public:
  virtual ~OpenTransactions() = default;

  // Call after Source::bounds() and before begin(). Waits a moment for the transactions that are
  // open now, and returns those that remain.
  virtual std::vector<OpenTransaction> open_transactions() = 0;
  // Explains why rows may commit below the mark although no transaction was listed, or returns "".
  // A load with such a risk is refused unless it has a lookback.
  virtual std::string late_commit_risk(const Cursor& cursor) = 0;
  // Returns nullopt if the server does not tell. The local clock is then used.
  virtual std::optional<ServerClock> clock() = 0;
};

// Each is empty where the engine cannot tell cheaply.
struct TableFacts {
  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> bytes;
  std::optional<Names> indexed;  // The columns that an index begins with.
};

class Statistics {
 public:
  virtual ~Statistics() = default;

  virtual TableFacts facts() = 0;
  virtual std::optional<std::int64_t> estimate_rows(const Query& query) = 0;
};

// What has changed in a table since a state was taken.
struct VersionScan {
  std::string state;  // Give it to the next scan.
  std::int64_t rows = 0;
  std::int64_t candidates = 0;  // So many rows may be new or changed.

  // Rows may have been deleted in these ranges of the key's first column, lowest first. A range has
  // both its edges, or neither.
  std::vector<Window> shrunken;
  std::int64_t shrunken_rows = 0;  // The rows that those ranges have now.
};

// A source whose rows show when they were last written.
class RowVersions {
 public:
  virtual ~RowVersions() = default;

  // Explains why this table's versions can never be used, or returns "".
  virtual std::string obstacle() = 0;
  // Explains why the changes since `state` cannot be told, or returns "".
  virtual std::string distrust(const std::string& state) = 0;
  // Returns a Query::where that selects every row that was written since `state`.
  virtual std::string filter(const std::string& state) = 0;
  // Call inside a snapshot. With no state, it fills only `state` and `rows`. Fails as transient if
  // the state has come to be distrusted.
  virtual VersionScan scan(const std::string& state) = 0;
};

// A source that can give changes in place of rows. LastColumn::kDeleted describes them.
class KeyedLog {
 public:
  virtual ~KeyedLog() = default;

  // From now on, a query whose last item is kDeletedColumn gives the changes to this key, in order.
  virtual void read_changes_by(const Names& key) = 0;
};

}  // namespace floodmark
