#pragma once

#include <map>

#include "sql/connection/reader.h"

namespace floodmark::mysql {

// Turns text into UTF-8 by the server's own tables, which differ from any library's. It asks for
// each block of 256 characters once.
class Charset {
 public:
  // The connection must outlive it.
  Charset(SqlReader& connection, std::string name);

  // The result may point into either argument.
  std::string_view to_utf8(std::string_view text, std::string& buffer);

 private:
  enum class Shape : std::uint8_t {
    kUtf8,
    kOneByte,
    kTwoBytes,
    kFourBytes,
    kUtf16,
    kUtf16Le,
    kDoubleByte,
    kShiftJis,
    kEucJp,
    kGb18030
  };

  std::size_t length_of_first(std::string_view text) const;
  const Names& block(std::string_view prefix);

  SqlReader& connection_;
  std::string name_;
  Shape shape_ = Shape::kOneByte;
  bool keeps_ascii_ = true;
  std::map<std::string, Names, std::less<>> blocks_;  // By all but a character's last byte.
};

}  // namespace floodmark::mysql
