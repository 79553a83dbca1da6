// How Delta Lake and Iceberg find a column, or a part of one, in a Parquet file.
#pragma once

#include <optional>

#include "base/text.h"

namespace floodmark::files {

// A tree of fields has the shape of its column's Type.
struct Field {
  Names names;  // A file may call it by any of these. A new file uses the first.
  std::optional<int> id;
  bool is_required = false;
  int fixed_bytes = 0;      // If set, every binary value has this length.
  bool is_variant = false;  // The column is JSON, and its files hold Parquet's variant encoding.
  std::optional<std::string> absent;  // The exact text of its value in a file that lacks it.
  std::vector<Field> children;
};

using Fields = std::vector<Field>;

}  // namespace floodmark::files
