#pragma once

#include "contract/connector.h"
#include "sql/connection/spare_connection.h"
#include "sql/erasure.h"

namespace floodmark {

enum class Purpose : std::uint8_t {
  kSource,   // Read only. A missing database is an error.
  kInspect,  // A destination, read only. A missing database file reads as an empty one.
  kWrite,    // A destination. A missing database file is created.
};

inline ErrorKind error_kind(Purpose purpose) {
  return purpose == Purpose::kSource ? ErrorKind::kSource : ErrorKind::kDestination;
}

// Turns an engine's connections into Sources and Destinations.
class SqlConnector : public Connector, public TableCatalog, BulkStates, SchemaBuilder {
 public:
  using Connector::Connector;

  virtual std::unique_ptr<SqlConnection> connect(Purpose purpose) = 0;
  virtual NameRules name_rules() const = 0;
  // Set if the database is a file that keeps deleted values.
  virtual std::optional<Erasure> erasure() { return std::nullopt; }

  std::unique_ptr<Source> open_source(const Relation& relation) override;
  std::unique_ptr<Destination> open_destination(const TableName& table) override;
  std::vector<TableName> loaded_tables() override;

  std::shared_ptr<Transaction> begin(const std::vector<TableName>& tables) override;
  TableCatalog* catalog() override { return this; }
  std::vector<ListedTable> list_tables() override;
  Names other_objects(const Names& schemas) override {
    return borrow(Purpose::kSource)->other_objects(schemas);
  }
  std::vector<LinkedGroup> linked_groups(const std::vector<TableName>& tables) override;
  SchemaBuilder* schema_builder() override { return this; }
  BulkStates* bulk_states() override { return traits().commits_many_tables ? this : nullptr; }
  void reuse_connections() override { reuses_ = true; }
  void close_connections() override { spares_.clear(); }
  // Like connect(), but after reuse_connections() it may return a spare, and serves one thread.
  std::shared_ptr<SqlConnection> borrow(Purpose purpose);

 private:
  std::vector<TableState> read(const std::vector<TableName>& tables) override;
  void store(const std::vector<Change>& changes) override;
  void build(std::vector<OwedSchema>& tables, std::size_t jobs) override;

  bool reuses_ = false;
  std::map<Purpose, SpareConnection> spares_;
};

// Whether an embedded engine's file exists. Fails if it is needed and missing, or if it could
// never be created.
bool check_database_file(const std::filesystem::path& path, Purpose purpose);

}  // namespace floodmark
