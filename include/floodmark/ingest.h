// Loads one table.
//
//   floodmark::IngestRequest request;
//   request.source_uri = "postgresql://localhost/shop";
//   request.source_table = "public.orders";
//   request.strategy = floodmark::WriteStrategy::kMerge;
//   request.incremental_key = "updated_at";
//   const floodmark::IngestReport report = floodmark::ingest(request);
//
// If it returns, no row was lost, doubled or changed. If it throws Error, the destination holds its
// old state or its new one, whole; with a step, step by step. Any number of threads may call it.
#pragma once

#include "floodmark/context.h"
#include "floodmark/error.h"
#include "floodmark/request.h"
#include "floodmark/window.h"

namespace floodmark {

// How a run finds what has changed.
enum class ChangeMethod : std::uint8_t {
  kNone,  // It follows a cursor, or takes every row as new.
  kComparison,
  kRowVersions,
  kLog,
};

// Returns "", "comparison", "row versions" or "log".
std::string_view to_string(ChangeMethod method);

// A new column that holds text, though the source's values are of another kind.
struct TextColumn {
  std::string column;
  std::string reason;  // With the option that would change it, if there is one.
};

// What a run does, or with dry_run would do. With a step, it describes the first step.
struct IngestPlan {
  std::string source;       // Without credentials.
  std::string destination;  // Without credentials.
  std::string table;
  std::vector<std::string> key;
  std::vector<std::string> reads;  // The reads, in the source's own language.
  std::string creates;             // The definition of a table that is created or recreated.
  std::string atomicity;
  ChangeMethod method = ChangeMethod::kNone;
  std::string method_reason;  // Why this run reads the whole table, if it does.
  std::vector<TextColumn> text_columns;
  std::vector<std::string> not_copied;  // What copy_schema leaves out of the table.
  std::vector<std::string> before_sql;  // The user's statements, as they are sent.
  std::vector<std::string> after_sql;
};

struct IngestReport {
  WriteStrategy strategy = WriteStrategy::kReplace;
  IngestPlan plan;
  RowCounts rows;
  std::optional<Window> window;  // Excludes the overlap. Empty if there is no cursor value.
  std::optional<Value> mark;     // The mark after the run.
  std::vector<SchemaChange> schema_changes;
  std::int64_t commits = 0;
  double seconds = 0;
  std::string position;      // The table's position in the source's log, if that is read.
  std::int64_t repairs = 0;  // How often the log could not be trusted, and the table was compared.
};

IngestReport ingest(const IngestRequest& request, const Context& context = {});

}  // namespace floodmark
