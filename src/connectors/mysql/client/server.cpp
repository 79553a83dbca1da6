#include "connectors/mysql/client/server.h"

#include <map>

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::mysql {
namespace {

// Maps names to values. A server may lack any of them.
using Variables = std::map<std::string, std::string>;

// These are the first with non-padding binary collations, window functions and invisible columns.
constexpr Version kLeastMysql{8, 0, 17};
constexpr Version kLeastMariadb{10, 3, 3};

// Every server has these variables. Timeouts are long, since a read and its load wait for each
// other. Notes are on only in a load, where they report a truncated value.
void set_basics(Session& session, bool writes) {
  session.execute(fmt::format(
      "SET time_zone = '+00:00', sql_mode = '{0}', autocommit = 1, sql_safe_updates = 0, "
      "sql_quote_show_create = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1, "
      "sql_auto_is_null = 0, sql_notes = {1}, group_concat_max_len = 4294967295, net_write_timeout "
      "= 86400, wait_timeout = 604800, lock_wait_timeout = {2}, innodb_lock_wait_timeout = {2}",
      writes ? "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION" : "",
      writes ? 1 : 0,
      std::clamp<std::int64_t>(session.context().lock_timeout.count() / 1000, 1, 31'536'000)));
}

// Each value is spelt as SHOW VARIABLES prints it.
Variables fixed_values(bool writes) {
  Variables values = {{"completion_type", "NO_CHAIN"},
                      {"sql_buffer_result", "OFF"},
                      {"max_execution_time", "0"},
                      {"max_statement_time", "0.000000"},
                      {"idle_transaction_timeout", "0"},
                      {"idle_readonly_transaction_timeout", "0"},
                      {"idle_write_transaction_timeout", "0"},
                      {"system_versioning_asof", "DEFAULT"}};
  if (writes)
    values.insert({{"explicit_defaults_for_timestamp", "ON"},
                   {"default_tmp_storage_engine", "InnoDB"},
                   {"unique_checks", "ON"},
                   {"sql_if_exists", "OFF"},
                   {"alter_algorithm", "DEFAULT"},
                   {"note_verbosity", "basic"}});
  return values;
}

// A sort must see the whole of the longest key, 3,072 bytes, and have room for many such rows.
const std::map<std::string, std::int64_t>& least_values() {
  static const std::map<std::string, std::int64_t> values = {{"max_sort_length", 4096},
                                                             {"sort_buffer_size", 2 << 20}};
  return values;
}

Variables read_variables(Session& session, const Variables& fixed) {
  Names names = {"version",
                 "max_allowed_packet",
                 "lower_case_table_names",
                 "innodb_default_row_format",
                 "default_storage_engine",
                 "read_only",
                 "innodb_read_only",
                 "group_replication_single_primary_mode",
                 "log_bin",
                 "binlog_format"};
  for (const auto& entry : fixed) names.push_back(entry.first);
  for (const auto& entry : least_values()) names.push_back(entry.first);
  Variables found;
  for (const Row& row : session.query(
           fmt::format("SHOW VARIABLES WHERE variable_name IN ('{}')", join(names, "', '"))))
    found[cell(row, 0)] = cell(row, 1);
  return found;
}

// The version comes from a variable, since the one in the handshake may be a proxy's.
Server server_of(Variables& found) {
  const std::string& version = found["version"];
  Server server{.is_mariadb = contains(version, "MariaDB"),
                .packet_bytes = static_cast<std::size_t>(
                    try_parse_integer(found["max_allowed_packet"]).value_or(1 << 30)),
                .lowers_table_names = found["lower_case_table_names"] == "1",
                .has_short_indexes =
                    contains(Names{"compact", "redundant"}, found["innodb_default_row_format"]),
                .is_read_only = (!found["read_only"].empty() && found["read_only"] != "OFF") ||
                                found["innodb_read_only"] == "ON",
                .is_single_primary_group = found["group_replication_single_primary_mode"] == "ON"};
  const Names parts = split(version.substr(0, version.find_first_not_of("0123456789.")), '.');
  for (std::size_t i = 0; i < std::min(parts.size(), server.version.size()); ++i)
    server.version.at(i) = try_parse_integer(parts[i]).value_or(0);
  return server;
}

void check_version(const Session& session, const Server& server) {
  const Version least = server.is_mariadb ? kLeastMariadb : kLeastMysql;
  if (server.version < least)
    refuse("{0} is {1} {2}, and a destination must be {1} {3} or later. Upgrade it.",
           session.location(), server.is_mariadb ? "MariaDB" : "MySQL",
           fmt::join(server.version, "."), fmt::join(least, "."));
}

// A default engine such as MyRocks is respected, but MyISAM cannot roll a load back.
bool has_transactions(Session& session, const std::string& engine) {
  const std::string sql =
      "SELECT 1 FROM information_schema.engines WHERE transactions = 'YES' AND engine = ";
  return engine == "InnoDB" || !session.query(sql + enclose(engine, '\'')).empty();
}

void override_variables(Session& session, const Variables& found, const Variables& fixed) {
  Names assignments;
  for (const auto& [name, value] : found) {
    if (const auto wanted = fixed.find(name); wanted != fixed.end() && wanted->second != value)
      assignments.push_back(name + " = " + wanted->second);
    if (const auto least = least_values().find(name);
        least != least_values().end() && try_parse_integer(value).value_or(0) < least->second)
      assignments.push_back(fmt::format("{} = {}", name, least->second));
  }
  if (assignments.empty()) return;
  try {
    session.execute("SET " + join(assignments));
  } catch (const ServerError& error) {
    if (error.transient()) throw;
    fail(error.kind(), "{}. Values are exact only with {}, so set that on the server.",
         error.what(), join(assignments));
  }
}

}  // namespace

Server configure(Session& session, Purpose purpose) {
  const bool writes = purpose == Purpose::kWrite;
  set_basics(session, writes);
  Variables fixed = fixed_values(writes);
  Variables found = read_variables(session, fixed);
  const Server server = server_of(found);
  if (purpose != Purpose::kSource) check_version(session, server);
  session.limit_statements(server.packet_bytes);
  if (writes && !has_transactions(session, found["default_storage_engine"]))
    fixed["default_storage_engine"] = "InnoDB";
  override_variables(session, found, fixed);
  // InnoDB cannot log the statements of a READ COMMITTED transaction.
  const bool logs_statements = found["log_bin"] == "ON" && found["binlog_format"] == "STATEMENT";
  session.execute(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}{}",
                              writes && !logs_statements ? "READ COMMITTED" : "REPEATABLE READ",
                              writes ? "" : ", READ ONLY"));
  return server;
}

}  // namespace floodmark::mysql
