#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

// Returns the version that a data file was written for, if floodmark wrote it.
std::optional<std::int64_t> data_file_version(const std::string& path);

// The Load writes data files and fills in `change`, whose `next` starts as the current table. It
// commits nothing. `format` and `change` must outlive it.
std::unique_ptr<Load> prepare_lake_load(TableFormat& format, Change& change, const LoadSpec& spec);

// Returns the version of a commit, checkpoint, draft or ballot in a log's folder.
std::optional<std::int64_t> version_in_name(const std::string& path);

}  // namespace floodmark::lake
