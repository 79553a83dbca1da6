#pragma once

#include "base/printable.h"
#include "cli/terminal.h"
#include "options/json.h"

namespace floodmark::cli {

// As one line on standard output. JSON's own escapes leave out some of a terminal's controls.
inline void show_json(const options::Json& json) {
  print_line(
      with_unicode_escapes(json.dump(-1, ' ', false, options::Json::error_handler_t::replace)));
}

}  // namespace floodmark::cli
