// Rewrites small files as large ones, in a commit that changes no row.
#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

// Chooses floodmark's own small files, where a partition has many of about one size. So each row is
// rewritten only once for each tenfold growth of its file.
std::vector<DataFile> files_due_for_compaction(const Snapshot& table);
// Chooses every file that has deleted rows, and every small one that is not alone in its partition.
std::vector<DataFile> files_worth_compacting(const Snapshot& table);

// `table` is what the format last loaded. Returns the number of files written. Throws Conflict.
std::int64_t compact(TableFormat& format, const Snapshot& table,
                     const std::vector<DataFile>& files);

}  // namespace floodmark::lake
