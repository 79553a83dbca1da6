#include "connectors/clickhouse/query_settings.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::clickhouse {
namespace {

enum class Need : std::uint8_t { kAlways, kToWrite, kIfAllowed };
enum class Use : std::uint8_t { kAll, kReads, kSource, kSharedStorage, kStream, kWrite, kLock };

struct Wanted {
  const char* name;
  const char* value;
  Use use;
  Need need;
};

using enum Need;
using enum Use;

// A setting that the server does not know is skipped.
constexpr auto kWanted = std::to_array<Wanted>({
    // A limit in the user's profile must fail a read, never truncate it.
    {"limit", "0", kAll, kAlways},
    {"offset", "0", kAll, kAlways},
    {"read_overflow_mode", "throw", kAll, kAlways},
    {"read_overflow_mode_leaf", "throw", kAll, kAlways},
    {"result_overflow_mode", "throw", kAll, kAlways},
    {"timeout_overflow_mode", "throw", kAll, kAlways},
    {"timeout_overflow_mode_leaf", "throw", kAll, kAlways},
    {"set_overflow_mode", "throw", kAll, kAlways},
    {"group_by_overflow_mode", "throw", kAll, kAlways},
    {"sort_overflow_mode", "throw", kAll, kAlways},
    {"distinct_overflow_mode", "throw", kAll, kAlways},
    {"join_overflow_mode", "throw", kAll, kAlways},
    {"transfer_overflow_mode", "throw", kAll, kAlways},
    {"skip_unavailable_shards", "0", kAll, kAlways},

    // Results are current, and have the rows that plain SQL promises.
    {"use_query_cache", "0", kAll, kAlways},
    {"apply_deleted_mask", "1", kAll, kAlways},
    {"extremes", "0", kAll, kAlways},
    {"empty_result_for_aggregation_by_empty_set", "0", kAll, kAlways},
    {"replace_running_query", "0", kAll, kAlways},
    {"final", "1", kSource, kIfAllowed},
    {"use_skip_indexes_if_final_exact_mode", "1", kSource, kAlways},
    {"select_sequential_consistency", "1", kSharedStorage, kToWrite},
    {"allow_experimental_parallel_reading_from_replicas", "0", kAll, kToWrite},
    {"max_replica_delay_for_distributed_queries", "1", kSource, kIfAllowed},

    {"session_timezone", "UTC", kAll, kToWrite},
    {"prefer_column_name_to_alias", "1", kAll, kToWrite},
    {"date_time_output_format", "iso", kAll, kToWrite},
    {"output_format_json_quote_64bit_integers", "0", kAll, kToWrite},
    {"output_format_json_quote_denormals", "1", kAll, kToWrite},
    {"output_format_json_escape_forward_slashes", "0", kAll, kToWrite},
    {"output_format_decimal_trailing_zeros", "1", kAll, kIfAllowed},
    {"cancel_http_readonly_queries_on_client_close", "1", kAll, kToWrite},
    {"readonly", "2", kReads, kIfAllowed},

    {"output_format_arrow_string_as_string", "0", kStream, kIfAllowed},
    {"output_format_arrow_compression_method", "none", kStream, kIfAllowed},
    {"max_block_size", "16384", kStream, kIfAllowed},
    {"http_send_timeout", "86400", kStream, kIfAllowed},

    // A write is complete when it returns, and is never deduplicated.
    {"async_insert", "0", kWrite, kToWrite},
    {"insert_deduplicate", "0", kWrite, kToWrite},
    {"deduplicate_insert", "disable", kWrite, kToWrite},
    {"deduplicate_insert_select", "disable", kWrite, kToWrite},
    {"insert_null_as_default", "0", kWrite, kToWrite},
    {"data_type_default_nullable", "0", kWrite, kToWrite},
    // These wait for this replica only, so that one that is down does not stop the load.
    {"mutations_sync", "1", kWrite, kToWrite},
    {"alter_sync", "1", kWrite, kToWrite},
    {"distributed_ddl_output_mode", "none_only_active", kWrite, kIfAllowed},
    {"max_query_size", "1048576", kWrite, kIfAllowed},
    {"max_partitions_per_insert_block", "0", kWrite, kIfAllowed},
    {"max_table_size_to_drop", "0", kWrite, kIfAllowed},
    {"max_partition_size_to_drop", "0", kWrite, kIfAllowed},

    {"max_block_size", "1", kLock, kToWrite},
    {"max_execution_time", "0", kLock, kIfAllowed},
    {"interactive_delay", "10000", kLock, kIfAllowed},
    {"output_format_parallel_formatting", "0", kLock, kToWrite},
});

constexpr std::string_view kSharedEngine = "SharedMergeTree";

bool is_within(std::string_view value, const std::string& least, const std::string& most) {
  const auto number = try_parse_integer(value);
  return !number || (*number >= try_parse_integer(least).value_or(*number) &&
                     *number <= try_parse_integer(most).value_or(*number));
}

}  // namespace

std::string QuerySettings::discovery_sql() {
  Names names;
  for (const Wanted& wanted : kWanted) names.push_back(enclose(wanted.name, '\''));
  return fmt::format(
      "SELECT groupArray(fact) FROM (SELECT [name, value, toString(readonly), ifNull(min, ''), "
      "ifNull(max, '')] AS fact FROM system.settings WHERE name IN ({}) UNION ALL SELECT [name] "
      "FROM system.table_engines WHERE name = '{}')",
      join(names), kSharedEngine);
}

QuerySettings::QuerySettings(const std::string& found, bool is_source) : is_source_(is_source) {
  std::map<std::string, Names> facts;
  for (const Names& fact : nlohmann::json::parse(found).get<std::vector<Names>>())
    facts[fact.at(0)] = fact;
  has_shared_storage_ = facts.contains(std::string(kSharedEngine));
  for (const auto& [name, value, use, need] : kWanted) {
    if (!facts.contains(name) || (use == kSource && !is_source) ||
        (use == kSharedStorage && !has_shared_storage_))
      continue;
    const Names& fact = facts.at(name);
    const bool is_changeable = fact.at(2) == "0" && is_within(value, fact.at(3), fact.at(4));
    if (is_changeable) changeable_.push_back(fmt::format("{}={}", name, value));
    if (is_changeable || fact.at(1) == value) continue;
    fixed_[name] = fact.at(1);
    if (need == kAlways) refuse_fixed(name, value);
  }
}

http::Parameters QuerySettings::for_statement(Statement statement) const {
  const auto applies = [statement](Use use) {
    if (use == kReads) return statement != Statement::kWrite;
    if (use == kStream) return statement == Statement::kStream;
    if (use == kWrite) return statement == Statement::kWrite;
    return use != kLock || statement == Statement::kLock;
  };
  http::Parameters parameters;
  for (const auto& [name, value, use, need] : kWanted) {
    if (applies(use) && contains(changeable_, fmt::format("{}={}", name, value)))
      parameters.emplace_back(name, value);
  }
  return parameters;
}

bool QuerySettings::can_lift_limit() const {
  return contains(changeable_, "limit=0") && contains(changeable_, "offset=0");
}

void QuerySettings::check_can_write() const {
  if (fixed_.contains("readonly") && fixed_.at("readonly") != "0")
    refuse("the destination's user is read-only. Give one that may write.");
  for (const auto& [name, value, use, need] : kWanted) {
    if (need == kToWrite && fixed_.contains(name) &&
        !contains(changeable_, fmt::format("{}={}", name, value)))
      refuse_fixed(name, value);
  }
}

void QuerySettings::refuse_fixed(const std::string& name, std::string_view wanted) const {
  refuse(
      "the {}'s user has the setting {} fixed at '{}', so rows could be lost or changed. Set it to "
      "'{}' in the user's profile, or let the user change it.",
      is_source_ ? "source" : "destination", name, fixed_.at(name), wanted);
}

}  // namespace floodmark::clickhouse
