#include "contract/write_rule.h"

#include "base/failure.h"
#include "base/text.h"
#include "floodmark/ingest.h"

namespace floodmark {
namespace {

using OnMatch = WriteRule::OnMatch;
using Remove = WriteRule::Remove;

// Both are in the order of WriteStrategy.
constexpr std::array<std::string_view, 7> kNames = {"replace",       "append", "merge", "upsert",
                                                    "delete+insert", "scd2",   "cdc"};
constexpr std::array<WriteRule, 7> kRules = {{
    {OnMatch::kNothing, Remove::kEverything},
    {OnMatch::kNothing, Remove::kNothing},
    {OnMatch::kRewrite, Remove::kNothing},
    {OnMatch::kUpdate, Remove::kNothing},
    {OnMatch::kDelete, Remove::kCursorValues},
    {OnMatch::kRetire, Remove::kUnmatched},
    {OnMatch::kUpdate, Remove::kUnmatched},
}};

}  // namespace

WriteRule rule_of(WriteStrategy strategy) { return kRules.at(static_cast<std::size_t>(strategy)); }

std::string_view to_string(WriteStrategy strategy) {
  return kNames.at(static_cast<std::size_t>(strategy));
}

WriteStrategy parse_write_strategy(std::string_view name) {
  return static_cast<WriteStrategy>(choose("strategy", name, kNames));
}

std::string_view to_string(ChangeMethod method) {
  constexpr std::array<std::string_view, 4> kMethods = {"", "comparison", "row versions", "log"};
  return kMethods.at(static_cast<std::size_t>(method));
}

std::string_view to_string(SchemaChange::Kind kind) {
  constexpr std::array<std::string_view, 4> kKinds = {"added", "widened", "vanished", "renamed"};
  return kKinds.at(static_cast<std::size_t>(kind));
}

std::string to_string(const SchemaChange& change) {
  switch (change.kind) {
    case SchemaChange::Kind::kAdded:
      return fmt::format("column \"{}\" added as {}", change.column, change.to);
    case SchemaChange::Kind::kWidened:
      return fmt::format("column \"{}\" widened from {} to {}", change.column, change.from,
                         change.to);
    case SchemaChange::Kind::kRenamed:
      return fmt::format("column \"{}\" renamed to \"{}\"", change.from, change.to);
    default: return fmt::format("column \"{}\" is not in the source, and stays", change.column);
  }
}

}  // namespace floodmark
