// Reads a Parquet file as the columns of a table, which may have been renamed, added, dropped or
// widened since the file was written.
#pragma once

#include "formats/columnar/variant.h"
#include "formats/format.h"

namespace floodmark::files {

struct ColumnMapping {
  enum class Match : std::uint8_t {
    kName,      // Letter case is ignored, if no name is the same.
    kId,        // A file with no ids is an error.
    kIdOrName,  // Names count only in a file with no ids.
  };

  Schema columns;
  Fields fields;
  Match match = Match::kName;
  VariantText variants = VariantText::kPlain;
};

// Maps a column's name to the exact text of the value that it has in every row.
using Constants = std::map<std::string, std::optional<std::string>>;

// The file's columns() are the mapping's. `constants` is asked once, when the file is open.
std::unique_ptr<TableFile> open_mapped(
    Input input, std::shared_ptr<const ColumnMapping> mapping,
    const std::function<Constants(const ParquetFacts&)>& constants = {});

}  // namespace floodmark::files
