#include "connectors/postgres/client/types.h"

#include <map>

#include "base/digest.h"
#include "base/failure.h"
#include "data/batch.h"
#include "data/type_names.h"

namespace floodmark::postgres {
namespace {

using Reach = NativeType::Reach;

constexpr std::string_view kEngine = "postgresql";
constexpr std::size_t kMaxNameBytes = 63;

Type logical_type(const std::string& name) {
  static const std::map<std::string, Type> types = {
      {"boolean", Type::of(kBoolean)},
      {"smallint", Type::integer(16)},
      {"integer", Type::integer(32)},
      {"bigint", Type::integer(64)},
      {"real", Type::floating(32)},
      {"double precision", Type::floating(64)},
      {"numeric", Type::of(kDecimal)},
      {"money", Type::of(kDecimal)},
      {"text", Type::of(kText)},
      {"character varying", Type::of(kText)},
      {"character", {.kind = kText, .padded = true}},
      {"bytea", Type::of(kBinary)},
      {"date", Type::of(kDate)},
      {"time without time zone", Type::of(kTime)},
      {"timestamp without time zone", Type::of(kTimestamp)},
      {"timestamp with time zone", Type::of(kTimestampTz)},
      {"interval", Type::of(kInterval)},
      {"uuid", Type::of(kUuid)},
      {"json", Type::of(kJson)},
      {"jsonb", {.kind = kJson, .json = JsonForm::kBinary}},
      {"bpchar", {.kind = kText, .padded = true}},
  };
  // The elements of a box[] are not separated by commas.
  if (name.ends_with("[]")) {
    Type list = Type::list(parse_type(name.substr(0, name.size() - 2), Reach::kPortable));
    list.size = kAnyDimensions;
    return name == "box[]" ? Type::of(kOther) : list;
  }
  // An interval that is limited to some fields holds less than a plain one.
  if (name.starts_with("interval ")) return {.kind = kInterval};
  const auto open = name.find('(');
  const auto found = types.find(
      open == std::string::npos ? name : name.substr(0, open) + name.substr(name.find(')') + 1));
  if (found == types.end()) return Type::of(kOther);
  Type type = found->second;
  if (open == std::string::npos) return type;
  const Names numbers = TypeName::parse(name).arguments;
  const int size = std::stoi(numbers.at(0));
  // A numeric's scale may be negative or above its precision, which no other engine's can.
  const int scale = numbers.size() > 1 ? std::stoi(numbers[1]) : 0;
  type.size = std::max(size - std::min(scale, 0), scale);
  type.scale = std::max(scale, 0);
  return type;
}

std::string type_name(const Type& type) {
  switch (type.kind) {
    case kInteger: return to_string(Type::integer(std::max(type.size, 16)));
    case kFloat: return type.size == 32 ? "real" : "double precision";
    case kDecimal:
      return type.size == 0 || type.size > 1000
                 ? "numeric"
                 : fmt::format("numeric({},{})", type.size, type.scale);
    case kText: return type.size == 0 ? "text" : fmt::format("character varying({})", type.size);
    case kBinary: return "bytea";
    case kTime: return "time without time zone";
    case kTimestamp: return "timestamp without time zone";
    case kTimestampTz: return "timestamp with time zone";
    case kGeometry: return "bytea";
    case kEnum: return "text";
    case kJson: return type.json == JsonForm::kVerbatim ? "json" : "jsonb";
    default: return type.is_nested() ? "jsonb" : to_string(type);
  }
}

bool can_be_name(const std::string& name) {
  return name.size() <= kMaxNameBytes && name.find('\0') == std::string::npos;
}

Type created(Type type, std::string_view kind, const std::string& definition,
             const std::string& schema) {
  constexpr std::size_t kDigits = 12;
  type.native = {std::string(kEngine), fmt::format("{}.floodmark_{}_{}", enclose(schema, '"'), kind,
                                                   digest_of(definition, kDigits))};
  return type;
}

// The lists inside a list may differ in length, which the rows of an array cannot.
Type stored_nested(const Type& type, const TypeRoom& room) {
  constexpr std::size_t kMaxFields = 1600;
  Type stored = with_children(type, [&room](const Type& child) {
    return stored_type(child.kind == kGeometry ? Type::of(kBinary) : child, room);
  });
  if (type.kind == kList) {
    const Type& element = stored.children[0].type;
    if (element.kind == kList || (element.kind == kJson && type.children[0].type.is_nested()))
      return stored_type(Type::of(kJson));
    stored.native = {std::string(kEngine), element.native.name + "[]"};
    return stored;
  }
  Names fields;
  for (const auto& [name, child] : stored.children)
    fields.push_back(enclose(name, '"') + " " + child.native.name);
  const bool can_create = type.kind == kStruct && !room.schema.empty() && has_usable_fields(type) &&
                          fields.size() <= kMaxFields &&
                          std::ranges::all_of(names_of(type.children), can_be_name);
  return can_create ? created(stored, "struct", join(fields), room.schema)
                    : stored_type(Type::of(kJson));
}

// Returns `geometry(Point,4326)` for `public.geometry(Point,4326)`, as its name and its modifier.
std::pair<std::string, std::string> extension_name(const Type& type) {
  const std::string& name = type.native.name;
  const std::size_t open = std::min(name.rfind('('), name.size());
  const std::size_t start = name.rfind('.', open) + 1;
  return {name.substr(start, open - start), name.substr(open)};
}

}  // namespace

Type parse_type(const std::string& name, Reach reach) {
  Type type = logical_type(name);
  // Only these can hold what their Arrow layouts cannot: a NaN, a year past 294247, an array.
  const bool outgrows_layout = type.kind == kDecimal || type.kind == kInterval ||
                               type.kind == kOther || type.kind == kList || type.is_timestamp();
  // What an amount's bytes mean depends on the server's lc_monetary.
  if (name.starts_with("money")) reach = Reach::kLocal;
  type.native = {std::string(kEngine), name,
                 outgrows_layout ? reach : std::min(reach, Reach::kPortable)};
  type.native.prints_itself = type.kind == kList;
  constexpr std::array kExact = {kBoolean,   kInteger,     kFloat, kUuid, kDate,
                                 kTimestamp, kTimestampTz, kText,  kJson};
  type.native.decodes_exactly = reach != Reach::kLocal && !type.padded &&
                                (std::ranges::count(kExact, type.kind) > 0 ||
                                 (type.kind == kDecimal && !has_text_layout(type)));
  return type;
}

Type money_type(int scale) {
  constexpr int kDigits = 19;
  Type type = Type::decimal(kDigits, scale);
  type.native = {std::string(kEngine), "money", Reach::kLocal, true};
  return type;
}

bool is_money(const Type& type) {
  return type.native.engine == kEngine && type.native.name == "money";
}

void recognise_extension(Type& type, const std::string& name) {
  const NativeType native = type.native;
  if (name == "vector" || name == "halfvec") type = Type::list(Type::floating(32));
  if (name == "geometry" || name == "geography") {
    const Names modifier = TypeName::parse(native.name).arguments;
    type = {kGeometry, modifier.size() == 2 ? std::stoi(modifier[1]) : kAnySrid};
  }
  type.native = native;
  type.native.prints_itself = type.kind >= kGeometry;
}

bool is_vector(const Type& type) {
  return type.kind == kList && type.native.engine == kEngine && !type.native.name.ends_with("[]") &&
         type.native.prints_itself;
}

Type as_printed_parts(Type type) {
  for (Column& child : type.children) child.type = as_printed_parts(child.type);
  if (type.kind != kInterval && !is_money(type)) return type;
  return {.kind = kOther, .native = type.native};
}

Type stored_type(const Type& type, const TypeRoom& room) {
  const bool is_own = type.native.engine == kEngine;
  if (is_own && (type.native.reach != Reach::kLocal || type.native.is_here)) return type;
  if (type.kind == kGeometry || is_vector(type)) {
    const auto [name, modifier] =
        is_own ? extension_name(type) : std::pair<std::string, std::string>("geometry", "");
    if (const std::string installed = room.installed(name); !installed.empty()) {
      Type stored = parse_type(installed + modifier, Reach::kLocal);
      recognise_extension(stored, name);
      return stored;
    }
  }
  if (type.is_nested()) return stored_nested(type, room);
  if (type.kind == kEnum && !room.schema.empty() && !type.labels.empty() &&
      std::ranges::all_of(type.labels, can_be_name))
    return created({.kind = kEnum, .labels = type.labels}, "enum", quoted_labels(type),
                   room.schema);
  return parse_type(type_name(type), Reach::kVerbatim);
}

// A json column cannot be indexed, and jsonb would make one key of two that another engine keeps
// apart.
Type key_type(const Type& type, const TypeRoom& room) {
  const Type stored = stored_type(type, room);
  const bool has_json = has_part(stored, [](const Type& part) { return part.kind == kJson; });
  return has_json && (stored.native.name == "json" || !same_native(stored, type))
             ? stored_type(Type::of(kText))
             : stored;
}

}  // namespace floodmark::postgres
