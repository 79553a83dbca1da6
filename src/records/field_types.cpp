#include "records/field_types.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "data/number_text.h"
#include "records/json_fields.h"

namespace floodmark::records {
namespace {

Type type_of(unsigned shapes) {
  using enum Shape;
  const auto within = [shapes](std::initializer_list<Shape> allowed) {
    unsigned rest = shapes & ~1U;
    for (const Shape shape : allowed) rest &= ~(1U << static_cast<unsigned>(shape));
    return rest == 0;
  };
  if (within({})) return Type::of(TypeKind::kUntyped);
  if (within({kBoolean})) return Type::of(TypeKind::kBoolean);
  if (within({kSmallInteger})) return Type::integer(32);
  if (within({kSmallInteger, kInteger, kLargeInteger})) return Type::integer(64);
  if (within({kSmallInteger, kInteger, kDouble})) return Type::floating(64);
  if (within({kSmallInteger, kInteger, kLargeInteger, kDouble, kDecimal}))
    return Type::of(TypeKind::kDecimal);
  if (within({kText}) || within({kObjectId})) return Type::of(TypeKind::kText);
  if (within({kTime})) return Type::of(TypeKind::kTimestampTz);
  if (within({kBinary})) return Type::of(TypeKind::kBinary);
  return Type::of(within({kUuid}) ? TypeKind::kUuid : kJson);
}

}  // namespace

Shape shape_of_integer(std::int64_t value) {
  using enum Shape;
  constexpr std::int64_t kExactInDouble = std::int64_t{1} << 53;
  if (std::in_range<std::int32_t>(value)) return kSmallInteger;
  return value >= -kExactInDouble && value <= kExactInDouble ? kInteger : kLargeInteger;
}

std::size_t FieldTypes::position(std::string_view name, std::size_t guess) {
  if (guess < fields_.size() && fields_[guess].name == name) return guess;
  const auto [found, is_new] = positions_.try_emplace(std::string(name), fields_.size());
  if (is_new) fields_.push_back({found->first});
  return found->second;
}

bool FieldTypes::add_shapes(std::size_t field, unsigned shapes) {
  const unsigned before = fields_[field].shapes;
  fields_[field].shapes |= shapes;
  return before == 0 || type_of(before) != type_of(before | shapes);
}

void FieldTypes::merge(const FieldTypes& other) {
  for (const auto& [name, shapes] : other.fields_) add_shapes(position(name, 0), shapes);
}

Type FieldTypes::type(std::size_t field) const { return type_of(fields_[field].shapes); }

Schema FieldTypes::columns() const {
  Schema columns;
  for (const auto& [name, shapes] : fields_) columns.push_back({name, type_of(shapes)});
  return columns;
}

// text() and parse() avoid ordered_json, which takes quadratic time to build.
std::string FieldTypes::text() const {
  Names members;
  for (const auto& [name, shapes] : fields_)
    members.push_back(fmt::format(
        "{}:{}",
        nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
        shapes));
  return "{" + join(members, ",") + "}";
}

FieldTypes FieldTypes::parse(const std::string& text) {
  FieldTypes types;
  try {
    JsonFields().parse(text, [&types](std::string_view name, const JsonField& shapes) {
      types.add_shapes(types.position(name, 0), static_cast<unsigned>(parse_integer(shapes.json)));
    });
  } catch (const BadValue&) {
    fail(ErrorKind::kDestination,
         "the table's state has a damaged list of fields. Forget it with floodmark state reset.");
  }
  return types;
}

}  // namespace floodmark::records
