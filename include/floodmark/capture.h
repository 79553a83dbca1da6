// What floodmark keeps at a source whose log it reads. ingest() and ingest_tables() do the reading.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <optional>
#include "floodmark/context.h"
#include "floodmark/error.h"

namespace floodmark {

struct CaptureRequest {
  std::string source_uri;
  std::string slot;  // Empty: the one that the URI names, or else all of floodmark's.
  // A log with no slots does not know who reads it. With this, show_capture() asks the destination.
  std::string dest_uri;
};

struct CaptureStatus {
  std::string slot;         // Empty if the log has none.
  std::string publication;  // Empty unless floodmark made it.
  std::string destination;  // Without credentials. Empty if the publication does not say.
  std::vector<std::string> tables;
  std::string position;  // The one that every table has reached. With no tables, the log's end.
  std::int64_t lag_bytes = 0;
  std::int64_t retained_bytes = 0;  // The log that the source keeps for this slot.
  bool is_active = false;
  bool is_lost = false;               // The source has discarded its log, or the slot is gone.
  std::optional<double> lag_seconds;  // Set instead of lag_bytes where positions are times.
};

std::vector<CaptureStatus> show_capture(const CaptureRequest& request, const Context& context = {});

// Removes one slot and the publication that floodmark made for it, and returns what they were.
// Refuses if the request fits several, and fails if a run is using the slot.
CaptureStatus drop_capture(const CaptureRequest& request, const Context& context = {});

}  // namespace floodmark
