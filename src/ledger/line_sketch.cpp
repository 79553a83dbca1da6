#include "ledger/line_sketch.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#include <algorithm>
#include <bit>

namespace floodmark::files {
namespace {

constexpr std::size_t kFirstLines = 8;
constexpr std::size_t kSampledLines = 32;
constexpr std::int64_t kStartLines = 64;
constexpr std::size_t kHashedLineBytes = 1 << 20;

template <typename Hashes>
bool is_mostly_in(const LineHashes& sample, const Hashes& others) {
  const auto is_shared = [&](std::uint32_t hash) { return std::ranges::count(others, hash) > 0; };
  return 2 * std::ranges::count_if(sample, is_shared) > std::ssize(sample);
}

}  // namespace

bool Lines::mostly_repeat(const LineSketch& old) const {
  // A full sketch says nothing about hashes above its last, so it knows few lines of a file that is
  // far shorter. The first lines show whether that is the old file cut short.
  LineHashes sample = sketch.smallest;
  if (old.smallest.size() == kSampledLines)
    std::erase_if(sample, [&](std::uint32_t hash) { return hash > old.smallest.back(); });
  const bool knows_few = sample.size() < std::min(kFirstLines, sketch.smallest.size());
  return is_mostly_in(old.smallest, found) || is_mostly_in(sample, old.smallest) ||
         (knows_few && is_mostly_in(sketch.first, old.first));
}

LineSketcher::LineSketcher(bool has_header, std::set<std::uint32_t> sought)
    : sought_(std::move(sought)),
      largest_sought_(sought_.empty() ? 0 : *sought_.rbegin()),
      count_(has_header ? -1 : 0) {}

void LineSketcher::add(std::string_view piece) {
  for (auto end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
    const std::string_view line = piece.substr(0, end);
    add_line(unfinished_.empty() ? line : unfinished_.append(line));
    unfinished_.clear();
    piece.remove_prefix(end + 1);
  }
  if (unfinished_.size() < kHashedLineBytes) unfinished_ += piece;
}

Lines LineSketcher::finish() {
  add_line(unfinished_);
  return std::move(lines_);
}

void LineSketcher::add_line(std::string_view line) {
  // In UTF-16 and UTF-32, zeros stand beside a line break.
  while (line.ends_with('\r') || line.ends_with('\0')) line.remove_suffix(1);
  if (line.empty()) return;
  const std::uint64_t whole = XXH3_64bits(line.data(), std::min(line.size(), kHashedLineBytes));
  if (++count_ <= kStartLines) {
    start_ = XXH3_64bits_withSeed(&whole, sizeof whole, start_);
    if (count_ == 0) return;
    if (std::has_single_bit(static_cast<std::uint64_t>(count_))) lines_.starts.push_back(start_);
  }
  const auto hash = static_cast<std::uint32_t>(whole);
  if (hash <= largest_sought_ && sought_.contains(hash)) lines_.found.insert(hash);
  auto& [first, smallest] = lines_.sketch;
  if (first.size() < kFirstLines) first.push_back(hash);
  if (smallest.size() == kSampledLines && hash >= smallest.back()) return;
  const auto at = std::ranges::lower_bound(smallest, hash);
  if (at == smallest.end() || *at != hash) smallest.insert(at, hash);
  if (smallest.size() > kSampledLines) smallest.pop_back();
}

}  // namespace floodmark::files
