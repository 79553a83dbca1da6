// A database's log of committed changes, which one consumer reads from a position.
//
//   const auto snapshot = log.snapshot(relations, patience);  // Copy the tables in it, then:
//   const auto stream = log.open(followed, snapshot.at.position);
//   stream->poll(sink, wait);                                 // Commit what the sink got, then:
//   stream->confirm(position);
//
// A ChangeLog serves one thread, and so does each stream.
#pragma once

#include <span>

#include "contract/log_options.h"
#include "contract/source.h"
#include "contract/table_catalog.h"
#include "contract/write_rule.h"
#include "data/batch.h"
#include "floodmark/capture.h"

namespace floodmark {

class Connector;

// Positions sort as text in the order of the log. A table at a position has every transaction that
// committed below it, and no other.
using LogPosition = std::string;

struct LoggedCommit {
  LogPosition position;
  std::int64_t micros = 0;  // The commit's time on the source's clock, counted from 1970.

  static constexpr std::int64_t kNoTime = -1;

  bool operator==(const LoggedCommit&) const = default;
};

// One value, in the log's own encoding. Equal values have equal bytes.
struct LogCell {
  enum class State : std::uint8_t {
    kValue,
    kNull,
    kUnsent,  // An update left it as it was, and the log does not repeat it.
  };

  State state = State::kNull;
  std::string_view bytes;

  bool operator==(const LogCell&) const = default;
};
using LogRow = std::span<const LogCell>;

enum class Operation : std::uint8_t { kInsert, kUpdate, kDelete, kTruncate };

// Takes whole transactions, in the order of their commits. Tables are numbered as in open().
class ChangeSink {
 public:
  virtual ~ChangeSink() = default;

  virtual void begin(const LoggedCommit& commit) = 0;
  // A row has a cell for each of FollowedTable::columns. `before` has at least the key, and is
  // empty for an insert, or for an update that keeps the key. The cells are valid only during the
  // call.
  virtual void change(std::size_t table, Operation operation, LogRow before, LogRow after) = 0;
  // The table has changed in this transaction, but the log cannot say how.
  virtual void lose(std::size_t table, const std::string& reason) = 0;
  // Every transaction below `position` has been given, and none is open.
  virtual void reach(const LogPosition& position) = 0;
};

class ChangeStream {
 public:
  virtual ~ChangeStream() = default;

  // Gives the sink at most one message, and waits this long for one. Returns false if none came.
  virtual bool poll(ChangeSink& sink, std::chrono::milliseconds wait) = 0;
  // Call this or poll() several times a second, or the server may give the consumer up.
  virtual void keep_alive() {}
  // Lets the source discard the log below a position that is stored.
  virtual void confirm(const LogPosition& /*position*/) {}
  // Returns LogPlace::bookmark for a table that has taken all that the sink was given.
  virtual std::string bookmark(std::size_t /*table*/) const { return ""; }
};

// Turns rows of cells into batches.
class CellDecoder {
 public:
  virtual ~CellDecoder() = default;

  // An unsent cell becomes NULL.
  virtual void add(LogRow cells) = 0;
  virtual bool full() const = 0;
  // Returns null if there is no row.
  virtual Batch finish() = 0;
};

// What the source's catalog says of a table.
struct LoggedTable {
  TableName name;
  std::string definition;  // For ChangeLog::drift(). Empty if there is no such table.
  Schema columns;          // Empty where the rows, not the catalog, say what they are.
  std::string obstacle;    // Why the log cannot carry the table, and what to alter; or "".
  std::string refusal;     // Why it must not be loaded from this log at all; or "".
  // Why the log gives an updated row only as it is now, and what to alter; or "".
  std::string obstacle_to_history;
  Names unlogged_columns;     // The log lacks their values.
  Names unpublished_columns;  // The user's publication withholds them.
  Names identity;             // The columns by which the log names a row, unless it has whole rows.
  std::vector<Names> unique;  // The sets of columns that no two rows ever share.
  bool has_primary_key = false;
  bool has_whole_rows = false;
  bool has_children = false;  // A read gives their rows too, but the log does not.
  bool is_published = false;
};

// What has happened to a table between two of its definitions.
struct Drift {
  std::string gap;           // Why its rows may have changed with no event in the log; or "".
  Names new_columns;         // These have been added since.
  Names filled_columns;      // Those of them in which old rows may not be NULL.
  bool is_reshaped = false;  // Its columns or partitions differ in some way.
  bool is_logged_throughout = true;  // The log has every event since, even if there is a gap.
  std::string
      doubt;  // Why the events, though each was true at its time, may not give today's rows.
};

// Where a table stands in the log.
struct LogPlace {
  std::string history;  // As SlotState had it.
  LogPosition position;
  std::string bookmark;      // Anything else that this log needs in order to go on from there.
  LoggedCommit last_change;  // The table's latest below the position.
  std::string definition;    // The table's, at or before the position.

  bool operator==(const LogPlace&) const = default;
};

[[noreturn]] void fail_damaged_place();

inline bool keeps_every_change(WriteStrategy strategy) {
  return strategy == kScd2 || strategy == kAppend;
}

struct FollowedTable {
  TableName name;
  Relation relation;
  LogPlace place;
  std::string definition;
  Names columns;
  Names key;
  std::string source_state;  // See Resumable.
  WriteStrategy strategy = kCdc;
};

struct SlotState {
  bool exists = false;
  std::string loss;  // Why the slot cannot be read, or "".
  LogPosition confirmed;
  std::string history;  // Identifies the server and its timeline, for ChangeLog::trace().
  // How much log the source may keep for a table that has failed or is left out of a run.
  std::int64_t held_bytes = 0;
};

// Whether this server's log leads on from a place that was stored.
struct Lineage {
  std::string gap;             // Why it does not, or "".
  bool is_related = true;      // The place is known to be from this server or a replica of it.
  bool needs_witness = false;  // It does, unless the server was restored from a copy of its files.
  std::optional<LogPlace> moved;  // Set if this server has the place at another position.

  std::string doubt;  // As in Drift.

  static Lineage unrelated() { return {"the source is another server than before", false}; }
  static Lineage forked() {
    return {"the source has gone back to before its position, as after a failover or a restore"};
  }
  static Lineage discarded() { return {"the server has discarded the log after its position"}; }
};

// It shows every transaction below its position, and no other.
struct LogSnapshot {
  std::unique_ptr<HeldSnapshot> held;
  LoggedCommit at;
  std::string bookmark;
  bool has_one_reader = false;  // Only ChangeLog::open_source() reads in it, one table at a time.
};

// The server is a standby. That is refused, but a stream waits for it to be promoted.
class NotPrimary : public Error {
 public:
  NotPrimary()
      : Error(ErrorKind::kRefused,
              "the source is a standby, whose log floodmark cannot read. Give the primary's "
              "address.") {}
};

class ChangeLog {
 public:
  virtual ~ChangeLog() = default;

  virtual const LogOptions& options() const = 0;
  // As in SourceInfo.
  virtual std::string location() = 0;
  virtual TableName resolve(const TableName& table) = 0;
  // Returns each setting or right that is missing, with the statement that gives it.
  virtual Names missing_rights() = 0;
  // Call this before the others whenever the tables are examined anew.
  virtual SlotState slot_state() = 0;
  virtual std::vector<LoggedTable> examine(const std::vector<TableName>& tables) = 0;
  // Returns a position past all that has committed, which a stream is sure to reach.
  virtual LogPosition end() = 0;
  virtual Lineage trace(const LoggedTable& table, const LogPlace& place) = 0;
  virtual Drift drift(const std::string& former, const std::string& definition,
                      const Names& key) = 0;
  // A log whose positions are times counts no bytes, and only such a log counts seconds.
  virtual std::int64_t bytes_between(const LogPosition& from, const LogPosition& to) const = 0;
  virtual std::optional<double> seconds_between(const LogPosition& /*from*/,
                                                const LogPosition& /*to*/) const {
    return std::nullopt;
  }
  // These return nothing if there is no trace of the slot. measure() is cheap, and may leave out
  // all but the position and the bytes.
  virtual std::optional<CaptureStatus> measure() = 0;
  virtual std::optional<CaptureStatus> status() { return measure(); }

  // It may wait for transactions to end, but no longer than `patience`. It creates the slot first
  // if that is missing or lost.
  virtual LogSnapshot snapshot(const std::vector<Relation>& relations,
                               std::chrono::milliseconds patience) = 0;
  // Opens a table through one of the run's connectors. Thread-safe for different connectors.
  virtual std::unique_ptr<Source> open_source(Connector& connector, const Relation& relation);
  virtual std::unique_ptr<ChangeStream> open(const std::vector<FollowedTable>& tables,
                                             const LogPosition& start) = 0;
  // `origins` are positions among the table's columns, and `columns` say how each is wanted.
  virtual std::unique_ptr<CellDecoder> decoder(const LoggedTable& table,
                                               const std::vector<std::size_t>& origins,
                                               const WireSchema& columns) = 0;

  // The rest is for a server that keeps its log for each consumer, in a slot. Any other keeps it
  // for a time, and floodmark makes nothing there.

  virtual bool has_slots() const { return false; }
  // Chooses the slot that the other calls are about.
  virtual void use(const std::string& /*slot*/) {}
  // Lists floodmark's slots in this database, and those that it has left something behind for.
  virtual Names slots() { return {}; }
  // Maps those slots to the destinations that they serve, where that is on record.
  virtual std::map<std::string, std::string> destinations() { return {}; }
  // Keeps other runs from the slot until this object is destroyed. Waits for one that has it. The
  // calls below need the claim, and so do snapshot() and open().
  virtual void claim() {}
  // Makes the log carry exactly these tables, unless the user manages that.
  virtual void publish(const std::vector<TableName>& /*tables*/,
                       const std::string& /*destination*/) {}
  // Like ChangeStream::confirm(), while no stream is open.
  virtual void confirm(const LogPosition& /*position*/) {}
  // Removes the slot, and all else that was made for it.
  virtual void drop() {}
};

}  // namespace floodmark
