// MySQL's VECTOR is a string of 32-bit floats. It travels as a JSON array, such as [1,2.5]. The
// server's own text for it has only six digits.
#pragma once

#include <string>
#include <string_view>

namespace floodmark::mysql {

// Both throw BadValue.
std::string vector_text(std::string_view bytes);
std::string vector_bytes(std::string_view text);

}  // namespace floodmark::mysql
