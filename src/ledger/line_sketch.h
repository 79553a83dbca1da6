// A sketch is a fixed-size sample of a text file's lines. It tells an edited file from a new one.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace floodmark::files {

using LineHashes = std::vector<std::uint32_t>;

// A sketch leaves out the header and empty lines.
struct LineSketch {
  LineHashes first;     // These hash the first few lines.
  LineHashes smallest;  // These are the smallest hashes, ascending.
};

struct Lines {
  LineSketch sketch;
  std::set<std::uint32_t> found;  // The file has these of the sought hashes.
  // These hash the file up to line 1, 2, 4 and so on after the header, as far as line 64.
  std::vector<std::uint64_t> starts;

  // Whether most lines of either file are in the other. `old.smallest` must have been sought.
  bool mostly_repeat(const LineSketch& old) const;
};

class LineSketcher {
 public:
  LineSketcher(bool has_header, std::set<std::uint32_t> sought);

  // The pieces of a file may end anywhere.
  void add(std::string_view piece);
  Lines finish();

 private:
  void add_line(std::string_view line);

  std::set<std::uint32_t> sought_;
  std::uint32_t largest_sought_;
  std::int64_t count_;  // Counts the lines after the header.
  std::uint64_t start_ = 0;
  std::string unfinished_;
  Lines lines_;
};

}  // namespace floodmark::files
