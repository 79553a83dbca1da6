// Works out the schema and the partition spec that a change leaves a table with.
#pragma once

#include "connectors/iceberg/catalog/metadata.h"
#include "lake/table_format.h"

namespace floodmark::iceberg {

struct Definition {
  Json schema;
  int last_column_id = 0;
  Json spec;
  Json updates = Json::array();  // These give the table that schema and spec.

  // `metadata` is null for a new table.
  static Definition after(const Json& metadata, const lake::Change& change);
  // Returns the spec's fields, for the writer of data files.
  std::vector<files::PartitionField> partitions(const Schema& columns) const;
};

// Spells the table's partition fields as --partition-by does.
Names partitioned_by(const Json& metadata);

}  // namespace floodmark::iceberg
