// Fills requests from Python's keywords, and gives reports as JSON text.
#pragma once

#include "calls.h"
#include "options/flags.h"
#include "options/reports.h"

namespace floodmark::python {

inline std::string text_of(const options::Json& json) {
  return json.dump(-1, ' ', false, options::Json::error_handler_t::replace);
}

inline void set_flags(options::Flags flags, const Options& given, Context& context) {
  std::ranges::move(options::context_flags(context), std::back_inserter(flags));
  options::set_by_name(flags, given);
}

}  // namespace floodmark::python
