// What one source's runs remember with one destination table. It is stored as JSON, in the same
// commit as the rows; docs/incremental.md describes the format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "contract/source.h"
#include "contract/table_state.h"
#include "floodmark/window.h"
#include "ledger/ledger_pages.h"

namespace floodmark {

// What a mark was made with. A mark means nothing to a read with another.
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

// The writer of a hold that stands for any transaction begun between a MAX and a later snapshot.
inline constexpr std::string_view kUnlistedTransactions = "unlisted";

struct BackfillProgress {
  std::string job;  // Its interval and fingerprint.
  Value reached;

  bool operator==(const BackfillProgress&) const = default;
};

enum class MarkOrigin : std::uint8_t {
  kRun,
  kHand,          // Set by hand, as text, for this source.
  kHandUnclaimed  // The same, for whichever source comes next.
};

struct Checkpoint {
  Fingerprint fingerprint;  // With no cursor until a run keeps a mark.
  std::optional<Value> mark;
  MarkOrigin origin = MarkOrigin::kRun;
  bool unreached = false;  // The mark was set by hand, and no row has reached it since.
  // The mark before the source went back. Up to it, the table may hold rows that the source gives
  // again, or other rows with the same key and cursor.
  std::optional<Value> former_mark;
  bool doubted = false;  // The catalog says that the cursor's counter may have started over.
  bool without_children = false;  // The source was read without the tables that inherit from it.
  std::optional<Edge> lowest;  // Set if the table may hold rows from below `start`, down to this.
  Edge start;                  // Where the first run began. No overlap reaches below it.
  std::vector<TransactionFloor> floors;  // Lowest floor first.
  bool ahead = false;     // The table may hold this source's rows from above the mark.
  bool had_rows = false;  // So if it is empty now, someone emptied it.
  Names identity;         // The columns that every row loaded since the first run has.
  std::optional<BackfillProgress> backfill;
  Names validity;            // Set if the table holds scd2 history.
  files::LedgerRoot files;   // Those that the table was loaded from, by any source.
  std::string source_state;  // From Resumable::state().

  // Whether runs are following a cursor, even if no row has had a value yet.
  bool tracks() const { return mark || !fingerprint.cursor.empty(); }
  Checkpoint without_mark() const { return {.validity = validity}; }
  // Gives up the mark, so that everything from `start` is read again and compared with the table.
  void rewind();
  // Call before the mark follows a source whose cursor has gone back.
  void note_former_mark();
  // Says that the table has rows from this cursor value on, or with none, from anywhere.
  void note_rows_from(const std::optional<Value>& value);

  // An empty text is an empty checkpoint, both ways. Throws Error for a damaged or later format.
  static Checkpoint parse(const std::string& json);
  std::string json() const;

  bool operator==(const Checkpoint&) const = default;
};

// Whether the table, which must exist, has this column in any letter case.
bool has_column(const TableState& target, const std::string& name);

bool has_commit(const TableState& target, const std::string& load_id);

// The checkpoint as it holds now: a mark does not outlive the table's rows.
Checkpoint checkpoint_of(const StoredState& state, const TableState& target);
// The same, but empty for one that cannot be read, which the user may be trying to replace.
Checkpoint readable_part(const StoredState& state, const TableState& target);

// The validity columns of a table that holds scd2 history, else none. The state knows them; failing
// that, the table has the `usual` ones or dlt's, and they are not among the `loaded` columns.
Names history_columns(const TableState& target, const Names& usual, const Schema& loaded);

// The state of this source, added if there is none.
StoredState& state_for(std::vector<StoredState>& states, const std::string& source);

}  // namespace floodmark
