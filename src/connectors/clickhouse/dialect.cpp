#include "connectors/clickhouse/dialect.h"

#include "base/failure.h"
#include "connectors/clickhouse/types.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "data/value_order.h"

namespace floodmark::clickhouse {
namespace {

std::string escaped(std::string_view text, char mark) {
  return enclose(replace_all(text, "\\", "\\\\"), mark);
}

class ClickHouseDialect : public Dialect {
 public:
  std::string quote(std::string_view name) const override { return escaped(name, '"'); }

  std::string text_literal(std::string_view text) const override {
    return replace_all(escaped(text, '\''), {"\0", 1}, "\\0");
  }

  // A bare decimal would be a float, and a time past the type's range would be clamped.
  std::string literal(const Value& value) const override {
    if (value.kind() == ValueKind::kFloat)
      return fmt::format("{:.16e}", parse_double(value.text()));
    if (value.kind() == ValueKind::kDecimal && !try_parse_integer(value.text()))
      return fmt::format("toDecimal256('{}', {})", value.text(),
                         Decimal::parse(value.text()).scale());
    if (!is_temporal(value.kind())) return Dialect::literal(value);
    const Instant instant = std::clamp(Instant::parse(value.text()), Instant::parse("1900-01-01"),
                                       Instant::parse("2299-12-31 23:59:59.999999"));
    if (value.kind() == ValueKind::kDate)
      return fmt::format("toDate32('{}')", date_text(static_cast<std::int32_t>(instant.day())));
    return fmt::format("toDateTime64('{}', {}, 'UTC')", instant.text(false),
                       instant.nanos % 1000 == 0 ? kMicrosecondDigits : kNanosecondDigits);
  }

  std::string interval_parameter(const std::optional<std::string>& flag, End end) const override {
    const std::string text = flag.value_or(end == End::kLow ? "1900-01-01" : "2262-01-01");
    return Instant::try_parse(text) ? literal(Value::parse(ValueKind::kTimestampTz, text))
                                    : Dialect::interval_parameter(text, end);
  }

  Type stored_type(const Type& type) const override { return clickhouse::stored_type(type, false); }
  bool can_read(const Type& type) const override {
    const std::string name = inner_name(type);
    return !name.starts_with("AggregateFunction") && !name.starts_with("Variant") &&
           !name.starts_with("Dynamic");
  }

  std::string comparable(const std::string& sql, const Cursor& cursor) const override {
    if (cursor.type.kind == kBoolean) return "toUInt8(" + sql + ")";
    if (cursor.kind == ValueKind::kText || cursor.type.kind != kText)
      return Dialect::comparable(sql, cursor);
    return is_temporal(cursor.kind) ? "parseDateTime64BestEffortOrNull(" + sql + ", 6, 'UTC')"
                                    : "toFloat64(" + sql + ")";
  }
  bool compares_exactly(const Cursor& cursor) const override {
    return cursor.kind == ValueKind::kText || cursor.type.kind != kText;
  }

  // NaN compares as false with everything, so it is treated like the infinities.
  std::optional<std::string> infinity(const Cursor& cursor, End end) const override {
    if (cursor.kind != ValueKind::kFloat) return std::nullopt;
    return end == End::kLow ? "-inf" : "inf";
  }
  std::string is_unset(const std::string& sql, const Cursor& cursor) const override {
    return cursor.kind == ValueKind::kFloat
               ? fmt::format("(NOT ifNull(isFinite({}), 0))", comparable(sql, cursor))
               : Dialect::is_unset(sql, cursor);
  }

  // With no rows, MIN and MAX give a default rather than NULL.
  std::string printed(const std::string& sql, const Cursor& cursor) const override {
    const std::string value = cursor.kind == ValueKind::kFloat ? "toFloat64(" + sql + ")"
                              : cursor.kind == ValueKind::kTimestampTz
                                  ? "toTimeZone(" + sql + ", 'UTC')"
                                  : sql;
    return fmt::format("if(count() = 0, NULL, toString({}))", value);
  }

  std::string exact(const std::string& sql, const Type& /*type*/) const override { return sql; }
  std::string hash(const std::string& sql) const override { return "cityHash64(" + sql + ")"; }

 protected:
  std::string bytewise(const std::string& sql, const Type& type) const override {
    return type.kind == kText ? sql : "toString(" + sql + ")";
  }
};

}  // namespace

const Dialect& dialect() {
  static const ClickHouseDialect instance;
  return instance;
}

std::string from_system(std::string_view view, const TableName& table) {
  return fmt::format(" FROM system.{} WHERE database = {} AND {} = {}", view, text(table.schema),
                     view == "tables" ? "name" : "table", text(table.name));
}

}  // namespace floodmark::clickhouse
