// One load of one table: what it is to do, and the steps that do it.
#pragma once

#include "contract/query.h"
#include "contract/write_rule.h"
#include "data/batch.h"
#include "floodmark/context.h"

namespace floodmark {

struct DeleteLimit {
  double amount = 0;
  bool is_percentage = false;
};

// Fails if a run removes more of the table's `total` rows than it may.
void check_delete_limit(const std::optional<DeleteLimit>& limit, std::int64_t removed,
                        std::int64_t total, const std::string& table);
// Warns of rows dropped by a strategy that does not match rows by key.
void warn_of_repeated_keys(const Context& context, std::int64_t dropped, const Names& key);

enum class LastColumn : std::uint8_t {
  kStored,  // A column of the table, like the others.
  kCursor,  // It only ranks the rows of one key, and is not stored.
  // The input is a change log, and this boolean is not stored. Each key's last change wins: true
  // deletes the key, and false writes the row.
  kDeleted,
};

// Column names here are the destination's.
struct LoadSpec {
  WriteRule rule;
  Schema columns;
  LastColumn last_column = LastColumn::kStored;
  Names key;
  bool key_is_declared = false;  // The source declares the key, so a repeat is an error.
  bool can_sort = false;         // The rows can come in one write(), in the order of the key.
  std::optional<Cursor> cursor;  // Its expression names one of `columns`.
  Scope scope;
  std::optional<Window> interval;  // Remove::kCursorValues deletes all of it.
  Names identity;                  // append recognises a stored row by these columns.
  Names validity;                  // The valid-from and valid-to columns of scd2.
  bool start_over = false;         // Drop the table's rows, and rebuild it if it differs.
  bool is_distributed = false;     // Other processes will stage its rows.
  bool has_checkpoint = false;     // A checkpoint will be committed with it.
  bool refuse_drift = false;
  bool read_from_same_database = false;
  std::optional<DeleteLimit> max_deletes;
  Names partition_by;
  // The table holds values that are now masked or left out. This load must remove them from all
  // that the destination keeps, such as older versions and statistics, or prepare() must refuse.
  bool erase_old_values = false;
  // Maps a renamed column's name in the table to its name in `columns`.
  std::map<std::string, std::string> renames;
  // These columns must change to their type in `columns`, though it is of another family. Their
  // values are known to convert exactly.
  Names retyped;

  bool has_changes() const { return last_column == LastColumn::kDeleted; }
  bool stores_every_column() const { return last_column == LastColumn::kStored; }
  Schema stored_columns() const {
    return {columns.begin(), columns.end() - (stores_every_column() ? 0 : 1)};
  }
};

struct LoadLayout {
  WireSchema columns;  // What write() expects, in the order of LoadSpec::columns.
  std::vector<SchemaChange> changes;
  std::string creates;  // The definition of a table that is created or recreated.
  bool wants_sorted = false;
  std::int64_t read_ahead = kReadAhead;
};

enum class ReadKind : std::uint8_t {
  kOverlap,  // An earlier run may have loaded these rows. They are written first.
  kNew,
};

// Another process prepares the same spec after load_state(kRead), and stages some rows, which gives
// a receipt. The rows count only if the committing process adopts it, in place of a write().
class DistributedLoad {
 public:
  virtual ~DistributedLoad() = default;

  virtual std::string stage(BatchStream& rows) = 0;
  virtual void adopt(const std::string& receipt, ReadKind read_kind) = 0;
};

class Load {
 public:
  virtual ~Load() = default;

  virtual const LoadLayout& layout() const = 0;
  // Takes rows or changes, as the spec says.
  virtual void write(BatchStream& rows, ReadKind read_kind) = 0;
  // Carries out the rule. Call it once, after the reads have ended.
  virtual RowCounts apply() = 0;
  // Returns null unless other processes can stage its rows.
  virtual DistributedLoad* distributed() { return nullptr; }
};

}  // namespace floodmark
