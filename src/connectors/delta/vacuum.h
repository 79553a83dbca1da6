// Finds a Delta table's files, and gives up its earlier versions.
#pragma once

#include "connectors/delta/state_files.h"

namespace floodmark::delta {

// Returns the path in the table's store of one that path_in() gave.
std::string stored_path(const lake::TableFormat& table, const std::string& logged);

// Lists the data files, deletion vectors and drafts in the table's folder, whether in use or not.
std::vector<files::FileEntry> data_files_in(const lake::TableFormat& table, const LogState& state);

// These carry out SharedTable::expire() and TableFormat::erase_history(), on the latest version.
lake::Expiry expire_versions(const lake::TableFormat& table, const Log& log,
                             const StateFiles& states, const LogState& state, bool is_dry_run);
void erase_history(const lake::TableFormat& table, const Log& log, const StateFiles& states,
                   LogState state);

}  // namespace floodmark::delta
