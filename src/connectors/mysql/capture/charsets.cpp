#include "connectors/mysql/capture/charsets.h"

#include "base/failure.h"

namespace floodmark::mysql {

Charset::Charset(SqlReader& connection, std::string name)
    : connection_(connection), name_(std::move(name)) {
  using enum Shape;
  static const std::map<std::string, Shape> shapes = {
      {"utf8", kUtf8},         {"utf8mb3", kUtf8},    {"utf8mb4", kUtf8},
      {"ucs2", kTwoBytes},     {"utf32", kFourBytes}, {"utf16", kUtf16},
      {"utf16le", kUtf16Le},   {"big5", kDoubleByte}, {"euckr", kDoubleByte},
      {"gb2312", kDoubleByte}, {"gbk", kDoubleByte},  {"sjis", kShiftJis},
      {"cp932", kShiftJis},    {"ujis", kEucJp},      {"eucjpms", kEucJp},
      {"gb18030", kGb18030}};
  if (shapes.contains(name_)) {
    shape_ = shapes.at(name_);
  } else if (connection_.count("SELECT maxlen FROM information_schema.character_sets WHERE "
                               "character_set_name = " +
                               connection_.dialect().text_literal(name_)) != 1) {
    refuse("floodmark cannot read the character set {} from the log. Take +cdc out of the URI.",
           name_);
  }
  if (shape_ == kUtf8) return;
  keeps_ascii_ = length_of_first("a") == 1;
  for (char c = 0; keeps_ascii_ && c < 0x7F; ++c) keeps_ascii_ = block("")[c] == std::string(1, c);
}

std::size_t Charset::length_of_first(std::string_view text) const {
  const auto byte = [text](std::size_t i) {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
  };
  const int lead = byte(0);
  switch (shape_) {
    case Shape::kTwoBytes: return 2;
    case Shape::kFourBytes: return 4;
    case Shape::kUtf16: return (lead & 0xFC) == 0xD8 ? 4 : 2;
    case Shape::kUtf16Le: return (byte(1) & 0xFC) == 0xD8 ? 4 : 2;
    case Shape::kShiftJis: return (lead > 0x80 && lead < 0xA0) || lead >= 0xE0 ? 2 : 1;
    case Shape::kEucJp: return lead == 0x8F ? 3 : (lead > 0x80 ? 2 : 1);
    case Shape::kGb18030:
      if (lead > 0x80 && is_digit(static_cast<char>(byte(1)))) return 4;
      [[fallthrough]];
    case Shape::kDoubleByte: return lead > 0x80 ? 2 : 1;
    default: return 1;
  }
}

const Names& Charset::block(std::string_view prefix) {
  if (const auto found = blocks_.find(prefix); found != blocks_.end()) return found->second;
  Names items;
  for (int last = 0; last < 256; ++last)
    items.push_back(
        fmt::format("HEX(CONVERT(CAST(X'{}{:02x}' AS CHAR CHARACTER SET {}) USING utf8mb4))",
                    to_hex(prefix), last, connection_.dialect().quote(name_)));
  Names characters;
  const Row row = connection_.query("SELECT " + join(items)).at(0);
  for (const auto& digits : row)
    characters.push_back(digits.value_or("").empty() ? "?" : from_hex(*digits));
  return blocks_[std::string(prefix)] = std::move(characters);
}

std::string_view Charset::to_utf8(std::string_view text, std::string& buffer) {
  if (shape_ == Shape::kUtf8 ||
      (keeps_ascii_ && is_ascii(text) && text.find('\x7F') == std::string_view::npos))
    return text;
  buffer.clear();
  while (!text.empty()) {
    const std::size_t length = std::min(length_of_first(text), text.size());
    buffer += block(text.substr(0, length - 1))[static_cast<unsigned char>(text[length - 1])];
    text.remove_prefix(length);
  }
  return buffer;
}

}  // namespace floodmark::mysql
