#include "connectors/libsql/dialect.h"

#include <cmath>

#include "base/failure.h"
#include "connectors/sqlite/types.h"
#include "connectors/sqlite/values.h"
#include "data/number_text.h"
#include "data/value_order.h"

namespace floodmark::libsql {
namespace {

// Writes an integer times powers of two, since a server's parser may miss the nearest double.
std::string real_literal(double value) {
  if (!std::isfinite(value))
    throw BadValue(float_text(value), "is not finite, so libSQL's protocol cannot carry it");
  constexpr int kMantissaBits = 53;
  constexpr int kMostShift = 62;
  int exponent = 0;
  auto digits = static_cast<std::int64_t>(std::ldexp(std::frexp(value, &exponent), kMantissaBits));
  for (exponent -= kMantissaBits; exponent < 0 && digits % 2 == 0; ++exponent) digits /= 2;
  std::string sql = fmt::format("(CAST({} AS REAL)", digits);
  for (int left = std::abs(exponent); left > 0; left -= kMostShift)
    sql += fmt::format("{}{}", exponent < 0 ? '/' : '*',
                       std::int64_t{1} << std::min(left, kMostShift));
  return sql + ")";
}

}  // namespace

std::string RemoteDialect::literal(const Value& value) const {
  if (!is_numeric(value.kind()) || try_parse_integer(value.text()))
    return SqliteDialect::literal(value);
  return real_literal(std::strtod(value.text().c_str(), nullptr));
}

std::string RemoteDialect::convert(const std::string& sql, const Type& from, const Type& to) const {
  if (from.kind == kDate)
    return fmt::format("CASE WHEN length({0}) = 10 THEN {0} || ' 00:00:00' ELSE {0} END", sql);
  if (to.kind == kDecimal && from.kind == kDecimal &&
      sqlite::affinity_of(from) != sqlite::Affinity::kText)
    refuse(
        "column {} must widen to {}, and libSQL cannot convert its floats exactly. Reload with "
        "--full-refresh.",
        sql, to.native.name);
  if (to.kind != kDecimal || to.scale == 0) return sql;
  // Pad the value to as many decimal places as new values will have.
  return fmt::format(
      "CASE WHEN {0} GLOB '*[^0-9.-]*' OR typeof({0}) = 'real' THEN {0} WHEN instr({0}, '.') = 0 "
      "THEN {0} || '.{1}' ELSE {0} || substr('{1}', length({0}) - instr({0}, '.') + 1) END",
      sql, std::string(to.scale, '0'));
}

// A time becomes the text of sqlite::sortable_text. datetime() would round its fraction.
std::string RemoteDialect::comparable(const std::string& sql, const Cursor& cursor) const {
  if (is_temporal(cursor.kind)) {
    const std::string zone = fmt::format("ltrim(substr({}, 21), '0123456789')", sql);
    return fmt::format(
        "(CASE WHEN substr({0}, 20, 1) = '.' THEN datetime(substr({0}, 1, 19) || {1}) || '.' || "
        "substr(substr({0}, 21, length({0}) - 20 - length({1})) || '000000000', 1, 9) ELSE "
        "datetime({0}) || '.000000000' END)",
        sql, zone);
  }
  return compares_exactly(cursor) ? SqliteDialect::comparable(sql, cursor)
                                  : fmt::format("CAST({} AS REAL)", sql);
}

std::string RemoteDialect::bound(const Value& value, const Cursor& cursor) const {
  return compares_exactly(cursor) ? SqliteDialect::bound(value, cursor)
                                  : real_literal(std::strtod(value.text().c_str(), nullptr));
}

bool RemoteDialect::compares_exactly(const Cursor& cursor) const {
  return !is_numeric(cursor.kind) || sqlite::affinity_of(cursor.type) != sqlite::Affinity::kText;
}

std::optional<std::string> RemoteDialect::infinity(const Cursor& cursor, End end) const {
  return compares_exactly(cursor) ? SqliteDialect::infinity(cursor, end) : std::nullopt;
}

// quote() ends a text at a NUL, and on some servers rounds a float.
std::string RemoteDialect::exact(const std::string& sql, const Type& /*type*/) const {
  return fmt::format(
      "(CASE typeof({0}) WHEN 'null' THEN NULL WHEN 'text' THEN 't' || hex({0}) WHEN 'real' THEN "
      "printf('%!.20e', {0}) ELSE typeof({0}) || quote({0}) END)",
      sql);
}

std::string RemoteDialect::hash(const std::string& sql) const {
  return fmt::format("(length({0}) + unicode(substr({0}, -1)))", sql);
}

std::string RemoteDialect::bytewise(const std::string& sql, const Type& type) const {
  return type.kind == kUuid ? "lower(" + sql + ")" : sql + " COLLATE BINARY";
}

LiteralWriter literal_writer(const WireColumn& column) {
  return [converter = sqlite::Converter(column)](std::string& sql, const ColumnView& cells,
                                                 std::int64_t row) mutable {
    const sqlite::Stored value = converter.stored(cells, row);
    if (value.storage == SQLITE_INTEGER) {
      sql += std::to_string(value.integer);
    } else if (value.storage == SQLITE_FLOAT) {
      sql += real_literal(value.real);
    } else if (value.storage == SQLITE_BLOB) {
      sql += fmt::format("x'{}'", to_hex(value.bytes));
    } else if (!is_utf8(value.bytes)) {
      throw BadValue(value.bytes, "is not valid UTF-8");
    } else {
      const bool has_nul = value.bytes.find('\0') != std::string_view::npos;
      sql += has_nul ? fmt::format("CAST(x'{}' AS TEXT)", to_hex(value.bytes))
                     : enclose(value.bytes, '\'');
    }
  };
}

}  // namespace floodmark::libsql
