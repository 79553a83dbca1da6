#include "plan/job/request.h"

#include "base/failure.h"
#include "data/bad_rows.h"
#include "data/number_text.h"
#include "plan/job/flag_conflicts.h"
#include "transform/mask.h"

namespace floodmark {
namespace {

constexpr std::int64_t kUsualRejects = 1000;

std::optional<std::int64_t> row_limit_of(const IngestRequest& request) {
  std::int64_t paged = 0;
  if (!request.yield_limit ||
      __builtin_mul_overflow(*request.yield_limit, request.page_size, &paged))
    return request.sql_limit;
  return std::min(paged, request.sql_limit.value_or(paged));
}

std::optional<Step> lookback_of(const IngestRequest& request) {
  const bool is_zero = request.lookback && Decimal::parse(request.lookback->amount()) == Decimal();
  return is_zero ? std::nullopt : request.lookback;
}

std::optional<DeleteLimit> delete_limit_of(const IngestRequest& request) {
  const std::string& text = request.max_deletes;
  if (text.empty()) return std::nullopt;
  const bool is_percentage = text.ends_with('%');
  const auto amount = Decimal::try_parse(text.substr(0, text.size() - (is_percentage ? 1 : 0)));
  if (!amount || *amount < Decimal() || amount->significant_digits() > 15 ||
      amount->whole_digits() > 15 ||
      (is_percentage ? *amount > Decimal::parse("100") : amount->scale() > 0)) {
    refuse("--max-deletes takes a number of rows or a percentage, such as 1000 or 5%, not '{}'.",
           text);
  }
  return DeleteLimit{parse_double(amount->text()), is_percentage};
}

void choose_defaults(ResolvedRequest& request, const TableDefaults& source,
                     const Destination& destination) {
  if (!request.strategy) {
    // A single file can only be overwritten, so whoever names one asks for that.
    request.strategy_is_default = request.filesystem_incremental || !destination.only_replaces();
    request.strategy = request.strategy_is_default ? source.strategy : kReplace;
    request.strategy_is_default = request.strategy_is_default && !source.is_chosen;
  }
  if (request.strategy != kReplace) {
    if (request.incremental_key.empty() && !rule_of(*request.strategy).needs_whole_read())
      request.incremental_key = source.cursor;
    if (!request.lookback && request.reads_overlap() && request.incremental_key == source.cursor &&
        !source.cursor.empty())
      request.lookback = source.lookback;
  } else if (request.strategy_is_default && !request.incremental_key.empty()) {
    refuse(
        "--incremental-key needs a strategy, since the default, replace, deletes every row that it "
        "does not read. Give --incremental-strategy merge or append.");
  }
}

}  // namespace

void name_tables(Transfer& transfer, const Connector& source, const Connector& destination) {
  const std::string typed =
      std::exchange(transfer.source_table, source.table_for(transfer.source_table, ""));
  if (transfer.source_table.empty())
    refuse("--source-table is required. Give it, or set FLOODMARK_SOURCE_TABLE.");
  transfer.dest_table =
      destination.table_for(transfer.dest_table, source.default_dest_table(typed));
  if (transfer.dest_table.empty())
    refuse("{} has no name for its destination table. Give --dest-table.",
           typed.starts_with("query:") ? "a query" : "the run");
}

Relation relation_of(const Transfer& transfer) {
  Relation relation = Relation::parse(transfer.source_table);
  relation.interval_start = transfer.interval_start;
  relation.interval_end = transfer.interval_end;
  for (const auto& [name, type] : transfer.columns) relation.types[name] = Type::parse(type);
  relation.listed = transfer.select;
  relation.needed = transfer.primary_key;
  relation.excluded = transfer.sql_exclude_columns;
  relation.without_children = transfer.without_children;
  return relation;
}

Relation relation_of(const IngestRequest& request) {
  Relation relation = relation_of(static_cast<const Transfer&>(request));
  if (!request.incremental_key.empty()) relation.needed.push_back(request.incremental_key);
  relation.rejects_bad_rows = !request.rejects.empty();
  return relation;
}

ResolvedRequest resolve(const IngestRequest& named, const Connector& source,
                        const Destination& destination) {
  ResolvedRequest request{named};
  request.from_log = source.traits().reads_log;
  const TableDefaults defaults = source.defaults_for(Relation::parse(request.source_table));
  choose_defaults(request, defaults, destination);
  if (request.sql_limit.value_or(0) < 0 || request.yield_limit.value_or(0) < 0 ||
      request.page_size < 1) {
    refuse("--sql-limit and --yield-limit cannot be negative, and --page-size must be 1 or more.");
  }
  if (const auto sessions = request.extract_parallelism.value_or(1); sessions < 1 || sessions > 64)
    refuse("--extract-parallelism must be from 1 to 64.");
  const Names& validity = request.validity_columns;
  if (validity.size() != 2 || contains(validity, "") ||
      equal_ignoring_case(validity[0], validity[1])) {
    refuse("--validity-columns takes two different names, as in valid_from,valid_to.");
  }
  request.delete_limit = delete_limit_of(request);
  request.reject_limit = request.max_rejects.value_or(kUsualRejects);
  if (request.reject_limit < 0 || request.reject_limit > kMostRejects)
    refuse("--max-rejects must be from 0 to {}.", kMostRejects);
  for (const std::string& mask : request.mask) Mask::parse(mask);
  request.relation = relation_of(request);
  request.relation.takes_interval = defaults.takes_interval;
  request.relation.needs_one_instant = request.strategy == kScd2;
  request.table = TableName::parse(request.dest_table);
  request.row_limit = row_limit_of(request);
  request.lookback_step = lookback_of(request);
  check_flag_conflicts(request, source.context());
  return request;
}

}  // namespace floodmark
