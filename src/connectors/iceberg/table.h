#pragma once

#include "connectors/iceberg/catalog/catalog.h"
#include "lake/table_format.h"

namespace floodmark::iceberg {

// What the URI says of tables that are created.
struct Creation {
  std::string location;  // If empty, the catalog chooses.
  Json properties = Json::object();
  bool creates_namespace = true;
};

// Failures of the catalog and the store are of `kind`.
std::shared_ptr<lake::TableFormat> open_table(std::shared_ptr<Catalog> catalog,
                                              std::shared_ptr<Storage> storage, TableName name,
                                              Creation creation, ErrorKind kind,
                                              const Context& context);

}  // namespace floodmark::iceberg
