// The table _floodmark_state, beside the data: one row for each destination table and source.
// docs/incremental.md describes the format.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

inline constexpr std::string_view kStateTable = "_floodmark_state";

void check_state_format(const TableName& table, const std::string& found, int known);

// The rows of one destination table, as read at construction.
class StateTable {
 public:
  struct StoredRow {
    StoredState state;
    std::string identity;
    std::int64_t version;
  };
  using RowsByTable = std::map<std::string, std::vector<StoredRow>>;

  StateTable(SqlConnection& connection, TableName table);

  // Reads the rows of all the tables of a schema.
  static RowsByTable rows_in(SqlConnection& connection, const std::string& schema);
  static std::vector<StoredState> states_in(const std::vector<StoredRow>& rows,
                                            const std::string& identity);

  // Creates the state table if it is missing, and adds the column runs_json to an older one.
  static void create(SqlConnection& connection, const std::string& schema);
  static std::vector<TableName> loaded_tables(SqlReader& connection);

  // Checkpoints that were stored with a table of another identity come back empty.
  std::vector<StoredState> states(const std::string& identity) const {
    return states_in(rows_, identity);
  }
  // Writes the states that have changed, each by compare-and-swap on its version.
  void store(const std::vector<StoredState>& states, const std::string& identity);

  std::optional<std::string> read_page(const std::string& name) const;
  void write_pages(const PageUpdate& pages);

 private:
  std::string text(std::string_view value) const { return dialect_.text_literal(value); }
  std::string page_rows() const;
  void write(const StoredState& state, const std::string& identity, std::int64_t version);

  SqlConnection& connection_;
  const WriteDialect& dialect_;
  TableName table_;
  TableName state_table_;
  bool keeps_runs_ = false;
  std::vector<StoredRow> rows_;
};

}  // namespace floodmark
