#include "connectors/clickhouse/types.h"

#include <map>

#include "base/failure.h"
#include "data/batch.h"
#include "data/type_names.h"

namespace floodmark::clickhouse {
namespace {

constexpr std::string_view kEngine = "clickhouse";
constexpr int kMaxDigits = 76;

// SimpleAggregateFunction(sum, T) holds plain values of T.
std::string stored_values(const std::string& name) {
  if (!name.starts_with("SimpleAggregateFunction(")) return name;
  const std::size_t type = name.find(", ") + 2;
  return name.substr(type, name.size() - type - 1);
}

std::string unwrapped(std::string name) {
  for (const std::string_view wrapper : {"LowCardinality(", "Nullable("}) {
    if (name.starts_with(wrapper))
      name = name.substr(wrapper.size(), name.size() - wrapper.size() - 1);
  }
  return name;
}

// Maps the numbers of an enum to its labels. Labels with escapes count as unknown.
std::map<int, std::string> numbered_labels(const std::string& name) {
  std::map<int, std::string> labels;
  for (const std::string& item : contains(name, "\\") ? Names{} : TypeName::parse(name).arguments)
    labels[std::stoi(item.substr(item.rfind('=') + 1))] =
        unquoted_label(trim(item.substr(0, item.rfind('='))));
  return labels;
}

// A label's number cannot change, so there is room between them for labels that come later. Returns
// "" if that has run out.
std::string enum_name(const Type& type) {
  constexpr int kEnd = 32'768;
  constexpr int kStep = 256;
  std::map<std::string, int> known;
  for (const auto& [number, label] :
       numbered_labels(type.native.is_here ? unwrapped(type.native.name) : ""))
    known[label] = number;
  Names items;
  int last = known.empty() ? -kEnd / 2 : -kEnd;
  for (auto label = type.labels.begin(); label != type.labels.end(); ++label) {
    const auto next = std::find_if(label, type.labels.end(), [&known](const std::string& each) {
      return known.contains(each);
    });
    const int limit = next == type.labels.end() ? kEnd : known[*next];
    const int room = (limit - last) / static_cast<int>(next - label + 1);
    if (room == 0 || contains(*label, "\\") || contains(*label, "'")) return "";
    last = next == label ? limit
                         : (items.empty() && !known.empty()
                                ? limit - std::min(room, kStep) * static_cast<int>(next - label)
                                : last + std::min(room, kStep));
    items.push_back(fmt::format("'{}' = {}", *label, last));
  }
  return items.empty() ? "" : "Enum16(" + join(items) + ")";
}

// It is read as JSON, so it stays JSON if that cannot tell what its parts are.
Type nested_type(const std::string& name) {
  const TypeName parsed = TypeName::parse(name);
  Schema children;
  for (const std::string& argument : parsed.arguments) {
    const auto [field, inner] = parsed.base == "tuple"
                                    ? split_field(argument)
                                    : std::pair<std::string, std::string>("", argument);
    Type child = inner.empty() ? Type::of(kOther) : parse_type(inner);
    if (child.kind == kOther || child.kind == kBinary || child.kind == kJson)
      return Type::of(kJson);
    child.required = !is_nullable(child);
    child.loose = false;
    children.push_back({field, child});
  }
  if (children.empty() || contains(name, "\\")) return Type::of(kJson);
  if (parsed.base == "tuple") return Type::structure(children);
  return parsed.base == "map" ? Type::map(children[0].type, children.at(1).type)
                              : Type::list(children[0].type);
}

std::string nested_name(const Type& type,
                        const std::function<std::string(const Type&, bool)>& name_of) {
  Names parts;
  for (const auto& [name, child] : type.children) {
    const bool is_key = type.kind == kMap && parts.empty();
    parts.push_back((type.kind == kStruct ? enclose(name, '`') + " " : "") +
                    name_of(child, is_key));
  }
  return fmt::format("{}({})", type.kind == kList ? "Array" : (type.kind == kMap ? "Map" : "Tuple"),
                     join(parts));
}

// A binary part could not be read back as JSON, and only some types can be a map's key.
bool can_nest(const Type& type) {
  return !has_part(type, [](const Type& part) {
    const bool has_odd_name = std::ranges::any_of(part.children, [](const Column& child) {
      return child.name.find_first_of("`\\.") != std::string::npos || child.name == "null" ||
             is_digit(child.name[0]);
    });
    const TypeKind key = part.kind == kMap ? part.children[0].type.kind : kText;
    return part.kind == kBinary || part.kind == kGeometry ||
           (part.is_nested() && !has_usable_fields(part)) || has_odd_name ||
           (key != kText && key != kInteger && key != kUuid && key != kDate);
  });
}

Type logical_type(const std::string& name) {
  static const std::map<std::string, Type> types = {{"Bool", Type::of(kBoolean)},
                                                    {"Int8", Type::integer(8)},
                                                    {"Int16", Type::integer(16)},
                                                    {"Int32", Type::integer(32)},
                                                    {"Int64", Type::integer(64)},
                                                    {"UInt8", Type::integer(16)},
                                                    {"UInt16", Type::integer(32)},
                                                    {"UInt32", Type::integer(64)},
                                                    {"UInt64", Type::decimal(20, 0)},
                                                    {"Int128", Type::decimal(39, 0)},
                                                    {"UInt128", Type::decimal(39, 0)},
                                                    {"Int256", Type::decimal(78, 0)},
                                                    {"UInt256", Type::decimal(78, 0)},
                                                    {"Float32", Type::floating(32)},
                                                    {"Float64", Type::floating(64)},
                                                    // A String may hold any bytes.
                                                    {"String", {.kind = kText, .loose = true}},
                                                    {"FixedString", Type::of(kBinary)},
                                                    {"Date", Type::of(kDate)},
                                                    {"Date32", Type::of(kDate)},
                                                    {"DateTime", {.kind = kTimestampTz}},
                                                    {"UUID", Type::of(kUuid)},

                                                    {"Nothing", Type::of(kUntyped)},

                                                    {"JSON", Type::of(kJson)}};
  const std::string base = name.substr(0, name.find('('));
  if (base == "Array" || base == "Map" || base == "Tuple") return nested_type(name);
  if (base == "Enum8" || base == "Enum16") {
    Type type = Type::of(kEnum);
    for (const auto& [number, label] : numbered_labels(name)) type.labels.push_back(label);
    return type;
  }
  if (base == "Decimal")
    return Type::decimal(type_arguments(name).at(0), type_arguments(name).at(1));
  if (base == "DateTime64") {
    const int digits = name.at(base.size() + 1) - '0';
    return {.kind = kTimestampTz, .size = digits > kMicrosecondDigits ? kNanosecondDigits : digits};
  }
  const auto found = types.find(base);
  return found == types.end() ? Type::of(kOther) : found->second;
}

}  // namespace

Type parse_type(const std::string& declared) {
  const std::string name = stored_values(declared);
  Type type = logical_type(unwrapped(name));
  const bool is_copied = type.kind != kJson && type.kind != kOther && type.kind != kEnum &&
                         type.kind != kUntyped && !type.is_nested();
  type.native = {std::string(kEngine), name,
                 is_copied ? NativeType::Reach::kPortable : NativeType::Reach::kLocal};
  return type;
}

bool is_nullable(const Type& type) {
  const std::string& name = type.native.name;
  return name.starts_with("Nullable(") || name.starts_with("LowCardinality(Nullable(");
}

std::string inner_name(const Type& type) { return unwrapped(type.native.name); }

std::string arrow_name(const Type& type) {
  if (type.is_nested()) {
    return nested_name(type, [](const Type& child, bool is_key) {
      return is_key || child.required || child.is_nested() ? arrow_name(child)
                                                           : "Nullable(" + arrow_name(child) + ")";
    });
  }
  if (has_text_layout(type)) return "String";
  switch (type.kind) {
    case kBoolean: return "Bool";
    case kInteger: return fmt::format("Int{}", type.size);
    case kFloat: return fmt::format("Float{}", type.size);
    case kDecimal: return fmt::format("Decimal({}, {})", type.size, type.scale);
    case kDate: return "Date32";
    case kTimestamp:
    case kTimestampTz:
      return fmt::format("DateTime64({}, 'UTC')",
                         type.size == kNanosecondDigits ? kNanosecondDigits : kMicrosecondDigits);
    default: return "String";
  }
}

Type stored_type(const Type& type, bool is_key) {
  if (type.native.engine == kEngine && type.native.reach != NativeType::Reach::kLocal)
    return is_key ? parse_type(inner_name(type)) : type;
  if (type.is_nested() && !is_key && can_nest(type))
    return parse_type(nested_name(type, [](const Type& child, bool is_map_key) {
      return stored_type(child, is_map_key).native.name;
    }));
  std::string name = type.kind == kUuid ? "UUID" : (type.is_nested() ? "String" : arrow_name(type));
  if (std::string own = type.kind == kEnum ? enum_name(type) : ""; !own.empty())
    name = std::move(own);
  if (type.kind == kDecimal && type.size != 0 && type.size <= kMaxDigits)
    name = fmt::format("Decimal({}, {})", type.size, type.scale);
  return parse_type(is_key ? name : "Nullable(" + name + ")");
}

std::string exported(const std::string& sql, const Type& type) {
  if (type.kind == kJson || type.is_nested()) return fmt::format("toJSONString({})", sql);
  if (type.kind == kBinary) return sql;
  const std::string name = arrow_name(type);
  return name == "String" ? fmt::format("CAST(toString({}), 'Nullable(String)')", sql)
                          : fmt::format("CAST({} AS Nullable({}))", sql, name);
}

}  // namespace floodmark::clickhouse
