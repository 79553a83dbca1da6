// What floodmark keeps at a source whose log it reads. ingest() and ingest_tables() do the reading.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "floodmark/context.h"
#include "floodmark/error.h"

namespace floodmark {

struct CaptureRequest {
  std::string source_uri;
  std::string slot;  // Empty: the one that the URI names, or else all of floodmark's.
};

struct CaptureStatus {
  std::string slot;
  std::string publication;  // Empty unless floodmark made it.
  std::string destination;  // Without credentials. Empty if the publication does not say.
  std::vector<std::string> tables;
  std::string position;  // The last one that was confirmed to the source.
  std::int64_t lag_bytes = 0;
  std::int64_t retained_bytes = 0;  // The log that the source keeps for this slot.
  bool is_active = false;
  bool is_lost = false;  // The source has discarded its log, or the slot is gone.
};

std::vector<CaptureStatus> show_capture(const CaptureRequest& request, const Context& context = {});

// Removes one slot and the publication that floodmark made for it, and returns what they were.
// Refuses if the request fits several, and fails if a run is using the slot.
CaptureStatus drop_capture(const CaptureRequest& request, const Context& context = {});

}  // namespace floodmark
