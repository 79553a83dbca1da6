#include "plan/job/field_masks.h"

#include "plan/job/field_columns.h"

namespace floodmark {
namespace {

bool has_field(const JsonValue& value, std::span<const std::string> path) {
  return path.empty() || std::ranges::any_of(value.items, [&](const JsonValue& item) {
           return value.kind == JsonValue::Kind::kArray
                      ? has_field(item, path)
                      : equal_folded(item.name, path[0]) && has_field(item, path.subspan(1));
         });
}

// A mistyped path would leave the real field as it is. Returns false if there are no documents yet.
bool check_exists(const Path& path, const std::string& item, const ColumnRoute& route,
                  const Query& query, Source& source, const Context& context) {
  const Type& type = route.hint ? *route.hint : route.source.type;
  if (type.kind == kUntyped) return false;
  if (!has_part(type, [](const Type& part) { return part.kind == kJson || part.kind == kMap; }) ||
      StructSteps(type, path.steps).rest.empty())
    return true;
  bool has_documents = false;
  bool is_found = false;
  read_documents(source, {query}, item, route, {type, {}}, context, [&](const JsonValue& document) {
    has_documents = has_documents || !document.is_null();
    return !(is_found = has_field(document, path.steps));
  });
  if (has_documents && !is_found)
    refuse(
        "no row has the field {0}, which is to be masked or left out. Check its spelling. If it is "
        "right, say so with --columns {0}:text.",
        path.text());
  return is_found;
}

// Returns false if the whole column is to go.
bool apply_to(ColumnRoute& route, const Names& steps, const std::optional<Mask>& mask) {
  const Names own = route.field ? route.field->path : Names{};
  const bool is_whole = leads_to(steps, own);
  const bool is_masked_whole = route.is_masked_whole();
  if (is_whole && !mask) return false;
  if (is_whole && is_masked_whole)
    refuse("--mask reaches column \"{}\" twice. Keep one mask.", route.name());
  if (is_whole) route.mask = mask;
  // A field that has always been text may later hold a document.
  const Type& type = route.unmasked_type();
  if (is_whole || is_masked_whole ||
      (!type.is_nested() && type.kind != kJson && type.kind != kText && type.kind != kUntyped))
    return true;
  if (!route.mask) route.mask = Mask{.algorithm = Mask::Algorithm::kFields};
  route.mask->fields.push_back({{steps.begin() + std::ssize(own), steps.end()}, mask});
  return true;
}

}  // namespace

std::optional<Path> field_named(const Selection& selection, const std::string& name) {
  for (const ColumnRoute& route : selection.routes) {
    if (route.name() != name) continue;
    const bool is_whole = !route.field || route.field->path.empty();
    return is_whole ? std::nullopt : std::optional(Path{route.source.name, route.field->path});
  }
  return Path::parse(name, as_converted(selection.routes));
}

void mask_field(Selection& selection, const Path& path, const std::optional<Mask>& mask,
                bool is_vouched_for, Source& source, const KnownDocuments& known,
                const Context& context) {
  Names items = expanded(selection.query.columns, source.columns());
  const auto first = std::ranges::find_if(
      selection.routes, [&](const ColumnRoute& route) { return route.source.name == path.column; });
  const std::size_t position = first - selection.routes.begin();
  const std::string origin = selection.origins[position];
  const std::string text = Path{origin.empty() ? path.column : origin, path.steps}.text();
  const bool lifts = mask && mask->algorithm == Mask::Algorithm::kNone;
  if (!selection.field_masks.try_emplace(text, FieldMask{{}, mask}.signature()).second)
    refuse("the field {} is masked or left out twice. Keep one.", path.text());
  const bool was_seen =
      known.log.field_masks.contains(text) && !contains(known.log.unseen_fields, text);
  if (!lifts && !was_seen && !is_vouched_for &&
      !check_exists(path, items[position], *first, selection.query, source, context))
    selection.unseen_fields.push_back(text);
  for (std::size_t i = items.size(); !lifts && i-- > 0;) {
    ColumnRoute& route = selection.routes[i];
    const Names own = route.field ? route.field->path : Names{};
    const bool is_same_column =
        route.source.name == path.column || (!origin.empty() && selection.origins[i] == origin) ||
        (source.info().names_follow_rows && equal_folded(route.source.name, path.column));
    if (!is_same_column || (!leads_to(own, path.steps) && !leads_to(path.steps, own)) ||
        apply_to(route, path.steps, mask))
      continue;
    const auto at = static_cast<std::ptrdiff_t>(i);
    selection.routes.erase(selection.routes.begin() + at);
    selection.origins.erase(selection.origins.begin() + at);
    items.erase(items.begin() + at);
    selection.query.columns = items;
  }
  if (items.empty()) refuse("--sql-exclude-columns leaves no column to load.");
}

}  // namespace floodmark
