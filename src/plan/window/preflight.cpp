#include "plan/window/preflight.h"

namespace floodmark {

Preflight Preflight::of(const SourceInfo& source, const TableState& target,
                        const NameRules& rules) {
  const auto address = [&rules](const std::string& location, const TableName& table) {
    return location + "#" + (rules.ignores_case ? lower(to_string(table)) : to_string(table));
  };
  Preflight found{.relation = source.relation,
                  .source = address(source.location, source.relation.table),
                  .destination = address(target.location, target.name)};
  for (const StoredState& state : target.states) {
    if (!state.load_ids.empty()) found.load_ids.push_back(state.load_ids.back());
  }
  return found;
}

}  // namespace floodmark
