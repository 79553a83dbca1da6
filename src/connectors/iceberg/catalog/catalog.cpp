#include "connectors/iceberg/catalog/catalog.h"

namespace floodmark::iceberg {

std::string folder_of(const TableName& name) {
  Names steps = split(name.schema, '.');
  steps.push_back(name.name);
  for (std::string& step : steps) step = replace_all(files::percent_encode(step), ".", "%2E");
  return join(steps, "/");
}

}  // namespace floodmark::iceberg
