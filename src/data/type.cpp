#include "data/type.h"

#include <set>

namespace floodmark {
namespace {

// Returns the decimal that holds every value of an integer or decimal type.
Type as_decimal(const Type& type) {
  if (type.kind == kDecimal) return type;
  return Type::decimal(static_cast<int>(std::to_string(1ULL << (type.size - 1)).size()), 0);
}

bool is_exact_number(const Type& type) { return type.kind == kInteger || type.kind == kDecimal; }

bool decimal_holds(const Type& holder, const Type& type) {
  return holder.size == 0 || (type.size != 0 && holder.scale >= type.scale &&
                              holder.size - holder.scale >= type.size - type.scale);
}

bool text_holds(const Type& holder, const Type& type) {
  if (holder.padded) return type.padded && type.size == holder.size;
  if (holder.size == 0) return type.kind != kBinary;
  if (type.kind == kUuid) return holder.size >= 36;
  return type.kind == kText && type.size != 0 && type.size <= holder.size;
}

// A cast checks each value, so a file whose values fit does not make a column widen.
bool holds_inferred(const Type& holder, const Type& type) {
  if (type.kind == kText)
    return holder.kind == kUuid || holder.kind == kJson || holder.kind == kOther ||
           holder.kind == kInterval || holder.kind == kBinary;
  if (!type.is_number()) return false;
  if (holder.kind == kFloat) return true;
  if (holder.kind == kInteger)
    return type.kind == kInteger && type.digits_seen < as_decimal(holder).size;
  return holder.kind == kDecimal &&
         (holder.size == 0 ||
          (type.kind != kFloat && type.size != 0 && holder.scale >= type.scale &&
           holder.size - holder.scale >= type.digits_seen));
}

// Returns all labels in an order that agrees with both, if there is one.
std::optional<Names> merged_labels(const Names& a, const Names& b) {
  const std::set<std::string_view> in_a(a.begin(), a.end());
  const std::set<std::string_view> in_b(b.begin(), b.end());
  Names merged;
  auto next = a.begin();
  for (const std::string& label : b) {
    if (in_a.contains(label)) {
      while (!in_b.contains(*next)) merged.push_back(*next++);
      if (*next++ != label) return std::nullopt;
    }
    merged.push_back(label);
  }
  merged.insert(merged.end(), next, a.end());
  return merged;
}

bool enum_holds(const Type& holder, const Type& type) {
  if (type.kind != kEnum) return type.kind == kText;
  if (holder.labels.empty()) return true;
  const auto merged = merged_labels(holder.labels, type.labels);
  return merged && merged->size() == holder.labels.size();
}

bool nested_holds(const Type& holder, const Type& type) {
  if (holder.kind != type.kind) return type.kind == kJson;
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    const Column* room = matching_child(type, i, holder);
    if (room == nullptr || !holds(room->type, type.children[i].type)) return false;
  }
  return true;
}

// A struct keeps the fields of `a` in their places, and gets the others at its end.
std::optional<Type> widen_nested(const Type& a, const Type& b) {
  const auto is_untyped = [](const Type& part) { return part.kind == kUntyped; };
  Type wide{.kind = a.kind, .children = a.children};
  for (std::size_t i = 0; i < b.children.size(); ++i) {
    const Column* known = matching_child(b, i, a);
    if (known == nullptr) wide.children.push_back(b.children[i]);
    if (known == nullptr) continue;
    const Type& other = b.children[i].type;
    const bool is_unknown = has_part(known->type, is_untyped);
    if (!is_unknown && holds(known->type, other)) continue;
    const auto child = is_unknown && holds(other, known->type) ? other : widen(known->type, other);
    if (!child) return std::nullopt;
    wide.children[known - a.children.data()].type = *child;
  }
  return has_usable_fields(wide) ? std::optional(wide) : std::nullopt;
}

// The enum stays the one that `a` names, where an engine can add labels to it. If they disagree on
// the order, it is a new one, in the order of `b`.
Type widen_enum(Type a, const Type& b) {
  const auto merged = merged_labels(a.labels, b.labels);
  if (!merged) {
    Type reordered{.kind = kEnum, .labels = b.labels};
    std::ranges::copy_if(a.labels, std::back_inserter(reordered.labels),
                         [&b](const std::string& label) { return !contains(b.labels, label); });
    return reordered;
  }
  a.labels = a.labels.empty() || b.labels.empty() ? Names{} : *merged;
  return a;
}

// widen() tries this in both argument orders.
std::optional<Type> widen_ordered(const Type& a, const Type& b) {
  if (a.kind == b.kind && a.is_nested()) return widen_nested(a, b);
  if (a.kind == kEnum && b.kind == kEnum) return widen_enum(a, b);
  if (a.kind == kGeometry && b.kind == kGeometry)
    return a.size == b.size ? std::optional(a) : std::nullopt;
  if (b.measured && is_exact_number(a) && a.scale <= b.scale) return b;
  if (a.kind == b.kind && a.kind != kDecimal && a.kind != kOther && a.kind != kText) {
    return Type{.kind = a.kind,
                .size = a.kind == kInterval ? kMicrosecondDigits : std::max(a.size, b.size)};
  }
  if (a.kind == kText && (b.kind == kText || b.kind == kEnum)) {
    const bool limited = a.size != 0 && b.size != 0;
    return Type{.kind = kText, .size = limited ? std::max(a.size, b.size) : 0};
  }
  if (is_exact_number(a) && is_exact_number(b)) {
    const Type x = as_decimal(a);
    const Type y = as_decimal(b);
    if (x.size == 0 || y.size == 0) return Type::of(kDecimal);
    const int scale = std::max(x.scale, y.scale);
    return Type::decimal(std::max(x.size - x.scale, y.size - y.scale) + scale, scale);
  }
  if (a.kind == kFloat && b.kind == kInteger && b.size <= 32) return Type::floating(64);
  if (a.kind == kTimestamp && b.kind == kDate) return Type{.kind = kTimestamp, .size = a.size};
  return std::nullopt;
}

}  // namespace

Type Type::of(TypeKind kind) {
  const bool timed =
      kind == kTime || kind == kTimestamp || kind == kTimestampTz || kind == kInterval;
  return {.kind = kind, .size = timed ? kMicrosecondDigits : (kind == kGeometry ? kAnySrid : 0)};
}

Type Type::integer(int bits) { return {.kind = kInteger, .size = bits}; }
Type Type::floating(int bits) { return {.kind = kFloat, .size = bits}; }

Type Type::decimal(int precision, int scale) {
  return {.kind = kDecimal, .size = precision, .scale = scale};
}

Type Type::list(Type element) {
  return {.kind = kList, .children = {{"element", std::move(element)}}};
}

Type Type::map(Type key, Type value) {
  return {.kind = kMap, .children = {{"key", std::move(key)}, {"value", std::move(value)}}};
}

Type Type::structure(Schema fields) { return {.kind = kStruct, .children = std::move(fields)}; }

bool Type::operator==(const Type&) const = default;

bool has_part(const Type& type, const std::function<bool(const Type&)>& test) {
  return test(type) || std::ranges::any_of(type.children, [&test](const Column& child) {
           return has_part(child.type, test);
         });
}

Type with_children(const Type& nested, const std::function<Type(const Type&)>& change) {
  Type result{.kind = nested.kind};
  for (const auto& [name, type] : nested.children) result.children.push_back({name, change(type)});
  return result;
}

Type with_dimensions(Type list, int dimensions) {
  for (; dimensions > 1; --dimensions) {
    list.children[0].type = Type::list(list.children[0].type);
    list.native.reach = NativeType::Reach::kLocal;
  }
  return list;
}

int dimensions_of(const Type& type) {
  return type.kind == kList ? 1 + dimensions_of(type.children[0].type) : 0;
}

Type as_deep_as(const Type& type, const Type& other) {
  const bool can_deepen = type.kind == kList && type.size == kAnyDimensions;
  return can_deepen ? with_dimensions(type, dimensions_of(other) - dimensions_of(type) + 1) : type;
}

bool has_usable_fields(const Type& type) {
  std::set<std::string> names;
  for (const Column& child : type.children) names.insert(lower(child.name));
  return !names.empty() && names.size() == type.children.size() && !names.contains("");
}

const Column* matching_child(const Type& type, std::size_t child, const Type& other) {
  if (type.kind != other.kind) return nullptr;
  const std::string& name = type.children[child].name;
  if (child < other.children.size() && other.children[child].name == name)
    return &other.children[child];
  return find_column(other.children, name);
}

bool same_native(const Type& a, const Type& b) {
  return !a.native.engine.empty() && a.native.engine == b.native.engine &&
         a.native.name == b.native.name;
}

bool holds(const Type& holder, const Type& type) {
  // One name may stand for different enums or structs in two databases.
  const bool is_named_alike = same_native(holder, type) && holder.kind != kEnum &&
                              (!type.is_nested() || type.native.reach != NativeType::Reach::kLocal);
  if (is_named_alike || type.kind == kUntyped) return true;
  if (holder.is_nested()) return nested_holds(holder, type);
  if (type.inferred && holds_inferred(holder, type)) return true;
  switch (holder.kind) {
    case kUntyped: return true;
    case kOther: return false;
    case kText: return text_holds(holder, type);
    case kEnum: return enum_holds(holder, type);
    case kJson: return type.kind == kJson || type.is_nested();
    case kBinary: return type.kind == kBinary || type.kind == kGeometry;
    case kGeometry:
      return type.kind == kBinary ||
             (type.kind == kGeometry && (holder.size == kAnySrid || holder.size == type.size));
    case kDecimal: return is_exact_number(type) && decimal_holds(holder, as_decimal(type));
    case kInteger:
      return type.kind == kBoolean || (type.kind == kInteger && type.size <= holder.size);
    case kFloat: return type.kind == kInteger || (type.kind == kFloat && type.size <= holder.size);
    case kInterval: return type.kind == kInterval && holder.size == kMicrosecondDigits;
    case kTimestamp:
      return type.kind == kDate || (type.kind == kTimestamp && type.size <= holder.size);
    default: return type.kind == holder.kind && type.size <= holder.size;
  }
}

std::optional<Type> widen(const Type& a, const Type& b) {
  auto wide = widen_ordered(a, b);
  return wide ? wide : widen_ordered(b, a);
}

std::optional<ValueKind> cursor_kind(const Type& type) {
  switch (type.kind) {
    case kInteger: return ValueKind::kInteger;
    case kDecimal: return ValueKind::kDecimal;
    case kFloat: return ValueKind::kFloat;
    case kDate: return ValueKind::kDate;
    case kTimestamp: return ValueKind::kTimestamp;
    case kTimestampTz: return ValueKind::kTimestampTz;

    case kText:
    case kUntyped: return ValueKind::kText;
    default: return std::nullopt;
  }
}

Type type_of(ValueKind kind) {
  switch (kind) {
    case ValueKind::kInteger: return Type::integer(64);
    case ValueKind::kDecimal: return Type::of(kDecimal);
    case ValueKind::kFloat: return Type::floating(64);
    case ValueKind::kDate: return Type::of(kDate);
    case ValueKind::kTimestamp: return Type::of(kTimestamp);
    case ValueKind::kTimestampTz: return Type::of(kTimestampTz);
    case ValueKind::kUuidV7: return Type::of(kUuid);
    default: return Type::of(kText);
  }
}

Names names_of(const Schema& schema) {
  Names names;
  for (const Column& column : schema) names.push_back(column.name);
  return names;
}

const Column* find_column(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema, name, &Column::name);
  return found == schema.end() ? nullptr : &*found;
}

}  // namespace floodmark
