#include "plan/types/inferred_keys.h"

#include "read/inferred_uses.h"

namespace floodmark {
namespace {

const Type& target_of(const KeyColumn& column) {
  return column.stored ? *column.stored : column.offered;
}

bool may_merge(const KeyColumn& column) {
  const Type& type = column.route.source.type;
  const Type& target = target_of(column);
  const bool parses = cursor_kind(target).value_or(ValueKind::kText) != ValueKind::kText ||
                      target.kind == kBoolean || target.kind == kTime;
  return column.follows_values && parses && (type.has_spellings || type.kind == kText);
}

TrialRead::Counts count_keys(const std::vector<KeyColumn>& key, const TrialRead& rows,
                             bool as_text) {
  std::vector<TrialColumn> columns;
  std::vector<Type> types;
  for (const KeyColumn& column : key) {
    const Type type = as_text && may_merge(column) ? Type::of(kText) : target_of(column);
    const WireColumn wire = column.route.read_as({column.item, type});
    columns.push_back({column.item, wire});
    types.push_back(may_merge(column) ? type : wire.carried_type());
  }
  return rows.count(columns, types);
}

// Today's 1.10 could be an earlier load's 1.1, which the table no longer shows.
void check_stored_key(const KeyColumn& column, const Type& stored) {
  const Type& type = column.route.source.type;
  if (!column.was_inferred || !type.inferred || !stored.is_number() ||
      (!has_fraction(type) && !has_fraction(stored)))
    return;
  refuse(
      "column \"{0}\" is part of the key, and the table has it as {1}, which cannot tell 1.1 from "
      "1.10, or 1 from 1.0. Reload it as text with --full-refresh, or say that it holds numbers "
      "with --columns '{0}:{1}'.",
      column.route.source.name, to_string(stored));
}

}  // namespace

bool has_fraction(const Type& type) {
  return type.kind == kFloat || (type.kind == kDecimal && (type.scale > 0 || type.size == 0));
}

void check_built_keys(const Selection& selection, const Schema& columns) {
  if (std::ranges::none_of(columns, [](const Column& each) { return each.type.inferred; })) return;
  const Names items = expanded(selection.query.columns, columns);
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    if (!selection.routes[i].is_key || !selection.origins[i].empty()) continue;
    with_types_from_usage(items[i], columns, [&](const Column& used) {
      if (used.type.has_spellings || used.type.kind == kJson)
        refuse(
            "the key \"{}\" now has column \"{}\" as the file spells it, and the table's rows may "
            "spell it otherwise. Reload the table with --full-refresh.",
            selection.offered[i].name, used.name);
      return used.name;
    });
  }
}

void keep_keys_apart(const std::vector<KeyColumn>& key, const TrialRead& rows, bool starts_over) {
  for (const KeyColumn& column : key) {
    if (column.stored) {
      check_stored_key(column, *column.stored);
    } else if (column.follows_values && column.offered.inferred && has_fraction(column.offered)) {
      // As a number, a later load's 1.10 would match this load's 1.1.
      column.offered = Type::of(kText);
    }
  }
  if (std::ranges::none_of(key, may_merge)) return;
  const auto [total, values] = count_keys(key, rows, false);
  if (values == total || values >= count_keys(key, rows, true).distinct) return;
  for (const KeyColumn& column : key) {
    if (!may_merge(column)) continue;
    if (column.stored && !starts_over) {
      refuse(
          "column \"{0}\" is part of the key, and two of its values are the same {1}, as 1.1 and "
          "1.10 are one number. Reload it as text with --full-refresh, or say that they are one "
          "key with --columns '{0}:{1}'.",
          column.route.source.name, to_string(*column.stored));
    }
    column.offered = Type::of(kText);
  }
}

}  // namespace floodmark
