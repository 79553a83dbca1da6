#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

// `name` is the table that is being loaded. Empty is whichever the lake holds.
std::unique_ptr<Destination> open_lake_destination(std::shared_ptr<TableFormat> lake,
                                                   std::string name);

}  // namespace floodmark::lake
