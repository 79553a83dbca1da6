#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

// `name` is the table to load. If it is empty, any table at the path will do.
std::unique_ptr<Destination> open_lake_destination(std::shared_ptr<TableFormat> format,
                                                   std::string name);

}  // namespace floodmark::lake
