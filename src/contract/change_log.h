// A database's log of committed changes, which one consumer reads from a position.
//
//   log.use(slot);
//   log.claim();
//   log.publish(tables);
//   const auto snapshot = log.snapshot(relations);  // Copy the tables in it, then:
//   const auto stream = log.open(followed, snapshot.position);
//   stream->poll(sink, wait);                       // Commit what the sink got, then:
//   stream->confirm(position);
//
// A ChangeLog serves one thread, and so does each stream.
#pragma once

#include <span>

#include "contract/table_catalog.h"
#include "data/batch.h"
#include "floodmark/capture.h"

namespace floodmark {

// Positions sort as text in the order of the log. A table at a position has every transaction that
// committed below it, and no other.
using LogPosition = std::string;

struct LoggedCommit {
  LogPosition position;
  std::int64_t micros = 0;  // The commit's time on the source's clock, counted from 1970.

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
  // A row has a cell for each of LoggedTable::columns. `before` has at least the key, and is empty
  // for an insert, or for an update that keeps the key. The cells are valid only during the call.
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
  virtual void keep_alive() = 0;
  // Lets the source discard the log below a position that is stored.
  virtual void confirm(const LogPosition& position) = 0;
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
  Schema columns;
  std::string obstacle;       // Why the log cannot carry the table, and what to alter; or "".
  std::string refusal;        // Why it must not be loaded from this log at all; or "".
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

struct FollowedTable {
  std::string former_definition;  // As it was at the table's position.
  std::string definition;
  Names key;
};

struct SlotState {
  bool exists = false;
  std::string loss;  // Why the slot cannot be read, or "".
  LogPosition confirmed;
  std::string history;  // Identifies the server and its timeline, for ChangeLog::ancestry().
  // How much log the source may keep for a table that has failed or is left out of a run.
  std::int64_t held_bytes = 0;
};

// How a position that was stored under another SlotState::history relates to this one.
enum class Ancestry : std::uint8_t {
  kSame,
  kRestarted,  // It is in this history, unless the server was restored from a copy of its files.
  kForked,
  kUnrelated,
};

// It shows every transaction below its position, and no other.
struct LogSnapshot {
  std::unique_ptr<HeldSnapshot> held;
  LoggedCommit at;
};

// The server is a standby. That is refused, but a stream waits for it to be promoted.
class NotPrimary : public Error {
 public:
  NotPrimary()
      : Error(ErrorKind::kRefused,
              "the source is a standby, whose log floodmark cannot read. Give the primary's "
              "address.") {}
};

struct LogOptions {
  std::string slot;  // Empty unless the URI names one.
  std::string state_id;
  bool needs_stream = false;
  std::chrono::milliseconds discover_interval{30'000};  // Zero turns discovery off.
};

class ChangeLog {
 public:
  virtual ~ChangeLog() = default;

  virtual const LogOptions& options() const = 0;
  // As in SourceInfo.
  virtual std::string location() = 0;

  // These change nothing at the source.

  virtual TableName resolve(const TableName& table) = 0;
  // Chooses the slot that the calls below are about.
  virtual void use(const std::string& slot) = 0;
  // Returns each setting or right that is missing, with the statement that gives it.
  virtual Names missing_rights() = 0;
  virtual SlotState slot_state() = 0;
  virtual Ancestry ancestry(const std::string& history, const LogPosition& position) = 0;
  virtual std::vector<LoggedTable> examine(const std::vector<TableName>& tables) = 0;
  virtual Drift drift(const std::string& former, const std::string& definition,
                      const Names& key) = 0;
  virtual std::vector<TableName> published() = 0;
  // Returns a position past all that has committed, which a stream is sure to reach.
  virtual LogPosition end() = 0;
  virtual std::int64_t bytes_between(const LogPosition& from, const LogPosition& to) const = 0;
  // Lists floodmark's slots in this database, and those that it has left something behind for.
  virtual Names slots() = 0;
  // Maps those slots to the destinations that they serve, where that is on record.
  virtual std::map<std::string, std::string> destinations() = 0;
  // These return nothing if there is no trace of the slot. measure() leaves out the publication.
  virtual std::optional<CaptureStatus> measure() = 0;
  virtual std::optional<CaptureStatus> status() = 0;
  // `origins` are positions among the table's columns, and `columns` say how each is wanted.
  virtual std::unique_ptr<CellDecoder> decoder(const LoggedTable& table,
                                               const std::vector<std::size_t>& origins,
                                               const WireSchema& columns) = 0;

  // These need the claim.

  // Keeps other runs from the slot until this object is destroyed. Waits for one that has it.
  virtual void claim() = 0;
  // Makes the log carry exactly these tables, unless the user manages that.
  virtual void publish(const std::vector<TableName>& tables, const std::string& destination) = 0;
  // Creates the slot first if it is missing or lost. It waits for the open transactions that write,
  // but no longer than `patience`.
  virtual LogSnapshot snapshot(const std::vector<Relation>& relations,
                               std::chrono::milliseconds patience) = 0;
  virtual std::unique_ptr<ChangeStream> open(const std::vector<FollowedTable>& tables,
                                             const LogPosition& start) = 0;
  // Like ChangeStream::confirm(), while no stream is open.
  virtual void confirm(const LogPosition& position) = 0;
  // Removes the slot, and all else that was made for it.
  virtual void drop() = 0;
};

}  // namespace floodmark
