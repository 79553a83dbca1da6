#include "ingest/mask_checks.h"

#include "core/failure.h"
#include "core/sql_tokens.h"

namespace floodmark {
namespace {

using enum WriteStrategy;

// The names in a column's name, or in SQL.
Names names_in(const std::string& item, const Source& source) {
  if (find_column(source.columns(), item) != nullptr) return {lower(item)};
  Names names;
  for (const Token& token : tokenize(item)) {
    if (token.kind != Token::Kind::kWord && token.kind != Token::Kind::kQuotedName) continue;
    const auto is_meant = [&token](const Column& column) {
      return equal_ignoring_case(column.name, token.unquoted());
    };
    if (std::ranges::any_of(source.columns(), is_meant)) names.push_back(lower(token.unquoted()));
  }
  return names;
}

bool rewrites_every_row(const IngestRequest& request) {
  return request.full_refresh || request.strategy == kReplace ||
         (request.strategy == kCdc && request.scope.empty());
}

// Empty if no run is on record.
std::optional<RunLog::Masks> latest_masks(const Recalled& recalled) {
  std::optional<RunLog> latest;
  for (const StoredState& state : recalled.states) {
    RunLog log = RunLog::parse(state.runs);
    if (!log.runs.empty() &&
        (!latest || log.runs.back().started_at > latest->runs.back().started_at))
      latest = std::move(log);
  }
  return latest ? std::optional(latest->masks) : std::nullopt;
}

void check_unstable(const Job& job, const std::string& column, const Mask& mask,
                    const Context& context) {
  const IngestRequest& request = job.request;
  const bool subtracts_whole_rows =
      request.strategy == kAppend && !request.incremental_key.empty() &&
      request.cursor_boundary == CursorBoundary::kClosed && job.selection.key.empty();
  if (request.strategy == kScd2 || subtracts_whole_rows) {
    refuse(
        "the mask {} on column \"{}\" differs from run to run, so to {} every row would look {}. "
        "Use a "
        "mask that does not, such as hash or hmac.",
        mask.name(), column, subtracts_whole_rows ? "append with no key" : "scd2",
        subtracts_whole_rows ? "new" : "changed");
  }
  if (mask.algorithm == Mask::Algorithm::kSequential && !rewrites_every_row(request)) {
    context.warn(fmt::format(
        "sequential counts from 1 in each run, so in column \"{}\" one number will stand for "
        "different values. hmac keeps them apart.",
        column));
  }
}

}  // namespace

void check_masks(const Job& job, const Source& source, const Context& context) {
  const Selection& selection = job.selection;
  if (!has_mask(selection.routes)) return;
  const std::string& cursor = job.request.incremental_key;
  Names in_cursor = names_in(cursor, source);
  // A row's id, in SQLite and MySQL, is another name for an integer key.
  if (contains(lower(cursor), "rowid") || (in_cursor.empty() && lower(cursor) == "oid")) {
    for (const std::string& name : source.key()) in_cursor.push_back(lower(name));
  }
  const Names items = expanded(selection.query.columns, source.columns());
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto& mask = selection.routes[i].mask;
    if (!mask) continue;
    const std::string& column = selection.routes[i].source.name;
    if (std::ranges::any_of(names_in(items[i], source),
                            [&](const std::string& name) { return contains(in_cursor, name); })) {
      refuse(
          "column \"{}\" is masked, and the cursor uses it, so the mark would show its value. "
          "Choose another "
          "--incremental-key, or drop the mask.",
          column);
    }
    if (!mask->is_stable()) check_unstable(job, column, *mask, context);
  }
}

void check_masks_are_given(const Selection& selection, const Recalled& recalled) {
  const RunLog::Masks stored = latest_masks(recalled).value_or(RunLog::Masks{});
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    const auto mask = stored.find(selection.offered[i].name);
    if (mask != stored.end() && !selection.routes[i].mask)
      refuse(
          "column \"{}\" was loaded masked by {}, so its values would be shown as differences. "
          "Give the same --mask, or leave the column out.",
          mask->first, mask->second);
  }
}

RunLog::Masks masks_to_store(const Job& job, const Recalled& recalled, const std::string& table,
                             const Context& context) {
  const bool rows_stay = recalled.has_rows && !rewrites_every_row(job.request);
  const std::optional<RunLog::Masks> stored = latest_masks(recalled);
  RunLog::Masks masks = stored.value_or(RunLog::Masks{});
  for (std::size_t i = 0; i < job.selection.offered.size(); ++i) {
    const std::string& name = job.selection.offered[i].name;
    const auto& mask = job.selection.routes[i].mask;
    const std::string now = mask ? mask->signature() : "";
    const std::string before = std::exchange(masks[name], now);
    if (!mask) masks.erase(name);
    if (!rows_stay && !mask && !before.empty() && recalled.has_rows)
      context.warn(fmt::format("column \"{}\" of {} was masked by {}, and is now loaded unmasked.",
                               name, table, before));
    if (before == now || !rows_stay || !has_column(recalled, name)) continue;
    if (stored) {
      refuse(
          "the rows of {} hold column \"{}\" {}, and this run would add it {}. Mask it as before, "
          "or reload with --full-refresh.",
          table, name, before.empty() ? "unmasked" : "masked by " + before,
          now.empty() ? "unmasked" : "masked by " + now);
    }
    context.warn(
        fmt::format("{} has rows from another program, in which column \"{}\" stays as it is. "
                    "Unless it was masked in the same way, reload with --full-refresh.",
                    table, name));
  }
  return masks;
}

}  // namespace floodmark
