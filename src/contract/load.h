// One load of one table: what it is to do, and the steps that do it.
#pragma once

#include "contract/query.h"
#include "contract/table_design.h"
#include "contract/write_rule.h"
#include "data/batch.h"
#include "data/time_text.h"
#include "floodmark/context.h"
#include "floodmark/error.h"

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

// A log may not repeat a large value that an update left alone. The load takes it from the row that
// the table held before: the one whose key is in the columns base_key_column(0), (1) and so on.
struct PartialRows {
  // kUnsentColumn has a 1 for each of these that a row lacks and a 0 for each other, or is NULL.
  Names columns;
  // Set if the table keeps every change. The row with the greatest value here is the one meant.
  std::string latest_by;
};
inline constexpr std::string_view kUnsentColumn = "_floodmark_unsent";
std::string base_key_column(std::size_t index);

// The table lacks a row from which a partial row must be completed.
class MissingBaseRow : public Error {
 public:
  explicit MissingBaseRow(const std::string& table);
};

// Changes that each make a version of their own. These columns hold the time of the change's
// commit, as a timestamp and in microseconds. The times rise from one transaction to the next.
inline constexpr std::string_view kCommitTimeColumn = "_floodmark_at";
inline constexpr std::string_view kCommitColumn = "_floodmark_commit";
struct LoggedVersions {
  // At each of these times, every row was removed. Changes with the same time came afterwards.
  std::vector<std::int64_t> truncations;
};

inline constexpr std::string_view kSoftDeleteColumn = "_cdc_deleted";

// Rows that the rule would remove stay in the table, and are marked.
struct SoftDelete {
  // With a `time`, this column takes it, and is NULL in a live row. Otherwise it becomes true.
  std::string flag;
  std::optional<Value> time;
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
  // These columns and fields are masked or excluded. With `start_over`, a destination erases the
  // earlier versions that have one which the table has since lost.
  Names withheld;
  // Maps a renamed column's name in the table to its name in `columns`.
  std::map<std::string, std::string> renames;
  // These columns must change to their type in `columns`, though it is of another family. Their
  // values are known to convert exactly.
  Names retyped;
  // So many columns that are not stored follow the stored ones, and precede any LastColumn.
  std::size_t helper_columns = 0;
  PartialRows partial;
  std::optional<LoggedVersions> versions;
  std::optional<SoftDelete> soft_delete;
  std::optional<Instant> version_time;  // When scd2's versions begin, if not now.
  // These columns say when a row changed, and so are not compared. A row that is marked as deleted,
  // or whose version is closed, takes these values.
  std::map<std::string, Value> stamps;
  // The run also loads these tables, which foreign keys link to this one or to each other.
  std::vector<TableName> linked;
  std::optional<TableDesign> design;  // A new table gets it, but for its indexes and foreign keys.
  std::optional<TableName> rejects;
  // The load deletes this table's rejects from these, since they may hold what is now withheld.
  std::vector<TableName> stale_rejects;
  // A destination with UserSql in its transaction calls this when the table has its columns, and
  // before its first row changes.
  std::function<void()> before_changes;
  bool is_always_staged = false;  // Every row is staged, and none goes straight into the table.

  bool has_changes() const { return last_column == LastColumn::kDeleted; }
  std::size_t stored_count() const {
    return columns.size() - helper_columns - (last_column == LastColumn::kStored ? 0 : 1);
  }
  bool stores_every_column() const { return stored_count() == columns.size(); }
  bool stamps_deletes() const { return soft_delete && soft_delete->time; }
  // Returns the column that is NULL just in the rows which the source should have, or "".
  std::string end_column() const {
    return stamps_deletes() ? soft_delete.value().flag : (validity.empty() ? "" : validity[1]);
  }
  Names compared_columns() const {
    Names names = names_of(stored_columns());
    std::erase_if(names, [this](const std::string& name) { return stamps.contains(name); });
    return names;
  }
  Schema stored_columns() const {
    return {columns.begin(), columns.begin() + static_cast<std::ptrdiff_t>(stored_count())};
  }
};

struct LoadLayout {
  WireSchema columns;  // What write() expects, in the order of LoadSpec::columns.
  std::vector<SchemaChange> changes;
  std::string creates;  // The definition of a table that is created or recreated.
  bool wants_sorted = false;
  std::int64_t read_ahead = kReadAhead;
  Names not_copied;  // The parts of LoadSpec::design that the new table cannot have.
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

// A row of the table of rejects.
struct Reject {
  std::string id;  // The same in every run that rejects this row for this reason.
  std::optional<std::string> key;
  std::string column;
  std::string reason;
  std::string row;
};

// Throws BadRow if a row has a value that the table cannot take. Its rows count from `first`.
using RowCheck = std::function<void(const arrow::RecordBatch& rows, std::int64_t first)>;

class RejectingLoad {
 public:
  virtual ~RejectingLoad() = default;

  // `columns` are some of the layout's. Any thread may call the result.
  virtual RowCheck row_check(const WireSchema& columns) const = 0;
  // Call once, after the last write(). `keys` has LoadSpec::key's columns, or is null. A stored row
  // with one of those keys does not count as vanished.
  virtual void reject(const std::vector<Reject>& rejects, const Batch& keys) = 0;
};

class Load {
 public:
  virtual ~Load() = default;

  virtual const LoadLayout& layout() const = 0;
  // Takes rows or changes, as the spec says.
  virtual void write(BatchStream& rows, ReadKind read_kind) = 0;
  // Call this on each linked load of one Transaction, after its reads. The first apply() then
  // carries out all their rules, in the order that the foreign keys need.
  virtual void enlist() {}
  // Carries out the rule. Call it once, after the reads have ended.
  virtual RowCounts apply() = 0;
  // After apply(), returns when the versions that scd2 made begin, if it made any.
  virtual std::optional<Instant> version_time() const { return std::nullopt; }

  // Returns null unless other processes can stage its rows.
  virtual DistributedLoad* distributed() { return nullptr; }
  // Returns null unless the spec has a table of rejects.
  virtual RejectingLoad* rejecting() { return nullptr; }
};

}  // namespace floodmark
