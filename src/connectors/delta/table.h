#pragma once

#include "lake/table_format.h"

namespace floodmark::delta {

// floodmark's states are one of the table's properties. So they commit with the rows, every
// writer's checkpoint keeps them, and restoring an older version restores its mark.
std::shared_ptr<lake::TableFormat> open_table(const std::shared_ptr<files::ObjectStore>& store,
                                              const std::string& path);

}  // namespace floodmark::delta
