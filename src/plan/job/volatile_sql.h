// SQL that reads the clock or a random number, and so gives other values in each run.
#pragma once

#include "base/text.h"

namespace floodmark {

bool is_volatile(const std::string& sql);
// The names that follow AS in the volatile items of a SELECT, in lower case.
Names volatile_aliases(const std::string& sql);

}  // namespace floodmark
