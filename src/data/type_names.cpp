#include "data/type_names.h"

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark {
namespace {

// Of several names for one type, the first is floodmark's own. int8 counts bytes, as in PostgreSQL
// and DuckDB.
const std::vector<std::pair<Names, Type>>& named_types() {
  static const std::vector<std::pair<Names, Type>> types = {
      {{"boolean", "bool"}, Type::of(kBoolean)},
      {{"tinyint", "int1"}, Type::integer(8)},
      {{"smallint", "int2", "int16", "short"}, Type::integer(16)},
      {{"integer", "int", "int4", "int32", "mediumint"}, Type::integer(32)},
      {{"bigint", "int8", "int64", "long"}, Type::integer(64)},
      {{"real", "float4", "float32"}, Type::floating(32)},
      {{"double", "float", "float8", "float64", "double precision"}, Type::floating(64)},
      {{"decimal", "numeric", "number"}, Type::of(kDecimal)},
      {{"text", "string", "varchar", "nvarchar", "character varying", "char", "character"},
       Type::of(kText)},
      {{"binary", "blob", "bytea", "bytes", "varbinary"}, Type::of(kBinary)},
      {{"date"}, Type::of(kDate)},
      {{"time", "time without time zone"}, Type::of(kTime)},
      {{"timestamp", "datetime", "timestamp_ntz", "timestamp without time zone"},
       Type::of(kTimestamp)},
      {{"timestamp_ns"}, {.kind = kTimestamp, .size = kNanosecondDigits}},
      {{"timestamptz", "timestamp with time zone"}, Type::of(kTimestampTz)},
      {{"interval"}, Type::of(kInterval)},
      {{"uuid"}, Type::of(kUuid)},
      {{"json", "jsonb"}, Type::of(kJson)},
      {{"geometry"}, Type::of(kGeometry)},
  };
  return types;
}

[[noreturn]] void refuse_malformed(std::string_view name) {
  refuse(
      "malformed type '{}'. Write it as in decimal(12,2), varchar(20), text[], struct(a int, b "
      "text), "
      "map(text, int) or enum('S', 'M').",
      excerpt(name, 200));
}

Type plain_type(const std::string& base) {
  Names known;
  for (const auto& [names, type] : named_types()) {
    if (contains(names, base)) return type;
    known.push_back(names[0]);
  }
  refuse(
      "unknown type '{}'.{} Use one of: {}; or TYPE[], struct(NAME TYPE, ...), map(TYPE, TYPE) or "
      "enum('LABEL', ...).",
      excerpt(base, 200), suggestion(base, known), join(known));
}

Type sized_type(Type type, std::string_view name) {
  constexpr int kMaxDigits = 1000;
  const std::vector<int> numbers = type_arguments(name);
  const int size = numbers.empty() ? -1 : numbers[0];
  const bool is_time = type.is_timestamp() || type.kind == kTime;
  const bool is_valid =
      type.kind == kDecimal
          ? size > 0 && size <= kMaxDigits && numbers.size() <= 2 && numbers.back() <= size
          : numbers.size() == 1 &&
                ((type.kind == kText && size > 0) || type.kind == kGeometry ||
                 (is_time && (size <= kMicrosecondDigits ||
                              (size == kNanosecondDigits && type.kind == kTimestamp))));
  if (!is_valid) refuse_malformed(name);
  type.size = size;
  type.scale = numbers.size() == 2 ? numbers[1] : 0;
  return type;
}

Type parse_at(std::string_view name, int depth) {
  if (depth > kMaxTypeDepth) refuse("a type may be nested no more than {} deep.", kMaxTypeDepth);
  const auto [base, arguments] = TypeName::parse(name);
  const auto inner = [depth](std::string_view part) { return parse_at(part, depth + 1); };
  if (base == "[]" || base == "list" || base == "array") {
    if (arguments.size() != 1) refuse_malformed(name);
    return Type::list(inner(arguments[0]));
  }
  if (base == "vector") return Type::list(Type::floating(32));
  if (base == "map") {
    if (arguments.size() != 2) refuse_malformed(name);
    return Type::map(inner(arguments[0]), inner(arguments[1]));
  }
  if (base == "struct") {
    Type type = Type::structure({});
    for (const std::string& argument : arguments) {
      const auto [field, field_type] = split_field(argument);
      if (field_type.empty()) refuse_malformed(name);
      type.children.push_back({field, inner(field_type)});
    }
    if (!has_usable_fields(type)) refuse_malformed(name);
    return type;
  }
  if (base != "enum")
    return contains(name, "(") ? sized_type(plain_type(base), name) : plain_type(base);
  Type type = Type::of(kEnum);
  for (const std::string& argument : arguments) {
    const std::string label = unquoted_label(argument);
    if (enclose(label, '\'') != argument || contains(type.labels, label)) refuse_malformed(name);
    type.labels.push_back(label);
  }
  if (type.labels.empty()) refuse_malformed(name);
  return type;
}

std::string integer_name(int bits) {
  if (bits <= 16) return bits == 8 ? "tinyint" : "smallint";
  return bits == 32 ? "integer" : "bigint";
}

std::string nested_name(const Type& type) {
  Names parts;
  for (const auto& [name, child] : type.children) {
    const bool is_plain = !name.empty() && std::ranges::all_of(name, is_word_char);
    parts.push_back(type.kind != kStruct
                        ? to_string(child)
                        : (is_plain ? name : enclose(name, '"')) + " " + to_string(child));
  }
  if (type.kind == kList) return parts[0] + "[]";
  return fmt::format("{}({})", type.kind == kMap ? "map" : "struct", join(parts));
}

// Returns the position of the quote that closes the one at `start`, or the text's size.
std::size_t closing_quote(std::string_view text, std::size_t start) {
  std::size_t at = start + 1;
  for (; at < text.size(); ++at) {
    if (text[at] != text[start]) continue;
    if (at + 1 == text.size() || text[at + 1] != text[start]) break;
    ++at;
  }
  return at;
}

bool is_quote(char c) { return c == '"' || c == '\'' || c == '`'; }

std::string without_quotes(std::string_view quoted) {
  if (quoted.size() < 2) return std::string(quoted);
  return replace_all(quoted.substr(1, quoted.size() - 2), std::string(2, quoted[0]),
                     quoted.substr(0, 1));
}

}  // namespace

TypeName TypeName::parse(std::string_view name) {
  name = trim(name);
  if (const auto open = name.rfind('['); name.ends_with(']') && open != std::string_view::npos)
    return {"[]", {std::string(name.substr(0, open))}};
  const auto open = name.find_first_of("(<");
  if (open == std::string_view::npos) return {lower(name), {}};
  TypeName parsed;
  std::size_t start = open + 1;
  for (std::size_t at = start, depth = 1; at < name.size(); ++at) {
    if (is_quote(name[at])) {
      at = closing_quote(name, at);
      continue;
    }
    depth += name[at] == '(' || name[at] == '<' ? 1 : 0;
    depth -= name[at] == ')' || name[at] == '>' ? 1 : 0;
    if (depth > 1 || (depth == 1 && name[at] != ',')) continue;
    parsed.arguments.emplace_back(trim(name.substr(start, at - start)));
    start = at + 1;
    if (depth > 0) continue;
    parsed.base = lower(trim(name.substr(0, open))) + lower(name.substr(start));
    return parsed;
  }
  return {lower(name), {}};
}

std::pair<std::string, std::string> split_field(std::string_view field) {
  const bool is_quoted = !field.empty() && is_quote(field[0]);
  const std::size_t end =
      std::min(is_quoted ? closing_quote(field, 0) + 1 : field.find_first_of(" :("), field.size());
  std::string_view type = trim(field.substr(end));
  if (type.starts_with(':')) type = trim(type.substr(1));
  const std::string_view name = field.substr(0, end);
  if (type.starts_with('(')) return {std::string(field), ""};
  return {is_quoted ? without_quotes(name) : std::string(name), std::string(type)};
}

std::string unquoted_label(std::string_view label) { return without_quotes(label); }

std::vector<int> type_arguments(std::string_view name) {
  std::vector<int> numbers;
  const auto open = name.find('(');
  const auto close = name.find(')');
  if (close == std::string_view::npos || close < open) return numbers;
  for (const std::string& part : split(name.substr(open + 1, close - open - 1), ',')) {
    const auto number = try_parse_integer(trim(part));
    if (!number || *number < 0 || !std::in_range<int>(*number)) return {};
    numbers.push_back(static_cast<int>(*number));
  }
  return numbers;
}

Type Type::parse(std::string_view name) { return parse_at(name, 0); }

std::string to_string(const Type& type) {
  if (type.is_nested()) return nested_name(type);
  switch (type.kind) {
    case kBoolean: return "boolean";
    case kInteger: return integer_name(type.size);
    case kFloat: return type.size == 32 ? "real" : "double";
    case kDecimal:
      return type.size == 0 ? "decimal" : fmt::format("decimal({},{})", type.size, type.scale);
    case kBinary: return "binary";
    case kDate: return "date";
    case kTime: return "time";
    case kTimestamp: return type.size == kNanosecondDigits ? "timestamp_ns" : "timestamp";
    case kTimestampTz: return "timestamptz";
    case kInterval: return "interval";
    case kUuid: return "uuid";
    case kJson: return "json";
    case kGeometry:
      return type.size == kAnySrid ? "geometry" : fmt::format("geometry({})", type.size);
    case kEnum: return type.labels.empty() ? "text" : fmt::format("enum({})", quoted_labels(type));
    default: return "text";
  }
}

std::string quoted_labels(const Type& type) {
  Names quoted;
  for (const std::string& label : type.labels) quoted.push_back(enclose(label, '\''));
  return join(quoted);
}

}  // namespace floodmark
