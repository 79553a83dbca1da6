#include "connectors/cratedb/types.h"

#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark::cratedb {
namespace {

constexpr std::int64_t kMicrosPerMilli = 1000;

Type with_name(Type type, std::string name) {
  type.native = {"cratedb", std::move(name), NativeType::Reach::kPortable};
  return type;
}

const std::vector<std::pair<std::string, Type>>& plain_types() {
  static const std::vector<std::pair<std::string, Type>> types = {
      {"boolean", Type::of(kBoolean)},
      {"smallint", Type::integer(16)},
      {"integer", Type::integer(32)},
      {"bigint", Type::integer(64)},
      {"real", Type::floating(32)},
      {"double precision", Type::floating(64)},
      {"timestamp with time zone", Type::of(kTimestampTz)},
      {"timestamp without time zone", Type::of(kTimestamp)},
      {"byte", Type::integer(16)},
      {"date", Type::of(kDate)},
      {"uuid", Type::of(kUuid)}};
  return types;
}

}  // namespace

Type type_named(const std::string& name, int size, int scale) {
  constexpr std::string_view kArray = "_array";
  if (name.ends_with(kArray)) {
    const Type element = type_named(name.substr(0, name.size() - kArray.size()));
    const bool is_plain =
        element.kind == kBoolean || element.kind == kInteger || element.native.name == "text";
    return with_name(is_plain ? Type::list(element) : Type::of(kJson), name);
  }
  const auto plain = std::ranges::find(plain_types(), name, &std::pair<std::string, Type>::first);
  if (plain != plain_types().end()) return with_name(plain->second, name);
  if (name == "numeric")
    return with_name(Type::decimal(size, scale),
                     size > 0 ? fmt::format("numeric({},{})", size, scale) : name);
  if (size > 0 && (name == "text" || name == "character"))
    return with_name({.kind = kText, .size = size, .padded = name != "text"},
                     fmt::format("{}({})", name == "text" ? "varchar" : name, size));
  return with_name(
      Type::of(name == "object" || name.starts_with("geo_") || name == "float_vector" ? kJson
                                                                                      : kText),
      name);
}

// CrateDB stores no date, so that is its midnight.
Type stored_type(const Type& type) {
  if (type.kind == kDecimal && !has_text_layout(type))
    return type_named("numeric", type.size, type.scale);
  if (type.kind == kDate) return type_named("timestamp without time zone");
  if (type.kind == kBinary) return with_name(Type::of(kBinary), "text");
  const auto found = std::ranges::find_if(plain_types(), [&type](const auto& each) {
    return each.second.kind == type.kind && type.kind != kUuid &&
           (!type.is_number() || each.second.size >= type.size);
  });
  return type_named(found != plain_types().end() ? found->first : "text");
}

bool is_writable(const Type& type) {
  return type.kind != kJson && !type.is_nested() && type.native.name != "bit" &&
         type.native.name != "ip";
}

// A cast to varchar(n) would cut the text.
std::string from_text(const std::string& sql, const Type& type) {
  if (type.kind == kText || type.kind == kBinary) return sql;
  return fmt::format("CAST({} AS {})", type.is_timestamp() ? "CAST(" + sql + " AS bigint)" : sql,
                     type.native.name);
}

std::string from_texts(const std::string& sql, const Type& type) {
  if (type.kind == kText || type.kind == kBinary) return sql;
  return fmt::format("CAST({} AS ARRAY({}))",
                     type.is_timestamp() ? "CAST(" + sql + " AS ARRAY(bigint))" : sql,
                     type.native.name);
}

std::string sent_text(const ColumnView& column, const Type& type, std::int64_t row) {
  if (!type.is_timestamp()) return printable_text(column, type, row);
  const std::int64_t micros = column.integer(row);
  if (micros % kMicrosPerMilli != 0)
    throw BadValue(cell_text(column, type, row),
                   "is not in whole milliseconds, which are all that CrateDB keeps");
  return std::to_string(micros / kMicrosPerMilli);
}

// Java prints 5e-324 as 4.9E-324, which the exact parsers would turn down.
void append_received(ColumnBuilder& column, const std::string& text) {
  const Type& type = column.type();
  if (type.kind == kFloat && type.size == 32)
    return column.append_fixed(std::strtof(text.c_str(), nullptr));
  if (type.kind == kFloat) return column.append_fixed(std::strtod(text.c_str(), nullptr));
  if (type.kind == kDecimal)
    return append_text(column, contains(text, "E") ? Decimal::parse(text).text() : text);
  if (type.kind == kBinary) {
    if (!text.starts_with("\\x")) throw BadValue(text, "is not the hex text of a binary value");
    return column.append_bytes(from_hex(std::string_view(text).substr(2)));
  }
  if (type.native.name == "bit" && text.starts_with("B'"))
    return column.append_bytes(text.substr(2, text.size() - 3));
  const auto millis = type.is_dated() ? try_parse_integer(text) : std::nullopt;
  if (!millis)
    return append_text(column, type.is_dated() && text.starts_with('+') ? text.substr(1) : text);
  const Instant time = Instant::from_ticks(*millis, 1000);
  append_text(column, type.kind == kDate ? date_text(static_cast<std::int32_t>(time.day()))
                                         : time.text(type.kind == kTimestampTz));
}

}  // namespace floodmark::cratedb
