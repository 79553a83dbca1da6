// Digests of what a file holds, whether or not it is compressed.
#pragma once

#include <set>

#include "formats/format.h"
#include "ledger/line_sketch.h"

namespace floodmark::files {

// XXH3, as so many hex digits, up to 32.
std::string digest_of(std::string_view text, std::size_t digits);

struct Content {
  struct Prefix {
    std::string digest;
    bool ends_a_line = false;  // No line of the file runs across its end.
  };

  std::int64_t bytes = 0;
  std::string digest;
  std::map<std::int64_t, Prefix> prefixes;  // By their lengths.
  Lines lines;                              // Empty if no sketcher was given.
};

// Reads the file once. It gives the prefixes of those `lengths` that are below the file's own.
Content read_content(const Input& input, const std::set<std::int64_t>& lengths,
                     std::optional<LineSketcher> sketcher);

}  // namespace floodmark::files
