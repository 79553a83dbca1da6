#include "ledger/content.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#include "formats/text_input.h"

namespace floodmark::files {
namespace {

std::string hex_of(const XXH128_hash_t& hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// In UTF-16 and UTF-32, zeros stand beside a line break.
bool breaks_line_at(std::string_view before, std::string_view after) {
  const auto last = before.find_last_not_of('\0');
  const auto first = after.find_first_not_of('\0');
  const auto is_break = [](char c) { return c == '\n' || c == '\r'; };
  return (last != std::string_view::npos && is_break(before[last])) ||
         (first != std::string_view::npos && is_break(after[first]));
}

}  // namespace

Content read_content(const Input& input, const std::set<std::int64_t>& lengths,
                     std::optional<LineSketcher> sketcher) {
  constexpr std::int64_t kPieceBytes = 1 << 18;
  constexpr std::size_t kCharacterBytes = 4;
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  Content content;
  std::string last;  // This is the last character that was hashed.
  const auto add = [&](std::string_view bytes) {
    XXH3_128bits_update(&state, bytes.data(), bytes.size());
    content.bytes += std::ssize(bytes);
    last += bytes.substr(bytes.size() - std::min(bytes.size(), kCharacterBytes));
    last.erase(0, last.size() - std::min(last.size(), kCharacterBytes));
  };
  const auto stream = decompressed(input);
  for (auto length = lengths.begin();;) {
    input.context.cancel.throw_if_cancelled();
    const auto piece = input.must(stream->Read(kPieceBytes));
    std::string_view rest(*piece);
    if (rest.empty()) break;
    if (sketcher) sketcher->add(rest);
    for (; length != lengths.end() && *length < content.bytes + std::ssize(rest); ++length) {
      const auto count = static_cast<std::size_t>(*length - content.bytes);
      add(rest.substr(0, count));
      rest.remove_prefix(count);
      content.prefixes[*length] = {hex_of(XXH3_128bits_digest(&state)), breaks_line_at(last, rest)};
    }
    add(rest);
  }
  content.digest = hex_of(XXH3_128bits_digest(&state));
  if (sketcher) content.lines = sketcher->finish();
  return content;
}

}  // namespace floodmark::files
