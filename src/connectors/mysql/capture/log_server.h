// Asks a server about its binlog.
#pragma once

#include "connectors/mysql/capture/dump.h"
#include "connectors/mysql/client/catalog.h"
#include "connectors/mysql/client/server.h"

namespace floodmark::mysql {

// A source's connection, with what the log needs beyond SQL.
class LogConnection : public CatalogConnection {
 public:
  using CatalogConnection::CatalogConnection;

  virtual const Server& server() const = 0;
  // Takes a new snapshot, in which all its reads then stay.
  virtual void hold_snapshot() = 0;
};

class LogServer {
 public:
  LogServer(std::unique_ptr<LogConnection> connection, Settings settings, Context context);

  LogConnection& connection() { return *connection_; }
  bool is_mariadb() const { return connection_->server().is_mariadb; }
  bool ignores_case() const { return !is_set("lower_case_table_names", "0"); }

  // Reads the settings again. The calls below it need no missing right.
  Names missing_rights();
  bool logs_cascades() const { return is_set("innodb_native_foreign_keys", "OFF") && !is_replica_; }
  // Whether no filter keeps the database out of the log.
  bool logs_database(const std::string& name) const;

  // No replica has its primary's id. MariaDB's default ids repeat, so `machine` tells more.
  std::string id() const { return variable(is_mariadb() ? "server_id" : "server_uuid"); }
  std::string machine() const;
  // Changes when the server applies, as a replica, what it does not log.
  std::string unlogged_writes() const;

  // Past all that is in the log, though the last transactions may still be committing.
  binlog::Coordinates end();
  // So many transactions, at most, are in the log and not yet visible.
  std::size_t committing();
  // Maps the files' numbers to their sizes, as of the last read_files().
  const std::map<std::uint32_t, std::uint64_t>& files() const { return files_; }
  void read_files();
  const std::string& stamp_of(std::uint32_t file);
  // A stamp has only the second in which its file was made. Once that has passed, no later file of
  // the same name can have it.
  void wait_out_newest_stamp();

  binlog::GtidSet executed_gtids();
  binlog::GtidSet purged_gtids();  // Empty in MariaDB.
  binlog::GtidSet gtids_before(std::uint32_t file);

  const DumpTerms& dump_terms() const { return terms_; }

 private:
  std::string variable(const std::string& name) const;
  bool is_set(const std::string& name, std::string_view value) const {
    return variable(name) == value;
  }
  void read_settings();
  Names missing_settings() const;
  bool is_allowed(const std::function<void()>& call);

  std::unique_ptr<LogConnection> connection_;
  DumpTerms terms_;
  std::map<std::string, std::string> variables_;
  bool is_replica_ = false;
  Names only_databases_;
  Names ignored_databases_;
  std::map<std::uint32_t, std::uint64_t> files_;
  std::map<std::uint32_t, std::string> stamps_;
};

}  // namespace floodmark::mysql
