#include "connectors/mysql/literals.h"

#include <cmath>

#include "base/failure.h"
#include "connectors/mysql/client/types.h"
#include "connectors/mysql/client/vectors.h"
#include "connectors/mysql/dialect.h"
#include "data/cell_text.h"
#include "data/geometry.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark::mysql {
namespace {

void append_float(std::string& sql, const ColumnView& cells, std::int64_t row) {
  const double value = cells.floating(row);
  if (!std::isfinite(value)) throw BadValue(float_text(value), "is not a number MySQL can hold");
  const std::size_t start = sql.size();
  fmt::format_to(std::back_inserter(sql), "{}", value);
  // Without an exponent it would be read as a decimal.
  if (sql.find('e', start) == std::string::npos) sql += "e0";
}

LiteralWriter time_writer(Type type) {
  if (type.kind == kTimestampTz) type.kind = kTimestamp;
  return [type](std::string& sql, const ColumnView& cells, std::int64_t row) {
    const std::string text = cell_text(cells, type, row);
    if (text.size() < 5 || text[4] != '-' || text.ends_with("BC"))
      throw BadValue(text, "is outside the years 1 to 9999, which MySQL can hold");
    const auto point = text.find('.');
    if (point != std::string::npos &&
        std::cmp_greater(text.find_last_not_of('0') - point, type.size))
      throw BadValue(text, "would be rounded in a column of " + type.native.name);
    append_quoted(sql, text);
  };
}

// MySQL keeps a number in JSON as a 64-bit integer or a double.
void check_json_numbers(std::string_view json) {
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '"') {
      while (json[++at] != '"') at += json[at] == '\\' ? 1 : 0;
    } else if (json[at] == '-' || is_digit(json[at])) {
      const auto number = json.substr(at, json.find_first_not_of("+-.0123456789eE", at) - at);
      const bool is_unsigned = std::ranges::all_of(number, is_digit) &&
                               Decimal::parse(number) <= Decimal::parse("18446744073709551615");
      if (!is_unsigned && !try_parse_integer(number) && !try_parse_double(number))
        throw BadValue(number, "would be rounded in a JSON column");
      at += number.size() - 1;
    }
  }
}

// information_schema prints a label as append_quoted does.
void check_label(const Type& type, std::string_view text) {
  std::string label;
  append_quoted(label, text);
  const std::string labels =
      "," + type.native.name.substr(5, type.native.name.rfind(')') - 5) + ",";
  if (!contains(labels, "," + label + ",")) throw BadValue(text, "is not a label of the enum");
}

LiteralWriter string_writer(const Type& type) {
  const std::string base = base_name(type);
  const int fixed_bytes = base == "binary" ? type_arguments(type.native.name).at(0) : -1;
  return [type, fixed_bytes](std::string& sql, const ColumnView& cells, std::int64_t row) {
    const std::string_view bytes = cells.bytes(row);
    if (type.trimmed && bytes.ends_with(' '))
      throw BadValue(bytes, "would lose its last space in a CHAR column");
    if (fixed_bytes >= 0 && std::ssize(bytes) != fixed_bytes)
      throw BadValue(bytes, "is not as long as its BINARY column");
    if (type.kind == kJson) check_json_numbers(bytes);
    if (type.kind == kEnum) check_label(type, bytes);
    if (type.kind == kBinary) sql += "_binary";
    append_quoted(sql, bytes);
  };
}

// MySQL's own form of a geometry is its SRID, and then its WKB.
LiteralWriter bytes_writer(const Type& type) {
  return [type](std::string& sql, const ColumnView& cells, std::int64_t row) {
    sql += "_binary";
    if (type.kind != kGeometry)
      return append_quoted(sql, vector_bytes(cell_text(cells, type, row)));
    const auto [srid, wkb] = Geometry::parse(cells.bytes(row), type.size);
    append_quoted(sql, std::string(reinterpret_cast<const char*>(&srid), sizeof srid) + wkb);
  };
}

}  // namespace

LiteralWriter literal_writer(const WireColumn& column) {
  const Type& type = column.type;
  if (type.kind == kFloat) return append_float;
  if (base_name(type) == "vector" || type.kind == kGeometry) return bytes_writer(type);
  if (type.is_dated()) return time_writer(type);
  if (type.kind == kBinary || (has_text_layout(type) && type.kind != kDecimal))
    return string_writer(type);
  return [type, is_year = base_name(type) == "year", is_bits = base_name(type) == "bit"](
             std::string& sql, const ColumnView& cells, std::int64_t row) {
    const std::string text = cell_text(cells, type, row);
    if (is_year && text.size() < 4 && text != "0")
      throw BadValue(text, "would get a century in a YEAR column");
    if (is_bits && text.starts_with('-'))
      throw BadValue(text, "would lose its sign in a BIT column");
    if (non_finite(text)) throw BadValue(text, "is not a number MySQL can hold");
    type.kind == kInteger || type.kind == kDecimal ? void(sql += text) : append_quoted(sql, text);
  };
}

}  // namespace floodmark::mysql
