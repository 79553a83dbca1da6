#pragma once

#include "floodmark/maintain.h"
#include "lake/table_format.h"

namespace floodmark::lake {

// Compacts a table, expires its old versions, and removes the files that no version needs.
MaintainedTable maintain(TableFormat& format, bool is_dry_run);

}  // namespace floodmark::lake
