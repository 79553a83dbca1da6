#include "contract/destination.h"

#include "base/failure.h"

namespace floodmark {

std::string_view to_string(Atomicity atomicity) {
  constexpr std::array<std::string_view, 3> kNames = {"whole", "rows", "converges"};
  return kNames.at(static_cast<std::size_t>(atomicity));
}

std::string_view to_string(Wholeness wholeness) {
  constexpr std::array<std::string_view, 3> kNames = {"always", "if vouched", "never"};
  return kNames.at(static_cast<std::size_t>(wholeness));
}

DestinationCapabilities capabilities_of(const System& system, const std::string& reason) {
  constexpr std::array<const char*, 3> kInWords = {
      "rows, schema changes and the mark commit together",
      "rows and the mark commit together; a new table or column may stay after a failure",
      "not atomic: a failed run may show some of its changes until a rerun completes them"};
  DestinationCapabilities capabilities{.atomicity =
                                           kInWords.at(static_cast<std::size_t>(system.atomicity))};
  for (const WriteStrategy strategy : kWriteStrategies) capabilities.cannot[strategy] = reason;
  for (const WriteStrategy strategy : system.strategies) capabilities.cannot.erase(strategy);
  return capabilities;
}

void check_not_reserved(const TableName& table) {
  if (lower(table.name).starts_with("_floodmark_"))
    refuse(
        "table names that begin with _floodmark_ are floodmark's own. Choose another "
        "--dest-table.");
}

std::string base_key_column(std::size_t index) { return fmt::format("_floodmark_base_{}", index); }

MissingBaseRow::MissingBaseRow(const std::string& table)
    : Error(ErrorKind::kData,
            fmt::format("table {} lacks a row that the log has changed.", table)) {}

void warn_of_repeated_keys(const Context& context, std::int64_t dropped, const Names& key) {
  context.warn(fmt::format("{} rows were left out, since a later row has the same key ({}).",
                           dropped, join(key)));
}

void check_delete_limit(const std::optional<DeleteLimit>& limit, std::int64_t removed,
                        std::int64_t total, const std::string& table) {
  if (!limit) return;
  const auto [amount, is_percentage] = *limit;
  const double allowed = is_percentage ? amount * static_cast<double>(total) / 100 : amount;
  if (static_cast<double>(removed) <= allowed) return;
  fail(ErrorKind::kData,
       "the run would remove {} of the {} rows of {}, more than --max-deletes {}{} allows, so "
       "nothing was changed. Check the source, or raise the limit.",
       removed, total, table, amount, is_percentage ? "%" : "");
}

}  // namespace floodmark
