// Keeps Delta and Iceberg tables quick to read, and their storage small. Loads and other programs
// may run meanwhile.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "floodmark/context.h"

namespace floodmark {

struct MaintainRequest {
  std::string dest_uri;
  std::string
      dest_table;  // If empty, the table at the URI, or else every one that floodmark loads.
  bool dry_run = false;
};

struct MaintainedTable {
  std::string table;
  std::int64_t files_compacted = 0;
  std::int64_t files_written = 0;  // These replace the compacted ones. A dry run writes none.
  std::int64_t versions_expired = 0;
  std::int64_t files_removed = 0;
  std::int64_t bytes_removed = 0;
};

// Compacts small files, expires the versions before each table's retention period, and removes the
// files that no remaining version uses. Throws Error.
std::vector<MaintainedTable> maintain(const MaintainRequest& request, const Context& context = {});

}  // namespace floodmark
