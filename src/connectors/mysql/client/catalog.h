// Queries information_schema, and runs the DDL that depends on its answers.
#pragma once

#include "sql/sql_connector.h"

namespace floodmark::mysql {

class CatalogConnection : public SqlConnection {
 public:
  explicit CatalogConnection(Purpose purpose) : purpose_(purpose) {}

  std::optional<TableInfo> inspect(const TableName& table) override;
  std::vector<TableName> tables() override { return names_of(list_tables()); }
  std::vector<ListedTable> list_tables() override;
  TableFacts facts(const TableName& table) override;
  std::vector<TableLink> links() override;
  // Selects `list` from the rows about `table` in a view of information_schema.
  std::vector<Row> ask(std::string_view list, std::string_view view, const TableName& table,
                       std::string_view rest = "");
  std::string ensure_identity(const TableName& table) override;
  void widen(const TableName& table, const Widening& widening) override;

 protected:
  // Returns the table's name as the server stores it, or nothing if there is no such table.
  std::optional<TableName> find_table(const TableName& table);
  // Makes a result's text an enum, if the catalog has the labels of the column that it comes from.
  void add_labels(Type& type, const TableName& table, const std::string& column);

 private:
  // Returns the names of the invisible columns.
  Names add_columns(const TableName& name, TableInfo& table);
  void add_references(const TableName& name, TableInfo& table);

  Purpose purpose_;
};

// Returns a table's comment without what ensure_identity() added.
std::string without_identity(std::string comment);

}  // namespace floodmark::mysql
