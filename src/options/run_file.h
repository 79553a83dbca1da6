// The YAML file of a many-table run. docs/many-tables.md describes the format.
#pragma once

#include <set>

#include "floodmark/tables.h"
#include "options/flags.h"

namespace floodmark::options {

inline constexpr int kRunFileFormat = 1;

// Adds the file's tables and exclusions to the request. Its other keys set the command's `flags`,
// except those in `typed`. A refusal names the line.
void read_run_file(const std::string& path, TablesRequest& request, const Flags& flags,
                   const std::set<std::string>& typed, const Setter& note);

}  // namespace floodmark::options
