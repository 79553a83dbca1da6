#pragma once

#include "transform/mask.h"

namespace floodmark {

// `values` have the layout of `from`. NULL stays NULL, and a value that the mask cannot take is an
// error, never passed on. `first_row` is as for cast().
std::shared_ptr<arrow::ArrayData> masked(const arrow::ArrayData& values, const Type& from,
                                         const Mask& mask, const Column& to,
                                         std::int64_t first_row);

std::string hmac_sha256(std::string_view key, std::string_view text);

}  // namespace floodmark
