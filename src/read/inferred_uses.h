// SQL over files sees each column as its inferred type, which the next file may change. Where the
// SQL itself shows what a column is, that counts.
#pragma once

#include <functional>

#include "data/type.h"

namespace floodmark {

// A column of numbers or JSON that is joined to text, cast to it or compared with a word becomes
// `as_written`, so that 7 is not 007. One with no values becomes NULL beside a number, where it is
// then of any type.
std::string with_uses_respected(const std::string& sql, const Schema& columns,
                                const std::function<std::string(const Column&)>& as_written);

}  // namespace floodmark
