#include "connectors/mysql/client/types.h"

#include <map>

#include <set>
#include "base/failure.h"
#include "data/type_names.h"

namespace floodmark::mysql {
namespace {

using Reach = NativeType::Reach;

constexpr std::string_view kEngine = "mysql";
constexpr unsigned kBinaryCharset = 63;
constexpr unsigned kVectorField = 242;  // The client library lacks MySQL 9's code.
// A row's varchars must fit in 64 kB together.
constexpr int kLongestVarchar = 255;
constexpr int kLongestOwnVarchar = 4096;
constexpr int kMostDigits = 65;
constexpr int kMostPlaces = 30;

std::string base_of(const std::string& name) { return name.substr(0, name.find_first_of("( ")); }

Type integer(int bits, bool is_unsigned) {
  if (!is_unsigned) return Type::integer(bits);
  return bits == 64 ? Type::decimal(20, 0) : Type::integer(2 * bits);
}

// Labels that the catalog prints with escapes, or with a ? for what it cannot show, count as
// unknown.
Type enum_type(const std::string& name) {
  Type type = Type::of(kEnum);
  for (const std::string& label :
       contains(name, "\\") || contains(name, "?") ? Names{} : TypeName::parse(name).arguments)
    type.labels.push_back(unquoted_label(label));
  return type;
}

// The server would drop a space at a label's end, and its catalog shows only the first 65,536
// characters of Unicode.
bool can_be_label(const std::string& label) {
  return !label.ends_with(' ') && utf8_length(label) <= kLongestVarchar &&
         std::ranges::none_of(label,
                              [](unsigned char c) { return c < ' ' || c == '\\' || c >= 0xF0; });
}

bool differ_beyond_case(const Names& labels) {
  std::set<std::string> seen;
  return std::ranges::all_of(
      labels, [&seen](const std::string& label) { return seen.insert(lower(label)).second; });
}

Type logical_type(const std::string& name) {
  static const std::map<std::string, int> integers = {
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 32}, {"int", 32}, {"bigint", 64}};
  static const std::map<std::string, TypeKind> times = {
      {"date", kDate}, {"time", kTime}, {"datetime", kTimestamp}, {"timestamp", kTimestampTz}};
  const std::string base = base_of(name);
  if (base == "enum") return enum_type(name);
  if (base.starts_with("geom") || base.ends_with("point") || base.ends_with("linestring") ||
      base.ends_with("polygon"))
    return Type::of(kGeometry);
  const std::vector<int> numbers = type_arguments(name);
  const int size = numbers.empty() ? 0 : numbers[0];
  if (integers.contains(base)) return integer(integers.at(base), contains(name, "unsigned"));
  // These are loose, since they may hold zero dates, and times of hundreds of hours.
  if (times.contains(base)) return {.kind = times.at(base), .size = size, .loose = true};
  if (base == "year") return Type::integer(16);
  if (base == "bit") return size == 1 ? Type::integer(8) : integer(64, size == 64);
  if (base == "decimal") return Type::decimal(size, numbers.size() > 1 ? numbers[1] : 0);
  if ((base == "float" || base == "double") && numbers.empty())
    return Type::floating(base == "float" ? 32 : 64);
  if (base == "char" || base == "varchar")
    return {.kind = kText, .size = size, .trimmed = base == "char"};
  if (base.ends_with("text")) return Type::of(kText);
  if (base.ends_with("blob") || base.ends_with("binary")) return Type::of(kBinary);
  if (base == "json") return {.kind = kJson, .json = JsonForm::kBinary};
  if (base == "vector") return Type::list(Type::floating(32));
  return Type::of(base == "uuid" ? kUuid : kOther);
}

Type parse_type(const std::string& name, Reach reach = Reach::kPortable) {
  Type type = logical_type(name);
  type.native = {std::string(kEngine), name, reach};
  return type;
}

std::string string_name(const MYSQL_FIELD& field) {
  const bool is_binary = field.charsetnr == kBinaryCharset;
  const auto size = is_binary ? field.length : field.length / kBytesPerCharacter;
  // The length of an expression is only a guess.
  const bool is_short = (field.type == MYSQL_TYPE_STRING || field.type == MYSQL_TYPE_VAR_STRING) &&
                        field.org_name_length > 0 && (field.flags & (ENUM_FLAG | SET_FLAG)) == 0 &&
                        size > 0 && size <= kLongestOwnVarchar;
  if (!is_short) return is_binary ? "longblob" : "longtext";
  return fmt::format("{}({})", is_binary ? "varbinary" : "varchar", size);
}

std::string result_name(const MYSQL_FIELD& field) {
  const bool is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  const std::string sign = is_unsigned ? " unsigned" : "";
  const auto timed = [&field](const std::string& name) {
    return field.decimals == 0
               ? name
               : fmt::format("{}({})", name,
                             std::min<unsigned>(field.decimals, kMicrosecondDigits));
  };
  if (static_cast<unsigned>(field.type) == kVectorField)
    return fmt::format("vector({})", std::max<std::size_t>(field.length / sizeof(float), 1));
  switch (field.type) {
    case MYSQL_TYPE_TINY: return "tinyint" + sign;
    case MYSQL_TYPE_YEAR: return "smallint";
    case MYSQL_TYPE_SHORT: return "smallint" + sign;
    case MYSQL_TYPE_INT24: return "mediumint" + sign;
    case MYSQL_TYPE_LONG: return "int" + sign;
    case MYSQL_TYPE_LONGLONG: return "bigint" + sign;
    case MYSQL_TYPE_BIT: return fmt::format("bit({})", field.length);
    case MYSQL_TYPE_FLOAT: return "float";
    case MYSQL_TYPE_DOUBLE: return "double";
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL: {
      const auto digits = field.length - (is_unsigned ? 0 : 1) - (field.decimals > 0 ? 1 : 0);
      return fmt::format(
          "decimal({},{})",
          std::clamp<unsigned long>(digits, std::max(field.decimals, 1U), kMostDigits),
          field.decimals);
    }
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE: return "date";
    case MYSQL_TYPE_TIME: return timed("time");
    case MYSQL_TYPE_DATETIME: return timed("datetime");
    case MYSQL_TYPE_TIMESTAMP: return timed("timestamp");
    case MYSQL_TYPE_JSON: return "json";
    case MYSQL_TYPE_GEOMETRY: return "geometry";
    default: return string_name(field);
  }
}

std::string text_name(const Type& type, std::optional<int> characters) {
  if (type.kind == kUuid) return "varchar(36)";
  const bool is_own = type.native.engine == kEngine;
  const int size = type.kind == kText ? type.size : 0;
  if (size > 0 && size <= characters.value_or(is_own ? kLongestOwnVarchar : kLongestVarchar))
    return fmt::format("varchar({})", size);
  return characters ? fmt::format("varchar({})", *characters) : "longtext";
}

// Returns "" for a type that is stored as text, as JSON is because MySQL would round its numbers. A
// TIMESTAMP ends in 2038, so instants are DATETIMEs in UTC.
std::string type_name(const Type& type, std::optional<int> characters) {
  const bool is_own = type.native.engine == kEngine;
  if (type.kind == kBinary && (!is_own || base_name(type) != "varbinary"))
    return characters ? fmt::format("varbinary({})", *characters) : "longblob";
  if (type.kind == kGeometry)
    return characters ? fmt::format("varbinary({})", *characters) : "geometry";
  if (type.kind == kEnum || type.kind == kUuid || (type.kind == kJson && base_name(type) != "json"))
    return "";
  if (is_own && type.kind != kText && ((type.kind != kJson && !type.is_nested()) || !characters))
    return type.native.name;
  switch (type.kind) {
    case kBoolean: return "tinyint(1)";
    case kInteger: return type.size == 32 ? "int" : to_string(type);
    case kFloat: return type.size == 32 ? "float" : "double";
    case kDecimal:
      return type.size == 0 || type.size > kMostDigits || type.scale > kMostPlaces
                 ? ""
                 : to_string(type);
    case kDate: return "date";
    case kTime: return "time(6)";
    case kTimestamp:
    case kTimestampTz: return "datetime(6)";
    default: return "";
  }
}

}  // namespace

std::string base_name(const Type& type) { return base_of(type.native.name); }

Type result_type(const MYSQL_FIELD& field) {
  if (field.type == MYSQL_TYPE_NULL) return Type::of(kUntyped);
  Type type = parse_type(result_name(field));
  // MariaDB sends its UUIDs and its JSON as text, and says apart what they are.
  const auto says = [&field](mariadb_field_attr_t attribute, std::string_view value) {
    MARIADB_CONST_STRING text{};
    return mariadb_field_attr(&text, &field, attribute) == 0 &&
           std::string_view(text.str, text.length) == value;
  };
  const bool is_uuid = says(MARIADB_FIELD_ATTR_DATA_TYPE_NAME, "uuid");
  if (type.kind != kText || (!is_uuid && !says(MARIADB_FIELD_ATTR_FORMAT_NAME, "json")))
    return type;
  type.native.is_text = true;
  return {.kind = is_uuid ? kUuid : kJson, .native = type.native};
}

Type column_type(const std::string& name, const std::string& collation) {
  std::string plain = name;
  // MariaDB still prints an integer's display width, which says nothing of its values.
  if (base_of(name).ends_with("int") && contains(name, "(") && name != "tinyint(1)")
    plain.erase(name.find('('), name.find(')') - name.find('(') + 1);
  return parse_type(collation.empty() ? plain : plain + " COLLATE " + collation);
}

Type stored_type(const Type& type, const std::string& collation, std::optional<int> characters) {
  if (type.kind == kEnum && !type.labels.empty() &&
      std::ranges::all_of(type.labels, can_be_label) && differ_beyond_case(type.labels)) {
    Names labels;
    for (const std::string& label : type.labels) labels.push_back(enclose(label, '\''));
    return column_type("enum(" + join(labels, ",") + ")", collation);
  }
  if (type.kind != kEnum && type.native.engine == kEngine &&
      contains(type.native.name, " COLLATE "))
    return type;
  const std::string name = type_name(type, characters);
  return name.empty() ? column_type(text_name(type, characters), collation) : parse_type(name);
}

}  // namespace floodmark::mysql
