#include "connectors/mysql/client/vectors.h"

#include <cstring>

#include "base/failure.h"
#include "base/text.h"
#include "data/number_text.h"

namespace floodmark::mysql {

std::string vector_text(std::string_view bytes) {
  if (bytes.size() % sizeof(float) != 0) throw BadValue(bytes, "is not a vector of 32-bit floats");
  std::string text = "[";
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(float)) {
    float number = 0;
    std::memcpy(&number, &bytes[at], sizeof number);
    if (at > 0) text += ',';
    text += float_text(number);
  }
  return text + "]";
}

std::string vector_bytes(std::string_view text) {
  const std::string_view list = trim(text);
  if (!list.starts_with('[') || !list.ends_with(']'))
    throw BadValue(text, "is not a list of numbers, which a VECTOR column needs");
  std::string bytes;
  for (const std::string& item : split(list.substr(1, list.size() - 2), ',')) {
    const float number = parse_float(trim(item));
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  return bytes;
}

}  // namespace floodmark::mysql
