#pragma once

#include <string>
#include <string_view>

namespace floodmark {

inline constexpr std::size_t kDigestDigits = 32;

// Returns the first hex digits of the XXH3 hash, which is the same in every build.
std::string digest_of(std::string_view text, std::size_t digits);

}  // namespace floodmark
