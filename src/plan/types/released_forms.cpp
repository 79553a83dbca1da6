#include "plan/types/released_forms.h"
#include <ranges>
#include "data/cell_text.h"

namespace floodmark {
namespace {

Type as_released(Type type) {
  type.padded = false;
  if (type.native.is_text && type.kind != kDecimal) type.kind = kText;
  if (!type.is_nested() && type.kind != kGeometry) return type;
  if (type.native.prints_itself) return {.kind = kOther, .native = type.native};
  return {.kind = type.is_nested() ? kJson : kBinary, .native = type.native};
}

void pad(Scope& scope, const std::string& column, int size) {
  for (Comparison& comparison : scope) {
    for (Value& value : comparison.column.expression == column ? std::span(comparison.values)
                                                               : std::span<Value>()) {
      const auto length = static_cast<int>(utf8_length(value.text()));
      value =
          Value::parse(value.kind(), value.text() + std::string(std::max(size - length, 0), ' '));
    }
  }
}

}  // namespace

Names released_forms(const TableState& target, const RunLog& latest) {
  Names names;
  for (const auto& [name, type] : target.columns.value_or(Schema{})) {
    const bool may_differ = (type.kind == kText && !type.padded) || type.kind == kBinary ||
                            type.kind == kJson || type.kind == kUntyped;
    if (may_differ && (latest.has_format_1() || contains(latest.released_forms, name)))
      names.push_back(name);
  }
  return names;
}

Names found_padded(const TargetTable& table, const Schema& offered) {
  if (!table.latest_log.runs.empty()) return {};
  Names names;
  for (const Column& held : table.target.columns.value_or(Schema{})) {
    if (held.type.kind == kText && !held.type.padded &&
        std::ranges::any_of(offered, [&](const Column& column) {
          return column.type.padded && table.name_rules.same(column.name, held.name);
        }))
      names.push_back(held.name);
  }
  const auto end_in_no_space = [](std::size_t /*i*/, const Type& type) {
    return [type](const auto& values) {
      const ColumnView view(*values);
      return std::ranges::none_of(
          std::views::iota(std::int64_t{0}, values->length), [&](std::int64_t row) {
            return !view.is_null(row) && cell_text(view, type, row).ends_with(' ');
          });
    };
  };
  Names padded;
  for (const TrialColumn& trial : table.test_stored(names, end_in_no_space)) {
    if (!trial.is_accepted) padded.push_back(trial.item);
  }
  return padded;
}

void keep_released_forms(const Names& columns, const NameRules& rules, Routes& routes,
                         Schema& offered, Scope& scope) {
  for (std::size_t i = 0; !columns.empty() && i < routes.size(); ++i) {
    ColumnRoute& route = routes[i];
    const Type& type = route.source.type;
    const bool reaches_inside = route.field || (route.mask && !route.mask->fields.empty());
    if (reaches_inside || as_released(type) == type ||
        std::ranges::none_of(
            columns, [&](const std::string& name) { return rules.same(name, offered[i].name); }))
      continue;
    if (type.padded) pad(scope, offered[i].name, type.size);
    route.source.type = as_released(type);
    offered[i].type = route.offered_type();
  }
}

}  // namespace floodmark
