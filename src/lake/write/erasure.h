// Erases a table's earlier versions after a commit. A note in the log's folder outlasts a kill, so
// that the next run finishes the work.
#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

// Call this before the change is committed.
void begin_erasure(const TableFormat& format, const Snapshot& base, const Change& change);
// `table` is the latest version. Returns whether there was an erasure to finish.
bool finish_erasure(TableFormat& format, const Snapshot& table);

}  // namespace floodmark::lake
