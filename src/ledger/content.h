// Hashes a file's content after decompression.
#pragma once

#include <set>

#include "base/digest.h"
#include "formats/format.h"
#include "ledger/line_sketch.h"

namespace floodmark::files {

struct Content {
  struct Prefix {
    std::string digest;
    bool ends_a_line = false;  // No line of the file runs across its end.
  };

  std::int64_t bytes = 0;
  std::string digest;
  std::map<std::int64_t, Prefix> prefixes;  // The keys are lengths.
  Lines lines;                              // Empty if no sketcher was given.
};

// Reads the file once. It also hashes the prefixes of those `lengths` that are shorter than it.
Content read_content(const Input& input, const std::set<std::int64_t>& lengths,
                     std::optional<LineSketcher> sketcher);

}  // namespace floodmark::files
