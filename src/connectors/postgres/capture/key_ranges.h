// Counts a table's rows in ranges of its key, so that two counts show where rows were deleted. It
// needs no server.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace floodmark::postgres {

// Range N has the keys whose number, shifted right by `shift` bits, is N.
struct KeyRanges {
  struct Range {
    std::int64_t rows = 0;
    unsigned digest = 0;  // Some bits of the XOR of its keys' hashes.
    std::int64_t candidates =
        0;  // Its rows that may have been written since the last count. Not stored.
  };
  struct Span {
    std::int64_t first = 0;
    std::int64_t last = 0;
  };
  static constexpr int kDigestBits = 12;

  int shift = 0;
  std::map<std::int64_t, Range> ranges;

  // Returns a shift that gives a few thousand ranges at most.
  static int shift_for(std::int64_t lowest, std::int64_t highest);
  // Joins neighbouring ranges, until they have this shift.
  void coarsen(int wider);
  // Returns the spans of numbers in which a key of `former`, which has the same shift, may be gone,
  // and adds the rows that they have now to `rows`. It may miss one, which the total count shows.
  std::vector<Span> shrunken_since(const KeyRanges& former, std::int64_t& rows) const;

  // Returns nothing for a damaged text.
  static std::optional<KeyRanges> parse(const std::string& text);
  std::string text() const;
};

}  // namespace floodmark::postgres
