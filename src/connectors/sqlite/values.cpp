#include "connectors/sqlite/values.h"

#include <cmath>

#include "base/failure.h"
#include "data/cell_text.h"
#include "data/number_text.h"

namespace floodmark::sqlite {
namespace {

// A double keeps any number of this many digits.
constexpr int kDoubleDigits = 15;

Stored of_integer(std::int64_t value) { return {.storage = SQLITE_INTEGER, .integer = value}; }
Stored of_real(double value) { return {.storage = SQLITE_FLOAT, .real = value}; }

Stored of_tagged(std::string_view value) {
  if (value[0] == '\'') return {.storage = SQLITE_TEXT, .bytes = value.substr(1, value.size() - 2)};
  if (value[0] == 'x') return {.storage = SQLITE_BLOB, .bytes = value.substr(2, value.size() - 3)};
  const auto integer = try_parse_integer(value);
  return integer ? of_integer(*integer) : of_real(parse_double(value));
}

void append_blob(ColumnBuilder& column, std::string_view bytes) {
  if (column.type().kind == kBinary) return column.append_bytes(bytes);
  if (column.type().kind == kText) return append_text(column, bytes);
  if (column.type().kind == kUuid && bytes.size() == sizeof(Uuid))
    return append_text(column, to_hex(bytes));
  throw BadValue(bytes, "is a BLOB, in a column of " + to_string(column.type()));
}

}  // namespace

Stored Stored::of(sqlite3_value* value) {
  const int storage = sqlite3_value_type(value);
  if (storage == SQLITE_NULL) return {};
  if (storage == SQLITE_INTEGER) return of_integer(sqlite3_value_int64(value));
  if (storage == SQLITE_FLOAT) return of_real(sqlite3_value_double(value));
  const void* bytes =
      storage == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
  if (bytes == nullptr) return {.storage = storage, .bytes = ""};
  return {.storage = storage,
          .bytes = {static_cast<const char*>(bytes),
                    static_cast<std::size_t>(sqlite3_value_bytes(value))}};
}

int Stored::bind(sqlite3_stmt* statement, int parameter) const {
  switch (storage) {
    case SQLITE_INTEGER: return sqlite3_bind_int64(statement, parameter, integer);
    case SQLITE_FLOAT: return sqlite3_bind_double(statement, parameter, real);
    case SQLITE_TEXT:
      return sqlite3_bind_text64(statement, parameter, bytes.data(), bytes.size(), SQLITE_STATIC,
                                 SQLITE_UTF8);
    case SQLITE_BLOB:
      return sqlite3_bind_blob64(statement, parameter, bytes.data(), bytes.size(), SQLITE_STATIC);
    default: return sqlite3_bind_null(statement, parameter);
  }
}

std::string value_text(const Stored& value) {
  switch (value.storage) {
    case SQLITE_INTEGER: return std::to_string(value.integer);
    case SQLITE_FLOAT: return float_text(value.real);
    default: return std::string(value.bytes);
  }
}

std::string tagged(const Stored& value) {
  switch (value.storage) {
    case SQLITE_TEXT: return std::string("'").append(value.bytes).append("'");
    case SQLITE_BLOB: return std::string("x'").append(value.bytes).append("'");
    case SQLITE_INTEGER: return value_text(value);
    default: {
      const std::string text = value_text(value);
      return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
    }
  }
}

void append_value(ColumnBuilder& column, Transport transport, const Stored& value) {
  const int storage = value.storage;
  const TypeKind kind = column.type().kind;
  if (storage == SQLITE_NULL) return column.append_null();
  if (transport == Transport::kVerbatim) return column.append_bytes(tagged(value));
  if (storage == SQLITE_INTEGER && kind == kInteger) return column.append_integer(value.integer);
  if (storage == SQLITE_FLOAT && kind == kFloat) return column.append_fixed(value.real);
  if (storage == SQLITE_BLOB && transport == Transport::kTyped)
    return append_blob(column, value.bytes);
  storage == SQLITE_TEXT ? append_text(column, value.bytes)
                         : append_text(column, value_text(value));
}

Stored Converter::stored(const ColumnView& cells, std::int64_t row) {
  if (cells.is_null(row)) return {};
  if (column_.transport == Transport::kVerbatim) return of_tagged(cells.bytes(row));
  if (has_text_layout(column_.type)) return of_text(cells.bytes(row));
  switch (column_.type.kind) {
    case kBoolean: return of_integer(cells.boolean(row) ? 1 : 0);
    case kInteger: return of_integer(cells.integer(row));
    // SQLite would store a NaN as NULL.
    case kFloat:
      return std::isnan(cells.floating(row)) ? of_text("NaN") : of_real(cells.floating(row));
    case kBinary: return {.storage = SQLITE_BLOB, .bytes = cells.bytes(row)};
    default: return of_text(text_ = cell_text(cells, column_.type, row));
  }
}

Stored Converter::of_text(std::string_view text) const {
  const auto number =
      affinity_ == Affinity::kNumeric ? Decimal::try_parse(trim(text)) : std::nullopt;
  if (!number) return {.storage = SQLITE_TEXT, .bytes = text};
  // The column will turn it into a number, which must read back as the same value.
  const bool is_decimal = column_.type.kind == kDecimal;
  if (const auto integer = try_parse_integer(number->text());
      integer && (is_decimal || number->text() == text)) {
    return of_integer(*integer);
  }
  if (is_decimal && number->significant_digits() <= kDoubleDigits)
    return of_real(parse_double(text));
  throw BadValue(text, fmt::format("would be changed by SQLite in a column declared {}",
                                   column_.type.native.name));
}

}  // namespace floodmark::sqlite
