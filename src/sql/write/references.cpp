#include "sql/write/references.h"

#include "base/failure.h"

namespace floodmark {
namespace {

bool is_linked(const Reference& reference, const TableName& name, const LoadSpec& spec) {
  return !reference.from_columns.empty() &&
         (reference.from == name || std::ranges::count(spec.linked, reference.from) > 0);
}

}  // namespace

bool has_unique_key(const TableInfo& table, const LoadSpec& spec, const NameRules& rules) {
  return !table.key.empty() && names_within(table.key, spec.key, rules);
}

WriteRule rule_for(const TableInfo& table, const LoadSpec& spec, const NameRules& rules) {
  const WriteRule rule = spec.start_over ? rule_of(kReplace) : spec.rule;
  if (table.references.empty() || !has_unique_key(table, spec, rules) || !spec.validity.empty())
    return rule;
  if (rule.remove == WriteRule::Remove::kEverything)
    return {WriteRule::OnMatch::kRewrite, WriteRule::Remove::kUnmatched};
  return rule.on_match == WriteRule::OnMatch::kDelete
             ? WriteRule{WriteRule::OnMatch::kRewrite, rule.remove}
             : rule;
}

std::vector<Reference> linked_references(const TableName& name, const TableInfo& table,
                                         const LoadSpec& spec) {
  std::vector<Reference> linked = table.references;
  std::erase_if(linked, [&](const Reference& each) { return !is_linked(each, name, spec); });
  return linked;
}

void check_references(const TableName& name, const TableInfo& table, const LoadSpec& spec,
                      WriteRule rule, const NameRules& rules) {
  const bool deletes = (spec.start_over || rule.deletes() || spec.has_changes()) &&
                       !rule.keeps_history() && (spec.start_over || !spec.soft_delete);
  const bool is_in_place = rule.updates() && has_unique_key(table, spec, rules);
  for (const Reference& reference : table.references) {
    if (deletes && reference.follows_deletes &&
        !(is_in_place && is_linked(reference, name, spec))) {
      refuse("deleting from {} would change {}, through a foreign key. {}, or use merge or append.",
             to_string(name), to_string(reference.from),
             is_in_place ? "Load that table in the same run"
                         : "Load both tables in one run, by their primary keys");
    }
    if (rule.updates() && reference.follows_updates &&
        !names_within(reference.columns, spec.key, rules)) {
      refuse(
          "updating {} could change {}, through a foreign key on {}. Make that the "
          "--primary-key, or drop the foreign key's ON UPDATE action.",
          to_string(name), to_string(reference.from), join(reference.columns));
    }
  }
}

}  // namespace floodmark
