#include "plan/job/flag_conflicts.h"

#include "base/failure.h"

namespace floodmark {
namespace {

// A flag, and whether it was given.
using Flag = std::pair<std::string_view, bool>;
using Flags = std::initializer_list<Flag>;

void refuse_any(std::string_view subject, Flags flags, std::string_view reason) {
  for (const auto& [flag, given] : flags) {
    if (given) refuse("{} cannot be combined with {}: {}", subject, flag, reason);
  }
}

void check_log(const ResolvedRequest& request) {
  constexpr std::string_view kSubject = "a source whose log is read";
  refuse_any(kSubject,
             {{"replace", request.strategy == kReplace},
              {"delete+insert", request.strategy == kDeleteInsert}},
             "its changes are applied by cdc, merge, upsert, scd2 or append. To reload the table, "
             "give --full-refresh.");
  refuse_any(
      kSubject,
      {{"--incremental-key", !request.incremental_key.empty()},
       {"--where", !request.where.empty()},
       {"--sql-limit or --yield-limit", request.row_limit.has_value()},
       {"--step", request.step.has_value()},
       {"--interval-start or --interval-end", request.interval_start || request.interval_end}},
      "the log says which rows have changed. Drop it, or take +cdc out of the URI.");
}

void check_strategy(const ResolvedRequest& request) {
  const std::string_view name = to_string(request.strategy.value());
  const Flag cursor{"--incremental-key", !request.incremental_key.empty()};
  const Flag sql_limit{"--sql-limit", request.sql_limit.has_value()};
  const Flag yield_limit{"--yield-limit", request.yield_limit.has_value()};
  const Flag where{"--where", !request.where.empty()};
  if (request.filesystem_incremental) {
    refuse_any("--filesystem-incremental", {{name, request.strategy != kAppend}},
               "it reads only the new files. Use append, or drop it.");
    refuse_any("--filesystem-incremental", {cursor, sql_limit, yield_limit, where},
               "a file that is read in part would count as loaded. Drop one of them.");
  }
  if (rule_of(request.strategy.value()).needs_whole_read()) {
    refuse_any(name,
               {cursor,
                sql_limit,
                yield_limit,
                where,
                {"--step", request.step.has_value()},
                {"--interval-start on a query that binds it",
                 request.interval_start && request.relation.binds(":interval_start")},
                {"--interval-end on a query that binds it",
                 request.interval_end && request.relation.binds(":interval_end")}},
               "rows that are not read would look deleted. Drop it, narrow the load with --scope, "
               "or use upsert.");
  } else if (request.strategy == kDeleteInsert) {
    if (request.incremental_key.empty())
      refuse("delete+insert needs a cursor to delete by. Give --incremental-key, or use merge.");
    refuse_any(name,
               {where,
                yield_limit,
                {"--sql-limit on a backfill", request.sql_limit && request.interval_end}},
               "it would delete rows that it does not read. Drop it, narrow the load with --scope, "
               "or use merge.");
  } else {
    refuse_any(name, {{"--scope", !request.scope.empty()}},
               "a scope narrows the deletes of cdc, scd2 and delete+insert. Use --where.");
  }
  refuse_any("--step",
             {{"replace", request.step && request.strategy == kReplace},
              {"--full-refresh", request.step && request.full_refresh}},
             "a table is replaced in one commit. Drop --step, or load with append or merge.");
  refuse_any("--full-refresh", {{"--scope", request.full_refresh && !request.scope.empty()}},
             "the rows outside the scope would be lost. Drop one of them.");
}

void check_added_options(const ResolvedRequest& request) {
  const std::string_view name = to_string(request.strategy.value());
  const bool is_mirror = request.strategy == kCdc;
  refuse_any("--soft-delete", {{name, !request.soft_delete.empty() && !is_mirror}},
             "only cdc finds the rows that have vanished. Use cdc, or drop it.");
  if (!request.loaded_at.empty() && equal_ignoring_case(request.loaded_at, request.soft_delete))
    refuse("--loaded-at and --soft-delete need a column each.");
  if (request.max_rejects && request.rejects.empty())
    refuse("--max-rejects needs a table for the rows. Give --rejects, or drop it.");
  if (!request.rejects.empty() && request.from_log)
    refuse_any("--rejects", {{fmt::format("{} from a log", name), !is_mirror}},
               "a later change may build on one that was rejected. Use cdc, or drop it.");
  if (!request.copy_schema) return;
  refuse_any("--copy-schema",
             {{name, request.strategy == kAppend || request.strategy == kScd2},
              {"merge from a log", request.from_log && request.strategy == kMerge},
              {"--soft-delete", !request.soft_delete.empty()}},
             "that keeps rows which the source's constraints would not allow. Use replace or cdc, "
             "or drop it.");
  refuse_any("--copy-schema", {{"a query", request.relation.is_query()}},
             "only a table has a schema to copy. Name the table, and give --select or --where.");
}

void check_cursor_options(const ResolvedRequest& request, const Context& context) {
  const bool open = !request.reads_overlap();
  refuse_any("--cursor-boundary open",
             {{"--lookback", open && request.lookback},
              {"--null-cursor include", open && request.null_cursor == NullCursor::kInclude}},
             "it turns off the overlap, which is what reads those rows. Drop one of them.");
  if (!request.incremental_key.empty()) {
    if (request.strategy == kDeleteInsert && request.interval_start && request.interval_end &&
        (request.relation.binds(":interval_start") || request.relation.binds(":interval_end"))) {
      context.warn(
          "delete+insert deletes the whole interval, both ends included, so the query must return "
          "all of it.");
    }
    if (request.strategy == kReplace && !request.interval_start && !request.interval_end &&
        !request.row_limit) {
      context.warn(
          "replace reads every row and stores no mark. To read only what is new, give "
          "--incremental-strategy merge or append.");
    }
    return;
  }
  for (const auto& [flag, given] :
       Flags{{"--step", request.step.has_value()},
             {"--lookback", request.lookback.has_value()},
             {"--null-cursor",
              request.null_cursor.value_or(NullCursor::kInclude) != NullCursor::kInclude}}) {
    if (given) refuse("{} needs a cursor. Give --incremental-key, or drop it.", flag);
  }
  for (const auto& [flag, unused] : Flags{
           {"--interval-start",
            request.interval_start && !request.relation.binds(":interval_start")},
           {"--interval-end", request.interval_end && !request.relation.binds(":interval_end")}}) {
    if (!unused) continue;
    if (request.strategy == kAppend && !request.filesystem_incremental)
      refuse(
          "{} needs a cursor, or append would add every row again. Give --incremental-key, or drop "
          "it.",
          flag);
    context.warn(
        fmt::format("{} does nothing without --incremental-key or a query that binds it.", flag));
  }
}

}  // namespace

void check_flag_conflicts(const ResolvedRequest& request, const Context& context) {
  if (request.from_log) check_log(request);
  check_strategy(request);
  check_added_options(request);
  check_cursor_options(request, context);
}

}  // namespace floodmark
