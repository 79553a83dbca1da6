#include "connectors/postgres/capture/key_ranges.h"

#include <bit>
#include <sstream>

#include "base/failure.h"

namespace floodmark::postgres {

int KeyRanges::shift_for(std::int64_t lowest, std::int64_t highest) {
  constexpr int kRangeBits = 12;
  constexpr int kLeastShift = 7;
  const auto spread = static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest);
  return std::max(static_cast<int>(std::bit_width(spread)) - kRangeBits, kLeastShift);
}

void KeyRanges::coarsen(int wider) {
  for (const auto& [number, range] : std::exchange(ranges, {})) {
    Range& joined = ranges[number >> (wider - shift)];
    joined.rows += range.rows;
    joined.digest ^= range.digest;
  }
  shift = wider;
}

std::vector<KeyRanges::Span> KeyRanges::shrunken_since(const KeyRanges& former,
                                                       std::int64_t& rows) const {
  std::vector<Span> spans;
  for (const auto& [number, was] : former.ranges) {
    const auto found = ranges.find(number);
    const Range is = found != ranges.end() ? found->second : Range{};
    const bool has_same_keys = is.rows == was.rows && is.digest == was.digest;
    if (has_same_keys || is.rows == was.rows + is.candidates) continue;
    rows += is.rows;
    const std::int64_t first = number << shift;
    const std::int64_t last = first + ((std::int64_t{1} << shift) - 1);
    if (spans.empty() || spans.back().last + 1 != first) spans.push_back({first});
    spans.back().last = last;
  }
  return spans;
}

// The text is the shift, and then the ranges in hex. A range is its rows and its digest in one
// number. It follows the one before, or else has @ and its own number in front.
std::string KeyRanges::text() const {
  std::string text = std::to_string(shift);
  std::optional<std::int64_t> next;
  for (const auto& [number, range] : ranges) {
    if (number != next) text += fmt::format(" @{:x}", static_cast<std::uint64_t>(number));
    text += fmt::format(" {:x}", range.rows << kDigestBits | range.digest);
    next = number + 1;
  }
  return text;
}

std::optional<KeyRanges> KeyRanges::parse(const std::string& text) {
  constexpr int kGreatestShift = 52;
  std::istringstream input(text);
  KeyRanges found;
  input >> found.shift >> std::hex;
  for (std::uint64_t number = 0, packed = 0; input && !input.eof(); ++number) {
    if ((input >> std::ws).peek() == '@') input.ignore() >> number;
    input >> packed;
    found.ranges[static_cast<std::int64_t>(number)] = {
        static_cast<std::int64_t>(packed >> kDigestBits),
        static_cast<unsigned>(packed % (1U << kDigestBits))};
  }
  return input && found.shift >= 0 && found.shift <= kGreatestShift ? std::optional(found)
                                                                    : std::nullopt;
}

}  // namespace floodmark::postgres
