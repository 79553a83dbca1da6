// Turns the rows and statements of a binlog into the changes of the tables that are followed.
#pragma once

#include <set>
#include <unordered_map>

#include "connectors/mysql/binlog/row_images.h"
#include "connectors/mysql/binlog/statements.h"

namespace floodmark::mysql::binlog {

class FollowedTables {
 public:
  // Says whether the open transaction is new to a table.
  using IsNew = std::function<bool(std::size_t table)>;

  FollowedTables(const std::vector<FollowedTable>& tables, bool ignores_case, IsNew is_new);

  // Returns false for an event that is neither a table map nor rows.
  bool read_rows(const Event& event, ChangeSink& sink);
  void read_statement(const LoggedStatement& statement, ChangeSink& sink);
  void lose_all(const std::string& reason, ChangeSink& sink);
  // These two are about the tables that the open transaction has changed.
  void lose_changed(const std::string& reason, ChangeSink& sink);
  void forget_changed() { changed_.clear(); }

  const Alterations& alterations(std::size_t table) const { return tables_[table].alterations; }
  // Whether the catalog may have changed since the last call.
  bool take_alarm() { return std::exchange(has_alarm_, false); }

 private:
  struct Table {
    TableName name;
    Alterations alterations;
    std::vector<std::size_t> key;
  };
  struct Mapped {
    std::string event;
    std::vector<std::pair<std::size_t, std::optional<RowLayout>>> layouts;
  };
  // The part of an event of rows that follows the table's id.
  struct Rows {
    Operation operation;
    // MariaDB also leaves out the columns that REPLACE resets, and virtual ones.
    bool lacks_only_unchanged;
    bool may_have_differences;  // A JSON value may be logged as its difference from the last.
    std::uint64_t columns;
    std::string_view sent;
    std::string_view sent_after;  // By an update.
    std::string_view images;
  };
  enum class Match : std::uint8_t { kNo, kPerhaps, kYes };

  Match match(const TableName& name, const TableName& table, bool is_utf8) const;
  void read_map(const Event& event);
  std::string give_rows(const Rows& rows, std::size_t table, const RowLayout& layout,
                        ChangeSink& sink);
  bool complete(const Rows& rows, const std::vector<std::size_t>& key);
  void lose(std::size_t table, const std::string& reason, ChangeSink& sink);

  std::vector<Table> tables_;
  bool ignores_case_;
  IsNew is_new_;
  std::unordered_map<std::uint64_t, Mapped> maps_;
  std::set<std::size_t> changed_;
  std::vector<LogCell> before_;
  std::vector<LogCell> after_;
  Names before_buffers_;
  Names after_buffers_;
  bool has_alarm_ = false;
};

}  // namespace floodmark::mysql::binlog
