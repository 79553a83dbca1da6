#include "plan/types/text_columns.h"

#include "base/failure.h"

namespace floodmark {
namespace {

// Returns the first part of the type that is stored as text, or null.
const Type* part_as_text(const Type& type, const Type& stored) {
  if (stored.kind == kText || stored.native.is_text)
    return type.kind == kText || type.kind == kUntyped ? nullptr : &type;
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    const Column* child = matching_child(type, i, stored);
    if (const Type* found =
            child != nullptr ? part_as_text(type.children[i].type, child->type) : nullptr)
      return found;
  }
  return nullptr;
}

std::string lacking(const Type& part) {
  switch (part.kind) {
    case kDecimal:
      return "the destination has no decimal that holds its values, so they do not sort or compare "
             "as numbers";
    case kEnum: return "the destination has no enum that keeps the order of its labels";
    case kList:
    case kStruct:
    case kMap:
      return fmt::format("the destination has no {}, so it holds JSON",
                         part.kind == kList ? "list" : (part.kind == kMap ? "map" : "struct"));
    case kOther: return fmt::format("the destination has nothing like {}", part.native.name);
    default: return fmt::format("the destination has no type that holds every {}", to_string(part));
  }
}

std::string way_out(const Column& column, const Type& part) {
  const std::string& name = column.name;
  if (column.type.kind == kStruct || part.kind == kJson)
    return "--flatten 1 would make columns of its fields";
  if (&part != &column.type) return fmt::format("--columns '{}:TYPE' converts its parts", name);
  if (part.kind == kDecimal)
    return fmt::format("--columns {}:double would make it a number, where that changes no value",
                       name);
  if (part.kind == kOther)
    return fmt::format("--columns {}:TYPE converts its text, where that spells another type", name);
  return "No --columns type but text holds it there";
}

}  // namespace

std::string why_text(const Column& column, const Type& stored, const std::string& obstacle) {
  const Type* part = part_as_text(column.type, stored);
  if (part == nullptr) return "";
  return fmt::format("{}. {}", obstacle.empty() ? lacking(*part) : obstacle,
                     way_out(column, *part));
}

}  // namespace floodmark
