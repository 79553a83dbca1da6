#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

// The version that a file of this name was written for, if floodmark wrote it as a part.
std::optional<std::int64_t> part_version(const std::string& path);

// Writes parts and fills in `change`, whose `next` begins as the table is now. Nothing is
// committed. Both must outlive the Load.
std::unique_ptr<Load> prepare_lake_load(TableFormat& lake, Change& change, const LoadSpec& spec);

// The version that a file in a log's folder is about: a commit, or a checkpoint, draft or ballot.
std::optional<std::int64_t> version_in_name(const std::string& path);

}  // namespace floodmark::lake
