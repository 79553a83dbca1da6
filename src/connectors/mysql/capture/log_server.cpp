#include "connectors/mysql/capture/log_server.h"

#include <mysqld_error.h>

#include "base/digest.h"
#include "base/failure.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark::mysql {

using binlog::Coordinates;
using binlog::GtidSet;

LogServer::LogServer(std::unique_ptr<LogConnection> connection, Settings settings, Context context)
    : connection_(std::move(connection)), terms_{std::move(settings), std::move(context)} {
  terms_.lacks_offsets = is_mariadb() && connection_->server().version >= Version{11};
  read_settings();
  if (is_set("show_gipk_in_create_table_and_information_schema", "OFF"))
    connection_->execute("SET show_gipk_in_create_table_and_information_schema = ON");
}

void LogServer::read_settings() {
  for (const Row& row : connection_->query(
           "SHOW GLOBAL VARIABLES WHERE variable_name IN ('log_bin', 'binlog_format', "
           "'binlog_row_image', 'binlog_row_value_options', 'binlog_order_commits', "
           "'log_slave_updates', 'log_replica_updates', 'server_id', 'server_uuid', 'hostname', "
           "'port', 'datadir', 'gtid_slave_pos', 'lower_case_table_names', "
           "'innodb_native_foreign_keys', 'show_gipk_in_create_table_and_information_schema')"))
    variables_[cell(row, 0)] = cell(row, 1);
}

std::string LogServer::variable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found != variables_.end() ? found->second : "";
}

Names LogServer::missing_settings() const {
  Names missing;
  if (!is_set("log_bin", "ON"))
    missing.emplace_back("log_bin is OFF. Put log_bin in the server's options, and restart it");
  const std::map<std::string, std::string> needed = {{"binlog_format", "ROW"},
                                                     {"binlog_row_image", "FULL"},
                                                     {"binlog_row_value_options", ""},
                                                     {"binlog_order_commits", "ON"}};
  for (const auto& [name, value] : needed) {
    if (variables_.contains(name) && !is_set(name, value))
      missing.push_back(fmt::format("{0} is {1}. Run: SET {2} {0} = '{3}'{4}", name, variable(name),
                                    is_mariadb() ? "GLOBAL" : "PERSIST", value,
                                    is_mariadb() ? "; and put that in the server's options" : ""));
  }
  return missing;
}

bool LogServer::is_allowed(const std::function<void()>& call) {
  try {
    call();
    return true;
  } catch (const ServerError& error) {
    if (error.code() != ER_SPECIFIC_ACCESS_DENIED_ERROR && error.code() != ER_ACCESS_DENIED_ERROR)
      throw;
    return false;
  }
}

Names LogServer::missing_rights() {
  const Version& version = connection_->server().version;
  if (version < (is_mariadb() ? Version{10, 6} : Version{8}))
    return {"the server is older than MySQL 8.0 or MariaDB 10.6. Upgrade it"};
  read_settings();
  stamps_.clear();
  Names missing = missing_settings();
  if (!is_set("log_bin", "ON")) return missing;
  if (!is_allowed([this] { stamp_of(end().file); })) {
    const std::string user = connection_->strings("SELECT CURRENT_USER()").at(0);
    const std::size_t at = user.rfind('@');
    missing.push_back(
        fmt::format("the user cannot replicate. Run: GRANT REPLICATION SLAVE, {} ON *.* TO {}@{}",
                    is_mariadb() ? "BINLOG MONITOR" : "REPLICATION CLIENT",
                    enclose(user.substr(0, at), '\''), enclose(user.substr(at + 1), '\'')));
    return missing;
  }
  is_replica_ =
      is_mariadb()
          ? cell(connection_->query("SHOW GLOBAL STATUS LIKE 'Slaves_running'").at(0), 1) != "0"
          : !connection_
                 ->query(version >= Version{8, 0, 22} ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS")
                 .empty();
  if (const std::string name =
          variables_.contains("log_replica_updates") ? "log_replica_updates" : "log_slave_updates";
      is_replica_ && !is_set(name, "ON"))
    missing.push_back(
        fmt::format("the server is a replica, and does not log what it applies. Put {} in its "
                    "options and restart it, or give the primary's address",
                    name));
  return missing;
}

bool LogServer::logs_database(const std::string& name) const {
  const auto is_named = [&](const Names& names) {
    return std::ranges::any_of(names, [&](const std::string& each) {
      return ignores_case() ? equal_ignoring_case(each, name) : each == name;
    });
  };
  return only_databases_.empty() ? !is_named(ignored_databases_) : is_named(only_databases_);
}

std::string LogServer::machine() const {
  return is_mariadb()
             ? digest_of(join({variable("hostname"), variable("port"), variable("datadir")}), 8)
             : "-";
}

std::string LogServer::unlogged_writes() const {
  const std::string applied = variable("gtid_slave_pos");
  return applied.empty() || is_set("log_slave_updates", "ON") ? "-" : applied;
}

Coordinates LogServer::end() {
  const bool has_new_words = !is_mariadb() && connection_->server().version >= Version{8, 2};
  const std::vector<Row> rows =
      connection_->query(has_new_words ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (rows.empty())
    fail(ErrorKind::kSource, "{} has stopped writing its binlog.", connection_->location());
  const Row& row = rows[0];
  const auto listed = [&row](std::size_t i) {
    return cell(row, i).empty() ? Names{} : split(cell(row, i), ',');
  };
  terms_.base_name = cell(row, 0).substr(0, cell(row, 0).rfind('.'));
  only_databases_ = listed(2);
  ignored_databases_ = listed(3);
  return Coordinates::in_file(cell(row, 0), parse_integer(cell(row, 1)));
}

// A transaction owns its GTID, or counts as anonymous, from before it is logged until it is
// visible.
std::size_t LogServer::committing() {
  if (is_mariadb()) return 0;
  const std::string anonymous = cell(
      connection_->query("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'").at(0), 1);
  return parse_integer(anonymous) +
         std::ranges::count(connection_->strings("SELECT @@global.gtid_owned").at(0), '#');
}

void LogServer::read_files() {
  files_.clear();
  for (const Row& row : connection_->query("SHOW BINARY LOGS"))
    files_[Coordinates::in_file(cell(row, 0), 0).file] = parse_integer(cell(row, 1));
}

const std::string& LogServer::stamp_of(std::uint32_t file) {
  if (stamps_.contains(file)) return stamps_.at(file);
  Dump dump(terms_, {file, binlog::kFirstOffset});
  binlog::Event event = dump.next();
  if (event.type == binlog::EventType::kRotate) event = dump.next();
  return stamps_[file] = binlog::stamp_of(event);
}

void LogServer::wait_out_newest_stamp() {
  const std::string& stamp = stamp_of(end().file);
  const std::int64_t left =
      (parse_integer(stamp.substr(stamp.find('-') + 1)) + 1) * kMicrosPerSecond -
      connection_->activity()->clock().value().micros;
  if (left > 0 && left <= kMicrosPerSecond)
    terms_.context.cancel.sleep(std::chrono::milliseconds(left / 1000 + 1));
}

GtidSet LogServer::executed_gtids() {
  return GtidSet::parse(connection_
                            ->strings(is_mariadb() ? "SELECT @@global.gtid_binlog_state"
                                                   : "SELECT @@global.gtid_executed")
                            .at(0));
}

GtidSet LogServer::purged_gtids() {
  return is_mariadb() ? GtidSet()
                      : GtidSet::parse(connection_->strings("SELECT @@global.gtid_purged").at(0));
}

GtidSet LogServer::gtids_before(std::uint32_t file) {
  for (const Row& event :
       connection_->query(fmt::format("SHOW BINLOG EVENTS IN {} LIMIT 3",
                                      connection_->dialect().text_literal(terms_.name_of(file))))) {
    if (cell(event, 2) == "Previous_gtids" || cell(event, 2) == "Gtid_list")
      return GtidSet::parse(replace_all(replace_all(cell(event, 5), "[", ""), "]", ""));
  }
  return {};
}

}  // namespace floodmark::mysql
