// What to load, and how. Each field is the flag of the same name; docs/cli.md describes them.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "floodmark/context.h"
#include "floodmark/value.h"
#include "floodmark/write_strategy.h"

namespace floodmark {

inline constexpr const char* kDefaultDestUri = "duckdb:///floodmark.duckdb";

enum class SchemaNaming : std::uint8_t { kDirect, kSnakeCase };
enum class SchemaDrift : std::uint8_t { kEvolve, kFail };
enum class NullCursor : std::uint8_t { kInclude, kSkip, kError };
enum class CursorBoundary : std::uint8_t { kClosed, kOpen };

// Which rows and columns go where. ingest() moves them, and verify() compares them.
struct Transfer {
  std::string source_uri;
  std::string source_table;  // schema.table, or "query:SELECT ...". Files may need none.
  std::string dest_uri = kDefaultDestUri;
  std::string dest_table;                // Empty: the source's.
  std::vector<std::string> primary_key;  // Empty: the source's declared key.
  std::vector<std::string> select;
  std::vector<std::string> sql_exclude_columns;
  std::map<std::string, std::string> columns;  // Overrides column types, by name.
  SchemaNaming schema_naming = SchemaNaming::kDirect;
  std::string where;
  std::string scope;
  std::optional<std::string> interval_start;
  std::optional<std::string> interval_end;
  std::vector<std::string> validity_columns = {"_valid_from", "_valid_to"};
  bool strip_nul = false;
  std::vector<std::string> mask;  // Each is column:algorithm[:parameter].
  bool source_is_complete = false;
  bool without_children = false;
  // Makes columns of the fields of structs and JSON, so many levels deep.
  std::int64_t flatten = 0;
  std::map<std::string, std::string> rename;  // Maps a column's name to its new one.
  std::string loaded_at;
  std::string soft_delete;
};

// How a run that reads a log is doing.
struct StreamStatus {
  struct Table {
    std::string name;
    std::string dest_table;
    RowCounts rows;  // Counted since the run began, as are the repairs.
    std::int64_t repairs = 0;
    bool has_failed = false;
  };

  std::vector<Table> tables;
  std::string position;  // The destination has all that the source committed below it.
  // The destination is known to have all that committed until this time, in seconds since 1970; or
  // 0.
  double current_at = 0;
  std::int64_t lag_bytes = 0;
  std::int64_t retained_bytes = 0;

  bool is_connected = false;
};

// These are for a source whose log is read.
struct StreamOptions {
  bool stream = false;  // Keeps applying changes until `stop` is cancelled.
  std::chrono::milliseconds flush_interval = std::chrono::seconds(1);
  std::optional<std::int64_t> flush_records;  // Empty: as many as suit the destination.
  // Cancelling it ends a stream after a commit, with no error.
  CancelToken stop;
  std::function<void(const StreamStatus&)> on_status;
};

struct IngestRequest : Transfer {
  std::optional<WriteStrategy> strategy;  // Empty: append from files, cdc from a log, else replace.
  std::string incremental_key;
  std::optional<Step> step;
  std::optional<Step> lookback;
  std::optional<NullCursor> null_cursor;  // Empty: included, unless the boundary is open.
  CursorBoundary cursor_boundary = CursorBoundary::kClosed;
  std::optional<std::int64_t> sql_limit;
  std::optional<std::int64_t> yield_limit;  // In pages.
  std::int64_t page_size = 50'000;
  std::string max_deletes;  // "100" or "5%".
  SchemaDrift schema_change = SchemaDrift::kEvolve;
  std::string state_name;
  bool full_refresh = false;
  bool dry_run = false;
  std::optional<std::int64_t> extract_parallelism;  // Empty: half the cores, up to 4.
  std::vector<std::string> partition_by;
  bool filesystem_incremental = false;
  bool dest_is_masked = false;
  StreamOptions streaming;
  bool copy_schema = false;
  std::string rejects;
  std::optional<std::int64_t> max_rejects;  // Empty: 1,000.
  std::vector<std::string> before_sql;
  std::vector<std::string> after_sql;
};

}  // namespace floodmark
