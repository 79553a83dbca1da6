#include "plan/job/paths.h"

namespace floodmark {
namespace {

// Splits a.b."c.d" at its dots. A name needs no quotes unless it has a dot or a quote.
std::optional<Names> split_steps(std::string_view text) {
  Names steps(1);
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_quoted && text.substr(i).starts_with("\"\"")) {
      steps.back() += text[i++];
    } else if (text[i] == '"') {
      is_quoted = !is_quoted;
    } else if (text[i] == '.' && !is_quoted) {
      steps.emplace_back();
    } else if (is_quoted || is_word_char(text[i]) || contains("$@", text.substr(i, 1)) ||
               (text[i] == '-' && i + 1 < text.size() && text[i + 1] != '>')) {
      steps.back() += text[i];
    } else {
      return std::nullopt;
    }
  }
  return is_quoted || contains(steps, "") ? std::nullopt : std::optional(steps);
}

const Column* find_spelled(const Schema& columns, const std::string& name) {
  const auto is_alike = [&name](const Column& column) {
    return equal_ignoring_case(column.name, name);
  };
  if (const Column* exact = find_column(columns, name)) return exact;
  return std::ranges::count_if(columns, is_alike) == 1 ? &*std::ranges::find_if(columns, is_alike)
                                                       : nullptr;
}

// Returns false if the text is rather a subtraction.
bool spell_as_structs(Path& path, const Type& column) {
  const Type* type = &column;
  for (std::string& step : path.steps) {
    while (type->kind == kList) type = &type->children[0].type;
    if (type->kind == kJson || type->kind == kUntyped) break;
    const Column* field =
        type->kind == kMap ? &type->children[1] : find_spelled(type->children, step);
    if (field == nullptr && contains(step, "-")) return false;
    if (field == nullptr)
      refuse("column \"{}\" has no field \"{}\" at {}.{}", path.column, step, path.text(),
             suggestion(step, names_of(type->children)));
    if (type->kind == kStruct) step = field->name;
    type = &field->type;
  }
  return true;
}

}  // namespace

std::optional<Path> Path::parse(const std::string& text, const Schema& columns) {
  if (!contains(text, ".") || find_column(columns, text) != nullptr) return std::nullopt;
  const auto as = lower(text).rfind(" as ");
  const auto alias = as == std::string::npos
                         ? std::nullopt
                         : split_steps(trim(std::string_view(text).substr(as + 4)));
  const bool has_alias = alias && alias->size() == 1;
  const auto steps =
      split_steps(trim(std::string_view(text).substr(0, has_alias ? as : std::string::npos)));
  const Column* column =
      steps && steps->size() > 1 ? find_spelled(columns, steps->front()) : nullptr;
  if (column == nullptr ||
      !(column->type.is_nested() || column->type.kind == kJson || column->type.kind == kUntyped))
    return std::nullopt;
  if (steps->size() > kMaxTypeDepth)
    refuse("a path may have no more than {} steps.", kMaxTypeDepth);
  Path path{column->name, {steps->begin() + 1, steps->end()}, has_alias ? alias->front() : ""};
  return spell_as_structs(path, column->type) ? std::optional(path) : std::nullopt;
}

std::string Path::text() const { return steps.empty() ? column : column + "." + join(steps, "."); }

bool leads_to(const Names& start, const Names& path) {
  return start.size() <= path.size() &&
         std::equal(start.begin(), start.end(), path.begin(), equal_folded);
}

bool are_related(const std::string& a, const std::string& b) {
  return leads_to(split(a, '.'), split(b, '.')) || leads_to(split(b, '.'), split(a, '.'));
}

bool may_have_paths(const Transfer& transfer) {
  const auto has_dot = [](const Names& names) {
    return std::ranges::any_of(names, [](const std::string& name) { return contains(name, "."); });
  };
  return transfer.flatten > 0 || has_dot(transfer.select) || has_dot(transfer.primary_key) ||
         has_dot(transfer.mask) || has_dot(transfer.sql_exclude_columns);
}

Schema as_converted(Schema columns, const Transfer& transfer) {
  for (const auto& [name, type] : transfer.columns) {
    if (const Column* column = find_spelled(columns, name))
      columns[column - columns.data()].type = Type::parse(type);
  }
  return columns;
}

Schema as_converted(const Routes& routes) {
  Schema columns;
  for (const ColumnRoute& route : routes) {
    if (columns.empty() || !route.field || find_column(columns, route.source.name) == nullptr)
      columns.push_back({route.source.name, route.hint.value_or(route.source.type)});
  }
  return columns;
}

}  // namespace floodmark
