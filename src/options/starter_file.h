// The run file that discover --yaml writes.
#pragma once

#include "floodmark/discover.h"
#include "options/flags.h"

namespace floodmark::options {

// A URI with a secret is written as a variable, and `note` reports that.
std::string starter_file(const DiscoverRequest& request, const std::vector<DiscoveredTable>& tables,
                         const Setter& note);

// Returns text such as "updated_at (indexed)".
std::string to_string(const LikelyCursor& cursor);

}  // namespace floodmark::options
