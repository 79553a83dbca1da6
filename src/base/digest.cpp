#include "base/digest.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>
#include <fmt/format.h>

namespace floodmark {

std::string digest_of(std::string_view text, std::size_t digits) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64).substr(0, digits);
}

}  // namespace floodmark
