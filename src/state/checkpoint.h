// Where one source's next run into one table resumes. The mark is the greatest cursor value loaded.
// It is stored as JSON in the same commit as the rows; docs/incremental.md has the format.
#pragma once

#include "contract/table_state.h"
#include "ledger/ledger_pages.h"
#include "state/capture_state.h"

namespace floodmark {

// The settings that a mark was taken with. A run with other settings cannot resume from it.
struct Fingerprint {
  std::string cursor;
  std::string filter;
  std::string query;

  bool operator==(const Fingerprint&) const = default;
};

// A transaction that was open during a run, and the lowest cursor that it can have written.
struct TransactionFloor {
  std::string transaction;
  std::optional<Value> floor;

  bool operator==(const TransactionFloor&) const = default;
};

// Stands for any transaction that began between the cursor's MAX and a later shared snapshot.
inline constexpr std::string_view kUnlistedTransactions = "unlisted";

struct BackfillProgress {
  std::string job;  // The backfill's strategy, interval and fingerprint.
  Value reached;

  bool operator==(const BackfillProgress&) const = default;
};

enum class MarkOrigin : std::uint8_t {
  kRun,
  kManual,          // Set as text by `state set`, for this source.
  kManualUnclaimed  // Set likewise, for whichever source runs next.
};

struct Checkpoint {
  Fingerprint fingerprint;  // Its cursor is empty until a run follows one.
  std::optional<Value> mark;
  MarkOrigin origin = MarkOrigin::kRun;
  bool unreached = false;  // The mark was set by hand, and no row has reached it since.
  // The mark before the source's cursor went backwards. Up to this value, the table may hold rows
  // that the source sends again, or different rows with the same key and cursor.
  std::optional<Value> former_mark;
  bool doubted = false;  // The catalog shows that the cursor's sequence may have restarted.
  bool without_children = false;  // The source was read without its child tables.
  std::optional<Edge> lowest;     // How far below `start` the table's rows may reach, if at all.
  Edge start;                     // Where the first run began. No overlap reaches below it.
  std::vector<TransactionFloor> floors;  // Lowest floor first.
  bool ahead = false;     // The table may hold this source's rows from above the mark.
  bool had_rows = false;  // If so and the table is empty now, someone has emptied it.
  Names identity;         // The columns that every row loaded since the first run has.
  std::optional<BackfillProgress> backfill;
  Names validity;            // The validity columns, if the table holds scd2 history.
  files::LedgerRoot files;   // The files that any source has loaded into the table.
  std::string source_state;  // From Resumable::state().
  std::optional<LogState> log;
  std::optional<VersionState> versions;
  std::int64_t sequence = 0;  // The number of the last change that was appended from a log.

  // Whether runs are following a cursor, even if no row has had a value yet.
  bool has_cursor() const { return mark || !fingerprint.cursor.empty(); }
  Checkpoint without_mark() const { return {.validity = validity, .sequence = sequence}; }
  // Drops the mark, so that everything from `start` is read again and compared with the table.
  void rewind();
  // Call this before lowering the mark because the source's cursor has gone backwards.
  void note_former_mark();
  // Records that the table has rows from this cursor value up. No value means no lower limit.
  void note_rows_from(const std::optional<Value>& value);

  // An empty checkpoint is stored as "". parse() throws Error for a damaged or newer format.
  static Checkpoint parse(const std::string& json);
  std::string json() const;

  bool operator==(const Checkpoint&) const = default;
};

// Whether the table, which must exist, has this column in any letter case.
bool has_column(const TableState& target, const std::string& name);

bool has_commit(const TableState& target, const std::string& load_id);

// Parses the checkpoint, and drops its mark if the table has since been emptied.
Checkpoint checkpoint_of(const StoredState& state, const TableState& target);
// These return an empty checkpoint if the source has no state.
std::string stored_text(const TableState& target, const std::string& source);
Checkpoint checkpoint_of(const std::string& source, const TableState& target);
// Treats an unreadable checkpoint as empty, since the user may be trying to replace it.
Checkpoint checkpoint_or_empty(const StoredState& state, const TableState& target);

// Returns the validity columns of a table with scd2 history, else none. If no checkpoint names
// them, it looks for the `defaults` or dlt's in the table, unless the source loads them too.
Names history_columns(const TableState& target, const Names& defaults, const Schema& loaded);

// Finds this source's state, or adds one.
StoredState& state_for(std::vector<StoredState>& states, const std::string& source);

}  // namespace floodmark
