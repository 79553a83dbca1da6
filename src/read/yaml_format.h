// The text of a mark file. docs/library.md describes the format, which is onETL's with more types.
#pragma once

#include <string>
#include <vector>

#include "data/time_text.h"
#include "floodmark/hwm.h"

namespace floodmark {

struct MarkEntry {
  Hwm mark;
  Instant modified;
};

// Returns at least one entry, newest first. An Error says what is wrong, but not in which file.
std::vector<MarkEntry> parse_mark_file(const std::string& text);
std::string print_mark_file(const std::vector<MarkEntry>& entries);

}  // namespace floodmark
