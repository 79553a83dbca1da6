// A run of many tables plans each once before it takes their shared snapshot, and again inside it.
#pragma once

#include "contract/connector.h"
#include "floodmark/ingest.h"

namespace floodmark {

// What the planning of a table has found, with nothing locked or written.
struct Preflight {
  IngestReport report;  // As a dry run gives it.
  Relation relation;
  std::string source;  // These two are the same for any two spellings of a table.
  std::string destination;
  std::optional<Value> upper_bound;  // The cursor's MAX, if any row was at or above the mark.
  Names load_ids;                    // Those of the table's latest commits.

  // Fills every field except the report and the upper bound, which need a plan.
  static Preflight of(const SourceInfo& source, const TableState& target, const NameRules& rules);
};

// One table's part in a snapshot that was taken after its preflight.
struct SharedSnapshot {
  const HeldSnapshot& held;
  Preflight preflight;  // The run adds the ids of its own commits.
  Names listing_ids;    // Those of its commits that stored the snapshot's open transactions.
};

}  // namespace floodmark
