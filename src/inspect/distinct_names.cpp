#include "inspect/distinct_names.h"

#include "base/failure.h"
#include "connectors/registry.h"

namespace floodmark {
namespace {

constexpr std::size_t kLongestName = 63;

// Returns the name as SQLite would store it, in lower case.
std::string folded(const TableName& name) {
  const bool is_main = name.schema.empty() || lower(name.schema) == "main";
  return lower(is_main ? name.name : name.schema + "_" + name.name);
}

}  // namespace

void DistinctNames::reserve(const TableName& name) { reserved_.insert(folded(name)); }

TableName DistinctNames::take(const TableName& wanted) {
  TableName name = outside_reserved_prefixes(
      {wanted.schema.empty() ? "" : allowed(wanted.schema), allowed(wanted.name)});
  const std::string stem = name.name;
  name.name = utf8_prefix(stem, kLongestName);
  for (int i = 2;
       (name != wanted && reserved_.contains(folded(name))) || !taken_.insert(folded(name)).second;
       ++i)
    name.name = fmt::format("{}_{}", utf8_prefix(stem, kLongestName - 4), i);
  return name;
}

std::string DistinctNames::allowed(std::string name) const {
  if (destination_ != nullptr && destination_->without_forbidden_characters != nullptr)
    name = destination_->without_forbidden_characters(std::move(name), of_);
  if (lower(name).starts_with("_floodmark_")) name.erase(0, 1);
  return name.empty() ? "unnamed" : name;
}

TableName DistinctNames::outside_reserved_prefixes(TableName name) const {
  for (const ConnectorKind& kind : connector_kinds()) {
    const bool may_be_it = destination_ == nullptr || destination_ == &kind;
    if (of_ == NameOf::kTable && may_be_it && kind.without_reserved_prefix != nullptr)
      name = kind.without_reserved_prefix(std::move(name));
  }
  return name;
}

}  // namespace floodmark
