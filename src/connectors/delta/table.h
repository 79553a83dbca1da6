#pragma once

#include "lake/table_format.h"

namespace floodmark::delta {

struct TableOptions {
  std::string zone;  // The time zone of the table's other writers, if the user has named it.
  bool enables_vectors = false;
};

std::shared_ptr<lake::TableFormat> open_table(const std::shared_ptr<files::ObjectStore>& store,
                                              const std::string& path, TableOptions options);

}  // namespace floodmark::delta
