// A run of many tables plans each once before it takes their shared snapshot, and again inside it.
#pragma once

#include "contract/connector.h"
#include "floodmark/ingest.h"

namespace floodmark {

// The result of planning a table with nothing locked or written.
struct Preflight {
  IngestReport report;  // As a dry run gives it.
  Relation relation;
  std::string location;  // Of the source.
  std::string source;    // These two addresses are the same however a table's name is typed.
  std::string destination;
  std::optional<Value> upper_bound;  // The cursor's MAX, if any row was at or above the mark.
  Names load_ids;                    // The id of each source's latest commit to the table.
};

// One table's view of a shared snapshot that was taken after its preflight.
struct SharedSnapshot {
  const HeldSnapshot& held;
  Preflight preflight;    // The run adds the ids of its own commits.
  Names ids_with_floors;  // The run's commits that have stored the snapshot's open transactions.
};

}  // namespace floodmark
