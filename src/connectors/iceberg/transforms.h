// Partition transforms, such as day(ts) and bucket(16, id).
#pragma once

#include "formats/data_file_writer.h"

namespace floodmark::iceberg {

struct Transform {
  std::string name = "identity";
  int width = 0;  // That of bucket and truncate.

  // Takes the metadata's spelling, as in bucket[16].
  static Transform parse(const std::string& text);
  std::string text() const;
  // Returns the spelling of --partition-by.
  std::string text_on(const std::string& column) const;

  // Refuses a column that it does not apply to.
  Type result_type(const Column& column) const;
  std::shared_ptr<arrow::ArrayData> apply(const Column& column,
                                          const arrow::ArrayData& values) const;
};

// Parses an item of --partition-by. Returns the transform and its column.
std::pair<Transform, const Column*> parse_partition_field(const std::string& given,
                                                          const Schema& columns);

}  // namespace floodmark::iceberg
