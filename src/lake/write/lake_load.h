#pragma once

#include "lake/write/pending_commit.h"

namespace floodmark::lake {

// The Load writes data files and fills in the commit's change. It commits nothing but a compaction.
// `format` and `commit` must outlive it.
std::unique_ptr<Load> prepare_lake_load(TableFormat& format, PendingCommit& commit,
                                        const LoadSpec& spec);

// Returns the version of a commit, checkpoint or draft in a log's folder.
std::optional<std::int64_t> version_in_name(const std::string& path);

}  // namespace floodmark::lake
