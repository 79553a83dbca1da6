// Parquet's variant encoding, which Delta Lake and Iceberg use, to and from JSON.
#pragma once

#include "data/cells.h"

namespace floodmark::files {

// Says what becomes of a value that JSON has no type for, such as a date or a double.
enum class VariantText : std::uint8_t {
  kPlain,  // It becomes a string or a number.
  // It becomes an object that encode_variants(), in this process, turns back into the same value.
  kReversible,
};

// Returns the struct of two binaries, value and metadata. It is the same object every time.
const std::shared_ptr<arrow::DataType>& variant_layout();

// `type` is that of the struct in the file, which may be shredded.
std::shared_ptr<arrow::ArrayData> decode_variants(const arrow::ArrayData& values, const Type& type,
                                                  VariantText text, const std::string& column);
std::shared_ptr<arrow::ArrayData> encode_variants(const arrow::ArrayData& json,
                                                  const std::string& column);
// Returns the JSON as it will read back from a variant, with its keys in order.
std::shared_ptr<arrow::ArrayData> as_variants_read_back(const arrow::ArrayData& json,
                                                        const std::string& column);

}  // namespace floodmark::files
