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

// What a run does, or with dry_run would do. With a step, it describes the first step.
struct IngestPlan {
  std::string source;       // Without credentials.
  std::string destination;  // Without credentials.
  std::string table;
  std::vector<std::string> key;
  std::vector<std::string> reads;  // The reads, in the source's own language.
  std::string creates;             // The definition of a table that is created or recreated.
  std::string atomicity;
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
};

IngestReport ingest(const IngestRequest& request, const Context& context = {});

}  // namespace floodmark
