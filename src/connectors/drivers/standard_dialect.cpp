#include "connectors/drivers/standard_dialect.h"

#include "base/failure.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "data/value_order.h"

namespace floodmark::drivers {
namespace {

constexpr std::array kVendors = {
    Vendor{.name = "standard"},
    Vendor{.name = "snowflake",
           .has_escapes = true,
           .current_schema = "SELECT CURRENT_SCHEMA()",
           .binary = "BINARY",
           .timestamp = "TIMESTAMP_NTZ",
           .instant = "TIMESTAMP_TZ",
           .casts_times = true},
    Vendor{.name = "bigquery",
           .quote = '`',
           .has_escapes = true,
           .limit = " LIMIT {}",
           .current_schema = "SELECT @@dataset_id",
           .local_time = "SELECT CURRENT_DATETIME()",
           .binary_value = "FROM_HEX('{}')",
           .floating = "FLOAT64",
           .decimal = "BIGNUMERIC",
           .text = "STRING",
           .short_text = "STRING({})",
           .binary = "BYTES",
           .timestamp = "DATETIME",
           .instant = "TIMESTAMP",
           .casts_times = true,
           .except = "EXCEPT DISTINCT"},
    Vendor{.name = "sqlserver",
           .limit = "",
           .current_schema = "SELECT SCHEMA_NAME()",
           .local_time = "SELECT SYSDATETIME()",
           .string = "N{}",
           .binary_value = "0x{}",
           .boolean = "BIT",
           .text = "NVARCHAR(MAX)",
           .short_text = "NVARCHAR({})",
           .binary = "VARBINARY(MAX)",
           .timestamp = "DATETIME2",
           .instant = "DATETIMEOFFSET",
           .casts_times = true},
    Vendor{.name = "oracle",
           .current_schema = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL",
           .local_time = "SELECT LOCALTIMESTAMP FROM DUAL",
           .binary_value = "HEXTORAW('{}')",
           .integer = "NUMBER(19)",
           .floating = "BINARY_DOUBLE",
           .text = "VARCHAR2(4000)",
           .short_text = "VARCHAR2({})"},
};

template <typename T>
std::string filled(std::string_view pattern, const T& value) {
  return fmt::format(fmt::runtime(pattern), value);
}

// SQL Server's datetime counts ticks of 1/300 s. A driver gives a tick rounded to milliseconds or
// microseconds. This is the text that the server reads as that tick, or nothing between ticks.
std::optional<std::string> datetime_tick(const Instant& instant) {
  constexpr std::int64_t kTicksPerSecond = 300;
  constexpr std::int64_t kNanosPerMilli = 1'000'000;
  const std::int64_t tick =
      (instant.nanos * kTicksPerSecond + kNanosPerSecond / 2) / kNanosPerSecond;
  const std::int64_t nanos = tick * kNanosPerSecond / kTicksPerSecond;
  const std::int64_t millis = (nanos + kNanosPerMilli / 2) / kNanosPerMilli;
  const bool is_tick =
      instant.nanos == millis * kNanosPerMilli || std::abs(instant.nanos - nanos) < 1000;
  const bool is_in_range = instant.has_four_digit_year() && instant >= Instant::parse("1753-01-01");
  if (!is_tick || tick == kTicksPerSecond || !is_in_range) return std::nullopt;
  // With the T, it does not depend on the session's language.
  return fmt::format("{}.{:03}", replace_all(Instant{instant.seconds}.text(false), " ", "T"),
                     millis);
}

}  // namespace

StandardDialect::StandardDialect(const std::string& vendor) : vendor_(kVendors.data()) {
  for (const Vendor& known : kVendors) {
    if (contains(replace_all(vendor, " ", ""), known.name)) vendor_ = &known;
  }
}

Names StandardDialect::vendors() {
  Names names;
  for (const Vendor& vendor : kVendors) names.emplace_back(vendor.name);
  return names;
}

std::string StandardDialect::type_name_of(const std::string& select) const {
  if (vendor_->name != "sqlserver") return "";
  return fmt::format(
      "SELECT system_type_name FROM sys.dm_exec_describe_first_result_set({}, NULL, 0)",
      text_literal(select));
}

std::string StandardDialect::binary_literal(std::string_view bytes) const {
  return filled(vendor_->binary_value, to_hex(bytes));
}

std::string StandardDialect::text_literal(std::string_view text) const {
  if (text.find('\0') != std::string_view::npos)
    throw BadValue(text, "holds a NUL character, at which a driver may cut the text");
  if (!vendor_->has_escapes) return filled(vendor_->string, enclose(text, '\''));
  std::string escaped = replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'");
  return "'" + replace_all(replace_all(escaped, "\n", "\\n"), "\r", "\\r") + "'";
}

std::string StandardDialect::typed_literal(const Type& type, const std::string& text) const {
  const bool is_text = has_text_layout(type) && type.kind != kDecimal;
  if (!is_text && non_finite(text))
    throw BadValue(text, "is not finite, which standard SQL cannot express");
  switch (type.kind) {
    case kBoolean: return vendor_->boolean == "BIT" ? (text == "true" ? "1" : "0") : text;
    case kInteger:
    case kDecimal: return text;
    case kFloat: return fmt::format("CAST('{}' AS {})", text, vendor_->floating);
    case kDate:
    case kTimestamp:
    case kTimestampTz:
      if (vendor_->casts_times)
        return fmt::format("CAST('{}' AS {})", text, stored_type(type).native.name);
      if (type.kind == kTimestampTz && vendor_->name == "standard")
        return fmt::format("{} '{}'", vendor_->instant, text);
      return fmt::format("{} '{}'", type.kind == kDate ? "DATE" : "TIMESTAMP", text);
    default: return text_literal(text);
  }
}

std::string StandardDialect::literal(const Value& value) const {
  return typed_literal(type_of(value.kind()), value.text());
}

// Compared with a DATETIME2, the datetime that prints as .003 is .0033333, and exceeds itself.
std::string StandardDialect::bound(const Value& value, const Cursor& cursor) const {
  const auto tick = vendor_->name == "sqlserver" && cursor.type.native.name == "datetime"
                        ? datetime_tick(Instant::parse(value.text()))
                        : std::nullopt;
  return tick ? fmt::format("CAST('{}' AS DATETIME)", *tick) : literal(value);
}

std::string StandardDialect::interval_parameter(const std::optional<std::string>& flag,
                                                End end) const {
  const std::string text =
      flag.value_or(end == End::kLow ? "0001-01-01" : "9999-12-31 23:59:59.999");
  return Instant::try_parse(text) ? literal(Value::parse(ValueKind::kTimestamp, text))
                                  : WriteDialect::interval_parameter(text, end);
}

Type StandardDialect::stored_type(const Type& type) const {
  const auto named = [](Type stored, std::string_view name) {
    stored.native = {"driver", std::string(name)};
    return stored;
  };
  if (type.kind == kDecimal && !has_text_layout(type))
    return named(Type::decimal(type.size, type.scale),
                 fmt::format("{}({},{})", vendor_->decimal, type.size, type.scale));
  switch (type.kind) {
    case kBoolean: return named(Type::of(kBoolean), vendor_->boolean);
    case kInteger: return named(Type::integer(64), vendor_->integer);
    case kFloat: return named(Type::floating(64), vendor_->floating);
    case kBinary:
    case kGeometry: return named(Type::of(kBinary), vendor_->binary);
    case kDate: return named(Type::of(kDate), "DATE");
    case kTimestamp: return named(Type::of(kTimestamp), vendor_->timestamp);
    case kTimestampTz: return named(Type::of(kTimestampTz), vendor_->instant);
    default: return named(Type::of(kText), vendor_->text);
  }
}

std::string StandardDialect::own_text(std::optional<int> characters) const {
  return characters ? filled(vendor_->short_text, *characters) : std::string(vendor_->text);
}

std::string StandardDialect::hash(const std::string& /*sql*/) const {
  refuse("standard SQL has no hash. Partition by range.");
}

std::string StandardDialect::row_id(const std::string& /*alias*/, const Schema& /*columns*/) const {
  refuse("standard SQL has no row ids.");
}

std::string StandardDialect::bytewise(const std::string& sql, const Type& /*type*/) const {
  refuse("through this driver, {} cannot be compared byte by byte, so it cannot bound a delete.",
         sql);
}

std::string StandardDialect::limited(const std::string& select, std::int64_t rows) const {
  if (!vendor_->limit.empty()) return select + filled(vendor_->limit, rows);
  return fmt::format("SELECT TOP {} {}", rows, select.substr(std::string_view("SELECT ").size()));
}

}  // namespace floodmark::drivers
