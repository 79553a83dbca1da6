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

// Newest first, and never empty. Throws Error, saying what is wrong but not with which file.
std::vector<MarkEntry> parse_mark_file(const std::string& text);
std::string print_mark_file(const std::vector<MarkEntry>& entries);

}  // namespace floodmark
